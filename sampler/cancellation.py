"""Stopping work that nobody waits for any more. Long loops call `stop_if_cancelled`."""

import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

Value = TypeVar("Value")

_signal: ContextVar[threading.Event | None] = ContextVar("cancellation", default=None)


class CancelledWorkError(Exception):
    """The work was stopped before it had a result."""


def cancellable(work: Callable[[], Value], signal: threading.Event) -> Value:
    """Do `work` on this thread, until it ends or finds that `signal` is set."""
    token = _signal.set(signal)
    try:
        return work()
    finally:
        _signal.reset(token)


def stop_if_cancelled() -> None:
    """Does nothing outside `cancellable`."""
    if (signal := _signal.get()) and signal.is_set():
        raise CancelledWorkError
