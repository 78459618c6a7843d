"""The queue: which job runs next, when one gives way, and what becomes of one that is lost.

Owners share the workers evenly. Among one owner's jobs, the one that has sampled least goes first,
so a short job gets past long ones without anybody knowing beforehand that it is short.

A job whose worker was lost may have caused the loss, by running out of memory. It goes to the
front, and has a worker to itself for one turn, so that it cannot take other jobs down again.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from store import counters
from store.claim import Claim
from store.database import Database, Now, lock_topic
from store.job import Job, Status
from store.jobs import end
from store.schema import jobs

MAX_LOSSES = 3
# A job that has waited less may be about to find a free worker, so no other gives way to it.
GRACE_SECONDS = 0.5

_is_queued = jobs.c.status == Status.QUEUED
_is_running = jobs.c.status == Status.RUNNING


class WorkerReservedError(Exception):
    """Jobs are waiting, but this worker is kept for one that must run alone."""


class _Waiting(NamedTuple):
    id: str
    owner: str
    runs_alone: bool
    sampling_seconds: float
    waited_seconds: float
    running: int = 0  # how many jobs its owner has running


_WAITING = sa.select(
    jobs.c.id, jobs.c.owner, jobs.c.runs_alone, jobs.c.sampling_seconds, Now() - jobs.c.queued_at
)


def _next_of_each_owner() -> sa.Select[*tuple[Any, ...]]:
    """The owner with the fewest running comes first, then the one served longest ago."""
    owners = sa.select(jobs.c.owner).where(_is_queued).distinct().subquery()
    theirs = jobs.alias()

    def of_owner(value: sa.ColumnElement[Any], **equal: Any) -> sa.Select[Any]:
        return sa.select(value).select_from(theirs).filter_by(owner=owners.c.owner, **equal)

    queued = of_owner(theirs.c.number, status=Status.QUEUED)
    first = queued.order_by(theirs.c.sampling_seconds, theirs.c.number).limit(1).scalar_subquery()
    running = of_owner(sa.func.count(), status=Status.RUNNING).scalar_subquery()
    last_served = of_owner(sa.func.max(theirs.c.claimed_at)).scalar_subquery()
    return (
        _WAITING.add_columns(running)
        .join_from(owners, jobs, jobs.c.number == first)
        .order_by(running, last_served.nulls_first(), jobs.c.number)
    )


_NEXT_OF_EACH_OWNER = _next_of_each_owner()
_NEXT_ALONE = _WAITING.filter_by(status=Status.QUEUED, runs_alone=True).order_by(jobs.c.number)


def _front(connection: sa.Connection) -> list[_Waiting]:
    """The jobs that could run next, in order."""
    rows: Sequence[Any] = connection.execute(_NEXT_ALONE.limit(1)).all()
    return [_Waiting(*row) for row in rows or connection.execute(_NEXT_OF_EACH_OWNER)]


def claim_next(database: Database, worker: str, lease_seconds: float) -> Claim | None:
    with database.write() as connection:
        lock_topic(connection, "queue")
        while front := _front(connection):
            if not _has_room(connection, worker, front[0]):
                raise WorkerReservedError
            if job := _start(connection, front[0], worker, lease_seconds):
                return Claim(database, job, lease_seconds)
    return None


def _has_room(connection: sa.Connection, worker: str, waiting: _Waiting) -> bool:
    on_worker = sa.select(jobs.c.runs_alone).where(_is_running, jobs.c.worker == worker)
    run_alone = connection.scalars(on_worker).all()
    return not run_alone or not (waiting.runs_alone or any(run_alone))


def _start(
    connection: sa.Connection, waiting: _Waiting, worker: str, lease_seconds: float
) -> Job | None:
    """None if the job has just been cancelled or deleted."""
    claiming = jobs.update().where(jobs.c.id == waiting.id, _is_queued)
    claiming = claiming.values(
        status=Status.RUNNING,
        attempt=jobs.c.attempt + 1,
        worker=worker,
        lease_ends_at=Now() + lease_seconds,
        claimed_at=Now(),
        started_at=sa.func.coalesce(jobs.c.started_at, Now()),
    )
    row = connection.execute(claiming.returning(jobs)).mappings().first()
    return Job(**row) if row else None


def _successors(connection: sa.Connection, job: Job) -> list[_Waiting]:
    """The waiting jobs that have a better right to this running job's place, the best first."""
    front = [each for each in _front(connection) if each.waited_seconds >= GRACE_SECONDS]
    if not front or job.runs_alone or front[0].runs_alone:
        return front
    owners_jobs = sa.select(jobs.c.id, jobs.c.sampling_seconds)
    running = dict(
        connection.execute(owners_jobs.where(_is_running, jobs.c.owner == job.owner)).all()
    )
    others = [each for each in front if each.owner != job.owner and each.running < len(running)]
    # By half, so that one owner's long jobs change places ever more rarely.
    half = running.get(job.id, 0) / 2
    return others + [
        each for each in front if each.owner == job.owner and each.sampling_seconds < half
    ]


def shortest_successor(claim: Claim) -> float | None:
    """The least time sampled by any job to which this one should give way, if there is one."""
    with claim.database.read() as connection:
        successors = _successors(connection, claim.job)
    return min((each.sampling_seconds for each in successors), default=None)


def give_way(claim: Claim) -> Claim | None:
    """End a job's turn, and return what its worker holds instead.

    That is the same claim if the job need not give way after all. Doing both in one transaction
    keeps two jobs from giving way to the same one.
    """
    job, worker = claim.job, str(claim.job.worker)
    with claim.fenced() as connection:
        lock_topic(connection, "queue")
        if not (successors := _successors(connection, job)):
            return claim
        _requeue(connection, job, runs_alone=False)
        counters.count(connection, counters.TURN)
        if _has_room(connection, worker, successors[0]) and (
            successor := _start(connection, successors[0], worker, claim.lease_seconds)
        ):
            return Claim(claim.database, successor, claim.lease_seconds)
    return None


def hand_back(claim: Claim) -> None:
    """Return the job of a worker that is stopping. This does not count as a loss."""
    with claim.fenced() as connection:
        _requeue(connection, claim.job)
        counters.count(connection, counters.HANDED_BACK)


def _requeue(connection: sa.Connection, job: Job, **values: Any) -> None:
    requeue = jobs.update().where(jobs.c.id == job.id)
    connection.execute(requeue.values(status=Status.QUEUED, queued_at=Now(), **values))


def recover_lost(database: Database) -> list[Job]:
    """Requeue each job whose lease has run out, or fail it if that keeps happening."""
    expired = jobs.select().where(_is_running, jobs.c.lease_ends_at < Now())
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
    losses = job.losses + 1
    _requeue(connection, job, losses=losses, runs_alone=True)
    if losses < MAX_LOSSES or not job.runs_alone:
        counters.count(connection, counters.LOST)
    else:
        error = (
            f"The worker running this job was lost {losses} times, so it was not tried again. "
            "The usual cause is a worker that runs out of memory: use fewer rows, items or "
            "chains, or give the workers more memory."
        )
        end(connection, job, Status.FAILED, error)


class Backlog(NamedTuple):
    jobs: int
    oldest_seconds: float


def backlog(database: Database, status: Status = Status.QUEUED) -> Backlog:
    age = sa.func.coalesce(Now() - sa.func.min(jobs.c.queued_at), 0)
    with database.read() as connection:
        query = sa.select(sa.func.count(), age).where(jobs.c.status == status)
        return Backlog(*connection.execute(query).one())
