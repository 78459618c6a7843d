"""The regression sampler beside PyMC with nutpie, and on a million rows.

BAYESD_PEER_PYTHON names an interpreter that has PyMC and nutpie; by default, this one. kidiq and
mesquite are read from BAYESD_REFERENCE_DATA, and left out without it.
"""

import math
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.figure import Figure
from models.problem import Fit
from models.regression.checks import CHECKS
from models.regression.kind import compile_linear
from models.regression.predictions import PREDICT
from models.regression.problem import RegressionProblem, prepare
from models.regression.spec import RegressionSpec
from models.table import LevelOptions
from sampler.diagnostics.convergence import convergence
from sampler.protocol import Draws
from tabular.limits import Limits

CHAINS = 4
LINE_FILE = Path(__file__).parents[1] / "examples" / "line.csv"
LINE_MODEL = {
    "kind": "regression",
    "formula": "y ~ center(x)",
    "priors": {"Intercept": "normal(0, 100)", "center(x)": "symmetric_slope"},
}


class PeerRun(NamedTuple):
    draws: Draws
    wall_seconds: float  # to build, compile and sample, on all cores
    cpu_seconds: float  # to sample alone, warm-up included


def run() -> Iterator[Figure]:
    compile_linear()
    with threadpool_limits(1):
        yield _against_nutpie("line", _line(), draws=25_000, at_least=4)
        for case, problem in _reference_problems():
            yield _against_nutpie(case, problem, draws=2_500, at_least=2)
        priors = {"Intercept": "flat", "*": "laplace(0, 0.1)"}
        laplace = _problem("y ~ .", priors, simulated(200, 50))
        yield _against_nutpie("laplace", laplace, draws=10_000, at_least=2)
        yield from _at_scale()


def pymc_seconds_on_the_line(target_ess: int = 17_000) -> float:
    """Wall seconds for PyMC with nutpie to build, compile (warm cache) and reach this ESS."""
    draws = target_ess // CHAINS
    pilot = _run_peer("line", _line(), draws)  # which also warms the cache
    while True:
        draws = math.ceil(draws * 1.02 * target_ess / _worst_ess(pilot.draws))
        pilot = _run_peer("line", _line(), draws)
        if _worst_ess(pilot.draws) >= target_ess:
            return pilot.wall_seconds


def _problem(formula: str, priors: dict[str, str], frame: pd.DataFrame) -> RegressionProblem:
    spec = RegressionSpec.model_validate(
        {"kind": "regression", "formula": formula, "priors": priors}
    )
    return prepare(spec, frame, Limits())


def _line() -> RegressionProblem:
    return prepare(RegressionSpec.model_validate(LINE_MODEL), pd.read_csv(LINE_FILE), Limits())


def _reference_problems() -> Iterator[tuple[str, RegressionProblem]]:
    if "BAYESD_REFERENCE_DATA" not in os.environ:
        return
    folder = Path(os.environ["BAYESD_REFERENCE_DATA"], "regression")
    sizes = "log(diam1) + log(diam2) + log(canopy_height) + log(total_height) + log(density)"
    for case, formula, sigma in [
        ("kidiq", "kid_score ~ mom_hs * mom_iq", "half_cauchy(2.5)"),
        ("mesquite", f"log(weight) ~ {sizes} + group", "flat"),
    ]:
        yield case, _problem(formula, {"sigma": sigma}, pd.read_csv(folder / f"{case}.csv"))


def simulated(rows: int, columns: int) -> pd.DataFrame:
    """Predictors with correlations of 0.5, of which five matter."""
    generator = np.random.default_rng(0)
    matrix = generator.normal(size=(rows, columns)) + generator.normal(size=(rows, 1))
    response = matrix[:, :5].sum(axis=1) + generator.normal(size=rows)
    return pd.DataFrame(matrix).add_prefix("x").assign(y=response)


