"""CSV and its relatives."""

import csv
import dataclasses
import itertools
import re
from collections.abc import Collection
from pathlib import Path

import numpy as np

from tabular.limits import Limits
from tabular.messages import InputError, Note
from tabular.reading.batches import Layout
from tabular.reading.body import read_body
from tabular.reading.cells import Cells, coded, is_text, positions_of, rows_of
from tabular.reading.columns import build_dataset, require_unique
from tabular.reading.dataset import Dataset
from tabular.reading.decimal_mark import Decimal
from tabular.reading.head import Head, body_sample, read_head
from tabular.reading.header import Header, find_header
from tabular.reading.margins import trim_margins
from tabular.reading.options import ReadOptions
from tabular.reading.plain import plain_numbers
from tabular.reading.rows import usual_width
from tabular.reading.size import check_size
from tabular.reading.totals import find_totals


def read_delimited(path: Path, encoding: str, options: ReadOptions, limits: Limits) -> Dataset:
    head = read_head(path, encoding, options.delimiter, options.header_row or 0)
    check_size(0, max(map(len, head.rows)), limits)
    header = _fit_to_rows(find_header(head.rows, options.header_row), head)
    require_unique([name for name in header.names if name])
    if len(head.rows) == header.body:
        raise _no_rows()

    width, skipped_lines = len(header.names), head.lines_before[header.body]
    as_text = [at for at, name in enumerate(header.names) if name in options.text]
    decimal = Decimal.beside(head.delimiter, options.decimal)
    for position, texts in enumerate(body_sample(head, header.body, width)):
        decimal = decimal if position in as_text else decimal.after(texts)
    layout = Layout(path, encoding, head.delimiter, decimal.likely, skipped_lines, width)
    cells, footer = read_body(layout, as_text, limits)
    if all(is_text(each) and each.dictionary.null_count == len(each.dictionary) for each in cells):
        raise _no_rows()
    _refuse_open_quotes(cells, layout)
    columns, notes = trim_margins(header, cells, footer)
    del cells
    _parse_plain_numbers(columns, layout.decimal, options.text)
    dataset = _without_totals(columns, decimal, options.text, [*header.notes, *notes])
    size = dataset.frame_bytes(text_bytes=path.stat().st_size)
    limits.check("max_unpacked_bytes", size, "Send fewer rows or columns.")
    return dataset


def _without_totals(
    columns: dict[str, Cells],
    decimal: Decimal,
    as_text: Collection[str],
    notes: list[Note],
    rounds: int = 2,  # subtotals, and then statistics of the whole
) -> Dataset:
    """Totals show in the numbers. Their labels may have made a column text, so type it again."""
    rows = len(next(iter(columns.values())))
    dataset = build_dataset(dict(columns), rows, decimal, as_text, notes)
    totals = find_totals(dataset) if rounds else None
    if totals is None:
        return dataset
    if totals.rows is None:
        return dataclasses.replace(dataset, notes=[*dataset.notes, totals.note])
    kept = np.flatnonzero(~totals.rows)
    columns = {name: rows_of(cells, kept) for name, cells in columns.items()}
    return _without_totals(columns, decimal, as_text, [*notes, totals.note], rounds - 1)


def _no_rows() -> InputError:
    return InputError("The file has a header but no data rows. Check the export.")


def _fit_to_rows(header: Header, head: Head) -> Header:
    """Allow for a delimiter at the ends of lines, and for R's row names, which have no header."""
    rows = [row for row in head.rows[header.body :] if any(row)]
    width = usual_width(rows) if rows else len(header.names)
    rows = [row for row in rows if len(row) == width]
    names, lacking = header.names, width - len(header.names)
    is_numbered = len(rows) > 1 and all(row[0] == str(n) for n, row in enumerate(rows, 1))
    is_named = len(rows) > 1 and len({row[0] for row in rows}) == len(rows)
    # R quotes its names. An extra comma may as well be inside a number.
    signs = is_numbered + (is_named and head.starts_quoted) + (is_named and head.delimiter != ",")
    if lacking == 1 and signs >= 2 and any(row[-1] for row in rows):
        names = ["", *names]
    if not any(names[width:]) and not any(any(row[len(names) :]) for row in rows):
        names = (names + [""] * lacking)[:width]
    return header._replace(names=names, kinds=(header.kinds + ["blank"] * len(names))[: len(names)])


def _parse_plain_numbers(
    columns: dict[str, Cells], decimal: str | None, as_text: Collection[str]
) -> None:
    """Most columns need none of the care that `build_dataset` takes over text."""
    for name, cells in columns.items():
        if is_text(cells) and name not in as_text:
            values = plain_numbers(cells.dictionary, decimal)
            columns[name] = cells if values is None else coded(values, positions_of(cells))


def _refuse_open_quotes(cells: list[Cells], layout: Layout) -> None:
    """A stray quote swallows rows up to the next quote, without making any row ragged."""
    texts = (bytes(column.dictionary.buffers()[2] or b"") for column in cells if is_text(column))
    if not any(b"\n" in text or b"\r" in text for text in texts):
        return
    with layout.path.open(encoding=layout.encoding, newline="") as file:
        lines = itertools.islice(file, layout.skipped_lines, None)
        tight = (re.sub('" +', '"', line) for line in lines)
        rows = csv.reader(tight, delimiter=layout.delimiter, strict=True)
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
