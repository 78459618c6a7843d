"""A table that has been read, and the form in which it is stored."""

from dataclasses import dataclass
from functools import cached_property
from typing import IO, Literal, Self, TypeAlias

import pandas as pd
import pyarrow as pa
from pydantic import BaseModel, Field

from tabular.limits import Limits
from tabular.messages import InputError, Note
from tabular.reading.options import NONE

ColumnType: TypeAlias = Literal["integer", "number", "boolean", "text", "category", "date"]

# Text and categories are both stored as dictionaries, and told apart by the type of their values.
TEXT, LEVEL = pa.large_string(), pa.string()
DATE = pa.timestamp("us")

_TYPES: dict[pa.DataType, ColumnType] = {
    pa.float64(): "number",
    pa.bool_(): "boolean",
    TEXT: "text",
    LEVEL: "category",
    DATE: "date",
}
_BATCH_ROWS = 2**17


class Column(BaseModel):
    name: str
    type: ColumnType = Field(description="Whole numbers with blanks among them are a `number`")
    missing: int = Field(description="How many cells are blank")


class Caveats(BaseModel):
    """What only a model can act on. It is stored with the table, and is in a frame's `attrs`."""

    missing: list[str] = []  # the option, which holds inside joined picks too
    declared_blanks: list[str] = []  # text columns whose every blank was one of `missing`
    doubts: dict[str, str] = {}  # by column, why it must not be taken at face value

    @property
    def declared(self) -> list[str]:
        return [text for text in self.missing if text != NONE]

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Self:
        return cls.model_validate_json(frame.attrs.get("caveats", "{}"))


def refuse_doubtful(frame: pd.DataFrame, name: str) -> None:
    """A column in doubt is no reason to refuse a file, until a model needs its values."""
    if doubt := Caveats.of(frame).doubts.get(name):
        raise InputError(doubt)


@dataclass(frozen=True, eq=False)
class Dataset:
    cells: dict[str, pa.Array]
    rows: int
    notes: list[Note]
    caveats: Caveats

    @cached_property
    def frame(self) -> pd.DataFrame:
        """With a RangeIndex and unique names. Its columns hold numbers, `bool`, `str`, naive
        `datetime64`, or categories in the file's order."""
        return _as_frame(self._table)

    @property
    def columns(self) -> list[Column]:
        return [
            Column(
                name=name, type=_TYPES.get(_value_type(cells), "integer"), missing=cells.null_count
            )
            for name, cells in self.cells.items()
        ]

    def write(self, file: IO[bytes]) -> None:
        """Write an Arrow file. Parquet would take eight times as long over yes/no answers."""
        table, options = self._table, pa.ipc.IpcWriteOptions(compression="lz4")
        with pa.ipc.new_file(file, table.schema, options=options) as writer:
            writer.write_table(table, max_chunksize=_BATCH_ROWS)

    @property
    def _table(self) -> pa.Table:
        # A table with no columns forgets how many rows it has.
        metadata = {"rows": str(self.rows), "caveats": self.caveats.model_dump_json()}
        return pa.table(self.cells, metadata=metadata)


def read_frame(file: IO[bytes]) -> pd.DataFrame:
    """Read what `Dataset.write` wrote, in this release or an earlier one."""
    return _as_frame(pa.ipc.open_file(file).read_all())


def check_size(rows: int, columns: int, limits: Limits, cell_bytes: int = 8) -> None:
    """Refuse a table by its shape, before its cells are held in memory."""
    limits.check("max_columns", columns, "Leave out the columns that the model doesn't use.")
    limits.check("max_rows", rows, "Send a sample of the rows.")
    limits.check("max_unpacked_bytes", rows * columns * cell_bytes, "Send fewer rows or columns.")


def _value_type(cells: pa.Array) -> pa.DataType:
    return getattr(cells.type, "value_type", cells.type)


def _as_frame(table: pa.Table) -> pd.DataFrame:
    about, columns = table.schema.metadata, dict(zip(table.column_names, table, strict=True))
    del table  # so that each column is freed as it is unpacked
    for name, cells in columns.items():
        kind = _value_type(cells)
        if kind == LEVEL:
            columns[name] = cells.to_pandas().array
        else:
            plain = cells.cast(kind)
            columns[name] = pd.array(plain, dtype="str") if kind == TEXT else plain.to_numpy()
    frame = pd.DataFrame(columns, index=pd.RangeIndex(int(about[b"rows"])), copy=False)
    # As text, because pandas copies `attrs` deeply at every step.
    frame.attrs["caveats"] = about.get(b"caveats", b"{}").decode()
    return frame
