"""The column `count`, by which one row stands for several."""

import numpy as np
import pandas as pd

from sampler.protocol import Array
from tabular.formula.columns import as_numbers
from tabular.formula.levels import spell
from tabular.limits import Limits
from tabular.messages import InputError, cell, listed
from tabular.reading.dataset import refuse_doubtful

_LARGEST = 1e15  # floats hold every whole number up to about here


def is_count(values: Array, most: float = _LARGEST) -> Array:
    return np.asarray((values >= 0) & (values < most) & (values == np.floor(values)))


def read_whole_numbers(
    frame: pd.DataFrame, name: str, field: str, rows: Array, most: float = _LARGEST
) -> Array:
    """These rows of the column that a `field` of the model names."""
    if name not in frame.columns:
        raise InputError(
            f"`{field}` names {name!r}, which is not a column. "
            f"The columns are {listed(list(frame.columns), 30)}."
        )
    refuse_doubtful(frame, name)
    values: Array = as_numbers(frame[name])[rows]
    if not (is_whole := is_count(values, most)).all():
        value = frame[name].iloc[position := int(rows[is_whole.argmin()])]
        raise InputError(
            f"The {field} in {cell(name, position)} is "
            f"{'blank' if pd.isna(value) else repr(spell(value))}, "
            "where a whole number, 0 or more, is needed."
        )
    return values


def read_counts(frame: pd.DataFrame, name: str, limits: Limits) -> Array:
    """How many observations each row stands for."""
    counts = read_whole_numbers(frame, name, "count", np.arange(len(frame)), np.inf)
    limits.check(
        "max_rows",
        int(np.minimum(counts, _LARGEST).sum()),
        f"Each one counted in {name!r} is a row.",
    )
    return counts.astype(np.intp)
