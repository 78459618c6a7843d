"""The sets of items that cover the most of a simulated population, which is held as bits."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from sampler.cancellation import stop_if_cancelled
from sampler.compiled.jit import kernel
from sampler.probit.posterior import MISSING
from sampler.protocol import Array

_MOST_EXHAUSTIVE_ENTRIES = 4_000_000  # sets × their size
_BEAM_WIDTH = 20


class Shortlist(NamedTuple):
    sets: Array  # (sets, size) of item numbers, best first
    is_exhaustive: bool


def shortlist_sets(
    picked: Array, included: Array, candidates: Array, extra: int, count: int
) -> Shortlist:
    """The best `count` ways to add `extra` of the `candidates` to the `included` items.

    `picked` is boolean, (items, respondents), with respondents in whole words of 64.
    """
    bits = np.packbits(picked, axis=1).view(np.uint64)
    missed = ~bits[candidates] & ~np.bitwise_or.reduce(bits[included], axis=0)
    is_exhaustive = math.comb(len(candidates), extra) * extra <= _MOST_EXHAUSTIVE_ENTRIES
    search = _try_all if is_exhaustive else _greedy_with_swaps
    added = candidates[search(missed, extra, count)]
    sets = np.hstack([np.tile(included, (len(added), 1)), added])
    return Shortlist(np.sort(sets, axis=1), is_exhaustive)


def observed_reach(answers: Array, sets: Array) -> Array:
    """The share who picked from each set, of those who answered all of it. NaN if nobody did."""
    items, positions = np.unique(sets, return_inverse=True)
    columns = np.full((len(items), math.ceil(len(answers) / 64) * 64), MISSING, np.int8)
    columns[:, : len(answers)] = answers[:, items].T
    answered, missed = (
        count_in_all(np.packbits(is_counted, axis=1).view(np.uint64), positions)
        for is_counted in (columns != MISSING, columns == 0)
    )
    shares: Array = 1 - missed / np.where(answered, answered, np.nan)
    return shares


def _try_all(missed: Array, size: int, count: int) -> Array:
    entries = itertools.chain.from_iterable(itertools.combinations(range(len(missed)), size))
    sets = np.fromiter(entries, np.int64).reshape(math.comb(len(missed), size), size)
    return _best(missed, sets, count)


def _greedy_with_swaps(missed: Array, size: int, count: int) -> Array:
    """Grow a beam of sets an item at a time; then swap one item of the best while that helps."""
    best = np.empty((1, 0), np.int64)
    for _ in range(size):
        best = _best(missed, _grown(best[:_BEAM_WIDTH], len(missed)), count)
    while True:
        leader = best[0]
        shrunk = np.array([np.delete(leader, position) for position in range(size)])
        best = _best(
            missed, np.unique(np.vstack([best, _grown(shrunk, len(missed))]), axis=0), count
        )
        if np.array_equal(best[0], leader):
            return best


def _grown(sets: Array, items: int) -> Array:
    """Every distinct way to add one item to one of `sets`."""
    rows, added = np.nonzero((sets[:, :, None] != np.arange(items)).all(axis=1))
    return np.unique(np.sort(np.column_stack([sets[rows], added]), axis=1), axis=0)


def _best(missed: Array, sets: Array, count: int) -> Array:
    stop_if_cancelled()
    missed_by_all = count_in_all(missed, np.ascontiguousarray(sets))
    return sets[np.argsort(missed_by_all, kind="stable")[:count]]


@kernel
def count_in_all(bits: Array, sets: Array) -> Array:
    """For each set of rows of `bits`, how many bits all of them have."""
    words = bits.shape[1]
    counts = np.empty(len(sets), np.int64)
    common = np.empty(words, np.uint64)
    for index in range(len(sets)):
        for word in range(words):
            common[word] = ~np.uint64(0)
        for position in range(sets.shape[1]):
            row = sets[index, position]
            for word in range(words):
                common[word] &= bits[row, word]
        total = np.uint64(0)
        for word in range(words):
            total += _bit_count(common[word])
        counts[index] = total
    return counts


@kernel
def _bit_count(word: np.uint64) -> np.uint64:
    """Sums of 2, 4 and 8 bits, then of the bytes: a form that compiles to one instruction."""
    word = word - ((word >> np.uint64(1)) & np.uint64(0x5555555555555555))
    twos = np.uint64(0x3333333333333333)
    word = (word & twos) + ((word >> np.uint64(2)) & twos)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (word * np.uint64(0x0101010101010101)) >> np.uint64(56)
