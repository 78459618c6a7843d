"""Turn a wide table that arrives row by row into whole columns, on disk."""

import contextlib
import itertools
import mmap
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa

_BANDS = 64  # one band of columns is in memory at a time


def gather_columns(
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
