"""Answers with one column per item, and which columns are items if the job doesn't say.

A column that is nearly an item is refused, and never passed over.
"""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from models.probit.answers import Answers, Vocabulary, require_columns, require_distinct
from models.probit.spellings import ID_NAME, STRAY, Spelled, letters, spell, spell_boxes
from sampler.probit.posterior import MISSING
from tabular.limits import Limits
from tabular.messages import InputError, Note, listed
from tabular.reading.markers import plain

HOW_TO_CHOOSE = "List the columns to fit in `items`."

_IF_NO_ITEM = f"If the column is not an item: {HOW_TO_CHOOSE.lower()}"
# Survey tools' own columns, which may look like items, by a column that gives the tool away.
_BOOKKEEPING = {
    "responseid": r"status|progress|finished|recipient\w+|externalreference|q\d+text"
    r"|qrelevantid\w+|qballotboxstuffing|qduplicaterespondent",
    "collectorid": "emailaddress|firstname|lastname|customdata1",
    "startlanguage": "lastpage|submitdate|token",
    "networkid": r"tags|stagedateutc",
    "recordid": r"\w*complete",
}
_MISSING_CODES = {"7", "8", "9", "77", "97", "98", "99", "999", "-1", "-9", "-99"}
_SAMPLE_ROWS = 1000
_MOST_OTHER_ANSWERS = 5  # such as `Refused`


def read_wide(
    items: list[str] | None, frame: pd.DataFrame, taken: Collection[str], limits: Limits
) -> Answers:
    """Read the named columns, or else every yes/no column that is not `taken`."""
    if items is None:
        free = [name for name in frame.columns if name not in taken]
        if not free:
            raise InputError(
                "`covariates` and `count` use every column, which leaves no item. "
                "Name only the covariates, as in 'age + region'."
            )
        columns = find_items(frame, free)
    else:
        require_distinct(items, "items")
        require_columns(frame, items, "items")
        columns = spell_boxes(frame, items)
        if not any(column.has(0) for column in columns):
            columns = [column.with_any_label() for column in columns]
    limits.check("max_items", len(columns), HOW_TO_CHOOSE)
    for column in columns:
        column.refuse_strays()
    names = [column.name for column in columns]
    limits.check("max_name_length", max(map(len, names), default=0), "Shorten the item's name.")
    codes = np.ascontiguousarray(np.array([column.codes for column in columns]).T)
    labels = {column.name: column.labels for column in columns if column.labels}
    message = f"The option's label was read as a tick in {listed(list(labels), 5)}."
    notes = [Note(code="label_ticks", message=message)] if labels else []
    return Answers(names, codes, names, names, notes, Vocabulary(labels, frozenset()))


def find_items(frame: pd.DataFrame, names: list[str]) -> list[Spelled]:
    tools = [_BOOKKEEPING[key] for key in map(letters, frame.columns) if key in _BOOKKEEPING]
    tools.append(r".*pleasespecify2")  # the text that goes with a box of the same name
    free = [name for name in names if not any(re.fullmatch(own, letters(name)) for own in tools)]
    return _yes_no_columns(spell_boxes(frame, free))


def _yes_no_columns(columns: list[Spelled]) -> list[Spelled]:
    for column in columns:
        if column.has(STRAY) and _looks_like_item(column):
            column.refuse_strays(_IF_NO_ITEM)
    items = [column for column in columns if not column.has(STRAY)]
    if any(item.has(0) for item in items):
        _refuse_labels_beside_noes(columns)
        return [item for item in items if item.codes.max() > MISSING]

    # These are ticks, so an empty column is an option that nobody picked.
    if _ticks_are_any_labels(columns):
        relabelled = [column.with_any_label() for column in columns]
        _refuse_strays_among_labels(relabelled)
        _refuse_mentions(relabelled)
        items = [column for column in relabelled if not column.has(STRAY)]
    if not any(item.has(1) for item in items):
        raise InputError(
            f"There is no yes/no column among {listed([column.name for column in columns])}. "
            'For picks joined in one cell, set `items` to {"column": ..., "separator": ";"}; '
            'for one row per pick, to {"id": ..., "column": ...}; for a regression, give a formula.'
        )
    return _without_formalities(items)


