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
from sampler.probit.results.warm import compile_result_kernels
from tabular.limits import Limits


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
