"""A text file's first rows, and what they show of its delimiter and its numbers."""

import csv
import itertools
import re
from pathlib import Path
from typing import NamedTuple

from tabular.limits import MIB
from tabular.messages import InputError
from tabular.reading.rows import Row, kind_of, usual_width

NO_DELIMITER = "\x1f"  # for a file with one column

_DELIMITERS = "\t;,|"  # of two that fit equally, the first is less likely to be part of a value
_SPACED_NAMES = re.compile(r'"[^"]*"( "[^"]*")+\r?\n')  # as R writes them
_LINES = 120
_SAMPLE_CELLS = 3000
_MOST_CHARACTERS = 4 * MIB

csv.field_size_limit(_MOST_CHARACTERS)


class Head(NamedTuple):
    delimiter: str
    rows: list[Row]
    lines_before: list[int]  # for each row and the end: a quoted cell may span lines
    starts_quoted: bool


def read_head(path: Path, encoding: str, delimiter: str | None, header_row: int) -> Head:
    with path.open(encoding=encoding, newline="") as file:
        lines: list[str] = []
        room = _MOST_CHARACTERS
        while len(lines) < _LINES + header_row and (line := file.readline(room)):
            lines.append(line)
            room -= len(line)
    text = "".join(lines)
    if "\0" in text:
        raise InputError(
            "The file is not text, or is damaged. Send CSV, TSV, XLSX, XLS, Parquet or JSON; "
            "for text in an unusual encoding, set the option `encoding`."
        )
    if lines:
        lines[0] = lines[0].removeprefix("\ufeff")
    if delimiter is None and _SPACED_NAMES.match(text):
        delimiter = " "
    candidates = delimiter or [mark for mark in _DELIMITERS if mark in text] or NO_DELIMITER
    head = max((_split(lines, mark) for mark in candidates), key=_agreeing_rows)
    if not any(map(any, head.rows)):
        raise InputError("The file is empty. Send a row of column names, then the data.")
    return _split(lines, NO_DELIMITER) if not delimiter and _is_one_column(head) else head


def _split(lines: list[str], delimiter: str) -> Head:
    reader = csv.reader(lines, delimiter=delimiter)
    head = Head(delimiter, [], [0], "".join(lines[:1]).startswith('"'))
    for row in reader:
        head.rows.append([text.strip() for text in row])
        head.lines_before.append(reader.line_num)
    return head


def _agreeing_rows(head: Head) -> int:
    width = usual_width(head.rows)
    return sum(len(row) == width for row in head.rows) if width > 1 else 0


def _is_one_column(head: Head) -> bool:
    """Under a lone name, marks may be part of the values: joined picks, or decimal commas."""
    rows = [row for row in head.rows if any(row)]
    if len(rows[0]) > 1:
        return False
    split = list(itertools.dropwhile(lambda row: len(row) == 1, rows))
    if not split:
        return True
    is_decimals = head.delimiter == "," and all(kind_of(",".join(row)) == "number" for row in split)
    # A header's names don't come again in the rows below it, but picks do.
    later = {text for row in split[1:] for text in row}
    is_picks = not later.isdisjoint(split[0]) and all(kind_of(text) == "text" for text in later)
    return is_decimals or is_picks or _agreeing_rows(head) < len(split) / 2


def body_sample(head: Head, body: int, width: int) -> list[set[str]]:
    """The different texts in each column's first cells."""
    rows = [row for row in head.rows[body:] if len(row) == width]
    columns = zip(*rows[: max(_SAMPLE_CELLS // width, 10)], strict=True)
    return [set(column) for column in columns] or [set() for _ in range(width)]