def _without_formalities(items: list[Spelled]) -> list[Spelled]:
    """Beside boxes with an x, everybody's `Yes` to consent would only hide the skipped rows."""
    ticks = {text for item in items if item.has(MISSING) for text in item.spellings(1)}
    return [
        item
        for item in items
        if item.has(MISSING) or item.labels or not ticks or item.spellings(1) & ticks
    ]


def _refuse_mentions(columns: list[Spelled]) -> None:
    """In columns of first, second and third mentions, the last may happen to hold one text."""
    boxes = [column for column in columns if column.labels and not column.has(STRAY)]
    labels = {label for box in boxes for label in box.labels}
    others = [each.name for each in columns if each.has(STRAY) and each.spellings(STRAY) & labels]
    if others and len(others) >= len(boxes):
        raise InputError(
            f"{listed(others, 5)} and {boxes[0].name!r} seem to hold a pick each. Join each row's "
            'picks in one cell, and set `items` to {"column": ..., "separator": ";"}.'
        )


def _refuse_labels_beside_noes(columns: list[Spelled]) -> None:
    """One yes/no question must not push out a whole set of tick boxes."""
    others = (column.with_any_label() for column in columns if column.has(STRAY))
    boxes = [box.name for box in others if not box.has(STRAY) and (box.codes == 1).sum() > 1]
    if len(boxes) > 1:
        raise InputError(
            f"{listed(boxes, 5)} look like tick boxes, but other columns hold yes and no. "
            + HOW_TO_CHOOSE
        )


def _ticks_are_any_labels(columns: list[Spelled]) -> bool:
    """Among columns ticked in another way, a lone text is more likely somebody's comment."""
    known = sum(column.has(1) and not column.has(STRAY) for column in columns)
    others = [column.with_any_label() for column in columns if column.has(STRAY)]
    ticks = [np.count_nonzero(column.codes == 1) for column in others if not column.has(STRAY)]
    is_repeated = any(count > 1 for count in ticks)
    return len(ticks) > known or (is_repeated and any(column.labels for column in columns))


def _refuse_strays_among_labels(columns: list[Spelled]) -> None:
    """A column of one label among blanks is an item, even if a few cells hold something else."""
    for column in columns:
        if column.has(STRAY) and column.has(MISSING) and column.cells.dtype == "str":
            shares = column.cells[column.codes == STRAY].value_counts(normalize=True)
            if shares.iloc[0] >= 0.8:
                labels = frozenset({plain(str(shares.index[0]))})
                spell(column.name, column.cells, labels).refuse_strays(_IF_NO_ITEM)


def _looks_like_item(column: Spelled) -> bool:
    """Whether a column that holds other values too is still too much like an item to pass over."""
    answers = np.count_nonzero(column.codes >= 0)
    if answers == 0:
        return _has_wordy_answers(column)
    if _is_initials(column):
        return False
    if ID_NAME.fullmatch(column.name) and column.cells.is_unique:
        return False
    if answers >= 4 * np.count_nonzero(column.codes == STRAY):
        return True
    strays = column.spellings(STRAY)
    if column.has(0) and column.has(1):
        if "1" not in column.spellings(1) and answers >= np.count_nonzero(column.codes == STRAY):
            return len(strays) <= _MOST_OTHER_ANSWERS
        return len(strays) <= 2 and strays != {"2", "3"}  # 0 to 3 is a count or a scale
    return len(strays) == 1 or strays - _MISSING_CODES == {"2"}


def _has_wordy_answers(column: Spelled) -> bool:
    """Whether it holds the like of `1. Yes` and `No, I don't`, and little else."""
    if column.cells.dtype != "str":
        return False
    texts = column.cells.dropna().head(_SAMPLE_ROWS).str.lower()
    words = texts.str.extract(r"([a-z]+)", expand=False)
    is_answer = words.isin(["yes", "no"])
    is_few = texts.nunique() <= 2 + _MOST_OTHER_ANSWERS
    return bool(is_few and words[is_answer].nunique() == 2 and is_answer.mean() >= 0.75)


def _is_initials(column: Spelled) -> bool:
    """Whether its noes are F as in female, or N as in north."""
    if column.has(1):
        return False
    noes = column.spellings(0)
    return noes == {"f"} or (noes == {"n"} and column.spellings(STRAY) <= set("sewc"))
