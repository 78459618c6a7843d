"""Take a cell apart into the options that it picks, even if its codes were read as a number."""

import contextlib
import functools
import json
import re
from typing import Any

import numpy as np
import pandas as pd

from models.probit.answers import require_distinct
from models.probit.spec import JoinedItems, LongItems
from models.probit.spellings import as_text
from tabular.messages import InputError
from tabular.reading.markers import option_key

_LIST = re.compile(r"""[\[{](?:[^\[\]{}"']++|"(?:[^"\\]|\\.)*+"|'[^']*+'|')*+[\]}]""")
_ELEMENT = re.compile(r""""(?:[^"\\]|\\.)*+"|'[^']*+'|[^,\s][^,]*""")
_KEEP_TEXT = "Upload the file with the option `text` set to the column; in JSON, quote its cells."
_LONG_NUMBER = re.compile("[1-9][0-9]{3,1000}")
_FRACTION = re.compile(r"[0-9]+\.[0-9]+")


class Options:
    """Numbers the options as they turn up, the listed ones first."""

    def __init__(self, items: JoinedItems | LongItems) -> None:
        self.separator = items.separator if isinstance(items, JoinedItems) else None
        self.key = functools.cache(option_key)  # the same few picks come again and again
        self.names = list(items.options or [])
        keys = [tuple(map(option_key, self._split(name))) for name in self.names]
        require_distinct([(self.separator or "").join(key) for key in keys], "items.options")
        self.positions = {key: position for position, key in enumerate(keys)}
        self.longest = max(map(len, keys), default=1)

    def _split(self, text: str) -> list[str]:
        pieces = text.split(self.separator) if self.separator else [text]
        return [piece.strip() for piece in pieces if piece.strip()]

    def find_all(self, texts: list[str]) -> list[list[int]]:
        """Each text's picks. Python, JSON and PostgreSQL write lists in brackets."""
        if self.separator and all(map(_LIST.fullmatch, texts)):
            return [self._find_listed(text[1:-1]) for text in texts]
        return list(map(self._find, texts))

    def _find_listed(self, text: str) -> list[int]:
        found = []
        for element in _ELEMENT.findall(text):
            if element[0] not in "\"'":
                found += self._find(element)
            elif keys := tuple(map(self.key, self._split(name := _unquoted(element)))):
                found.append(self._position(keys, name.strip()))
        return found

    def _position(self, keys: tuple[str, ...], name: str) -> int:
        position = self.positions.setdefault(keys, len(self.names))
        if position == len(self.names):
            self.names.append(name)
        return position

    def _find(self, text: str) -> list[int]:
        pieces = self._split(text)
        keys = tuple(map(self.key, pieces))
        found, start = [], 0
        while start < len(keys):
            # An option that contains the separator spans several pieces. The longest one wins.
            end = min(start + self.longest, len(keys))
            while end > start + 1 and keys[start:end] not in self.positions:
                end -= 1
            found.append(self._position(keys[start:end], pieces[start]))
            start = end
        return found


def _unquoted(element: str) -> str:
    with contextlib.suppress(ValueError):  # of a lone surrogate, too
        return str(json.loads(element)).encode().decode()
    return element.strip(element[0])


def refuse_merged_ids(ids: "pd.Index[Any]", column: str) -> None:
    if ids.dtype == "str":
        is_rounded = bool(ids.str.fullmatch(r"\d([.,]\d+)?E\+\d\d").any())
    else:
        values = ids.to_numpy(np.float64)
        if (values != np.floor(values)).any():
            raise InputError(
                f"The ids in column {column!r} were read as decimal numbers, so 1.1 and 1.10 would "
                f"be one respondent. {_KEEP_TEXT}"
            )
        # Excel saves a number of 12 digits or more with only its first six.
        long = values[values >= 1e11]
        is_rounded = len(long) > 0 and not (long % 1e6).any()
    if is_rounded:
        raise InputError(
            f"The ids in column {column!r} have lost their last digits, as in 2.02401E+11, so "
            "different ones would be one respondent. Export them again, formatted as text."
        )


def as_written(cells: "pd.Index[Any]", items: JoinedItems | LongItems) -> list[str]:
    """The cells' texts, as far as the options show them. What cannot be restored is refused."""
    if cells.dtype.kind == "M":
        raise InputError(f"The picks in column {items.column!r} were read as dates. {_KEEP_TEXT}")
    texts = [as_text(each) for each in cells.tolist()]
    is_text = not pd.api.types.is_numeric_dtype(cells)
    _refuse_fractions(items, texts, is_text)
    if not is_text:
        texts = _with_leading_zeros(texts, items)
    if isinstance(items, JoinedItems) and not items.separator.strip(", "):
        texts = _regrouped(texts, items)
    return texts


def _refuse_fractions(items: JoinedItems | LongItems, texts: list[str], is_text: bool) -> None:
    """Once read as numbers, the picks 1,3 and the code 1.30 have both become 1.3."""
    fractions = [text for text in texts if _FRACTION.fullmatch(text)]
    if not is_text:
        if fractions:
            raise InputError(
                f"Column {items.column!r} was read as decimal numbers, such as {fractions[0]}, "
                f"which spoils codes such as 1,3 or 1.10. {_KEEP_TEXT}"
            )
        return
    # Numbers that stay text, beside a write-in, are still given a point for their comma.
    has_commas = isinstance(items, JoinedItems) and items.separator.strip() == ","
    unlisted = [text for text in fractions if text not in (items.options or [])]
    if has_commas and unlisted and not any("." in text and "," in text for text in texts):
        raise InputError(
            f"{unlisted[0]!r} in column {items.column!r} may be two picks that were read as one "
            f"decimal number. {_KEEP_TEXT} If it is one code, list it in `items.options`."
        )


def _with_leading_zeros(texts: list[str], items: JoinedItems | LongItems) -> list[str]:
    """The option 007 is picked by a 7 that was read, or saved, as a number."""
    padded: dict[str, str] = {}
    for option in filter(str.isdigit, items.options or []):
        number = option.lstrip("0") or "0"
        if padded.setdefault(number, option) != option and number in texts:
            raise InputError(
                f"Column {items.column!r} was read as numbers, so {number} could be the option "
                f"{padded[number]!r} or {option!r}. {_KEEP_TEXT}"
            )
    return [padded.get(text, text) for text in texts]


def _regrouped(texts: list[str], items: JoinedItems) -> list[str]:
    """Codes such as 101,102 may have been read as one number, with a separator of thousands."""
    options = set(items.options or [])
    numbers = [text for text in texts if _LONG_NUMBER.fullmatch(text) and text not in options]
    if numbers and not options and not any(items.separator in text for text in texts):
        raise InputError(
            f"Column {items.column!r} was read as numbers, and {numbers[0]} could be one code or "
            "several. List the codes in `items.options`."
        )
    groups = {number: f"{int(number):,}".split(",") for number in numbers}
    joined = {
        number: items.separator.join(codes)
        for number, codes in groups.items()
        if any(len(code) == 3 and code in options for code in codes)
    }
    return [joined.get(text, text) for text in texts]
