"""Ticks that only the other boxes explain: an option's number, or a label such as `N/A`."""

import pandas as pd

from models.probit.spellings import STRAY, Spelled, is_label, letters, spell
from sampler.probit.posterior import MISSING
from tabular.reading.markers import UNTICKED, plain


def spell_boxes(frame: pd.DataFrame, names: list[str]) -> list[Spelled]:
    columns = _with_numbers([spell(name, frame[name]) for name in names])
    return _with_labels_beside_unticked(_with_wordlike_labels(columns))


def _with_labels_beside_unticked(columns: list[Spelled]) -> list[Spelled]:
    """The one text beside `Not selected`, or `Tea` beside `Not Tea`, is the option's label.

    That is not so if other boxes say `Selected`.
    """
    boxes = []
    for column in columns:
        if column.cells.dtype == "str" and column.has(STRAY):
            texts = column.spellings(STRAY) | column.spellings(0) | column.spellings(1)
            label, *others = sorted(texts, key=lambda text: (text in UNTICKED, len(text)))
            is_pair = len(others) == 1 and others[0] in {*UNTICKED, f"not {label}"}
            if is_pair and not any(_is_ticked_by_word(each, others[0]) for each in columns):
                column = spell(column.name, column.cells, frozenset({label}))
        boxes.append(column)
    return boxes


def _is_ticked_by_word(column: Spelled, no: str) -> bool:
    return column.has(0) and column.has(1) and not column.labels and no in column.spellings(0)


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
