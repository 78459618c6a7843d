"""Headings of several rows, as survey tools write them."""

from collections import Counter

from analysis.reading.rows import Row, kind_of

_ROWS_WITH_IDS = 30
_NO_OPTION = ("", "Response", "Open-Ended Response")


def is_import_ids(row: Row) -> bool:
    """The last of Qualtrics' three rows of headings."""
    return bool(row) and row[0].startswith('{"ImportId"')


def has_options_below(rows: list[Row], position: int) -> bool:
    """Whether the next row lacks the id that respondents have, and names the nameless columns."""
    names, *below = rows[position : position + _ROWS_WITH_IDS]
    if len(below) < 2 or len(below[0]) != len(names) or not names[0] or below[0][0]:
        return False
    named = [option for name, option in zip(names, below[0], strict=True) if option and not name]
    has_ids = all(row[0] for row in below[1:] if any(row))
    return has_ids and "text" in map(kind_of, named)


def column_names(rows: list[Row], position: int) -> Row:
    """Survey tools put a question's options under it, and leave that row blank elsewhere."""
    names, above = rows[position], rows[position - 1] if position else []
    if len(above) != len(names) or sum(map(bool, above)) < 2 or all(names):
        return names
    times, question, full = Counter(names), "", []
    for name, upper in zip(names, above, strict=True):
        question = upper or question
        if name in _NO_OPTION:
            full.append(upper or name)
        else:
            full.append(name if times[name] == 1 else f"{question} - {name}")
    return full
