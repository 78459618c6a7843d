"""Tables given as JSON values, in a request's body or in a file."""

import json
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from tabular.limits import Limits
from tabular.messages import InputError, cell
from tabular.reading.cells import TEXT, Cells, coded_text
from tabular.reading.columns import build_dataset, require_unique
from tabular.reading.dataset import Dataset
from tabular.reading.decimal_mark import Decimal
from tabular.reading.options import ReadOptions
from tabular.reading.size import check_size

_SHAPES = "Send an array of objects, an object of column arrays, or an array of arrays."


def read_inline(
    data: Any, limits: Limits, decimal: str | None = None, as_text: Collection[str] = ()
) -> Dataset:
    if not data:
        raise InputError(f"The data is empty. {_SHAPES}")
    if isinstance(data, dict):
        columns, rows = _from_columns(data, limits), len(next(iter(data.values())))
    elif isinstance(data, list) and all(isinstance(row, dict) for row in data):
        columns, rows = _from_objects(data, limits), len(data)
    elif isinstance(data, list) and all(isinstance(row, list) for row in data):
        columns, rows = _from_matrix(data, limits), len(data)
    else:
        raise InputError(f"The data is not a table. {_SHAPES}")
    if rows == 0:
        raise InputError("The data has columns but no rows. Send at least one.")
    try:
        "".join(columns).encode()
        cells = {name: _cells(name, values) for name, values in columns.items()}
    except UnicodeEncodeError as error:
        raise InputError(f"The data holds text that is not valid Unicode: {error}.") from None
    return build_dataset(cells, rows, Decimal(decimal), as_text, [])


def read_json(text: str, options: ReadOptions, limits: Limits) -> Dataset:
    """Read a JSON file, or one with an object on each line."""
    lines = text.strip().split("\n")
    is_lines = len(lines) > 1 and lines[0].startswith("{") and lines[0].rstrip().endswith("}")
    if is_lines:
        text = "[" + ",\n".join(line for line in lines if line.strip()) + "]"
    try:
        data = json.loads(text, object_pairs_hook=_object)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The file is not valid JSON: {error}. Export it again.") from None
    return read_inline(_unwrapped(data), limits, options.decimal, options.text)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        require_unique([name for name, _ in pairs])
    return members


def _unwrapped(data: Any) -> Any:
    """Exports often put the rows in a member, and pandas has layouts of its own."""
    if not isinstance(data, dict) or not data:
        return data
    rows = data.get("data")
    if isinstance(rows, list) and rows and isinstance(rows[0], dict):
        return rows
    if isinstance(rows, list) and _is_split(data):
        require_unique(names := [str(name) for name in data["columns"]])
        return [dict(zip(names, row, strict=True)) for row in rows]
    first = next(iter(data.values()))
    if all(isinstance(cells, dict) and cells.keys() == first.keys() for cells in data.values()):
        if all(map(str.isdigit, data)) and "0" in data and "0" not in first:
            return list(data.values())  # these are numbered rows, not columns
        return {name: [cells[label] for label in first] for name, cells in data.items()}
    return data


def _is_split(data: dict[str, Any]) -> bool:
    """Whether `columns` holds the names, and `data` an array for each row."""
    names = data.get("columns")
    return isinstance(names, list) and all(
        isinstance(row, list) and len(row) == len(names) for row in data["data"]
    )


def _from_columns(data: dict[str, Any], limits: Limits) -> dict[str, Sequence[Any]]:
    first = next(iter(data))
    for name, values in data.items():
        if not isinstance(values, list):
            raise InputError(f"Column {name!r} is not an array. {_SHAPES}")
        if len(values) != len(data[first]):
            raise InputError(
                f"The columns are ragged: {name!r} has {len(values):,} values, but {first!r} has "
                f"{len(data[first]):,}. Write null for a missing value."
            )
    check_size(len(data[first]), len(data), limits)
    return data


def _from_objects(data: list[dict[str, Any]], limits: Limits) -> dict[str, Sequence[Any]]:
    names = dict.fromkeys(name for row in data for name in row)
    check_size(len(data), len(names), limits)
    return {name: [row.get(name) for row in data] for name in names}


def _from_matrix(data: list[list[Any]], limits: Limits) -> dict[str, Sequence[Any]]:
    width = len(data[0])
    for number, row in enumerate(data, 1):
        if len(row) != width:
            raise InputError(
                f"The matrix is ragged: row {number} has {len(row):,} values, but row 1 has "
                f"{width:,}. Write null for a missing value."
            )
    check_size(len(data), width, limits)
    return {f"item{number}": values for number, values in enumerate(zip(*data, strict=True), 1)}


def _cells(name: str, values: Sequence[Any]) -> Cells:
    types = set(map(type, values))
    if types == {bool}:
        return np.array(values)
    if types <= {int, float, bool, type(None)}:
        is_exact = int not in types or max(map(abs, filter(None, values)), default=0) < 10**15
        if is_exact:
            return np.array(values, np.float64)
    texts = [_text(name, position, value) for position, value in enumerate(values)]
    return coded_text(pa.array(texts, TEXT))


def _text(name: str, position: int, value: Any) -> str | None:
    """An array in a cell is a list of picks."""
    picks = value if isinstance(value, list) else [value]
    if any(isinstance(pick, dict | list) for pick in picks):
        raise InputError(
            f"There is a nested value in {cell(name, position)}. "
            "A cell holds a number, text, true, false, null or an array of picks."
        )
    return ";".join(str(pick) for pick in picks if pick is not None and pick == pick)  # not NaN
