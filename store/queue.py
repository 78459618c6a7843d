"""The queue: which job runs next, and what becomes of one whose worker is lost."""

from typing import NamedTuple

import sqlalchemy as sa

from store import counters
from store.claim import Claim
from store.database import Database, Now
from store.job import Job, Status
from store.jobs import end
from store.schema import jobs

MAX_LOSSES = 3

_is_queued = jobs.c.status == Status.QUEUED


def _owners_in_turn() -> sa.Select[str]:
    """Owners with a job waiting: fewest running first, then the one served longest ago."""
    waiting = sa.select(jobs.c.owner, sa.func.min(jobs.c.number).label("oldest"))
    owners = waiting.where(_is_queued).group_by(jobs.c.owner).subquery()
    is_theirs = jobs.c.owner == owners.c.owner
    running = sa.select(sa.func.count()).where(is_theirs, jobs.c.status == Status.RUNNING)
    last_served = sa.select(sa.func.max(jobs.c.started_at)).where(is_theirs)
    return sa.select(owners.c.owner).order_by(
        running.scalar_subquery(), last_served.scalar_subquery().nulls_first(), owners.c.oldest
    )


_OWNERS_IN_TURN = _owners_in_turn()


def claim_next(database: Database, worker: str, lease_seconds: float) -> Claim | None:
    with database.write() as connection:
        for owner in connection.scalars(_OWNERS_IN_TURN).all():
            oldest = sa.select(jobs.c.id).where(_is_queued, jobs.c.owner == owner)
            oldest = oldest.order_by(jobs.c.number).limit(1).with_for_update(skip_locked=True)
            if job_id := connection.scalar(oldest):
                claiming = jobs.update().where(jobs.c.id == job_id, _is_queued)
                claiming = claiming.values(
                    status=Status.RUNNING,
                    attempt=jobs.c.attempt + 1,
                    worker=worker,
                    lease_ends_at=Now() + lease_seconds,
                    started_at=sa.func.coalesce(jobs.c.started_at, Now()),
                )
                row = connection.execute(claiming.returning(jobs)).mappings().one()
                return Claim(database, Job(**row), lease_seconds)
    return None


def recover_lost(database: Database) -> list[Job]:
    """Requeue each job whose lease has run out, or fail it if that keeps happening."""
    expired = jobs.select().where(jobs.c.status == Status.RUNNING, jobs.c.lease_ends_at < Now())
    with database.read() as connection:
        if connection.execute(expired.limit(1)).first() is None:
            return []
    with database.write() as connection:
        rows = connection.execute(expired.with_for_update(skip_locked=True)).mappings().all()
        lost = [Job(**row) for row in rows]
        for job in lost:
            _recover(connection, job)
    return lost


def _recover(connection: sa.Connection, job: Job) -> None:
    requeue = jobs.update().where(jobs.c.id == job.id)
    connection.execute(requeue.values(status=Status.QUEUED, losses=job.losses + 1))
    if job.losses + 1 < MAX_LOSSES:
        counters.count(connection, counters.LOST)
    else:
        error = (
            f"The worker running this job was lost {MAX_LOSSES} times, so it was not tried again. "
            "The usual cause is a worker that runs out of memory: use fewer rows, items or "
            "chains, or give the workers more memory."
        )
        end(connection, job, Status.FAILED, error)


class Backlog(NamedTuple):
    jobs: int
    oldest_seconds: float


def backlog(database: Database, status: Status = Status.QUEUED) -> Backlog:
    age = sa.func.coalesce(Now() - sa.func.min(jobs.c.created_at), 0)
    with database.read() as connection:
        query = sa.select(sa.func.count(), age).where(jobs.c.status == status)
        return Backlog(*connection.execute(query).one())
