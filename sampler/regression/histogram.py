"""One-dimensional densities as fine histograms, which moves propose from.

The last axis runs over a sorted grid. A histogram only shapes proposals, so its error costs
efficiency and never exactness.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sampler.compiled.jit import subroutine
from sampler.protocol import Array

_ROUNDS = 24
_PARTS = np.linspace(0, 1, 9)[1:-1]
_MASS_ERROR = 0.003
_MOST_PEAKS = 32
_LEAST_VARIANCE = 1e-200  # that of a spike at zero would underflow


class Histograms(NamedTuple):
    edges: Array  # (histograms, points)
    cumulative: Array  # the mass below each edge
    log_heights: Array  # of the cell above each edge


def refine(log_density: Callable[[Array], Array], points: Array) -> tuple[Array, Array]:
    """A grid that resolves the mass, its edges and every peak, and the log-density on it."""
    points = np.unique(points)
    values = log_density(points)
    for _ in range(_ROUNDS):
        cells = np.flatnonzero(_coarse_cells(points, values))
        inner = points[cells, None] + (points[cells + 1] - points[cells])[:, None] * _PARTS
        merged, order = np.unique(np.append(points, inner), return_index=True)
        if len(merged) == len(points):
            break
        points, values = merged, np.append(values, log_density(inner.ravel()))[order]
    return points, values


@np.errstate(invalid="ignore")
def _coarse_cells(points: Array, values: Array) -> Array:
    mass = cell_masses(points, values)
    steps = np.diff(values)
    coarse: Array = mass * np.minimum(np.abs(steps), 1) > _MASS_ERROR
    ends = np.maximum(values[:-1], values[1:])
    coarse |= np.isinf(steps) & (ends > values.max() - 100) & (np.diff(points) > 1e-100)
    rise, fall = np.append(0, steps), np.append(-steps, 0)
    peaks = np.flatnonzero((rise >= 0) & (fall >= 0) & (rise + fall > 0.1))
    peaks = peaks[np.argsort(-values[peaks])[:_MOST_PEAKS]]
    coarse[np.maximum(peaks - 1, 0)] = coarse[np.minimum(peaks, len(steps) - 1)] = True
    return coarse


@np.errstate(divide="ignore", invalid="ignore")
def log_heights(points: Array, values: Array) -> Array:
    """Each cell's normalised log-density: that of the mean of its two ends."""
    values = values - values.max(axis=-1, keepdims=True)  # or huge ones would swallow the widths
    heights = np.logaddexp(values[..., :-1], values[..., 1:])
    masses = heights + np.log(np.diff(points))
    top = masses.max(axis=-1, keepdims=True)
    normalised: Array = heights - top - np.log(np.exp(masses - top).sum(axis=-1, keepdims=True))
    return normalised


@np.errstate(divide="ignore", invalid="ignore")
def _masses(points: Array, heights: Array) -> Array:
    masses: Array = np.exp(heights + np.log(np.diff(points)))
    return masses


def cell_masses(points: Array, values: Array) -> Array:
    return _masses(points, log_heights(points, values))


def quantiles(points: Array, values: Array, levels: list[float]) -> Array:
    cumulative = np.append(0, np.cumsum(cell_masses(points, values)))
    return np.interp(levels, cumulative, points)


def moments(points: Array, values: Array) -> tuple[Array, Array]:
    """Each row's mean and variance, with the outer 0.1% drawn in so that both always exist."""
    mass = cell_masses(points, values)
    below = np.cumsum(mass, axis=-1)
    low = np.take_along_axis(points, (below > 0.0005).argmax(axis=-1)[:, None], axis=-1)
    high = np.take_along_axis(points, (below > 0.9995).argmax(axis=-1)[:, None] + 1, axis=-1)
    edges = np.clip(points, low, high)
    widths = np.diff(edges)
    middles = edges[:, :-1] + widths / 2
    mean = np.vecdot(mass, middles)
    between = np.vecdot(mass, (middles - mean[:, None]) ** 2)
    within = np.vecdot(mass, widths**2) / 12 + np.spacing(mean) ** 2
    return mean, np.maximum(between, within + _LEAST_VARIANCE)


def stack_padded(rows: list[Array]) -> Array:
    """Rows of one length, made by repeating each one's last entry."""
    length = max(map(len, rows))
    return np.array([np.append(row, np.full(length - len(row), row[-1])) for row in rows])


def pack(grids: list[Array], heights: list[Array]) -> Histograms:
    edges = stack_padded(grids)
    padded = stack_padded([np.append(row, -np.inf) for row in heights])
    cumulative = np.zeros_like(edges)
    np.cumsum(_masses(edges, padded[:, :-1]), axis=1, out=cumulative[:, 1:])
    return Histograms(edges, cumulative / cumulative[:, -1:], padded)


@subroutine
def _last_not_above(table: Array, row: int, value: float) -> int:
    position, remaining = 0, table.shape[1]
    while remaining > 1:
        half = remaining >> 1
        position += half * (table[row, position + half] <= value)
        remaining -= half
    return position


@subroutine
def draw(histograms: Histograms, row: int, generator: np.random.Generator) -> float:
    cell = _last_not_above(histograms.cumulative, row, generator.random())
    cell = min(cell, histograms.edges.shape[1] - 2)
    low, high = histograms.edges[row, cell], histograms.edges[row, cell + 1]
    return float(low + generator.random() * (high - low))


@subroutine
def log_height(histograms: Histograms, row: int, value: float) -> float:
    if not value >= histograms.edges[row, 0]:
        return -math.inf
    return float(histograms.log_heights[row, _last_not_above(histograms.edges, row, value)])
