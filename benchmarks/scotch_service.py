"""The Scotch survey through HTTP, and how soon the program starts."""

import os
import statistics
import tempfile
import threading
import time
from collections.abc import Iterator
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd

from benchmarks.figure import Figure
from benchmarks.harness import (
    MB,
    download,
    embedded,
    median_seconds,
    on_cores,
    seconds,
    share_outside_sweeps,
    slowest_table,
    timed,
    watching_memory,
)
from benchmarks.probit import bayesm_on_scotch
from tests.support.requests import LINE, SCOTCH
from tests.support.server import Server, run_command

SEEDS = range(1, 8)


def run() -> Iterator[Figure]:
    yield from _starts()
    with embedded() as server:
        with watching_memory(server) as memory:
            fits = [timed(_fit, server, seed) for seed in SEEDS]
        times, job = [each for each, _ in fits], fits[-1][1]
        fit_seconds, bayesm_seconds = (
            statistics.median(times),
            400 / bayesm_on_scotch().ess_per_second,
        )
        yield Figure(
            "Upload to summary, against bayesm's time to ESS 400",
            bayesm_seconds / fit_seconds,
            "× sooner",
            at_least=800,
            detail=f"{fit_seconds:.2f} s (median of {len(times)} seeds, at most {max(times):.2f})"
            f" against {bayesm_seconds:,.0f} s",
        )
        yield Figure("The server's peak memory", memory.peak / MB, "MB", at_most=600)
        share = 100 * share_outside_sweeps(server, job)
        yield Figure("Set-up, diagnostics and storage", share, "% of the job", at_most=25)
        yield from _results(server, job, fit_seconds)
        yield from _report(server, [job for _, job in fits], fit_seconds)
    with on_cores(0), embedded() as server:
        one_core = statistics.median(seconds(_fit, server, seed) for seed in SEEDS)
    yield Figure("Two cores against one", one_core / fit_seconds, "×", at_least=1.8)


def _fit(server: Server, seed: int) -> dict[str, Any]:
    api = server.client
    request = {"dataset": api.upload(SCOTCH), "model": {"kind": "probit"}}
    job = api.fit(request | {"sampling": {"seed": seed}})
    assert job["status"] == "succeeded"
    api.table(job, "summary")
    return job


def _until_ready() -> float:
    started = time.perf_counter()
    with embedded():
        return time.perf_counter() - started


def _starts() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
        yield Figure("First start, to ready", _until_ready(), "s", at_most=30)
        later = statistics.median(_until_ready() for _ in range(3))
        yield Figure("Later starts, to ready", later, "s", at_most=4)
        fit_line = seconds(run_command, "fit", LINE, "--formula", "y ~ x")
    helping = median_seconds(run_command, "--help")
    detail = f"{helping:.2f} s against {fit_line:.2f} s"
    yield Figure(
        "`--help` over `fit` on the line", helping / fit_line, "", at_most=0.1, detail=detail
    )


def _results(server: Server, job: dict[str, Any], fit_seconds: float) -> Iterator[Figure]:
    api = server.client

    def share(what: str, spent: float, at_most: float) -> Figure:
        detail = f"{1000 * spent:.0f} ms"
        return Figure(what, spent / fit_seconds, "of the fit", at_most=at_most, detail=detail)

    spent, name = slowest_table(server, job)
    yield share(f"The slowest table at first request (`{name}`)", spent, 0.1)
    yield share("Predicting one row", seconds(api.predict, job, {"data": [{"Macallan": 1}]}), 0.1)
    yield share("`reach` of size 5", seconds(api.table, job, "reach", size=5), 1)
    answers = pd.read_csv(SCOTCH)
    halves = answers.where(np.random.default_rng(0).random(answers.shape) < 0.5)
    dataset = api.upload(halves.to_csv(index=False).encode())
    scoring = seconds(download, server, f"/v1/jobs/{job['id']}/predict", dataset=dataset)
    yield share("Scoring all respondents, given half their answers", scoring, 1)


def _report(server: Server, jobs: list[dict[str, Any]], fit_seconds: float) -> Iterator[Figure]:
    first, second, third = (f"/v1/jobs/{job['id']}" for job in jobs[:3])
    for what, job in (("A server's first report", first), ("Another job's report", second)):
        spent, size = timed(download, server, f"{job}/report")
        yield Figure(what, spent / fit_seconds, "of the fit", at_most=2, detail=f"{spent:.2f} s")
    yield Figure("The report's size", size / MB, "MB", at_most=2)
    yield Figure(
        "The same report again", 1000 * seconds(download, server, f"{second}/report"), "ms"
    )
    rendering = threading.Thread(target=download, args=(server, f"{third}/report"))
    rendering.start()
    polls = []
    while rendering.is_alive():
        polls.append(seconds(server.client.read, third))
        time.sleep(0.02)
    detail = f"the slowest took {1000 * max(polls):.0f} ms"
    yield Figure(
        "Median poll while rendering", 1000 * statistics.median(polls), "ms", detail=detail
    )
