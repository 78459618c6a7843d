"""The names of categories, and which of them a cell means."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tabular.messages import InputError, listed
from tabular.reading.markers import option_key
from tabular.reading.numbers import decimal_marks, respell

_CODE = re.compile(r"-?[0-9]+(\.[0-9]+)?")


def spell(value: object) -> str:
    """A cell as text, the same whether a whole number came as an integer or a float."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def in_order(values: Iterable[Any]) -> list[str]:
    """Codes that were kept as text go in the order that they would have as numbers."""
    levels = [spell(value) for value in sorted(values)]
    return sorted(levels, key=float) if all(map(_CODE.fullmatch, levels)) else levels


def lookalikes(levels: Sequence[str]) -> list[str]:
    """The levels that differ from another only in case, spacing, a final full stop or zeros."""
    keys = list(map(likeness, levels))
    times = Counter(keys)
    return [level for level, key in zip(levels, keys, strict=True) if times[key] > 1]


def likeness(level: str) -> str:
    """What a level shares with its lookalikes."""
    return _as_value(level) if _CODE.fullmatch(level) else option_key(level)


def candidates(
    values: Collection[Any], levels: Sequence[str], stop_at_new: bool
) -> list[list[int]]:
    """The positions of the levels that each value may mean.

    In another batch, a category such as "01", "10%" or "true" may have been read as a value.
    """

    @functools.cache
    def by(key: Callable[[str], str]) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, level in enumerate(levels):
            positions.setdefault(key(level), []).append(position)
        return positions

    were_numbers = set(levels) == {"False", "True"} or all(
        decimal_marks(level) and _as_value(level) == level for level in levels
    )
    found: list[list[int]] = [[] for _ in values]
    for at, value in enumerate(values):
        text = spell(value)
        if were_numbers or not isinstance(value, str):
            found[at] = by(_as_value).get(_as_value(text), [])
        else:
            found[at] = by(str).get(text) or by(_respelled).get(_respelled(text), [])
        if stop_at_new and not found[at]:
            break
    return found


def find_level(written: str, levels: list[str], column: str) -> int:
    """The position of a level that the formula names."""
    if written in levels:
        return levels.index(written)
    if len(found := candidates([written], levels, stop_at_new=True)[0]) != 1:
        raise InputError(
            f"The formula names the category {written!r}, which is not in the fitted rows of "
            f"column {column!r}. Use one of {listed(levels)}."
        )
    return found[0]


def _respelled(level: str) -> str:
    """A number written plainly, and with all its zeros unless it is whole."""
    marks = decimal_marks(level)
    if marks and not _CODE.fullmatch(level):
        level = respell(pa.array([level]), marks[0])[0].as_py()
    return re.sub(r"(?<=\d)\.0*$", "", level) if marks else level


def _as_value(level: str) -> str:
    if level.isascii() and level.isdigit():
        return level.lstrip("0") or "0"  # it may be too long for a float
    if decimal_marks(level):
        return spell(float(_respelled(level)))
    return {"true": "1", "false": "0"}.get(level.lower(), level)
