"""The rows below a header, while they are still text."""

import dataclasses
from collections.abc import Callable
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sampler.protocol import Array
from tabular.reading.header import Row, Shape
from tabular.reading.numbers import flags, numbers_among


@dataclasses.dataclass(frozen=True)
class Body:
    """Rows have a *position* in `table`, from 0, and a *number* as in a spreadsheet."""

    table: pa.Table  # of trimmed text
    numbers: Array
    ragged: dict[int, Row]  # by number, the rows with another count of cells
    headings: dict[int, Row]  # by number: the titles, the names and a survey tool's headings
    header_number: int
    shape: Shape
    decimal: str  # the likelier mark

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def width(self) -> int:
        return int(self.table.num_columns)

    @cached_property
    def start(self) -> int:
        """The first column that holds anything."""
        return next(
            (at for at, cells in enumerate(self._columns) if cells.null_count < len(self)), 0
        )

    def row(self, position: int) -> Row:
        return [cells[position].as_py() or "" for cells in self._columns]

    def row_numbered(self, number: int) -> Row:
        return self.ragged.get(number) or self.row(int(np.searchsorted(self.numbers, number)))

    def values(self, column: int, rows: slice = slice(None)) -> Array:
        """With NaN for what is no number."""
        coded = self.table[column][rows].combine_chunks().dictionary_encode("encode")
        values: Array = numbers_among(coded.dictionary, self.decimal)[coded.indices]
        return values

    def where_all(self, holds: Callable[[int, pa.Array], Array]) -> Array:
        """Flags for the rows in which this holds in every column."""
        found = np.ones(len(self), bool)
        for at, cells in enumerate(self._columns):
            if found.any():
                found &= holds(at, cells)
        return found

    def equals(self, row: Row) -> Array:
        def holds(at: int, cells: pa.Array) -> Array:
            if not (text := "".join(row[at : at + 1])):
                return flags(cells.is_null())
            # Each of several files may have begun with a byte-order mark, which disarms a quote.
            return flags(pc.is_in(cells, pa.array([text, f"\ufeff{text}", f'\ufeff"{text}"'])))

        return self.where_all(holds)

    def only(self, is_kept: Array) -> Self:
        kept = np.flatnonzero(is_kept)
        is_one_run = len(kept) and kept[-1] - kept[0] == len(kept) - 1  # which needs no copy
        table = self.table[kept[0] : kept[-1] + 1] if is_one_run else self.table.filter(is_kept)
        return dataclasses.replace(self, table=table, numbers=self.numbers[kept])

    def without(self, numbers: list[int]) -> Self:
        ragged = {number: row for number, row in self.ragged.items() if number not in numbers}
        body = self.only(~np.isin(self.numbers, numbers)) if numbers else self
        return dataclasses.replace(body, ragged=ragged)

    @cached_property
    def _columns(self) -> list[pa.ChunkedArray]:
        return list(self.table.columns)
