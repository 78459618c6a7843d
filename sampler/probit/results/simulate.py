"""Answers drawn from the model, and the counts on which they are compared with the data."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import ndtr

from sampler.diagnostics.series import evenly_spaced
from sampler.probit.posterior import MISSING, Layout
from sampler.protocol import Array, Draws

# Rounded to float32, a draw with correlations near ±1 can fall just short of positive definite.
_RIDGE_PER_ITEM = 1e-7
_POPULATION = 512
_POPULATION_DRAWS = 32
_BLOCK_ROWS = 4096
_LEAST_POOL = 2**19
_POOL_PER_ROW = 16


@dataclass(frozen=True, eq=False)
class Choices:
    """The answers' distribution for each draw, item and row of `covariates`."""

    layout: Layout
    draws: Draws
    covariates: Array

    @cached_property
    def _chances(self) -> Array:
        coefficients = self.layout.coefficients(self.draws)
        latents = coefficients.reshape(-1, self.layout.terms) @ self.covariates.T
        chances: Array = ndtr(latents, out=latents)
        return chances.reshape(*coefficients.shape[:2], -1)

    def mean(self) -> Array:
        return self._chances

    def var(self) -> Array:
        return np.asarray(self._chances * (1 - self._chances))

    def cdf(self, values: Array) -> Array:
        return np.asarray((values >= 0) - (values == 0) * self._chances)

    def rvs(self, *, random_state: np.random.Generator) -> Array:
        answers = simulate_answers(self.layout, self.draws, self.covariates, random_state)
        return answers.astype(np.int8)


def latent_factor(layout: Layout, draws: Draws) -> Array:
    """(..., parameters) to the correlation matrices' lower Cholesky factors, in float32."""
    ridge = _RIDGE_PER_ITEM * layout.items * np.eye(layout.items)
    return np.linalg.cholesky(layout.matrices(draws) + ridge).astype(np.float32)


def simulate_answers(
    layout: Layout, draws: Draws, covariates: Array, generator: np.random.Generator
) -> Array:
    """Each draw's answers for each row of `covariates`: (draws, items, rows), boolean."""
    shape = len(draws), layout.items, len(covariates)
    noise = latent_factor(layout, draws) @ generator.standard_normal(shape, np.float32)
    return noise > -(layout.coefficients(draws) @ covariates.T)


def simulate_population(
    layout: Layout, draws: Draws, covariates: Array, generator: np.random.Generator
) -> Array:
    """(512, items): the answers of respondents spread evenly over the rows and the draws."""
    dealt = evenly_spaced(covariates, _POPULATION).reshape(-1, _POPULATION_DRAWS, layout.terms)
    parts = [
        simulate_answers(layout, draw[None], dealt[:, index], generator)[0].T
        for index, draw in enumerate(evenly_spaced(draws, _POPULATION_DRAWS))
    ]
    return np.vstack(parts)


class ReplicateCounts(NamedTuple):
    """Counts of respondents. The first survey is the real one; the rest are simulated."""

    picks: Array  # (surveys, items + 1): how many picked 0, 1, 2, ... items
    pairs: Array  # (surveys, pairs): how many picked both


def count_replicates(
    layout: Layout, draws: Draws, answers: Array, covariates: Array
) -> ReplicateCounts:
    """Simulate one survey per draw, with the real one's covariates and its missing answers."""
    generator = np.random.default_rng(0)
    # Normal variates would be most of the cost, so each item reads a random stretch of one pool.
    pool = generator.standard_normal(max(_LEAST_POOL, _POOL_PER_ROW * len(answers)), np.float32)
    factors = [latent_factor(layout, draw) for draw in draws]
    picks = np.zeros((1 + len(draws), layout.items + 1))
    pairs = np.zeros((1 + len(draws), layout.items, layout.items), np.int32)

    def tally(survey: int, picked: Array) -> None:
        ones = picked.astype(np.float32)
        picks[survey] += np.bincount(ones.sum(axis=0).astype(int), minlength=layout.items + 1)
        pairs[survey] += (ones @ ones.T).astype(np.int32)

    for start in range(0, len(answers), _BLOCK_ROWS):
        block = np.ascontiguousarray(answers[start : start + _BLOCK_ROWS].T)
        terms = _distinct_or_all(covariates[start : start + _BLOCK_ROWS]).T
        is_answered = block != MISSING
        stretches = sliding_window_view(pool, block.shape[1])
        tally(0, block == 1)
        for survey, (draw, factor) in enumerate(zip(draws, factors, strict=True), start=1):
            noise = stretches[generator.choice(len(stretches), layout.items, replace=False)]
            means = (layout.coefficients(draw) @ terms).astype(np.float32)
            tally(survey, (factor @ noise < means) & is_answered)
    return ReplicateCounts(picks, pairs[:, *layout.pairs])


def surprise(counts: Array) -> Array:
    """How many standard deviations the real survey's counts lie from the simulated ones.

    On the square-root scale, where a rare count has a deviation of ½ (Anscombe, 1948). That is
    also the floor, as a count that was never simulated shows no spread at all.
    """
    roots = np.sqrt(counts + 3 / 8)
    distance: Array = (roots[0] - roots[1:].mean(axis=0)) / np.maximum(roots[1:].std(axis=0), 0.5)
    return distance


def _distinct_or_all(covariates: Array) -> Array:
    """One row if all are alike, which then broadcasts."""
    return covariates[:1] if (covariates == covariates[0]).all() else covariates
