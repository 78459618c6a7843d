"""Answers with one column per item."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from models.probit.answers import Answers, Vocabulary, require_columns, require_distinct
from models.probit.boxes import spell_boxes
from models.probit.default_items import HOW_TO_CHOOSE, find_items
from tabular.limits import Limits
from tabular.messages import InputError, Note, listed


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
