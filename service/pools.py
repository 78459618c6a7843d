"""How owners share the API process: its threads, its time, and the memory of requests in progress.

Slow calls run in pools of their own, so that they crowd out neither polls nor other kinds of
work. An owner has a share of each pool, and beyond it waits behind their own requests only.

Threads alone do not make that fair. Python runs one at a time, so beside threads that compute, a
quick request would wait its turn at each of its hundreds of steps. Slow calls therefore pause for
other owners, at the points where they can be cancelled.
"""

import asyncio
import contextlib
import math
import threading
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, TypeVar, get_args

import anyio
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Receive, Scope, Send

from sampler.cancellation import cancellable

Value = TypeVar("Value")

PoolName = Literal["intake", "stored", "results", "figures"]

_SHARES_IN_A_POOL = 4
_OPEN_ANSWERS = 8  # for each owner and pool: a slow reader's answer stays in memory or on disk
_NEW_SECONDS = 0.25  # a request is given way to for so long
_ACTIVE_SECONDS = 2  # an owner counts as active for so long after a request
_FLOODS_CORE = 0.15  # the part of a core that a flood gets while others are active
_SECONDS_OF_SENDING = 0.005  # what a call costs outside its thread


@dataclass
class _Owner:
    """What one owner is doing now."""

    arrived_at: float = -math.inf  # of the newest request
    has_ended: threading.Event = field(default_factory=threading.Event)  # that request
    calls: int = 0  # slow ones, running or waiting
    resumes_at: float = -math.inf  # when a flood's calls have made up for the time that they took


class _Caller:
    """A request in progress."""

    def __init__(self, request: Request, owners: dict[str, _Owner]) -> None:
        self.request = request
        self.holdings = contextlib.AsyncExitStack()  # given back when the request ends
        self.has_gone = False
        self.owner, self._owners = owners.setdefault(request.state.owner, _Owner()), owners
        self._gives_way_from = time.monotonic() + _NEW_SECONDS
        self._counted = 0.0  # the thread's CPU time at the last check

    def run(self, work: Callable[[], Value], most_calls: int) -> Value:
        """Do a slow call. An owner with over `most_calls` in progress is flooding the server."""
        check = partial(self._check, most_calls)
        self._counted = time.thread_time() - _SECONDS_OF_SENDING
        check()
        try:
            return cancellable(work, check)
        finally:
            self._count_time(most_calls)

    def _check(self, most_calls: int) -> None:
        self._count_time(most_calls)
        while not self.has_gone and self._is_rationed(most_calls):
            if (left := self.owner.resumes_at - time.monotonic()) <= 0:
                break
            time.sleep(min(left, _NEW_SECONDS))
        if self.has_gone:
            raise ClientDisconnect
        self._give_way()

    def _others(self) -> list[_Owner]:
        return [owner for owner in tuple(self._owners.values()) if owner is not self.owner]

    def _is_rationed(self, most_calls: int) -> bool:
        since = time.monotonic() - _ACTIVE_SECONDS
        is_flooding = self.owner.calls > most_calls
        return is_flooding and any(other.arrived_at > since for other in self._others())

    def _count_time(self, most_calls: int) -> None:
        before, self._counted = self._counted, time.thread_time()
        if self._is_rationed(most_calls):
            owed = (self._counted - before) / _FLOODS_CORE
            self.owner.resumes_at = max(self.owner.resumes_at, time.monotonic() - 0.05) + owed

    def _give_way(self) -> None:
        """Wait for other owners' new requests to end, but for half of our own time at most."""
        started = time.monotonic()
        if started > self._gives_way_from:
            for other in self._others():
                if (left := other.arrived_at + _NEW_SECONDS - time.monotonic()) > 0:
                    other.has_ended.wait(left)
            self._gives_way_from = 2 * time.monotonic() - started


_caller: ContextVar[_Caller] = ContextVar("caller")


@dataclass
class CallerMiddleware:
    """Tells the pools whose request they are working for."""

    app: ASGIApp
    owners: dict[str, _Owner] = field(default_factory=dict)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if "owner" not in scope.get("state", {}):
            return await self.app(scope, receive, send)
        caller, has_ended = _Caller(Request(scope, receive), self.owners), threading.Event()
        caller.owner.arrived_at, caller.owner.has_ended = time.monotonic(), has_ended
        _caller.set(caller)
        async with caller.holdings:
            caller.holdings.callback(has_ended.set)
            return await self.app(scope, receive, send)


class Allowance:
    """An amount of something that each owner may have in use. A request for more waits."""

    def __init__(self, amount: int) -> None:
        self._amount = amount
        self._in_use = Counter[str]()
        self._returned = asyncio.Event()

    @contextlib.asynccontextmanager
    async def using(self, amount: int = 1) -> AsyncIterator[None]:
        owner = _caller.get().request.state.owner
        while self._in_use[owner] + amount > max(self._amount, amount):
            await self._returned.wait()
        self._in_use[owner] += amount
        try:
            yield
        finally:
            self._in_use[owner] -= amount
            self._returned.set()
            self._returned = asyncio.Event()

    async def hold(self, amount: int = 1) -> None:
        """Use this much until the request ends."""
        await _caller.get().holdings.enter_async_context(self.using(amount))


class Pool:
    def __init__(self, share: int) -> None:
        self.open_answers = Allowance(max(_OPEN_ANSWERS, share))
        self._most_calls = 2 * share
        self._share = Allowance(share)
        self._threads = anyio.CapacityLimiter(_SHARES_IN_A_POOL * share)

    async def run(self, work: Callable[[], Value]) -> Value:
        """Run `work` on a thread. If the client goes, it is dropped, or told to stop.

        The request's body must have been read.
        """
        caller = _caller.get()

        async def watch() -> None:
            while (await caller.request.receive())["type"] != "http.disconnect":
                pass
            caller.has_gone = True
            waiting.cancel()

        with anyio.CancelScope() as waiting:
            watcher = asyncio.create_task(watch())
            caller.owner.calls += 1
            try:
                async with self._share.using():
                    return await anyio.to_thread.run_sync(
                        caller.run, work, self._most_calls, limiter=self._threads
                    )
            finally:
                caller.owner.calls -= 1
                watcher.cancel()
        raise ClientDisconnect


def create_pools(cores: int) -> dict[PoolName, Pool]:
    """An owner gets half of the cores, but two threads at least, so that one slow call of theirs
    does not hold up the rest."""
    return {name: Pool(share=max(2, cores // 2)) for name in get_args(PoolName)}
