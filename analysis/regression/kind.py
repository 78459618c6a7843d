"""The regression, as the rest of the program sees it."""

import numpy as np
import pandas as pd

from analysis.kind import ModelKind
from analysis.limits import Limits
from analysis.problem import Fit
from analysis.regression.checks import CHECKS, review
from analysis.regression.correlations import CORRELATION_MATRIX, CORRELATIONS
from analysis.regression.predictions import PREDICT, SIMULATE
from analysis.regression.problem import prepare
from analysis.regression.spec import RegressionSpec


def compile_kernels() -> None:
    spec = RegressionSpec(kind="regression", formula="y ~ 1")
    problem = prepare(spec, pd.DataFrame({"y": [0.0, 1.0, 3.0]}), Limits())
    generator = np.random.default_rng(0)
    draws = problem.sampler.advance(problem.sampler.start(generator, 0), generator, 1)
    review(Fit(problem, draws[None]))


REGRESSION = ModelKind(
    name="regression",
    spec=RegressionSpec,
    prepare=prepare,
    tables=(CORRELATIONS, CORRELATION_MATRIX, CHECKS),
    predictions=(PREDICT, SIMULATE),
    review=review,
    compilers=(compile_kernels,),
)
