"""The pages for people with a browser. They call the same code as the API's routes."""

from fastapi import APIRouter

from service.pages import compare, dataset, home, job

router = APIRouter(include_in_schema=False)
for page in (home, dataset, job, compare):
    router.include_router(page.router)
