"""Tables on their way to the server."""

import contextlib
import csv
import io
import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from bayesd.connection import Connection, in_path
from bayesd.errors import BayesdError

_NAMES_IN_A_FIELD = 50  # the server limits both a form's fields and their length


@dataclass(frozen=True)
class Dataset:
    """An uploaded table, which any number of fits and predictions can use."""

    id: str
    rows: int
    columns: list[dict[str, Any]] = field(repr=False)
    notes: list[dict[str, str]] = field(repr=False)
    _connection: Connection = field(repr=False, compare=False)

    def delete(self) -> None:
        """The server refuses while a job uses it."""
        self._connection.request("DELETE", f"datasets/{in_path(self.id)}")


Uploadable: TypeAlias = pd.DataFrame | str | os.PathLike[str]
Inline: TypeAlias = dict[str, Any] | list[Any]
Table: TypeAlias = Uploadable | Dataset | Inline


def upload(connection: Connection, table: Uploadable, options: Mapping[str, Any]) -> Dataset:
    with contextlib.ExitStack() as stack:
        if isinstance(table, pd.DataFrame):
            frame = table.rename(columns=str)
            file: tuple[str, Any] = "DataFrame", _as_parquet(frame)
            form = {} if "text" in options else {"text": _text_columns(frame)}
        elif isinstance(table, str | os.PathLike):
            file, form = (Path(table).name, stack.enter_context(Path(table).open("rb"))), {}
        else:
            raise TypeError(f"Give a DataFrame or a file's path. This is a {type(table).__name__}.")
        answer = connection.request("POST", "datasets", options, files={"file": file}, data=form)
    stored = answer.json()
    return Dataset(stored["id"], stored["rows"], stored["columns"], stored["notes"], connection)


@contextlib.contextmanager
def sent(
    connection: Connection, table: Table, options: Mapping[str, Any], *, keep: bool
) -> Iterator[dict[str, Any]]:
    """The fields that give a request this table.

    What is uploaded for the request is deleted again, unless it is to be kept and all went well.
    """
    if isinstance(table, Dataset | dict | list):
        if options:
            raise ValueError("Reading options go with a DataFrame or a file.")
        yield {"dataset": table.id} if isinstance(table, Dataset) else {"data": table}
        return
    dataset, is_kept = upload(connection, table, options), False
    try:
        yield {"dataset": dataset.id}
        is_kept = keep
    finally:
        if not is_kept:
            with contextlib.suppress(BayesdError):  # it must not hide the answer, or the refusal
                connection.request("DELETE", f"datasets/{dataset.id}", retry=False)


def inline(table: pd.DataFrame | Inline) -> Inline:
    """For where the server takes no dataset."""
    if not isinstance(table, pd.DataFrame):
        return table
    rows: Inline = json.loads(
        table.to_json(orient="records", date_format="iso", double_precision=15)
    )
    return rows


def _as_parquet(frame: pd.DataFrame) -> io.BytesIO:
    """The index is left out, so that it can never become a predictor or an item."""
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise ValueError(f"Several columns are called {repeated!r}. Give each a name of its own.")
    frame, file = frame.copy(deep=False), io.BytesIO()
    for name, column in list(frame.items()):
        if isinstance(column.dtype, pd.CategoricalDtype):  # Parquet keeps only categories of text
            frame[name] = column.cat.rename_categories(str)
        elif column.dtype == object and {str} < set(map(type, column.dropna())):
            frame[name] = column.astype("string")  # numbers among words, as in a spreadsheet
    frame.to_parquet(file, index=False)
    return file


def _text_columns(frame: pd.DataFrame) -> list[str]:
    """Lines of the names of the columns of strings, where the server would read "1.10" as 1.1."""
    names = [name for name, cells in frame.items() if pd.api.types.infer_dtype(cells) == "string"]
    lines = []
    for first in range(0, len(names), _NAMES_IN_A_FIELD):
        line = io.StringIO()
        csv.writer(line).writerow(names[first : first + _NAMES_IN_A_FIELD])
        lines.append(line.getvalue())
    return lines
