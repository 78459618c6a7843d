"""Rates and marginal effects: probabilities averaged over the respondents, draw by draw.

All respondents are used once, at the posterior mean. A sample of them then shows how far each draw
moves the average, so the cost is not draws × respondents.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from sampler.compiled.jit import kernel
from sampler.normal import PEAK_DENSITY, at_least, at_most, cdf
from sampler.protocol import Array

AVERAGED_DRAWS = 500  # enough for an error of a twentieth of a posterior standard deviation

_SAMPLED_ROWS = 1000
_BLOCK_CELLS = 2**17


class Products(NamedTuple):
    """A design, each of whose terms is a product of ingredients: numbers, or a level's flag."""

    covariates: Array  # (respondents, terms)
    ingredients: list[Array]  # each (respondents,)
    recipes: list[tuple[int, ...]]  # the ingredients of each term


class Contrast(NamedTuple):
    """One effect for each ingredient in `raised`: from all of them at 0, to that one at 1."""

    raised: range
    baseline: int | None  # an ingredient that is 1 before the change
    is_discrete: bool  # if not, the effect is the slope


def average_rates(coefficients: Array, mean: Array, covariates: Array, is_answered: Array) -> Array:
    """Each item's mean probability among those who answered it: (draws, items).

    `coefficients` is (draws, items, terms), and `mean` their posterior mean.
    """

    def probabilities(coefficients: Array, rows: Array) -> Iterator[Array]:
        yield _cdf(coefficients @ covariates[rows].T)

    return _average(probabilities, coefficients, mean, is_answered, 1)[..., 0]


def average_effects(
    coefficients: Array, mean: Array, design: Products, contrasts: list[Contrast]
) -> Array:
    """Average marginal effects on each item's probability: (draws, items, effects)."""
    covariates, ingredients, recipes = design
    terms_with = [
        [term for term, recipe in enumerate(recipes) if ingredient in recipe]
        for ingredient in range(len(ingredients))
    ]

    def effects(coefficients: Array, rows: Array) -> Iterator[Array]:
        def slope(ingredient: int) -> Array:
            """Of the latent means, which are linear in each ingredient."""
            terms = terms_with[ingredient]
            others = np.ones((len(terms), len(rows)))
            for product, term in zip(others, terms, strict=True):
                for other in set(recipes[term]) - {ingredient}:
                    product *= ingredients[other][rows]
            slopes: Array = coefficients[..., terms] @ others
            return slopes

        values = covariates[rows].T
        means = coefficients @ values
        density = PEAK_DENSITY * np.exp(np.square(means) / -2)
        for raised, baseline, is_discrete in contrasts:
            if is_discrete:
                cleared = raised if baseline is None else [baseline, *raised]
                terms = [term for ingredient in cleared for term in terms_with[ingredient]]
                rest = means - coefficients[..., terms] @ values[terms]
                before = _cdf(rest if baseline is None else rest + slope(baseline))
                yield from (_cdf(rest + slope(each)) - before for each in raised)
            else:
                yield from (density * slope(each) for each in raised)

    everyone = np.broadcast_to(True, (len(covariates), len(mean)))
    count = sum(len(contrast.raised) for contrast in contrasts)
    return _average(effects, coefficients, mean, everyone, count)


def _average(
    values: Callable[[Array, Array], Iterator[Array]],
    coefficients: Array,
    mean: Array,
    counted: Array,
    count: int,
) -> Array:
    """`values(coefficients, rows)` is `count` × (draws, items, rows); `counted`, (rows, items)."""

    def over(rows: Array, coefficients: Array) -> Array:
        totals, weight = np.zeros((*coefficients.shape[:2], count)), np.zeros(len(mean))
        row_step = max(1, _BLOCK_CELLS // len(mean))
        for first in range(0, len(rows), row_step):
            block = rows[first : first + row_step]
            # Never quite 0, for an item that nobody in the sample answered.
            weights = counted[block].T + 1e-12
            weight += weights.sum(axis=1)
            step = max(1, _BLOCK_CELLS // weights.size)
            for start in range(0, len(coefficients), step):
                for index, part in enumerate(values(coefficients[start : start + step], block)):
                    totals[start : start + step, :, index] += np.einsum("dir,ir->di", part, weights)
        return totals / weight[:, None]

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
