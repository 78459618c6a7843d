"""A job's draws, the state from which its chains go on, and its stored tables."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import IO, Any, NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from store.database import Database
from store.errors import NotFoundError
from store.job import Job
from store.parts import PART_BYTES, read_parts, write_parts
from store.schema import draw_blocks, jobs, results, state_parts


class DrawsShape(NamedTuple):
    chains: int
    draws: int
    parameters: int
    dtype: str

    @classmethod
    def of(cls, job: Job) -> "DrawsShape":
        if job.draws_shape is None:
            raise NotFoundError(f"The job {job.id!r} has no draws.")
        return cls(**job.draws_shape)


@dataclass(frozen=True)
class Checkpoint:
    state: IO[bytes]
    draws: NDArray[Any]  # (chains, draws, parameters)
    first_new_draw: int  # those before it are stored already
    sampling_seconds: float

    @property
    def new_bytes(self) -> int:
        return self.state.seek(0, os.SEEK_END) + self.draws[:, self.first_new_draw :].nbytes


def write(connection: sa.Connection, job_id: str, checkpoint: Checkpoint) -> None:
    """Writing a checkpoint twice is harmless, so a commit in doubt can be repeated."""
    draws, first_new = checkpoint.draws, checkpoint.first_new_draw
    chains, count, parameters = draws.shape
    shape = DrawsShape(chains, count, parameters, draws.dtype.str)
    checkpoint.state.seek(0)
    write_state = partial(shutil.copyfileobj, checkpoint.state)
    state_bytes = write_parts(connection, state_parts, job_id, write_state)
    connection.execute(
        jobs.update()
        .where(jobs.c.id == job_id)
        .values(
            draws_shape=shape._asdict(),
            sampling_seconds=checkpoint.sampling_seconds,
            stored_bytes=state_bytes + draws.nbytes,
        )
    )
    connection.execute(
        draw_blocks.delete().where(
            draw_blocks.c.job == job_id, draw_blocks.c.first_draw >= first_new
        )
    )
    per_block = max(1, PART_BYTES // (parameters * draws.itemsize))
    for chain in range(chains):
        for first in range(first_new, count, per_block):
            data = draws[chain, first : first + per_block].tobytes()
            block = {"job": job_id, "chain": chain, "first_draw": first, "data": data}
            connection.execute(draw_blocks.insert(), block)


def copy_state(database: Database, job_id: str, file: IO[bytes]) -> None:
    with database.read() as connection:
        read_parts(connection, state_parts, job_id, file)


def blocks(database: Database, job: Job) -> Iterator[tuple[int, int, NDArray[Any]]]:
    """Yield (chain, first draw, draws × parameters) in order, holding no connection between."""
    shape = DrawsShape.of(job)
    for chain in range(shape.chains):
        first = 0
        while first < shape.draws:
            query = sa.select(draw_blocks.c.data)
            with database.read() as connection:
                data = connection.scalar(query.filter_by(job=job.id, chain=chain, first_draw=first))
            if data is None:
                raise NotFoundError(f"The job {job.id!r} has been deleted.")
            block = np.frombuffer(data, shape.dtype).reshape(-1, shape.parameters)
            yield chain, first, block
            first += len(block)


def read_draws(database: Database, job: Job) -> NDArray[Any]:
    shape = DrawsShape.of(job)
    draws = np.empty((shape.chains, shape.draws, shape.parameters), shape.dtype)
    for chain, first, block in blocks(database, job):
        draws[chain, first : first + len(block)] = block
    return draws


_JOB_COLUMNS = (state_parts.c.parent, draw_blocks.c.job)


def copy(connection: sa.Connection, source_id: str, target_id: str) -> None:
    for job_column in _JOB_COLUMNS:
        table = job_column.table
        others = [column for column in table.c if column is not job_column]
        rows = sa.select(sa.literal(target_id), *others).where(job_column == source_id)
        connection.execute(table.insert().from_select([job_column, *others], rows))


def discard(connection: sa.Connection, job_id: str) -> None:
    for job_column in _JOB_COLUMNS:
        connection.execute(job_column.table.delete().where(job_column == job_id))


def stored_table(database: Database, job_id: str, name: str) -> str | None:
    """The JSON records that were saved under this name when the job finished."""
    query = sa.select(results.c.records).filter_by(job=job_id, name=name)
    with database.read() as connection:
        found: str | None = connection.scalar(query)
    return found
