"""How well a fit's chains mixed: computed once, and shared by the tables that show it."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from models.problem import Fit, once_per_fit
from sampler.diagnostics.convergence import Convergence, convergence
from sampler.protocol import Array

EssBulk = Annotated[
    float | None, Field(description="Effective sample size for the centre of the distribution")
]
EssTail = Annotated[
    float | None, Field(description="Effective sample size for the 5% and 95% quantiles")
]
Rhat = Annotated[
    float | None, Field(description="Rank-normalised split R-hat: near 1 when the chains agree")
]


@once_per_fit
def fit_convergence(fit: Fit[Any]) -> Convergence:
    return convergence(fit.draws)


def worst_mixing_first(fit: Fit[Any]) -> Array:
    """Positions of the parameters, by the smaller of their two ESS. Undefined ones come last."""
    ess_bulk, ess_tail, _ = fit_convergence(fit)
    return np.argsort(np.minimum(ess_bulk, ess_tail), kind="stable")
