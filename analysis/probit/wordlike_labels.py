"""Options called `N/A` or `No`, in exports that tick a box with its label."""

import pandas as pd

from analysis.probit.spellings import STRAY, Spelled, is_label, letters, spell
from analysis.reading.markers import plain
from sampler.probit.posterior import MISSING


def spell_boxes(frame: pd.DataFrame, names: list[str]) -> list[Spelled]:
    """One such text among blanks is a tick, if the other boxes show that labels are ticks."""
    columns = [spell(name, frame[name]) for name in names]
    if not any(map(_seems_unpicked, columns)):
        return columns
    relabelled = (column.with_any_label() for column in columns)
    boxes = [box for box in relabelled if box.labels and not box.has(STRAY)]
    if not boxes:
        return columns
    blanks = {text for box in boxes for text in box.spellings(MISSING)}
    questions = {_question(box.name) for box in boxes}
    return [_ticked(each, blanks, questions) if _seems_unpicked(each) else each for each in columns]


def _seems_unpicked(column: Spelled) -> bool:
    return column.cells.dtype == "str" and not column.has(1) and not column.has(STRAY)


def _question(name: str) -> str:
    """What `Q5_1` and `Q5_2` share."""
    return name.rstrip("0123456789")


def _ticked(column: Spelled, blanks: set[str], questions: set[str]) -> Spelled:
    """`blanks` are the markers in the other boxes."""
    labels = {plain(text) for text in column.cells.dropna().unique()} - blanks
    if len(labels) != 1:
        return column
    (label,) = labels
    is_sibling = letters(label) == "na" and _question(column.name) in questions
    is_tick = is_sibling or is_label(label, column.name)
    return spell(column.name, column.cells, frozenset(labels)) if is_tick else column
