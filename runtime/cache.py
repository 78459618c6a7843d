"""A small cache of large things, shared between threads."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

import cachetools

Value = TypeVar("Value")

_MOST_ENTRIES = 16


class Cache(Generic[Value]):
    """Keeps the recently used values that fit the budget, and the last one whatever its size."""

    def __init__(self, budget: int, size: Callable[[Value], int]) -> None:
        def weight(value: Value) -> int:
            return min(budget, max(size(value), budget // _MOST_ENTRIES))

        # The condition makes threads that want the same key wait for one of them to build it.
        @cachetools.cached(
            cachetools.LRUCache(budget, getsizeof=weight),
            key=lambda key, _: key,
            condition=threading.Condition(),
        )
        def get(_: Hashable, build: Callable[[], Value]) -> Value:
            return build()

        self.get = get
