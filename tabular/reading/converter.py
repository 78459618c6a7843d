"""A program that writes a workbook's sheet as TSV, or an SPSS or Stata file as Parquet.

It reads its request from standard input and prints what it did, both as JSON. The libraries for
these formats are native code, in which two far-apart cells or one damaged length can ask for
gigabytes and abort. Here that ends only this process. It imports nothing from the project, and so
starts in a few hundredths of a second.
"""

import contextlib
import csv
import json
import sys
from collections.abc import Iterator
from typing import Any

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

_TABLE_ROWS = 10  # a sheet with fewer may be a cover page


def convert_statistics(source: str, target: str, suffix: str, most_bytes: int) -> dict[str, Any]:
    """Gives each variable's value labels. Declared missing values are read as blanks."""
    import pyreadstat

    read = getattr(pyreadstat, f"read_{suffix}")
    width = read(source, metadataonly=True)[1].number_columns
    most_rows = most_bytes // (8 * max(width, 1))
    frame, about = read(source, row_limit=most_rows + 1, dates_as_pandas_datetime=True)
    if len(frame) > most_rows:
        raise MemoryError
    frame.to_parquet(target)
    return {name: list(labels.items()) for name, labels in about.variable_value_labels.items()}


def convert_sheet(
    source: str, target: str, wanted: str | None, most_columns: int, decimal: str
) -> dict[str, Any]:
    with open(source, "rb") as file:  # noqa: PTH123 (pathlib is slow to import)
        workbook = CalamineWorkbook.from_filelike(file)
    names = workbook.sheet_names
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    known = numbered | {name.casefold(): name for name in names}
    if wanted is None:
        sheet = _first_table(workbook)
    elif wanted.casefold() in known:
        sheet = _sheet(workbook, known[wanted.casefold()])
    else:
        return {"sheets": names, "sheet": None}
    with open(target, "w", encoding="utf-8", newline="") as output:  # noqa: PTH123
        if 0 < sheet.width <= most_columns:
            # Commas would suggest that a text such as 11.204 holds a decimal point.
            writer = csv.writer(output, delimiter="\t")
            writer.writerows([as_cell(value, decimal) for value in row] for row in _rows(sheet))
    return {"sheets": names, "sheet": sheet.name, "width": sheet.width}


def _first_table(workbook: CalamineWorkbook) -> CalamineSheet:
    sheets = []
    for about in workbook.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
            sheets.append(_sheet(workbook, about.name))
            if sheets[-1].height > _TABLE_ROWS and sheets[-1].width > 1:
                return sheets[-1]
    return max(sheets, key=lambda sheet: sheet.height * sheet.width)


def _sheet(workbook: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return workbook.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return workbook.get_sheet_by_name(name, load_merged_cells=False)


def _rows(sheet: CalamineSheet) -> Iterator[list[Any]]:
    """A cell that is merged downwards counts in each of its rows."""
    merged = _merged_downwards(sheet)
    open_cells: list[tuple[int, Any, int]] = []
    rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
    for number, row in enumerate(rows):
        if open_cells or number in merged:
            open_cells += [(at, row[at], last) for at, last in merged.get(number, [])]
            open_cells = [each for each in open_cells if each[2] >= number]
            for at, value, _ in open_cells:
                row[at] = value
        yield row


def _merged_downwards(sheet: CalamineSheet) -> dict[int, list[tuple[int, int]]]:
    """By first row, each one's column and last row. Those beside wide cells are headings."""
    try:
        ranges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        return {}
    headings = {top for (top, left), (_, right) in ranges if right > left}
    merged: dict[int, list[tuple[int, int]]] = {}
    for (top, left), (bottom, _) in ranges:
        column = left - (sheet.start or (0, 0))[1]
        if top not in headings and 0 <= column < sheet.width:
            merged.setdefault(top, []).append((column, bottom))
    return merged


def as_cell(value: Any, decimal: str) -> Any:
    """A typed value, ready to be written among texts."""
    if isinstance(value, float):
        text = repr(value).removesuffix(".0")
        if text[-4:-3] == "." and "e" not in text:
            text += "0"  # a fourth decimal shows that 1.234 holds no separator of thousands
        return text.replace(".", decimal)
    return value.value if isinstance(value, CellError) else value


def _limit_memory(size: int) -> None:
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with contextlib.suppress(ValueError):  # macOS refuses, and so does a lower hard limit
            resource.setrlimit(resource.RLIMIT_AS, (size,) * 2)


if __name__ == "__main__":
    request = json.load(sys.stdin)
    _limit_memory(request.pop("memory"))
    convert = convert_statistics if "suffix" in request else convert_sheet
    print(json.dumps(convert(**request)))
