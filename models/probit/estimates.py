"""What several of a probit's results share."""

from typing import NamedTuple, TypeAlias

import numpy as np

from models.probit.problem import ProbitProblem
from models.problem import Fit, mean_draw, once_per_fit
from sampler.probit.pairs import count_pairs, pearson, tetrachoric
from sampler.probit.posterior import MISSING
from sampler.probit.results.structure import Components, principal_components
from sampler.protocol import Array

ProbitFit: TypeAlias = Fit[ProbitProblem]


class Pairwise(NamedTuple):
    """Each pair's statistics, from the respondents who answered both of its items."""

    pearson: Array
    tetrachoric: Array
    n_both: Array


@once_per_fit
def pairwise(fit: ProbitFit) -> Pairwise:
    counts = count_pairs(fit.problem.answers)
    return Pairwise(pearson(counts), tetrachoric(counts), counts.both.astype(int))


@once_per_fit
def pick_counts(fit: ProbitFit) -> Array:
    """How many respondents picked each fitted item."""
    counts: Array = np.count_nonzero(fit.problem.answers == 1, axis=0)
    return counts


@once_per_fit
def observed_rates(fit: ProbitFit) -> Array:
    rates: Array = pick_counts(fit) / np.count_nonzero(fit.problem.answers != MISSING, axis=0)
    return rates


@once_per_fit
def mean_components(fit: ProbitFit) -> Components:
    return principal_components(fit.problem.layout.matrices(mean_draw(fit)))


@once_per_fit
def population(fit: ProbitFit) -> Array:
    """The covariates to average over: one row if all are alike, else a random 2¹⁷ at most.

    They are sorted along the direction in which the latent means differ most, so that evenly
    spaced rows are a stratified sample.
    """
    covariates = fit.problem.covariates
    if fit.problem.design is None:
        return covariates[:1]
    rows = covariates[fit.problem.observed.sample(2**17)]
    coefficients, centred = (
        fit.problem.layout.coefficients(mean_draw(fit)),
        rows - rows.mean(axis=0),
    )
    spread = coefficients @ (centred.T @ centred) @ coefficients.T
    direction = coefficients.T @ np.linalg.eigh(spread).eigenvectors[:, -1]
    return rows[np.argsort(centred @ direction, kind="stable")]
