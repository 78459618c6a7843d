"""What owners and operators do with jobs: submit, look up, cancel, delete and prune."""

from collections.abc import Collection, Iterator

import sqlalchemy as sa

from store import checkpoints, counters, datasets, schema
from store.database import Database, Now, lock_topic
from store.errors import ConflictError, NotFoundError, QueueFullError
from store.job import UNFINISHED, Job, NewJob, Status
from store.latest import HIDES_AN_OLDER_JOB, IS_LATEST
from store.owned import check_quota, new_id, newest_rows, owned_row
from store.schema import jobs


def submit(
    database: Database, new: NewJob, dataset: str | datasets.NewDataset, *, max_queued: int
) -> Job:
    """Queue a job with its inline data, or return the job that has its idempotency key."""
    with database.write() as connection:
        lock_topic(connection, f"submit {new.owner}")
        if earlier := _with_key(connection, new.owner, new.idempotency_key):
            return earlier
        _check_queue(connection, new.owner, max_queued)
        inherited = {}
        if new.extends:
            parent = owned_row(connection, jobs, new.owner, new.extends, lock=True)
            inherited = {name: parent[name] for name in ("draws_shape", "stored_bytes")}
            inherited["origin"] = parent["origin"] or parent["number"]
        # SQLite writes everything twice: to its log, and then to the database.
        database.check_room(2 * inherited.get("stored_bytes", 0))
        if isinstance(dataset, str):
            owned_row(connection, schema.datasets, new.owner, dataset, lock=True)
        else:
            dataset = datasets.insert(database, connection, new.owner, dataset, is_inline=True).id
        statement = jobs.insert().values(
            **vars(new),
            **inherited,
            id=new_id(),
            status=Status.QUEUED,
            dataset=dataset,
            progress={},
            result_notes=[],
            attempt=0,
            losses=0,
            sampling_seconds=0,
            created_at=Now(),
            queued_at=Now(),
        )
        job = Job(**connection.execute(statement.returning(jobs)).mappings().one())
        check_quota(connection, new.owner, database.quota_bytes)
        if new.extends:
            checkpoints.copy(connection, new.extends, job.id)
        return job


def _check_queue(connection: sa.Connection, owner: str, max_queued: int) -> None:
    queued = sa.select(sa.func.count()).where(jobs.c.status == Status.QUEUED, jobs.c.owner == owner)
    if connection.execute(queued).scalar_one() >= max_queued:
        raise QueueFullError(
            f"You have reached the limit of {max_queued:,} queued jobs (the setting "
            "BAYESD_MAX_QUEUED_JOBS). Wait for some to start, or cancel some."
        )


def _with_key(connection: sa.Connection, owner: str, key: str | None) -> Job | None:
    if key is None:
        return None
    rows = newest_rows(connection, jobs, owner, limit=1, idempotency_key=key)
    return Job(**rows[0]) if rows else None


def get(database: Database, owner: str, job_id: str) -> Job:
    with database.read() as connection:
        return Job(**owned_row(connection, jobs, owner, job_id))


def newest(
    database: Database,
    owner: str,
    *,
    limit: int,
    before: int | None = None,
    status: Status | None = None,
    name: str | None = None,
    dataset: str | None = None,
) -> list[Job]:
    with database.read() as connection:
        rows = newest_rows(
            connection,
            jobs,
            owner,
            limit=limit,
            before=before,
            status=status,
            name=name,
            dataset=dataset,
        )
    return [Job(**row) for row in rows]


def latest(database: Database, owner: str, name: str) -> Job:
    query = jobs.select().filter_by(owner=owner, name=name).where(IS_LATEST)
    with database.read() as connection:
        row = connection.execute(query.order_by(jobs.c.number.desc()).limit(1)).mappings().first()
    if row is None:
        raise NotFoundError(f"No job named {name!r} has succeeded. GET /v1/jobs lists yours.")
    return Job(**row)


def latest_among(database: Database, job_ids: Collection[str]) -> set[str]:
    """Those that their names point to."""
    with database.read() as connection:
        query = sa.select(jobs.c.id).where(jobs.c.id.in_(job_ids), IS_LATEST)
        return set(connection.scalars(query))


