"""Probabilities of answers under many draws, with little Monte Carlo error for little work.

A subset of the draws gets only a few quasi-random points each. The same points at that subset's
mean make nearly the same error, and a long run at the mean of all draws, the anchor, tells what the
error is. Taking it away removes most of the noise of both the points and the subset.
A request gets the most draws and points that keep it quick.
"""

import functools
from typing import NamedTuple

import numpy as np

from sampler.cancellation import stop_if_cancelled
from sampler.compiled.lanes import WIDTH, aligned
from sampler.diagnostics.series import evenly_spaced
from sampler.probit.posterior import MISSING, Layout
from sampler.probit.results.ghk import integrate, least_likely_first
from sampler.protocol import Array, Draws

_LARGEST_MEAN = 1e6
_MOST_LEVERAGE = 8
_RARE = 1e-3
_CAREFUL_ANCHOR_POINTS = 2**14
_LIKELIHOOD_POINTS = 32
_NOISY = 0.04  # a relative error
_RARE_POINTS = 2**12
_NO_POINTS = np.zeros((1, 1, WIDTH), np.float32)


class Effort(NamedTuple):
    """All are multiples of WIDTH but `points`, which is a power of two."""

    draws: int
    points: int  # for each draw
    anchor_points: int  # for the posterior mean


EFFORTS = (
    Effort(2048, 128, 2**17),
    Effort(1024, 64, 2**14),
    Effort(512, 32, 2**12),
    Effort(256, 32, 2**11),
    Effort(128, 32, 2**11),
)

# Work is in evaluations of Φ, which take about a nanosecond.
_WORK_BUDGET = 3e8
_MOST_CELLS = 2**24  # in any one array


def work(effort: Effort, known: Array, wanted: Array | int) -> float:
    """The work of rows with `known` answers, and `wanted` items in all."""
    products = known * (wanted - known / 2)
    per_point = 3 * known + (wanted - known) + products / 16
    per_draw = 12 * wanted + products * (3 + known / 3) / 16
    points = (effort.draws + WIDTH) * effort.points + effort.anchor_points
    return float(
        np.sum(effort.draws * per_draw + np.where(known, points, effort.draws) * per_point)
    )


def choose_effort(layout: Layout, known: Array, wanted: Array | int) -> Effort:
    for effort in EFFORTS:
        points = max(effort.draws * effort.points, effort.anchor_points)
        cells = max(effort.draws * layout.parameter_count, points * max(layout))
        if cells <= _MOST_CELLS and work(effort, known, wanted) <= _WORK_BUDGET:
            return effort
    return EFFORTS[-1]


class Estimate(NamedTuple):
    mean: Array  # (...)
    draws: Array  # (..., draws)


class _Blocks(NamedTuple):
    """Parameters with one draw in each lane."""

    coefficients: Array  # (blocks, items, terms, WIDTH)
    correlations: Array  # (blocks, pairs, WIDTH)
    points: int


class _Rows(NamedTuple):
    answers: Array
    orders: Array
    covariates: Array
    pooled: bool


