"""Numbers as people write them: either decimal mark, thousands separators, signs and units."""

import contextlib
import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sampler.protocol import Array

CURRENCY = "[$€£¥₹]"
_GAP = "[ \u00a0\u202f\u2009'’]"
_NIL = f"{CURRENCY}{_GAP}*-|-{_GAP}*{CURRENCY}"  # zero, in the accounting format
_PLAIN = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_EXPONENT = "(?:[eE][-+−]?[0-9]+)?"


def _pattern(decimal: str) -> str:
    """Any number under this decimal mark. Both Python and Arrow read this syntax."""
    other = "," if decimal == "." else r"\."
    grouped = rf"[1-9][0-9]{{0,2}}(?:(?:{other}|{_GAP})[0-9]{{3}})+"
    lakhs = rf"[1-9][0-9]?(?:{other}[0-9]{{2}})+{other}[0-9]{{3}}" if decimal == "." else grouped
    digits = rf"(?:(?:{grouped}|{lakhs}|[0-9]+)(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    amount = rf"(?:{CURRENCY}{_GAP}*[-−]?{digits}|{digits}(?:{_GAP}?{CURRENCY})?)"
    accounting = rf"\({amount}\)|{CURRENCY}{_GAP}*\({digits}\)|{digits}-|{_NIL}"
    scaled = rf"{digits}(?:{_EXPONENT}|{_GAP}?%)"
    return rf"^(?:[-+−]?(?:{scaled}|{amount}|(?i:inf|infinity))|{accounting})$"


_PATTERNS = {decimal: _pattern(decimal) for decimal in ".,"}
_COMPILED = {decimal: re.compile(pattern) for decimal, pattern in _PATTERNS.items()}


def decimal_marks(text: str) -> str:
    """The decimal marks under which this is a number: none, one or both."""
    return "".join(decimal for decimal, pattern in _COMPILED.items() if pattern.match(text))


class Readings(NamedTuple):
    """Which of some texts are numbers under each decimal mark."""

    with_point: Array
    with_comma: Array

    @classmethod
    def of(cls, texts: pa.Array) -> "Readings":
        return cls(*(matches(texts, _PATTERNS[decimal]) for decimal in ".,"))

    def under(self, decimal: str) -> Array:
        return self.with_point if decimal == "." else self.with_comma

    @property
    def under_either(self) -> Array:
        is_number: Array = self.with_point | self.with_comma
        return is_number

    @property
    def decimal(self) -> str | None:
        """The mark that makes sense of more of the texts."""
        points, commas = self.with_point.sum(), self.with_comma.sum()
        return None if points == commas else "." if points > commas else ","


def matches(texts: pa.Array, pattern: str) -> Array:
    return flags(pc.match_substring_regex(texts, pattern))


def flags(found: pa.BooleanArray) -> Array:
    """As a NumPy array, with False for null."""
    array: Array = found.fill_null(False).to_numpy(zero_copy_only=False)
    return array


def respell(texts: pa.Array, decimal: str) -> pa.Array:
    """Write numbers plainly. Only the spelling changes, so no digit is lost."""
    thousands = "," if decimal == "." else r"\."
    for pattern, replacement in [
        (f"^(?:{_NIL})$", "0"),
        (rf"{thousands}|{_GAP}|{CURRENCY}|\)|^\+", ""),
        ("[−(]", "-"),
        ("^(.+)-$", r"-\1"),
        ("^--", ""),
        (",", "."),
        ("%", "e-2"),
    ]:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts


def parsed(texts: pa.Array) -> Array:
    """Numbers that were `respell`ed, with NaN for any other text."""
    plain = pc.if_else(matches(texts, _PLAIN), texts, None)
    values: Array = plain.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return values


def plain_numbers(texts: pa.Array, decimal: str) -> Array | None:
    """The values, if every text is a number with no unit or separator, or null. This is quick."""
    if decimal == ",":
        if pc.any(pc.match_substring(texts, ".")).as_py():
            return None
        texts = pc.replace_substring(texts, ",", ".")
    with contextlib.suppress(pa.ArrowInvalid):
        texts[:100].cast(pa.float64())  # Arrow goes on to the end after a failure, and slowly
        values: Array = texts.cast(pa.float64()).to_numpy(zero_copy_only=False)
        if np.isnan(values).sum() == texts.null_count:
            return values
    return None


def numbers_among(texts: pa.Array, usual_decimal: str) -> Array:
    """The likeliest value of each text, or NaN. It is for comparing rows, and never stored."""
    if (values := plain_numbers(texts, usual_decimal)) is not None:
        return values
    readings = Readings.of(texts)
    decimal = readings.decimal or usual_decimal
    return parsed(respell(pc.if_else(readings.under(decimal), texts, None), decimal))
