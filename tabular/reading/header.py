"""Find the row of column names among a table's first rows."""

import re
from collections import Counter
from typing import NamedTuple

from tabular.messages import InputError, Note
from tabular.reading.headings import column_names, has_options_below, is_import_ids, labels_boxes
from tabular.reading.rows import Kind, Row, kind_of, quoted, usual_width

_MOST_TITLE_ROWS = 50
_BODY_ROWS = 30
_BOUND = re.compile(r"[<>≤≥] ?\d+([.,]\d+)?")


class Header(NamedTuple):
    names: Row  # empty where a column has no name
    body: int  # the position of the first row after it
    kinds: list[Kind]  # what each column mostly holds
    headings: list[Row]  # the filled rows above the body
    notes: list[Note]


class _Shape:
    """What the table's columns hold, going by the last of the rows at hand."""

    def __init__(self, rows: list[Row]) -> None:
        self.width = usual_width(rows)
        full = [row for row in rows if len(row) == self.width and any(row)]
        count = _BODY_ROWS if self.width < 100 else _BODY_ROWS // 6
        columns = list(zip(*(full[1:] or full)[-count:], strict=True))
        self.kinds = [_usual_kind(column) for column in columns] or ["blank"] * self.width
        self.used = max([sum(map(any, columns)), *(sum(map(bool, row)) for row in full)])

    def is_wide(self, row: Row) -> bool:
        """Whether a row has names enough for a header, in which a few may be lacking."""
        filled = sum(map(bool, row))
        is_beside_id = self.used == 2 and len(row) == 2 and bool(row[1])
        return filled > self.used / 2 or is_beside_id

    def compare(self, row: Row) -> tuple[int, int]:
        """Above columns of numbers or answers: how many cells are like them, and how many not."""
        alike = [
            kind == usual
            for kind, usual in zip(map(kind_of, row), self.kinds, strict=False)
            if usual in ("number", "answer") and kind != "blank"
        ]
        return sum(alike), len(alike) - sum(alike)

    def is_data(self, row: Row) -> bool:
        like, unlike = self.compare(row)
        return like > 0 and unlike == 0

    def is_labels(self, row: Row) -> bool:
        like, unlike = self.compare(row)
        filled = [text for text in row if text]
        is_answers = all(kind_of(text) != "text" for text in row) and len(set(row)) < len(row)
        is_one_word = len(set(filled)) == 1  # such as `refused`, all along somebody's row
        return like == 0 and unlike > 1 and self.is_wide(row) and not (is_answers or is_one_word)


def _usual_kind(cells: tuple[str, ...]) -> Kind:
    kinds: Counter[Kind] = Counter()
    for text, times in Counter(reversed(cells)).items():
        kinds[kind_of(text)] += times
    del kinds["blank"]
    return kinds.most_common(1)[0][0] if kinds else "blank"


def find_header(rows: list[Row], header_row: int | None) -> Header:
    shape = _Shape(rows[max((header_row or 0) - 1, 0) :])
    if header_row == 0:
        return _no_header(rows, shape)
    position = _search(rows, shape) if header_row is None else header_row - 1
    if position >= len(rows) or not any(rows[position]):
        raise InputError(f"Row {position + 1} is empty. Set `header_row` to the row of names.")

    if header_row is None and has_options_below(rows, position):
        position += 1

    notes = []
    if titles := [row for row in rows[:position] if any(row)]:
        message = (
            f"Took the column names from row {position + 1}, and left out what is above it, "
            f"from {quoted(titles[0])} on. The option `header_row` chooses another row."
        )
        notes.append(Note(code="title_rows", message=message))
    body = position + 1
    while body < min(len(rows) - 1, position + 3) and (
        (_is_description(rows[body], shape) and not _holds_values(rows[body], rows[body + 1 :]))
        or labels_boxes(rows[body], rows[body + 1 :])
        or any(map(is_import_ids, rows[body : position + 3]))
    ):
        message = f"Left out row {body + 1}, which describes the columns: {quoted(rows[body])}."
        notes.append(Note(code="label_rows", message=message))
        body += 1
    headings = [row for row in rows[:body] if any(row)]
    return Header(column_names(rows, position), body, shape.kinds, headings, notes)


