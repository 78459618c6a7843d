"""A regression's figures. They use the model's shared interface, so they suit every family."""

import contextlib

import numpy as np
import pandas as pd

from models.evaluation.draws import blocks
from models.evaluation.influence import influential_positions
from models.problem import mean_draw
from models.reporting.checks import CHECKS_PLOT, influential_points
from models.reporting.outline import (
    Picture,
    Plot,
    Source,
    axis_label,
    clarity,
    first_of,
    interval_of,
    records,
)
from report.charts import (
    GREY,
    INK,
    SKY,
    Band,
    Grid,
    Line,
    Mark,
    Panel,
    Points,
    ReferenceLine,
    Regions,
    RowChart,
    RowGroup,
    Values,
)
from report.text import ShortNames, as_precise_as
from sampler.diagnostics.series import at_most
from tabular.formula.predictors import Predictor
from tabular.messages import InputError

_MOST_COEFFICIENTS = 60
_MOST_GROUP_EFFECTS, _MOST_LEVELS = 4, 20
_MOST_SCALES = 6
_SCALE_RATIO = 30
_MOST_POINTS = 2000
_CURVE_POINTS = 80
_LINE_DRAWS, _BAND_DRAWS = 4000, 400
_TAILS = (0.025, 0.975)
_BISECTIONS = 12
_MOST_PAIRS = 4
_MOST_DRAWS = 40_000
_FEWEST_FOR_CONTOURS = 100
_MASSES = np.array([0.955, 0.683])
_CELLS = 64


def coefficient_rows(source: Source) -> pd.DataFrame:
    return source.table("summary").query("kind == 'coefficient'")


def _coefficients(source: Source) -> Picture:
    table = coefficient_rows(source)
    shown = table.iloc[np.sort(np.argsort(-clarity(table), kind="stable")[:_MOST_COEFFICIENTS])]
    groups = []
    for _, rows in shown.groupby(_scales(shown), sort=False):
        means, interval = rows["mean"].to_numpy(), interval_of(rows)
        figures = list(map(as_precise_as, means, *interval))
        groups.append(RowGroup(list(map(source.short, rows["term"])), means, figures, interval))
    caption = "Posterior means and 95% intervals."
    if (link := source.model.get("link")) not in (None, "identity"):
        caption += f" They are on the {link} scale."
    if any(
        each.partners or not each.is_straight for each in source.fit.problem.observed.predictors
    ):
        caption += (
            " A term of a curve or an interaction says little alone, and may describe values that "
            "the data never has: read the effects instead."
        )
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


def _groups(source: Source) -> Picture:
    table = source.table("groups")
    groups = []
    for (group, term), rows in list(table.groupby(["group", "term"], sort=False))[
        :_MOST_GROUP_EFFECTS
    ]:
        ranks = np.unique(np.linspace(0, len(rows) - 1, _MOST_LEVELS).round().astype(int))
        rows = rows.sort_values("mean", ascending=False).iloc[ranks]
        means, interval = rows["mean"].to_numpy(), interval_of(rows)
        labels = list(map(ShortNames(rows["level"]), rows["level"]))
        title = f"{source.short(str(term))}, by {source.short(str(group))}"
        groups.append(
            RowGroup(labels, means, list(map(as_precise_as, means, *interval)), interval, title)
        )
    caption = (
        "How far each level departs from the overall coefficient, with 95% intervals. A level with "
        "few rows is drawn towards 0."
    )
    shown = sum(len(group.labels) for group in groups)
    caption += first_of(shown, len(table), "effects, evenly spaced from the highest to the lowest")
    return Picture(RowChart(groups, "Group effect"), caption)


def _fit(source: Source) -> Picture:
    observed = source.fit.problem.observed
    shown = np.union1d(observed.sample(_MOST_POINTS), influential_positions(source.fit))
    picture = None
    design = source.fit.problem.design
    has_more = design.offset or design.group_terms or source.model.get("trials")
    if len(observed.predictors) == 1 and not (has_more or observed.categories):
        # A term such as 1/x may be undefined between the data's values.
        with contextlib.suppress(InputError):
            [predictor] = observed.predictors
            picture = None if predictor.levels else _curve(source, predictor, shown)
    chart, caption, _ = picture or _observed_against_fitted(source, shown)
    which = "rows: a random sample, and every influential one"
    return Picture(chart, caption + first_of(len(shown), len(observed), which))


