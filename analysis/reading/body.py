"""Gather a text file's data rows into columns."""

import contextlib
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa

from analysis.errors import InputError
from analysis.limits import Limits
from analysis.reading.batches import THREADS, Layout
from analysis.reading.cells import TEXT, Cells, compact, trimmed
from analysis.reading.plain import plain_numbers
from analysis.reading.rows import Row
from analysis.reading.size import check_size
from sampler.protocol import Array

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
        raise InputError(
            f"The file cannot be read as a table ({error}). Look for a quote that is never "
            "closed, or set the option `encoding` or `delimiter`."
        ) from None


def _types(layout: Layout, as_text: Collection[int]) -> list[pa.DataType]:
    """Numbers that are too varied to be categories lose nothing by being parsed at once."""
    types = [_CODED] * layout.width
    first = layout.first_batch(types)
    for position, cells in enumerate(first.columns):
        texts = cells.dictionary
        if position in as_text or len(texts) <= min(_MOST_CATEGORIES, 0.9 * len(cells)):
            continue
        values = plain_numbers(texts, layout.decimal)
        # A wide file's first batch has too few rows to tell counts from codes.
        if values is not None and (len(texts) > _MOST_CATEGORIES or _have_fractions(values)):
            types[position] = pa.float64() if layout.decimal else pa.int64()
    return types


def _have_fractions(values: Array) -> bool:
    return int(np.count_nonzero(values > np.floor(values))) > _FEWEST_MEASUREMENTS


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
    return trimmed(cells) if cells.type == _CODED else compact(cells.to_numpy(False))
