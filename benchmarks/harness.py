"""Real servers to time, and ways to time them."""

import contextlib
import re
import statistics
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import psutil

from tests.support.backing import PostgreSQL, Redis
from tests.support.server import Process, Server, Worker

MB = 10**6


@contextlib.contextmanager
def embedded(**settings: Any) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder, Server(data_dir=folder, **settings) as server:
        yield server


@contextlib.contextmanager
def api_alone(**settings: Any) -> Iterator[Server]:
    """An API on PostgreSQL and Redis. `Worker(**server.settings)` joins it."""
    with (
        PostgreSQL() as postgresql,
        Redis() as redis,
        Server(database_url=postgresql.url(), broker_url=redis.url, **settings) as server,
    ):
        yield server


@contextlib.contextmanager
def distributed(**settings: Any) -> Iterator[Server]:
    with api_alone(**settings) as server, Worker(**server.settings) as worker:
        server.workers = [worker]
        yield server


MODES = {"embedded": embedded, "PostgreSQL and Redis": distributed}


@contextlib.contextmanager
def on_cores(*cores: int) -> Iterator[None]:
    """Processes started in here keep to these cores."""
    us = psutil.Process()
    before = us.cpu_affinity()
    us.cpu_affinity([before[core] for core in cores])
    try:
        yield
    finally:
        us.cpu_affinity(before)


def timed(work: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work(*arguments, **options)
    return time.perf_counter() - started, result


def seconds(work: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    return timed(work, *arguments, **options)[0]


def median_seconds(work: Callable[..., Any], *arguments: Any) -> float:
    return statistics.median(seconds(work, *arguments) for _ in range(3))


def download(server: Server, path: str, **params: Any) -> int:
    """Fetch and discard, and return the size."""
    with server.client.stream("GET", path, params=params or None) as response:
        response.raise_for_status()
        return sum(map(len, response.iter_bytes()))


def slowest_table(server: Server, job: dict[str, Any]) -> tuple[float, str]:
    """Its seconds and its name, of those that are not listed as costly."""
    names = [each["name"] for each in server.client.table(job, "tables") if not each["is_costly"]]
    return max((seconds(download, server, f"/v1/jobs/{job['id']}/{name}"), name) for name in names)


def resident_bytes(*processes: Process) -> int:
    """Of these processes and their children, with shared pages counted for each."""
    parents = [psutil.Process(each.process.pid) for each in processes]
    family = parents + [child for parent in parents for child in parent.children(recursive=True)]
    return sum(member.memory_info().rss for member in family)


@dataclass
class Memory:
    before: int
    peak: int

    @property
    def added(self) -> int:
        return self.peak - self.before


@contextlib.contextmanager
def watching_memory(server: Server) -> Iterator[Memory]:
    memory, is_over = Memory(*[resident_bytes(server)] * 2), threading.Event()
    process = psutil.Process(server.process.pid)

    def watch() -> None:
        while not is_over.wait(0.01):
            memory.peak = max(memory.peak, process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield memory
    finally:
        is_over.set()


def share_outside_sweeps(worker: Process, job: dict[str, Any]) -> float:
    """The share of a job's time in a worker that went to set-up, diagnostics and storage."""
    line = re.search(rf'in ([\d.]+) s, ([\d.]+) s of it sweeping", "job": "{job["id"]}', worker.log)
    return 1 - float(line[2]) / float(line[1])
