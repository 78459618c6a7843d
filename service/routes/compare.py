"""The comparison of several jobs' models."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from models.evaluation.loo import ComparisonRow
from service.backend import Owner, TheBackend
from service.delivery import FormatChoice, choose_format, deliver_table
from service.results import MOST_COMPARED, jobs_to_compare
from service.routes.query import StrictJsonRoute
from service.routes.results import documentation
from service.schemas import Label

router = APIRouter(prefix="/v1", tags=["results"], route_class=StrictJsonRoute)

_DESCRIPTION = (
    "Which of these jobs best predicts observations that it has not seen, the best first. They "
    "must model the same observations on the same scale."
)


class _Choice(FormatChoice):
    job: list[Label] = Field(description=f"A job's id. Give 2 to {MOST_COMPARED}: `?job=A&job=B`")


@router.get("/compare", **documentation("compare", [_DESCRIPTION], [ComparisonRow]))
async def compare(
    request: Request, query: Annotated[_Choice, Query()], backend: TheBackend, owner: Owner
) -> Response:
    jobs = await backend.heavy(
        lambda: jobs_to_compare(backend.database, owner, query.job), "stored"
    )
    chosen = choose_format(request, query.format)
    return await deliver_table(
        request, jobs[0], "compare", chosen, lambda: [backend.results.comparison(jobs)]
    )
