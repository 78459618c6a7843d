"""Take a cell apart into the options that it picks."""

import contextlib
import functools
import json
import re

from models.probit.answers import require_distinct
from models.probit.spec import JoinedItems, LongItems
from tabular.reading.markers import option_key

_LIST = re.compile(r"""[\[{](?:[^\[\]{}"']++|"(?:[^"\\]|\\.)*+"|'[^']*+'|')*+[\]}]""")
_ELEMENT = re.compile(r""""(?:[^"\\]|\\.)*+"|'[^']*+'|[^,\s][^,]*""")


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
