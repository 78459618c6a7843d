"""Give columns their names and types. Every format ends here, so all read cells the same way.

A value is read from its own column and the file's dialect. Typed values are taken as they are.
"""

import dataclasses
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sampler.protocol import Array
from tabular.limits import Limits
from tabular.messages import InputError, Note, cell, listed
from tabular.reading.dataset import DATE, LEVEL, TEXT, Caveats, Dataset
from tabular.reading.numbers import decimal_marks, flags
from tabular.reading.options import NONE, CellOptions
from tabular.reading.texts import Dialect, Findings, TextColumn, are_among

_NOTES = {
    "stray_text": "Text among numbers or dates, so the column is read as text: {}.",
    "number_format": (
        "Read without thousands separators or currency signs, 5% as 0.05, and 5- as -5: {}."
    ),
    "codes": "Kept as text, so that codes such as 007, or 1.1 and 1.10, stay as they are: {}.",
    "blank_markers": "Kept as text; if it means a missing value, list it in `missing`: {}.",
    "date_order": "Kept as text, since the day and the month are in doubt; set `date_order`: {}.",
    "missing_codes": "Looks like a code for no answer; if so, list it in `missing`: {}.",
}
_NINES = [99, 999, 9_999, 99_999, 999_999]
_MISSING_CODES = [-9, -77, -88, -97, -98, *_NINES, *(-code for code in _NINES)]
_FEWEST_OTHERS = 5
_EXACT = 10**15  # a float holds every whole number below this


def build_dataset(
    names: list[str],
    columns: list[pa.Array],
    rows: int,
    options: CellOptions,
    limits: Limits,
    dialect: Dialect | None = None,
) -> Dataset:
    """Text must be `trimmed`. Empties `columns` one by one, to save memory."""
    limits.check("max_name_length", max(map(len, names), default=0), "Shorten the column's name.")
    names, notes = _numbered([name.strip() for name in names])
    cells, findings = {}, Findings(defaultdict(list), {}, [])
    for name in names:
        column = columns.pop(0)
        if column.type in (TEXT, LEVEL):
            column = TextColumn(name, column, options, dialect or Dialect(), findings).typed()
        if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
            values = without_missing(column.to_numpy(zero_copy_only=False), options.missing)
            if NONE not in options.missing:
                _doubt_missing_code(name, values, findings)
            column = pa.array(_narrowed(values), from_pandas=True)
        cells[name] = column
    # In a frame, each cell of text has an offset of eight bytes.
    sizes = (each.nbytes + 8 * rows * pa.types.is_dictionary(each.type) for each in cells.values())
    limits.check("max_unpacked_bytes", sum(sizes), "Send fewer rows or columns.")
    for code, places in findings.places.items():
        more = f"; and {len(places) - 5:,} more" if len(places) > 5 else ""
        notes.append(Note(code=code, message=_NOTES[code].format("; ".join(places[:5]) + more)))
    caveats = Caveats(
        missing=options.missing, declared_blanks=findings.declared_blanks, doubts=findings.doubts
    )
    return Dataset(cells, rows, notes, caveats)


def build_typed_dataset(
    names: list[str], columns: list[pa.Array], rows: int, options: CellOptions, limits: Limits
) -> Dataset:
    """From a source that has no rows but data. Its names count as row 1, as in a spreadsheet."""
    is_kept = ~options.skips(np.arange(rows) + 2)
    if not is_kept.any():
        raise InputError("The data has no rows, or `skip_rows` leaves none. Send at least one.")
    for at, column in enumerate(columns):
        columns[at] = _simplified(column if is_kept.all() else column.filter(is_kept), options)
    return build_dataset(names, columns, int(is_kept.sum()), options, limits)


def with_notes(dataset: Dataset, notes: Sequence[Note]) -> Dataset:
    return dataclasses.replace(dataset, notes=[*notes, *dataset.notes])


def trimmed(texts: pa.Array) -> pa.Array:
    """Without outer spaces, and null where nothing is left."""
    texts = pc.utf8_trim_whitespace(texts)
    is_empty = pc.equal(pc.binary_length(texts), 0)
    return pc.if_else(is_empty, None, texts) if pc.any(is_empty).as_py() else texts


