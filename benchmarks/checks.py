"""How often the checks cry wolf, and what they add to a job."""

import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.figure import Figure
from models.evaluation.review import review
from models.kind import ModelKind
from models.probit.kind import PROBIT
from models.problem import Fit
from models.regression.kind import REGRESSION
from models.sampling import Sampling, make_plan
from sampler.run import Run
from tabular.limits import Limits
from tests.support import correct_models
from tests.support.server import ROOT

_MODELS = 200


def converged_fit(kind: ModelKind, model: dict[str, Any], frame: pd.DataFrame) -> Fit[Any]:
    """A job's work under the default sampling, on one core."""
    problem = kind.prepare(kind.spec.model_validate({"kind": kind.name, **model}), frame, Limits())
    plan = make_plan(Sampling(seed=1).filled_in(problem), problem, Limits())
    run = Run.start(problem.sampler, plan)
    while not run.is_finished:
        run.advance(250)
        run.check_if_due()
    return Fit(problem, run.draws)


def false_alarms() -> Figure:
    found = [correct_models.alarms(*correct_models.correct_fit(seed)) for seed in range(_MODELS)]
    codes = Counter(code for each in found for code in each)
    detail = ", ".join(f"{count} `{code}`" for code, count in codes.items())
    share = 100 * sum(map(bool, found)) / _MODELS
    return Figure(f"Of {_MODELS} correct models, with a note", share, "%", None, 5, detail)


def costs() -> Iterator[Figure]:
    generator = np.random.default_rng(0)
    probit, regression = correct_models.probit, correct_models.regression
    jobs = {
        "Scotch": lambda: (PROBIT, {}, pd.read_csv(ROOT / "examples/scotch.csv")),
        "a probit of 1,000 × 20 with 6 covariates": lambda: (
            PROBIT,
            *probit(generator, 1000, 6, 20),
        ),
        "a probit of 20,000 × 3 with 4 covariates": lambda: (
            PROBIT,
            *probit(generator, 20_000, 4, 3),
        ),
        "a regression of 2,000,000 × 20": lambda: (
            REGRESSION,
            *regression(generator, 2 * 10**6, 20),
        ),
        "a regression of 200,000 × 100": lambda: (REGRESSION, *regression(generator, 200_000, 100)),
    }
    for name, make in jobs.items():
        job = make()
        started = time.process_time()
        fit = converged_fit(*job)
        fitted = time.process_time()
        review(fit)
        seconds, added = fitted - started, time.process_time() - fitted
        detail = f"{1000 * added:.0f} ms on {seconds:.1f} CPU-seconds"
        yield Figure(f"Added to {name}", 100 * added / seconds, "%", None, 10, detail)


def run() -> Iterator[Figure]:
    yield false_alarms()
    yield from costs()
