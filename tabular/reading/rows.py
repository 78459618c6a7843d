"""Rows of text, and the kinds of their cells."""

from collections import Counter
from typing import Literal, TypeAlias

from tabular.reading.markers import BLANK_MARKERS, NO_WORDS, YES_WORDS
from tabular.reading.numbers import decimal_marks

Row: TypeAlias = list[str]  # without spaces around the cells
Kind: TypeAlias = Literal["blank", "number", "answer", "text"]


def kind_of(text: str) -> Kind:
    word = text.lower()
    if word in BLANK_MARKERS:
        return "blank"
    if word in YES_WORDS or word in NO_WORDS:
        return "answer"
    return "number" if text.isdigit() or decimal_marks(text) else "text"


def quoted(row: Row) -> str:
    text = ", ".join(filter(None, row))
    return repr(text if len(text) <= 60 else f"{text[:60]}…")


def usual_width(rows: list[Row]) -> int:
    """The commonest number of cells in a row. Lone cells, such as titles, don't count."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths, key=lambda width: widths[width] * width, default=1)
