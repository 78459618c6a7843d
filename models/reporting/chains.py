"""The figures that every kind has: the chains of the parameters that mix worst."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from models.evaluation.chains import AUTOCORRELATION, GEWEKE, TRACE
from models.reporting.outline import Picture, Plot, Source
from models.table import Table
from report.charts import PALETTE, Grid, Line, Panel, ReferenceLine
from tabular.limits import Limits

_PARAMETERS = 4
_POINTS_IN_A_PANEL = 1600
_LAGS = 40


def _table(source: Source, table: Table, **options: Any) -> pd.DataFrame:
    worst = list(source.table("diagnostics")["parameter"][:_PARAMETERS])
    # The limit is for requests that name many parameters, and these are few.
    fit = replace(source.fit, limits=Limits(max_rows=sys.maxsize))
    return table.compute(fit, table.options(parameter=worst, **options))


def _thinned_trace(source: Source) -> tuple[pd.DataFrame, int]:
    chains, draws, _ = source.fit.draws.shape
    thin = -(-chains * draws // _POINTS_IN_A_PANEL)
    return _table(source, TRACE, thin=thin), thin


def _by_chain(
    source: Source,
    table: pd.DataFrame,
    y: str,
    x_label: str,
    *,
    references: Sequence[ReferenceLine] = (),
    width: float = 1.1,
) -> Grid:
    """The table's rows run through parameters, then chains, then the steps in its third column."""
    labels, chains = table["parameter"].unique(), len(source.fit.draws)
    values = table[y].to_numpy(float).reshape(len(labels), chains, -1)
    steps = table.iloc[: values.shape[-1], 2].to_numpy()
    panels = []
    for label, series in zip(labels, values, strict=True):
        lines = [
            Line(steps, each, PALETTE[chain % len(PALETTE)], f"Chain {chain}", width)
            for chain, each in enumerate(series)
        ]
        title = source.short.within(label)
        panels.append(Panel([*references, *lines], title, x_label, has_whole_x=True))
    return Grid(panels, height=56, shares_x=True)


def _trace(source: Source) -> Picture:
    table, thin = _thinned_trace(source)
    caption = "Chains that have converged overlap in one level band, with no drift."
    caption += f" One draw in {thin:,} is shown." if thin > 1 else ""
    return Picture(_by_chain(source, table, "value", "Draw", width=0.5), caption)


def _running_mean(source: Source) -> Picture:
    table, _ = _thinned_trace(source)
    # The first few means swing so widely that they would flatten the rest.
    settled = table[table["draw"] >= table["draw"].max() // 50]
    caption = "Each chain's mean so far. The chains should settle, and on the same value."
    return Picture(_by_chain(source, settled, "running_mean", "Draw"), caption)


def _autocorrelation(source: Source) -> Picture:
    table = _table(source, AUTOCORRELATION, max_lag=_LAGS)
    caption = "How alike draws are at each distance. The sooner it falls to 0, the better."
    return Picture(
        _by_chain(source, table, "autocorrelation", "Lag", references=[ReferenceLine()]), caption
    )


def _geweke(source: Source) -> Picture:
    table, x_label = _table(source, GEWEKE), "First draws left out"
    caption = (
        "The start of each chain against its end, in standard errors. "
        "About 19 scores in 20 should lie between the dashed lines at ±2."
    )
    if table["z"].isna().all():
        caption = "The chains are too short for Geweke's scores."
    return Picture(
        _by_chain(source, table, "z", x_label, references=[ReferenceLine(-2), ReferenceLine(2)]),
        caption,
    )


CHAIN_PLOTS = (
    Plot("trace", "Traces", _trace),
    Plot("autocorrelation", "Autocorrelation", _autocorrelation),
    Plot("running-mean", "Running means", _running_mean),
    Plot("geweke", "Geweke scores", _geweke),
)
