"""The multivariate probit, as the rest of the program sees it."""

import numpy as np
import pandas as pd

from models.kind import ModelKind
from models.probit.findings import OUTLINE
from models.probit.form import ProbitForm
from models.probit.predictions.predict import PREDICT
from models.probit.predictions.probability import PROBABILITY
from models.probit.predictions.simulate import SIMULATE
from models.probit.prepare import prepare
from models.probit.prior_draws import prior_draws
from models.probit.spec import PriorSpec, ProbitSpec
from models.probit.tables.checks import CHECKS, review
from models.probit.tables.correlations import CORRELATION_MATRIX, CORRELATIONS
from models.probit.tables.rates import RATES
from models.probit.tables.reach import REACH
from models.probit.tables.structure import ATTRIBUTES, CLUSTERS, COMPONENTS, LOADINGS
from sampler.compiled.lanes import WIDTH
from sampler.probit.posterior import MISSING, Layout
from sampler.probit.results.averages import cdf_in_place
from sampler.probit.results.integrator import EFFORTS, Integrator
from sampler.probit.results.reach import count_in_all
from tabular.limits import Limits


def compile_result_kernels() -> None:
    """So that no request waits for the compiler."""
    cdf_in_place(np.zeros(1, np.float32))
    count_in_all(np.zeros((1, 1), np.uint64), np.zeros((1, 1), np.int64))
    integrator = Integrator(Layout(2, 1), np.zeros((WIDTH, 3)), np.zeros(3), EFFORTS[-1])
    # A row with no answers needs no quasi-random points, whose library is slow to import.
    integrator.chances(np.full((1, 2), MISSING, np.int8), np.ones((1, 1)))


def compile_sampler() -> None:
    """So few rows, under this prior, make the sampler use its reflection moves too."""
    frame = pd.DataFrame({"first": [0, 1, 1, 0, 1], "second": [1, 1, 0, 0, 0]})
    sampler = prepare(ProbitSpec(prior=PriorSpec(form="edwards_allenby")), frame, Limits()).sampler
    generator = np.random.default_rng(0)
    sampler.advance(sampler.start(generator, warmup=20), generator, 21)


PROBIT = ModelKind(
    name="probit",
    spec=ProbitSpec,
    prepare=prepare,
    tables=(
        CORRELATIONS,
        CORRELATION_MATRIX,
        RATES,
        COMPONENTS,
        LOADINGS,
        ATTRIBUTES,
        CLUSTERS,
        REACH,
        CHECKS,
    ),
    predictions=(PREDICT, PROBABILITY, SIMULATE),
    review=review,
    prior_draws=prior_draws,
    outline=OUTLINE,
    form=ProbitForm,
    compilers=(compile_sampler, compile_result_kernels),
    slow_imports=("scipy.cluster.hierarchy", "scipy.stats.qmc"),
)
