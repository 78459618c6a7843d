"""Numbers as people write them: either decimal mark, thousands separators, signs and units."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sampler.protocol import Array

_CURRENCY = "[$€£¥₹]"
_GAP = "[ \u00a0\u202f\u2009'’]"
_EXPONENT = "(?:[eE][-+−]?[0-9]+)?"


def plain_pattern(decimal: str) -> str:
    """A number with nothing but a sign, this decimal mark and an exponent."""
    return rf"[-+]?(?:[0-9]+(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?"


def _pattern(decimal: str) -> str:
    """Any number under this decimal mark. Both Python and Arrow read this syntax."""
    other = "," if decimal == "." else r"\."
    grouped = rf"[1-9][0-9]{{0,2}}(?:(?:{other}|{_GAP})[0-9]{{3}})+"
    lakhs = rf"[1-9][0-9]?(?:{other}[0-9]{{2}})+{other}[0-9]{{3}}" if decimal == "." else grouped
    digits = rf"(?:(?:{grouped}|{lakhs}|[0-9]+)(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    amount = rf"(?:{_CURRENCY}{_GAP}?[-−]?{digits}|{digits}(?:{_GAP}?{_CURRENCY})?)"
    scaled = rf"{digits}(?:{_EXPONENT}|{_GAP}?%)"
    return rf"^(?:[-+−]?(?:{scaled}|{amount}|(?i:inf|infinity))|\({amount}\)|{digits}-)$"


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
    found: Array = pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)
    return found


def respell(texts: pa.Array, decimal: str) -> pa.Array:
    """Write numbers plainly. Only the spelling changes, so no digit is lost."""
    thousands = "," if decimal == "." else r"\."
    for pattern, replacement in [
        (rf"{thousands}|{_GAP}|{_CURRENCY}|\)|^\+", ""),
        ("[−(]", "-"),
        ("^(.+)-$", r"-\1"),
        ("^--", ""),
        (",", "."),
        ("%", "e-2"),
    ]:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts


def compact(values: Array) -> Array:
    """Whole numbers in the narrowest type, so that equal tables are equal in every format."""
    if values.dtype.kind == "b" or len(values) == 0:
        return values
    low, high = values.min(), values.max()
    is_float = values.dtype.kind == "f"
    if is_float and not (max(-low, high) < 2**53 and (values == np.rint(values)).all()):
        return values
    narrow = (np.iinfo(kind) for kind in (np.int8, np.int16, np.int32, np.int64))
    return values.astype(
        next(i.dtype for i in narrow if i.min <= low and high <= i.max), copy=False
    )