def _is_description(row: Row, shape: _Shape) -> bool:
    return shape.is_labels(row) and "text" in map(kind_of, row)


def _holds_values(row: Row, below: list[Row]) -> bool:
    """`<0.5` is no description, and nor is a `Don't know` that is in other rows too."""
    again = [
        text
        for other in below
        if other != row
        for text, twin in zip(row, other, strict=False)
        if text == twin and kind_of(text) == "text" and "number" in map(kind_of, other)
    ]
    return any(map(_BOUND.fullmatch, row)) or 2 * len(set(again)) >= len(set(row[1:]))


def _search(rows: list[Row], shape: _Shape) -> int:
    """Titles are narrower than the table, or else an empty row or a lone cell sets them apart."""
    wide = [at for at, row in enumerate(rows[:_MOST_TITLE_ROWS]) if shape.is_wide(row)]
    exact = [at for at in wide if len(rows[at]) == shape.width]
    if exact and shape.is_labels(rows[exact[0]]):
        wide = exact  # the others are titles that happen to hold the delimiter
    if len(wide) > 2 and shape.is_data(rows[wide[0]]) and _is_description(rows[wide[1]], shape):
        wide = wide[1:]  # column numbers or totals above the names
    first_filled = next(at for at, row in enumerate(rows) if any(row))
    first = wide[0] if wide else first_filled
    if shape.is_data(rows[first]) and (len(rows) > first + 1 or "number" in shape.kinds):
        if first > first_filled and len(rows[first - 1]) > 1 and all(rows[first - 1]):
            return first - 1  # a header that is too short, which the rows will be refused for
        raise InputError(
            f"The file seems to have no header: row {first + 1} holds values, "
            f"{quoted(rows[first])}. Add a row of column names, or set the option `header_row` "
            f"to 0 for the names item1, item2, ..., or to {first + 1} if these are the names."
        )
    if shape.used == 1:
        return _search_one_column(rows, first)
    data = next((at for at in wide if shape.is_data(rows[at])), first + 1)
    labels = [at for at in wide if at < data and shape.is_labels(rows[at])]
    if not labels:
        return first
    gap = max(
        (at for at in range(labels[-1]) if not any(rows[at][1:]) and at not in wide), default=-1
    )
    labels = [at for at in labels if at > gap]
    if len(labels) > 1 and shape.used <= 3:
        raise InputError(
            f"Row {labels[0] + 1}, {quoted(rows[labels[0]])}, and row {labels[-1] + 1}, "
            f"{quoted(rows[labels[-1]])}, could both be the header. Set the option `header_row`."
        )
    is_preamble = shape.used <= 3 or first < gap
    return labels[0] if is_preamble else first


def _search_one_column(rows: list[Row], first: int) -> int:
    """After an empty row comes either the name, or a value like those further down."""
    texts = ["".join(row) for row in rows]
    for position in range(first + 2, min(first + 6, len(rows) - 1)):
        name = texts[position]
        if name and not texts[position - 1]:
            words = set(re.findall(r"\w+", " ".join(texts[position + 1 :])))
            is_new = words.isdisjoint(re.findall(r"\w+", name)) and kind_of(name) != "number"
            return position if is_new and " " in texts[first] else first
    return first


def _no_header(rows: list[Row], shape: _Shape) -> Header:
    first = next(at for at, row in enumerate(rows) if any(row))
    if shape.is_labels(rows[first]):
        raise InputError(
            f"`header_row` 0 says that there is no header, but row {first + 1} holds names: "
            f"{quoted(rows[first])}. Rows are counted from 1."
        )
    names = [f"item{number + 1}" for number in range(shape.width)]
    return Header(names, first, shape.kinds, [], [])
