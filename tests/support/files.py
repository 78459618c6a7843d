"""Write a frame in each of the forms that people save tables in, and read it back."""

import gzip
import io
import json
import re
import tempfile
import zipfile
from pathlib import Path

import pyreadstat
import pytest
import xlwt

from tabular.limits import Limits
from tabular.messages import InputError
from tabular.reading.files import read_file
from tabular.reading.options import ReadOptions


def read(content, limits=None, **options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "upload")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_file(path, ReadOptions(**options), limits or Limits())


def both_readings(content, **options):
    """A file with rows in doubt, read without them and with them, just as its refusal advises."""
    with pytest.raises(InputError, match="`skip_rows`") as refusal:
        read(content, **options)
    values = re.findall(r"(?:`skip_rows`|set it) to (none|[-,\d]+)\.", str(refusal.value))
    return [read(content, skip_rows=value, **options) for value in values]


def note_codes(noted):
    return [note.code for note in noted.notes]


def records(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def rows_of(frame):
    return [list(frame.columns), *(list(record.values()) for record in records(frame))]


def as_csv(frame, encoding="utf-8", **options):
    return frame.to_csv(**{"index": False, **options}).encode(encoding)


def as_xls(sheets):
    workbook = xlwt.Workbook()
    for name, rows in sheets.items():
        sheet = workbook.add_sheet(name)
        for row_number, row in enumerate(rows):
            for column_number, value in enumerate(row):
                if value is not None:
                    sheet.write(row_number, column_number, value)
    file = io.BytesIO()
    workbook.save(file)
    return file.getvalue()


def as_xlsx(frame, **options):
    file = io.BytesIO()
    frame.to_excel(file, **{"index": False, "engine": "xlsxwriter", **options})
    return file.getvalue()


def as_zip(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def as_statistics(frame, suffix, **options):
    """As SPSS's `sav` or Stata's `dta`."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table")
        getattr(pyreadstat, f"write_{suffix}")(frame, path, **options)
        return path.read_bytes()


def with_margins(frame):
    """As a spreadsheet saves it: a title, empty rows and columns, and a footnote."""
    header, *rows = frame.to_csv(index=False, sep=";", decimal=",").splitlines()
    empty = ";" * (frame.shape[1] + 1)
    table = [f";{line};" for line in [header, *rows]]
    lines = [f";Survey, spring wave{empty[1:]}", empty, *table, empty, f";Source: us{empty[1:]}"]
    return "\r\n".join(lines).encode()


TEXT_FORMS = {
    "csv": as_csv,
    "tabs": lambda frame: as_csv(frame, sep="\t"),
    "pipes": lambda frame: as_csv(frame, sep="|"),
    "semicolons": lambda frame: as_csv(frame, sep=";", decimal=","),
    "quoted decimal commas": lambda frame: as_csv(frame, decimal=","),
    "all quoted": lambda frame: as_csv(frame, quoting=1),
    "crlf": lambda frame: as_csv(frame, lineterminator="\r\n"),
    "cr": lambda frame: as_csv(frame, lineterminator="\r"),
    "no final newline": lambda frame: as_csv(frame).removesuffix(b"\n"),
    "byte-order mark": lambda frame: as_csv(frame, "utf-8-sig"),
    "windows-1252": lambda frame: as_csv(frame, "cp1252"),
    "utf-16": lambda frame: as_csv(frame, "utf-16", sep="\t", lineterminator="\r\n"),
    "title": lambda frame: b"Spring survey\nExported by us\n\n" + as_csv(frame),
    "sep line": lambda frame: b"sep=;\n" + as_csv(frame, sep=";", decimal=","),
    "blank lines": lambda frame: b"\n" + as_csv(frame, lineterminator="\n\n"),
    "trailing delimiters": lambda frame: as_csv(frame).replace(b"\n", b",\n"),
    "margins": with_margins,
    "json records": lambda frame: json.dumps(records(frame)).encode(),
    "json columns": lambda frame: json.dumps(frame.to_dict("list")).encode("utf-16"),
    "json keyed by row": lambda frame: json.dumps(frame.to_dict()).encode(),
    "json numbered rows": lambda frame: json.dumps(dict(enumerate(records(frame)))).encode(),
    "json split": lambda frame: json.dumps(frame.to_dict("split")).encode(),
    "json lines": lambda frame: "\n".join(map(json.dumps, records(frame))).encode(),
    "gzip": lambda frame: gzip.compress(as_csv(frame), mtime=0),
    "zip": lambda frame: as_zip({"a/table.csv": as_csv(frame), "__MACOSX/._table.csv": "x"}),
    "parquet": lambda frame: frame.to_parquet(),
}
WORKBOOK_FORMS = {
    "xlsx": as_xlsx,
    "xlsx off the corner": lambda frame: as_xlsx(frame, startrow=3, startcol=2),
    "xls with a cover": lambda frame: as_xls(
        {"About": [["Read me"]], "Data": [["Spring survey"], [], *rows_of(frame)]}
    ),
}
FORMS = TEXT_FORMS | WORKBOOK_FORMS
