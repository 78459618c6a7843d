"""Tables given as JSON values, in a request's body or in a file."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from tabular.limits import Limits
from tabular.messages import InputError, cell, listed
from tabular.reading.columns import build_typed_dataset
from tabular.reading.converter import as_cell
from tabular.reading.dataset import TEXT, Dataset, check_size
from tabular.reading.options import CellOptions

_SHAPES = "Send an array of objects, an object of column arrays, or an array of arrays."
_MOST_EMPTY = 2**18


def read_inline(data: Any, limits: Limits, options: CellOptions | None = None) -> Dataset:
    if not data:
        raise InputError(f"The data is empty. {_SHAPES}")
    columns: Iterable[Sequence[Any]]
    if isinstance(data, dict):
        names, columns, rows = list(data), data.values(), _common_length(data.items())
        check_size(rows, len(names), limits)
    elif isinstance(data, list) and all(isinstance(row, dict) for row in data):
        names, rows = list(dict.fromkeys(name for row in data for name in row)), len(data)
        check_size(rows, len(names), limits)
        advice = "Each key that a row lacks counts as a null. Send one row per pick, or a file."
        absent = rows * len(names) - sum(map(len, data))
        limits.check("max_json_bytes", len("null,") * absent, advice)
        columns = ([row.get(name) for row in data] for name in names)
    elif isinstance(data, list) and all(isinstance(row, list) for row in data):
        check_size(rows := len(data), len(data[0]), limits)
        _common_length(enumerate(data, 1), "row ")
        names, columns = [f"item{at + 1}" for at in range(len(data[0]))], zip(*data, strict=True)
    else:
        raise InputError(f"The data is not a table. {_SHAPES}")
    options = options or CellOptions()
    try:
        "".join(names).encode()
        cells = [_cells(*column, options) for column in zip(names, columns, strict=True)]
    except UnicodeEncodeError as error:
        raise InputError(f"The data holds text that is not valid Unicode: {error}.") from None
    return build_typed_dataset(names, cells, rows, options, limits)


def read_json(text: str, options: CellOptions, limits: Limits) -> Dataset:
    """Read a JSON file, or one with an object on each line."""
    refuse_hollow(text.encode(errors="replace"))
    lines = text.strip().split("\n")
    is_lines = len(lines) > 1 and lines[0].startswith("{") and lines[0].rstrip().endswith("}")
    if is_lines:
        text = "[" + ",\n".join(line for line in lines if line.strip()) + "]"
    try:
        data = json.loads(text, object_pairs_hook=_object)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The file is not valid JSON: {error}. Export it again.") from None
    return read_inline(_unwrapped(data), limits, options)


def refuse_hollow(content: bytes) -> None:
    """Refuse JSON that is mostly brackets, before parsing makes it twenty times as large."""
    opened = content.count(b"[") + content.count(b"{")
    if opened > _MOST_EMPTY and opened > 2 * len(content.translate(None, b"[]{}, \t\r\n\0")):
        raise InputError(f"The JSON is mostly empty arrays or objects. {_SHAPES}")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        repeated = [key for key, times in Counter(key for key, _ in pairs).items() if times > 1]
        raise InputError(f"Duplicate keys in a JSON object: {listed(repeated)}. Rename them.")
    return members


def _unwrapped(data: Any) -> Any:
    """Exports often put the rows in a member, and pandas has layouts of its own."""
    if not isinstance(data, dict) or not data:
        return data
    rows, names = data.get("data", 0), data.get("columns", 0)
    if isinstance(rows, list) and rows and isinstance(rows[0], dict):
        return rows
    is_split = isinstance(rows, list) and isinstance(names, list)
    if is_split and all(isinstance(row, list) and len(row) == len(names) for row in rows):
        return [_object(list(zip(map(str, names), row, strict=True))) for row in rows]
    first = next(iter(data.values()))
    if all(isinstance(cells, dict) and cells.keys() == first.keys() for cells in data.values()):
        if all(map(str.isdigit, data)) and "0" in data and "0" not in first:
            return list(data.values())  # these are numbered rows, not columns
        return {name: [cells[label] for label in first] for name, cells in data.items()}
    return data


def _common_length(arrays: Iterable[tuple[str | int, Any]], what: str = "") -> int:
    """Of columns by their names, or of rows by their numbers."""
    length = None
    for name, values in arrays:
        if not isinstance(values, list):
            raise InputError(f"Column {name!r} is not an array. {_SHAPES}")
        if length not in (None, len(values)):
            raise InputError(
                f"The data is ragged: {what}{name!r} has {len(values):,} values, but the first has "
                f"{length:,}. Write null for a missing value."
            )
        length = len(values)
    return length or 0


def _cells(name: str, values: Sequence[Any], options: CellOptions) -> pa.Array:
    types = set(map(type, values))
    if types == {bool}:
        return pa.array(values)
    if types <= {int, float, bool, type(None)}:
        is_exact = int not in types or max(map(abs, filter(None, values)), default=0) < 10**15
        if is_exact:
            return pa.array(np.array(values, np.float64))
    texts = [_text(name, position, value) for position, value in enumerate(values)]
    if float in types and name not in options.text:
        # Among texts, a number must still read one way only.
        for position, value in enumerate(values):
            if isinstance(value, float) and texts[position]:
                texts[position] = as_cell(value, options.decimal or ".")
    return pa.array(texts, TEXT)


def _text(name: str, position: int, value: Any) -> str:
    """An array in a cell is a list of picks."""
    picks = value if isinstance(value, list) else [value]
    if any(isinstance(pick, dict | list) for pick in picks):
        raise InputError(
            f"There is a nested value in {cell(name, position)}. "
            "A cell holds a number, text, true, false, null or an array of picks."
        )
    return ";".join(str(pick) for pick in picks if pick is not None and pick == pick)  # not NaN
