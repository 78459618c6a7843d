"""Headings that come again further down, where several exports were put in one file."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sampler.protocol import Array
from tabular.reading.cells import Cells, are_empty, by_row, is_text
from tabular.reading.rows import Row


def repeated_headings(headings: list[Row], cells: list[Cells]) -> Array:
    """Flags for the rows that equal one of `headings`."""
    is_repeat = np.zeros(len(cells[0]), bool)
    for heading in headings:
        is_repeat |= _repeats(heading, cells)
    return is_repeat


def _repeats(heading: Row, cells: list[Cells]) -> "Array | bool":
    pairs = list(zip(heading + [""] * len(cells), cells, strict=False))
    named = [(name, column) for name, column in pairs if name and is_text(column)]
    if len(named) < sum(map(bool, heading)):
        return False
    is_same, counts = np.ones(len(cells[0]), bool), []
    for name, column in sorted(named, key=lambda pair: len(pair[1].dictionary)):
        has_name = _holds(column, name)
        is_same &= has_name
        if not is_same.any():
            return False
        counts += [has_name.sum()] if (~has_name & ~are_empty(column)).any() else []
    for name, column in pairs:
        is_same &= bool(name) or are_empty(column)
    # Where boxes are ticked by their names, a row of them all is a respondent. Some name must
    # come in these rows alone, and a lone column's must not be a common value.
    times = is_same.sum()
    is_common = len(named) == 1 and times > 1 + len(is_same) // 20
    return is_same if times in counts and not is_common else False


def _holds(cells: pa.DictionaryArray, name: str) -> Array:
    # Each of the files may have begun with a byte-order mark, after which quotes are plain text.
    spellings = pa.array([name, f"\ufeff{name}", f'\ufeff"{name}"'], cells.dictionary.type)
    return by_row(cells, pc.is_in(cells.dictionary, spellings).to_numpy(False))
