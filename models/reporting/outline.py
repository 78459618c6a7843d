"""The parts of a report, and the job that they are made from."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from models.problem import Fit
from report.charts import Chart
from report.text import ShortNames


@dataclass(frozen=True)
class Source:
    """A finished job, for the length of one request. Each part is loaded once, if it is needed."""

    model: dict[str, Any]  # the spec, with its defaults filled in
    note_codes: list[str]
    load_fit: Callable[[], Fit[Any]]
    load_table: Callable[[str, dict[str, Any]], pd.DataFrame]  # from its name and options
    load_data: Callable[[], pd.DataFrame]
    colour: str | None = None  # what the request asks a figure to be coloured by
    _tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    @cached_property
    def fit(self) -> Fit[Any]:
        return self.load_fit()

    def table(self, name: str, **options: Any) -> pd.DataFrame:
        if (key := f"{name} {options}") not in self._tables:
            self._tables[key] = self.load_table(name, options)
        return self._tables[key]

    @cached_property
    def short(self) -> ShortNames:
        summary = self.table("summary")
        return ShortNames(summary["item"].dropna().unique(), summary["term"].dropna().unique())


class Picture(NamedTuple):
    chart: Chart
    caption: str  # how to read it, and what was left out


class Plot(NamedTuple):
    name: str
    title: str
    build: Callable[[Source], Picture]
    applies: Callable[[Source], bool] = lambda _: True


class Listing(NamedTuple):
    """The first rows of a table."""

    table: str
    columns: str = ""  # separated by spaces. Default: all
    rows: int = 20
    options: dict[str, Any] | None = None


SUMMARY = Listing("summary", "parameter mean sd lower upper mcse ess_bulk rhat", 501)


class Outline(NamedTuple):
    """What a kind of model adds to the parts that every report has."""

    title: str = ""  # default: the kind's name
    findings: Callable[[Source], Iterable[str]] = lambda _: ()
    plots: tuple[Plot, ...] = ()
    listings: tuple[Listing, ...] = ()  # default: the stored tables
    # What `bayesd fit` shows in the terminal.
    printed: tuple[Listing, ...] = (
        Listing("summary", "parameter mean sd lower upper ess_bulk rhat", 60),
    )


def first_of(shown: int, total: int, which: str) -> str:
    """A sentence for a caption, if the figure leaves something out."""
    return f" Shown: {shown:,} of {total:,} {which}." if shown < total else ""


def interval_of(table: pd.DataFrame, scale: float = 1) -> tuple[Any, Any]:
    return scale * table["lower"].to_numpy(float), scale * table["upper"].to_numpy(float)


def excludes_zero(table: pd.DataFrame) -> "pd.Series[bool]":
    return (table["lower"] > 0) | (table["upper"] < 0)


def records(table: pd.DataFrame) -> list[Any]:
    """Rows with an attribute for each column."""
    return list(table.itertuples(index=False))
