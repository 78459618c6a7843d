"""The comparison of the jobs that were ticked in a list."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from service.backend import Owner, TheBackend
from service.pages.rendering import render
from service.results import jobs_to_compare
from service.schemas import Label

router = APIRouter()

# Below either, a difference may well be chance (Sivula, Magnusson, Matamoros and Vehtari, 2020).
_LEAST_DIFFERENCE, _LEAST_ERRORS = 4, 2


@router.get("/compare")
async def compare_jobs(
    backend: TheBackend, owner: Owner, job: Annotated[list[Label] | None, Query()] = None
) -> Response:
    def page() -> Response:
        jobs = jobs_to_compare(backend.database, owner, job or [])
        table = backend.results.comparison(jobs)
        margin = (_LEAST_ERRORS * table["diff_se"]).clip(lower=_LEAST_DIFFERENCE)
        table = table.assign(is_worse=-table["elpd_diff"] > margin).fillna({"warning": ""})
        rows = table.to_dict("records")
        return render("compare.html", rows=rows, jobs={each.id: each for each in jobs})

    return await backend.heavy(page, "results")
