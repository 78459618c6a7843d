"""A regression's figures."""

import contextlib

import numpy as np
import pandas as pd

from models.reporting.checks import CHECKS_PLOT
from models.reporting.outline import Picture, Plot, Source, first_of, interval_of, records
from report.charts import (
    BLUE,
    GREY,
    INK,
    RED,
    SKY,
    Band,
    Grid,
    Line,
    Panel,
    Points,
    ReferenceLine,
    Regions,
    RowChart,
    RowGroup,
    Values,
)
from report.text import as_precise_as
from sampler.diagnostics.series import at_most
from sampler.regression.predictive import forecast
from sampler.regression.prior import Prior
from tabular.formula.columns import Columns
from tabular.formula.factors import Categories
from tabular.messages import InputError

_MOST_COEFFICIENTS = 60
_MOST_SCALES = 6
_SCALE_RATIO = 30
_MOST_POINTS = 2000
_BAND_DRAWS = 20_000
_MOST_PARAMETERS = 12
_MOST_PAIRS = 4
_MOST_DRAWS = 40_000
_FEWEST_FOR_CONTOURS = 100
_MASSES = np.array([0.955, 0.683])
_CELLS = 64


def _coefficients(source: Source) -> Picture:
    table = source.table("summary").query("kind == 'coefficient'")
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
    return Picture(RowChart(groups, "Coefficient"), caption)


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
    picture, is_line = None, problem.spec.is_linear(problem.design) and not problem.design.offset
    if len(encoder.predictors) == 1 and is_line and not has_categories:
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
    line = forecast(at_most(source.fit.pooled, _BAND_DRAWS), matrix, 0.95)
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
    problem, means = source.fit.problem, source.table("summary")["mean"].to_numpy()
    fitted: Values = problem.distribution(means[None], problem.inputs.take(rows)).mean()[0, 0]
    return fitted


def _observed_against_fitted(source: Source, shown: Values) -> Picture:
    marks = ReferenceLine(slope=1), _data(source, fitted_values(source, shown), shown)
    response = source.short(source.fit.problem.response_name)
    panel = Panel(marks, x_label=f"Fitted {response}", y_label=f"Observed {response}")
    caption = "One point for each row. They should scatter evenly around the dashed line."
    return Picture(Grid([panel]), caption)


def clearest_coefficients(source: Source) -> Values:
    """Their positions, farthest from 0 in standard deviations first."""
    table = source.table("summary").query("kind == 'coefficient'")
    return np.argsort(-(table["mean"].abs() / table["sd"]).to_numpy(), kind="stable")


def _posterior(source: Source) -> Picture:
    problem, draws = source.fit.problem, at_most(source.fit.pooled, _MOST_DRAWS)
    count = len(problem.labels)
    shown = [*np.sort(clearest_coefficients(source)[: _MOST_PARAMETERS - 1]), count - 1]
    panels = [
        _marginal(draws[:, at], problem.priors.separate[at], source.short(problem.labels[at]))
        for at in shown
    ]
    caption = (
        "Each parameter's draws. The prior's shape over the same range is scaled to the same "
        "height: the flatter it is, the less it has moved the answer."
    )
    caption += first_of(len(shown), count, "parameters, those most clearly apart from 0")
    return Picture(Grid(panels, columns=2, height=80), caption)


def _marginal(draws: Values, prior: Prior, label: str) -> Panel:
    low, first, third, high = np.quantile(draws, [0.001, 0.25, 0.75, 0.999])
    # Heavy tails would squeeze the bulk into one bin, but a second mode must stay in view.
    near, far = np.quantile(draws, [0.02, 0.98])
    low, high = max(low, near - 3 * (third - first)), min(high, far + 3 * (third - first))
    bins = int(np.clip(len(draws) ** 0.5 / 1.6, 4, 60))
    edges = np.linspace(low, high, bins + 1)
    counts = np.histogram(draws, edges)[0]
    x, heights = edges.repeat(2)[1:-1], (counts / max(counts.max(), 1)).repeat(2)
    points = np.linspace(low, high, 200)
    log_prior = prior.log_density(points)
    with np.errstate(invalid="ignore"):
        shape = np.exp(log_prior - log_prior.max())
    marks = (
        Band(x, np.zeros(len(x)), heights, label="Posterior"),
        Line(x, heights, BLUE, width=0.8),
        Line(points, shape, RED, "Prior", is_dashed=True),
    )
    return Panel(marks, label, has_y_scale=False)