class Integrator:
    """A posterior, laid out for GHK. `mean` is the mean of all the draws.

    In each method `answers` are int8 (..., items), and `covariates` (rows, terms).
    """

    def __init__(self, layout: Layout, draws: Draws, mean: Array, effort: Effort) -> None:
        self._coefficients, self._matrix = layout.coefficients(mean), layout.matrices(mean)
        subset = evenly_spaced(draws, effort.draws)
        centre = np.tile(subset.mean(axis=0, dtype=float).astype(subset.dtype), (WIDTH, 1))
        self._draws = _blocks(layout, np.concatenate([subset, centre]), effort.points)
        self._anchor = _blocks(layout, np.tile(mean, (WIDTH, 1)), effort.anchor_points // WIDTH)

    def chances(self, answers: Array, covariates: Array) -> Estimate:
        """Each unanswered item's probability given the row's answers: (rows, items)."""
        rows = self._ordered(answers, covariates)
        log_weights, anchors = _run(self._anchor, rows, predicts=True)
        weights = np.exp(log_weights - _log_mean(log_weights))
        anchor = (anchors * weights[:, None]).mean(axis=-1, keepdims=True)
        if self._anchor.points * WIDTH >= _CAREFUL_ANCHOR_POINTS:
            self._refine_rare(anchor, rows, _log_mean(log_weights))
        return _corrected(_run(self._draws, rows, predicts=True)[1], anchor)

    def event(self, cases: Array, given: Array, covariates: Array, *, pooled: bool) -> Estimate:
        """The probability that one of a row's disjoint `cases` holds, if its `given` answers do.

        `cases` is (cases, rows, items), and includes the `given` answers. If `pooled`, each row
        is about a random respondent from `covariates`; otherwise about its own row of them.
        """

        def log_probabilities(answers: Array) -> Array:
            rows = self._ordered(answers, covariates, pooled)
            anchor = _log_mean(_run(self._anchor, rows)[0].astype(float))
            return np.hstack([_run(self._draws, rows)[0], anchor])

        base = log_probabilities(given)
        total = np.zeros_like(base)
        for case in cases:
            total += np.exp(np.minimum(log_probabilities(case) - base, 1))
        return _corrected(total[:, :-1], total[:, -1:])

    def log_probabilities(self, answers: Array, covariates: Array) -> tuple[Array, Array]:
        """Of each row's answers, (rows, draws), and each row's error before its correction."""
        rows = self._ordered(answers, covariates)
        anchor = _log_mean(_run(self._anchor, rows)[0].astype(float))
        logs = _run(self._draws, rows)[0].reshape(len(answers), -1, WIDTH)
        corrected = (logs[:, :-1] - logs[:, -1:]).reshape(len(answers), -1) + anchor
        return corrected, logs[:, -1].std(axis=1)

    def _ordered(self, answers: Array, covariates: Array, pooled: bool = False) -> _Rows:
        typical = covariates.mean(axis=0) if pooled else covariates
        means = np.broadcast_to(_bounded(typical @ self._coefficients.T), answers.shape)
        orders = least_likely_first(answers, means.copy(), self._matrix)
        return _Rows(answers, orders, covariates, pooled)

    def _refine_rare(self, anchor: Array, rows: _Rows, log_given: Array) -> None:
        """Few points land where a rare item is picked, unless that pick is drawn first."""
        at, items = np.nonzero((anchor[..., 0] < _RARE) & (rows.answers == MISSING))
        if at.size:
            answers = rows.answers[at]
            answers[np.arange(len(at)), items] = 1
            blocks = self._anchor._replace(points=_RARE_POINTS // WIDTH)
            log_joint, _ = _run(blocks, self._ordered(answers, rows.covariates[at]))
            anchor[at, items] = np.exp(np.minimum(_log_mean(log_joint) - log_given[at], 0))


def log_probabilities(layout: Layout, draws: Draws, answers: Array, covariates: Array) -> Array:
    """(rows, draws): the probability of each row's whole pattern of answers, under every draw.

    Noise in a probability biases its reciprocal, on which leave-one-out rests. Nearly all of the
    noise is in a few unlikely patterns, so those are done again with more points.
    """
    padded = np.resize(draws, (-(-len(draws) // WIDTH) * WIDTH, draws.shape[1]))

    def integrated(rows: Array | slice, points: int, anchor_points: int) -> tuple[Array, Array]:
        effort = Effort(len(padded), points, anchor_points)
        integrator = Integrator(layout, padded, padded.mean(axis=0, dtype=float), effort)
        return integrator.log_probabilities(answers[rows], covariates[rows])

    first = (1, WIDTH) if layout.items == 1 else (_LIKELIHOOD_POINTS, _CAREFUL_ANCHOR_POINTS)
    logs, errors = integrated(slice(None), *first)
    noisiest = np.argsort(-errors)[: len(errors) // 4 + 1]
    if (noisy := noisiest[errors[noisiest] > _NOISY]).size:
        logs[noisy] = integrated(noisy, 8 * _LIKELIHOOD_POINTS, 4 * _CAREFUL_ANCHOR_POINTS)[0]
    return logs[:, : len(draws)]


def _run(blocks: _Blocks, rows: _Rows, *, predicts: bool = False) -> tuple[Array, Array]:
    """Log-probabilities (rows, draws), and if it `predicts`, chances (rows, items, draws)."""
    stop_if_cancelled()
    count, items = rows.answers.shape
    # One dimension is spare, to choose respondents. Rounding up lets requests share a sequence.
    dimensions = 8 * (items // 8 + 1)
    uniforms = _NO_POINTS if (rows.answers == MISSING).all() else _sobol(blocks.points, dimensions)
    means, uniforms = _means(blocks.coefficients, rows, uniforms)
    logs = np.empty((count, len(blocks.correlations), WIDTH), np.float32)
    chances = np.zeros((count, items * predicts, *logs.shape[1:]), np.float32)
    integrate(rows.answers, rows.orders, means, blocks.correlations, uniforms, logs, chances)
    return logs.reshape(count, -1), chances.reshape(*chances.shape[:2], logs[0].size)


def _blocks(layout: Layout, draws: Draws, points: int) -> _Blocks:
    lanes = draws.reshape(-1, WIDTH, layout.parameter_count)
    coefficients = np.moveaxis(layout.coefficients(lanes), 1, -1).astype(float, order="C")
    correlations = layout.correlations(lanes).mT.astype(np.float32, order="C")
    return _Blocks(coefficients, aligned(correlations), points)


def _means(coefficients: Array, rows: _Rows, uniforms: Array) -> tuple[Array, Array]:
    """The latents' means, and the uniforms that are left for their errors."""
    covariates = rows.covariates
    if (covariates == covariates[0]).all():
        means = np.tensordot(covariates[:1], coefficients, (1, 2))[:, :, None]
    elif rows.pooled:
        chosen = covariates[(uniforms[:, 0] * np.float64(len(covariates))).astype(int)]
        means = np.einsum("bikl,plk->bpil", coefficients, chosen, optimize=True)[None]
        uniforms = np.ascontiguousarray(uniforms[:, 1:])
    else:
        means = np.tensordot(covariates, coefficients, (1, 2))[:, :, None]
    return _bounded(means).astype(np.float32, order="C"), uniforms


def _bounded(means: Array) -> Array:
    bounded: Array = np.clip(means, -_LARGEST_MEAN, _LARGEST_MEAN)
    return bounded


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
    """`values` ends with a block at the draws' mean, which ought to equal `anchor`."""
    blocks = values.reshape(*values.shape[:-1], -1, WIDTH)
    draws, rough = blocks[..., :-1, :], blocks[..., -1:, :]
    mean = _shifted(draws.mean(axis=(-2, -1)), rough.mean(axis=(-2, -1)), anchor[..., 0])
    return Estimate(mean, _shifted(draws, rough, anchor[..., None]).reshape(*mean.shape, -1))


def _shifted(values: Array, rough: Array, precise: Array) -> Array:
    """Take away the relative error in `rough`, which says little about far larger values."""
    share: Array = np.minimum(values, _MOST_LEVERAGE * rough)
    share *= (precise - rough) / (rough + np.finfo(rough.dtype).tiny ** 0.8)
    share += values
    return share.clip(0, 1, out=share)


class DistinctRows(NamedTuple):
    covariates: Array
    answers: Array
    positions: Array  # of each row sent, among these


def distinct_rows(covariates: Array, answers: Array) -> DistinctRows:
    joined = np.hstack([np.ascontiguousarray(covariates).view(np.int8), answers])
    keys = np.ascontiguousarray(joined).view(f"V{joined.shape[1]}").ravel()
    _, first, positions = np.unique(keys, return_index=True, return_inverse=True)
    return DistinctRows(covariates[first], np.ascontiguousarray(answers[first]), positions)
