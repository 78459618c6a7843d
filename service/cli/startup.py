"""What the commands share: settings, the database, and failures without a traceback."""

import contextlib
import gc
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from runtime.settings import Settings
    from store.database import Database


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
    from pydantic import ValidationError
    from sqlalchemy.exc import ArgumentError, DBAPIError

    from store.errors import ConflictError, NotFoundError

    if isinstance(error, ValidationError) and error.title == "Settings":
        fault = error.errors()[0]
        return f"BAYESD_{str(fault['loc'][0]).upper()}: {fault['msg']}."
    if isinstance(error, DBAPIError):
        return f"The database cannot be used: {' '.join(str(error.orig).split())}"
    if isinstance(error, ArgumentError):
        return "BAYESD_DATABASE_URL should look like postgresql://USER:PASSWORD@HOST/DATABASE."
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
        from runtime.database import open_database

    return open_database(settings_for(data_dir))
