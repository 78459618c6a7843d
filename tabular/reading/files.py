"""Read an uploaded file. Its content tells its format."""

import re
from pathlib import Path

import charset_normalizer

from tabular.limits import Limits
from tabular.messages import InputError, Note, listed
from tabular.reading.dataset import Dataset
from tabular.reading.delimited import read_delimited
from tabular.reading.inline import read_json
from tabular.reading.options import ReadOptions
from tabular.reading.parquet import read_parquet
from tabular.reading.workbook import COMPOUND_FILE, ZIP, read_workbook

_OTHER_FORMATS = {
    b"\x1f\x8b": "a gzip archive",
    b"%PDF": "a PDF document",
    b"$FL2": "an SPSS file",
    b"<stata_dta>": "a Stata file",
    b"ARROW1": "an Arrow file",
    b"<?xml": "XML",
    b"<!DOCTYPE": "a web page",
    b"<!doctype": "a web page",
    b"<html": "a web page",
}
_FORMATS = "Send CSV, TSV, XLSX, XLS, Parquet or JSON."
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_JSON_START = re.compile(r'\s*(\[\s*[\[{\]]|\{\s*["}])')
_JSON_GROWTH = 8  # parsed values take about this many times their text's size
_BLOCK = 2**18


def read_file(path: Path, options: ReadOptions, limits: Limits) -> Dataset:
    dataset = _read_any_format(path, options, limits)
    if unknown := [name for name in options.text if name not in dataset.cells]:
        raise InputError(
            f"The option `text` names {listed(unknown)}, but the file's columns are "
            f"{listed(list(dataset.cells), 25)}."
        )
    return dataset


def _read_any_format(path: Path, options: ReadOptions, limits: Limits) -> Dataset:
    with path.open("rb") as file:
        start = file.read(16)
    if start[:4] in (ZIP, COMPOUND_FILE):
        return read_workbook(path, start[:4], options, limits)
    if start.startswith(b"PAR1\x15"):  # the first page follows, or a column could be named PAR1
        return read_parquet(path, options, limits)
    for signature, name in _OTHER_FORMATS.items():
        if start.startswith(signature):
            raise InputError(f"The file is {name}. {_FORMATS}")

    encoding = options.encoding or _encoding(path)
    try:
        dataset = _read_text(path, encoding, options, limits)
    except UnicodeError as error:
        raise InputError(f"The file is not all {encoding}: {error}. Set `encoding`.") from None
    if encoding == "cp1252" and not options.encoding:
        message = "Read as Windows-1252. If names look wrong, set the option `encoding`."
        dataset.notes.insert(0, Note(code="encoding", message=message))
    return dataset


def _read_text(path: Path, encoding: str, options: ReadOptions, limits: Limits) -> Dataset:
    with path.open(encoding=encoding) as file:
        start = file.read(1000)
        if not _JSON_START.match(start.removeprefix("\ufeff")):
            return read_delimited(path, encoding, options, limits)
        advice = "Send a table of this size as CSV or Parquet."
        limits.check("max_unpacked_bytes", _JSON_GROWTH * path.stat().st_size, advice)
        return read_json(start.removeprefix("\ufeff") + file.read(), options, limits)


def _encoding(path: Path) -> str:
    readings = charset_normalizer.from_bytes(
        _telling_bytes(path), cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False
    )
    if not readings:
        raise InputError(
            f"The file is not text in UTF-8, UTF-16 or Windows-1252. {_FORMATS} For text in "
            "another encoding, set the option `encoding`."
        )
    # The library ranks by likeness to prose, which a table of ticks has little of.
    return min((reading.encoding for reading in readings), key=_ENCODINGS.index)


def _telling_bytes(path: Path) -> bytes:
    """The first lines that are not plain ASCII: a large file is never held in memory."""
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            if not block.isascii():
                # End between characters: on an ASCII byte, and on a whole unit of UTF-16 or 32.
                while block[-1] > 127 and len(block) < 2 * _BLOCK and (more := file.read(4)):
                    block += more
                return block
    return b""
