"""The figure `checks`, for any kind that has the table."""

import re
from typing import Any

import numpy as np
import pandas as pd

from models.reporting.outline import Picture, Plot, Source, first_of, interval_of, records
from report.charts import RowChart, RowGroup, Values
from report.text import as_precise_as

_MOST_ROWS = 36
_LONGEST_LINE = 30


def deviations(checks: pd.DataFrame) -> Values:
    """From the middle of the expected range, in half-widths: beyond ±1 is outside it."""
    (lower, upper), observed = interval_of(checks), checks["observed"].to_numpy(float)
    offset = 2 * observed - lower - upper
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(offset == 0, 0, offset / (upper - lower))


def _checks(source: Source) -> Picture:
    table = source.table("checks")
    values = deviations(table)
    shown = np.sort(np.argsort(-np.abs(values), kind="stable")[:_MOST_ROWS])
    rows = records(table.iloc[shown])
    labels = [_wrapped(source.short.within(row.statistic)) for row in rows]
    figures = [f"{_brief(row.observed, row)} vs {_brief(row.expected, row)}" for row in rows]
    caption = (
        "Each statistic in the data, against the range that holds 95% of data sets simulated "
        "from the model. Arrows fall outside that range. The numbers are observed vs expected."
    )
    chart = RowChart([RowGroup(labels, values[shown], figures)], "Observed", "deviations")
    return Picture(chart, caption + first_of(len(shown), len(table), "checks, the farthest out"))


def _brief(value: float, row: Any) -> str:
    # Only counts have a range of no width.
    text = as_precise_as(value, row.lower, row.upper if row.upper > row.lower else row.lower + 1)
    return re.sub(r"\.0+$", "", text)


def _wrapped(label: str) -> str:
    return label.replace(" and ", "\nand ", 1) if len(label) > _LONGEST_LINE else label


CHECKS_PLOT = Plot("checks", "The data against the model's own data", _checks)