def unfinished_among(database: Database, job_ids: Collection[str]) -> set[str]:
    query = sa.select(jobs.c.id).where(jobs.c.id.in_(job_ids), jobs.c.status.in_(UNFINISHED))
    with database.read() as connection:
        return set(connection.scalars(query))


def cancel(database: Database, owner: str, job_id: str) -> Job:
    """Cancel an unfinished job. Its worker finds out at its next write."""
    with database.using_ballast(), database.write() as connection:
        job = Job(**owned_row(connection, jobs, owner, job_id, lock=True))
        if job.status == Status.CANCELLED:
            return job
        if job.is_finished:
            raise ConflictError(f"This job has already finished, as {job.status}.")
        return end(connection, job, Status.CANCELLED)


def end(connection: sa.Connection, job: Job, status: Status, error: str | None = None) -> Job:
    """Finish a job whose row this transaction has locked."""
    statement = jobs.update().where(jobs.c.id == job.id)
    statement = statement.values(status=status, error=error, lease_ends_at=None, finished_at=Now())
    if status in (Status.FAILED, Status.CANCELLED):
        checkpoints.discard(connection, job.id)
        statement = statement.values(draws_shape=None, stored_bytes=0)
    ended = Job(**connection.execute(statement.returning(jobs)).mappings().one())
    counters.count_ending(connection, ended)
    return ended


def delete(database: Database, owner: str, job_id: str, *, force: bool = False) -> None:
    """Delete a job with its draws and results, and inline data that no other job uses."""
    with database.using_ballast(), database.write() as connection:
        job = Job(**owned_row(connection, jobs, owner, job_id, lock=True))
        hides_older = sa.select(HIDES_AN_OLDER_JOB).where(jobs.c.id == job_id)
        if not force and connection.scalar(hides_older):
            raise ConflictError(
                f"The name {job.name!r} points to this job. Deleting it would send dashboards "
                "back to an older job's results. To delete it anyway, add `?force=true`, or "
                "`--force` on the command line."
            )
        _delete(connection, job)


def _delete(connection: sa.Connection, job: Job) -> None:
    stored = schema.datasets
    dataset = owned_row(connection, stored, job.owner, job.dataset, lock=True)
    connection.execute(jobs.delete().where(jobs.c.id == job.id))
    if dataset["is_inline"]:
        is_used = sa.exists().where(jobs.c.dataset == job.dataset)
        connection.execute(stored.delete().where(stored.c.id == job.dataset, ~is_used))


def owner_of(database: Database, job_id: str) -> str:
    with database.read() as connection:
        owner: str | None = connection.scalar(sa.select(jobs.c.owner).filter_by(id=job_id))
    if owner is None:
        raise NotFoundError(f"There is no job {job_id!r}. `bayesd jobs list` shows the ids.")
    return owner


def of_all_owners(database: Database, *, limit: int, **equal: str | None) -> list[Job]:
    """The newest jobs. A filter that is None is no filter."""
    filters = {name: value for name, value in equal.items() if value is not None}
    query = jobs.select().filter_by(**filters).order_by(jobs.c.number.desc()).limit(limit)
    with database.read() as connection:
        return [Job(**row) for row in connection.execute(query).mappings()]


def prune(
    database: Database, seconds: float, owner: str | None = None, *, is_dry_run: bool = False
) -> Iterator[Job]:
    """Delete and yield each job that finished over `seconds` ago, unless a name points to it."""
    old = jobs.select().where(jobs.c.finished_at < Now() - seconds, ~IS_LATEST)
    old = old if owner is None else old.filter_by(owner=owner)
    with database.read() as connection:
        job_ids = connection.scalars(old.with_only_columns(jobs.c.id).order_by(jobs.c.number)).all()
    for job_id in job_ids:
        with database.using_ballast(), database.write() as connection:
            # Asked again, since a name may have come to point to it meanwhile.
            row = connection.execute(old.filter_by(id=job_id).with_for_update()).mappings().first()
            if row and not is_dry_run:
                _delete(connection, Job(**row))
        if row:
            yield Job(**row)
