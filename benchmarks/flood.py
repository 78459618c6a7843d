"""One owner floods the server on loopback for some seconds, and another owner is timed."""

import contextlib
import io
import json
import multiprocessing
import os
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import psutil

from benchmarks import datasets
from benchmarks.figure import Figure
from benchmarks.harness import MODES, seconds
from tests.support.programs import eventually
from tests.support.requests import LINE, SCOTCH
from tests.support.server import Client, Server, run_command

CLIENTS_FOR_EACH_REQUEST = 8
SECONDS = 8

Request = tuple[str, str, bytes | None]  # the method, the address and the body


def run() -> Iterator[Figure]:
    for mode, start in MODES.items():
        with start() as server:
            for figure in _floods(server):
                yield figure._replace(what=f"{mode}: {figure.what}")


def _floods(server: Server) -> Iterator[Figure]:
    keys = [
        run_command("keys", "create", "--owner", owner, **server.settings).stdout.strip()
        for owner in ("loud", "quiet")
    ]
    with Client(server.url, keys[0]) as loud, Client(server.url, keys[1]) as quiet:
        job = quiet.fit({"dataset": quiet.upload(SCOTCH), "model": {"kind": "probit"}})
        probes = {
            "`summary`": lambda: quiet.table(job, "summary"),
            "a small upload": lambda: quiet.upload(LINE),
        }
        reads, submissions = _heavy_requests(loud)
        idle = _times(probes, SECONDS / 3)
        for name, requests in (("reads", reads), ("reads and submissions", reads + submissions)):
            with _flooding(server.url, keys[0], requests):
                busy = _times(probes, SECONDS)
            for probe in probes:
                yield _slowdown(f"{probe} in a flood of {name}", idle[probe], busy[probe])
            if requests is reads:
                spent = seconds(_until_idle, server)
                yield Figure("from the readers' going until the API is idle", spent, "s", at_most=2)


def _heavy_requests(loud: Client) -> tuple[list[Request], list[Request]]:
    frame = datasets.market(2000, 60).frame()
    model = {"kind": "probit"}
    sampling = {"draws": 500, "warmup": 20, "seed": 1}
    dataset = loud.upload(frame.to_csv(index=False))
    job = loud.fit({"dataset": dataset, "model": model, "sampling": sampling})
    known = {"data": frame.iloc[:, :50].to_dict("list")}
    reads: list[Request] = [
        ("GET", "reach?size=50&top=200", None),
        ("POST", "predict", json.dumps(known).encode()),
        ("GET", "draws?format=csv", None),
        ("GET", "workbook", None),
        ("GET", "summary?format=xlsx", None),
        ("GET", "report", None),
    ]
    large = datasets.market(100_000, 50).frame()
    csv = large.to_csv(index=False).encode()
    inline = {"data": large.to_dict("list"), "model": model}
    submissions: list[Request] = [
        ("POST", "/v1/datasets", csv),
        ("POST", "/v1/jobs", json.dumps(inline).encode()),
        ("POST", "/v1/jobs", json.dumps({"dataset": loud.upload(csv), "model": model}).encode()),
    ]
    return [(how, f"/v1/jobs/{job['id']}/{path}", body) for how, path, body in reads], submissions


@contextlib.contextmanager
def _flooding(url: str, key: str, requests: list[Request]) -> Iterator[None]:
    """From a process of its own, so that the probes do not share its interpreter."""
    process = multiprocessing.get_context("fork").Process(target=_flood, args=(url, key, requests))
    process.start()
    try:
        time.sleep(2)
        yield
        assert process.is_alive(), "a request of the flood was refused"
    finally:
        process.kill()
        process.join()


def _flood(url: str, key: str, requests: list[Request]) -> None:
    os.nice(19)  # a real flood comes from another machine
    stop = time.monotonic() + 3 * SECONDS

    def repeat(request: Request) -> None:
        method, address, body = request
        while time.monotonic() < stop:
            content = None if body is None else io.BytesIO(body)
            with client.stream(method, address, content=content) as response:
                if not response.is_success:
                    os._exit(1)
                for _ in response.iter_raw():
                    pass

    every = requests * CLIENTS_FOR_EACH_REQUEST
    with Client(url, key) as client, ThreadPoolExecutor(len(every)) as pool:
        list(pool.map(repeat, every))


def _times(probes: dict[str, Callable[[], Any]], duration: float) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {name: [] for name in probes}
    stop = time.monotonic() + duration
    while time.monotonic() < stop:
        for name, probe in probes.items():
            time.sleep(0.05)
            times[name].append(seconds(probe))
    return times


def _slowdown(what: str, idle: list[float], busy: list[float]) -> Figure:
    usual, median = statistics.median(idle), statistics.median(busy)
    detail = (
        f"median {1000 * median:.0f} ms against {1000 * usual:.1f} ms; "
        f"p95 {1000 * np.quantile(busy, 0.95):.0f} ms, worst {1000 * max(busy):.0f} ms"
    )
    return Figure(f"{what}, over idle", median / usual, "×", at_most=5, detail=detail)


def _until_idle(server: Server) -> None:
    process = psutil.Process(server.process.pid)
    eventually(lambda: process.cpu_percent(0.2) < 10)
