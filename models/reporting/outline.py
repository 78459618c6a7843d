"""The parts of a report, and the job that they are made from."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from models.problem import Fit
from report.charts import Chart, Values
from report.text import ShortNames
from tabular.formula.predictors import Predictor


@dataclass(frozen=True)
class Source:
    """A finished job, for the length of one request. Each part is loaded once, if it is needed."""

    model: dict[str, Any]  # the spec, with its defaults filled in
    note_codes: list[str]
    load_fit: Callable[[], Fit[Any]]
    load_table: Callable[[str, dict[str, Any]], pd.DataFrame]  # from its name and options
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
        summary, observed = self.table("summary"), self.fit.problem.observed
        return ShortNames(
            summary["term"].dropna().unique(),
            [each.name for each in observed.predictors],
            observed.categories,
            summary["item"].dropna().unique(),
        )

    def outcome(self, item: str | None) -> str:
        """What a table's row is about: its item, or else the one response."""
        return str(self.fit.problem.observed.names[0] if pd.isna(item) else item)

    def values(self, predictor: Predictor) -> Values:
        values: Values = self.fit.problem.observed.numbers(predictor)
        return values


class Picture(NamedTuple):
    chart: Chart
    caption: str  # how to read it, and what was left out
    subtitle: str = ""  # drawn in the figure, which may be seen without its caption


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
    applies: Callable[[Source], bool] = lambda _: True


SUMMARY = Listing("summary", "parameter mean sd lower upper mcse ess_bulk rhat", 501)


class Outline(NamedTuple):
    """What a kind of model adds to the parts that every report has."""

    title: str = ""  # default: the kind's name
    findings: Callable[[Source], Iterable[str]] = lambda _: ()
    plots: tuple[Plot, ...] = ()
    listings: tuple[Listing, ...] = ()
    checks: Callable[[Source], Iterable[str]] = lambda _: ()  # what its own checks covered
    priors: Callable[[Source], Iterable[str]] = lambda _: ()  # in words
    # What `bayesd fit` shows in the terminal.
    printed: tuple[Listing, ...] = (
        Listing("summary", "parameter mean sd lower upper ess_bulk rhat", 60),
    )


def first_of(shown: int, total: int, which: str) -> str:
    """A sentence for a caption, if the figure leaves something out."""
    return f" Shown: {shown:,} of {total:,} {which}." if shown < total else ""


def interval_of(table: pd.DataFrame, scale: float = 1) -> tuple[Any, Any]:
    return scale * table["lower"].to_numpy(float), scale * table["upper"].to_numpy(float)


def axis_label(source: Source, predictor: Predictor) -> str:
    return source.short(predictor.name) + " (days from the first)" * (predictor.unit == "day")


def clarity(table: pd.DataFrame) -> Values:
    """Each mean's distance from 0 in deviations, judged by its 95% interval's end on that side."""
    mean, (lower, upper) = table["mean"].to_numpy(float), interval_of(table)
    with np.errstate(divide="ignore", invalid="ignore"):
        scores: Values = ndtri(0.975) * mean / (mean - np.where(mean > 0, lower, upper))
    return np.nan_to_num(np.abs(scores))


def is_clear(table: pd.DataFrame) -> Values:
    """Whether each row differs from 0, given that one interval in twenty does so by chance."""
    found: Values = clarity(table) > -ndtri(0.025 / max(len(table), 1))
    return found & ((table["lower"] > 0) | (table["upper"] < 0)).to_numpy(bool)


def records(table: pd.DataFrame) -> list[Any]:
    """Rows with an attribute for each column."""
    return list(table.itertuples(index=False))
