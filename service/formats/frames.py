"""What the writers share: a frame's cells as Python values or Arrow columns, and a scratch file.

A float32 is kept or widened exactly, never shortened to its digits, so that all formats agree.
"""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sampler.cancellation import stop_if_cancelled

_CHUNK_BYTES = 2**20


def slices(frames: Iterable[pd.DataFrame], cells: int) -> Iterator[pd.DataFrame]:
    """The same rows in frames of about this many cells at most. An empty frame is kept."""
    for frame in frames:
        rows = max(1, cells // max(1, frame.shape[1]))
        for start in range(0, max(1, len(frame)), rows):
            stop_if_cancelled()
            yield frame.iloc[start : start + rows]


def python_rows(frames: Iterable[pd.DataFrame]) -> Iterator[tuple[list[str], list[list[Any]]]]:
    """Column names and a batch of rows, with None for what is missing. Infinities remain."""
    for frame in slices(frames, 2**16):
        cells = frame.astype(object).to_numpy()
        yield frame.columns.tolist(), np.where(frame.isna(), np.array(None), cells).tolist()


def arrow_table(frame: pd.DataFrame) -> pa.Table:
    """Numbers that are not finite become null."""
    columns: dict[int, pa.Array] = {}
    dtypes = frame.dtypes.to_numpy()
    for dtype in map(np.dtype, ["float32", "float64"]):
        positions = np.flatnonzero(dtypes == dtype)
        # All at once: draws can have thousands of columns, and pandas is slow to hand over each.
        flat = frame.iloc[:, positions].to_numpy(dtype).ravel(order="F")
        values = pa.array(flat, mask=~np.isfinite(flat))
        for index, position in enumerate(positions.tolist()):
            columns[position] = values.slice(index * len(frame), len(frame))
    arrays = [
        columns[position] if position in columns else _arrow_column(frame.iloc[:, position])
        for position in range(frame.shape[1])
    ]
    return pa.Table.from_arrays(arrays, names=frame.columns.tolist())


def _arrow_column(column: pd.Series) -> pa.Array:
    if pd.api.types.is_float_dtype(column):
        column = column.astype(np.float64).replace([np.inf, -np.inf], np.nan)
    array = pa.array(column, from_pandas=True)
    if pa.types.is_dictionary(array.type):
        array = array.cast(array.type.value_type)
    is_text = pa.types.is_null(array.type) or pa.types.is_large_string(array.type)
    return array.cast(pa.string()) if is_text else array


def spooled(write: Callable[[Path], None]) -> Iterator[bytes]:
    """The file that `write` makes at the path it is given, in a folder that is then removed.

    For formats that go back to finish a file, and so cannot be sent as they are made.
    """
    with tempfile.TemporaryDirectory(prefix="bayesd-") as folder:
        path = Path(folder, "export")
        write(path)
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk
