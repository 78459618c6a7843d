"""CSV that spreadsheets read as UTF-8, and in which they find no formulas.

orjson writes the numbers: the same digits as in JSON, many times sooner than a CSV library would.
"""

import codecs
import itertools
from collections.abc import Iterable, Iterator

import numpy as np
import orjson
import pandas as pd

from service.formats.frames import slices

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(frames: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    for number, frame in enumerate(slices(frames, 2**18)):
        if number == 0:
            yield codecs.BOM_UTF8 + b",".join(map(_field, frame.columns)) + b"\n"
        if len(frame):
            yield b"\n".join(map(b",".join, zip(*_column_groups(frame), strict=True))) + b"\n"


def _column_groups(frame: pd.DataFrame) -> Iterator[list[bytes]]:
    """Each row's text for one column, or for a whole run of float columns."""
    start = 0
    for is_float, run in itertools.groupby(dtype.kind == "f" for dtype in frame.dtypes):
        stop = start + len(list(run))
        if is_float:
            yield _float_fields(frame.iloc[:, start:stop])
        else:
            yield from (_fields(frame.iloc[:, position]) for position in range(start, stop))
        start = stop


def _float_fields(frame: pd.DataFrame) -> list[bytes]:
    values = np.ascontiguousarray(frame.to_numpy(np.float64))
    nested = orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)
    if not np.isfinite(values).all():
        nested = nested.replace(b"null", b"")
    return nested[2:-2].split(b"],[")


def _fields(column: pd.Series) -> list[bytes]:
    codes, distinct = pd.factorize(column)
    fields = [*map(_field, distinct.tolist()), b""]  # what is missing has the code -1
    return [fields[code] for code in codes.tolist()]


def _field(value: object) -> bytes:
    if not isinstance(value, str):
        return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).replace(b"null", b"")
    text = "'" + value if value.startswith(_FORMULA_STARTS) else value
    return b'"' + text.replace('"', '""').encode() + b'"'
