"""Rates: probabilities averaged over the respondents, draw by draw.

All respondents are used once, at the posterior mean. A sample of them then shows how far each draw
moves the average, so the cost is not draws × respondents.
"""

import numpy as np

from sampler.compiled.jit import kernel
from sampler.normal import at_least, at_most, cdf
from sampler.protocol import Array

AVERAGED_DRAWS = 500  # enough for an error of a twentieth of a posterior standard deviation

_SAMPLED_ROWS = 1000
_BLOCK_CELLS = 2**17


def average_rates(coefficients: Array, mean: Array, covariates: Array, is_answered: Array) -> Array:
    """Each item's mean probability among those who answered it: (draws, items).

    `coefficients` is (draws, items, terms), and `mean` their posterior mean.
    """

    def over(rows: Array, coefficients: Array) -> Array:
        totals, weight = np.zeros(coefficients.shape[:2]), np.zeros(len(mean))
        row_step = max(1, _BLOCK_CELLS // len(mean))
        for first in range(0, len(rows), row_step):
            block = rows[first : first + row_step]
            # Never quite 0, for an item that nobody in the sample answered.
            weights = is_answered[block].T + 1e-12
            weight += weights.sum(axis=1)
            step = max(1, _BLOCK_CELLS // weights.size)
            for start in range(0, len(coefficients), step):
                latents = coefficients[start : start + step] @ covariates[block].T
                chances = latents.astype(np.float32, order="C")
                cdf_in_place(chances.reshape(-1))
                totals[start : start + step] += np.einsum("dir,ir->di", chances, weights)
        return totals / weight

    rows = np.arange(len(is_answered))
    if len(rows) <= _SAMPLED_ROWS:
        return over(rows, coefficients)
    sample = np.sort(np.random.default_rng(0).choice(len(rows), _SAMPLED_ROWS, replace=False))
    averages: Array = over(sample, coefficients) - over(sample, mean[None]) + over(rows, mean[None])
    return averages


@kernel
def cdf_in_place(values: Array) -> None:
    for index in range(len(values)):
        values[index] = cdf(at_least(at_most(values[index], np.float32(20)), np.float32(-20)))
