"""How owners share the API process: its threads, and the memory of requests in progress.

Slow calls run in pools of their own, so that they crowd out neither polls nor other kinds of
work. An owner has a share of each pool, and beyond it waits behind their own requests only.
"""

import asyncio
import contextlib
import threading
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar, get_args

import anyio
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Receive, Scope, Send

from sampler.cancellation import CancelledWorkError, cancellable

Value = TypeVar("Value")

PoolName = Literal["intake", "stored", "results", "figures"]

_SHARES_IN_A_POOL = 4
_OPEN_ANSWERS = 8  # for each owner and pool: a slow reader's answer stays in memory or on disk


class _Caller(NamedTuple):
    request: Request
    holdings: contextlib.AsyncExitStack  # given back when the request ends


_caller: ContextVar[_Caller] = ContextVar("caller")


@dataclass
class CallerMiddleware:
    """Tells the pools whose request they are working for."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with contextlib.AsyncExitStack() as holdings:
            if scope["type"] == "http":
                _caller.set(_Caller(Request(scope, receive), holdings))
            await self.app(scope, receive, send)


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
        self._share = Allowance(share)
        self._threads = anyio.CapacityLimiter(_SHARES_IN_A_POOL * share)

    async def run(self, work: Callable[[], Value]) -> Value:
        """Run `work` on a thread. If the client goes, it is dropped, or told to stop.

        The request's body must have been read.
        """
        has_gone = threading.Event()

        async def watch(request: Request) -> None:
            while (await request.receive())["type"] != "http.disconnect":
                pass
            has_gone.set()
            waiting.cancel()

        with anyio.CancelScope() as waiting, contextlib.suppress(CancelledWorkError):
            watcher = asyncio.create_task(watch(_caller.get().request))
            try:
                async with self._share.using():
                    return await anyio.to_thread.run_sync(
                        cancellable, work, has_gone, limiter=self._threads
                    )
            finally:
                watcher.cancel()
        raise ClientDisconnect


def create_pools(cores: int) -> dict[PoolName, Pool]:
    """An owner gets half of the cores, but two threads at least, so that one slow call of theirs
    does not hold up the rest."""
    return {name: Pool(share=max(2, cores // 2)) for name in get_args(PoolName)}
