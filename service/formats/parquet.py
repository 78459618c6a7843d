"""Parquet.

Its writer holds about a kilobyte for each column of each row group until the end. So a narrow
table gets a row group for each frame, but a wide one is gathered on disk and written as one.
"""

import contextlib
import io
import itertools
import mmap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa

from service.formats.frames import arrow_table, slices, spooled

_WIDE = 64
_BANDS = 64  # one band of columns is in memory at a time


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
        table, mapping = _gather_columns(schema, tables, path.parent)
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


def _gather_columns(
    schema: pa.Schema, tables: Iterable[pa.Table], folder: Path
) -> tuple[pa.Table, mmap.mmap]:
    """All the rows as one table, and the mapping of the file in `folder` that holds its cells."""
    bands = _split_into_bands(schema, tables, folder)
    with (folder / "columns").open("w+b") as file:
        for band in bands:
            with pa.OSFile(str(band)) as source:
                whole = pa.ipc.open_stream(source).read_all().combine_chunks()
            with pa.ipc.new_stream(file, whole.schema) as writer:
                writer.write_table(whole)
            band.unlink()
        file.flush()
        mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    streams = pa.BufferReader(pa.py_buffer(mapping))
    columns = []
    for _ in bands:
        columns += pa.ipc.open_stream(streams).read_all().columns
        mapping.madvise(mmap.MADV_DONTNEED)
    return pa.Table.from_arrays(columns, schema=schema), mapping


def _split_into_bands(schema: pa.Schema, tables: Iterable[pa.Table], folder: Path) -> list[Path]:
    edges = [len(schema) * band // _BANDS for band in range(_BANDS + 1)]
    bands = [range(start, stop) for start, stop in itertools.pairwise(edges)]
    paths = [folder / f"band{band}" for band in range(_BANDS)]
    with contextlib.ExitStack() as stack:
        writers = []
        for path, band in zip(paths, bands, strict=True):
            file = stack.enter_context(pa.output_stream(path, buffer_size=2**16))
            fields = pa.schema([schema.field(position) for position in band])
            writers.append(stack.enter_context(pa.ipc.new_stream(file, fields)))
        for table in tables:
            for writer, band in zip(writers, bands, strict=True):
                writer.write_table(table.select(band))
    return paths
