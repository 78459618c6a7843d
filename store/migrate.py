"""Bring a database to the current schema, safely while other processes try the same."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from filelock import FileLock

from store.database import Database, lock_topic
from store.errors import ConflictError
from store.schema import draw_blocks
from store.sqlite_file import PAGE_BYTES
from store.views import Columns, redefining_views


def alembic_config(connection: sa.Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "migrations:")
    return config


def migrate(database: Database, views: Mapping[str, Columns]) -> None:
    with database.using_ballast():
        _check_usable(database)
        _upgrade(database, views)
        # Even to read, SQLite needs a file that it keeps only while a connection stays in the pool.
        with database.read() as connection:
            connection.exec_driver_sql("SELECT * FROM alembic_version").all()


def _check_usable(database: Database) -> None:
    if database.file and sqlite3.sqlite_version_info < (3, 35):  # which brought RETURNING
        raise ConflictError(
            f"bayesd needs SQLite 3.35 or newer, and this Python has {sqlite3.sqlite_version}. "
            "Use a newer Python, or PostgreSQL."
        )
    with database.read() as connection:
        tables = sa.inspect(connection).get_table_names()
        if draw_blocks.name in tables:
            return
        if "alembic_version" in tables:
            raise ConflictError(
                "This database belongs to another program, whose migrations are recorded in "
                "its table alembic_version. Give bayesd a database of its own."
            )
        encoding = "UTF8" if database.file else connection.scalar(sa.text("SHOW server_encoding"))
        if encoding != "UTF8":
            raise ConflictError(
                f"This database's encoding is {encoding}, which cannot hold every name. Create "
                "one with ENCODING 'UTF8' TEMPLATE template0."
            )


def _upgrade(database: Database, views: Mapping[str, Columns]) -> None:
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
    if not database.file:
        with database.write() as connection:
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
            lock_topic(connection, "migrate")
            yield connection
        return
    with FileLock(f"{database.file.path}.lock"), database.engine.connect() as connection:
        connection.detach()  # its pragmas must not go back to the pool
        for pragma in (
            f"page_size = {PAGE_BYTES}",
            "auto_vacuum = INCREMENTAL",  # so that the file can shrink
            "journal_mode = WAL",
            "foreign_keys = OFF",  # or rebuilding a table would delete its children
        ):
            connection.exec_driver_sql(f"PRAGMA {pragma}")
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        yield connection
        connection.commit()
