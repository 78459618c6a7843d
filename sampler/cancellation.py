"""Lets whoever started long work stop it, or hold it up. Its loops call `stop_if_cancelled`."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

Value = TypeVar("Value")

_check: ContextVar[Callable[[], None] | None] = ContextVar("check", default=None)


def cancellable(work: Callable[[], Value], check: Callable[[], None]) -> Value:
    """Do `work` on this thread. Between its steps, `check` may wait, or raise to stop it."""
    token = _check.set(check)
    try:
        return work()
    finally:
        _check.reset(token)


def stop_if_cancelled() -> None:
    """Does nothing outside `cancellable`."""
    if check := _check.get():
        check()
