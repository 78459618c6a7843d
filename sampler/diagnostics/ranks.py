"""Normal scores of ranks, and of the ranks of distances from the median, from one sort."""

import functools

import numpy as np
from scipy.special import ndtri

from sampler.compiled.jit import kernel
from sampler.protocol import Array

_ALL_BUT_SIGN = 2**63 - 1


def sort_with_order(rows: Array) -> tuple[Array, Array]:
    """Each float64 row sorted, and where each sorted value came from.

    Sorting integers that hold a value's leading bits and its position is several times as fast as
    `argsort`. The rare row whose values differ only in the bits given up is sorted again.
    """
    position_mask = (1 << rows.shape[1].bit_length()) - 1
    keys = np.empty(rows.shape, np.int64)
    _pack(rows.view(np.int64), position_mask, keys)
    keys.sort()
    order, ordered = np.empty(rows.shape, np.uint32), np.empty(rows.shape)
    _unpack(rows, position_mask, keys, order, ordered)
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
    count = ordered.shape[1]
    distances = ordered - (ordered[:, (count - 1) // 2, None] + ordered[:, count // 2, None]) / 2
    # Floats with no sign compare as their bits do, and integers compare sooner.
    bits = np.abs(distances, out=distances).view(np.int64)
    merged, merged_order = np.empty_like(bits), np.empty_like(order)
    _merge_inwards(bits, order, merged, merged_order)
    return merged.view(np.float64), merged_order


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
def _unpack(rows: Array, position_mask: int, keys: Array, order: Array, ordered: Array) -> None:
    for row in range(rows.shape[0]):
        for rank in range(rows.shape[1]):
            position = np.uint32(keys[row, rank] & position_mask)
            order[row, rank] = position
            ordered[row, rank] = rows[row, position]


@kernel
def _scatter_scores(ordered: Array, order: Array, table: Array, scores: Array) -> None:
    rows, count = ordered.shape
    for row in range(rows):
        values, positions, scattered = ordered[row], order[row], scores[row]
        for rank in range(count):
            scattered[positions[rank]] = table[2 * rank]
        first = last = -1
        for rank in range(count - 1):
            if values[rank] == values[rank + 1] and rank > last:
                first, last = rank, rank + 1
                while last + 1 < count and values[last + 1] == values[first]:
                    last += 1
                for tied in range(first, last + 1):
                    scattered[positions[tied]] = table[first + last]


@kernel
def _merge_inwards(distances: Array, order: Array, merged: Array, merged_order: Array) -> None:
    """Sort rows that fall and then rise: the largest value left is always at one end.

    Which end is unpredictable, so there is no branch. Unsigned positions need no test for wrapping.
    """
    rows, count = distances.shape
    for row in range(rows):
        low, high = np.uint64(0), np.uint64(count - 1)
        for rank in range(count - 1, -1, -1):
            is_low = np.uint64(distances[row, low] > distances[row, high])
            taken = high - is_low * (high - low)
            merged[row, np.uint64(rank)] = distances[row, taken]
            merged_order[row, np.uint64(rank)] = order[row, taken]
            low += is_low
            high += is_low - np.uint64(1)
