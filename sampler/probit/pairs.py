"""Two-by-two tables of every pair of items, and the correlations that follow from them alone."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from sampler.protocol import Array

EMPTY_CELL_COUNT = 0.5

_BLOCK_ROWS = 8192  # keeps a block in the cache, and its float32 counts exact
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(48)
_MOST_STEPS = 60


class PairCounts(NamedTuple):
    """For each pair, counts of the respondents who answered both of its items."""

    both: Array
    first_only: Array
    second_only: Array
    neither: Array


def cross_tables(answers: Array) -> tuple[Array, Array, Array]:
    """Items × items counts of the rows with yes and yes, yes and no, and no and no."""
    both, first_only, neither = np.zeros((3, answers.shape[1], answers.shape[1]))
    for start in range(0, len(answers), _BLOCK_ROWS):
        block = answers[start : start + _BLOCK_ROWS]
        yes, no = (block == 1).astype(np.float32), (block == 0).astype(np.float32)
        both += yes.T @ yes
        first_only += yes.T @ no
        neither += no.T @ no
    return both, first_only, neither


def count_pairs(answers: Array) -> PairCounts:
    """(respondents, items) of 1, 0 or MISSING to tables in the order of `Layout.pairs`."""
    both, first_only, neither = cross_tables(answers)
    pairs = np.triu_indices(answers.shape[1], 1)
    return PairCounts(both[pairs], first_only[pairs], first_only.T[pairs], neither[pairs])


def pearson(counts: PairCounts) -> Array:
    """The correlation of the 0/1 answers. NaN where an item does not vary within the pair."""
    with np.errstate(invalid="ignore"):
        covariance = counts.both * counts.neither - counts.first_only * counts.second_only
        correlation: Array = covariance / np.sqrt(_product_of_margins(counts))
    return correlation


def tetrachoric(counts: PairCounts) -> Array:
    """The maximum-likelihood latent correlation of each table. NaN where `pearson` is.

    With both thresholds free the model is saturated, so the estimate solves Φ₂(h, k; ρ) = P(both).
    An empty cell would put it at ±1, and counts as half a respondent instead.
    """
    is_defined = _product_of_margins(counts) > 0
    cells = np.maximum(np.array(counts)[:, is_defined], EMPTY_CELL_COUNT)
    both, first_only, second_only, _ = cells / cells.sum(axis=0)
    first, second = both + first_only, both + second_only
    correlation = np.full(len(is_defined), np.nan)
    correlation[is_defined] = np.sin(_solve(ndtri(first), ndtri(second), both - first * second))
    return correlation


def _product_of_margins(counts: PairCounts) -> Array:
    both, first, second, neither = counts
    product: Array = (both + first) * (second + neither) * (both + second) * (first + neither)
    return product


def _solve(first: Array, second: Array, covariance: Array) -> Array:
    """The angle asin ρ at which answers with these thresholds have this covariance.

    Newton's method on Plackett's (1954) integral, bisecting when a step leaves the bracket.
    """
    angle = np.zeros_like(covariance)
    low, high = angle - np.pi / 2, angle + np.pi / 2
    active = np.arange(len(angle))
    for _ in range(_MOST_STEPS):
        at, thresholds = angle[active], (first[active], second[active])
        integral = _WEIGHTS @ _slope(np.outer(_NODES + 1, at / 2), *thresholds) * at / 2
        excess = integral - covariance[active]
        low[active[excess < 0]], high[active[excess > 0]] = at[excess < 0], at[excess > 0]
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            step = at - excess / _slope(at, *thresholds)
        is_inside = (low[active] <= step) & (step <= high[active])
        angle[active] = np.where(is_inside, step, (low[active] + high[active]) / 2)
        active = active[np.abs(angle[active] - at) > 1e-9]
        if not active.size:
            break
    return angle


def _slope(angle: Array, first: Array, second: Array) -> Array:
    """The derivative of Φ₂(first, second; sin angle) in the angle."""
    exponent = (first * second * np.sin(angle) - (first**2 + second**2) / 2) / np.cos(angle) ** 2
    slope: Array = np.exp(exponent) / (2 * np.pi)
    return slope
