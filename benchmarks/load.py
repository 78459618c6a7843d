"""Many clients at once, in both modes. All traffic is on loopback, and bounded."""

import contextlib
import socket
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.figure import Figure
from benchmarks.harness import MB, MODES, api_alone, on_cores, resident_bytes, seconds, timed
from tests.support.programs import eventually
from tests.support.requests import SCOTCH, line_job
from tests.support.server import Client, Server, Worker
from worker.context import usable_cores

JOBS, CLIENTS, HELD_WAITS = 1000, 32, 500


def run() -> Iterator[Figure]:
    for mode, start in MODES.items():
        with start() as server:
            for figure in (*_many_jobs(server), *_polls(server)):
                yield figure._replace(what=f"{mode}: {figure.what}")
    yield _second_worker()


def _fit_many(server: Server, seeds: range) -> int:
    """How many succeeded. Any answer but a 2xx raises."""
    request = line_job()

    def one_client(share: range) -> int:
        with Client(server.url) as api:
            jobs = (api.fit(request | {"sampling": {"seed": seed}}) for seed in share)
            return sum(job["status"] == "succeeded" for job in jobs)

    with ThreadPoolExecutor(CLIENTS) as pool:
        return sum(pool.map(one_client, (seeds[first::CLIENTS] for first in range(CLIENTS))))


def _many_jobs(server: Server) -> Iterator[Figure]:
    early_seconds, early = timed(_fit_many, server, range(JOBS // 4))
    before = resident_bytes(server, *server.workers)
    late_seconds, late = timed(_fit_many, server, range(JOBS // 4, JOBS))
    after = resident_bytes(server, *server.workers)
    yield Figure(
        f"jobs that succeeded, from {CLIENTS} clients, with no error",
        early + late,
        "",
        at_least=JOBS,
        detail=f"{JOBS / (early_seconds + late_seconds):.0f} a second",
    )
    detail = f"{before / MB:.0f} MB, then {after / MB:.0f} MB"
    yield Figure(
        "memory at the end over a quarter in", after / before, "×", at_most=1.1, detail=detail
    )


def _poll_p95(api: Client, address: str) -> float:
    times = []
    for _ in range(300):
        times.append(seconds(api.read, address))
        time.sleep(0.01)
    return float(np.quantile(times, 0.95))


def _polls(server: Server) -> Iterator[Figure]:
    api = server.client
    address = f"/v1/jobs/{api.fit(line_job())['id']}"
    idle = _poll_p95(api, address)

    def slowdown(what: str) -> Figure:
        busy = _poll_p95(api, address)
        detail = f"{1000 * busy:.1f} ms against {1000 * idle:.1f} ms"
        return Figure(f"p95 of polls {what}, over idle", busy / idle, "×", at_most=5, detail=detail)

    sampling = {"draws": 10**4, "thin": 100, "max_seconds": 60}
    request = {"dataset": api.upload(SCOTCH), "model": {"kind": "probit"}, "sampling": sampling}
    busy = [f"/v1/jobs/{api.submit(request)['id']}" for _ in range(usable_cores())]
    eventually(lambda: all(api.read(each)["progress"]["phase"] == "sampling" for each in busy))
    yield slowdown("while all cores sample")
    with _held_waits(server, busy[0]) as connections:
        yield slowdown(f"with {HELD_WAITS} waits held as well")
        for each in busy:
            api.post(f"{each}/cancel")
        yield Figure(
            "cancelling, until the cores are idle", seconds(_until_idle, server), "s", at_most=1
        )
        assert all(b"200 OK" in connection.recv(100) for connection in connections)


@contextlib.contextmanager
def _held_waits(server: Server, address: str) -> Iterator[list[socket.socket]]:
    with contextlib.ExitStack() as stack:
        connections = []
        for _ in range(HELD_WAITS):
            connection = socket.create_connection(("127.0.0.1", server.client.base_url.port), 60)
            connection.sendall(
                f"GET {address}?wait=60 HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
            )
            connections.append(stack.enter_context(connection))
        time.sleep(2)
        yield connections


def _until_idle(server: Server) -> None:
    logs = [server, *server.workers]
    eventually(lambda: sum(each.log.count("was cancelled") for each in logs) >= usable_cores())


def _second_worker() -> Figure:
    with api_alone() as server, contextlib.ExitStack() as workers:
        api = server.client
        request = {"dataset": api.upload(SCOTCH), "model": {"kind": "probit"}}

        def batch() -> None:
            for job in [api.submit(request | {"sampling": {"seed": seed}}) for seed in range(8)]:
                assert api.finish(job)["status"] == "succeeded"

        times = []
        for core in (0, 1):
            with on_cores(core):
                workers.enter_context(Worker(**server.settings))
            times.append(seconds(batch))
    return Figure(
        "Throughput with a second worker on a second core",
        times[0] / times[1],
        "×",
        at_least=1.7,
        detail=f"8 Scotch jobs in {times[0]:.1f} s, then {times[1]:.1f} s",
    )
