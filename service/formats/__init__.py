"""From frames to bytes. A table is one frame, or one or more with the same columns.

Every writer is lazy and holds about one frame at a time. If it refuses, it does so before its
first chunk.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import orjson
import pandas as pd

from service.formats.csv import write_csv
from service.formats.frames import python_rows
from service.formats.parquet import write_parquet
from service.formats.xlsx import check_sheet_size, write_workbook, write_xlsx

__all__ = ["FORMATS", "Format", "write_workbook"]


def _write_json(frames: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    """One array of flat objects."""
    opening = b"["
    for names, rows in python_rows(frames):
        if rows:
            objects = [dict(zip(names, row, strict=True)) for row in rows]
            yield opening + orjson.dumps(objects, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]
            opening = b","
    yield b"[]" if opening == b"[" else b"]"


def _any_size(rows: int, columns: int) -> None:
    """Most formats hold a table of any size."""


@dataclass(frozen=True)
class Format:
    media_type: str
    extension: str  # without the dot
    write: Callable[[Iterable[pd.DataFrame]], Iterator[bytes]]
    check_size: Callable[[int, int], None] = _any_size  # of rows and columns; raises LimitError


FORMATS: dict[str, Format] = {
    "json": Format("application/json", "json", _write_json),
    "csv": Format("text/csv", "csv", write_csv),
    "xlsx": Format(
        "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
        "xlsx",
        write_xlsx,
        check_sheet_size,
    ),
    "parquet": Format("application/vnd.apache.parquet", "parquet", write_parquet),
}
