"""One column on its way to a frame.

Text, and numbers that repeat, are *coded*: each row is a position among the column's values, so
that a value is looked at once. Texts that seldom repeat may be among those more than once. A blank
is a null among texts, and NaN among numbers.
"""

from typing import TypeAlias, TypeGuard

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sampler.protocol import Array
from tabular.messages import cell

Cells: TypeAlias = "Array | pa.DictionaryArray"

TEXT = pa.large_string()
_NULL = pa.scalar(None, TEXT)


def coded(values: "Array | pa.Array", positions: Array) -> pa.DictionaryArray:
    narrow = np.min_scalar_type(-len(values) or -1)
    return pa.DictionaryArray.from_arrays(positions.astype(narrow, copy=False), values, safe=False)


def coded_text(texts: pa.Array) -> pa.DictionaryArray:
    return trimmed(texts.fill_null("").dictionary_encode())


def trimmed(cells: pa.DictionaryArray) -> pa.DictionaryArray:
    """Text without outer spaces, and null where nothing is left."""
    texts, positions = pc.utf8_trim_whitespace(cells.dictionary), positions_of(cells)
    if texts != cells.dictionary:  # some may be the same now
        merged = texts.dictionary_encode()
        texts, positions = merged.dictionary, positions_of(merged)[positions]
    if not pc.min(lengths := pc.binary_length(texts)).as_py():
        texts = pc.if_else(lengths.cast(pa.bool_()), texts, _NULL)
    return coded(texts, positions)


def is_text(cells: Cells) -> TypeGuard[pa.DictionaryArray]:
    return isinstance(cells, pa.DictionaryArray) and bool(cells.type.value_type == TEXT)


def positions_of(cells: pa.DictionaryArray) -> Array:
    positions: Array = cells.indices.to_numpy()
    return positions


def by_row(cells: pa.DictionaryArray, flags: Array) -> Array:
    """Spread a flag for each different value over the rows."""
    return flags[positions_of(cells)] if flags.any() else np.zeros(len(cells), bool)


def are_empty(cells: Cells) -> Array:
    """Which rows hold no value. A text such as `NA` is one."""
    if isinstance(cells, np.ndarray):
        return np.isnan(cells)
    return by_row(cells, cells.dictionary.is_null(nan_is_null=True).to_numpy(zero_copy_only=False))


def first_place(name: str, cells: pa.DictionaryArray, is_meant: Array) -> str:
    """For a message: the text of the first flagged row, and where it is."""
    position = int(is_meant.argmax())
    return f"{cells[position].as_py()[:60]!r} in {cell(name, position)}"


def keys_of(cells: Cells) -> Array:
    """A number for each row, to compare rows by."""
    return positions_of(cells) if is_text(cells) else numbers_of(cells)


def are_distinct(cells: Cells) -> bool:
    return len(np.unique(keys_of(cells))) == len(cells)


def numbers_of(cells: Cells) -> Array:
    if isinstance(cells, np.ndarray):
        return cells
    numbers: Array = cells.dictionary_decode().to_numpy(zero_copy_only=False)
    return numbers


def rows_of(cells: Cells, rows: "slice | Array") -> Cells:
    """Some rows, with no trace of the values that only the others held."""
    if isinstance(cells, np.ndarray):
        return cells[rows]
    positions = positions_of(cells)[rows]
    if len(positions) == len(cells):
        return cells
    is_used = np.zeros(len(cells.dictionary), bool)
    is_used[positions] = True
    if is_used.all():
        return coded(cells.dictionary, positions)
    return coded(cells.dictionary.filter(is_used), (np.cumsum(is_used) - 1)[positions])


def compact(cells: Cells) -> Cells:
    """Whole numbers in the narrowest type, so that equal tables are equal in every format."""
    if isinstance(cells, np.ndarray):
        return _narrowed(cells)
    if is_text(cells):
        return cells
    return coded(_narrowed(cells.dictionary.to_numpy(zero_copy_only=False)), positions_of(cells))


def _narrowed(values: Array) -> Array:
    if values.dtype.kind == "b" or len(values) == 0:
        return values
    # The first few settle it for most columns.
    if values.dtype.kind == "f" and not (_are_whole(values[:100]) and _are_whole(values)):
        return values
    low, high = values.min(), values.max()
    if max(-float(low), high) >= 2**53:
        return values
    narrow = (np.iinfo(kind) for kind in (np.int8, np.int16, np.int32, np.int64))
    return values.astype(
        next(i.dtype for i in narrow if i.min <= low and high <= i.max), copy=False
    )


def _are_whole(values: Array) -> bool:
    return bool((values == np.rint(values)).all())
