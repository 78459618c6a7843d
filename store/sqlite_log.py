"""SQLite's write-ahead log under a large write. The commit is durable without either step."""

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa


@contextmanager
def flushed_as_it_grows(engine: sa.Engine) -> Iterator[None]:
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


def fold_in_background(engine: sa.Engine, one_writer: AbstractContextManager[object]) -> None:
    """Copy the log into the database. With no writer beside it, the log then starts afresh."""

    def fold() -> None:
        with one_writer, engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint")

    threading.Thread(target=fold, name="checkpoint").start()
