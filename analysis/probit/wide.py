"""Answers with one column per item, and which columns those are."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from analysis.errors import InputError, listed
from analysis.limits import Limits
from analysis.probit.answers import Answers, Vocabulary, require_columns, require_distinct
from analysis.probit.spellings import ID_NAME, STRAY, Spelled, letters, spell
from analysis.probit.wordlike_labels import with_wordlike_labels
from analysis.problem import Note
from analysis.reading.markers import plain
from sampler.probit.posterior import MISSING

_HOW_TO_CHOOSE = "List the columns to fit in `items`."
_IF_NO_ITEM = f"If the column is not an item: {_HOW_TO_CHOOSE.lower()}"
# Survey tools' own columns, which may look like items, by a column that gives the tool away.
_BOOKKEEPING = {
    "responseid": {"status", "progress", "finished"},
    "collectorid": {"emailaddress", "firstname", "lastname", "customdata1"},
}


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
        own = {each for name in frame.columns for each in _BOOKKEEPING.get(letters(name), ())}
        columns = _find_items(_spelled(frame, [name for name in free if letters(name) not in own]))
    else:
        require_distinct(items, "items")
        require_columns(frame, items, "items")
        columns = _spelled(frame, items)
        if not any(column.has(0) for column in columns):
            columns = [column.with_any_label() for column in columns]
    limits.check("max_items", len(columns), _HOW_TO_CHOOSE)
    for column in columns:
        column.refuse_strays()
    names = [column.name for column in columns]
    codes = np.ascontiguousarray(np.array([column.codes for column in columns]).T)
    labels = {column.name: column.labels for column in columns if column.labels}
    message = f"The option's label was read as a tick in {listed(list(labels), 5)}."
    notes = [Note(code="label_ticks", message=message)] if labels else []
    return Answers(names, codes, names, names, notes, Vocabulary(labels, frozenset()))


def _spelled(frame: pd.DataFrame, names: list[str]) -> list[Spelled]:
    return with_wordlike_labels([spell(name, frame[name]) for name in names])


def _find_items(columns: list[Spelled]) -> list[Spelled]:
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
        items = [column for column in relabelled if not column.has(STRAY)]
    if not any(item.has(1) for item in items):
        raise InputError(
            f"There is no yes/no column among {listed([column.name for column in columns])}. "
            'For picks joined in one cell, set `items` to {"column": ..., "separator": ";"}; '
            'for one row per pick, to {"id": ..., "column": ...}; for a regression, give a formula.'
        )
    return items


def _refuse_labels_beside_noes(columns: list[Spelled]) -> None:
    """One yes/no question must not push out a whole set of tick boxes."""
    others = (column.with_any_label() for column in columns if column.has(STRAY))
    boxes = [box.name for box in others if not box.has(STRAY) and (box.codes == 1).sum() > 1]
    if len(boxes) > 1:
        raise InputError(
            f"{listed(boxes, 5)} look like tick boxes, but other columns hold yes and no. "
            + _HOW_TO_CHOOSE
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
    if answers == 0 or _is_initials(column):
        return False
    if ID_NAME.fullmatch(column.name) and column.cells.is_unique:
        return False
    if answers >= 4 * np.count_nonzero(column.codes == STRAY):
        return True
    strays = column.spellings(STRAY)
    if column.has(0) and column.has(1):
        return len(strays) <= 2 and strays != {"2", "3"}  # 0 to 3 is a count or a scale
    missing_codes = {"8", "9", "97", "98", "99", "999", "-1", "-9", "-99"}
    return len(strays) == 1 or strays - missing_codes == {"2"}


def _is_initials(column: Spelled) -> bool:
    """Whether its noes are F as in female, or N as in north."""
    if column.has(1):
        return False
    noes = column.spellings(0)
    return noes == {"f"} or (noes == {"n"} and column.spellings(STRAY) <= set("sewc"))
