"""CSV and its relatives. Python reads the first rows, to find the layout, and Arrow reads all."""

import contextlib
import csv
import io
import itertools
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from sampler.cancellation import stop_if_cancelled
from tabular.limits import MIB, Limits
from tabular.messages import InputError, Note, cell, listed
from tabular.reading.body import Body
from tabular.reading.columns import build_dataset, trimmed, with_notes
from tabular.reading.dataset import Dataset, check_size
from tabular.reading.header import Header, Row, Shape, find_header, quoted, usual_width
from tabular.reading.markers import kind_of
from tabular.reading.numbers import decimal_marks, flags
from tabular.reading.options import ReadOptions
from tabular.reading.rows import MOST_FOOTNOTES, data_rows, open_quote
from tabular.reading.texts import Dialect
from tabular.spec import free_name

_DELIMITERS = "\t;,|"
_NO_DELIMITER = "\x1f"  # for a file with one column
_SPACED_NAMES = re.compile(r'"[^"]*"( "[^"]*")+\r?\n')  # as R writes them
_HEAD_ROWS = 120
_BLOCK = 4 * MIB  # which no row may be longer than


class _File(NamedTuple):
    path: Path
    encoding: str
    delimiter: str

    def blank_lines(self) -> list[int]:
        with self.path.open(encoding=self.encoding, newline="") as lines:
            rows = csv.reader(lines, delimiter=self.delimiter)
            return [number for number, row in enumerate(rows, 1) if not row]


def read_delimited(path: Path, encoding: str, options: ReadOptions, limits: Limits) -> Dataset:
    with path.open(encoding=encoding, newline="") as opened:
        text = opened.read(_BLOCK).removeprefix("\ufeff")
    if "\0" in text:
        raise InputError("The file is not text, or is damaged. Export it again, or set `encoding`.")
    file = _File(path, encoding, options.delimiter or _delimiter(text, options.header_row))
    rows = _split(text, file.delimiter, _HEAD_ROWS + (options.header_row or 0))
    check_size(0, max(map(len, rows), default=0), limits)
    # To the search for the header, a row that is skipped is a line with nothing on it.
    is_skipped = options.skips(np.arange(len(rows)) + 1)
    rows = [[] if is_skipped[at] else row for at, row in enumerate(rows)]
    header = _fit_to_rows(_header(rows, options), rows, file, is_quoted=text.startswith('"'))
    try:
        body, notes = data_rows(
            _body(file, header, rows, options, limits), options, file.blank_lines
        )
    except (pa.ArrowInvalid, csv.Error) as error:
        raise InputError(
            f"The file cannot be read as a table ({str(error)[:200]}). Look for a quote that is "
            "never closed, or set the option `encoding` or `delimiter`."
        ) from None
    size, columns = len(body), body.table.columns
    check_size(size, len(columns), limits, cell_bytes=1)
    names, naming = _named(header.names, columns)
    _refuse_swallowed_rows(body, names, file.delimiter)
    dialect = _dialect(body, file.delimiter)
    del body
    columns = [cells for name, cells in zip(names, columns, strict=True) if name]
    dataset = build_dataset(list(filter(None, names)), columns, size, options, limits, dialect)
    return with_notes(dataset, [*_title_notes(rows, header), *naming, *notes])


def _split(text: str, delimiter: str, most: int = _HEAD_ROWS) -> list[Row]:
    """The first rows, as far as Python's limit on a cell's length allows."""
    rows = []
    with contextlib.suppress(csv.Error):
        for row in itertools.islice(csv.reader(io.StringIO(text, ""), delimiter=delimiter), most):
            rows.append([cell.strip() for cell in row])
    return rows


