"""Bounded subsets of draws, rows and items, so that a result's cost does not grow with the run."""

import numpy as np

from sampler.probit.layout import Layout
from sampler.protocol import Array


def evenly_spaced(values: Array, count: int) -> Array:
    """Exactly `count` entries along axis 0, with repeats if there are too few."""
    return values[(2 * np.arange(count) + 1) * len(values) // (2 * count)]


def at_most(values: Array, count: int) -> Array:
    """Up to `count` evenly spaced entries along axis 0."""
    return values if len(values) <= count else evenly_spaced(values, count)


def parameters_of(layout: Layout, items: Array) -> Array:
    """The columns of a draw that make up the model of these items alone, which are in order."""
    first, second = layout.pairs
    is_kept = np.isin(np.arange(layout.items), items)
    return np.flatnonzero(np.append(is_kept.repeat(layout.terms), is_kept[first] & is_kept[second]))
