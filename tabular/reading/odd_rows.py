"""Rows with the wrong number of cells. Only empty ones and words below the table may pass."""

import csv
from typing import Self

import pyarrow.csv as arrow_csv

from tabular.messages import InputError
from tabular.reading.rows import Row, kind_of, quoted

_MOST_ODD_ROWS = 20


class OddRows:
    def __init__(self, delimiter: str, skipped_lines: int, width: int) -> None:
        self._delimiter, self._skipped, self._width = delimiter, skipped_lines, width
        self._rows: list[tuple[int, Row, int]] = []  # data rows before it, cells, width
        self._is_ragged = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Explain why Arrow stopped, if it was told to."""
        self._refuse_ragged()

    def add(self, row: arrow_csv.InvalidRow) -> str:
        lines = row.text[:10_000].splitlines() or [""]
        cells = [text.strip() for text in next(csv.reader(lines, delimiter=self._delimiter), [])]
        self._skipped += 1
        if any(cells):
            self._rows.append((row.number - self._skipped, cells, row.actual_columns))
            is_values = kind_of(cells[0]) != "text" or len(self._rows) > _MOST_ODD_ROWS
            self._is_ragged = is_values or (len(cells) > 1 and " " not in cells[0])
            self._is_ragged |= any(kind_of(text) in ("number", "answer") for text in cells[2:])
        return "error" if self._is_ragged else "skip"

    def footer(self, rows: int) -> list[Row]:
        self._is_ragged = any(before < rows for before, _, _ in self._rows)
        self._refuse_ragged()
        return [cells for _, cells, _ in self._rows]

    def _refuse_ragged(self) -> None:
        if self._is_ragged:
            before, cells, count = self._rows[0]
            raise InputError(
                f"The rows are ragged: data row {before + 1}, {quoted(cells)}, has {count:,} "
                f"cells, but the header has {self._width:,}. Give each row a cell for every "
                "column, put quotes around text that holds the delimiter, or set the option "
                "`delimiter` or `header_row`."
            ) from None
