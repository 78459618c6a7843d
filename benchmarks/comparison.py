"""Leave-one-out beside ArviZ's and beside the fit, and the memory that it and `effects` take."""

import os
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import arviz
import numpy as np
import pandas as pd
import xarray

from benchmarks.checks import converged_fit
from benchmarks.datasets import has_reference_data
from benchmarks.figure import Figure
from benchmarks.harness import MB
from models.kind import ModelKind
from models.probit.kind import PROBIT
from models.problem import Fit
from models.regression.kind import REGRESSION
from tests.support import correct_models
from tests.support.fits import table
from tests.support.server import ROOT


def _cpu_seconds(work: Callable[[], Any]) -> float:
    """The least of three, so that nothing is loaded or compiled in it."""

    def once() -> float:
        started = time.process_time()
        work()
        return time.process_time() - started

    return min(once() for _ in range(3))


def _loo_seconds(kind: ModelKind, fit: Fit[Any]) -> float:
    return _cpu_seconds(lambda: table(kind, replace(fit, memo={}), "loo"))


def wells(reference_data: Path) -> Figure:
    frame = pd.read_csv(reference_data / "families/wells.csv")
    model = {"formula": "switch ~ dist100 + arsenic", "family": "bernoulli"}
    fit = converged_fit(REGRESSION, model, frame)
    signed = fit.problem.design.matrix * (2 * frame[["switch"]].to_numpy() - 1)
    draws = fit.draws.astype(float)

    def peer() -> None:
        logs = -np.logaddexp(0, -draws @ signed.T)
        groups = {
            "posterior": xarray.Dataset({"beta": (("chain", "draw", "term"), draws)}),
            "log_likelihood": xarray.Dataset({"y": (("chain", "draw", "row"), logs)}),
        }
        tree = xarray.DataTree.from_dict(groups)
        with warnings.catch_warnings(action="ignore"):
            arviz.loo(arviz.from_datatree(tree) if arviz.__version__ < "1" else tree)

    ours, theirs = _loo_seconds(REGRESSION, fit), _cpu_seconds(peer)
    detail = f"{ours:.2f} against {theirs:.2f} CPU-seconds"
    return Figure(
        "`loo` on wells, sooner than NumPy and ArviZ", theirs / ours, "×", 5, None, detail
    )


def scotch() -> Figure:
    frame = pd.read_csv(ROOT / "examples/scotch.csv")
    fitting = _cpu_seconds(lambda: converged_fit(PROBIT, {}, frame))
    ours = _loo_seconds(PROBIT, converged_fit(PROBIT, {}, frame))
    detail = f"{ours:.2f} against {fitting:.2f} CPU-seconds"
    return Figure("`loo` on Scotch, over the fit", ours / fitting, "×", None, 5, detail)


def memory() -> Iterator[Figure]:
    model, frame = correct_models.regression(np.random.default_rng(0), 100_000, 10)
    fit = converged_fit(REGRESSION, model, frame)
    for name in "loo", "effects":
        tracemalloc.start()
        started = time.process_time()
        table(REGRESSION, fit, name)
        detail = f"{time.process_time() - started:.1f} CPU-seconds"
        peak = tracemalloc.get_traced_memory()[1] / MB
        tracemalloc.stop()
        yield Figure(f"Memory for `{name}` on 100,000 × 10", peak, "MB", None, 300, detail)


def run() -> Iterator[Figure]:
    if has_reference_data():
        yield wells(Path(os.environ["BAYESD_REFERENCE_DATA"]))
    yield scotch()
    yield from memory()
