"""Datasets: a description and a file, which never change."""

from dataclasses import dataclass
from typing import IO, Any

import sqlalchemy as sa

from store.database import Database, Now
from store.errors import ConflictError, NotFoundError
from store.owned import check_quota, new_id, newest_rows, owned_row
from store.parts import Writer, read_parts, write_parts
from store.schema import dataset_parts, datasets, jobs


@dataclass(frozen=True)
class NewDataset:
    rows: int
    columns: list[dict[str, Any]]
    notes: list[dict[str, Any]]
    write: Writer
    name: str | None = None


@dataclass(frozen=True)
class StoredDataset:
    number: int
    id: str
    owner: str
    name: str | None
    is_inline: bool  # came with a job, and goes with the last job that uses it
    rows: int
    columns: list[dict[str, Any]]
    notes: list[dict[str, Any]]
    stored_bytes: int
    created_at: float


def insert(
    database: Database, connection: sa.Connection, owner: str, new: NewDataset, *, is_inline: bool
) -> StoredDataset:
    dataset_id = new_id()
    statement = datasets.insert().values(
        id=dataset_id,
        owner=owner,
        name=new.name,
        is_inline=is_inline,
        rows=new.rows,
        columns=new.columns,
        notes=new.notes,
        created_at=Now(),
    )
    connection.execute(statement)
    # What is written so far is in SQLite's log, and needs as much room again in the database.
    size = write_parts(connection, dataset_parts, dataset_id, new.write, database.check_room)
    sized = datasets.update().filter_by(id=dataset_id).values(stored_bytes=size)
    return StoredDataset(**connection.execute(sized.returning(datasets)).mappings().one())


def create(database: Database, owner: str, new: NewDataset) -> StoredDataset:
    with database.write(is_bulk=True) as connection:
        stored = insert(database, connection, owner, new, is_inline=False)
        check_quota(connection, owner, database.quota_bytes)
    return stored


def get(database: Database, owner: str, dataset_id: str) -> StoredDataset:
    with database.read() as connection:
        return StoredDataset(**owned_row(connection, datasets, owner, dataset_id))


def newest(
    database: Database, owner: str, *, limit: int, before: int | None = None
) -> list[StoredDataset]:
    with database.read() as connection:
        rows = newest_rows(connection, datasets, owner, limit=limit, before=before)
    return [StoredDataset(**row) for row in rows]


def copy_file(database: Database, dataset_id: str, file: IO[bytes]) -> None:
    with database.read() as connection:
        read_parts(connection, dataset_parts, dataset_id, file)
        # Checked afterwards, so that a deletion midway cannot pass for a short file.
        if not connection.scalar(sa.select(sa.exists().where(datasets.c.id == dataset_id))):
            raise NotFoundError(f"The dataset {dataset_id!r} has been deleted.")


def delete(database: Database, owner: str, dataset_id: str) -> None:
    with database.using_ballast(), database.write() as connection:
        owned_row(connection, datasets, owner, dataset_id, lock=True)
        using = sa.select(jobs.c.id).where(jobs.c.dataset == dataset_id).limit(10)
        if job_ids := connection.scalars(using).all():
            raise ConflictError(
                "This dataset is in use, and results are computed from it. "
                f"First delete its jobs, such as {', '.join(job_ids)}."
            )
        connection.execute(datasets.delete().where(datasets.c.id == dataset_id))
