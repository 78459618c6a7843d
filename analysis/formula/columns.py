"""A frame's columns as numbers or as categories, on the rows that a formula keeps."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from analysis.errors import InputError, cell, listed
from analysis.reading.markers import option_key
from analysis.reading.numbers import Readings, decimal_marks, matches, respell
from sampler.protocol import Array

_MOST_NUMBERED_LEVELS = 20


@dataclass(frozen=True)
class Columns:
    frame: pd.DataFrame
    rows: Array  # positions in the frame

    def _kept(self, name: str) -> "pd.Series[float]":
        column = self.frame[name]
        return column if len(self.rows) == len(column) else column.iloc[self.rows]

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
        return int(matches(texts, r"^[-+]?\d").sum()) <= _MOST_NUMBERED_LEVELS

    def numbers(self, name: str) -> Array:
        column = self._kept(name)
        is_numeric = pd.api.types.is_numeric_dtype(column)
        values = column.to_numpy(np.float64) if is_numeric else _parsed(column)
        if not np.isfinite(values).all():
            raise InputError(
                f"A finite number is needed in {self.cell(name, ~np.isfinite(values))}. Correct "
                "the cell or leave it blank; for a predictor made of categories, use C()."
            )
        return values

    def levels(self, name: str) -> list[str]:
        return [spell(value) for value in sorted(self._kept(name).unique())]

    def codes(self, name: str, levels: Sequence[str]) -> Array:
        """Each row's position among `levels`."""
        codes, values = pd.factorize(self._kept(name))
        positions = {level: index for index, level in enumerate(levels)}
        found = [positions.get(spell(value), -1) for value in values]
        if -1 in found:
            # In another batch, a category such as "01", "10%" or "true" may be read as a value.
            key = _respelled if values.dtype == "str" else _as_value
            keys = {key(level): index for index, level in enumerate(levels)}
            for at in np.flatnonzero(np.array(found) < 0)[: len(levels) + 1]:
                found[at] = keys.get(key(spell(values[at])), -1)
        matched: Array = np.array(found, dtype=np.intp)[codes]
        if (matched < 0).any():
            raise InputError(
                f"The fit has not seen the category in {self.cell(name, matched < 0)}. "
                f"Use one of {listed(list(levels))}."
            )
        return matched


def spell(value: object) -> str:
    """A cell as text, the same whether a whole number came as an integer or a float."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def lookalikes(levels: Sequence[str]) -> list[str]:
    """The levels that differ from another only in case, spacing or a final full stop."""
    keys = [option_key(level) for level in levels]
    times = Counter(keys)
    return [level for level, key in zip(levels, keys, strict=True) if times[key] > 1]


def _respelled(level: str) -> str:
    marks = decimal_marks(level)
    return str(respell(pa.array([level]), marks[0])[0].as_py()) if marks else level


def _as_value(level: str) -> str:
    if decimal_marks(level):
        return spell(float(_respelled(level)))
    return level.title() if level.lower() in ("true", "false") else level


def _parsed(column: "pd.Series[float]") -> Array:
    """Text as numbers, with NaN for what is not one."""
    codes, values = pd.factorize(column)
    numbers: Array = pd.to_numeric(pd.Series(values), errors="coerce").to_numpy(np.float64)
    return numbers[codes]
