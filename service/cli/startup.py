"""What the commands share: settings, the database, and failures without a traceback."""

import contextlib
import gc
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from runtime.settings import Settings
    from store.database import Database

DataDir = Annotated[
    Path | None, Option(help="Where the SQLite database lives. Default: BAYESD_DATA_DIR")
]


class CommandError(Exception):
    """The command cannot go on. The message says why."""


def printable(text: str) -> str:
    """Spell out control characters, with which a name could take over the terminal."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


@contextlib.contextmanager
def quick_imports() -> Iterator[None]:
    """Imports make much that lasts and little garbage: collecting takes a quarter of their time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextlib.contextmanager
def plain_failures() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if (message := _explain(error)) is None:
            raise
        sys.exit(f"Error: {printable(message)}")


def _explain(error: Exception) -> str | None:
    import sqlite3

    from pydantic import ValidationError
    from sqlalchemy.exc import DBAPIError

    from store.errors import ConflictError, DiskFullError, NotFoundError

    if isinstance(error, ValidationError) and error.title == "Settings":
        fault = error.errors()[0]
        message = fault["msg"].removeprefix("Value error, ")
        return f"BAYESD_{str(fault['loc'][0]).upper()}: {message}."
    if isinstance(error, DBAPIError | sqlite3.Error):
        cause = error.orig if isinstance(error, DBAPIError) else error
        return f"The database cannot be used: {' '.join(str(cause).split())}"
    if isinstance(error, DiskFullError):
        return "The database's disk is full. Free a few megabytes there, and try again."
    if isinstance(error, RuntimeError) and "no locator available" in str(error):  # Numba's words
        return "The kernel cache cannot be written. Set NUMBA_CACHE_DIR to a folder that can."
    is_plain = isinstance(error, CommandError | OSError | ConflictError | NotFoundError)
    return str(error) if is_plain else None


def settings_for(data_dir: Path | None) -> "Settings":
    from runtime.logs import configure_logs
    from runtime.settings import Settings

    configure_logs()
    overrides: dict[str, Any] = {"data_dir": data_dir} if data_dir else {}
    return Settings(**overrides)


def database_for(data_dir: Path | None) -> "Database":
    with quick_imports():
        from runtime.settings import open_database

    return open_database(settings_for(data_dir))
