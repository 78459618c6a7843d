"""Find the column names among a table's first rows, and a survey tool's further headings."""

import itertools
import re
from collections import Counter
from typing import NamedTuple, TypeAlias

from tabular.messages import InputError
from tabular.reading.markers import Kind, kind_of

Row: TypeAlias = list[str]  # without spaces around the cells

_MOST_TITLES = 50
_SAMPLE_ROWS = 30
_NO_OPTION = ("Response", "Open-Ended Response")  # SurveyMonkey's, under a question of one column
_QUALTRICS = re.compile(r"(V\d+|ResponseId|\w+Date)=(Response ?ID|Start ?Date|Recorded Date)", re.I)


class Shape:
    """What the table's columns hold, going by the last of the rows at hand."""

    def __init__(self, rows: list[Row]) -> None:
        self.width = usual_width(rows)
        full = [row for row in rows if len(row) == self.width and any(row)]
        count = _SAMPLE_ROWS if self.width < 100 else _SAMPLE_ROWS // 3
        columns = list(zip(*(full[1:] or full)[-count:], strict=True))
        self.kinds = [_usual_kind(column) for column in columns] or ["blank"] * self.width
        self.used = max([sum(map(any, columns)), *(sum(map(bool, row)) for row in full)])

    def is_wide(self, row: Row) -> bool:
        """Whether a row has names enough for a header, in which a few may be lacking."""
        is_beside_id = self.used == 2 and len(row) == 2 and bool(row[1])
        return sum(map(bool, row)) > self.used / 2 or is_beside_id

    def is_data(self, row: Row) -> bool:
        typed = self._in_typed_columns(row)
        return bool(typed) and all(kind_of(text) == usual for text, usual in typed)

    def is_labels(self, row: Row) -> bool:
        """Whether it has words above numbers and answers, and not just `refused` all along."""
        typed = self._in_typed_columns(row)
        is_unlike = all(kind_of(text) != usual for text, usual in typed)
        return is_unlike and len({text for text, _ in typed}) > 1 and "text" in map(kind_of, row)

    def _in_typed_columns(self, row: Row) -> list[tuple[str, Kind]]:
        """The filled cells in columns of numbers or answers, each with its column's kind."""
        pairs = zip(row, self.kinds, strict=False)
        return [
            (text, usual)
            for text, usual in pairs
            if usual in ("number", "answer") and kind_of(text) != "blank"
        ]


class Header(NamedTuple):
    names: Row  # empty where a column has no name
    position: int  # among the rows at hand
    headings: int  # how many rows after it are a survey tool's
    shape: Shape


def find_header(rows: list[Row], position: int | None) -> Header:
    """`position` is where the user says that the names are."""
    shape = Shape(rows[position or 0 :])
    if position is None:
        position = _search(rows, shape)
        if _has_options_below(rows[position : position + _SAMPLE_ROWS]):
            position += 1
    below = [at for at, row in enumerate(rows) if at > position and any(row)]
    ends = [at for at in below[:1] if _is_heading(rows[at], rows[position])]
    ends += [at for at in below[:2] if rows[at][0].startswith('{"ImportId"')]
    headings = max(ends, default=position) - position
    return Header(_names(rows, position), position, headings, shape)


def quoted(row: Row) -> str:
    text = ", ".join(filter(None, row))
    return repr(text if len(text) <= 60 else f"{text[:60]}…")


