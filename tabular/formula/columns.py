"""A frame's columns as numbers or as categories, on the rows that a formula keeps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sampler.protocol import Array
from tabular.formula.levels import candidates, in_order, spell
from tabular.messages import InputError, cell, listed
from tabular.reading.numbers import Readings, matches, parsed

_MOST_NUMBERED_LEVELS = 20
_AMOUNT = r"^([A-Z]{1,2}\$|CHF|EUR|USD|GBP|SEK|DKK|NOK|PLN|CZK|INR|Rs\.?|kr\.?)?\s?[-+]?\d"


@dataclass(frozen=True)
class Columns:
    frame: pd.DataFrame
    rows: Array  # positions in the frame

    def _kept(self, name: str) -> "pd.Series[float]":
        column = self.frame[name]
        return column if len(self.rows) == len(column) else column.iloc[self.rows]

    def kept(self, names: list[str]) -> pd.DataFrame:
        chosen = self.frame[names]
        is_whole = len(self.rows) == len(chosen)
        return (chosen if is_whole else chosen.iloc[self.rows]).reset_index(drop=True)

    def cell(self, name: str, faulty: Array) -> str:
        """Name the first of the cells that a mask picks, and its value."""
        position = int(self.rows[faulty.argmax()])
        return f"{cell(name, position)}, which holds {spell(self.frame[name].iloc[position])!r}"

    def is_text(self, name: str) -> bool:
        """Whether most cells are words. A few words among numbers are mistakes, not categories."""
        column = self._kept(name)
        if pd.api.types.is_numeric_dtype(column):
            return False
        codes, values = pd.factorize(column)
        texts = pa.array(values, pa.large_string())
        if Readings.of(texts).under_either[codes].mean() >= 0.5:
            return False
        # Very many of 52000 beside `refused`, or of `12 kg`, are measurements all the same.
        return int(matches(texts, _AMOUNT).sum()) <= _MOST_NUMBERED_LEVELS

    def numbers(self, name: str) -> Array:
        values = as_numbers(self._kept(name))
        if not np.isfinite(values).all():
            raise InputError(
                f"A finite number is needed in {self.cell(name, ~np.isfinite(values))}. Correct "
                "the cell or leave it blank; for a predictor made of categories, use C()."
            )
        return values

    def levels(self, name: str) -> list[str]:
        return in_order(self._kept(name).unique())

    def codes(self, name: str, levels: Sequence[str]) -> Array:
        """Each row's position among `levels`."""
        codes, values = pd.factorize(self._kept(name))
        found = candidates(values, levels)
        counts = np.array([len(positions) for positions in found], np.intp)[codes]
        if (counts > 1).any():
            meant = [levels[at] for at in found[codes[np.argmax(counts > 1)]]]
            raise InputError(
                f"The category in {self.cell(name, counts > 1)}, could be any of {listed(meant)}. "
                "Send it as text, written as in the fit: in JSON, in quotes; in a file, with the "
                "upload's option `text`."
            )
        if (counts == 0).any():
            raise InputError(
                f"The fit has not seen the category in {self.cell(name, counts == 0)}. "
                f"Use one of {listed(list(levels))}."
            )
        matched: Array = np.array([positions[0] for positions in found], np.intp)[codes]
        return matched


def as_numbers(column: "pd.Series[Any]") -> Array:
    """With NaN for a blank, and for text that is no number."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(np.float64)
    codes, values = pd.factorize(column, use_na_sentinel=False)
    numbers: Array = parsed(pa.array(values, pa.large_string(), from_pandas=True))[codes]
    return numbers