def _delimiter(text: str, header_row: int | None) -> str:
    """The one that gives most rows the same number of cells."""
    if _SPACED_NAMES.match(text):
        return " "
    first, marks = max((header_row or 0) - 1, 0), [mark for mark in _DELIMITERS if mark in text]
    splits = {mark: _split(text, mark, first + _HEAD_ROWS)[first:] for mark in marks}
    agreeing = {
        mark: [len(row) for row in rows if len(row) > 1].count(usual_width(rows))
        for mark, rows in splits.items()
    }
    if not (most := max(agreeing.values(), default=0)):
        return _NO_DELIMITER
    mark = _neatest({mark: splits[mark] for mark in marks if agreeing[mark] == most})
    name, *below = list(itertools.dropwhile(lambda row: not any(row), splits[mark])) or [[]]
    if any(name[1:]) or not name or (len(name) > 1 and most > 1):
        return mark
    # Under a lone name, the marks may be part of the values: decimal commas, or joined picks.
    rows = list(itertools.dropwhile(lambda row: len(row) == 1, filter(any, below)))
    is_decimals = mark == "," and all(kind_of(",".join(row)) == "number" for row in rows)
    if header_row or is_decimals or most < max(len(rows) / 2, 2):
        return _NO_DELIMITER
    later = {text for row in rows[1:] for text in row}
    if all(kind_of(text) == "text" for text in later):
        if not later.isdisjoint(rows[0]):  # picks come again, but names don't
            return _NO_DELIMITER
        if all(map(any, below[: below.index(rows[0])])):
            raise InputError(
                f"{quoted(name)} could be the name of the only column, or a title above the names "
                f"{quoted(rows[0])}. Set the option `header_row`."
            )
    return mark


def _neatest(splits: dict[str, list[Row]]) -> str:
    """Of delimiters that fit equally: the one that leaves fewest quotes, and then most numbers."""

    def mess(mark: str) -> tuple[int, int]:
        cells = [text for row in splits[mark][:10] for text in row]
        return "".join(cells).count('"'), -sum(kind_of(text) == "number" for text in cells)

    best, *others = sorted(splits, key=mess)
    has_names = len(next(filter(any, splits[best]), [])) > 1
    if others and has_names and mess(best) == mess(others[0]):
        raise InputError(f"{best!r} or {others[0]!r} could separate the cells. Set `delimiter`.")
    return best


def _header(rows: list[Row], options: ReadOptions) -> Header:
    number = options.header_row
    if not any(map(any, rows)):
        raise InputError("The file is empty. Send a row of column names, then the data.")
    if number and not any(map(any, rows[number - 1 : number])):
        raise InputError(f"Row {number} is empty. Set `header_row` to the row of names.")
    if number != 0:
        return find_header(rows, number and number - 1)
    shape = Shape(rows)
    return Header([f"item{at + 1}" for at in range(shape.width)], -1, 0, shape)


def _fit_to_rows(header: Header, rows: list[Row], file: _File, is_quoted: bool) -> Header:
    """Allow for a delimiter at the ends of lines, and for R's row names, which have no header."""
    rows = [row for row in rows[header.position + 1 :] if any(row)]
    width = usual_width(rows) if rows else len(header.names)
    rows = [row for row in rows if len(row) == width]
    names, lacking = header.names, width - len(header.names)
    is_numbered = len(rows) > 1 and all(row[0] == str(n) for n, row in enumerate(rows, 1))
    is_named = len(rows) > 1 and len({row[0] for row in rows}) == len(rows)
    # R quotes its names. An extra comma may as well be inside a number.
    signs = is_numbered + (is_named and is_quoted) + (is_named and file.delimiter != ",")
    if lacking == 1 and signs >= 2 and any(row[-1] for row in rows):
        names = ["", *names]
    if not any(names[width:]) and not any(any(row[len(names) :]) for row in rows):
        names = (names + [""] * lacking)[:width]
    header.shape.kinds = (header.shape.kinds + ["blank"] * len(names))[: len(names)]
    return header._replace(names=names)