def usual_width(rows: list[Row]) -> int:
    """The commonest number of cells in a row. Lone cells, such as titles, don't count."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths, key=lambda width: widths[width] * width, default=1)


def _usual_kind(cells: tuple[str, ...]) -> Kind:
    kinds = Counter(kind for kind in map(kind_of, reversed(cells)) if kind != "blank")
    return kinds.most_common(1)[0][0] if kinds else "blank"


def _search(rows: list[Row], shape: Shape) -> int:
    """Titles have fewer cells than the table, or an empty row or a lone cell sets them apart."""
    filled = [at for at, row in enumerate(rows) if any(row)]
    wide = [at for at in filled[:_MOST_TITLES] if shape.is_wide(rows[at])] or filled
    exact = [at for at in wide if len(rows[at]) == shape.width]
    if exact and shape.is_labels(rows[exact[0]]):
        wide = exact  # the others are titles that happen to hold the delimiter
    first = wide[0]
    if shape.is_data(rows[first]) and (len(filled) > 1 or "number" in shape.kinds):
        if first > filled[0] and len(wide) > 2 and shape.is_labels(rows[wide[1]]):
            return wide[1]  # under the titles, the columns are numbered
        raise InputError(
            f"The file seems to have no header: row {first + 1} holds values, "
            f"{quoted(rows[first])}. Set the option `header_row` to the row of names, even if it "
            "is this one, or to 0 for the names item1, item2, ..."
        )
    if shape.used == 1:
        return _search_one_column(rows, filled)
    data = next((at for at in wide if shape.is_data(rows[at])), first)
    for above, at in itertools.pairwise(wide):
        # In a narrow table, a title such as `Source,Lab` is as wide as the header.
        is_set_apart = at > above + 1 and at + 1 in wide and shape.used <= 3
        if at < data and is_set_apart and shape.is_labels(rows[at]):
            return at
    return first


def _search_one_column(rows: list[Row], filled: list[int]) -> int:
    """After an empty row comes either the name, or a value like those further down."""
    after = next((at for at in filled[1:4] if at - 1 not in filled), None)
    title = "".join(rows[filled[0]])
    if after is None or " " not in title or kind_of(name := "".join(rows[after])) != "text":
        return filled[0]
    later = [text for row in rows[after + 1 :] for text in row if text]
    words = re.findall(r"\w+", " ".join(later))
    if not set(words).isdisjoint(re.findall(r"\w+", name)):
        return filled[0]
    if "number" not in map(kind_of, later) and len(set(words)) == len(words):
        raise InputError(
            f"Row {filled[0] + 1}, {quoted([title])}, and row {after + 1}, {quoted([name])}, could "
            "both be the header. Set the option `header_row`."
        )
    return after


def _is_heading(row: Row, names: Row) -> bool:
    """Whether it is Qualtrics' row of question texts, or SurveyMonkey's with no option in it."""
    is_qualtrics = any(_QUALTRICS.fullmatch(f"{a}={b}") for a, b in zip(names, row, strict=False))
    return is_qualtrics or (not row[0] and set(row) <= {"", *_NO_OPTION})


def _has_options_below(rows: list[Row]) -> bool:
    """Whether the second row lacks the id that respondents have, and names nameless columns."""
    rows = rows[:2] + [row for row in rows[2:] if any(row)]
    if len(rows) < 3 or len(rows[0]) != len(rows[1]) or not rows[0][0] or rows[1][0]:
        return False
    names, options, *below = rows
    named = [option for name, option in zip(names, options, strict=True) if option and not name]
    are_years = len(named) > 1 and all(re.fullmatch(r"(19|20)\d\d", text) for text in named)
    is_marked = any(text in _NO_OPTION for text in options) and not _is_heading(options, names)
    has_ids = all(row[0] for row in below)
    return has_ids and ("text" in map(kind_of, named) or are_years or is_marked)


def _names(rows: list[Row], position: int) -> Row:
    """Survey tools put a question's options under it, and leave that row blank elsewhere."""
    names, above = rows[position], rows[position - 1] if position else []
    if len(above) != len(names) or sum(map(bool, above)) < 2 or all(names):
        return names
    times, question, full = Counter(names), "", []
    for name, upper in zip(names, above, strict=True):
        question = upper or question
        if not name or name in _NO_OPTION:
            full.append(upper or name)
        else:
            full.append(name if times[name] == 1 else f"{question} - {name}")
    return full
