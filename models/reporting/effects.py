"""What each predictor does to the response: in words, as intervals, and as a curve."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from models.evaluation.effects import effect_curve
from models.evaluation.priors import prior_findings
from models.evaluation.residuals import shape_checks
from models.problem import Fit, once_per_fit
from models.reporting.outline import (
    Picture,
    Plot,
    Source,
    axis_label,
    clarity,
    first_of,
    interval_of,
    is_clear,
    records,
)
from report.charts import PALETTE, Band, Grid, Line, Mark, Panel, RowChart, RowGroup
from report.text import ShortNames, as_precise_as, estimate, joined, magnitude, named, to_place
from tabular.formula.predictors import Predictor
from tabular.messages import InputError

_MOST_PREDICTORS = 20
_MOST_ROWS, _FEWEST_ROWS_EACH = 48, 3
_MOST_LEVELS = 4
_GROSS_MISFIT = 0.3  # residual deviations
_MOST_CURVES, _MOST_LINES = 8, 6
_OUTCOME = ["item", "category"]


def effect_sentences(source: Source) -> Iterator[str]:
    predictors, total = _by_predictor(source), len(source.fit.problem.observed.predictors)
    if total:
        yield (
            "Each effect is what the model expects when one predictor changes and any others stay "
            "as they are, averaged over the data's own rows. It need not be a cause."
        ) + _groups_caveat(source)
    for predictor, rows in predictors:
        yield " ".join(_describe(source, predictor, rows))
    if total > len(predictors):
        yield f"The table `effects` has {total - len(predictors):,} more, which are less clear."


def _groups_caveat(source: Source) -> str:
    if not (source.fit.parameters["kind"] == "group_effect").any():
        return ""
    return " The intervals are for the groups in this data: for groups at large they can be wider."


def _by_predictor(source: Source) -> list[tuple[Predictor, pd.DataFrame]]:
    """The clearest predictors in the formula's order, each with its effects, the clearest first."""
    table = source.table("effects")
    table = table.iloc[np.argsort(-clarity(table), kind="stable")]
    shown = set(table["predictor"].unique()[:_MOST_PREDICTORS])
    predictors = [each for each in source.fit.problem.observed.predictors if each.name in shown]
    return [(each, table[table["predictor"] == each.name]) for each in predictors]


def _describe(source: Source, predictor: Predictor, rows: pd.DataFrame) -> Iterator[str]:
    name, is_from_prior = named(predictor.name), _is_from_prior(source, predictor, rows)
    if is_from_prior.all():
        yield f"No finding is made about {name}: its estimate owes too much to the prior."
        return
    checks = shape_checks(source.fit).query("is_misfit and pattern != 'spread'")
    misfits = checks[checks["predictor"] == predictor.name]
    is_gross = rows["item"].isin(misfits["item"][misfits["size"] >= _GROSS_MISFIT]).to_numpy()
    if len(misfits):
        items = [named(item) for item in misfits["item"].dropna().unique()]
        result = "no finding is made of that effect" if is_gross.any() else "its effect may mislead"
        whose = f" for {joined(items)}" if items else ""
        yield f"The model misses a pattern along {name}{whose}, so {result}."
    if (kept := rows[~is_from_prior & ~is_gross]).empty:
        return
    curve = _curves(source.fit).get(predictor.name)
    if curve is not None and not predictor.is_straight:
        best, *others = _outcomes(curve[curve["item"].isin(kept["item"])])
        yield from _curve_sentences(source, predictor, best)
        if others:
            yield f"Of {1 + len(others):,} curves along {name}, this is the clearest."
    else:
        yield from _changes(source, predictor, kept)
    if predictor.partners:
        partners = joined(map(named, predictor.partners))
        yield f"The model lets this vary with {partners}, and gives the average."
    if is_from_prior.any():
        yield f"The prior does much to decide {is_from_prior.sum():,} more, which are left out."


def _is_from_prior(source: Source, predictor: Predictor, rows: pd.DataFrame) -> Any:
    """Whether each effect rests on a coefficient whose prior fights or outweighs the data."""
    is_flagged = np.zeros(len(rows), bool)
    for each in records(prior_findings(source.fit)):
        if each.term in predictor.terms:
            is_own = (rows["term"] == each.term) & (len(predictor.levels) > 0)
            is_item = pd.isna(each.item) | (rows["item"] == each.item)
            is_flagged |= (is_item & (is_own | (not is_own.any()))).to_numpy()
    return is_flagged


