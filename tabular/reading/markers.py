"""What programs and people write in a cell for yes, for no, for no value, and for an option."""

import unicodedata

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
NO_WORDS = frozenset(
    {"no", "n", "false", "f", "unchecked", "unselected", "unticked", "☐"}
    | {"not checked", "not selected", "not ticked", "not mentioned"}
    | {"nein", "falsch", "nee", "nej", "non", "faux", "falso", "não"}
)


def plain(text: str) -> str:
    """Text without the differences that people don't mean: case, spacing, Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def option_key(text: str) -> str:
    """What all spellings of one option share."""
    return plain(text).rstrip(".")
