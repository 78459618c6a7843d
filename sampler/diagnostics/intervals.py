"""Credible intervals: the narrowest (highest density), or the one with equal tails."""

import math
from typing import Literal, TypeAlias

import numpy as np

from sampler.diagnostics.series import by_parameter
from sampler.protocol import Array

IntervalKind: TypeAlias = Literal["hdi", "eti"]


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