def _changes(source: Source, predictor: Predictor, rows: pd.DataFrame) -> Iterator[str]:
    """Each of one response's few effects, or else the clearest."""
    if len(rows) <= _MOST_LEVELS and len(rows.drop_duplicates(_OUTCOME)) == 1:
        yield from (_change(source, predictor, row) for row in records(rows.sort_index()))
    elif is_clear(rows).any():
        yield _change(source, predictor, records(rows[:1])[0])
        yield f"Of {len(rows):,} effects of {named(predictor.name)}, this is the clearest."
    else:
        yield f"None of {len(rows):,} effects of {named(predictor.name)} stands out from chance."
    if len(predictor.levels) > 2 and not is_clear(rows).any():
        yield (
            f"Each level is compared only with {named(predictor.levels[0])}, so the others may "
            "still differ among themselves."
        )


def _change(source: Source, predictor: Predictor, row: Any) -> str:
    name, (scale, words) = named(predictor.name), _scale(source, predictor, row)
    if pd.isna(row.level):
        change = f"For each {words} of {name}"
    else:
        change = f"When {name} is {named(row.level)}, against the baseline {named(row.baseline)}"
    verb = "rises" if row.lower > 0 else "falls" if row.upper < 0 else "changes"
    mean, *ends = (-scale if verb == "falls" else scale) * np.r_[row.mean, row.lower, row.upper]
    amount = estimate(mean, min(ends), max(ends), " percentage points" * _is_chance(source))
    doubt = ", which leaves its direction in doubt" * (verb == "changes")
    return f"{change}, {_quantity(source, row)} {verb} by {amount}{doubt}."


def _curve_sentences(source: Source, predictor: Predictor, curve: pd.DataFrame) -> Iterator[str]:
    """The curve's ends, and any peak or trough whose interval is clear of both of theirs."""
    points = records(curve)
    first, last = points[0], points[-1]
    peak, trough = (points[at] for at in (curve["mean"].argmax(), curve["mean"].argmin()))
    turns = [("peaks at", peak)] * (peak.lower > max(first.upper, last.upper))
    turns += [("dips to", trough)] * (trough.upper < min(first.lower, last.lower))
    scale, unit = (100, "%") if _is_chance(source) else (1, "")

    def height(point: Any) -> str:
        return estimate(scale * point.mean, scale * point.lower, scale * point.upper, unit)

    def place(point: Any) -> str:
        return "day " * (predictor.unit == "day") + as_precise_as(
            point.value, first.value, last.value
        )

    yield (
        f"As {named(predictor.name)} goes from {place(first)} to {place(last)}, "
        f"{_quantity(source, first)} goes from {height(first)} to {height(last)}."
    )
    for verb, point in turns:
        yield f"On the way it {verb} {height(point)}, near {place(point)}."
    yield "No one slope describes this: the figure `curves` shows its shape."


def _is_chance(source: Source) -> bool:
    observed = source.fit.problem.observed
    return bool(observed.is_binary or observed.categories or source.model.get("trials"))


def _quantity(source: Source, row: Any) -> str:
    name = named(source.outcome(row.item))
    if pd.notna(row.category):
        return f"the chance that {name} is {named(row.category)}"
    if levels := source.model.get("levels"):  # a yes/no response with names of its own
        return f"the chance that {name} is {named(str(levels[-1]))}"
    return f"the {'chance' if _is_chance(source) else 'mean'} of {name}"


def _scale(source: Source, predictor: Predictor, row: Any) -> tuple[float, str]:
    """What multiplies an effect, and a slope's step. A chance gets a step that the data spans."""
    if not _is_chance(source):
        return 1, predictor.unit
    values = source.values(predictor)
    place = 0 if pd.notna(row.level) else magnitude(2 * values.std())
    if place in (0, 1) or (place < 0 and (values % 1 == 0).all()):
        return 100, predictor.unit
    return 100 * 10.0**place, f"{to_place(10.0**place, place)} {predictor.unit}s"


