"""What programs and people write in a cell for yes, for no, for no value, and for an option."""

import unicodedata
from typing import Literal, TypeAlias

from tabular.reading.numbers import decimal_marks

Kind: TypeAlias = Literal["blank", "number", "answer", "text"]

# `None` is not here: in a survey it is an answer.
BLANK_MARKERS = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "<na>", "null", "#n/a", "#null!", "\\n", ".", "-", "–", "—"}
)
USUAL_BLANKS = sorted(BLANK_MARKERS | {marker.upper() for marker in BLANK_MARKERS} | {"NaN"})
# What programs write for a blank, where a person's `N/A` may be an option.
PROGRAM_BLANKS = frozenset({"NA", "NaN", "nan", "<NA>", "NULL", "null", "#N/A", "#NULL!", "\\N"})
CHECK_MARKS = frozenset("✓✔☑✅")
YES_WORDS = frozenset(
    {"yes", "y", "true", "t", "checked", "selected", "ticked", "mentioned"}
    | {"x", "☒", *CHECK_MARKS}
    | {"ja", "wahr", "oui", "vrai", "sí", "si", "sì", "verdadero", "sim"}
)
UNTICKED = frozenset(
    {"unchecked", "unselected", "unticked", "not checked", "not selected", "not ticked"}
    | {"not mentioned"}
)
NO_WORDS = frozenset(
    {"no", "n", "false", "f", "☐", *UNTICKED}
    | {"nein", "falsch", "nee", "nej", "non", "faux", "falso", "não"}
)


def plain(text: str) -> str:
    """Text without the differences that people don't mean: case, spacing, Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def option_key(text: str) -> str:
    """What all spellings of one option share."""
    return plain(text).rstrip(".")


def kind_of(text: str) -> Kind:
    word = text.lower()
    if word in BLANK_MARKERS:
        return "blank"
    if word in YES_WORDS or word in NO_WORDS:
        return "answer"
    return "number" if text.isdigit() or decimal_marks(text) else "text"
