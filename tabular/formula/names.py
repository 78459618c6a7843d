"""Column names and quoted texts are swapped for aliases, so that no parser sees an awkward one."""

import re
from collections.abc import Collection, Iterable

from tabular.messages import InputError, listed

_WORD = re.compile(
    r"`(?P<quoted>[^`]*)`"
    r"|(?P<text>'[^']*'|\"[^\"]*\")"
    r"|(?P<kept>[\w.]+\s*(?=\(|=(?!=))|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?(?![\w.]))"
    r"|(?P<bare>(?:[\w.]|[^\x00-\x7f\s])+)"
)
_ALIAS = re.compile(r"\b_(\d+)\b")
_FOREIGN = re.compile(r"[^\w\s.~+\-*/:^(),=<>!|]", re.ASCII)
_FLAGS = {"True": "True", "TRUE": "True", "False": "False", "FALSE": "False"}


class Aliases:
    """The frame's third column goes by `_2`, and the formula's first text by `_text0`."""

    def __init__(self, columns: Iterable[str]) -> None:
        self.columns = list(columns)
        self._alias = {name: f"_{index}" for index, name in enumerate(self.columns)}
        self._texts: dict[str, str] = {}

    def hide(self, formula: str) -> str:
        hidden = _WORD.sub(self._hide_word, formula)
        if foreign := _FOREIGN.search(hidden):
            raise InputError(
                f"The formula holds {foreign[0]!r}, which is not allowed. "
                "If it is part of a column's name, put that name between back quotes."
            )
        # formulaic reprints calls as Python, where ^ binds loosely, and would drop its brackets.
        return hidden.replace("^", "**")

    def _hide_word(self, word: re.Match[str]) -> str:
        if word["kept"] is not None:
            return _function_or_number(word["kept"].rstrip())
        if word["text"] is not None:
            return f" {self._texts.setdefault(word['text'][1:-1], f'_text{len(self._texts)}')} "
        name = word["quoted"].strip() if word["bare"] is None else word["bare"]
        if word[0] == ".":
            return "."
        if word[0] in _FLAGS and (name not in self._alias or _follows_equals(word)):
            return _FLAGS[name]
        if name not in self._alias:
            raise InputError(
                f"The formula names {name!r}, which is not a column. The columns are "
                f"{listed(self.columns, 30)}. A name with spaces or signs goes between back quotes."
            )
        return f" {self._alias[name]} "

    def used(self, text: str) -> list[str]:
        """The columns that hidden text names, in order."""
        return list(dict.fromkeys(self.columns[int(index)] for index in _ALIAS.findall(text)))

    def all_but(self, names: Collection[str]) -> list[str]:
        """The aliases of the other columns."""
        return [alias for name, alias in self._alias.items() if name not in names]

    def column(self, alias: str) -> str:
        return self.columns[int(alias[1:])]

    def text(self, alias: str) -> str | None:
        """The quoted text that goes by this alias, if any does."""
        return next((text for text, its in self._texts.items() if its == alias), None)

    def show(self, text: str) -> str:
        """Hidden text as the user would write it. A lone column needs no back quotes."""
        if _ALIAS.fullmatch(text):
            return self.column(text)
        return re.sub(r"\b_\w+", self._show_alias, text)

    def _show_alias(self, alias: re.Match[str]) -> str:
        text = self.text(alias[0])
        return _quoted(self.column(alias[0])) if text is None else repr(text)

    def is_alias(self, text: str) -> bool:
        return bool(_ALIAS.fullmatch(text))


def _function_or_number(word: str) -> str:
    if "_" in word:  # none of ours has one, and it could pass for an alias
        raise InputError(f"The formula holds {word!r}, which is not an allowed function or option.")
    return "factor" if word == "as.factor" else word  # Python cannot read `as`


def _follows_equals(word: re.Match[str]) -> bool:
    return word.string[: word.start()].rstrip().endswith("=")


def _quoted(name: str) -> str:
    return name if name.replace(".", "_").isidentifier() else f"`{name}`"
