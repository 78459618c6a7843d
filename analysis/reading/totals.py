"""A last row of sums that has no label."""

from collections.abc import Iterable

import numpy as np

from analysis.problem import Note
from analysis.reading.cells import compact, is_text, numbers_of, rows_of
from analysis.reading.dataset import Dataset
from sampler.protocol import Array

_FEWEST_ROWS = 6  # with fewer, a last row may well equal the others' sum by chance


def without_total(dataset: Dataset) -> Dataset:
    """Leave the row out if several columns agree that it is a total; if only one does, say so."""
    cells, rows = dataset.cells, dataset.rows
    columns = (numbers_of(column) for column in cells.values() if not is_text(column))
    numbers = (values for values in columns if values.dtype.kind != "b")
    sums = _count_sums(numbers) if rows >= _FEWEST_ROWS else 0
    if sums == 0:
        return dataset
    message = "The last row equals the sum of the others. If it is a total, remove it."
    if sums > 1:
        message, rows = "Left out the last row, which is the sum of the others.", rows - 1
        cells = {name: compact(rows_of(column, slice(rows))) for name, column in cells.items()}
    return Dataset(cells, rows, [*dataset.notes, Note(code="total_row", message=message)])


def _count_sums(columns: Iterable[Array]) -> int:
    """How many columns end in a telling sum. 0 if another ends otherwise and is not an id."""
    sums, needed = 0, 1
    for position, values in enumerate(columns):
        last = float(values[-1])
        with np.errstate(all="ignore"):
            is_sum = np.isclose(np.nansum(values[:-1]), last, rtol=1e-6, atol=0)
        if is_sum:
            sums += abs(last) > 1 and int(np.count_nonzero(values)) > 3
        elif position == 0 and not np.isnan(last):
            needed = 3
        elif not np.isnan(last):
            return 0
    return sums if sums >= needed else 0
