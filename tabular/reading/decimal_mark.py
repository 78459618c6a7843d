"""What a file's format and its columns show of the decimal mark."""

import re
from collections.abc import Collection
from typing import NamedTuple

from tabular.reading.markers import BLANK_MARKERS
from tabular.reading.numbers import decimal_marks

# 1,3 or 1.10 or 01.02, a rank such as 1., or a month such as 01.2023 or 2023.01
_CODE_OR_DAY = re.compile(
    r"(?!0[.,])\d\d?([.,]\d\d?)?|\d+\.|\d\d?\.(19|20)\d\d|(19|20)\d\d\.[01]\d"
)
_GROUPED = re.compile(r"[.,].*[.,]")  # no slip of a finger writes 1,234.5
_THOUSANDS = re.compile(r"\D*\d+\.\d{3}\D*")
_USUAL_BESIDE = {",": ".", ";": ","}  # tabs go with either


class Decimal(NamedTuple):
    given: str | None = None  # by the user
    usual: str | None = "."  # in this format
    shown: frozenset[str] = frozenset()  # by columns of numbers
    is_doubted: bool = False  # something hints that a point separates thousands
    has_groups: bool = False  # some column seems to separate them so

    @classmethod
    def beside(cls, delimiter: str, given: str | None) -> "Decimal":
        return cls(given, _USUAL_BESIDE.get(delimiter))

    @property
    def seen(self) -> str | None:
        is_contested = self.has_groups and self.usual != "." and "." in self.shown
        return next(iter(self.shown)) if len(self.shown) == 1 and not is_contested else None

    @property
    def is_point_safe(self) -> bool:
        """Whether 1.234 may be taken at face value."""
        return self.usual != "," and not self.is_doubted

    @property
    def likely(self) -> str | None:
        """The mark of plainly written numbers, if there is no reason to look closer."""
        return self.given or self.seen or (self.usual if self.is_point_safe else None)

    def after(self, cells: Collection[str]) -> "Decimal":
        """With the evidence of some of one column's cells."""
        texts = [text for text in cells if text.lower() not in BLANK_MARKERS]
        marks = set(map(decimal_marks, texts))
        if "" in marks:
            return self
        marks.discard(".,")
        has_groups = not marks and self._seem_grouped(texts)
        is_doubted = self.is_doubted or "," in marks or has_groups
        unusual = marks - {self.usual or "."}
        if unusual and (all(map(_CODE_OR_DAY.fullmatch, texts)) or may_be_slips(texts)):
            marks -= unusual  # too weak to overturn the custom
        return self._replace(
            shown=self.shown | marks,
            is_doubted=is_doubted,
            has_groups=self.has_groups or has_groups,
        )

    def _seem_grouped(self, texts: list[str]) -> bool:
        """No format of decimals writes 750 beside 1.000, and prices seldom have three places."""
        grouped = list(filter(_THOUSANDS.fullmatch, texts))
        if any(re.search("[$€£¥₹]", text) for text in grouped):
            return True
        if self.usual == ".":  # where 750 beside 1.234 is everyday
            grouped = [text for text in grouped if text.endswith("0")]
        return bool(grouped) and any(map(str.isdigit, texts))


def may_be_slips(texts: Collection[str]) -> bool:
    """Whether so few of these different numbers show a decimal mark that they may be mistyped."""
    telling = [text for text in texts if len(decimal_marks(text)) == 1]
    is_few = len(telling) <= 1 + len(texts) // 50 and 2 * len(telling) < len(texts)
    are_alike = len({text[-4:-3] for text in texts}) == 1  # as 0,125 and 2,750 are
    return is_few and not are_alike and not any(map(_GROUPED.search, telling))
