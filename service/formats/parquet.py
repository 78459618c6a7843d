"""Parquet, with one row group for each frame."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa

from service.formats.cells import arrow_table
from service.formats.spool import spooled


def write_parquet(frames: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    return spooled(lambda path: _write(path, frames))


def _write(path: Path, frames: Iterable[pd.DataFrame]) -> None:
    from pyarrow import parquet

    tables = map(arrow_table, frames)
    first = next(tables)
    repetitive = [field.name for field in first.schema if not pa.types.is_floating(field.type)]
    with parquet.ParquetWriter(
        path, first.schema, use_dictionary=repetitive, write_statistics=repetitive
    ) as writer:
        for table in itertools.chain([first], tables):
            writer.write_table(table)
