"""What programs and people write in a cell for yes, for no, and for no value."""

# `None` is not here: in a survey it is an answer.
BLANK_MARKERS = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "<na>", "null", "#n/a", "#null!", "\\n", ".", "-", "–", "—"}
)
USUAL_BLANKS = sorted(BLANK_MARKERS | {marker.upper() for marker in BLANK_MARKERS} | {"NaN"})
YES_WORDS = frozenset(
    {"yes", "y", "true", "t", "checked", "selected", "ticked", "x", "✓", "✔", "☑", "☒", "✅"}
    | {"ja", "wahr", "oui", "vrai", "sí", "si", "sì", "verdadero", "sim"}
)
NO_WORDS = frozenset(
    {"no", "n", "false", "f", "unchecked", "unselected", "unticked", "☐"}
    | {"not checked", "not selected", "not ticked"}
    | {"nein", "falsch", "nee", "nej", "non", "faux", "falso", "não"}
)