def _data(source: Source, x: Values, shown: Values) -> list[Mark]:
    observed = source.fit.problem.observed
    y, rows = observed.at(shown)[0], observed.dataset_rows(shown)
    points = Points(x, y, INK, "Data", is_faint=len(shown) > 200)
    return [points, *influential_points(source, None, rows, x, y)]


def _curve(source: Source, predictor: Predictor, shown: Values) -> Picture:
    problem, values = source.fit.problem, source.values(predictor)
    x = np.linspace(values.min(), values.max(), _CURVE_POINTS)
    rows = problem.observed.frame.take(np.zeros(len(x), int)).assign(**{predictor.name: x})
    lines = problem.predictive(at_most(source.fit.pooled, _LINE_DRAWS).astype(float), rows).mean()
    lower, upper = np.quantile(lines[:, 0], _TAILS, axis=0)
    marks = [
        Band(x, lower, upper, SKY, "The line"),
        Line(x, lines[:, 0].mean(axis=0)),
        *_data(source, values[shown], shown),
    ]
    caption = "The dark band is the 95% interval of the line itself."
    if not problem.observed.is_binary:
        marks.insert(0, Band(x, *_new_observations(source, rows), label="A new observation"))
        caption += " If the model is right, the pale band holds 95% of new observations."
    panel = Panel(marks, "", axis_label(source, predictor), source.short(source.outcome(None)))
    return Picture(Grid([panel]), caption)


def _new_observations(source: Source, rows: pd.DataFrame) -> tuple[Values, Values]:
    """The predictive interval, by bisection: simulated quantiles would make a ragged band."""
    problem = source.fit.problem
    distribution = problem.predictive(at_most(source.fit.pooled, _BAND_DRAWS).astype(float), rows)
    simulated, ends = distribution.rvs(random_state=np.random.default_rng(0)), []
    rounded = np.floor if problem.observed.is_discrete else np.asarray
    for tail in _TAILS:
        low, high = simulated.min(axis=0), simulated.max(axis=0)
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            is_below = distribution.cdf(rounded(middle)).mean(axis=0) < tail
            low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
        ends.append(rounded(high)[0])
    return ends[0], ends[1]


def fitted_values(source: Source, positions: Values) -> Values:
    problem, draw = source.fit.problem, mean_draw(source.fit)[None]
    parts = blocks(len(positions), 2 * len(coefficient_rows(source)) + 2)
    return np.concatenate([problem.predictive(draw, positions[at]).mean()[0, 0] for at in parts])


def _observed_against_fitted(source: Source, shown: Values) -> Picture:
    marks = ReferenceLine(slope=1), *_data(source, fitted_values(source, shown), shown)
    response = source.short(source.outcome(None))
    panel = Panel(marks, x_label=f"Fitted {response}", y_label=f"Observed {response}")
    caption = "One point for each row. On average they should lie on the dashed line."
    if source.fit.problem.observed.categories:
        caption += " The answers are numbered from 0, the lowest."
    return Picture(Grid([panel]), caption)


def _joint(source: Source) -> Picture:
    labels, draws = (
        list(source.table("summary")["parameter"]),
        at_most(source.fit.pooled, _MOST_DRAWS),
    )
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
    return Picture(Grid.of(panels), caption)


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


PLOTS = (
    Plot("fit", "The data and the fit", _fit),
    Plot("coefficients", "The coefficients", _coefficients, lambda s: len(coefficient_rows(s)) > 0),
    Plot("groups", "The groups", _groups, lambda s: len(s.table("groups")) > 0),
    Plot("joint", "Pairs of parameters", _joint, lambda s: len(s.table("correlations")) > 0),
    CHECKS_PLOT,
)