def _joint(source: Source) -> Picture:
    labels, draws = source.fit.problem.labels, at_most(source.fit.pooled, _MOST_DRAWS)
    table = source.table("correlations")
    panels = []
    for row in records(table[:_MOST_PAIRS]):
        x, y = draws[:, labels.index(row.parameter)], draws[:, labels.index(row.parameter2)]
        dots = Points(at_most(x, 300), at_most(y, 300), GREY, is_faint=True)
        regions = credible_regions(x, y)
        x_label, y_label = source.short(row.parameter), source.short(row.parameter2)
        panels.append(Panel([regions or dots], x_label=x_label, y_label=y_label))
    caption = "The smallest regions that hold 68.3% and 95.5% of the draws of two parameters."
    if any(isinstance(panel.marks[0], Points) for panel in panels):
        caption += " Where there are too few distinct draws for that, the draws are shown."
    caption += first_of(len(panels), len(table), "pairs, the most correlated")
    return Picture(Grid(panels, columns=2, height=230 if len(panels) == 1 else 125), caption)


def credible_regions(x: Values, y: Values) -> Regions | None:
    """A smoothed histogram, on a grid sheared along the draws so that a thin ridge stays thin."""
    if len(x) < _FEWEST_FOR_CONTOURS or not (np.ptp(x) and np.ptp(y)):
        return None
    centre = np.median(x)
    tamed_x, tamed_y = (each.clip(*np.quantile(each, [0.001, 0.999])) for each in (x, y))
    slope = np.cov(tamed_x, tamed_y)[0, 1] / (tamed_x.var(ddof=1) or 1)
    (x_cells, across), (y_cells, up) = _cells(x), _cells(y - slope * (x - centre))
    is_inside = (x_cells >= 0) & (y_cells >= 0)
    flat = (x_cells * _CELLS + y_cells)[is_inside]
    counts = np.bincount(flat, minlength=_CELLS**2).reshape(_CELLS, _CELLS)
    steps = np.arange(_CELLS)
    blur = np.exp(-0.5 * ((steps[:, None] - steps) / (10 * len(x) ** (-1 / 6))) ** 2)
    density = blur @ counts @ blur
    # Levels come from the draws themselves, so smoothing does not change what the regions hold.
    levels = np.quantile(np.where(is_inside, density[x_cells, y_cells], 0), 1 - _MASSES)
    if not 0 < levels[0] < levels[1]:
        return None
    grid_x, grid_y = np.meshgrid(across, up, indexing="ij")
    grid_y = grid_y + slope * (grid_x - centre)
    # Nor may smoothing carry a region past a prior's bound.
    grid_x, grid_y = grid_x.clip(x.min(), x.max()), grid_y.clip(y.min(), y.max())
    return Regions(grid_x, grid_y, density, levels, ("95.5%", "68.3%"))


def _cells(values: Values) -> tuple[Values, Values]:
    """Each value's cell, or −1 if it is off the grid, and the cells' centres."""
    low, high = np.quantile(values, [0.005, 0.995])
    edges = low + (high - low) * np.linspace(-0.25, 1.25, _CELLS + 1)
    cells = np.searchsorted(edges, values) - 1
    return np.where(cells < _CELLS, cells, -1), (edges[:-1] + edges[1:]) / 2


def _is_linear(source: Source) -> bool:
    return bool(source.fit.problem.spec.is_linear(source.fit.problem.design))


PLOTS = (
    Plot("fit", "The data and the fit", _fit),
    Plot("coefficients", "The coefficients", _coefficients),
    Plot("posterior", "Posteriors and priors", _posterior, _is_linear),
    Plot("joint", "Pairs of parameters", _joint),
    CHECKS_PLOT,
)
