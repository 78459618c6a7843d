"""Workbooks, SPSS and Stata files, which a child process converts to TSV or Parquet."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabular.limits import MIB, Limits
from tabular.messages import InputError, LimitError, Note, listed
from tabular.reading.columns import build_typed_dataset, with_notes, without_missing
from tabular.reading.dataset import Dataset, check_size
from tabular.reading.delimited import read_delimited
from tabular.reading.options import ReadOptions
from tabular.reading.parquet import read_columns

_PROGRAM = Path(__file__).with_name("converter.py")
# Threads and memory pools reserve address space, which the child's limit counts.
_FRUGAL = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "ARROW_DEFAULT_MEMORY_POOL": "system",
}
_SHEET_PROGRAM_BYTES, _STATISTICS_PROGRAM_BYTES = 256 * MIB, 1024 * MIB


def read_workbook(
    path: Path, size: int, folder: Path, options: ReadOptions, limits: Limits
) -> Dataset:
    """`size` is the workbook's once it is unpacked, and `folder` is for scratch files."""
    limits.check("max_unpacked_bytes", size, "Save the sheet as CSV.")
    target = folder / "sheet.tsv"
    request = {
        "wanted": options.sheet,
        "decimal": options.decimal or ".",
        "most_columns": limits.max_columns,
        "memory": limits.max_unpacked_bytes + _SHEET_PROGRAM_BYTES,
    }
    outcome = _convert("a workbook", path, size, target, request, limits)
    sheet, sheets = outcome["sheet"], outcome["sheets"]
    if sheet is None:
        raise InputError(
            f"There is no sheet {options.sheet!r}. Choose from {listed(sheets)}, "
            "by name or by a number from 1."
        )
    check_size(0, outcome["width"], limits)
    others = [name for name in sheets if name != sheet]
    choice = f"To read one of {listed(others)}, set the option `sheet`." if others else ""
    try:
        with_tabs = options.model_copy(update={"delimiter": "\t"})
        dataset = read_delimited(target, "utf-8", with_tabs, limits)
    except InputError as error:
        raise InputError(f"Sheet {sheet!r}: {error} {choice}".strip()) from None
    note = Note(code="sheet", message=f"Read the sheet {sheet!r}. {choice}")
    return with_notes(dataset, [note] if others and options.sheet is None else [])


def read_statistics(
    path: Path, suffix: str, folder: Path, options: ReadOptions, limits: Limits
) -> Dataset:
    """Read SPSS's `sav` or Stata's `dta`. A column whose values all have labels is categories."""
    most, target = limits.max_unpacked_bytes, folder / "table.parquet"
    request = {"suffix": suffix, "most_bytes": most, "memory": 2 * most + _STATISTICS_PROGRAM_BYTES}
    all_labels = _convert("SPSS or Stata data", path, path.stat().st_size, target, request, limits)
    names, columns, _ = read_columns(target, limits)
    partly = []
    for at, name in enumerate(names):
        if name in all_labels and options.value_labels and name not in options.text:
            columns[at], codes = _labelled(columns[at], dict(all_labels[name]), options.missing)
            partly += [f"{name}: {code}" for code in codes]
    dataset = build_typed_dataset(names, columns, len(columns[0]), options, limits)
    message = (
        "Columns in which only some values have labels keep their codes. If a code means no "
        f"answer, list it in `missing`: {listed(partly)}."
    )
    return with_notes(dataset, [Note(code="value_labels", message=message)] if partly else [])


def _labelled(
    cells: pa.Array, labels: dict[Any, str], missing: list[str]
) -> tuple[pa.Array, list[str]]:
    """The categories in their codes' order; or else the codes, and those that have labels."""
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        values = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        cells = pa.array(without_missing(values, missing), from_pandas=True)
    codes = sorted(cells.unique().drop_null().to_pylist())
    declared = {text.lower() for text in missing}
    blanks = [code for code in codes if labels.get(code, "").strip().lower() in declared]
    if codes and all(code in labels or code == "" for code in codes):
        positions = pc.index_in(cells, pa.array(codes, cells.type))
        levels = [labels.get(code, "") for code in codes]
        is_scale = _is_scale([code for code in codes if code not in blanks], labels)
        return pa.DictionaryArray.from_arrays(positions, levels, ordered=is_scale), []
    cells = pc.if_else(pc.is_in(cells, pa.array(blanks, cells.type)), None, cells)
    shown = (code for code in codes if code in labels and code not in blanks)
    return cells, [f"{str(code).removesuffix('.0')} = {labels[code]}" for code in shown]


def _is_scale(codes: list[Any], labels: dict[Any, str]) -> bool:
    """Whether the codes rank their labels. One that stands apart, as 9 for Refused, does not."""
    if not codes or isinstance(codes[0], str):
        return True
    spanned = (code for code in labels if not isinstance(code, str))
    steps = np.diff(sorted(code for code in spanned if codes[0] <= code <= codes[-1]))
    return bool(np.allclose(steps, steps[:1]))


def _convert(
    what: str, source: Path, size: int, target: Path, request: dict[str, Any], limits: Limits
) -> dict[str, Any]:
    seconds = 30 + size / MIB
    try:
        process = subprocess.run(
            [sys.executable, "-P", _PROGRAM],
            input=json.dumps(request | {"source": str(source), "target": str(target)}),
            env=os.environ | _FRUGAL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=seconds,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"The file was not read in {seconds:.0f} seconds. Send CSV.") from None
    if process.returncode == 0:
        outcome: dict[str, Any] = json.loads(process.stdout)
        return outcome
    if re.search("memory allocation of|MemoryError|Cell limit exceeded|allocate", process.stderr):
        raise LimitError(
            f"The table takes more than the limit of {limits.max_unpacked_bytes:,} bytes once "
            "unpacked (the setting BAYESD_MAX_UNPACKED_BYTES), or is damaged. Delete any cells "
            "far from the table, or save it as CSV."
        )
    cause = re.search(r"^(?:\w+\.)+\w+(?:Error|Protected): (.+)\Z", process.stderr.strip(), re.M)
    raise InputError(
        f"The file cannot be read as {what}: {cause[1][:200] if cause else 'it is damaged'}. "
        "Save it again without a password, or as CSV."
    )
