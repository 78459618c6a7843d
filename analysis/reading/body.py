"""Stream a text file's data rows into columns."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from analysis.errors import InputError
from analysis.limits import MIB, Limits
from analysis.reading.columns import trimmed
from analysis.reading.dataset import Cells
from analysis.reading.markers import USUAL_BLANKS
from analysis.reading.rows import Row, kind_of, quoted
from analysis.reading.size import check_size
from sampler.protocol import Array

_MOST_ODD_ROWS = 20


@dataclass(frozen=True)
class Body:
    """Where a file's data rows are, and how they are written."""

    path: Path
    encoding: str
    delimiter: str
    skipped_lines: int
    width: int

    def read(
        self, is_number: list[bool], decimal: str | None, limits: Limits
    ) -> tuple[list[Cells], list[Row]]:
        """The columns, and any lines of text below them. Raises ArrowInvalid for a non-number."""
        # Room for as many rows as the file could hold: pages that are never touched cost nothing.
        capacity = min(limits.max_rows, self.path.stat().st_size // self.width + 1)
        columns = [_Numbers(capacity) if flag else _Texts() for flag in is_number]
        odd_rows = _OddRows(self.delimiter, self.skipped_lines, self.width)
        rows = 0
        try:
            with self._open(is_number, decimal, odd_rows) as batches:
                for batch in batches:
                    check_size(rows + len(batch), self.width, limits, cell_bytes=1)
                    for column, cells in zip(columns, batch.columns, strict=True):
                        column.add(cells)
                    rows += len(batch)
                    limits.check("max_unpacked_bytes", sum(column.nbytes for column in columns))
        except pa.ArrowInvalid:
            odd_rows.refuse_ragged()
            raise
        return [column.finish() for column in columns], odd_rows.footer(rows)

    def _has_quotes(self) -> bool:
        """Rows are split much faster if no cell can hold a line break."""
        with self.path.open("rb") as file:
            for _ in range(self.skipped_lines):
                if b"\r" in file.readline(MIB).rstrip():
                    return True  # lines end in some other way, so these were not the skipped ones
            return any(b'"' in block for block in iter(lambda: file.read(MIB // 16), b""))

    def _open(
        self, is_number: list[bool], decimal: str | None, odd_rows: "_OddRows"
    ) -> arrow_csv.CSVStreamingReader:
        number = pa.float64() if decimal else pa.int64()
        types = {
            str(at): number if flag else pa.large_string() for at, flag in enumerate(is_number)
        }
        return arrow_csv.open_csv(
            pa.OSFile(str(self.path)),
            arrow_csv.ReadOptions(
                use_threads=False,
                block_size=min(max(MIB // 2, 4096 * self.width), 4 * MIB),
                skip_rows=self.skipped_lines,
                column_names=list(types),
                encoding=self.encoding,
            ),
            arrow_csv.ParseOptions(
                delimiter=self.delimiter,
                newlines_in_values=self._has_quotes(),
                ignore_empty_lines=self.width > 1,  # or else an empty line is a blank cell
                invalid_row_handler=odd_rows.add,
            ),
            arrow_csv.ConvertOptions(
                column_types=types, null_values=USUAL_BLANKS, decimal_point=decimal or "."
            ),
        )


class _Numbers:
    """A column filled in place, with one byte a cell for as long as that is enough."""

    def __init__(self, capacity: int) -> None:
        self._values: Array = np.empty(capacity, np.int8)
        self._count = 0

    @property
    def nbytes(self) -> int:
        return self._count * self._values.itemsize

    def add(self, cells: pa.Array) -> None:
        values = cells.to_numpy(zero_copy_only=False)
        place = slice(self._count, self._count + len(values))
        if self._values.dtype == np.int8 and not _are_bytes(values):
            earlier, self._values = self._values[: self._count], np.empty(len(self._values))
            self._values[: self._count] = earlier
        self._values[place] = values
        self._count = place.stop

    def finish(self) -> Cells:
        self._values.resize(self._count, refcheck=False)
        return self._values


def _are_bytes(values: Array) -> bool:
    with np.errstate(invalid="ignore"):
        return bool((values.astype(np.int8) == values).all())


class _Texts:
    def __init__(self) -> None:
        self._chunks: list[pa.Array] = []
        self.nbytes = 0

    def add(self, cells: pa.Array) -> None:
        self._chunks.append(trimmed(cells))
        self.nbytes += self._chunks[-1].nbytes

    def finish(self) -> Cells:
        return pa.chunked_array(self._chunks, pa.large_string())


class _OddRows:
    """Rows with the wrong number of cells. Only empty ones and words below the table may pass."""

    def __init__(self, delimiter: str, skipped_lines: int, width: int) -> None:
        self._delimiter, self._skipped, self._width = delimiter, skipped_lines, width
        self._rows: list[tuple[int, Row, int]] = []  # data rows before it, cells, width
        self._is_ragged = False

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
        self.refuse_ragged()
        return [cells for _, cells, _ in self._rows]

    def refuse_ragged(self) -> None:
        if self._is_ragged:
            before, cells, count = self._rows[0]
            raise InputError(
                f"The rows are ragged: data row {before + 1}, {quoted(cells)}, has {count:,} "
                f"cells, but the header has {self._width:,}. Give each row a cell for every "
                "column, put quotes around text that holds the delimiter, or set the option "
                "`delimiter` or `header_row`."
            ) from None
