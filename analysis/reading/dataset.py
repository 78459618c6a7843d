"""A table that has been read, and the form in which it is stored."""

from dataclasses import dataclass
from typing import IO, Literal, TypeAlias

import pandas as pd
import pyarrow as pa
from pydantic import BaseModel, Field

from analysis.problem import Note
from sampler.protocol import Array

# One column on its way to a frame: finished numbers or flags, or text.
Cells: TypeAlias = "Array | pa.ChunkedArray"
ColumnType: TypeAlias = Literal["integer", "number", "boolean", "text"]

_TYPES: dict[str, ColumnType] = {"i": "integer", "f": "number", "b": "boolean"}
_BATCH_ROWS = 2**17


class Column(BaseModel):
    name: str
    type: ColumnType = Field(description="Whole numbers with blanks among them are a `number`")
    missing: int = Field(description="How many cells are blank")


@dataclass(frozen=True, eq=False)
class Dataset:
    """The frame has a RangeIndex, unique names, and columns of numbers, `bool` or `str`."""

    frame: pd.DataFrame
    notes: list[Note]

    @property
    def columns(self) -> list[Column]:
        return [
            Column(
                name=str(name),
                type=_TYPES.get(cells.dtype.kind, "text"),
                missing=int(cells.isna().sum()),
            )
            for name, cells in self.frame.items()
        ]


def as_frame(columns: dict[str, Cells], rows: int) -> pd.DataFrame:
    """Join columns into a frame without copying them."""
    arrays = {
        name: pd.array(cells, dtype="str") if isinstance(cells, pa.ChunkedArray) else cells
        for name, cells in columns.items()
    }
    return pd.DataFrame(arrays, index=pd.RangeIndex(rows), copy=False)


def write_frame(frame: pd.DataFrame, file: IO[bytes]) -> None:
    """Write an Arrow file. Parquet would take eight times as long over yes/no answers."""
    arrays = [pa.array(cells, from_pandas=False) for _, cells in frame.items()]
    # A table with no columns forgets how many rows it has.
    table = pa.table(arrays, names=list(frame.columns), metadata={"rows": str(len(frame))})
    options = pa.ipc.IpcWriteOptions(compression="lz4")
    with pa.ipc.new_file(file, table.schema, options=options) as writer:
        writer.write_table(table, max_chunksize=_BATCH_ROWS)


def read_frame(file: IO[bytes]) -> pd.DataFrame:
    """Read what `write_frame` wrote."""
    table = pa.ipc.open_file(file).read_all()
    rows = int(table.schema.metadata[b"rows"])
    columns = dict(zip(table.column_names, table.columns, strict=True))
    del table  # so that each column's batches are freed as they are joined
    for name, cells in columns.items():
        if not pa.types.is_large_string(cells.type):
            columns[name] = cells.to_numpy()
    return as_frame(columns, rows)
