"""Dates and times in their usual spellings."""

import contextlib
import datetime
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sampler.protocol import Array
from tabular.reading.dataset import DATE
from tabular.reading.options import DateOrder

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:end]: at for at, name in enumerate(_NAMES.split(), 1) for end in (3, 4, None)}
_MONTH = rf"(?:{'|'.join(_MONTHS)})\.?"
_DAY, _YEAR = r"\d\d?(?:st|nd|rd|th|\.)?", r"(?:1[5-9]|2[01])\d\d"
_DAYS = [
    rf"{_YEAR}[-/.]\d\d?[-/.]\d\d?",
    rf"\d\d?[-/]\d\d?[-/](?:{_YEAR}|\d\d)",
    rf"\d\d?\. ?\d\d?\. ?{_YEAR}|\d\d\.\d\d\.\d\d",  # 1.2.10 is a version
    rf"(?:{_DAY}[-/ ]?{_MONTH}|{_MONTH}[-/ ]{_DAY}),?[-/ ]?(?:{_YEAR}|\d\d)",
    rf"{_YEAR}-[01]\d|[01]?\d/{_YEAR}|{_MONTH}[- ]{_YEAR}",  # months
]
# Both Python and Arrow read this syntax.
DATE_PATTERN = (
    rf"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<day>{'|'.join(_DAYS)})"
    r"(?:(?:T|,? +)(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?"
    r" ?(?P<half>[ap]m)? ?[a-z]{0,4} ?(?:[-+]\d\d?:?(?:\d\d)?)?)?$"
)
_LAST_SHORT_YEAR = 39  # is 2039, and 40 is 1940


def date_readings(texts: pa.Array, order: DateOrder | None) -> dict[DateOrder, Array]:
    """The texts as `datetime64` in each order that the dates allow, or in the one that is given.

    A text that is no date in that order is NaT. A time is local: its offset is dropped.
    """
    with contextlib.suppress(pa.ArrowInvalid):
        texts[:100].cast(DATE)
        return {"ymd": texts.cast(DATE).to_numpy(zero_copy_only=False)}
    found = pc.extract_regex(texts, DATE_PATTERN)
    parts = dict(zip(found.type.names, found.flatten(), strict=True))
    days, time = parts["day"].fill_null("").dictionary_encode(), _time_of_day(parts)
    spelled = days.dictionary.to_pylist()
    return {
        each: np.array([_day(text, each) for text in spelled], "M8[us]")[days.indices] + time
        for each in ([order] if order else _orders(spelled))
    }


def _orders(days: list[str]) -> list[DateOrder]:
    """Nobody writes the month first between points, or a short year first but between dashes."""
    if any(re.fullmatch(r"\d\d-\d\d-\d\d", day) for day in days):
        return ["dmy", "mdy", "ymd"]
    return ["dmy"] if all("." in day for day in days if day) else ["dmy", "mdy"]


def _day(text: str, order: str) -> datetime.date | None:
    numbers, words = re.findall(r"\d+", text), re.findall("[a-z]{3,}", text.lower())
    if words:
        numbers, order = [str(_MONTHS[words[0]]), *numbers], "mdy"
    if len(numbers) == 2:
        numbers, order = ["1", *sorted(numbers, key=len)], "dmy"
    if not numbers:
        return None
    part = dict(zip("ymd" if len(numbers[0]) == 4 else order, map(int, numbers), strict=True))
    century = 0 if part["y"] > 99 else 2000 if part["y"] <= _LAST_SHORT_YEAR else 1900
    try:
        return datetime.date(century + part["y"], part["m"], part["d"])
    except ValueError:
        return None


def _time_of_day(parts: dict[str, pa.Array]) -> Array:
    hour, minute, second = (
        pc.utf8_lpad(parts[name].fill_null(""), 1, "0").cast(pa.float64()).to_numpy()
        for name in ("hour", "minute", "second")
    )
    half = np.asarray(pc.ascii_lower(parts["half"]))
    hour = np.select([half == "am", half == "pm"], [hour % 12, hour % 12 + 12], hour)
    time: Array = np.rint(1e6 * (60 * (60 * hour + minute) + second)).astype("m8[us]")
    return time
