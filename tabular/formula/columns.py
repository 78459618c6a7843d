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
from tabular.reading.dataset import refuse_doubtful
from tabular.reading.numbers import Readings, matches, parsed

FIRST_DATES = "first_dates"  # in a frame's attrs: the origin of each date column that holds days
_MOST_NUMBERED_LEVELS = 20
_AMOUNT = r"^([A-Z]{1,2}\$|CHF|EUR|USD|GBP|SEK|DKK|NOK|PLN|CZK|INR|Rs\.?|kr\.?)?\s?[-+]?\d"


@dataclass(frozen=True)
class Columns:
    frame: pd.DataFrame
    rows: Array  # where the frame's rows are in the user's data, for messages

    @classmethod
    def of_new_rows(cls, frame: pd.DataFrame, needed: Sequence[str]) -> "Columns":
        if absent := [name for name in needed if name not in frame.columns]:
            raise InputError(f"The new rows lack {listed(absent)}. Add each as a column.")
        for name in needed:
            if (blank := frame[name].isna().to_numpy()).any():
                raise InputError(
                    f"There is no value in {cell(name, int(blank.argmax()))}. "
                    "Fill it in, or leave the row out."
                )
        return cls(frame, np.arange(len(frame)))

    @classmethod
    def of_rows(cls, frame: pd.DataFrame, rows: Array) -> "Columns":
        is_whole = np.array_equal(rows, np.arange(len(frame)))
        return cls((frame if is_whole else frame.take(rows)).reset_index(drop=True), rows)

    def cell(self, name: str, faulty: Array) -> str:
        """Name the first of the cells that a mask picks, and its value."""
        at = int(faulty.argmax())
        return f"{cell(name, self.rows[at])}, which holds {spell(self.frame[name].iloc[at])!r}"

    def is_date(self, name: str) -> bool:
        return pd.api.types.is_datetime64_dtype(self.frame[name])

    def _has_levels(self, name: str) -> bool:
        return isinstance(self.frame[name].dtype, pd.CategoricalDtype)

    def is_ordered(self, name: str) -> bool:
        """Whether the file ranks the column's categories, and does not merely list them."""
        return self._has_levels(name) and bool(self.frame[name].cat.ordered)

    def is_text(self, name: str) -> bool:
        """Whether most cells are words. A few words among numbers are mistakes, not categories."""
        column = self.frame[name]
        if pd.api.types.is_numeric_dtype(column) or self.is_date(name):
            return False
        if self._has_levels(name):
            return True
        refuse_doubtful(self.frame, name)
        codes, values = pd.factorize(column)
        texts = pa.array(values, pa.large_string())
        if Readings.of(texts).under_either[codes].mean() >= 0.5:
            return False
        # Very many of 52000 beside `refused`, or of `12 kg`, are measurements all the same.
        return int(matches(texts, _AMOUNT).sum()) <= _MOST_NUMBERED_LEVELS

    def numbers(self, name: str) -> Array:
        refuse_doubtful(self.frame, name)
        values = as_numbers(self.frame[name])
        if not np.isfinite(values).all():
            raise InputError(
                f"A finite number is needed in {self.cell(name, ~np.isfinite(values))}. Correct "
                "the cell or leave it blank; for a predictor made of categories, use C()."
            )
        return values

    def dates(self, name: str) -> Array:
        refuse_doubtful(self.frame, name)
        column = self.frame[name]
        if first := self.frame.attrs.get(FIRST_DATES, {}).get(name):
            column = first + (column * 86_400e6).round().astype("int64").astype("timedelta64[us]")
        elif not self.is_date(name):
            column = as_dates(column)
        values: Array = column.to_numpy("datetime64[us]")
        if np.isnat(values).any():
            raise InputError(
                f"A date is needed in {self.cell(name, np.isnat(values))}. "
                "Write it as in 2024-01-31."
            )
        return values

    def levels(self, name: str) -> list[str]:
        """The values that occur: in the file's order if it gave one, and otherwise sorted."""
        column = self.frame[name]
        if self._has_levels(name):
            return list(map(spell, column.cat.remove_unused_categories().cat.categories))
        return in_order(column.unique())

    def codes(self, name: str, levels: Sequence[str], *, allow_new: bool = False) -> Array:
        """Each row's position among `levels`. If allowed, a new value or a blank gets -1."""
        codes, values = pd.factorize(self.frame[name])
        found = candidates(values, levels, stop_at_new=not allow_new)
        found = [positions or [-1] * allow_new for positions in found] + [[-1]]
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
    texts = pa.array(values.astype("str"), pa.large_string(), from_pandas=True)
    numbers: Array = parsed(texts)[codes]
    return numbers


def as_dates(column: "pd.Series[Any]") -> "pd.Series[pd.Timestamp]":
    """With NaT for what is not an ISO date. A bare year or a number is not. Times stay local."""
    texts = column.astype("str").str.replace(r"(:[\d.]+) ?[-+][\d:]+$", r"\1", regex=True)
    dated = texts.where(texts.str.match(r"\d{4}-\d\d"))
    return pd.to_datetime(dated, format="ISO8601", errors="coerce", utc=True).dt.tz_localize(None)
