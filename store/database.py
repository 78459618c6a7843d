"""Connections and transactions, and the little in which SQLite and PostgreSQL differ."""

import os
import threading
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

_LOG_PAGES = 1000  # SQLite's default


class Now(FunctionElement[float]):
    """Seconds since 1970 on the database's clock, the only one that all processes share."""

    type = sa.Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(Now, "postgresql")
def _postgresql_now(*_: Any, **__: Any) -> str:
    return "date_part('epoch', clock_timestamp())"


class Database:
    def __init__(self, url: str | sa.URL, *, stall_seconds: float = 60) -> None:
        """PostgreSQL ends a transaction that stalls, so that a frozen client holds no lock."""
        self.is_sqlite = sa.make_url(url).get_backend_name() == "sqlite"
        self.engine = sa.create_engine(
            url,
            pool_size=8,
            max_overflow=12,
            pool_pre_ping=not self.is_sqlite,
            hide_parameters=True,
            connect_args=(
                {"timeout": 120, "isolation_level": None}
                if self.is_sqlite
                else {"connect_timeout": 5, "tcp_user_timeout": 30_000, "keepalives_idle": 10}
            ),
        )
        self._stall_seconds = stall_seconds
        self._reader = self.engine.execution_options(isolation_level="AUTOCOMMIT")
        # SQLite's own wait for the write lock sleeps and retries; this one wakes at once.
        self._one_writer = threading.Lock() if self.is_sqlite else nullcontext()
        sa.event.listen(self.engine, "connect", self._configure)

    def _configure(self, connection: Any, _: object) -> None:
        if self.is_sqlite:
            connection.execute("PRAGMA foreign_keys = ON")
            connection.execute(f"PRAGMA journal_size_limit = {64 * 2**20}")
        else:
            milliseconds = round(1000 * self._stall_seconds)
            connection.execute(f"SET idle_in_transaction_session_timeout = {milliseconds}")
            connection.commit()

    def read(self) -> AbstractContextManager[sa.Connection]:
        return (self.engine if self.is_sqlite else self._reader).connect()

    @contextmanager
    def write(self, *, is_bulk: bool = False) -> Iterator[sa.Connection]:
        """A bulk write returns once it is durable, and leaves SQLite's housekeeping for later."""
        is_bulk &= self.is_sqlite
        with self._one_writer, self.engine.begin() as connection:
            if self.is_sqlite:
                pages = 0 if is_bulk else _LOG_PAGES
                connection.exec_driver_sql(f"PRAGMA wal_autocheckpoint = {pages}")
                # A deferred transaction that reads and then writes fails without waiting.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            with _flushed_as_it_grows(self.engine) if is_bulk else nullcontext():
                yield connection
        if is_bulk:
            _fold_in_background(self.engine, self._one_writer)

    def ping(self) -> None:
        with self.read() as connection:
            connection.execute(sa.select(1))


def lock_topic(connection: sa.Connection, topic: str) -> None:
    """Wait for other transactions on this topic. On SQLite, all writers already take turns."""
    if connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(zlib.crc32(topic.encode()))))


@contextmanager
def _flushed_as_it_grows(engine: sa.Engine) -> Iterator[None]:
    """Have the disk take the log while more is written, so that the commit waits for little."""
    is_written = threading.Event()

    def flush() -> None:
        # SQLite holds no lock on this file for a close to drop, and its commit reports any error.
        with suppress(OSError), Path(f"{engine.url.database}-wal").open("r+b") as log:
            while not is_written.wait(0.002):
                os.fsync(log)

    threading.Thread(target=flush, name="flush").start()
    try:
        yield
    finally:
        is_written.set()


def _fold_in_background(engine: sa.Engine, one_writer: AbstractContextManager[object]) -> None:
    """Copy the log into the database. With no writer beside it, the log then starts afresh."""

    def fold() -> None:
        with one_writer, engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint")

    threading.Thread(target=fold, name="checkpoint").start()