def _body(
    file: _File, header: Header, rows: list[Row], options: ReadOptions, limits: Limits
) -> Body:
    """Every row is parsed, the empty ones too, so that each has its number in a spreadsheet."""
    types = {str(at): pa.string() for at in range(len(header.names))}
    header_number, odd, ragged = header.position + 1, list[int](), dict[int, Row]()

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        odd.append(row.number)
        is_filled = row.number > header_number and row.text.strip(f' \t"{file.delimiter}')
        if is_filled and len(ragged) <= MOST_FOOTNOTES and not options.skips(np.array(odd[-1:]))[0]:
            ragged[row.number] = _split(row.text[:100_000], file.delimiter, 1)[0]
        return "skip"

    batches, count, size = [], 0, 0
    with arrow_csv.open_csv(
        pa.OSFile(str(file.path)),
        arrow_csv.ReadOptions(
            use_threads=False, block_size=_BLOCK, column_names=list(types), encoding=file.encoding
        ),
        arrow_csv.ParseOptions(
            delimiter=file.delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        arrow_csv.ConvertOptions(column_types=types),
    ) as reader:
        for batch in reader:
            stop_if_cancelled()
            batches.append(pa.record_batch(list(map(trimmed, batch.columns)), names=list(types)))
            count, size = count + len(batch), size + batches[-1].nbytes
            limits.check("max_unpacked_bytes", size, "Send fewer rows or columns.")
            if count + len(odd) > 2 * limits.max_rows + len(rows):  # some may be empty lines
                check_size(count + len(odd), 1, limits)
            if len(ragged) > MOST_FOOTNOTES:
                break
    numbers = np.setdiff1d(np.arange(count + len(odd)) + 1, odd, assume_unique=True)[:count]
    table = pa.Table.from_batches(batches, pa.schema(types))
    above = enumerate(rows[: header_number + header.headings], 1)
    headings = {number: row for number, row in above if any(row)}
    decimal = options.decimal or _usual_decimal(file.delimiter)
    body = Body(table, numbers, ragged, headings, header_number, header.shape, decimal)
    return body.only(numbers > header_number)


def _usual_decimal(delimiter: str) -> str:
    return "," if delimiter == ";" else "."


def _dialect(body: Body, delimiter: str) -> Dialect:
    """Only commas between cells fix the decimal mark. Elsewhere, the numbers must bear it out.

    Other columns thus decide whether 1.234 is refused, but never what it is read as.
    """
    usual, shown = _usual_decimal(delimiter), set[str]()
    for cells in body.table[:_HEAD_ROWS] if delimiter != "," else []:
        marks = {
            decimal_marks(text) for text in cells.to_pylist() if kind_of(text or "") != "blank"
        }
        shown |= set() if "" in marks else marks - {".,"}
    return Dialect(usual, delimiter == ",", shown == {usual} or (not shown and usual == "."))


def _title_notes(rows: list[Row], header: Header) -> list[Note]:
    titles = list(filter(any, rows[: max(header.position, 0)]))
    message = (
        f"Took the column names from row {header.position + 1}, and left out what is above it, "
        f"from {quoted(titles[0] if titles else [])} on. The option `header_row` chooses another."
    )
    return [Note(code="title_rows", message=message)] if titles else []


def _named(names: Row, columns: list[pa.ChunkedArray]) -> tuple[Row, list[Note]]:
    """A column with no name gets one by its place, unless it is empty."""
    full, made_up = list[str](), []
    for name, cells in zip(names, columns, strict=True):
        if not name and cells.null_count < len(cells):
            made_up.append(name := free_name(f"column{sum(map(bool, full)) + 1}", names))
        full.append(name)
    message = f"Columns without a name were called {listed(made_up)}."
    return full, [Note(code="unnamed_columns", message=message)] if made_up else []


def _refuse_swallowed_rows(body: Body, names: Row, delimiter: str) -> None:
    """A stray quote takes in the rows up to the next one, and leaves no row ragged."""
    for column, cells in enumerate(body.table):
        texts = (bytes(chunk.buffers()[2] or b"") for chunk in cells.chunks)
        if not any(b"\n" in text or b"\r" in text for text in texts):
            continue
        has_cells = flags(pc.greater_equal(pc.count_substring(cells, delimiter), body.width - 1))
        for position in np.flatnonzero(has_cells).tolist():
            lines = list(filter(None, re.split("[\r\n]+", cells[position].as_py())))
            counts = [line.count(delimiter) for line in lines]
            if counts == [body.width - 1 - column, *[body.width - 1] * (len(lines) - 2), column]:
                is_long = len(lines) > 2 and body.width > 1
                is_unclosed = '"' in lines[-1] or position == len(body) - 1
                unquoted = [*lines[1].split(delimiter)[:column], *lines[0].split(delimiter)[1:]]
                has_values = any(kind_of(text) in ("number", "answer") for text in unquoted)
                if is_long or has_values or (is_unclosed and body.width > 1):
                    raise open_quote(cell(names[column], position))
