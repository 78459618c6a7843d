"""The tables `components` and `loadings`: the principal components of the correlations."""

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from models.probit.estimates import ProbitFit, mean_components
from models.table import IntervalOptions, Options, Table
from sampler.diagnostics.intervals import interval
from sampler.diagnostics.series import at_most
from sampler.probit.results.components import aligned_vectors, variances_along

_VARIANCE_DRAWS = 2000
_ALIGNED_DRAWS = 400


class LeadingOptions(Options):
    components: int = Field(10, ge=1, description="How many of the leading components to show")


class LoadingOptions(LeadingOptions, IntervalOptions):
    pass


class ComponentRow(BaseModel):
    component: int = Field(description="Its number, from 1")
    eigenvalue: float = Field(description="Of the posterior mean correlation matrix")
    lower: float = Field(description="The lower end for the latent variance along this component")
    upper: float = Field(description="The upper end for the latent variance along this component")
    share: float = Field(description="The eigenvalue's share of the total variance")
    cumulative_share: float = Field(description="The share of this and all earlier components")
    kaiser: bool = Field(description="Whether the eigenvalue is above 1")


class LoadingRow(BaseModel):
    item: str
    component: int = Field(description="Its number, from 1")
    loading: float = Field(
        description="The item's entry in the unit eigenvector, whose largest entry is positive"
    )
    lower: float = Field(description="The lower end, over the draws' matching eigenvectors")
    upper: float = Field(description="The upper end, over the draws' matching eigenvectors")


def components(fit: ProbitFit, options: IntervalOptions) -> pd.DataFrame:
    solution, layout = mean_components(fit), fit.problem.layout
    variances = variances_along(solution.vectors, layout, at_most(fit.pooled, _VARIANCE_DRAWS))
    lower, upper = interval(variances, options.level, options.interval)
    shares = solution.eigenvalues / layout.items
    return pd.DataFrame(
        {
            "component": np.arange(1, layout.items + 1),
            "eigenvalue": solution.eigenvalues,
            "lower": lower,
            "upper": upper,
            "share": shares,
            "cumulative_share": np.minimum(shares.cumsum(), 1),
            "kaiser": solution.kaiser,
        }
    )


def loadings(fit: ProbitFit, options: LoadingOptions) -> pd.DataFrame:
    vectors = mean_components(fit).vectors[:, : options.components]
    aligned = aligned_vectors(vectors, fit.problem.layout, at_most(fit.pooled, _ALIGNED_DRAWS))
    lower, upper = interval(aligned, options.level, options.interval)
    items, count = vectors.shape
    return pd.DataFrame(
        {
            "item": fit.problem.items * count,
            "component": np.arange(1, count + 1).repeat(items),
            "loading": vectors.T.ravel(),
            "lower": lower.T.ravel(),
            "upper": upper.T.ravel(),
        }
    )


COMPONENTS = Table(
    name="components",
    description="The eigenvalues of the mean correlation matrix, largest first.",
    row=ComponentRow,
    compute=components,
    options=IntervalOptions,
)
LOADINGS = Table(
    name="loadings",
    description="Each item's place on the leading components: the map of the market.",
    row=LoadingRow,
    compute=loadings,
    options=LoadingOptions,
    stored=True,
)
