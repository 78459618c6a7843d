"""A job's record."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    UNCONVERGED = "unconverged"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (Status.QUEUED, Status.RUNNING)
WITH_RESULTS = (Status.SUCCEEDED, Status.UNCONVERGED)


@dataclass(frozen=True, kw_only=True)
class NewJob:
    owner: str
    name: str | None
    kind: str
    model: dict[str, Any]
    sampling: dict[str, Any]
    input_notes: list[dict[str, Any]]
    version: str
    extends: str | None = None  # the job whose chains this one continues
    is_prior_only: bool = False  # then no name points to it
    idempotency_key: str | None = None
    request_digest: str | None = None


@dataclass(frozen=True, kw_only=True)
class Job(NewJob):
    number: int
    origin: int | None  # for an extension, the number of the job that started its chains
    id: str
    status: str
    dataset: str
    progress: dict[str, Any]
    result_notes: list[dict[str, Any]]
    error: str | None
    attempt: int  # raised by each claim; it fences out the writes of earlier attempts
    losses: int
    runs_alone: bool  # its worker was lost, and it has not yet had a turn since
    worker: str | None
    lease_ends_at: float | None
    sampling_seconds: float
    draws_shape: dict[str, Any] | None
    stored_bytes: int  # of its draws, its chains' state and its results
    created_at: float
    queued_at: float  # when it last joined the queue
    claimed_at: float | None  # when its last turn began
    started_at: float | None
    finished_at: float | None

    @property
    def is_finished(self) -> bool:
        return self.status not in UNFINISHED

    @property
    def notes(self) -> list[dict[str, Any]]:
        return self.input_notes + self.result_notes
