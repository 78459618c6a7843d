"""Probabilities of answers under many draws, with little Monte Carlo error for little work.

Each draw gets only a few quasi-random points. The same points at the posterior mean make nearly the
same error, and a long run there, the anchor, tells what that error is. Taking it away sharpens the
estimate, and keeps the integration's noise out of the credible interval.
"""

import functools
from typing import NamedTuple

import numpy as np

from sampler.lanes import WIDTH, aligned
from sampler.probit.effort import Effort
from sampler.probit.ghk import integrate
from sampler.probit.layout import Layout
from sampler.probit.ordering import least_likely_first
from sampler.probit.posterior import MISSING
from sampler.probit.subsets import evenly_spaced
from sampler.protocol import Array, Draws

_LARGEST_MEAN = 1e6
_RARE = 1e-3


class Estimate(NamedTuple):
    mean: Array  # (...)
    draws: Array  # (..., draws)


class _Blocks(NamedTuple):
    """Parameters with one draw in each lane."""

    coefficients: Array  # (blocks, items, terms, WIDTH)
    correlations: Array  # (blocks, pairs, WIDTH)
    points: int


class Integrator:
    """A posterior, laid out for GHK. `mean` is the mean of all the draws.

    In each method `answers` are int8 (..., items), and `covariates` (rows, terms).
    """

    def __init__(self, layout: Layout, draws: Draws, mean: Array, effort: Effort) -> None:
        self._coefficients, self._matrix = layout.coefficients(mean), layout.matrices(mean)
        anchor = np.tile(mean.astype(draws.dtype), (WIDTH, 1))
        subset = np.concatenate([evenly_spaced(draws, effort.draws), anchor])
        self._draws = _blocks(layout, subset, effort.points)
        self._anchor = _blocks(layout, anchor, effort.anchor_points // WIDTH)

    def chances(self, answers: Array, covariates: Array) -> Estimate:
        """Each unanswered item's probability given the row's answers: (rows, items)."""
        (_, chances), (log_weights, anchors) = self._run(answers, covariates, predicts=True)
        weights = np.exp(log_weights - _log_mean(log_weights))
        return _corrected(chances, (anchors * weights[:, None]).mean(axis=-1, keepdims=True))

    def event(self, cases: Array, given: Array, covariates: Array, *, pooled: bool) -> Estimate:
        """The probability that one of a row's disjoint `cases` holds, if its `given` answers do.

        `cases` is (cases, rows, items), and includes the `given` answers. If `pooled`, each row
        is about a random respondent from `covariates`; otherwise about its own row of them.
        """
        bases = self._log_probabilities(given, covariates, pooled)
        draws, anchor = (np.zeros(base.shape) for base in bases)
        for case in cases:
            logs = self._log_probabilities(case, covariates, pooled)
            for total, log, base in zip((draws, anchor), logs, bases, strict=True):
                total += np.exp(np.minimum(log - base, 1))
        return _corrected(draws, anchor)

    def _log_probabilities(self, answers: Array, covariates: Array, pooled: bool) -> list[Array]:
        (draws, _), (anchors, _) = self._run(answers, covariates, pooled=pooled)
        return [draws.astype(float), _log_mean(anchors.astype(float))]

    def _run(
        self, answers: Array, covariates: Array, *, predicts: bool = False, pooled: bool = False
    ) -> list[tuple[Array, Array]]:
        """The log-probabilities and the chances: for the draws, and then for the anchor."""
        rows, items = answers.shape
        typical = covariates.mean(axis=0) if pooled else covariates
        centres = np.broadcast_to(_bounded(typical @ self._coefficients.T), answers.shape)
        orders = least_likely_first(answers, centres.copy(), self._matrix)
        most = int(np.count_nonzero(answers != MISSING, axis=1).max())
        results = []
        for blocks in self._draws, self._anchor:
            uniforms = _sobol(blocks.points, most + 1) if most else _sobol(1, 1)
            means, uniforms = _means(blocks.coefficients, covariates, uniforms, pooled)
            shape = len(blocks.correlations), WIDTH
            logs = np.empty((rows, *shape), np.float32)
            chances = np.zeros((rows, items * predicts, *shape), np.float32)
            integrate(answers, orders, means, blocks.correlations, uniforms, logs, chances)
            logs = logs.reshape(rows, -1)
            results.append((logs, chances.reshape(*chances.shape[:2], logs.shape[1])))
        return results


def _blocks(layout: Layout, draws: Draws, points: int) -> _Blocks:
    lanes = draws.reshape(-1, WIDTH, layout.parameter_count)
    coefficients = np.moveaxis(layout.coefficients(lanes), 1, -1).astype(float, order="C")
    correlations = layout.correlations(lanes).mT.astype(np.float32, order="C")
    return _Blocks(coefficients, aligned(correlations), points)


def _means(
    coefficients: Array, covariates: Array, uniforms: Array, pooled: bool
) -> tuple[Array, Array]:
    """The latents' means, and the uniforms that are left for their errors."""
    if pooled and len(covariates) > 1:
        chosen = covariates[(uniforms[:, 0] * np.float64(len(covariates))).astype(int)]
        means = np.einsum("bikl,plk->bpil", coefficients, chosen, optimize=True)[None]
        uniforms = np.ascontiguousarray(uniforms[:, 1:])
    else:
        distinct = covariates[:1] if (covariates == covariates[0]).all() else covariates
        means = np.tensordot(distinct, coefficients, (1, 2))[:, :, None]
    return _bounded(means).astype(np.float32, order="C"), uniforms


def _bounded(means: Array) -> Array:
    return np.clip(means, -_LARGEST_MEAN, _LARGEST_MEAN)


@functools.lru_cache(maxsize=8)
def _sobol(points: int, dimensions: int) -> Array:
    """(points, dimensions, WIDTH): each lane has its own stretch of one scrambled sequence."""
    from scipy.stats import qmc  # slow to import

    sequence = qmc.Sobol(dimensions, bits=23, rng=0).random(WIDTH * points) + 2.0**-24
    lanes = sequence.astype(np.float32).reshape(WIDTH, points, dimensions)
    return aligned(np.ascontiguousarray(np.moveaxis(lanes, 0, -1)))


def _log_mean(logs: Array) -> Array:
    largest = logs.max(axis=-1, keepdims=True)
    log_mean: Array = largest + np.log(np.exp(logs - largest).mean(axis=-1, keepdims=True))
    return log_mean


def _corrected(values: Array, anchor: Array) -> Estimate:
    """`values` ends with a block at the posterior mean, whose right value is `anchor`."""
    blocks = values.reshape(*values.shape[:-1], -1, WIDTH)
    draws, rough = blocks[..., :-1, :], blocks[..., -1:, :]
    mean = _shifted(draws.mean(axis=(-2, -1)), rough.mean(axis=(-2, -1)), anchor[..., 0])
    return Estimate(mean, _shifted(draws, rough, anchor[..., None]).reshape(*mean.shape, -1))


def _shifted(values: Array, rough: Array, precise: Array) -> Array:
    """Take away the error in `rough`: in proportion from smaller values, so they stay positive."""
    share = np.minimum(values, rough)
    share *= (precise - rough) / (rough + np.finfo(rough.dtype).tiny ** 0.8)
    share += values
    return np.clip(share, 0, 1, out=share)
