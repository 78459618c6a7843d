"""The data and the prior that define a probit posterior."""

from typing import NamedTuple

from sampler.protocol import Array

MISSING = -1


class ProbitPrior(NamedTuple):
    """B ~ normal and Σ ~ inverse-Wishart(df, scale), on the unidentified scale."""

    beta_mean: Array  # (items, terms)
    beta_variance: Array  # (items, terms, terms) if items are independent, else (items·terms)²
    df: float
    scale: Array  # (items, items)


class ProbitPosterior(NamedTuple):
    """Data and prior, on covariates that are centred and scaled."""

    answers: Array  # (respondents, items) int8: 1, 0 or MISSING
    design: Array  # (respondents, terms) float64
    prior: ProbitPrior
    to_user_units: Array  # (terms, terms): a draw reports `coefficients @ to_user_units`
