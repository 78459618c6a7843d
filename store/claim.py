"""One attempt's hold on a job. Every write is conditional on the job still being this attempt's."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from store import checkpoints
from store.checkpoints import Checkpoint
from store.database import Database, Now
from store.errors import ClaimLostError
from store.job import Job, Status
from store.jobs import end
from store.owned import check_quota
from store.schema import jobs, results


@dataclass(frozen=True)
class Outcome:
    status: Status
    progress: dict[str, Any]
    notes: list[dict[str, Any]]
    tables: Mapping[str, str]  # each a JSON array of objects


@dataclass(frozen=True)
class Claim:
    database: Database
    job: Job  # as it was when claimed
    lease_seconds: float

    @contextmanager
    def fenced(self, **values: Any) -> Iterator[sa.Connection]:
        """A transaction that begins by renewing the lease, and so holds the job's row."""
        is_ours = jobs.update().filter_by(
            id=self.job.id, attempt=self.job.attempt, status=Status.RUNNING
        )
        renewal = is_ours.values(lease_ends_at=Now() + self.lease_seconds, **values)
        with self.database.write() as connection:
            if connection.execute(renewal).rowcount == 0:
                raise ClaimLostError(self.job.id)
            yield connection

    def renew(self, progress: dict[str, Any]) -> None:
        with self.fenced(progress=progress):
            pass

    def jobs_on_this_worker(self) -> int:
        running = sa.select(sa.func.count()).select_from(jobs)
        running = running.filter_by(status=Status.RUNNING, worker=self.job.worker)
        with self.database.read() as connection:
            return connection.execute(running).scalar_one()

    def save(self, checkpoint: Checkpoint) -> None:
        # SQLite writes everything twice: to its log, and then to the database.
        self.database.check_room(2 * checkpoint.new_bytes, is_accepted=True)
        with self.fenced() as connection:
            checkpoints.write(connection, self.job.id, checkpoint)
            check_quota(connection, self.job.owner, self.database.quota_bytes)
            # A long write must not use up the lease that it began with.
            renewal = jobs.update().where(jobs.c.id == self.job.id)
            connection.execute(renewal.values(lease_ends_at=Now() + self.lease_seconds))

    def finish(self, outcome: Outcome) -> None:
        with self.fenced(
            progress=outcome.progress,
            result_notes=outcome.notes,
            stored_bytes=jobs.c.stored_bytes + sum(map(len, outcome.tables.values())),
        ) as connection:
            connection.execute(
                results.insert(),
                [
                    {"job": self.job.id, "name": name, "records": records}
                    for name, records in outcome.tables.items()
                ],
            )
            end(connection, self.job, outcome.status)

    def fail(self, error: str) -> None:
        with self.database.using_ballast(), self.fenced() as connection:
            end(connection, self.job, Status.FAILED, error)
