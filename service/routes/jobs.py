"""/v1/jobs"""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Header, Query, Request, Response

from service import openapi, submission
from service.backend import Backend, Owner, TheBackend
from service.routes.query import Page, StrictJsonRoute, one_page
from service.schemas import ExtensionRequest, JobAnswer, JobRequest, Label
from store import jobs
from store.job import Job, Status

router = APIRouter(prefix="/v1/jobs", tags=["jobs"], route_class=StrictJsonRoute)

_ANSWERS: dict[str, Any] = {
    "response_model": JobAnswer,
    "response_description": "The job has finished",
    "responses": {202: {"model": JobAnswer, "description": "The job is queued or running"}},
}


def own_job(job_id: str, backend: TheBackend, owner: Owner) -> Job:
    return jobs.get(backend.database, owner, job_id)


OwnJob = Annotated[Job, Depends(own_job)]
Wait = Annotated[
    float,
    Query(ge=0, le=60, description="Hold the request until the job finishes, at most so long"),
]
Force = Annotated[
    bool, Query(description="Delete it even though its name would then point to an older job")
]
IdempotencyKey = Annotated[
    Label | None, Header(description="A retry with the same key returns the first job")
]


class JobFilter(Page):
    status: Status | None = None
    name: Label | None = None


async def _answer(backend: Backend, job: Job, wait: float, response: Response) -> Job:
    job = await backend.waiting_room.finished(job, wait)
    response.status_code = 200 if job.is_finished else 202
    response.headers["Location"] = f"{router.prefix}/{job.id}"
    return job


@router.post("", **_ANSWERS)
async def submit_job(
    body: Annotated[JobRequest, Body(openapi_examples=openapi.JOBS)],
    response: Response,
    backend: TheBackend,
    owner: Owner,
    wait: Wait = 0,
    idempotency_key: IdempotencyKey = None,
) -> Job:
    """Fit a model to a table."""
    job = await backend.heavy(lambda: submission.submit(backend, owner, body, idempotency_key))
    return await _answer(backend, job, wait, response)


@router.get("", response_model=list[JobAnswer])
def list_jobs(
    request: Request,
    response: Response,
    wanted: Annotated[JobFilter, Query()],
    backend: TheBackend,
    owner: Owner,
) -> list[Job]:
    """Your jobs, newest first."""
    filters = wanted.model_dump(exclude={"limit"})
    found = jobs.newest(backend.database, owner, limit=wanted.limit + 1, **filters)
    return one_page(found, wanted, request, response)


@router.get("/{job_id}", **_ANSWERS)
async def get_job(job: OwnJob, response: Response, backend: TheBackend, wait: Wait = 0) -> Job:
    """A job's status, progress and notes."""
    return await _answer(backend, job, wait, response)


@router.post("/{job_id}/cancel", response_model=JobAnswer)
def cancel_job(job_id: str, backend: TheBackend, owner: Owner) -> Job:
    """Stop an unfinished job, and discard its draws."""
    return jobs.cancel(backend.database, owner, job_id)


@router.post("/{job_id}/extend", **_ANSWERS)
async def extend_job(
    parent: OwnJob,
    response: Response,
    backend: TheBackend,
    body: Annotated[ExtensionRequest | None, Body(openapi_examples=openapi.EXTENSIONS)] = None,
    wait: Wait = 0,
    idempotency_key: IdempotencyKey = None,
) -> Job:
    """Start a new job that continues this one's chains under new targets."""
    wanted = body or ExtensionRequest()
    job = await backend.heavy(lambda: submission.extend(backend, parent, wanted, idempotency_key))
    return await _answer(backend, job, wait, response)


@router.delete("/{job_id}", status_code=204)
def delete_job(job_id: str, backend: TheBackend, owner: Owner, force: Force = False) -> None:
    """Delete a job with its draws and results. A running one stops."""
    jobs.delete(backend.database, owner, job_id, force=force)
