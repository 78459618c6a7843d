"""Ticks that only the other boxes explain: an option's number, or a label such as `N/A`."""

import pandas as pd

from models.probit.spellings import STRAY, Spelled, is_label, letters, spell
from sampler.probit.posterior import MISSING
from tabular.reading.markers import plain


def spell_boxes(frame: pd.DataFrame, names: list[str]) -> list[Spelled]:
    return _with_wordlike_labels(_with_numbers([spell(name, frame[name]) for name in names]))


def _with_numbers(columns: list[Spelled]) -> list[Spelled]:
    """Some tools tick a question's first box with a 1, its second with a 2, and so on."""
    boxes, number = [], 0
    for column in columns:
        is_next = number > 0 and column.cells.dtype != "str" and column.codes.max() < 0
        if is_next and (number > 1 or column.has(MISSING)):
            column = spell(column.name, column.cells, frozenset({str(number + 1)}))
        if column.has(STRAY) or column.has(0):
            number = 0
        else:
            number = number + 1 if is_next or not column.has(1) else 1
        boxes.append(column)
    return boxes


def _with_wordlike_labels(columns: list[Spelled]) -> list[Spelled]:
    """`N/A` or `No` among blanks is a tick, if the other boxes show that labels are ticks."""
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
