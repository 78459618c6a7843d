"""The data and the prior that define a probit posterior."""

from typing import NamedTuple

from sampler.protocol import Array

MISSING = -1


class ProbitPrior(NamedTuple):
    """Normal coefficients, independent of Σ ~ inverse-Wishart(df, scale)."""

    beta_mean: Array  # (items, terms)
    beta_variance: Array  # (items, terms, terms) if items are independent, else (items·terms)²
    df: float
    scale: Array  # (items, items)
    is_identified: bool  # whether the normal is for each item's b/σ, as reported, or for b itself


class ProbitPosterior(NamedTuple):
    """Data and prior, on covariates that are centred and scaled."""

    answers: Array  # (respondents, items) int8: 1, 0 or MISSING
    design: Array  # (respondents, terms) float64
    prior: ProbitPrior
    to_user_units: Array  # (terms, terms): a draw reports `coefficients @ to_user_units`
