"""Gather a text file's data rows into columns."""

import contextlib
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa

from tabular.limits import Limits
from tabular.messages import InputError
from tabular.reading.batches import THREADS, Layout
from tabular.reading.cells import TEXT, Cells, coded, compact, trimmed
from tabular.reading.plain import plain_numbers
from tabular.reading.rows import Row
from tabular.reading.size import check_size

_CODED = pa.dictionary(pa.int32(), TEXT)
_NARROW = pa.dictionary(pa.int8(), TEXT)
_MOST_CATEGORIES = 1000
_FEWEST_MEASUREMENTS = 100


def read_body(
    layout: Layout, as_text: Collection[int], limits: Limits
) -> tuple[list[Cells], list[Row]]:
    """The columns, and any lines of text below them. Only measurements are numbers so far."""
    spans = layout.spans()
    try:
        if len(spans) > 1:
            types = _types(layout, as_text)
            with contextlib.suppress(pa.ArrowInvalid), ThreadPoolExecutor(THREADS) as pool:
                chunks = _gather(layout.in_parallel(types, spans, pool), layout.width, limits)
                return list(pool.map(_joined, chunks)), []
            with contextlib.suppress(pa.ArrowInvalid):  # a word among the measurements
                return _in_one_stream(layout, types, limits)
        return _in_one_stream(layout, [_CODED] * layout.width, limits)
    except pa.ArrowInvalid as error:
        if "UTF8" in str(error):
            raise UnicodeError("rows in another encoding seem to have been added") from None
        raise InputError(
            f"The file cannot be read as a table ({error}). Look for a quote that is never "
            "closed, or set the option `encoding` or `delimiter`."
        ) from None


def _types(layout: Layout, as_text: Collection[int]) -> list[pa.DataType]:
    first = layout.first_batch([_CODED] * layout.width)
    types = [_type(cells, layout.decimal, at in as_text) for at, cells in enumerate(first.columns)]
    return types or [_CODED] * layout.width


def _type(start: pa.DictionaryArray, decimal: str | None, is_kept: bool) -> pa.DataType:
    """Numbers that are too varied to be categories lose nothing by being parsed at once."""
    texts = start.dictionary
    is_many, seldom_repeat = len(texts) > _MOST_CATEGORIES, len(texts) > 0.9 * len(start)
    if not (is_many or seldom_repeat):
        return _CODED
    values = None if is_kept else plain_numbers(texts, decimal)
    if values is None:
        return TEXT if is_many and seldom_repeat else _CODED
    # A wide file's first batch has too few rows to tell counts from codes.
    if is_many or np.count_nonzero(values > np.floor(values)) > _FEWEST_MEASUREMENTS:
        return pa.float64() if decimal else pa.int64()
    return _CODED


def _in_one_stream(
    layout: Layout, types: list[pa.DataType], limits: Limits
) -> tuple[list[Cells], list[Row]]:
    with layout.odd_rows() as odd_rows:
        chunks = _gather(layout.stream(types, odd_rows), layout.width, limits)
    columns = list(map(_joined, chunks))
    return columns, odd_rows.footer(len(columns[0]))


def _gather(batches: Iterable[pa.RecordBatch], width: int, limits: Limits) -> list[list[pa.Array]]:
    """Each column's chunks."""
    columns: list[list[pa.Array]] = [[] for _ in range(width)]
    rows = size = 0
    for batch in batches:
        rows += len(batch)
        check_size(rows, width, limits, cell_bytes=1)
        for chunks, cells in zip(columns, batch.columns, strict=True):
            is_few = cells.type == _CODED and len(cells.dictionary) < 128
            chunks.append(cells.cast(_NARROW) if is_few else cells)
            size += chunks[-1].get_total_buffer_size()
        limits.check("max_unpacked_bytes", size)
    return columns


def _joined(chunks: list[pa.Array]) -> Cells:
    """Empties `chunks`, so that the table is never held twice."""
    alike = [chunk.cast(_CODED) if chunk.type == _NARROW else chunk for chunk in chunks]
    chunks.clear()
    cells = pa.concat_arrays(alike) if alike else pa.array([], _CODED)
    if cells.type == TEXT:
        return trimmed(coded(cells, np.arange(len(cells), dtype=np.int32)))
    return trimmed(cells) if cells.type == _CODED else compact(cells.to_numpy(False))
