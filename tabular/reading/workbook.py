"""XLSX, XLS and ODS workbooks. A sheet is turned into CSV, and read as any other."""

import json
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from tabular.limits import MIB, Limits
from tabular.messages import InputError, LimitError, Note, listed
from tabular.reading.dataset import Dataset
from tabular.reading.delimited import read_delimited
from tabular.reading.options import ReadOptions
from tabular.reading.size import check_size

ZIP = b"PK\x03\x04"
COMPOUND_FILE = b"\xd0\xcf\x11\xe0"

_PROGRAM = Path(__file__).with_name("sheet_to_csv.py")


def read_workbook(path: Path, signature: bytes, options: ReadOptions, limits: Limits) -> Dataset:
    size = _unpacked_size(path) if signature == ZIP else path.stat().st_size
    limits.check("max_unpacked_bytes", size, "Save the sheet as CSV.")
    with tempfile.TemporaryDirectory() as folder:
        target = Path(folder, "sheet.csv")
        outcome = _convert(path, target, options, limits, seconds=20 + size / MIB)
        sheet, sheets = outcome["sheet"], outcome["sheets"]
        if sheet is None:
            raise InputError(
                f"There is no sheet {options.sheet!r}. Choose from {listed(sheets)}, "
                "by name or by a number from 1."
            )
        check_size(0, outcome["width"], limits)
        limits.check("max_unpacked_bytes", target.stat().st_size, "Leave out the long texts.")
        others = [name for name in sheets if name != sheet]
        choice = f"To read one of {listed(others)}, set the option `sheet`." if others else ""
        try:
            with_tabs = options.model_copy(update={"delimiter": "\t"})
            dataset = read_delimited(target, "utf-8", with_tabs, limits)
        except InputError as error:
            raise InputError(f"Sheet {sheet!r}: {error} {choice}".strip()) from None
    if others and options.sheet is None:
        dataset.notes.insert(0, Note(code="sheet", message=f"Read the sheet {sheet!r}. {choice}"))
    return dataset


def _unpacked_size(path: Path) -> int:
    try:
        with zipfile.ZipFile(path) as archive:
            return sum(member.file_size for member in archive.infolist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError) as error:
        raise _unreadable(str(error)) from None


def _convert(
    path: Path, target: Path, options: ReadOptions, limits: Limits, seconds: float
) -> dict[str, Any]:
    request = {
        "source": str(path),
        "target": str(target),
        "wanted": options.sheet,
        "decimal": options.decimal or ".",
        "most_columns": limits.max_columns,
        "most_bytes": limits.max_unpacked_bytes,
    }
    try:
        process = subprocess.run(
            [sys.executable, "-P", _PROGRAM],
            input=json.dumps(request).encode(),
            capture_output=True,
            timeout=seconds,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise _unreadable(f"it was not read within {seconds:.0f} seconds") from None
    complaint = process.stderr if process.returncode else process.stdout[:40]
    if re.search(b"memory allocation of|MemoryError|Cell limit exceeded", complaint):
        raise LimitError(
            f"The sheet takes more than the limit of {limits.max_unpacked_bytes:,} bytes once "
            "unpacked (the setting BAYESD_MAX_UNPACKED_BYTES), or is damaged. Delete any cells "
            "far from the table, or save it as CSV."
        )
    if process.returncode != 0:
        raise _unreadable("it is damaged")
    outcome: dict[str, Any] = json.loads(process.stdout)
    if "error" in outcome:
        raise _unreadable(outcome["error"])
    return outcome


def _unreadable(cause: str) -> InputError:
    return InputError(
        f"The file cannot be read as a workbook: {cause}. Save it again as XLSX or CSV, without "
        "a password; if it is a zip archive, unpack it first."
    )
