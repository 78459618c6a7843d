"""The regression, as the rest of the program sees it."""

import numpy as np
import pandas as pd

from models.kind import ModelKind
from models.problem import Fit
from models.regression.checks import CHECKS, review
from models.regression.correlations import CORRELATION_MATRIX, CORRELATIONS
from models.regression.findings import OUTLINE
from models.regression.form import RegressionForm
from models.regression.groups import GROUPS
from models.regression.predictions import PREDICT, SIMULATE
from models.regression.prior_draws import prior_draws
from models.regression.problem import prepare
from models.regression.spec import RegressionSpec
from tabular.limits import Limits


def compile_linear() -> None:
    _fit_briefly(RegressionSpec(kind="regression", formula="y ~ 1"))


def compile_generalised() -> None:
    _fit_briefly(RegressionSpec(kind="regression", formula="y ~ 1", family="poisson"))


def _fit_briefly(spec: RegressionSpec) -> None:
    problem = prepare(spec, pd.DataFrame({"y": [0.0, 1.0, 3.0]}), Limits())
    generator = np.random.default_rng(0)
    draws = problem.sampler.advance(problem.sampler.start(generator, 0), generator, 1)
    review(Fit(problem, draws[None]))


REGRESSION = ModelKind(
    name="regression",
    spec=RegressionSpec,
    prepare=prepare,
    tables=(GROUPS, CORRELATIONS, CORRELATION_MATRIX, CHECKS),
    predictions=(PREDICT, SIMULATE),
    review=review,
    outline=OUTLINE,
    form=RegressionForm,
    prior_draws=prior_draws,
    compilers=(compile_linear, compile_generalised),
)
