"""Regression through HTTP: the straight line beside PyMC, and the memory for a million rows."""

import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from benchmarks.figure import Figure
from benchmarks.harness import MB, embedded, seconds, timed, watching_memory
from benchmarks.regression import pymc_seconds_on_the_line, simulated
from tests.support.requests import line_job
from tests.support.server import Client


def run() -> Iterator[Figure]:
    peer = pymc_seconds_on_the_line()
    with embedded() as server:
        times = [seconds(_summarise_line, server.client, seed) for seed in range(7)]
        ours = statistics.median(times)
        yield Figure(
            "The line at ESS 17,000: submission to summary, against PyMC with nutpie",
            peer / ours,
            "× sooner",
            at_least=10,
            detail=f"{1000 * ours:.0f} ms (a server's first: {1000 * times[0]:.0f}) "
            f"against {peer:.2f} s",
        )
        frame = simulated(1_000_000, 20)
        size = frame.memory_usage().sum()
        with tempfile.TemporaryDirectory() as folder:
            pyarrow.csv.write_csv(pa.Table.from_pandas(frame), path := Path(folder, "large.csv"))
            with watching_memory(server) as memory:
                uploading, dataset = timed(server.client.upload, path)
                model = {"kind": "regression", "formula": "y ~ ."}
                fitting, job = timed(server.client.fit, {"dataset": dataset, "model": model})
        assert job["status"] == "succeeded"
        yield Figure(
            "1,000,000 × 20 from CSV: the server's peak memory above idle",
            memory.added / size,
            "× the numbers",
            at_most=4,
            detail=f"{size / MB:.0f} MB of numbers; upload {uploading:.1f} s, job {fitting:.1f} s",
        )


def _summarise_line(api: Client, seed: int) -> None:
    job = api.fit(line_job(seed=seed, target_ess=17_000))
    assert job["status"] == "succeeded"
    api.table(job, "summary")
