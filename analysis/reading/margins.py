"""What surrounds a table in a spreadsheet: empty rows and columns, totals and footnotes."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analysis.errors import listed
from analysis.problem import Note
from analysis.reading.cells import Cells, by_row, is_text, positions_of, rows_of
from analysis.reading.header import Header
from analysis.reading.numbers import mean_blank
from analysis.reading.rows import Row, kind_of, quoted
from analysis.table import free_name
from sampler.protocol import Array

_TOTAL = re.compile(
    r"((grand|column) )?(total(s|es?)?|totaal|sum(s|a|me)?|somme|(ins)?gesamt(ergebnis|summe)?"
    r"|overall|means?|averages?|avg|mittelwert|durchschnitt|moyenne|promedio|gemiddelde"
    r"|median|variance|standardabweichung|(standard |std?\.? ?)(dev\.?|deviation|error))[.:]?",
    re.IGNORECASE,
)
# These may be a name, a state or a category, so they are statistics only beside a total.
_MAYBE_STATISTIC = re.compile(r"(n|count|sd|sem?|std|var|(min|max)(imum)?)[.:]?", re.IGNORECASE)
_MOST_FOOTER_ROWS = 20


def _is_blank(cells: Cells) -> Array:
    return by_row(cells, mean_blank(cells.dictionary)) if is_text(cells) else np.isnan(cells)


def trim_margins(
    header: Header, cells: list[Cells], footer: list[Row]
) -> tuple[dict[str, Cells], list[Note]]:
    """Name the columns, and keep only the table's own rows."""
    is_empty = np.ones(len(cells[0]), bool)
    for column in cells:
        if is_empty.any():
            is_empty &= _is_blank(column)
    end = _end_of_table(header, cells, is_empty) if any(map(is_text, cells)) else len(is_empty)
    below = [_row(cells, at) for at in (end + np.flatnonzero(~is_empty[end:])).tolist()] + footer
    columns, notes = _named(header.names, [rows_of(column, slice(end)) for column in cells])
    if below:
        message = f"Left out what is below the table, from {quoted(below[0])} on."
        notes.append(Note(code="footer_rows", message=message))

    is_empty = is_empty[:end]
    if is_empty.any() and _has_required_column(columns, is_empty):
        kept = np.flatnonzero(~is_empty)
        for name in columns:
            columns[name] = rows_of(columns[name], kept)
        message = f"Left out empty rows ({is_empty.sum():,}); data rows are counted without them."
        notes.append(Note(code="empty_rows", message=message))
    return columns, notes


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
    end, has_total = len(is_empty), False
    start = next((at for at, kind in enumerate(header.kinds) if kind != "blank"), 0)
    for position in np.flatnonzero(~is_empty)[:0:-1][:_MOST_FOOTER_ROWS].tolist():
        first, *others = _row(cells[start:], position)
        column = start
        if not first and others:
            column, first, *others = start + 1, *others
        has_numbers = {"number"} == set(map(kind_of, others)) - {"blank"}
        if has_numbers and _MAYBE_STATISTIC.fullmatch(first):
            end = position if has_total else end
            continue
        if kind_of(first) != "text" or first == header.names[column]:
            break
        is_total = has_numbers and _TOTAL.fullmatch(first)
        remark = "[ :]" if sum(map(bool, header.names)) > 1 else ": "
        is_remark = column == start and not any(others) and re.search(remark, first)
        if not (is_total or is_remark) or _comes_again(cells[column], position):
            break
        # Among names, a lone text may be a respondent who gave no answer, unless it is set apart.
        if is_total or is_empty[position - 1] or header.kinds[start] != "text":
            end, has_total = position, has_total or bool(is_total)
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


def _has_required_column(columns: dict[str, Cells], is_empty: Array) -> bool:
    """Whether some column, such as an id, shows that an empty row cannot be a respondent.

    Where only ticks are recorded, an empty row may be somebody who ticked nothing.
    """
    filled = np.flatnonzero(~is_empty)
    for cells in columns.values():
        if len(filled) and not _is_blank(cells)[filled].any():
            values = (positions_of(cells) if is_text(cells) else cells)[filled]
            is_picks = len(columns) == 1 and kind_of(_row([cells], filled[0])[0]) != "number"
            if not is_picks and ((values != values[0]).any() or len(filled) == 1):
                return True
    return False
