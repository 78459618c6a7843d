"""CSV that spreadsheets read as UTF-8, and in which they find no formulas."""

import codecs
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute

from service.formats.cells import arrow_table, slices

_FORMULA_START = r"^([=+\-@\t\r])"


def write_csv(frames: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    from pyarrow import csv

    for number, frame in enumerate(slices(frames, 2**19)):
        table = arrow_table(frame, np.float64)
        columns = [_as_text(each) if each.type == pa.string() else each for each in table.columns]
        names = _as_text(pa.array(table.column_names, pa.string())).to_pylist()
        sink = pa.BufferOutputStream()
        if number == 0:
            sink.write(codecs.BOM_UTF8)
        csv.write_csv(pa.table(columns, names), sink, csv.WriteOptions(include_header=number == 0))
        yield sink.getvalue().to_pybytes()


def _as_text(strings: pa.Array) -> pa.Array:
    """Put an apostrophe before whatever a spreadsheet would evaluate."""
    return pyarrow.compute.replace_substring_regex(strings, _FORMULA_START, r"'\1")
