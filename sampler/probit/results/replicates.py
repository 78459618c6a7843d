"""Counts on which the data are compared with surveys simulated from the posterior."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sampler.probit.layout import Layout
from sampler.probit.posterior import MISSING
from sampler.probit.results.simulate import latent_factor
from sampler.protocol import Array, Draws

_BLOCK_ROWS = 4096
_LEAST_POOL = 2**19
_POOL_PER_ROW = 16


class Tallies(NamedTuple):
    """Counts of respondents. The first survey is the real one; the rest are simulated."""

    picks: Array  # (surveys, items + 1): how many picked 0, 1, 2, ... items
    pairs: Array  # (surveys, pairs): how many picked both


def tally_replicates(layout: Layout, draws: Draws, answers: Array, covariates: Array) -> Tallies:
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
    return Tallies(picks, pairs[:, *layout.pairs])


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
