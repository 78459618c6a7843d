"""What the draws imply for rows of a design. `draws` is (draws, coefficients + 1), σ last."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from sampler.protocol import Array

_BLOCK_CELLS = 2**17
_QUANTILE_CELLS = 100_000_000
_FEWEST_DRAWS = 4000
_GOLDEN = (5**0.5 - 1) / 2


class Forecast(NamedTuple):
    """For each row: the regression line, and then a new observation."""

    mean: Array
    mean_sd: Array
    mean_lower: Array
    mean_upper: Array
    sd: Array
    lower: Array
    upper: Array


def spread_evenly(draws: Array, most: int) -> Array:
    return draws[np.linspace(0, len(draws) - 1, min(most, len(draws))).astype(np.intp)]


def forecast(draws: Array, matrix: Array, level: float) -> Forecast:
    """Moments and equal-tailed intervals, a few rows at a time, with no random numbers."""
    centre = draws[:, :-1].mean(axis=0)
    # A covariance matrix would lose what little is known of an ill-conditioned design.
    root = np.linalg.qr(draws[:, :-1] - centre, mode="r") / np.sqrt(max(len(draws) - 1, 1))
    kept = spread_evenly(draws, max(_QUANTILE_CELLS // max(len(matrix), 1), _FEWEST_DRAWS))
    deviations = np.ascontiguousarray((kept[:, :-1] - centre).T)
    errors = _even_errors(kept[:, -1])
    mean_sd, line, new = np.empty(len(matrix)), *np.empty((2, 2, len(matrix)))
    height = max(_BLOCK_CELLS // len(kept), 1)
    for start in range(0, len(matrix), height):
        rows = slice(start, start + height)
        mean_sd[rows] = np.linalg.norm(matrix[rows] @ root.T, axis=1)
        lines = matrix[rows] @ deviations
        new[:, rows] = _tails(lines + errors, level)
        line[:, rows] = _tails(lines, level)
    mean = matrix @ centre
    sd = np.sqrt(mean_sd**2 + np.mean(draws[:, -1] ** 2))
    return Forecast(mean, mean_sd, mean + line[0], mean + line[1], sd, mean + new[0], mean + new[1])


def _even_errors(sigmas: Array) -> Array:
    """One error for each draw, from a lattice in (σ, normal quantile): less noisy than chance."""
    count = len(sigmas)
    lattice = np.argsort(np.argsort(np.arange(count) * _GOLDEN % 1))
    errors: Array = sigmas * ndtri((lattice + 0.5) / count)[np.argsort(np.argsort(sigmas))]
    return errors


def _tails(values: Array, level: float) -> tuple[Array, Array]:
    """Each row's equal-tailed interval. Reorders `values`, one rank at a time, as is quickest."""
    outside = min(int(values.shape[1] * (1 - level) / 2), (values.shape[1] - 1) // 2)
    values.partition(outside)
    lower = values[:, outside].copy()
    values[:, outside:].partition(-1 - outside)
    return lower, values[:, -1 - outside]


def simulate(draws: Array, matrix: Array, samples: int, seed: int) -> Array:
    """(samples, rows): each sample is a new response under one draw."""
    generator = np.random.default_rng(seed)
    chosen = generator.integers(len(draws), size=samples)
    responses = generator.standard_normal((samples, len(matrix)))
    responses *= draws[chosen, -1:]
    height = max(_BLOCK_CELLS // max(matrix.shape), 1)
    for start in range(0, samples, height):
        responses[start : start + height] += draws[chosen[start : start + height], :-1] @ matrix.T
    return responses
