"""What programs and people write in a cell that has no value."""

# `None` is not here: in a survey it is an answer.
BLANK_MARKERS = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "<na>", "null", "#n/a", "#null!", "\\n", ".", "-", "–", "—"}
)
