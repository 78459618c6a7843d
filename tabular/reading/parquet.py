"""Parquet files from other programs."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tabular.limits import Limits
from tabular.messages import InputError, Note, listed
from tabular.reading.cells import TEXT, Cells, coded_text
from tabular.reading.columns import build_dataset, require_unique
from tabular.reading.dataset import Dataset
from tabular.reading.decimal_mark import Decimal
from tabular.reading.options import ReadOptions
from tabular.reading.size import check_size

_PANDAS_ROW_LABELS = "__index_level_"


def read_parquet(path: Path, options: ReadOptions, limits: Limits) -> Dataset:
    try:
        columns, rows, others = _read_columns(path, limits)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(f"The Parquet file is damaged ({error}). Export it again.") from None
    if rows == 0 or not columns:
        raise InputError("The Parquet file has no rows of numbers or text. Check the export.")
    message = f"Left out columns that hold lists, records or raw bytes: {listed(others)}."
    notes = [Note(code="unreadable_columns", message=message)] if others else []
    return build_dataset(columns, rows, Decimal(options.decimal), options.text, notes)


def _read_columns(path: Path, limits: Limits) -> tuple[dict[str, Cells], int, list[str]]:
    metadata = pq.read_metadata(path)
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    rows = sum(group.num_rows for group in groups)
    check_size(rows, metadata.num_columns, limits)
    limits.check("max_unpacked_bytes", sum(group.total_byte_size for group in groups))

    schema = metadata.schema.to_arrow_schema()
    require_unique(schema.names)
    fields = [field for field in schema if not field.name.startswith(_PANDAS_ROW_LABELS)]
    names = [field.name for field in fields if _is_flat(field.type)]
    columns: dict[str, Cells] = {}
    text_bytes = 0
    # Text is read as a dictionary: one long text on a million rows is small until it is expanded.
    with pq.ParquetFile(
        path, read_dictionary=names, pre_buffer=False, page_checksum_verification=True
    ) as file:
        for name in names:
            cells = file.read([name], use_threads=False).column(name)
            cells.validate(full=True)
            if len(cells) != rows:
                raise ValueError(f"column {name!r} has {len(cells):,} of {rows:,} rows")
            text_bytes += sum(map(_expanded_bytes, cells.chunks))
            limits.check("max_unpacked_bytes", text_bytes, "Leave out the long texts.")
            columns[name] = _cells(cells)
    return columns, rows, [field.name for field in fields if field.name not in columns]


def _is_flat(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    is_text = kind in (pa.string(), pa.large_string(), pa.string_view())
    checks = pa.types.is_primitive, pa.types.is_decimal, pa.types.is_null
    return is_text or any(check(kind) for check in checks)


def _expanded_bytes(chunk: pa.Array) -> int:
    if not pa.types.is_dictionary(chunk.type):
        return 0
    lengths = pc.binary_length(chunk.dictionary.cast(TEXT))
    return int(pc.sum(lengths.take(chunk.indices), min_count=0).as_py())


def _cells(cells: pa.ChunkedArray) -> Cells:
    kind = cells.type
    if pa.types.is_boolean(kind) and not cells.null_count:
        return cells.to_numpy()
    if pa.types.is_boolean(kind) or pa.types.is_floating(kind) or pa.types.is_integer(kind):
        values = cells.cast(pa.float64(), safe=False).to_numpy()
        if not (pa.types.is_integer(kind) and (np.abs(values) >= 10**15).any()):
            return values
    texts = cells.cast(TEXT).combine_chunks()
    if pa.types.is_timestamp(kind):  # written as in other formats
        texts = pc.replace_substring_regex(texts, r"( 00:00:00)?\.0+$| 00:00:00$", "")
    return coded_text(texts)
