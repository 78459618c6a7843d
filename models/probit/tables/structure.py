"""The structure of the correlations: `components`, `loadings`, `attributes` and `clusters`."""

import math

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field
from scipy.special import betainc

from models.probit.answers import names_at
from models.probit.estimates import ProbitFit, mean_components, observed_rates
from models.problem import mean_draw
from models.table import IntervalOptions, Options, Table
from sampler.diagnostics.series import at_most
from sampler.diagnostics.summaries import interval
from sampler.probit.results.structure import aligned_vectors, cluster_items, variances_along
from sampler.protocol import Array

_VARIANCE_DRAWS = 2000
_ALIGNED_DRAWS = 400
_CLUSTERED_DRAWS = 200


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


class AttributeRow(BaseModel):
    attribute: str = Field(description="`rate`, the observed rate, or one of `item_attributes`")
    component: int = Field(description="Its number, from 1")
    correlation: float | None = Field(
        description="Pearson's correlation, over the items, of the attribute with the loadings"
    )
    p_value: float | None = Field(description="Two-sided, taking the items as independent")
    n: int = Field(description="How many fitted items have the attribute")


def attributes(fit: ProbitFit, options: LeadingOptions) -> pd.DataFrame:
    given, items = fit.problem.spec.item_attributes, fit.problem.items
    facts = {"rate": observed_rates(fit)} | {
        name: np.array([values.get(item, np.nan) for item in items])
        for name, values in given.items()
    }
    vectors = mean_components(fit).vectors.T[: options.components]
    rows = [
        (name, component, *_correlate(values, vector))
        for name, values in facts.items()
        for component, vector in enumerate(vectors, start=1)
    ]
    return pd.DataFrame(rows, columns=list(AttributeRow.model_fields))


def _correlate(values: Array, loadings: Array) -> tuple[float, float, int]:
    """The correlation, its p-value and the number of items."""
    is_known = ~np.isnan(values)
    values, loadings, count = values[is_known], loadings[is_known], int(is_known.sum())
    if count < 2 or values.min() == values.max() or np.ptp(loadings) < 1e-9:
        return math.nan, math.nan, count
    correlation = float(np.corrcoef(values / np.abs(values).max(), loadings)[0, 1])
    p_value = betainc(count / 2 - 1, 0.5, 1 - correlation**2) if count > 2 else math.nan
    return correlation, float(p_value), count


ATTRIBUTES = Table(
    name="attributes",
    description="How each component's loadings correlate with facts about the items.",
    row=AttributeRow,
    compute=attributes,
    options=LeadingOptions,
)


class ClusterOptions(Options):
    clusters: int | None = Field(
        None, ge=1, description="How many clusters. Default: one for each eigenvalue above 1"
    )


class ClusterRow(BaseModel):
    item: str
    cluster: int = Field(description="Its number, from 1")
    order: int = Field(description="The item's place, from 1, with similar items side by side")
    stability: float = Field(
        description="The mean overlap (Jaccard) of the item's cluster with its cluster in a "
        "single draw: 1 if they are always the same"
    )


def clusters(fit: ProbitFit, options: ClusterOptions) -> pd.DataFrame:
    layout = fit.problem.layout
    count = options.clusters or max(1, int(mean_components(fit).kaiser.sum()))
    draws = layout.correlations(at_most(fit.pooled, _CLUSTERED_DRAWS))
    labels, order, stability = cluster_items(layout.correlations(mean_draw(fit)), draws, count)
    return pd.DataFrame(
        {
            "item": names_at(fit.problem.items, order),
            "cluster": labels[order] + 1,
            "order": np.arange(1, layout.items + 1),
            "stability": stability[order],
        }
    )


CLUSTERS = Table(
    name="clusters",
    description="Groups of items that go together, in the order of the heat map.",
    row=ClusterRow,
    compute=clusters,
    options=ClusterOptions,
)