def _sample(problem: RegressionProblem, draws: int) -> Draws:
    sampler, chains = problem.sampler, []
    for generator in np.random.default_rng(1).spawn(CHAINS):
        state = sampler.start(generator, sampler.default_warmup)
        sampler.advance(state, generator, sampler.default_warmup)
        chains.append(sampler.advance(state, generator, draws))
    return np.stack(chains)


def _run_peer(case: str, problem: RegressionProblem, draws: int) -> PeerRun:
    python = os.environ.get("BAYESD_PEER_PYTHON", sys.executable)
    with tempfile.TemporaryDirectory() as folder:
        data, result = Path(folder, "data.npz"), Path(folder, "result.npz")
        np.savez(data, matrix=problem.design.matrix, response=problem.response)
        script = Path(__file__).with_name("pymc_peer.py")
        # -P keeps the script's neighbours from shadowing the peer's own imports.
        subprocess.run([python, "-P", script, case, data, str(draws), result], check=True)
        with np.load(result) as saved:
            return PeerRun(
                saved["draws"], float(saved["wall_seconds"]), float(saved["cpu_seconds"])
            )


def _worst_ess(draws: Draws) -> float:
    return float(convergence(draws).ess_bulk.min())


def _against_nutpie(case: str, problem: RegressionProblem, draws: int, at_least: float) -> Figure:
    """The same number of draws on each side. Our time includes fitting the approximations."""
    peer = _run_peer(case, problem, draws)
    started = time.process_time()
    ours = _sample(problem, draws)
    seconds = time.process_time() - started
    gaps = (ours.mean(axis=(0, 1)) - peer.draws.mean(axis=(0, 1))) / ours.std(axis=(0, 1))
    if np.abs(gaps).max() > 5 * math.sqrt(1 / _worst_ess(ours) + 1 / _worst_ess(peer.draws)):
        raise RuntimeError(f"The two samplers disagree on {case}")
    our_rate, peer_rate = _worst_ess(ours) / seconds, _worst_ess(peer.draws) / peer.cpu_seconds
    return Figure(
        f"Regression, {case}: worst ESS per CPU-second against nutpie's sampling alone",
        our_rate / peer_rate,
        "×",
        at_least=at_least,
        detail=f"{our_rate:,.0f} against {peer_rate:,.0f}, on {CHAINS} × {draws:,} draws",
    )


def _cpu_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def _peak_bytes(work: Callable[[], object]) -> int:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def _at_scale() -> Iterator[Figure]:
    frame, priors = simulated(1_000_000, 20), {"*": "student_t(3, 0, 5)"}
    size = frame.memory_usage().sum()
    peak = _peak_bytes(lambda: _problem("y ~ .", priors, frame))
    yield Figure(
        "Regression, 1,000,000 × 20: peak memory, with the data",
        float(1 + peak / size),
        "× data",
        at_most=4,
    )
    seconds = _cpu_seconds(lambda: _problem("y ~ .", priors, frame))
    yield Figure("Regression, 1,000,000 × 20: formula and QR", seconds, "s")
    large, small = (_problem("y ~ .", priors, rows) for rows in (frame, frame[:1000]))
    ratio = _cpu_seconds(lambda: _sample(large, 5000)) / _cpu_seconds(lambda: _sample(small, 5000))
    yield Figure(
        "Regression: sampling time, a million rows over a thousand", ratio, "×", at_most=1.5
    )
    fit = Fit(large, _sample(large, 1000))
    seconds = _cpu_seconds(lambda: CHECKS.compute(fit, LevelOptions()))
    yield Figure("Regression, 1,000,000 × 20: checks", seconds, "s")

    def predict() -> None:
        PREDICT.compute(fit, frame[:100_000], None, LevelOptions())

    yield Figure("Regression: predicting 100,000 rows", _cpu_seconds(predict), "s")
    yield Figure(
        "Regression: peak memory to predict 100,000 rows",
        _peak_bytes(predict) / 1e6,
        "MB",
        detail="rows × draws would be 3,200 MB",
    )
