"""CSV that spreadsheets read as UTF-8, and in which they find no formulas."""

import codecs
import io
from collections.abc import Iterable, Iterator

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from service.formats.frames import arrow_table, slices


def write_csv(frames: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    for number, frame in enumerate(slices(frames, 2**18)):
        table, file = arrow_table(frame), io.BytesIO()
        names = _prepared(pa.array(table.column_names, pa.string())).to_pylist()
        table = pa.table([_prepared(cells) for cells in table], names)
        arrow_csv.write_csv(table, file, arrow_csv.WriteOptions(include_header=number == 0))
        yield (codecs.BOM_UTF8 if number == 0 else b"") + file.getvalue()


def _prepared(cells: pa.Array) -> pa.Array:
    """Text that starts as a formula does gets an apostrophe. A float32 keeps its exact value."""
    if cells.type == pa.string():
        return pc.replace_substring_regex(cells, r"^([-=+@\t\r])", r"'\1", max_replacements=1)
    return cells.cast(pa.float64()) if cells.type == pa.float32() else cells
