"""The table `attributes`: which facts about the items explain each component."""

import math

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field
from scipy.special import betainc

from models.probit.estimates import ProbitFit, mean_components, observed_rates
from models.probit.tables.components import LeadingOptions
from models.table import Table
from sampler.protocol import Array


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
