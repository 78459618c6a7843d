"""What a user may say about a file, in place of what is worked out from its content."""

import csv
from typing import Literal

from pydantic import BaseModel, Field, field_validator

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}


class ReadOptions(BaseModel):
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
    decimal: Literal[".", ","] | None = Field(
        None, description="The decimal mark. The other of the two then separates thousands"
    )
    encoding: str | None = Field(
        None,
        description="A text file's encoding, such as `cp1251` or `shift_jis`. "
        "UTF-8, UTF-16 and Windows-1252 are told apart without it",
    )
    text: list[str] = Field(
        [],
        description="Columns to keep as they are written, such as codes that look like numbers. "
        "Names are separated by commas, and quoted if they hold one",
    )

    @field_validator("text", mode="before")
    @classmethod
    def _names(cls, given: str | list[str]) -> list[str]:
        lines = [given] if isinstance(given, str) else given
        try:
            rows = list(csv.reader(lines, skipinitialspace=True))
        except csv.Error:
            raise ValueError("put quotes around a name that holds a line break") from None
        return [name.strip() for row in rows for name in row if name.strip()]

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
