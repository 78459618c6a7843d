"""What was checked and what was found, in words and in figures."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from models.evaluation.influence import influential_rows, searched_model
from models.evaluation.loo import is_quick
from models.evaluation.residuals import residual_points, shape_checks
from models.reporting.outline import (
    Picture,
    Plot,
    Source,
    axis_label,
    first_of,
    interval_of,
    records,
)
from report.charts import (
    BLUE,
    GREY,
    RED,
    Grid,
    Line,
    Mark,
    Panel,
    Points,
    ReferenceLine,
    RowChart,
    RowGroup,
    Values,
)
from report.text import ShortNames, as_precise_as, joined, named

_MOST_ROWS = 36
_LONGEST_LINE = 30
_MOST_PANELS, _MOST_POINTS, _MOST_NAMED = 6, 2000, 10
_MOST_BINS = 12
_PATTERNS = {"trend": "a trend", "curve": "a curve", "spread": "a changing spread"}


def check_sentences(source: Source) -> Iterator[str]:
    yield from _shape_sentences(source)
    rows = influential_rows(source.fit).drop_duplicates("row")
    for reason, fault in (
        ("leverage", "A coefficient leans heavily on"),
        ("outlier", "The response is far from what the model expects in"),
    ):
        if numbers := sorted(rows["row"][rows["reason"] == reason] + 1):
            which = joined(map(str, numbers), _MOST_NAMED)
            yield f"{fault} data row{'s' * (len(numbers) > 1)} {which}: see the figure `influence`."
    observed = source.fit.problem.observed
    if rows.empty and (observed.predictors or not observed.is_binary):
        yield "No row's response is one that the model all but rules out."
        if model := searched_model(source.fit):
            tried = len(model.positions)
            where = f" in a sample of {tried:,}" if tried < len(observed) else ""
            yield f"A search for rows that pull a coefficient their way found none{where}."
    if is_quick(source.fit):
        score = records(source.table("loo"))[0]
        if score.n_high_k:
            yield (
                f"Leaving out one row at a time changes the fit a lot for {score.n_high_k:,} of "
                f"{score.n:,}, so a comparison of this model with another is unreliable. The "
                "table `influence` lists those rows."
            )
    yield (
        "No check looks for an interaction or a column that the model leaves out, or tells "
        "whether the rows are a fair sample."
    )


def _shape_sentences(source: Source) -> Iterator[str]:
    checks = shape_checks(source.fit)
    if checks.empty and source.fit.problem.observed.predictors:
        yield "There are too few rows to test the residuals for a pattern."
    axes = checks["predictor"].map(named, na_action="ignore").fillna("the fitted value")
    is_faulty = axes.isin(axes[checks["is_misfit"]])
    for axis, found in checks[checks["is_misfit"]].groupby(axes, sort=False):
        patterns = joined(_PATTERNS[each] for each in found["pattern"].unique())
        items = [named(item) for item in found["item"].dropna().unique()]
        whose = f" of {joined(items)}" if items else ""
        yield f"The residuals{whose} show {patterns} along {axis}, which the model misses."
    if not is_faulty.all():
        passed = sorted(axes[~is_faulty].unique(), key=lambda axis: axis == "the fitted value")
        tested = set(checks["pattern"][~is_faulty])
        patterns = joined(words for pattern, words in _PATTERNS.items() if pattern in tested)
        yield (
            f"Tests for {patterns} in the residuals found nothing clear along {joined(passed)}. "
            "A slight pattern, or one in few rows, can pass."
        )


def _residuals(source: Source) -> Picture:
    axes = shape_checks(source.fit).drop_duplicates("predictor")
    is_fitted = axes["predictor"].isna()
    shown = records(pd.concat([axes[~is_fitted][: _MOST_PANELS - 1], axes[is_fitted]]))
    panels = []
    for row in shown:
        item, predictor = (None if pd.isna(each) else each for each in (row.item, row.predictor))
        verdict = f"Misfit: {_PATTERNS[row.pattern]}" if row.is_misfit else "No clear pattern"
        panels.append(_panel(source, item, predictor, verdict, _MOST_POINTS // len(shown)))
    caption = (
        "If the model is right, these residuals are standard normal everywhere. The line joins "
        "the means of neighbouring rows, with their 95% intervals, and should stay near 0."
    )
    if source.fit.problem.observed.is_discrete:
        caption += " A residual is spread at random over the range that its answer allows."
    if len(source.fit.problem.observed.names) > 1:
        caption += " Each panel has the item that fits worst."
    if len(source.fit.problem.observed) > _MOST_POINTS // len(shown):
        caption += " The points are a sample of the rows, with every influential one."
    caption += first_of(len(shown) - 1, len(axes) - 1, "predictors, those that fit worst")
    return Picture(Grid.of(panels), caption)


def _influence(source: Source) -> Picture:
    rows = influential_rows(source.fit)
    items = [None if pd.isna(item) else item for item in rows["item"].unique()]
    predictors = source.fit.problem.observed.predictors
    axis = predictors[0].name if len(predictors) == 1 else None
    shown = items[:_MOST_PANELS]
    panels = [_panel(source, item, axis, "", _MOST_POINTS // len(shown)) for item in shown]
    caption = (
        "The red rows are far from what the others imply, or pull a coefficient their way, which "
        "can leave their own residuals small. Data rows count from 1."
    )
    if len(source.fit.problem.observed) > _MOST_POINTS // len(shown):
        caption += " The grey points are a sample of the other rows."
    return Picture(Grid.of(panels), caption + first_of(len(shown), len(items), "items"))


def _panel(source: Source, item: str | None, axis: str | None, verdict: str, most: int) -> Panel:
    """Residuals against a predictor, or the fitted value. One with a verdict has local means."""
    points = residual_points(source.fit, item, axis)
    predictor = next((p for p in source.fit.problem.observed.predictors if p.name == axis), None)
    levels = predictor.levels if predictor else ()
    x = pd.Index(levels).get_indexer(points["value"]) if levels else points["value"].to_numpy(float)
    y = points["residual"].to_numpy()
    jittered = x + np.random.default_rng(0).uniform(-0.25, 0.25, len(x)) * bool(levels)
    marks: list[Mark] = [ReferenceLine(), Points(jittered[:most], y[:most], GREY, is_faint=True)]
    marks += _local_means(x, y, bool(levels)) if verdict else []
    marks += influential_points(source, item, points["row"].to_numpy(), jittered, y)
    title = " · ".join(filter(None, [verdict, item and source.short(item)]))
    x_label = axis_label(source, predictor) if predictor else "Fitted value"
    return Panel(marks, title, x_label, "Residual", x_levels=list(map(ShortNames(levels), levels)))


def _local_means(x: Values, y: Values, has_levels: bool) -> list[Mark]:
    count = int(np.clip(len(x) // 20, 2, _MOST_BINS))
    is_few = has_levels or len(np.unique(x)) <= count
    bins = x if is_few else np.searchsorted(np.quantile(x, np.arange(1, count) / count), x)
    groups = pd.DataFrame({"x": x, "y": y}).groupby(bins)
    (at, means), margin = groups.mean().to_numpy().T, 1.96 / np.sqrt(groups.size().to_numpy())
    line = [] if has_levels else [Line(at, means, BLUE)]
    return [*line, Points(at, means, BLUE, interval=(means - margin, means + margin))]


def influential_points(
    source: Source, item: str | None, rows: Values, x: Values, y: Values
) -> list[Mark]:
    """Those of these points whose dataset `rows` are influential, with their numbers."""
    found = influential_rows(source.fit)
    own = found["row"][found["item"].isna() | (found["item"] == item)]
    places = pd.Series(np.arange(len(rows)), rows)
    at = places[~places.index.duplicated()].reindex(own).dropna().to_numpy(int)[:_MOST_POINTS]
    names = [f"row {row + 1}" for row in rows[at[:_MOST_NAMED]]]
    return [Points(x[at], y[at], RED, "Influential", names=names)] if len(at) else []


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
        "from the model. Arrows fall outside that range. The numbers are observed vs expected. "
        "One in twenty falls outside by chance."
    )
    if len(source.fit.problem.observed.names) > 1:
        caption += " The pairs are the worst of all pairs, so chance alone puts some outside."
    chart = RowChart([RowGroup(labels, values[shown], figures)], "Observed", "deviations")
    return Picture(chart, caption + first_of(len(shown), len(table), "checks, the farthest out"))


def _brief(value: float, row: Any) -> str:
    # Only counts have a range of no width.
    text = as_precise_as(value, row.lower, row.upper if row.upper > row.lower else row.lower + 1)
    return re.sub(r"\.0+$", "", text)


def _wrapped(label: str) -> str:
    return label.replace(" and ", "\nand ", 1) if len(label) > _LONGEST_LINE else label


CHECKS_PLOT = Plot("checks", "The data against the model's own data", _checks)
RESIDUAL_PLOTS = (
    Plot(
        "residuals",
        "What the model leaves over",
        _residuals,
        lambda s: len(shape_checks(s.fit)) > 0,
    ),
    Plot(
        "influence", "Rows that stand apart", _influence, lambda s: len(influential_rows(s.fit)) > 0
    ),
)
