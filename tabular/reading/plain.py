"""The quick way with a column that holds nothing but plainly written numbers and blanks."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sampler.protocol import Array
from tabular.reading.codes import telling_codes
from tabular.reading.numbers import are_blank, matches

_SAMPLE = 10_000
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def plain_numbers(texts: pa.Array, decimal: str | None) -> Array | None:
    """None if the texts need a closer look. With no known decimal mark, only whole numbers pass."""
    if len(texts) > _SAMPLE and plain_numbers(texts[:_SAMPLE], decimal) is None:
        return None
    if decimal != ".":
        if (matches(texts, r"\.") & ~are_blank(texts)).any():
            return None
        texts = pc.replace_substring(texts, ",", ".") if decimal else texts
    values = _parsed(texts)
    if values is None:
        texts = pc.ascii_trim_whitespace(texts)
        texts = pc.if_else(are_blank(texts), None, texts)
        values = _parsed(texts)
    if values is None or np.isnan(values).all() or telling_codes(texts, values).any():
        return None
    return None if decimal == "." and _may_be_thousands(texts) else values


def _may_be_thousands(texts: pa.Array) -> bool:
    """As 1.250 may be, where the first rows showed only whole numbers."""
    for part in (texts[:100], texts):
        pointed = part.filter(pc.match_substring(part, "."))
        if not all(map(_THOUSANDS.fullmatch, pointed[:100].to_pylist())):
            return False
    return 0 < len(pointed) < len(texts) - texts.null_count


def _parsed(texts: pa.Array) -> Array | None:
    # Arrow goes on to the end after a failure, and slowly.
    try:
        texts[:100].cast(pa.float64())
        values: Array = texts.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    return values
