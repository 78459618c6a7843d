"""Each parameter's moments, their Monte Carlo error, its credible interval and Geweke's score."""

import math
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from sampler.diagnostics.effective_size import centre, effective_size
from sampler.diagnostics.series import FEWEST_DRAWS, by_parameter, split_chains
from sampler.protocol import Array, Draws

IntervalKind: TypeAlias = Literal["hdi", "eti"]
GEWEKE_DRAWS = 100  # fewer leave too short a first tenth to estimate its autocorrelation


class Moments(NamedTuple):
    mean: Array
    sd: Array
    mcse: Array  # sd / √ESS, with the ESS of the split chains' own values


def moments(draws: Draws) -> Moments:
    """Describe each parameter of (chains, draws, parameters), summing in float64."""
    with np.errstate(invalid="ignore"):
        return Moments(*by_parameter(_describe, draws))


def _describe(series: Array) -> Array:
    rows = series.reshape(len(series), -1)
    first = rows[:, 0].copy()
    rows -= first[:, None]  # so that a constant has an sd of exactly zero
    shift = rows.mean(axis=1)
    rows -= shift[:, None]
    sd = np.sqrt(np.einsum("ij,ij->i", rows, rows) / (rows.shape[1] - 1))
    is_long = series.shape[2] >= FEWEST_DRAWS
    size = effective_size(centre(split_chains(series))) if is_long else np.nan
    return np.array([first + shift, sd, np.where(sd > 0, sd / np.sqrt(size), np.nan)])


def interval(samples: Array, level: float, kind: IntervalKind = "hdi") -> tuple[Array, Array]:
    """The lower and upper ends, along axis 0. Both are NaN where a sample is."""
    _, lower, upper = median_and_interval(samples, level, kind)
    return lower, upper


def median_and_interval(samples: Array, level: float, kind: IntervalKind = "hdi") -> Array:
    """(samples, ...) to (3, ...): the median, the lower end and the upper end, from one sort."""
    if len(samples) == 0:
        return np.full((3, *samples.shape[1:]), np.nan)

    def describe(rows: Array) -> Array:
        rows.sort()
        ends = _narrowest(rows, level) if kind == "hdi" else _equal_tails(rows, level)
        return np.where(np.isnan(rows[:, -1]), np.nan, [_quantile(rows, 0.5), *ends])

    with np.errstate(invalid="ignore"):
        described = by_parameter(describe, samples.reshape(len(samples), -1))
    return described.reshape(3, *samples.shape[1:])


def _narrowest(ordered: Array, level: float) -> tuple[Array, Array]:
    rows, count = np.arange(len(ordered)), ordered.shape[1]
    span = min(math.floor(level * count), count - 1)
    first = np.argmin(ordered[:, span:] - ordered[:, : count - span], axis=1)
    return ordered[rows, first], ordered[rows, first + span]


def _equal_tails(ordered: Array, level: float) -> tuple[Array, Array]:
    return _quantile(ordered, (1 - level) / 2), _quantile(ordered, (1 + level) / 2)


def _quantile(ordered: Array, probability: float) -> Array:
    position = probability * (ordered.shape[1] - 1)
    below, above = ordered[:, math.floor(position)], ordered[:, math.ceil(position)]
    return np.where(below == above, below, below + (above - below) * (position % 1))


def geweke_z(draws: Draws) -> Array:
    """(chains, draws, parameters) to z-scores, (chains, parameters).

    z = (early mean − late mean) / √(early MCSE² + late MCSE²).
    """
    chains, count, parameters = draws.shape
    if count < GEWEKE_DRAWS:
        return np.full((chains, parameters), np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        early_mean, early_variance = by_parameter(_mean_and_variance, draws[:, : count // 10])
        late_mean, late_variance = by_parameter(_mean_and_variance, draws[:, -(count // 2) :])
        variance = early_variance + late_variance
        return np.where(variance > 0, (early_mean - late_mean) / np.sqrt(variance), np.nan)


def _mean_and_variance(series: Array) -> Array:
    """Each chain's mean and that mean's variance: (2, chains, parameters)."""
    parameters, chains, draws = series.shape
    means = series.mean(axis=2)
    centred = centre(series.reshape(-1, 1, draws))
    variances = centred.within / effective_size(centred)
    return np.array([means.T, variances.reshape(parameters, chains).T])
