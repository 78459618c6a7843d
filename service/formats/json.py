"""JSON: one array of flat objects."""

from collections.abc import Iterable, Iterator

import orjson
import pandas as pd

from service.formats.cells import python_rows


def write_json(frames: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    opening = b"["
    for names, rows in python_rows(frames):
        if rows:
            objects = [dict(zip(names, row, strict=True)) for row in rows]
            yield opening + orjson.dumps(objects, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]
            opening = b","
    yield b"[]" if opening == b"[" else b"]"
