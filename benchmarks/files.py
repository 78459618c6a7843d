"""Large files in and out."""

import os
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import psutil

from benchmarks import datasets
from benchmarks.figure import Figure
from benchmarks.harness import MB, download, embedded, seconds, timed, watching_memory
from benchmarks.regression import simulated
from tests.support.server import Client

ROUNDS = 3

Sender = Callable[[Client, Path], object]


def _answers(rows: int) -> pd.DataFrame:
    return datasets.market(rows, 50).frame()


def _survey_export(rows: int) -> pd.DataFrame:
    generator = np.random.default_rng(0)
    return (
        datasets.market(rows, 12)
        .frame()
        .assign(
            id=[f"R_{number:x}" for number in generator.integers(2**44, size=rows)],
            day=np.datetime64("2026-01-01") + generator.integers(365, size=rows),
            region=generator.choice(["north", "south", "east, by the sea", "west"], rows),
            age=generator.integers(18, 90, rows),
            income=generator.lognormal(10, 1, rows).round(2),
        )
    )


# Each with the number of rows that make a megabyte.
TABLES = {
    "long decimals": (lambda rows: simulated(rows, 20), 2_450),
    "short decimals": (lambda rows: simulated(rows, 20).round(4), 6_400),
    "0/1 answers": (_answers, 10_000),
    "Yes/No answers": (lambda rows: _answers(rows).map({0: "No", 1: "Yes"}.get), 6_400),
    "a mixed survey export": (_survey_export, 13_900),
}


def run() -> Iterator[Figure]:
    for kind in TABLES:
        yield from _intake(kind, Client.upload)
    yield from _intake("long decimals", _in_form, ", in a form")
    yield from _export()


def _in_form(client: Client, path: Path) -> None:
    with path.open("rb") as file:
        client.post("/v1/datasets", files={"file": file}).raise_for_status()


class _Cost(NamedTuple):
    megabytes: float
    seconds: float
    library_seconds: float
    processor_ratio: float
    memory: int


def _cost(path: Path, send: Sender) -> _Cost:
    """Uploads take turns with pandas, whose speed varies with the machine's as much as ours."""
    with embedded() as server:
        server.client.upload(b"a,b\n1,2\n")
        with watching_memory(server) as memory:
            send(server.client, path)
        ours, theirs = [], []
        for _ in range(ROUNDS):
            ours.append(_spent(server.process.pid, partial(send, server.client), path))
            theirs.append(_spent(os.getpid(), pd.read_csv, path))
    (wall, processor), (their_wall, their_processor) = np.median([ours, theirs], axis=1)
    size = path.stat().st_size / MB
    return _Cost(size, wall, their_wall, processor / their_processor, memory.added)


def _spent(pid: int, read: Callable[[Path], object], path: Path) -> tuple[float, float]:
    """The seconds until the answer, and a process's CPU-seconds until it is idle again."""
    process = psutil.Process(pid)
    before = sum(process.cpu_times()[:2])
    wall = seconds(read, path)
    while process.cpu_percent(interval=0.2) > 10:
        pass
    return wall, sum(process.cpu_times()[:2]) - before


def _intake(kind: str, send: Sender, how: str = "") -> Iterator[Figure]:
    make, rows = TABLES[kind]
    with tempfile.TemporaryDirectory() as folder:
        path, costs = Path(folder, "table.csv"), []
        for megabytes in (10, 100):
            make(rows * megabytes).to_csv(path, index=False)
            os.sync()  # or the first commit would wait for this file
            costs.append(_cost(path, send))
    small, large = costs
    yield Figure(
        f"Uploading, reading and storing {large.megabytes:.0f} MB of {kind}{how}, over `read_csv`",
        large.seconds / large.library_seconds,
        "×",
        at_most=6,
        detail=f"{large.seconds:.2f} s against {large.library_seconds:.2f} s",
    )
    yield Figure("… in CPU time", large.processor_ratio, "×", at_most=6)
    yield Figure("… its time over 10 MB's", large.seconds / small.seconds, "×", at_most=10)
    yield Figure(
        "… its memory over 10 MB's",
        large.memory / small.memory,
        "×",
        at_most=10,
        detail=f"{large.memory / MB:.0f} MB added",
    )


def _export() -> Iterator[Figure]:
    request = {
        "data": simulated(500, 48).to_dict("list"),
        "model": {"kind": "regression", "formula": "y ~ ."},
        "sampling": {"draws": 500 * MB // (4 * 50 * 8)},
    }
    with embedded() as server:
        job = server.client.fit(request)
        for format in ("csv", "json", "parquet", "netcdf"):
            server.kill()  # memory left over from the last step would hide this one's
            server.start()
            server.wait_until_ready()
            with watching_memory(server) as memory:
                spent, size = timed(download, server, f"/v1/jobs/{job['id']}/draws", format=format)
            yield Figure(
                f"Memory added by exporting 500 MB of draws as {format}",
                memory.added / MB,
                "MB",
                at_most=150,
                detail=f"{size / MB:,.0f} MB in {spent:.0f} s",
            )
