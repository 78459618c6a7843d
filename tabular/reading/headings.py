"""Headings of several rows, as survey tools write them."""

import itertools
from collections import Counter

from tabular.reading.rows import Row, kind_of

_ROWS_WITH_IDS = 30
_NO_OPTION = ("", "Response", "Open-Ended Response")


def is_import_ids(row: Row) -> bool:
    """The last of Qualtrics' three rows of headings."""
    return bool(row) and row[0].startswith('{"ImportId"')


def labels_boxes(row: Row, below: list[Row]) -> bool:
    """Whether a row has a word where the others have an id, and a label above each tick box."""
    rows = [other for other in below[:_ROWS_WITH_IDS] if len(other) == len(row) and any(other)]
    if len(rows) < 3 or len(row) < 3 or any(kind_of(text) != "text" for text in row):
        return False
    ids, *columns = zip(*rows, strict=True)
    has_digit = [any(map(str.isdigit, text)) for text in (row[0], *ids)]
    boxes = sum(len(set(cells)) == 2 and "" in cells for cells in columns)
    return not has_digit[0] and all(has_digit[1:]) and boxes > 1


def has_options_below(rows: list[Row], position: int) -> bool:
    """Whether the next row lacks the id that respondents have, and names the nameless columns."""
    names, *below = rows[position : position + _ROWS_WITH_IDS]
    if len(below) < 2 or len(below[0]) != len(names) or not names[0] or below[0][0]:
        return False
    named = [option for name, option in zip(names, below[0], strict=True) if option and not name]
    has_ids = all(row[0] for row in below[1:] if any(row))
    return has_ids and ("text" in map(kind_of, named) or _count_up(named))


def _count_up(texts: Row) -> bool:
    """As years do."""
    numbers = [int(text) for text in texts if text.isascii() and text.isdigit() and len(text) < 5]
    return len(numbers) == len(texts) > 1 and all(a < b for a, b in itertools.pairwise(numbers))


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
