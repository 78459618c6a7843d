"""The likelihood near the posterior mean, as a least-squares problem in the coefficients.

This is one step of Fisher scoring, so it is exact for normal errors. It tells what the data would
say without some rows, or without the prior, at the cost of no refit. The slopes are finite
differences of the model's expected response, along directions in which the posterior is a standard
normal: that keeps the problem well conditioned whatever the predictors' units.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from models.evaluation.draws import blocks
from models.observations import Distribution, Observations
from models.problem import Fit, mean_draw, once_per_fit
from sampler.diagnostics.series import at_most
from sampler.protocol import Array

_MOST_TERMS = 200
_FEWEST_DRAWS, _MOST_DRAWS = 100, 2000
_MOST_ROWS, _CELLS = 5000, 10**6
_EXTREME_ROWS = 20  # for each predictor, beside the sample
_STEP = 0.01  # posterior standard deviations
_RIDGE = 1e-8  # for directions in which the data says nothing
_RAREST = 1e-15


@dataclass(frozen=True, eq=False)
class Linearised:
    """The first axis of every array but `positions` is the outcome. Missing responses are 0."""

    positions: Array  # (rows,): all, or a sample with the predictors' extremes
    columns: Array  # (terms,): where the coefficients are in a draw
    root: Array  # (terms, terms): a row is a direction, and rootᵀ·root the posterior covariance
    slopes: Array  # (rows, terms): of the mean along each direction, in the response's deviations
    basis: Array  # (rows, terms): Q and ...
    triangle: Array  # (terms, terms): ... R of `slopes`
    pearson: Array  # (rows,): residuals in the response's deviations
    scores: Array  # (rows,): quantile residuals, from the middle of a discrete response's step
    freedom: Array  # (): the responses, less the coefficients that they determine

    def unexplained(self, residuals: Array) -> Array:
        """What is left of (outcomes, rows) once the coefficients have moved to fit it."""
        explained: Array = np.matvec(self.basis, np.vecmat(residuals, self.basis))
        return residuals - explained


def cumulative(
    observed: Observations, distribution: Distribution, positions: Array
) -> tuple[Array, Array]:
    """P(response < observed) and P(response ≤ observed) under one draw. 0 and 1 if missing."""
    responses = observed.at(positions)
    is_missing = np.isnan(responses)
    responses[is_missing] = 0
    up_to = distribution.cdf(responses)[0]
    below = distribution.cdf(responses - 1)[0] if observed.is_discrete else up_to
    return np.where(is_missing, 0, below), np.where(is_missing, 1, up_to)


def normal_scores(probabilities: Array) -> Array:
    """Within ±7.9, past which a probability is too near 1 to tell."""
    scores: Array = ndtri(probabilities.clip(_RAREST, 1 - _RAREST))
    return scores


def has_groups(fit: Fit[Any]) -> bool:
    return bool((fit.parameters["kind"] == "group_effect").any())


@once_per_fit
def linearised(fit: Fit[Any]) -> Linearised | None:
    """None if there are no coefficients, too many, or too few draws to know their covariance."""
    problem, observed, centre = fit.problem, fit.problem.observed, mean_draw(fit)
    is_coefficient = fit.parameters["kind"] == "coefficient"
    columns = np.flatnonzero(is_coefficient).reshape(len(observed.names), -1)
    outcomes, terms = columns.shape
    if not 0 < terms <= _MOST_TERMS or len(fit.pooled) < max(_FEWEST_DRAWS, 5 * terms):
        return None
    departures = (at_most(fit.pooled, _MOST_DRAWS)[:, columns] - centre[columns]).swapaxes(0, 1)
    root = np.linalg.qr(departures, mode="r") / np.sqrt(departures.shape[1])
    nearby = np.tile(centre, (1 + terms, 1))
    nearby[1:, columns] += _STEP * root.swapaxes(0, 1)

    positions = _rows(observed, int(np.clip(_CELLS // columns.size, 10 * terms, _MOST_ROWS)))
    parts = [positions[block] for block in blocks(len(positions), columns.size)]
    means = np.concatenate([problem.predictive(nearby, part).mean() for part in parts], axis=2)
    distribution, responses = problem.predictive(centre[None], positions), observed.at(positions)
    variances = distribution.var()[0]
    counts = ~np.isnan(responses) & (variances > 0) & np.isfinite(variances)
    deviations = np.sqrt(np.where(counts, variances, np.inf))
    slopes = np.moveaxis((means[1:] - means[0]) / (_STEP * deviations), 0, -1)
    if not np.isfinite(slopes).all():
        return None
    ridge = np.broadcast_to(_RIDGE * np.eye(terms), (outcomes, terms, terms))
    basis, triangle = np.linalg.qr(np.concatenate([slopes, ridge], axis=1))
    basis = basis[:, : len(positions)]
    return Linearised(
        positions,
        columns,
        root,
        slopes,
        basis,
        triangle,
        pearson=np.where(counts, responses - means[0], 0) / deviations,
        scores=normal_scores(np.mean(cumulative(observed, distribution, positions), axis=0)),
        freedom=np.rint(counts.sum(axis=1) - (basis**2).sum(axis=(1, 2))),
    )


def _rows(observed: Observations, most: int) -> Array:
    """Chosen without regard to the response, so that tests on these rows stay valid."""
    sample = observed.sample(most)
    if len(sample) == len(observed):
        return np.sort(sample)
    chosen = [sample]
    for values in (observed.numbers(each) for each in observed.predictors if not each.levels):
        # Not the sample's own range, which one wild value in it would stretch.
        low, high = np.quantile(values[sample], [0.001, 0.999])
        if max(low - values.min(), values.max() - high) <= high - low:
            continue  # among so many rows, a few that are this near weigh little
        outside = np.flatnonzero((values < low) | (values > high))
        distance = np.maximum(low - values[outside], values[outside] - high)
        chosen.append(outside[np.argsort(-distance)[:_EXTREME_ROWS]])
    return np.unique(np.concatenate(chosen))
