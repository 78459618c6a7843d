"""Excel workbooks, in which text is only ever text."""

import math
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from sampler.cancellation import stop_if_cancelled
from service.formats.frames import python_rows, spooled
from tabular.messages import LimitError

_MOST_ROWS = 2**20 - 1  # below the header
_MOST_COLUMNS = 2**14
_MOST_CELLS = 20_000_000  # more take minutes to write, and to open
_MOST_CHARACTERS = 2**15 - 1
_WAY_OUT = "Ask for format=csv or format=parquet."


def check_sheet_size(rows: int, columns: int) -> None:
    if rows > _MOST_ROWS or columns > _MOST_COLUMNS or rows * columns > _MOST_CELLS:
        raise LimitError(
            f"{rows:,} rows by {columns:,} columns is too large for an XLSX sheet, which takes at "
            f"most {_MOST_ROWS:,} rows, {_MOST_COLUMNS:,} columns and {_MOST_CELLS:,} cells. "
            + _WAY_OUT
        )


def write_xlsx(frames: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    return spooled(lambda path: _write(path, {"table": frames}))


def write_workbook(tables: Mapping[str, pd.DataFrame]) -> Iterator[bytes]:
    """One sheet for each table, under its name."""
    return spooled(lambda path: _write(path, {name: [frame] for name, frame in tables.items()}))


class _AllDigits(float):
    """XlsxWriter formats numbers to 16 digits, and a double can need 17."""

    def __format__(self, _: str) -> str:
        return repr(self)


def _write(path: Path, tables: Mapping[str, Iterable[pd.DataFrame]]) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": path.parent}) as workbook:
        bold = workbook.add_format({"bold": True})
        for name, frames in tables.items():
            sheet = workbook.add_worksheet(name)
            sheet.freeze_panes(1, 0)
            sheet.set_row(0, None, bold)
            for row, values in enumerate(_header_and_rows(frames)):
                stop_if_cancelled()
                for column, value in enumerate(values):
                    _write_cell(sheet, row, column, value)


def _header_and_rows(frames: Iterable[pd.DataFrame]) -> Iterator[list[Any]]:
    for number, (names, rows) in enumerate(python_rows(_while_they_fit(frames))):
        if number == 0:
            yield names
        yield from rows


def _while_they_fit(frames: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    rows = 0
    for frame in frames:
        rows += len(frame)
        check_sheet_size(rows, frame.shape[1])
        yield frame


def _write_cell(sheet: Any, row: int, column: int, value: Any) -> None:
    if isinstance(value, str):
        _write_text(sheet, row, column, value)
    elif isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif value is not None and math.isfinite(value):
        sheet.write_number(row, column, _AllDigits(value) if isinstance(value, float) else value)


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    if len(text) > _MOST_CHARACTERS:
        raise LimitError(
            f"The text that starts {text[:30]!r} has {len(text):,} characters, and an XLSX cell "
            f"takes at most {_MOST_CHARACTERS:,}. {_WAY_OUT}"
        )
    if text.startswith("<r>"):  # XlsxWriter would take it for its own markup, and not escape it
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text)
