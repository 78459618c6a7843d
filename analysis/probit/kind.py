"""The multivariate probit, as the rest of the program sees it."""

import numpy as np
import pandas as pd

from analysis.kind import ModelKind
from analysis.limits import Limits
from analysis.probit.predictions.predict import PREDICT
from analysis.probit.predictions.probability import PROBABILITY
from analysis.probit.predictions.simulate import SIMULATE
from analysis.probit.prepare import prepare
from analysis.probit.review import review
from analysis.probit.spec import ProbitSpec
from analysis.probit.tables.attributes import ATTRIBUTES
from analysis.probit.tables.checks import CHECKS
from analysis.probit.tables.clusters import CLUSTERS
from analysis.probit.tables.components import COMPONENTS, LOADINGS
from analysis.probit.tables.correlations import CORRELATION_MATRIX, CORRELATIONS
from analysis.probit.tables.effects import EFFECTS
from analysis.probit.tables.rates import RATES
from analysis.probit.tables.reach import REACH
from sampler.probit.results.warm import compile_result_kernels


def compile_sampler() -> None:
    """So few rows make the sampler use its reflection moves too."""
    frame = pd.DataFrame({"first": [0, 1, 1, 0, 1], "second": [1, 1, 0, 0, 0]})
    sampler = prepare(ProbitSpec(), frame, Limits()).sampler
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
        EFFECTS,
        REACH,
        CHECKS,
    ),
    predictions=(PREDICT, PROBABILITY, SIMULATE),
    review=review,
    compilers=(compile_sampler, compile_result_kernels),
    slow_imports=("scipy.cluster.hierarchy", "scipy.stats.qmc"),
)
