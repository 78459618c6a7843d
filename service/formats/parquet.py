"""Parquet.

Its writer holds about a kilobyte for each column of each row group until the end. So a narrow
table gets a row group for each frame, but a wide one is gathered on disk and written as one.
"""

import io
import itertools
import mmap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa

from service.formats.cells import arrow_table, slices
from service.formats.gather import gather_columns
from service.formats.spool import spooled

_WIDE = 64


def write_parquet(frames: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    return spooled(lambda path: _write(path, frames))


def _write(path: Path, frames: Iterable[pd.DataFrame]) -> None:
    tables: Iterator[pa.Table] = map(arrow_table, slices(frames, 2**19))
    first = next(tables)
    schema, tables = first.schema, itertools.chain([first], tables)
    if len(schema) < _WIDE:
        with path.open("wb") as file:
            _write_row_groups(file, schema, tables)
    else:
        table, mapping = gather_columns(schema, tables, path.parent)
        with io.BufferedWriter(_ReleasingFile(path, mapping), 2**20) as file:
            _write_row_groups(file, schema, [table])


def _write_row_groups(file: BinaryIO, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    from pyarrow import parquet

    repetitive = [field.name for field in schema if not pa.types.is_floating(field.type)]
    options = {"use_dictionary": repetitive, "write_statistics": repetitive, "store_schema": False}
    with parquet.ParquetWriter(file, schema, **options) as writer:
        for table in tables:
            writer.write_table(table)


class _ReleasingFile(io.FileIO):
    """An output that, as it grows, lets go of the pages read so far from a mapped input."""

    def __init__(self, path: Path, mapping: mmap.mmap) -> None:
        super().__init__(path, "wb")
        self._mapping = mapping

    def write(self, data: Any, /) -> int:
        self._mapping.madvise(mmap.MADV_DONTNEED)
        return super().write(data)
