"""Parquet files."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tabular.limits import Limits
from tabular.messages import InputError, Note, listed
from tabular.reading.columns import build_typed_dataset, with_notes
from tabular.reading.dataset import TEXT, Dataset, check_size
from tabular.reading.options import ReadOptions

_PANDAS_ROW_LABELS = "__index_level_"
_TEXTS = (pa.string(), pa.large_string(), pa.string_view())


def read_parquet(path: Path, options: ReadOptions, limits: Limits) -> Dataset:
    try:
        names, columns, others = read_columns(path, limits)
        dataset = build_typed_dataset(names, columns, len(columns[0]), options, limits)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(f"The Parquet file is damaged ({error}). Export it again.") from None
    message = f"Left out columns that hold lists, records or raw bytes: {listed(others)}."
    return with_notes(dataset, [Note(code="unreadable_columns", message=message)] if others else [])


def read_columns(path: Path, limits: Limits) -> tuple[list[str], list[pa.Array], list[str]]:
    """The names and cells of the flat columns, and the names of the others."""
    metadata = pq.read_metadata(path)
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    check_size(sum(group.num_rows for group in groups), metadata.num_columns, limits)
    limits.check("max_unpacked_bytes", sum(group.total_byte_size for group in groups))
    schema = metadata.schema.to_arrow_schema()
    fields = [field for field in schema if not field.name.startswith(_PANDAS_ROW_LABELS)]
    flat = {field.name: field.type for field in fields if _is_flat(field.type)}
    if not flat:
        raise InputError("The file has no column of numbers or text. Check the export.")
    # Text is read as a dictionary: one long text on a million rows is small until it is expanded.
    with pq.ParquetFile(path, read_dictionary=list(flat), page_checksum_verification=True) as file:
        table = file.read(list(flat))
    table.validate(full=True)
    expanded = sum(_expanded_bytes(chunk) for cells in table for chunk in cells.chunks)
    limits.check("max_unpacked_bytes", expanded, "Leave out the long texts.")
    columns = [
        cells.cast(TEXT if flat[name] in _TEXTS else flat[name]).combine_chunks()
        for name, cells in zip(table.column_names, table, strict=True)
    ]
    return table.column_names, columns, [field.name for field in fields if field.name not in flat]


def _is_flat(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    checks = pa.types.is_primitive, pa.types.is_decimal, pa.types.is_null
    return kind in _TEXTS or any(check(kind) for check in checks)


def _expanded_bytes(chunk: pa.Array) -> int:
    if not pa.types.is_dictionary(chunk.type):
        return 0
    lengths = pc.binary_length(chunk.dictionary.cast(TEXT))
    return int(pc.sum(lengths.take(chunk.indices), min_count=0).as_py())
