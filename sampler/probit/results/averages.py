"""Rates and marginal effects: probabilities averaged over the respondents, draw by draw.

All respondents are used once, at the posterior mean. A sample of them then shows how far each draw
moves the average, so the cost is not draws × respondents.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sampler.jit import kernel
from sampler.normal import PEAK_DENSITY, at_least, at_most, cdf
from sampler.protocol import Array

AVERAGED_DRAWS = 500  # enough for an error of a twentieth of a posterior standard deviation

_SAMPLED_ROWS = 1000
_BLOCK_CELLS = 2**17


class Contrast(NamedTuple):
    """A term's effect: from all of `cleared` at 0, to `raised` at 1."""

    raised: int
    cleared: list[int]
    baseline: int | None  # a column that is 1 before the change
    is_discrete: bool  # if not, the effect is the slope


def average_rates(coefficients: Array, mean: Array, covariates: Array, is_answered: Array) -> Array:
    """Each item's mean probability among those who answered it: (draws, items).

    `coefficients` is (draws, items, terms), and `mean` their posterior mean.
    """

    def probabilities(coefficients: Array, rows: Array) -> Array:
        return _cdf(coefficients @ covariates[rows].T)

    return _average(probabilities, coefficients, mean, is_answered)


def average_effect(
    coefficients: Array,
    mean: Array,
    covariates: Array,
    contrast: Contrast,
    products: dict[int, list[int]],
) -> Array:
    """A term's average marginal effect on each item's probability: (draws, items).

    `products` lists the columns that are interactions of others, and so change with them.
    """

    def counterfactual(rows: Array, raised: int | None) -> Array:
        changed = covariates[rows]
        changed[:, contrast.cleared] = np.equal(contrast.cleared, -1 if raised is None else raised)
        for column, parts in products.items():
            changed[:, column] = changed[:, parts].prod(axis=1)
        return changed.T

    def effects(coefficients: Array, rows: Array) -> Array:
        before, after = (
            counterfactual(rows, contrast.baseline),
            counterfactual(rows, contrast.raised),
        )
        if contrast.is_discrete:
            return _cdf(coefficients @ after) - _cdf(coefficients @ before)
        density = PEAK_DENSITY * np.exp(np.square(coefficients @ covariates[rows].T) / -2)
        slopes: Array = density * (coefficients @ (after - before))
        return slopes

    everyone = np.broadcast_to(True, (len(covariates), len(mean)))
    return _average(effects, coefficients, mean, everyone)


def _average(
    values: Callable[[Array, Array], Array], coefficients: Array, mean: Array, counted: Array
) -> Array:
    """`values(coefficients, rows)` is (draws, items, rows), and `counted` is (rows, items)."""

    def over(rows: Array, coefficients: Array) -> Array:
        totals, weight = np.zeros(coefficients.shape[:2]), np.zeros(len(mean))
        row_step = max(1, _BLOCK_CELLS // len(mean))
        for first in range(0, len(rows), row_step):
            block = rows[first : first + row_step]
            # Never quite 0, for an item that nobody in the sample answered.
            weights = counted[block].T + 1e-12
            weight += weights.sum(axis=1)
            step = max(1, _BLOCK_CELLS // weights.size)
            for start in range(0, len(coefficients), step):
                part = values(coefficients[start : start + step], block)
                totals[start : start + step] += np.einsum("dir,ir->di", part, weights)
        return totals / weight

    rows = np.arange(len(counted))
    if len(rows) <= _SAMPLED_ROWS:
        return over(rows, coefficients)
    sample = np.sort(np.random.default_rng(0).choice(len(rows), _SAMPLED_ROWS, replace=False))
    averages: Array = over(sample, coefficients) - over(sample, mean[None]) + over(rows, mean[None])
    return averages


def _cdf(values: Array) -> Array:
    singles = values.astype(np.float32, order="C")
    cdf_in_place(singles.reshape(-1))
    return singles


@kernel
def cdf_in_place(values: Array) -> None:
    for index in range(len(values)):
        values[index] = cdf(at_least(at_most(values[index], np.float32(20)), np.float32(-20)))
