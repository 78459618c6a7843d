"""Families and group terms through HTTP, under the defaults. `insteval` runs beside lme4."""

import os
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks import datasets
from benchmarks.figure import Figure
from benchmarks.harness import MB, embedded, seconds, timed, watching_memory
from tests.support.server import Client

_SMALL = {
    "sleepstudy": {"formula": "reaction ~ days + (1 + days | subject)"},
    "epilepsy": {"formula": "count ~ zAge + zBase * Trt + (1 | patient)", "family": "poisson"},
}
_INSTEVAL = "rating ~ service + (1 | student) + (1 | lecturer) + (1 | department)"
_LME4 = (
    "suppressMessages(library(lme4)); given <- commandArgs(TRUE); rows <- read.csv(given[1]); "
    "cat(system.time(lmer(as.formula(given[2]), rows))[['elapsed']])"
)


def run() -> Iterator[Figure]:
    if datasets.has_reference_data():
        yield from public_data()
    yield from large_logit()


def public_data() -> Iterator[Figure]:
    folder = Path(os.environ["BAYESD_REFERENCE_DATA"], "families")
    with embedded() as server:
        api = server.client
        for name, model in _SMALL.items():
            dataset = api.upload(folder / f"{name}.csv")
            times = [seconds(_summarise, api, dataset, model, seed) for seed in range(7)]
            detail = f"median of seven seeds; the slowest took {max(times):.2f} s"
            what = f"{name}: submission to summary"
            yield Figure(what, statistics.median(times), "s", at_most=0.5, detail=detail)
        path = folder / "insteval.csv"
        ours = seconds(_summarise, api, api.upload(path), {"formula": _INSTEVAL})
    peer = float(subprocess.check_output(["Rscript", "-e", _LME4, path, _INSTEVAL]))
    yield Figure(
        "insteval: submission to a converged summary, against lme4's point estimate",
        ours / peer,
        "× the time",
        at_most=3,
        detail=f"{ours:.1f} s against {peer:.1f} s",
    )


def large_logit() -> Iterator[Figure]:
    (few, _), (many, memory) = _logit(100_000), _logit(1_000_000)
    yield Figure(
        "A logit of 1,000,000 × 20: time for each row, against 100,000 × 20",
        many / few / 10,
        "×",
        at_most=1.5,
        detail=f"{many:.1f} s against {few:.1f} s",
    )
    size = 1_000_000 * 21 * 8
    what, detail = "… the server's peak memory above idle", f"{size / MB:.0f} MB of numbers"
    yield Figure(what, memory / size, "× the numbers", at_most=4, detail=detail)


def _logit(rows: int) -> tuple[float, int]:
    """The job's seconds, and the bytes that the upload and the job add to the server."""
    generator = np.random.default_rng(0)
    matrix = generator.normal(size=(rows, 20))
    answers = generator.logistic(matrix @ generator.normal(0, 0.3, 20)) > 0
    frame = pd.DataFrame(matrix).add_prefix("x").assign(y=answers.astype(int))
    with embedded() as server, tempfile.TemporaryDirectory() as folder:
        api, model = server.client, {"formula": "y ~ .", "family": "bernoulli"}
        _summarise(api, api.upload(frame[:500].to_csv(index=False)), model)  # loads the kernels
        pyarrow.csv.write_csv(pa.Table.from_pandas(frame), path := Path(folder, "large.csv"))
        with watching_memory(server) as memory:
            spent, _ = timed(_summarise, api, api.upload(path), model)
    return spent, memory.added


def _summarise(api: Client, dataset: str, model: dict[str, Any], seed: int = 1) -> None:
    model = {"kind": "regression", **model}
    job = api.fit({"dataset": dataset, "model": model, "sampling": {"seed": seed}})
    assert job["status"] == "succeeded"
    api.table(job, "summary")
