"""Options called `N/A` or `No`, in exports that tick a box with its label."""

from analysis.probit.spellings import STRAY, Spelled, is_label, spell
from analysis.reading.markers import BLANK_MARKERS, plain
from sampler.probit.posterior import MISSING


def with_wordlike_labels(columns: list[Spelled]) -> list[Spelled]:
    """Read one such text among blanks as a tick, if the other boxes show that labels are ticks."""
    if not any(map(_seems_unpicked, columns)):
        return columns
    relabelled = (column.with_any_label() for column in columns)
    boxes = [box for box in relabelled if box.labels and not box.has(STRAY)]
    blanks = {text for box in boxes for text in box.spellings(MISSING)}
    are_named = any(column.labels for column in columns)
    return [
        _ticked(column, blanks, are_named) if boxes and _seems_unpicked(column) else column
        for column in columns
    ]


def _seems_unpicked(column: Spelled) -> bool:
    return column.cells.dtype == "str" and not column.has(1) and not column.has(STRAY)


def _ticked(column: Spelled, blanks: set[str], are_named: bool) -> Spelled:
    """`blanks` are the other boxes' markers. Their labels are in their names, if `are_named`."""
    labels = {plain(text) for text in column.cells.dropna().unique()} - blanks
    if len(labels) != 1:
        return column
    (label,) = labels
    is_tick = is_label(label, column.name) or (label in BLANK_MARKERS and not are_named)
    return spell(column.name, column.cells, frozenset(labels)) if is_tick else column
