"""Connections and transactions, and the little in which SQLite and PostgreSQL differ."""

import math
import sqlite3
import time
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from store.errors import DiskFullError, QuotaError
from store.sqlite_file import PAGE_BYTES, SqliteFile

_SQLITE_OPTIONS = {"timeout": 120, "isolation_level": None}
_POSTGRESQL_OPTIONS = {
    "connect_timeout": 5,
    "tcp_user_timeout": 30_000,
    "keepalives_idle": 10,
    "client_encoding": "utf8",
    # Behind PgBouncer each transaction may get another session, so none may keep anything.
    "prepare_threshold": None,
}
_SQLITE_DISK_FULL = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE)
_POSTGRESQL_DISK_FULL = "53100"
_SECONDS_DEEMED_FULL = 30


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


def parse_url(text: str) -> sa.URL:
    """Accept PostgreSQL under any of the names that hosts and other programs give it."""
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        url = sa.URL.create("unknown")  # the error's own text may quote the password
    backend = url.get_backend_name()
    if backend == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(drivername="sqlite")
    if backend in ("postgres", "postgresql") and "@" not in (url.host or ""):
        return url.set(drivername="postgresql+psycopg")
    raise ValueError(
        "It should look like postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with any @ in the "
        "password written as %40"
    )


class Database:
    def __init__(
        self,
        url: str | sa.URL,
        *,
        stall_seconds: float = 60,
        quota_bytes: int | None = None,
        reserve_bytes: int | None = None,
    ) -> None:
        """Connect when first used.

        stall_seconds: PostgreSQL ends a transaction idle for so long, so a frozen client holds
            no lock.
        quota_bytes: the most that one owner may store.
        reserve_bytes: what new data must leave free on SQLite's disk.
        """
        url = parse_url(url) if isinstance(url, str) else url
        is_sqlite = url.get_backend_name() == "sqlite"
        self.file = SqliteFile(Path(str(url.database)), reserve_bytes) if is_sqlite else None
        self.quota_bytes = quota_bytes
        self.engine = sa.create_engine(
            url,
            pool_size=8,
            max_overflow=12,
            pool_pre_ping=not is_sqlite,
            hide_parameters=True,
            connect_args=_SQLITE_OPTIONS if is_sqlite else _POSTGRESQL_OPTIONS,
        )
        self._stall_seconds = stall_seconds
        self._last_full = -math.inf
        self._reader = self.engine.execution_options(isolation_level="AUTOCOMMIT")
        sa.event.listen(self.engine, "connect", self._configure)
        sa.event.listen(self.engine, "handle_error", self._name_a_full_disk)

    def _configure(self, connection: Any, _: object) -> None:
        if self.file:
            connection.execute("PRAGMA foreign_keys = ON")
            connection.execute(f"PRAGMA journal_size_limit = {self.file.log_bytes}")
            # Zeroing deleted pages would need as much free disk as they held. They are cut off.
            connection.execute("PRAGMA secure_delete = FAST")

    def _name_a_full_disk(self, context: sa.engine.ExceptionContext) -> None:
        error = context.original_exception
        if (
            getattr(error, "sqlite_errorcode", None) in _SQLITE_DISK_FULL
            or getattr(error, "sqlstate", None) == _POSTGRESQL_DISK_FULL
        ):
            self._last_full = time.monotonic()
            raise DiskFullError from error

    def read(self) -> AbstractContextManager[sa.Connection]:
        return (self.engine if self.file else self._reader).connect()

    def write(self, *, is_bulk: bool = False) -> AbstractContextManager[sa.Connection]:
        """A bulk write returns once it is durable, and leaves SQLite's housekeeping for later."""
        return self._write_sqlite(self.file, is_bulk) if self.file else self._write_postgresql()

    @contextmanager
    def _write_sqlite(self, file: SqliteFile, is_bulk: bool) -> Iterator[sa.Connection]:
        pages = 0 if is_bulk else max(1, file.log_bytes // PAGE_BYTES)
        housekeeping = file.bulk_write() if is_bulk else nullcontext()
        try:
            with file.one_writer, housekeeping, self.engine.begin() as connection:
                connection.exec_driver_sql(f"PRAGMA wal_autocheckpoint = {pages}")
                # A deferred transaction that reads and then writes fails without waiting.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
        except (DiskFullError, QuotaError):
            file.shrink()  # what was rolled back still takes room in the log
            raise

    @contextmanager
    def _write_postgresql(self) -> Iterator[sa.Connection]:
        milliseconds = round(1000 * self._stall_seconds)
        with self.engine.begin() as connection:
            connection.exec_driver_sql(
                f"SET LOCAL idle_in_transaction_session_timeout = {milliseconds}"
            )
            yield connection

    def using_ballast(self) -> AbstractContextManager[None]:
        """Wrap a write that must work on a full disk. What it deletes goes back to the disk."""
        return self.file.using_ballast() if self.file else nullcontext()

    def check_room(self, size: int, *, is_accepted: bool = False) -> None:
        """Refuse to take `size` more bytes of the disk. PostgreSQL's cannot be seen from here."""
        if self.file:
            self.file.check_room(size, is_accepted=is_accepted)

    def check_ready(self) -> None:
        """Raise unless the database answers and can take new data."""
        with self.read() as connection:
            connection.execute(sa.select(1))
        self.check_room(0)
        if not self.file and time.monotonic() < self._last_full + _SECONDS_DEEMED_FULL:
            raise DiskFullError


def lock_topic(connection: sa.Connection, topic: str) -> None:
    """Wait for other transactions on this topic. SQLite has only one writer at a time anyway."""
    if connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(zlib.crc32(topic.encode()))))
