"""Rank-normalised split R-hat, and bulk and tail ESS (Vehtari and others, 2021)."""

from typing import NamedTuple

import numpy as np

from sampler.diagnostics.effective_size import Centred, centre, effective_size
from sampler.diagnostics.ranks import fold, normal_scores, sort_with_order
from sampler.diagnostics.series import FEWEST_DRAWS, by_parameter, split_chains, varies
from sampler.protocol import Array, Draws

_TAILS = np.array([0.05, 0.95])


class Convergence(NamedTuple):
    """One value for each parameter: NaN if it is constant, not finite, or has too few draws."""

    ess_bulk: Array
    ess_tail: Array
    rhat: Array


def convergence(draws: Draws) -> Convergence:
    """Diagnose (chains, draws, parameters). One chain is enough: its halves are compared."""
    if draws.shape[1] < FEWEST_DRAWS:
        return Convergence(*np.full((3, draws.shape[2]), np.nan))
    with np.errstate(divide="ignore", invalid="ignore"):
        return Convergence(*by_parameter(_diagnose, draws))


def compile_kernels() -> None:
    """Compile every kernel of this package."""
    convergence(np.arange(8.0).reshape(1, 8, 1))


def _diagnose(series: Array) -> Array:
    halves = split_chains(series)
    ordered, order = sort_with_order(halves.reshape(len(series), -1))
    bulk = _centred_scores(ordered, order, halves.shape)
    folded = _centred_scores(*fold(ordered, order), halves.shape)
    rhat = np.sqrt(np.fmax(bulk.pooled / bulk.within, folded.pooled / folded.within))
    if halves.size < series.size:  # the tails' quantiles count the middle draws too
        ordered = np.sort(series.reshape(len(series), -1))
    results = [effective_size(bulk), _tail_size(halves, ordered), rhat]
    return np.where(varies(ordered[:, [0, -1]]), results, np.nan)


def _centred_scores(ordered: Array, order: Array, shape: tuple[int, ...]) -> Centred:
    return centre(normal_scores(ordered, order).reshape(shape))


def _tail_size(halves: Array, ordered: Array) -> Array:
    """The smaller ESS of the two indicators that a draw is at or below a tail's quantile."""
    quantiles = ordered[:, ((ordered.shape[1] - 1) * _TAILS).astype(int)]
    lower, upper = (
        effective_size(centre((halves <= quantile[:, None, None]).astype(np.float64)))
        for quantile in quantiles.T
    )
    smaller: Array = np.minimum(lower, upper)
    return smaller
