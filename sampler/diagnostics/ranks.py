"""Normal scores of ranks, and of the ranks of distances from the median, from one sort."""

import functools

import numpy as np
from scipy.special import ndtri

from sampler.jit import kernel
from sampler.protocol import Array

_ALL_BUT_SIGN = 2**63 - 1


def sort_with_order(rows: Array) -> tuple[Array, Array]:
    """Each float64 row sorted, and where each sorted value came from.

    Sorting integers that hold a value's leading bits and its position is several times as fast as
    `argsort`. The rare row whose values differ only in the bits given up is sorted again.
    """
    position_mask = (1 << rows.shape[1].bit_length()) - 1
    order, ordered = np.empty(rows.shape, np.int64), np.empty(rows.shape)
    _pack(rows.view(np.int64), position_mask, order)
    order.sort()
    _unpack(rows, position_mask, order, ordered)
    for row in np.flatnonzero((ordered[:, 1:] < ordered[:, :-1]).any(axis=1)):
        order[row] = np.argsort(rows[row])
        ordered[row] = rows[row, order[row]]
    return ordered, order


def normal_scores(ordered: Array, order: Array) -> Array:
    """The normal scores of the rows that `sort_with_order` was given. Ties share their rank."""
    scores = np.empty_like(ordered)
    _scatter_scores(ordered, order, _score_table(order.shape[1]), scores)
    return scores


def fold(ordered: Array, order: Array) -> tuple[Array, Array]:
    """What `sort_with_order` would give for each value's distance from its row's median."""
    distances, folded_order = np.empty_like(ordered), np.empty_like(order)
    _merge_inwards(ordered, order, distances, folded_order)
    return distances, folded_order


@functools.lru_cache(maxsize=2)
def _score_table(count: int) -> Array:
    """Blom's score for each whole and half rank. Ties from i to j, counted from 0, get [i + j]."""
    lower_half = ndtri((np.arange(count) / 2 + 5 / 8) / (count + 1 / 4))
    return np.concatenate([lower_half, -lower_half[-2::-1]])


@kernel
def _pack(bits: Array, position_mask: int, keys: Array) -> None:
    for row in range(bits.shape[0]):
        for position in range(bits.shape[1]):
            value = bits[row, position]
            rising = value ^ ((value >> 63) & _ALL_BUT_SIGN)  # negative floats count downwards
            keys[row, position] = (rising & ~position_mask) | position


@kernel
def _unpack(rows: Array, position_mask: int, keys: Array, ordered: Array) -> None:
    for row in range(rows.shape[0]):
        for rank in range(rows.shape[1]):
            position = keys[row, rank] & position_mask
            keys[row, rank] = position
            ordered[row, rank] = rows[row, position]


@kernel
def _scatter_scores(ordered: Array, order: Array, table: Array, scores: Array) -> None:
    rows, count = ordered.shape
    for row in range(rows):
        first = 0
        for last in range(count):
            if last + 1 < count and ordered[row, last + 1] == ordered[row, last]:
                continue
            score = table[first + last]
            scores[row, order[row, last]] = score
            while first < last:
                scores[row, order[row, first]] = score
                first += 1
            first = last + 1


@kernel
def _merge_inwards(ordered: Array, order: Array, distances: Array, folded_order: Array) -> None:
    """The farthest value left is always at one end. No branch: which end is unpredictable."""
    rows, count = ordered.shape
    for row in range(rows):
        median = (ordered[row, (count - 1) // 2] + ordered[row, count // 2]) / 2
        low, high = 0, count - 1
        for rank in range(count - 1, -1, -1):
            below, above = median - ordered[row, low], ordered[row, high] - median
            is_low = below > above
            distances[row, rank] = below if is_low else above
            folded_order[row, rank] = order[row, high + is_low * (low - high)]
            low += is_low
            high += is_low - 1
