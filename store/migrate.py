"""Bring a database to the current schema, safely while other processes try the same."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from filelock import FileLock

from store.database import Database, lock_topic
from store.errors import ConflictError
from store.views import Columns, redefining_views


def alembic_config(connection: sa.Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "migrations:")
    return config


def migrate(database: Database, views: Mapping[str, Columns]) -> None:
    with _alone(database) as connection, redefining_views(connection, views):
        try:
            command.upgrade(alembic_config(connection), "head")
        except CommandError as error:
            raise ConflictError(
                f"This database is from a newer release of bayesd; upgrade bayesd. ({error})"
            ) from error


@contextmanager
def _alone(database: Database) -> Iterator[sa.Connection]:
    """One transaction under a lock, since Alembic takes none."""
    if not database.is_sqlite:
        with database.write() as connection:
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
            lock_topic(connection, "migrate")
            yield connection
        return
    with FileLock(f"{database.engine.url.database}.lock"), database.engine.connect() as connection:
        connection.detach()  # its pragmas must not go back to the pool
        for pragma in (
            "page_size = 16384",
            "auto_vacuum = FULL",  # deleting a job gives its space back
            "journal_mode = WAL",
            "foreign_keys = OFF",  # or rebuilding a table would delete its children
        ):
            connection.exec_driver_sql(f"PRAGMA {pragma}")
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        yield connection
        connection.commit()
