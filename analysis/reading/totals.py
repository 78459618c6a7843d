"""Rows of sums that only their numbers give away: subtotals, and a last row with no label."""

import itertools
from collections.abc import Iterator

import numpy as np

from analysis.errors import cell
from analysis.problem import Note
from analysis.reading.cells import by_row, compact, is_text, numbers_of, positions_of, rows_of
from analysis.reading.dataset import Dataset
from analysis.reading.numbers import matches, parsed
from sampler.protocol import Array

_FEWEST_ROWS = 6  # with fewer, a last row may well equal the others' sum by chance
_LABEL = r"(?i)\b(sub-?)?total[es]?\b|summe\b|ergebnis\b|gesamt\b"
_LABEL_COLUMNS = 3


def without_totals(dataset: Dataset) -> Dataset:
    return _without_last_sum(_without_subtotals(dataset))


def _without(dataset: Dataset, is_total: Array, message: str) -> Dataset:
    kept = np.flatnonzero(~is_total)
    cells = {name: compact(rows_of(column, kept)) for name, column in dataset.cells.items()}
    return Dataset(cells, len(kept), [*dataset.notes, Note(code="total_row", message=message)])


def _number_columns(dataset: Dataset) -> Iterator[Array]:
    for cells in dataset.cells.values():
        if is_text(cells):
            if matches(cells.dictionary[:100], r"^[-+]?\d*\.?\d+$").mean() >= 0.5:
                yield parsed(cells.dictionary)[positions_of(cells)]
        elif (values := numbers_of(cells)).dtype.kind != "b":
            yield values


def _without_subtotals(dataset: Dataset) -> Dataset:
    """`Total` may be a brand, so rows that say it go only if some column adds up in them all."""
    is_labelled, places = np.zeros(dataset.rows, bool), []
    for name, cells in itertools.islice(dataset.cells.items(), _LABEL_COLUMNS):
        if is_text(cells) and (found := by_row(cells, matches(cells.dictionary, _LABEL))).any():
            is_labelled |= found
            first = int(found.argmax())
            places.append(f"{cells[first].as_py()[:60]!r} in {cell(name, first)}")
    if not places or not any(_add_up(values, is_labelled) for values in _number_columns(dataset)):
        return dataset
    message = (
        f"Left out rows of totals ({is_labelled.sum():,}), such as {places[0]}; "
        "data rows are counted without them."
    )
    return _without(dataset, is_labelled, message)


def _add_up(values: Array, is_labelled: Array) -> bool:
    """Whether each labelled row sums the group above it, the group below it, or all."""
    groups = np.cumsum(is_labelled)
    terms = np.where(is_labelled, 0, np.nan_to_num(values))
    sums, claimed = np.bincount(groups, terms), values[is_labelled]
    with np.errstate(all="ignore"):
        is_sum = (
            _agree(claimed, sums[:-1]) | _agree(claimed, sums[1:]) | _agree(claimed, sums.sum())
        )
    is_telling = np.bincount(groups, terms != 0).max() > 2 and np.abs(claimed).max() > 1
    return bool(is_sum.all() and is_telling)


def _agree(claimed: "Array | float", sums: Array) -> Array:
    return np.isclose(sums, claimed, rtol=1e-6, atol=0)


def _without_last_sum(dataset: Dataset) -> Dataset:
    """Leave the row out if several columns agree that it is a total; if only one does, say so."""
    sums = _count_sums(_number_columns(dataset)) if dataset.rows >= _FEWEST_ROWS else 0
    if sums > 1:
        is_last = np.arange(dataset.rows) == dataset.rows - 1
        return _without(dataset, is_last, "Left out the last row, which is the sum of the others.")
    if sums:
        message = "The last row equals the sum of the others. If it is a total, remove it."
        dataset.notes.append(Note(code="total_row", message=message))
    return dataset


def _count_sums(columns: Iterator[Array]) -> int:
    """How many columns end in a telling sum. 0 if another ends otherwise and is not an id."""
    sums, needed = 0, 1
    for position, values in enumerate(columns):
        last = float(values[-1])
        with np.errstate(all="ignore"):
            is_sum = _agree(last, np.nansum(values[:-1]))
        if is_sum:
            sums += abs(last) > 1 and int(np.count_nonzero(values)) > 3
        elif position == 0 and not np.isnan(last):
            needed = 3
        elif not np.isnan(last):
            return 0
    return sums if sums >= needed else 0
