"""A table's first rows as text, with no more digits than mean something."""

from typing import Any, NamedTuple

import pandas as pd

from service.report.outline import Listing, Source
from service.report.text import as_precise_as, magnitude, one_line, to_place
from service.results import find_table

_WHOLE = ("ess_bulk", "ess_tail")
# These share the units of the row's interval.
_ESTIMATES = ("mean", "median", "sd", "lower", "upper", "observed", "expected")


class Excerpt(NamedTuple):
    name: str
    description: str
    columns: dict[str, bool]  # whether each one holds numbers
    rows: list[list[str]]
    total: int


def excerpt(source: Source, listing: Listing) -> Excerpt:
    table = source.table(listing.table, **listing.options or {})
    names = listing.columns.split() or list(table.columns)
    is_number = {name: not pd.api.types.is_string_dtype(table[name]) for name in names}
    rows = [
        [_cell(row, name) for name in names] for row in table[: listing.rows].to_dict("records")
    ]
    description = find_table(source.job, listing.table).description
    return Excerpt(listing.table, description, is_number, rows, len(table))


def _cell(row: dict[Any, Any], name: str) -> str:
    match value := row[name]:
        case _ if pd.isna(value):
            return "–"
        case str():
            return one_line(value)
        case bool():
            return "yes" if value else "no"
        case _ if isinstance(value, int) or name in _WHOLE:
            return to_place(value, 0)
        case _ if name == "mcse":
            return to_place(value, magnitude(value) - 1)
        case _ if name in _ESTIMATES and "lower" in row and not _is_small(row):
            return as_precise_as(value, row["lower"], row["upper"])
        case _:
            return to_place(value, -3)


def _is_small(row: dict[Any, Any]) -> bool:
    """Whether three decimals suit the row, as they do rates and correlations."""
    return bool(0.003 < row["upper"] - row["lower"] < 2 and abs(row["upper"]) < 100)
