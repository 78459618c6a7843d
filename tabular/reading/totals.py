"""Find rows that sum up others. A label such as `Total` may be a brand's, so the numbers decide."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sampler.protocol import Array
from tabular.messages import Note
from tabular.reading import summary_words as words
from tabular.reading import tallies
from tabular.reading.cells import (
    Cells,
    are_distinct,
    are_empty,
    by_row,
    coded,
    first_place,
    is_text,
    numbers_of,
    positions_of,
)
from tabular.reading.dataset import Dataset
from tabular.reading.numbers import matches, parsed

_FEWEST_ROWS = 6  # with fewer, a row may well equal the others' sum by chance
_LABEL_COLUMNS = 3
_NUMBER_COLUMNS = 30
_LAST_ROWS = 20
_MOST_UNKNOWN_LABELS = 3
_CHECKS = {words.NAMES_A_SUM: tallies.are_subtotals, words.NAMES_A_MEAN: tallies.are_group_means}


class Totals(NamedTuple):
    rows: Array | None  # flags for those to leave out, unless it is only a suspicion
    message: str

    @property
    def note(self) -> Note:
        return Note(code="total_row", message=self.message)


def find_totals(dataset: Dataset) -> Totals | None:
    labels = {
        name: cells
        for name, cells in itertools.islice(dataset.cells.items(), _LABEL_COLUMNS)
        if is_text(cells) and matches(cells.dictionary, words.ANY_LABEL).any()
    }
    with np.errstate(all="ignore"):
        return (
            _subtotals(dataset, labels, is_lone=False)
            or _last_block(dataset, labels)
            or _subtotals(dataset, labels, is_lone=True)
            or _unlabelled_sum(dataset)
            or _unconfirmed_label(dataset, labels)
        )


def _numbers(dataset: Dataset) -> Iterator[Cells]:
    for cells in itertools.islice(dataset.cells.values(), _NUMBER_COLUMNS):
        if is_text(cells):
            if matches(cells.dictionary[:100], r"^[-+]?\d*\.?\d+$").mean() >= 0.5:
                yield coded(parsed(cells.dictionary), positions_of(cells))
        elif numbers_of(cells[:1]).dtype.kind != "b":
            yield cells


def _subtotals(
    dataset: Dataset, labels: dict[str, pa.DictionaryArray], is_lone: bool
) -> Totals | None:
    for pattern, are_confirmed in _CHECKS.items():
        is_labelled, places = np.zeros(dataset.rows, bool), []
        for name, cells in labels.items():
            if (found := by_row(cells, matches(cells.dictionary, pattern))).any():
                is_labelled |= found
                places.append(first_place(name, cells, found))
        is_meant = places and (is_labelled.sum() == 1) == is_lone
        if is_meant and are_confirmed(_numbers(dataset), is_labelled):
            return Totals(
                is_labelled,
                f"Left out rows of totals or means ({is_labelled.sum():,}), such as {places[0]}; "
                "data rows are counted without them.",
            )
    return None


def _last_block(dataset: Dataset, labels: dict[str, pa.DictionaryArray]) -> Totals | None:
    """Rows at the end with a statistic's name or with no id, and a few with unknown names."""
    offset = max(dataset.rows - _LAST_ROWS, 0)
    is_named = np.zeros(dataset.rows - offset, bool)
    for cells in labels.values():
        texts = cells[offset:].dictionary_decode()
        is_label = matches(texts, words.ANY_LABEL) & ~matches(texts, "(?i)^sub")
        is_named |= is_label & (len(texts.filter(is_label).unique()) == is_label.sum())
    marked = offset + np.flatnonzero(is_named | _lack_ids(dataset, offset))
    for at, start in enumerate(marked.tolist()):
        # `Min` may come before the mean, but a row that only lacks its id must speak for itself.
        has_name, unknown = is_named[start - offset], dataset.rows - start - len(marked[at:])
        is_block = unknown <= (_MOST_UNKNOWN_LABELS if has_name else 0)
        rows = marked[at:] if has_name else marked[at : at + 1]
        if is_block and tallies.holds_statistics(_numbers(dataset), start, rows):
            message = f"Left out data row {start + 1:,} and any after it, which sum up those above."
            return Totals(np.arange(dataset.rows) >= start, message)
    return None


def _lack_ids(dataset: Dataset, offset: int) -> Array:
    """Which rows from `offset` on are blank in a first column that holds ids until then."""
    first = next(iter(dataset.cells.values()))
    flags = are_empty(first[offset:])
    return flags & are_distinct(first[: offset + flags.argmax()]) if flags.any() else flags


def _unlabelled_sum(dataset: Dataset) -> Totals | None:
    """The row goes if several columns agree that it is a total. If only one does, say so."""
    ends = {"last": dataset.rows - 1, "first": 0} if dataset.rows >= _FEWEST_ROWS else {}
    for end, row in ends.items():
        sums = tallies.count_sums(_numbers(dataset), row)
        if sums > 1:
            message = f"Left out the {end} row, which is the sum of the others."
            return Totals(np.arange(dataset.rows) == row, message)
        if sums:
            message = f"The {end} row equals the sum of the others. If it is a total, remove it."
            return Totals(None, message)
    return None


def _unconfirmed_label(dataset: Dataset, labels: dict[str, pa.DictionaryArray]) -> Totals | None:
    name = next(iter(dataset.cells))
    if (cells := labels.get(name)) is None:
        return None
    found = by_row(cells, matches(cells.dictionary, words.SURE_LABEL))
    if not 0 < 4 * found.sum() <= dataset.rows:
        return None
    message = (
        f"Kept {first_place(name, cells, found)} as data. If that row sums up others, remove it."
    )
    return Totals(None, message)
