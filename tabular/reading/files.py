"""Read an uploaded file. Its content tells its format."""

import gzip
import lzma
import re
import tempfile
import zipfile
import zlib
from io import BufferedIOBase
from pathlib import Path, PurePosixPath
from typing import IO

import charset_normalizer

from tabular.limits import MIB, Limits
from tabular.messages import InputError, Note, listed
from tabular.reading.columns import with_notes
from tabular.reading.converted import read_statistics, read_workbook
from tabular.reading.dataset import Dataset
from tabular.reading.delimited import read_delimited
from tabular.reading.inline import read_json
from tabular.reading.options import ReadOptions
from tabular.reading.parquet import read_parquet

_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "zip": rb"PK\x03\x04",
    "xls": rb"\xd0\xcf\x11\xe0",
    "parquet": rb"PAR1\x15",  # the first page follows, or a column could be named PAR1
    "sav": rb"\$FL[23]@",
    "dta": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\x00",
    "a PDF document": rb"%PDF",
    "an Arrow file": rb"ARROW1",
    "XML or a web page": rb"(?i)<(\?xml|!doctype|html)",
}
_FORMATS = "Send CSV, TSV, XLSX, XLS, ODS, SPSS, Stata, Parquet or JSON."
_WORKBOOK_PARTS = {"[Content_Types].xml", "META-INF/manifest.xml"}
_DAMAGE = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError)
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_JSON_START = re.compile(r'\ufeff?((```|//).*\n)?\s*(\[\s*[\[{\]]|\{\s*["}])')
_JSON_GROWTH = 8  # parsed values take about this many times their text's size


def read_file(path: Path, options: ReadOptions, limits: Limits) -> Dataset:
    with tempfile.TemporaryDirectory(prefix="bayesd-") as folder:
        try:
            dataset = _read(path, Path(folder), options, limits)
        except _DAMAGE as error:
            raise InputError(
                f"The archive or workbook cannot be unpacked ({error}). Save it again, without a "
                "password."
            ) from None
    if unknown := [name for name in options.text if name not in dataset.cells]:
        raise InputError(
            f"The option `text` names {listed(unknown)}, but the file's columns are "
            f"{listed(list(dataset.cells), 25)}."
        )
    return dataset


def _read(path: Path, folder: Path, options: ReadOptions, limits: Limits) -> Dataset:
    with path.open("rb") as file:
        start = file.read(16)
    match next((name for name, sign in _SIGNATURES.items() if re.match(sign, start)), None):
        case None:
            return _read_text(path, options, limits)
        case "parquet":
            return read_parquet(path, options, limits)
        case "sav" | "dta" as suffix:
            return read_statistics(path, suffix, folder, options, limits)
        case "xls":
            return read_workbook(path, path.stat().st_size, folder, options, limits)
        case "gzip":
            with gzip.open(path) as packed:
                return _read(_unpacked(packed, folder, limits), folder, options, limits)
        case "zip":
            with zipfile.ZipFile(path) as archive:
                size = sum(member.file_size for member in archive.infolist())
                if _WORKBOOK_PARTS.intersection(archive.namelist()):
                    return read_workbook(path, size, folder, options, limits)
                with archive.open(_only_file(archive)) as member:
                    return _read(_unpacked(member, folder, limits), folder, options, limits)
        case other:
            raise InputError(f"The file is {other}. {_FORMATS}")


def _only_file(archive: zipfile.ZipFile) -> str:
    """Hidden files, such as those that macOS adds, don't count."""
    paths = (member.filename for member in archive.infolist() if not member.is_dir())
    names = [path for path in paths if not PurePosixPath(path).name.startswith(".")]
    if len(names) != 1:
        raise InputError(f"A zip archive must hold one file, not {len(names):,}: {listed(names)}.")
    return names[0]


def _unpacked(packed: IO[bytes] | BufferedIOBase, folder: Path, limits: Limits) -> Path:
    path = folder / "unpacked"
    if path.exists():
        raise InputError("The archive holds another archive. Send the inner one.")
    with path.open("wb") as file:
        while block := packed.read(MIB):
            limits.check("max_unpacked_bytes", file.tell() + len(block), "Send fewer rows.")
            file.write(block)
    return path


def _read_text(path: Path, options: ReadOptions, limits: Limits) -> Dataset:
    encoding = options.encoding or _encoding(path)
    try:
        with path.open(encoding=encoding) as file:
            is_json = _JSON_START.match(file.read(1000))
        if is_json:
            advice = "Send a table of this size as CSV or Parquet."
            limits.check("max_unpacked_bytes", _JSON_GROWTH * path.stat().st_size, advice)
            dataset = read_json(path.read_text(encoding).removeprefix("\ufeff"), options, limits)
        else:
            dataset = read_delimited(path, encoding, options, limits)
    except UnicodeError as error:
        raise InputError(f"The file is not all {encoding}: {error}. Set `encoding`.") from None
    message = "Read as Windows-1252. If names look wrong, set the option `encoding`."
    is_assumed = encoding == "cp1252" and not options.encoding
    return with_notes(dataset, [Note(code="encoding", message=message)] if is_assumed else [])


def _encoding(path: Path) -> str:
    readings = charset_normalizer.from_path(
        path, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False
    )
    if not readings:
        raise InputError(
            f"The file is not text in UTF-8, UTF-16 or Windows-1252. {_FORMATS} For text in "
            "another encoding, set the option `encoding`."
        )
    # The library ranks by likeness to prose, which a table of ticks has little of.
    return min((reading.encoding for reading in readings), key=_ENCODINGS.index)
