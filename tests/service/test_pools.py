"""Owners' shares of the API's threads, with work that lasts until the test lets it end."""

import asyncio
import threading
import time

import pytest
from starlette.requests import ClientDisconnect

from sampler.cancellation import stop_if_cancelled
from service.pools import Allowance, CallerMiddleware, Pool


class Call:
    """A request by `owner` that awaits `action`, and whose client can go."""

    def __init__(self, owner, action, owners=None):
        self._messages = asyncio.Queue()
        scope = {"type": "http", "state": {"owner": owner}}
        app = CallerMiddleware(lambda *_: action(), {} if owners is None else owners)
        self.task = asyncio.create_task(app(scope, self._messages.get, None))

    def leave(self):
        self._messages.put_nowait({"type": "http.disconnect"})


class Work:
    def __init__(self):
        self.starts, self.may_end = 0, threading.Event()

    def __call__(self):
        self.starts += 1
        give_up = time.monotonic() + 30
        while not self.may_end.wait(0.005) and time.monotonic() < give_up:
            stop_if_cancelled()


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.005)


def test_an_owner_waits_behind_their_own_calls_only():
    async def scenario():
        pool, slow = Pool(share=2), Work()
        flood = [Call("north", lambda: pool.run(slow)) for _ in range(20)]
        await until(lambda: slow.starts == 2)
        await asyncio.wait_for(Call("south", lambda: pool.run(int)).task, 20)
        assert slow.starts == 2
        slow.may_end.set()
        await asyncio.gather(*(call.task for call in flood))
        assert slow.starts == 20

    asyncio.run(scenario())


def test_work_whose_client_has_gone_stops_or_never_starts():
    async def scenario():
        pool, slow = Pool(share=1), Work()
        calls = [Call("north", lambda: pool.run(slow)) for _ in range(3)]
        await until(lambda: slow.starts == 1)
        for call in reversed(calls):
            call.leave()
            with pytest.raises(ClientDisconnect):
                await asyncio.wait_for(call.task, 20)
        await asyncio.wait_for(Call("north", lambda: pool.run(int)).task, 20)
        assert slow.starts == 1

    asyncio.run(scenario())


def test_what_a_request_holds_is_given_back_when_it_ends():
    async def scenario():
        allowance, may_end, admitted = Allowance(10), asyncio.Event(), []

        def request(owner, amount):
            async def action():
                await allowance.hold(amount)
                admitted.append((owner, amount))
                await may_end.wait()

            return Call(owner, action).task

        tasks = [request("north", 7), request("north", 4), request("south", 9)]
        await until(lambda: len(admitted) == 2)
        assert admitted == [("north", 7), ("south", 9)]
        may_end.set()
        await asyncio.wait_for(asyncio.gather(*tasks), 20)

    asyncio.run(scenario())


@pytest.mark.parametrize(("calls", "has_company"), [(3, True), (3, False), (2, True)])
def test_only_a_flood_is_rationed_and_only_while_another_owner_is_active(
    monkeypatch, calls, has_company
):
    pauses, sleep = [], time.sleep
    monkeypatch.setattr("service.pools.time.sleep", lambda left: (pauses.append(left), sleep(left)))

    async def scenario():
        pool, owners, may_start = Pool(share=1), {}, threading.Event()

        def compute():
            may_start.wait(20)
            stop = time.thread_time() + 0.02
            while time.thread_time() < stop:
                stop_if_cancelled()

        flood = [Call("north", lambda: pool.run(compute), owners).task for _ in range(calls)]
        await Call("south" if has_company else "north", lambda: asyncio.sleep(0), owners).task
        may_start.set()
        await asyncio.gather(*flood)

    asyncio.run(scenario())
    assert bool(pauses) == (calls == 3 and has_company)
