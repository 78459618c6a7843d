"""Numbers as people write them: either decimal mark, thousands separators, signs and units."""

import re
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from sampler.protocol import Array
from tabular.reading.markers import BLANK_MARKERS

_CURRENCY = "[$€£¥₹]"
_GAP = "[ \u00a0\u202f\u2009'’]"
_NIL = f"{_CURRENCY}{_GAP}*-|-{_GAP}*{_CURRENCY}"  # zero, in the accounting format
_PLAIN = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_BLANKS = pa.array([*BLANK_MARKERS, None], pa.large_string())
_EXPONENT = "(?:[eE][-+−]?[0-9]+)?"


def _pattern(decimal: str) -> str:
    """Any number under this decimal mark. Both Python and Arrow read this syntax."""
    other = "," if decimal == "." else r"\."
    grouped = rf"[1-9][0-9]{{0,2}}(?:(?:{other}|{_GAP})[0-9]{{3}})+"
    lakhs = rf"[1-9][0-9]?(?:{other}[0-9]{{2}})+{other}[0-9]{{3}}" if decimal == "." else grouped
    digits = rf"(?:(?:{grouped}|{lakhs}|[0-9]+)(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    amount = rf"(?:{_CURRENCY}{_GAP}*[-−]?{digits}|{digits}(?:{_GAP}?{_CURRENCY})?)"
    accounting = rf"\({amount}\)|{_CURRENCY}{_GAP}*\({digits}\)|{digits}-|{_NIL}"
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
    return _flags(pc.match_substring_regex(texts, pattern))


def are_among(texts: pa.Array, words: pa.Array) -> Array:
    """In any letter case."""
    return _flags(pc.is_in(pc.ascii_lower(texts), words))


def are_blank(texts: pa.Array) -> Array:
    return are_among(texts, _BLANKS)


def mean_blank(texts: pa.Array) -> Array:
    """`NA` is a blank among numbers. Among words it may be a region, or an option."""
    is_blank = are_blank(texts)
    if is_blank.sum() == texts.null_count:
        return is_blank
    is_number = matches(texts, r"^[-+]?\d")
    is_among_numbers = is_number.sum() >= max((~is_number & ~is_blank).sum(), 1)
    return is_blank if is_among_numbers else _flags(texts.is_null())


def _flags(found: pa.BooleanArray) -> Array:
    flags: Array = (found.fill_null(False) if found.null_count else found).to_numpy(False)
    return flags


def respell(texts: pa.Array, decimal: str) -> pa.Array:
    """Write numbers plainly. Only the spelling changes, so no digit is lost."""
    thousands = "," if decimal == "." else r"\."
    for pattern, replacement in [
        (f"^(?:{_NIL})$", "0"),
        (rf"{thousands}|{_GAP}|{_CURRENCY}|\)|^\+", ""),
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
