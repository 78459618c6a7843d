"""A job's page: its progress, then its results and their addresses."""

import math
import time
from functools import partial
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from models.registry import KINDS
from models.sampling import Sampling
from report.page import excerpt
from runtime.progress import Progress
from sampler.plan import MAX_RHAT
from service import submission
from service.backend import Backend, TheBackend
from service.errors import ProblemDetails, narrowed
from service.intake import read_rows
from service.pages.forms import Fields, Typed, attempt, filled_in, idempotency_key, refused
from service.pages.rendering import render
from service.results import find_prediction, job_tables, with_results
from service.routes.jobs import Force, OwnJob
from service.schemas import ExtensionRequest, Rows
from store import datasets, jobs
from store.job import WITH_RESULTS, Job, Status
from tabular.messages import InputError

router = APIRouter(prefix="/jobs/{job_id}")

_WAIT_SECONDS = 0.4  # a quick job goes straight to its results
_PREDICTION = "predict"


def _longer(job: Job, ceiling: float) -> dict[str, Any]:
    """Sampling that is sure to add draws, and to allow more time than stopped the job."""
    target, seconds = job.sampling["target_ess"], job.sampling["max_seconds"]
    if job.status == Status.SUCCEEDED:
        target = 100 * math.ceil(2 * max(target, job.progress["min_ess"] or 0) / 100)
    seconds = max(seconds, math.ceil(4 * job.sampling_seconds))
    return {"target_ess": target, "max_seconds": min(seconds, ceiling)}


def _page(
    backend: Backend,
    request: Request,
    job: Job,
    form: Fields,
    refusal: ProblemDetails | None = None,
    offers_force: bool = False,
) -> Response:
    database = backend.database
    is_latest = bool(jobs.latest_among(database, [job.id]))
    return render(
        "job.html",
        job=job,
        progress=Progress.model_validate(job.progress),
        max_rhat=MAX_RHAT,
        has_results=job.status in WITH_RESULTS,
        tables=job_tables(job).values(),
        server=str(request.base_url).rstrip("/"),
        latest=is_latest and f"/v1/latest/{quote(job.name or '', safe='')}",
        dataset=datasets.get(database, job.owner, job.dataset),
        longer=_longer(job, backend.settings.max_seconds),
        predicts=any(each.name == _PREDICTION for each in KINDS[job.kind].predictions),
        elapsed=time.time() - (job.started_at or 0),
        form=form,
        refusal=refusal,
        offers_force=offers_force,
    )


@router.get("")
async def show_job(job: OwnJob, request: Request, backend: TheBackend) -> Response:
    job = await backend.waiting_room.finished(job, _WAIT_SECONDS)
    return await run_in_threadpool(_page, backend, request, job, Fields())


@router.get("/what-if")
async def what_if(job: OwnJob, request: Request, backend: TheBackend) -> Response:
    """The form names the model's columns by position. It goes by GET, so it can be shared."""
    prediction, form = find_prediction(with_results(job), _PREDICTION), request.query_params

    def page() -> Response:
        fit = backend.results.fit(job)
        columns = fit.problem.input_columns
        levels = {each.name: each.levels for each in fit.problem.observed.predictors}
        show = partial(render, "what_if.html", job=job, columns=columns, levels=levels, form=form)
        if not form:
            return show(table=None)
        typed = {name: [text] for at, name in enumerate(columns) if (text := form.get(str(at)))}
        try:
            rows = read_rows(backend, job, Rows(data=typed or None))
            table = prediction.compute(fit, rows, prediction.question(), prediction.options())
        except InputError as error:
            return refused(error, lambda refusal: show(table=None, refusal=refusal))
        names = [name for name in table.columns if name != "row" and table[name].notna().any()]
        return show(
            table=excerpt(prediction.name, prediction.description, table, names, len(table))
        )

    return await backend.heavy(page, "results")


@router.post("/cancel")
async def cancel_job(job: OwnJob, request: Request, backend: TheBackend) -> Response:
    def cancel() -> str:
        return f"/jobs/{jobs.cancel(backend.database, job.owner, job.id).id}"

    form_page = partial(_page, backend, request, job, Fields())
    return await attempt(backend, run_in_threadpool(cancel), form_page)


@router.post("/extend")
async def extend_job(job: OwnJob, form: Typed, request: Request, backend: TheBackend) -> Response:
    def extend() -> str:
        sampling = _longer(job, backend.settings.max_seconds) | filled_in(form, Sampling)
        wanted = narrowed(ExtensionRequest, {"sampling": sampling})
        return f"/jobs/{submission.extend(backend, job, wanted, idempotency_key(form)).id}"

    form_page = partial(_page, backend, request, job, form)
    return await attempt(backend, backend.heavy(extend), form_page)


@router.post("/delete")
async def delete_job(
    job: OwnJob, request: Request, backend: TheBackend, force: Force = False
) -> Response:
    def delete() -> str:
        jobs.delete(backend.database, job.owner, job.id, force=force)
        return "/#jobs"

    form_page = partial(_page, backend, request, job, Fields(), offers_force=True)
    return await attempt(backend, run_in_threadpool(delete), form_page)
