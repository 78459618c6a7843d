"""A job's page: its progress, then its results and their addresses."""

from functools import partial
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from models.sampling import Sampling
from runtime.progress import Progress
from sampler.plan import MAX_RHAT
from service import submission
from service.backend import Backend, TheBackend
from service.errors import ProblemDetails, narrowed
from service.pages.forms import Fields, Typed, attempt, filled_in
from service.pages.rendering import render
from service.results import job_tables
from service.routes.jobs import Force, OwnJob
from service.schemas import ExtensionRequest
from store import jobs
from store.job import WITH_RESULTS, Job, Status

router = APIRouter(prefix="/jobs/{job_id}")

_WAIT_SECONDS = 0.4  # a quick job goes straight to its results


def _latest_address(backend: Backend, job: Job) -> str | None:
    """The address by name, as long as it serves this job."""
    if job.name is None or job.status != Status.SUCCEEDED:
        return None
    is_latest = jobs.latest(backend.database, job.owner, job.name).id == job.id
    return f"/v1/latest/{quote(job.name, safe='')}" if is_latest else None


def _page(
    backend: Backend,
    request: Request,
    job: Job,
    form: Fields,
    refusal: ProblemDetails | None = None,
    offers_force: bool = False,
) -> Response:
    return render(
        "job.html",
        job=job,
        progress=Progress.model_validate(job.progress),
        max_rhat=MAX_RHAT,
        has_results=job.status in WITH_RESULTS,
        tables=job_tables(job).values(),
        server=str(request.base_url).rstrip("/"),
        latest=_latest_address(backend, job),
        form=form,
        refusal=refusal,
        offers_force=offers_force,
    )


@router.get("")
async def show_job(job: OwnJob, request: Request, backend: TheBackend) -> Response:
    job = await backend.waiting_room.finished(job, _WAIT_SECONDS)
    return await run_in_threadpool(_page, backend, request, job, Fields())


@router.post("/cancel")
async def cancel_job(job: OwnJob, request: Request, backend: TheBackend) -> Response:
    def cancel() -> str:
        return f"/jobs/{jobs.cancel(backend.database, job.owner, job.id).id}"

    form_page = partial(_page, backend, request, job, Fields())
    return await attempt(backend, run_in_threadpool(cancel), form_page)


@router.post("/extend")
async def extend_job(job: OwnJob, form: Typed, request: Request, backend: TheBackend) -> Response:
    def extend() -> str:
        wanted = narrowed(ExtensionRequest, {"sampling": filled_in(form, Sampling)})
        return f"/jobs/{submission.extend(backend, job, wanted, None).id}"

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
