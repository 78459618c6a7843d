"""CSV and its relatives."""

import csv
import itertools
import re
from pathlib import Path

import pyarrow as pa

from analysis.errors import InputError
from analysis.limits import Limits
from analysis.reading.body import Body
from analysis.reading.columns import Decimal, build_dataset, require_unique
from analysis.reading.dataset import Cells, Dataset
from analysis.reading.head import Head, body_sample, plain_columns, read_head, seen_decimal
from analysis.reading.header import Header, find_header
from analysis.reading.margins import is_blank, trim_margins
from analysis.reading.options import ReadOptions
from analysis.reading.rows import Row, usual_width
from analysis.reading.size import check_size
from analysis.reading.totals import without_total


def read_delimited(path: Path, encoding: str, options: ReadOptions, limits: Limits) -> Dataset:
    head = read_head(path, encoding, options.delimiter, options.header_row or 0)
    check_size(0, max(map(len, head.rows)), limits)
    header = _fit_to_rows(find_header(head.rows, options.header_row), head)
    require_unique([name for name in header.names if name])
    if len(head.rows) == header.body:
        raise _no_rows()

    body = Body(path, encoding, head.delimiter, head.lines_before[header.body], len(header.names))
    sample = body_sample(head, header.body, body.width)
    decimal = Decimal(options.decimal, seen_decimal(sample), _is_point_usual(head, sample))
    cells, footer = _read_body(body, sample, decimal, limits)
    if all(is_blank(column).all() for column in cells):
        raise _no_rows()
    _refuse_open_quotes(cells, body)
    columns, notes = trim_margins(header, cells, footer)
    del cells
    rows = len(next(iter(columns.values())))
    return without_total(build_dataset(columns, rows, decimal, [*header.notes, *notes]))


def _no_rows() -> InputError:
    return InputError("The file has a header but no data rows. Check the export.")


def _fit_to_rows(header: Header, head: Head) -> Header:
    """Allow for a delimiter at the ends of lines, and for R's row names, which have no header."""
    rows = [row for row in head.rows[header.body :] if any(row)]
    width = usual_width(rows) if rows else len(header.names)
    rows = [row for row in rows if len(row) == width]
    names, lacking = header.names, width - len(header.names)
    is_numbered = len(rows) > 1 and all(row[0] == str(n) for n, row in enumerate(rows, 1))
    # R quotes its names. Without that, the extra comma may as well be inside a number.
    if lacking == 1 and is_numbered and (head.starts_quoted or head.delimiter != ","):
        names = ["", *names] if any(row[-1] for row in rows) else names
    if not any(names[width:]) and not any(any(row[len(names) :]) for row in rows):
        names = (names + [""] * lacking)[:width]
    return header._replace(names=names, kinds=(header.kinds + ["blank"] * len(names))[: len(names)])


def _is_point_usual(head: Head, sample: list[set[str]]) -> bool:
    """Whether 1.234 needs no further proof. Semicolons go with decimal commas; tabs with either.

    Thousands are then told by 987 beside 1.234: a fixed three decimals would give 987.000.
    """
    if head.delimiter in ",;":
        return head.delimiter == ","
    return not any(
        any(map(str.isdigit, texts)) and any(re.fullmatch(r"\d+\.\d{3}", text) for text in texts)
        for texts in sample
    )


def _read_body(
    body: Body, sample: list[set[str]], decimal: Decimal, limits: Limits
) -> tuple[list[Cells], list[Row]]:
    """Columns that start with plain numbers are parsed as they stream by, if they keep it up."""
    mark = decimal.given or decimal.seen or ("." if body.delimiter == "," else None)
    try:
        try:
            return body.read(plain_columns(sample, mark), mark, limits)
        except pa.ArrowInvalid:
            return body.read([False] * body.width, mark, limits)
    except pa.ArrowInvalid as error:
        raise InputError(
            f"The file cannot be read as a table ({error}). Look for a quote that is never "
            "closed, or set the option `encoding` or `delimiter`."
        ) from None


def _refuse_open_quotes(cells: list[Cells], body: Body) -> None:
    """A stray quote swallows rows up to the next quote, without making any row ragged."""
    chunks = (
        chunk for column in cells if isinstance(column, pa.ChunkedArray) for chunk in column.chunks
    )
    texts = (bytes(chunk.buffers()[2] or b"") for chunk in chunks)
    if not any(b"\n" in text or b"\r" in text for text in texts):
        return
    with body.path.open(encoding=body.encoding, newline="") as file:
        lines = (
            re.sub('" +', '"', line) for line in itertools.islice(file, body.skipped_lines, None)
        )
        rows = csv.reader(lines, delimiter=body.delimiter, strict=True)
        for number in itertools.count(1):
            start = rows.line_num
            try:
                next(rows)
            except StopIteration:
                return
            except csv.Error:
                if rows.line_num > start + 1:
                    raise InputError(
                        f"A quote in data row {number} is never closed, and takes in the rows "
                        'after it. Remove it, or write it twice ("") inside a quoted cell.'
                    ) from None
