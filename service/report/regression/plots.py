"""A regression's figures."""

import contextlib

import numpy as np
import pandas as pd

from sampler.regression.predictive import forecast, spread_evenly
from service.report.charts import (
    INK,
    SKY,
    Band,
    Grid,
    Guide,
    Line,
    Panel,
    Points,
    RowGroup,
    Rows,
    Values,
)
from service.report.checks import CHECKS_PLOT
from service.report.outline import Picture, Plot, Source, first_of, interval_of
from service.report.regression.densities import clearest_coefficients, joint, posterior
from service.report.text import as_precise_as
from tabular.formula.columns import Columns
from tabular.formula.factors import Categories
from tabular.messages import InputError

_MOST_COEFFICIENTS = 60
_MOST_SCALES = 6
_SCALE_RATIO = 30
_MOST_POINTS = 2000
_BAND_DRAWS = 20_000


def _coefficients(source: Source) -> Picture:
    table = source.table("summary")[:-1]
    shown = table.iloc[np.sort(clearest_coefficients(source)[:_MOST_COEFFICIENTS])]
    groups = []
    for _, rows in shown.groupby(_scales(shown), sort=False):
        means, interval = rows["mean"].to_numpy(), interval_of(rows)
        figures = list(map(as_precise_as, means, *interval))
        groups.append(RowGroup(list(map(source.short, rows["term"])), means, figures, interval))
    caption = "Posterior means and 95% intervals."
    if len(groups) > 1:
        caption += " Coefficients of very different sizes have their own scales."
    caption += first_of(len(shown), len(table), "coefficients, those most clearly apart from 0")
    return Picture(Rows(groups, "Coefficient"), caption)


def _scales(table: pd.DataFrame) -> Values:
    """A number for each row, shared by rows that can be read on one axis."""
    sizes = np.abs(interval_of(table)).max(axis=0)
    scales = np.zeros(len(sizes), int)
    for scale in range(1, _MOST_SCALES):
        scales[sizes < sizes[scales == scale - 1].max(initial=0) / _SCALE_RATIO] = scale
    return scales


def _fit(source: Source) -> Picture:
    problem = source.fit.problem
    encoder, count = problem.design.encoder, len(problem.response)
    shown = np.random.default_rng(0).choice(count, min(count, _MOST_POINTS), replace=False)
    has_categories = any(isinstance(each, Categories) for each in encoder.factors.values())
    picture = None
    if len(encoder.predictors) == 1 and not has_categories:
        # A term such as 1/x may be undefined between the data's values.
        with contextlib.suppress(InputError):
            picture = _curve(source, encoder.predictors[0], shown)
    chart, caption = picture or _observed_against_fitted(source, shown)
    return Picture(chart, caption + first_of(len(shown), count, "rows, chosen at random"))


def _data(source: Source, x: Values, shown: Values) -> Points:
    return Points(x, source.fit.problem.response[shown], INK, "Data", is_faint=len(shown) > 200)


def _curve(source: Source, predictor: str, shown: Values) -> Picture:
    problem = source.fit.problem
    values = Columns(source.load_data(), problem.design.rows).numbers(predictor)
    x = np.linspace(values.min(), values.max(), 120)
    matrix = problem.design.apply(pd.DataFrame({predictor: x}))
    line = forecast(spread_evenly(source.fit.pooled, _BAND_DRAWS), matrix, 0.95)
    marks = (
        Band(x, line.lower, line.upper, label="A new observation"),
        Band(x, line.mean_lower, line.mean_upper, SKY, "The line"),
        Line(x, line.mean),
        _data(source, values[shown], shown),
    )
    panel = Panel(marks, "", source.short(predictor), source.short(problem.response_name))
    caption = (
        "The dark band is the 95% interval of the line itself. "
        "The pale band should hold 95% of new observations."
    )
    return Picture(Grid([panel]), caption)


def fitted_values(source: Source, rows: Values | slice) -> Values:
    means = source.table("summary")["mean"].to_numpy()[:-1]
    fitted: Values = source.fit.problem.design.matrix[rows] @ means
    return fitted


def _observed_against_fitted(source: Source, shown: Values) -> Picture:
    marks = Guide(slope=1), _data(source, fitted_values(source, shown), shown)
    response = source.short(source.fit.problem.response_name)
    panel = Panel(marks, x_label=f"Fitted {response}", y_label=f"Observed {response}")
    caption = "One point for each row. They should scatter evenly around the dashed line."
    return Picture(Grid([panel]), caption)


PLOTS = (
    Plot("fit", "The data and the fit", _fit),
    Plot("coefficients", "The coefficients", _coefficients),
    Plot("posterior", "Posteriors and priors", posterior),
    Plot("joint", "Pairs of parameters", joint),
    CHECKS_PLOT,
)
