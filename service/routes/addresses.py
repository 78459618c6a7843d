"""The two addresses under which a job's results are found."""

from typing import Any, NamedTuple

from fastapi import APIRouter, Depends

from service.backend import Owner, TheBackend
from service.results import with_results
from service.routes.query import StrictJsonRoute
from store import jobs
from store.job import Job


def _by_id(job_id: str, backend: TheBackend, owner: Owner) -> Job:
    return with_results(jobs.get(backend.database, owner, job_id))


def _by_name(name: str, backend: TheBackend, owner: Owner) -> Job:
    return jobs.latest(backend.database, owner, name)


class Address(NamedTuple):
    prefix: str
    tag: str
    job: Any  # a dependency that gives the finished job

    def router(self) -> APIRouter:
        return APIRouter(prefix=self.prefix, tags=[self.tag], route_class=StrictJsonRoute)


ADDRESSES = (
    Address("/v1/jobs/{job_id}", "results", Depends(_by_id)),
    Address("/v1/latest/{name:path}", "latest", Depends(_by_name)),
)
