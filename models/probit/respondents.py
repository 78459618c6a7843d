"""What the data says about each respondent beside the answers: covariates and counts."""

import numpy as np
import pandas as pd

from models.probit.answers import require_columns
from models.probit.spellings import as_text
from sampler.protocol import Array
from tabular.formula.columns import as_numbers
from tabular.limits import Limits
from tabular.messages import InputError, cell


def one_row_each(frame: pd.DataFrame, respondents: Array, columns: list[str]) -> pd.DataFrame:
    """Reduce rows of picks to one row per respondent, whose rows must agree on these columns."""
    if not columns:
        return pd.DataFrame(index=pd.RangeIndex(int(respondents.max(initial=-1)) + 1))
    reduced = frame[columns].groupby(respondents).first().reset_index(drop=True)
    for name in columns:
        first = reduced[name].take(respondents).reset_index(drop=True)
        differs = (frame[name].notna() & (frame[name] != first)).to_numpy()
        if differs.any():
            differs = differs & (as_numbers(frame[name]) != as_numbers(first))  # 2.5 is 2.50
        if differs.any():
            position = int(np.argmax(differs))
            raise InputError(
                f"{as_text(frame[name].iloc[position])!r} in {cell(name, position)} differs from "
                f"{as_text(first.iloc[position])!r} in an earlier row with the same id. "
                "A covariate or count must have one value per respondent."
            )
    return reduced


def read_counts(frame: pd.DataFrame, name: str, limits: Limits) -> Array:
    """How many respondents each row stands for."""
    require_columns(frame, [name], "count")
    counts = as_numbers(frame[name])
    is_whole = np.isfinite(counts) & (counts >= 0) & (counts == np.floor(counts))
    if not is_whole.all():
        position = int(np.argmin(is_whole))
        value = frame[name].iloc[position]
        raise InputError(
            f"The count in {cell(name, position)} is "
            f"{'blank' if pd.isna(value) else repr(as_text(value))}. A count is a whole number "
            "of respondents, 0 or more; survey weights are not supported."
        )
    total = int(np.minimum(counts, 2.0**62).sum())
    limits.check("max_rows", total, f"Each respondent counted in {name!r} is a row.")
    return counts.astype(np.intp)
