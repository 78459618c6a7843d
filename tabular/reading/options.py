"""What a user may say about a file, in place of what is worked out from its content."""

import csv
import re
from collections.abc import Iterable
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from pydantic import Field, field_validator

from sampler.protocol import Array
from tabular.spec import Spec

DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]

NONE = "none"  # in `skip_rows` and `missing`

_ROW_RANGE = re.compile(r"\s*([1-9][0-9]{0,9})\s*(?:-\s*([1-9][0-9]{0,9})\s*)?")
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}


class CellOptions(Spec):
    """The options for any table, inline or in a file."""

    skip_rows: str | None = Field(
        None,
        max_length=20_000,
        description="Rows to leave out, numbered as in a spreadsheet, such as `2,40-42`. "
        "`none` says that every row below the header is data",
    )
    missing: list[str] = Field(
        [],
        description="Further texts or codes that mean blank, such as `-99` or `Don't know`, "
        "separated by commas. `none` says that a value such as -99 is a real one",
    )
    decimal: Literal[".", ","] | None = Field(
        None, description="The decimal mark. The other of the two then separates thousands"
    )
    date_order: DateOrder | None = Field(
        None, description="The order of day, month and year in dates such as 01/02/2024"
    )
    text: list[str] = Field(
        [],
        description="Columns to keep as they are written, such as codes that look like numbers. "
        "Names are separated by commas, and quoted if they hold one",
    )

    def with_text(self, names: Iterable[str]) -> Self:
        return self.model_copy(update={"text": [*self.text, *names]})

    def skips(self, numbers: Array) -> Array:
        """Which of these rising row numbers `skip_rows` lists."""
        is_skipped = np.zeros(len(numbers), bool)
        for first, last in _ranges(self.skip_rows or NONE):
            is_skipped[slice(*np.searchsorted(numbers, [first, last + 1]))] = True
        return is_skipped

    @field_validator("skip_rows")
    @classmethod
    def _rows(cls, given: str | None) -> str | None:
        _ranges((given or NONE).lower())
        return given.lower() if given else None

    @field_validator("text", "missing", mode="before")
    @classmethod
    def _list(cls, given: Any) -> list[str]:
        lines = given if isinstance(given, list) else [given]
        texts = (str(line) for line in lines if line is not None)
        try:
            rows = list(csv.reader(texts, skipinitialspace=True))
        except csv.Error:
            raise ValueError("put quotes around a text that holds a line break") from None
        return [text.strip() for row in rows for text in row if text.strip()]


class ReadOptions(CellOptions):
    """The options for a file."""

    sheet: str | None = Field(
        None,
        description="A workbook's sheet, by name or by number from 1. "
        "Default: the first one that holds a table",
    )
    header_row: int | None = Field(
        None,
        ge=0,
        le=1000,
        description="The row with the column names, counted from 1 as in a spreadsheet. "
        "0 says that there is none, and names the columns `item1`, `item2`, ...",
    )
    delimiter: str | None = Field(
        None,
        description="What separates a text file's cells: one character, or `tab`, `comma`, "
        "`semicolon` or `space`",
    )
    encoding: str | None = Field(
        None,
        description="A text file's encoding, such as `cp1251` or `shift_jis`. "
        "UTF-8, UTF-16 and Windows-1252 are told apart without it",
    )
    value_labels: bool = Field(
        True, description="`false` keeps the codes of an SPSS or Stata file, not their labels"
    )

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, given: str | None) -> str | None:
        if given is None:
            return None
        delimiter = _DELIMITER_NAMES.get(given.lower(), given)
        if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
            raise ValueError("give one ASCII character, or tab, comma, semicolon or space")
        return delimiter

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            "a".encode(encoding or "utf-8")
        except (LookupError, ValueError):
            raise ValueError("give an encoding's name, such as utf-8, cp1252 or utf-16") from None
        return encoding


def _ranges(rows: str) -> list[tuple[int, int]]:
    found = [] if rows == NONE else [_ROW_RANGE.fullmatch(part) for part in rows.split(",")]
    ranges = [(int(part[1]), int(part[2] or part[1])) for part in found if part]
    if len(ranges) < len(found) or any(first > last for first, last in ranges):
        raise ValueError("give row numbers from 1, as in 2,40-42, or else none")
    return ranges


def as_skip_rows(numbers: Array) -> str:
    """The value of `skip_rows` that lists these rising row numbers."""
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1) if len(numbers) else []
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs) or NONE
