"""Refusals and notes. Each names the cause and the way out, and reaches the user as it is."""

from collections.abc import Sequence

from pydantic import BaseModel, Field


class InputError(Exception):
    """The data or the request is wrong."""


class LimitError(Exception):
    """The input is past one of the server's limits."""


class Note(BaseModel):
    """Something that was left out, assumed or looks suspect."""

    code: str = Field(description="A stable name for this kind of note")
    message: str


def cell(column: str, position: int) -> str:
    """Name a cell, given its row's position from 0."""
    return f"column {column!r}, data row {position + 1}"


def listed(names: Sequence[str], most: int = 10) -> str:
    """Quote names for a message, cutting a long list short."""
    shown = ", ".join(map(repr, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
