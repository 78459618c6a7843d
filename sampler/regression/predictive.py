"""What the draws imply for rows of a design. `draws` is (draws, coefficients + 1), σ last."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from sampler.diagnostics.series import at_most
from sampler.protocol import Array

_BLOCK_CELLS = 2**18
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


def forecast(draws: Array, matrix: Array, level: float, offset: Array | None = None) -> Forecast:
    """Moments and equal-tailed intervals, a few rows at a time, with no random numbers."""
    centre = draws[:, :-1].mean(axis=0)
    # A covariance matrix would lose what little is known of an ill-conditioned design.
    scores, root = np.linalg.qr(draws[:, :-1] - centre)
    unit, noise = np.sqrt(max(len(draws) - 1, 1)), np.sqrt(np.mean(draws[:, -1] ** 2))
    most = max(_QUANTILE_CELLS // max(len(matrix), 1), _FEWEST_DRAWS)
    errors = _even_errors(at_most(draws[:, -1], most))
    # In units of their own sd, single precision is plenty for quantiles, and twice as quick.
    scores = np.vstack([at_most(scores, most).T * unit, errors / noise], dtype=np.float32)
    mean_sd, line, new = np.empty(len(matrix)), *np.empty((2, 2, len(matrix)))
    height = max(_BLOCK_CELLS // len(errors), 1)
    for start in range(0, len(matrix), height):
        rows = slice(start, start + height)
        loadings = matrix[rows] @ root.T / unit
        mean_sd[rows] = np.linalg.norm(loadings, axis=1)
        line[:, rows] = _interval(loadings, scores[:-1], level)
        new[:, rows] = _interval(np.insert(loadings, len(root), noise, axis=1), scores, level)
    mean, sd = matrix @ centre + (0 if offset is None else offset), np.hypot(mean_sd, noise)
    return Forecast(mean, mean_sd, mean + line[0], mean + line[1], sd, mean + new[0], mean + new[1])


def _even_errors(sigmas: Array) -> Array:
    """One error for each draw, from a lattice in (σ, normal quantile): less noisy than chance."""
    count = len(sigmas)
    lattice = np.argsort(np.argsort(np.arange(count) * _GOLDEN % 1))
    errors: Array = sigmas * ndtri((lattice + 0.5) / count)[np.argsort(np.argsort(sigmas))]
    return errors


def _interval(loadings: Array, scores: Array, level: float) -> tuple[Array, Array]:
    """The equal-tailed interval of each row of `loadings @ scores`."""
    sds = np.linalg.norm(loadings, axis=1)
    values = (loadings / np.where(sds > 0, sds, 1)[:, None]).astype(np.float32) @ scores
    outside = min(int(values.shape[1] * (1 - level) / 2), (values.shape[1] - 1) // 2)
    # NumPy selects one rank far quicker than two.
    values.partition(outside)
    lower = sds * values[:, outside]
    values[:, outside:].partition(-1 - outside)
    return lower, sds * values[:, -1 - outside]
