"""Draws as series: laid out by parameter, split, thinned, and their autocorrelations."""

from collections.abc import Callable

import numpy as np

from sampler.protocol import Array, Draws

FEWEST_DRAWS = 4  # two for each half of a chain

_READ_CELLS = 2**20  # wide enough to use whole cache lines of the draws
_WORK_CELLS = 2**15  # small enough for the working arrays to stay in cache


def by_parameter(statistic: Callable[[Array], Array], draws: Draws) -> Array:
    """Apply `statistic` to a few parameters at a time, and join the results on their last axis.

    `draws` is (..., parameters). `statistic` gets a float64 copy, (parameters, ...), to use up.
    """
    parameters = draws.shape[-1]
    if parameters == 0:
        return statistic(np.zeros((1, *draws.shape[:-1])))[..., :0]
    length = max(1, draws.size // parameters)
    read, work = max(1, _READ_CELLS // length), max(1, _WORK_CELLS // length)
    results = []
    for start in range(0, parameters, read):
        block = np.moveaxis(np.ascontiguousarray(draws[..., start : start + read]), -1, 0)
        for first in range(0, len(block), work):
            results.append(statistic(block[first : first + work].astype(np.float64, order="C")))
    return np.concatenate(results, axis=-1)


def split_chains(series: Array) -> Array:
    """Make each chain's halves chains of their own, without an odd chain's middle draw."""
    parameters, chains, draws = series.shape
    if draws % 2:
        series = np.delete(series, draws // 2, axis=2)
    return series.reshape(parameters, 2 * chains, draws // 2)


def varies(series: Array) -> Array:
    """Which parameters are finite throughout, and not constant."""
    rows = series.reshape(len(series), -1)
    lowest, highest = rows.min(axis=1), rows.max(axis=1)
    is_varied: Array = np.isfinite(lowest) & np.isfinite(highest) & (lowest < highest)
    return is_varied


def evenly_spaced(values: Array, count: int) -> Array:
    """Exactly `count` entries along axis 0, with repeats if there are too few."""
    return values[(2 * np.arange(count) + 1) * len(values) // (2 * count)]


def at_most(values: Array, count: int) -> Array:
    """Up to `count` evenly spaced entries along axis 0."""
    return values if len(values) <= count else evenly_spaced(values, count)


def autocovariance(series: Array) -> Array:
    """Along the last axis, each lag's sum divided by the series' whole length."""
    from scipy import fft

    length = series.shape[-1]
    padded = fft.next_fast_len(2 * length, real=True)
    shifted = series - series[..., :1]  # so that a constant centres to exactly zero
    spectrum = fft.rfft(shifted - shifted.mean(axis=-1, keepdims=True), padded)
    sums = fft.irfft(spectrum.real**2 + spectrum.imag**2, padded)
    covariances: Array = sums[..., :length] / length
    return covariances


def autocorrelation(draws: Draws) -> Array:
    """(chains, draws, parameters) to each chain's autocorrelation, (chains, lags, parameters)."""
    with np.errstate(invalid="ignore"):
        covariances = autocovariance(draws.swapaxes(1, 2).astype(np.float64, order="C"))
        correlations: Array = covariances / covariances[..., :1]
    return correlations.swapaxes(1, 2)
