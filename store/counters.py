"""Running totals for metrics. They are here because workers are other processes, and jobs go."""

import bisect
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from store.database import Database
from store.job import Job
from store.schema import counters

LOST = "lost"
HANDED_BACK = "handed_back"
TURN = "turn"
REQUEUED = (LOST, HANDED_BACK, TURN)
BUCKET_SECONDS = (0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000, 3600, float("inf"))


class Count(NamedTuple):
    event: str  # a final status, or one of REQUEUED
    bucket: int  # a position in BUCKET_SECONDS
    events: int
    seconds: float


def count(connection: sa.Connection, event: str, seconds: float = 0) -> None:
    insert = sqlite.insert if connection.dialect.name == "sqlite" else postgresql.insert
    first = Count(event, bisect.bisect_left(BUCKET_SECONDS, seconds), 1, seconds)
    connection.execute(
        insert(counters)
        .values(first._asdict())
        .on_conflict_do_update(
            index_elements=list(counters.primary_key),
            set_={"events": counters.c.events + 1, "seconds": counters.c.seconds + seconds},
        )
    )


def count_ending(connection: sa.Connection, job: Job) -> None:
    seconds = job.finished_at - job.started_at if job.started_at and job.finished_at else 0
    count(connection, job.status, seconds)


def read(database: Database) -> list[Count]:
    with database.read() as connection:
        return [Count(*row) for row in connection.execute(counters.select())]