def without_missing(values: Array, missing: list[str]) -> Array:
    """With NaN for the numbers that `missing` lists."""
    plain = (text.replace("−", "-") for text in missing if "." in decimal_marks(text))
    codes = [float(text) for text in plain if text.lstrip("-+").replace(".", "").isdigit()]
    return np.where(np.isin(values, codes), np.nan, values) if codes else values


def blanked_like(new: pd.DataFrame, fitted: pd.DataFrame) -> pd.DataFrame:
    """A code that meant no answer in the fitted columns is no number in new rows either."""
    missing, new = Caveats.of(fitted).declared, new.copy(deep=False)
    for name in new.columns.intersection(fitted.columns) if missing else ():
        if pd.api.types.is_any_real_numeric_dtype(new[name]):
            new[name] = without_missing(new[name].to_numpy(), missing)
    return new


def _numbered(names: list[str]) -> tuple[list[str], list[Note]]:
    """A name that comes again gets `_2`, `_3` and so on."""
    taken, last, unique = set(names), dict[str, int](), []
    for name in names:
        new = name
        while name in last and new in taken:
            last[name] += 1
            new = f"{name}_{last[name]}"
        last.setdefault(name, 1)
        taken.add(new)
        unique.append(new)
    changed = [new for new, name in zip(unique, names, strict=True) if new != name]
    message = f"Columns with the name of an earlier one were called {listed(changed)}."
    return unique, [Note(code="repeated_names", message=message)] if changed else []


def _simplified(column: pa.Array, options: CellOptions) -> pa.Array:
    """One of Arrow's many types as numbers, booleans, dates, categories or trimmed text."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _categories(column, options)
    if pa.types.is_timestamp(kind):  # in UTC, a midnight in Paris would fall on the day before
        return pc.local_timestamp(column).cast(DATE, safe=False)
    if pa.types.is_date(kind):
        return column.cast(DATE, safe=False)
    if pa.types.is_boolean(kind) and not column.null_count:
        return column
    if pa.types.is_boolean(kind) or pa.types.is_floating(kind):
        return column.cast(pa.float64())
    if pa.types.is_integer(kind) or pa.types.is_decimal(kind):
        # By way of its digits, a decimal becomes the nearest float.
        exact = column.cast(TEXT) if pa.types.is_decimal(kind) else column
        values = exact.cast(pa.float64(), safe=False)
        if getattr(kind, "scale", 0) or not flags(pc.greater_equal(pc.abs(values), _EXACT)).any():
            return values
    return trimmed(column.cast(TEXT))


def _categories(column: pa.DictionaryArray, options: CellOptions) -> pa.DictionaryArray:
    """The levels that occur, in their order."""
    names = trimmed(column.dictionary.cast(LEVEL))
    names = pc.if_else(are_among(names, options.missing), None, names)
    levels = names.take(np.unique(column.indices.drop_null())).drop_null().unique()
    positions = pc.index_in(names, levels).take(column.indices)
    return pa.DictionaryArray.from_arrays(positions, levels, ordered=column.type.ordered)


def _doubt_missing_code(name: str, values: Array, findings: Findings) -> None:
    """Such a code lies far from the other values, or is the only negative one."""
    for code in {np.fmin.reduce(values), np.fmax.reduce(values)}.intersection(_MISSING_CODES):
        others = values[np.isfinite(values) & ~np.isin(values, _MISSING_CODES)]
        if len(others) < _FEWEST_OTHERS:
            return
        low, high = others.min(), others.max()
        if max(low - code, code - high) > high - low > 0 or (code < -9 and low >= 0):
            place = f"{code:.0f} in {cell(name, int(np.argmax(values == code)))}"
            findings.places["missing_codes"].append(place)
            findings.doubts[name] = (
                f"The value {place} looks like a code for no answer, since the other values lie "
                f"between {low:g} and {high:g}. If it is one, send the data again with the reading "
                f"option `missing` set to {code:.0f}; if it is a real value, set it to {NONE}."
            )


def _narrowed(values: Array) -> Array:
    """Whole numbers in the narrowest type, so that equal tables are equal in every format."""
    if (values != np.rint(values)).any():
        return values
    largest = max(-values.min() - 1, values.max())
    return values.astype(np.min_scalar_type(-int(largest) - 1)) if largest < 2**53 else values
