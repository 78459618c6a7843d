"""A table that has been read, and the form in which it is stored."""

from dataclasses import dataclass
from typing import IO, Literal, TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, Field

from analysis.problem import Note
from sampler.protocol import Array

# One column on its way to a frame: finished numbers or flags, or text.
Cells: TypeAlias = "Array | pa.ChunkedArray"
ColumnType: TypeAlias = Literal["integer", "number", "boolean", "text"]

_TYPES: dict[str, ColumnType] = {"i": "integer", "f": "number", "b": "boolean"}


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
    """Write Parquet. Floats go as they are: compressing them takes long and gains little."""
    arrays = [pa.array(cells, from_pandas=False) for _, cells in frame.items()]
    # Parquet itself forgets how many rows a table with no columns has.
    table = pa.table(arrays, names=list(frame.columns), metadata={"rows": str(len(frame))})
    packed = [field.name for field in table.schema if not pa.types.is_floating(field.type)]
    pq.write_table(
        table,
        file,
        row_group_size=max(len(frame), 1),
        use_dictionary=packed,
        compression="none",
        write_statistics=False,
    )


def read_frame(file: IO[bytes]) -> pd.DataFrame:
    """Read what `write_frame` wrote."""
    stored = pq.ParquetFile(file, pre_buffer=False)
    columns = {}
    for name in stored.schema_arrow.names:  # one at a time: decoding widens small integers
        cells = stored.read([name], use_threads=False).column(0)
        columns[name] = cells if pa.types.is_large_string(cells.type) else cells.to_numpy()
    return as_frame(columns, int(stored.schema_arrow.metadata[b"rows"]))