def _effects(source: Source) -> Picture:
    predictors, groups = _by_predictor(source), []
    for predictor, rows in predictors:
        shown = rows[: max(_MOST_ROWS // len(predictors), _FEWEST_ROWS_EACH)]
        shown = shown.sort_values("mean", ascending=False, kind="stable")
        first, levels = records(shown[:1])[0], ShortNames(predictor.levels)
        scale, words = _scale(source, predictor, first)
        change = f"per {words}" if pd.isna(first.level) else f"against {levels(first.baseline)}"
        change += ", on average" * bool(predictor.partners or not predictor.is_straight)
        labels = [_label(source, row, levels) for row in records(shown)]
        means, interval = scale * shown["mean"].to_numpy(float), interval_of(shown, scale)
        figures = list(map(as_precise_as, means, *interval))
        title = f"{source.short(predictor.name)}, {change}"
        groups.append(RowGroup(labels, means, figures, interval, title))
    caption = (
        "The change that the model expects, averaged over the data's rows, with its 95% interval. "
        "Each predictor has its own scale."
    ) + _groups_caveat(source)
    if not all(predictor.is_straight for predictor, _ in predictors):
        caption += " The average slope of a curve can hide a rise and a fall."
    if any(_is_from_prior(source, *each).any() for each in predictors):
        caption += " Some of these owe much to their priors."
    count = sum(len(group.labels) for group in groups)
    caption += first_of(count, len(source.table("effects")), "effects, each predictor's clearest")
    x_label = "Change in percentage points" if _is_chance(source) else "Change in the mean"
    return Picture(RowChart(groups, x_label), caption)


def _label(source: Source, row: Any, levels: ShortNames) -> str:
    lines = [source.short(name) for name in (row.item, row.category) if pd.notna(name)]
    lines += [levels(row.level)] if pd.notna(row.level) else []
    return "\n".join(lines) or source.short(source.outcome(None))


@once_per_fit
def _curves(fit: Fit[Any]) -> dict[str, pd.DataFrame]:
    """For the numeric predictors that one slope does not describe."""
    observed, curves = fit.problem.observed, dict[str, pd.DataFrame]()
    for each in sorted(observed.predictors, key=lambda each: each.is_straight):
        is_wanted = not each.levels and (each.partners or not each.is_straight)
        if is_wanted and len(curves) < _MOST_CURVES and len(np.unique(observed.numbers(each))) > 2:
            # A term such as 1/x may be undefined between the data's values.
            with contextlib.suppress(InputError):
                curves[each.name] = effect_curve(fit, each.name)
    return curves


def _outcomes(curve: pd.DataFrame) -> list[pd.DataFrame]:
    """Each outcome's curve, starting with the one that moves most beyond its own uncertainty."""
    parts = [rows for _, rows in curve.groupby(_OUTCOME, dropna=False, sort=False)]
    return sorted(parts, key=lambda rows: rows["upper"].min() - rows["lower"].max())


def _split_by(source: Source, predictor: Predictor) -> Predictor | None:
    """A category that the predictor interacts with, if it has few enough levels for a line each."""
    predictors = source.fit.problem.observed.predictors
    partners = (each for each in predictors if each.name in predictor.partners)
    return next((each for each in partners if 0 < len(each.levels) <= _MOST_LINES), None)


def _curve_figure(source: Source) -> Picture:
    curves, panels, total = _curves(source.fit), [], 0
    scale, y_label = (100, "Chance (%)") if _is_chance(source) else (1, "Mean")
    means = scale * pd.concat(curves.values())["mean"]
    shared = means.min(), means.max()  # so that a flat curve looks flat
    for predictor in source.fit.problem.observed.predictors:
        outcomes = _outcomes(curves[predictor.name]) if predictor.name in curves else []
        total += len(outcomes)
        by = _split_by(source, predictor) if outcomes else None
        split = effect_curve(source.fit, predictor.name, by=by.name) if by else None
        for rows in outcomes[: _MOST_CURVES // len(curves)]:
            first, marks = records(rows[:1])[0], _curve_marks(rows, scale)
            if by and split is not None:
                levels, own = ShortNames(by.levels), split.merge(rows[_OUTCOME][:1])
                marks = [
                    mark
                    for colour, level in zip(PALETTE, by.levels, strict=False)
                    for mark in _curve_marks(
                        own[own["by"] == level],
                        scale,
                        colour,
                        f"{source.short(by.name)}: {levels(level)}",
                    )
                ]
            title = source.short(source.outcome(first.item))
            title += f": {source.short(first.category)}" if pd.notna(first.category) else ""
            panels.append(Panel(marks, title, axis_label(source, predictor), y_label, (), shared))
    caption = (
        "What the model expects if every row had this value of the predictor, through all the "
        "terms that use it, with the 95% interval."
    )
    caption += first_of(len(panels), total, "curves, those that move most")
    return Picture(Grid.of(panels), caption)


def _curve_marks(
    rows: pd.DataFrame, scale: float, colour: str = PALETTE[0], label: str = ""
) -> list[Mark]:
    x, translucent = rows["value"].to_numpy(float), f"{colour}30"
    line = Line(x, scale * rows["mean"].to_numpy(float), colour, label)
    return [Band(x, *interval_of(rows, scale), translucent), line]


EFFECT_PLOTS = (
    Plot("effects", "What the predictors change", _effects, lambda s: len(s.table("effects")) > 0),
    Plot("curves", "The shape of each effect", _curve_figure, lambda s: bool(_curves(s.fit))),
)
