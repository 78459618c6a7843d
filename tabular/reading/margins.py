"""What surrounds a table in a spreadsheet: empty rows and columns, totals and footnotes."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sampler.protocol import Array
from tabular.messages import Note, listed
from tabular.reading.cells import TEXT, Cells, are_distinct, by_row, is_text, keys_of, rows_of
from tabular.reading.header import Header
from tabular.reading.numbers import are_among, mean_blank
from tabular.reading.repeats import repeated_headings
from tabular.reading.rows import Row, kind_of, quoted
from tabular.reading.summary_words import MAYBE_STATISTIC, STATISTIC, TOTAL
from tabular.spec import free_name

_MOST_FOOTER_ROWS = 20
_FEWEST_SUMMED_UP = 6  # among fewer named rows, `Mean` may be a scenario to predict
_UNUSED = pa.array(["0", "false"], TEXT)


def _is_blank(cells: Cells) -> Array:
    return by_row(cells, mean_blank(cells.dictionary)) if is_text(cells) else np.isnan(cells)


def trim_margins(
    header: Header, cells: list[Cells], footer: list[Row]
) -> tuple[dict[str, Cells], list[Note]]:
    """Name the columns, and keep only the table's own rows. Takes `cells` over."""
    notes = []
    if (is_repeat := repeated_headings(header.headings, cells)).any():
        _keep(cells, np.flatnonzero(~is_repeat))
        message = (
            f"Left out rows that repeat the headings ({is_repeat.sum():,}), from data row "
            f"{is_repeat.argmax() + 1:,} on; data rows are counted without them."
        )
        notes.append(Note(code="repeated_header", message=message))
    is_empty = _in_every_column(cells, _is_blank) | _are_unused(cells)
    end = _end_of_table(header, cells, is_empty) if any(map(is_text, cells)) else len(is_empty)
    below = [_row(cells, at) for at in (end + np.flatnonzero(~is_empty[end:])).tolist()] + footer
    _keep(cells, slice(end))
    if below:
        message = f"Left out what is below the table, from {quoted(below[0])} on."
        notes.append(Note(code="footer_rows", message=message))

    is_empty = is_empty[:end]
    if is_empty.any() and _has_required_column(cells, is_empty):
        _keep(cells, np.flatnonzero(~is_empty))
        message = f"Left out empty rows ({is_empty.sum():,}); data rows are counted without them."
        notes.append(Note(code="empty_rows", message=message))
    columns, naming = _named(header.names, cells)
    return columns, naming + notes


def _keep(cells: list[Cells], rows: "slice | Array") -> None:
    for position, column in enumerate(cells):
        cells[position] = rows_of(column, rows)


def _in_every_column(cells: list[Cells], holds: Callable[[Cells], Array]) -> Array:
    flags = np.ones(len(cells[0]), bool)
    for column in cells:
        if flags.any():
            flags &= holds(column)
    return flags


def _are_unused(cells: list[Cells]) -> "Array | bool":
    """Checkboxes and formulas are often filled down past the last id, and show FALSE or 0 there."""
    start = next((at for at, text in enumerate(_row(cells, 0)) if text), 0)
    ids = cells[start]
    if any(_row([ids], len(ids) - 1)):
        return False
    is_blank = _is_blank(ids)
    last = len(ids) - int(is_blank.sum())
    if not 2 < last < len(ids) or is_blank[:last].any():
        return False
    return is_blank & _in_every_column(cells, _is_nothing) & are_distinct(ids[:last])


def _is_nothing(cells: Cells) -> Array:
    is_zero = by_row(cells, are_among(cells.dictionary, _UNUSED)) if is_text(cells) else cells == 0
    return _is_blank(cells) | is_zero


def _row(cells: list[Cells], position: int) -> Row:
    return [
        (column[position].as_py() or "")
        if is_text(column)
        else ("" if np.isnan(column[position]) else f"{column[position]:g}")
        for column in cells
    ]


def _end_of_table(header: Header, cells: list[Cells], is_empty: Array) -> int:
    """Totals and footnotes start with a text that comes only once, in the table's first column.

    A total's label may also stand in the next, beside a blank where the other rows have an id.
    """
    end, has_statistic = len(is_empty), False
    start = next((at for at, kind in enumerate(header.kinds) if kind != "blank"), 0)
    for position in np.flatnonzero(~is_empty)[:0:-1][:_MOST_FOOTER_ROWS].tolist():
        first, *others = _row(cells[start:], position)
        column = start
        if not first and others:
            column, first, *others = start + 1, *others
        has_numbers = {"number"} == set(map(kind_of, others)) - {"blank"}
        if has_numbers and MAYBE_STATISTIC.match(first):
            end = position if has_statistic else end
            continue
        if kind_of(first) != "text" or first == header.names[column]:
            break
        is_among_names = header.kinds[start] == "text"
        is_statistic = STATISTIC.match(first) and (
            position >= _FEWEST_SUMMED_UP or not is_among_names
        )
        is_total = has_numbers and (is_statistic or TOTAL.match(first))
        remark = "[ :]" if sum(map(bool, header.names)) > 1 else ": "
        is_remark = column == start and not any(others) and re.search(remark, first)
        if not (is_total or is_remark) or _comes_again(cells[column], position):
            break
        # Among names, a lone text may be a respondent who gave no answer, unless it is set apart.
        if is_total or is_empty[position - 1] or not is_among_names:
            end, has_statistic = position, has_statistic or bool(is_statistic)
    while end < len(is_empty) and is_empty[end - 1]:
        end -= 1
    return end


def _comes_again(cells: pa.DictionaryArray, position: int) -> bool:
    is_same = pc.equal(cells.dictionary, cells[position].value).fill_null(False)
    return bool(by_row(cells, is_same.to_numpy(zero_copy_only=False)).sum() > 1)


def _named(names: Row, cells: list[Cells]) -> tuple[dict[str, Cells], list[Note]]:
    columns: dict[str, Cells] = {}
    made_up = []
    for name, column in zip(names, cells, strict=True):
        if not name and not _is_blank(column).all():
            name = free_name(f"column{len(columns) + 1}", names)
            made_up.append(name)
        if name:
            columns[name] = column
    message = f"Columns without a name were called {listed(made_up)}."
    return columns, [Note(code="unnamed_columns", message=message)] if made_up else []


def _has_required_column(columns: list[Cells], is_empty: Array) -> bool:
    """Whether some column, such as an id, shows that an empty row cannot be a respondent.

    Where only ticks are recorded, an empty row may be somebody who ticked nothing.
    """
    filled = np.flatnonzero(~is_empty)
    is_lone = sum(not _is_blank(cells).all() for cells in columns) == 1
    for cells in columns:
        if len(filled) and not _is_blank(cells)[filled].any():
            values = keys_of(cells)[filled]
            is_picks = is_lone and kind_of(_row([cells], filled[0])[0]) != "number"
            if not is_picks and ((values != values[0]).any() or len(filled) == 1):
                return True
    return False
