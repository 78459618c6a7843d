"""A table that has been read, and the form in which it is stored."""

from dataclasses import dataclass
from functools import cached_property
from typing import IO, Any, Literal, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import BaseModel, Field

from tabular.messages import Note
from tabular.reading.cells import TEXT, Cells, are_empty, is_text

ColumnType: TypeAlias = Literal["integer", "number", "boolean", "text"]

_TYPES: dict[str, ColumnType] = {"i": "integer", "f": "number", "b": "boolean"}
_BATCH_ROWS = 2**17
_TRIAL_BYTES = 2**12


class Column(BaseModel):
    name: str
    type: ColumnType = Field(description="Whole numbers with blanks among them are a `number`")
    missing: int = Field(description="How many cells are blank")


@dataclass(frozen=True, eq=False)
class Dataset:
    cells: dict[str, Cells]
    rows: int
    notes: list[Note]

    @cached_property
    def frame(self) -> pd.DataFrame:
        """With a RangeIndex, unique names, and columns of numbers, `bool` or `str`."""
        return _as_frame(dict(self.cells), self.rows)

    @property
    def columns(self) -> list[Column]:
        return [_described(name, cells) for name, cells in self.cells.items()]

    def frame_bytes(self, text_bytes: int) -> int:
        """The frame's size, if any texts in it come to `text_bytes`."""
        texts = sum(map(is_text, self.cells.values()))
        numbers = (each for each in self.cells.values() if not is_text(each))
        widths = sum(_value_type(each).itemsize for each in numbers) + 8 * texts
        return self.rows * widths + (text_bytes if texts else 0)

    def write(self, file: IO[bytes]) -> None:
        """Write an Arrow file. Parquet would take eight times as long over yes/no answers."""
        arrays = [pa.array(cells, from_pandas=False) for cells in self.cells.values()]
        # A table with no columns forgets how many rows it has.
        table = pa.table(arrays, names=list(self.cells), metadata={"rows": str(self.rows)})
        options = pa.ipc.IpcWriteOptions(compression="lz4" if _packs_well(arrays) else None)
        with pa.ipc.new_file(file, table.schema, options=options) as writer:
            writer.write_table(table, max_chunksize=_BATCH_ROWS)


def read_frame(file: IO[bytes]) -> pd.DataFrame:
    """Read what `Dataset.write` wrote."""
    table = pa.ipc.open_file(file).read_all()
    rows = int(table.schema.metadata[b"rows"])
    columns = dict(zip(table.column_names, table.columns, strict=True))
    del table
    return _as_frame(columns, rows)


def _value_type(cells: Cells) -> np.dtype[Any]:
    if isinstance(cells, np.ndarray):
        return cells.dtype
    return np.dtype(object) if is_text(cells) else np.dtype(cells.type.value_type.to_pandas_dtype())


def _described(name: str, cells: Cells) -> Column:
    kind = _TYPES.get(_value_type(cells).kind, "text")
    return Column(name=name, type=kind, missing=int(np.count_nonzero(are_empty(cells))))


def _as_frame(columns: dict[str, "Cells | pa.ChunkedArray"], rows: int) -> pd.DataFrame:
    """Takes `columns` over, so that each is freed as it is unpacked."""
    for name, cells in columns.items():
        if not isinstance(cells, np.ndarray):
            plain = cells.cast(getattr(cells.type, "value_type", cells.type))
            is_text = plain.type == TEXT
            columns[name] = pd.array(plain, dtype="str") if is_text else np.asarray(plain)
    return pd.DataFrame(columns, index=pd.RangeIndex(rows), copy=False)


def _packs_well(arrays: list[pa.Array]) -> bool:
    """Packing measurements takes longer than storing the few bytes that it saves."""
    buffers = [array.buffers()[1] for array in arrays if len(array)]
    starts = [buffer[:_TRIAL_BYTES] for buffer in buffers]
    packed = sum(
        len(buffer) * len(pa.compress(start)) / len(start)
        for buffer, start in zip(buffers, starts, strict=True)
    )
    return bool(3 * packed < sum(map(len, buffers)))
