"""Effective sample size, by Geyer's (1992) initial monotone sequence over several chains."""

import math
from typing import NamedTuple

import numpy as np

from sampler.compiled.jit import kernel, vector_kernel
from sampler.diagnostics.series import autocovariance
from sampler.protocol import Array

_DIRECT_LAGS = 200  # about as many as cost one Fourier transform
_UNFINISHED = -1.0


class Centred(NamedTuple):
    """Series of several chains, each chain less its mean."""

    deviations: Array  # (series, chains, draws)
    within: Array  # the chains' mean variance
    pooled: Array  # the variance that also counts the distance between the chains


def centre(series: Array) -> Centred:
    """Centre contiguous float64 (series, chains, draws) in place."""
    within, pooled = np.empty((2, len(series)))
    _centre(series, within, pooled)
    return Centred(series, within, pooled)


def effective_size(centred: Centred) -> Array:
    """One size for each series. A constant series counts all of its draws."""
    deviations, within, pooled = centred
    sizes = np.empty(len(deviations))
    _effective_sizes(deviations, within, pooled, np.empty(0), sizes)
    for row in np.flatnonzero(sizes == _UNFINISHED):
        one = slice(row, row + 1)
        covariances = autocovariance(deviations[row]).mean(axis=0)
        _effective_sizes(deviations[one], within[one], pooled[one], covariances, sizes[one])
    return sizes


@vector_kernel
def _centre(series: Array, within: Array, pooled: Array) -> None:
    count, chains, draws = series.shape
    for row in range(count):
        squares = grand_mean = between = 0.0
        for chain in range(chains):
            first = series[row, chain, 0]
            total = 0.0
            for draw in range(draws):
                total += series[row, chain, draw] - first
            mean = first + total / draws
            for draw in range(draws):
                deviation = series[row, chain, draw] - mean
                series[row, chain, draw] = deviation
                squares += deviation * deviation
            step = mean - grand_mean
            grand_mean += step / (chain + 1)
            between += step * (mean - grand_mean)
        within[row] = squares / (chains * (draws - 1))
        pooled[row] = squares / (chains * draws) + (between / (chains - 1) if chains > 1 else 0.0)


@vector_kernel
def _covariance_pair(deviations: Array, lag: int) -> tuple[float, float]:
    """The chains' mean autocovariances at `lag` and the next, in one pass."""
    chains, draws = deviations.shape
    even = odd = 0.0
    for chain in range(chains):
        early, late = deviations[chain], deviations[chain, lag:]
        last = draws - lag - 1
        for draw in range(last):
            even += early[draw] * late[draw]
            odd += early[draw] * late[draw + 1]
        even += early[last] * late[last]
    return even / deviations.size, odd / deviations.size


@kernel
def _effective_sizes(
    deviations: Array, within: Array, pooled: Array, covariances: Array, sizes: Array
) -> None:
    """Sum pairs of autocorrelations while they are positive, holding each to the one before.

    With no `covariances` given, each is computed as it is needed, up to `_DIRECT_LAGS`.
    """
    count, chains, draws = deviations.shape
    for row in range(count):
        total, pair, even = 0.0, math.inf, 1.0
        for lag in range(0, draws - 1, 2):
            if len(covariances):
                even, odd = covariances[lag], covariances[lag + 1]
            elif lag < _DIRECT_LAGS:
                even, odd = _covariance_pair(deviations[row], lag)
            else:
                total = math.nan
                break
            even = 1 - (within[row] - even) / pooled[row] if lag else 1.0
            odd = 1 - (within[row] - odd) / pooled[row]
            if lag >= draws - 4 or not even + odd > 0:
                if even < 0 and even + odd < 0:
                    even = 0.0
                break
            pair = even + odd if even + odd < pair else pair
            total += pair
        time, shortest = 2 * total - 1 + even, 1 / math.log10(chains * draws)
        if pooled[row] == 0:
            sizes[row] = chains * draws
        elif math.isnan(total):
            sizes[row] = _UNFINISHED
        else:
            sizes[row] = chains * draws / (shortest if time < shortest else time)
