"""The tables that were stored when a job finished."""

import sqlalchemy as sa

from store.database import Database
from store.schema import results


def records(database: Database, job_id: str, name: str) -> str | None:
    query = sa.select(results.c.records).filter_by(job=job_id, name=name)
    with database.read() as connection:
        found: str | None = connection.scalar(query)
    return found
