"""What each predictor column does to the expected response, through all the terms that use it.

An effect is found by editing the column in the fitted rows and averaging the change in the
expected response. The rows are all used once, at the posterior mean. A sample of them then shows
how far each draw moves the average, so the cost is not draws × rows.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from models.evaluation.draws import Change, blocks, describe, expected, outcome_labels
from models.observations import FITTED_ROW, Observations, as_cells
from models.problem import Fit, mean_draw, once_per_fit
from models.table import IntervalOptions, Table
from sampler.diagnostics.series import at_most
from sampler.protocol import Array
from tabular.formula.columns import FIRST_DATES, Columns
from tabular.formula.levels import spell
from tabular.formula.predictors import Predictor
from tabular.messages import InputError, listed

_FEWEST_DRAWS, _MOST_DRAWS = 500, 4000
_FEWEST_ROWS, _MOST_ROWS = 64, 1000  # under each draw
_FEWEST_ROWS_AT_MEAN, _MOST_ROWS_AT_MEAN = 256, 2**17
_WORK, _WORK_AT_MEAN = 10**7, 4 * 10**7  # in cells
_STEP, _LEAST_STEP = 1e-4, 1e-7  # of a predictor's standard deviation
_WORK_PER_CELL = 50  # of a prediction, whose limit this shares
_ROUNDING = 1e-14
_CURVE_POINTS = 25
_MOST_GROUPS = 50

_Groups: TypeAlias = dict[str | None, Array]  # the positions of each one's rows, in random order
_ByGroup: TypeAlias = dict[str | None, Array]  # each is (draws, outcomes, edits or comparisons)


class _Effect(BaseModel):
    item: str | None = Field(description="A probit's item")
    term: str = Field(description="The predictor, with its level if it has categories")


class EffectRow(Change, _Effect):
    predictor: str = Field(description="The column of the data")
    level: str | None = Field(description="What the predictor is changed to. Null for a slope")
    baseline: str | None = Field(description="What it is changed from. Null for a slope")
    unit: str = Field(description="The change in words")
    category: str | None = Field(description="The answer whose probability changes, if ordinal")
    by: str | None = Field(description="With `by`, the value of that column in the rows averaged")


class EffectOptions(IntervalOptions):
    by: str | None = Field(None, description="A column of the model: average within its values")


class _Edit(NamedTuple):
    """Gives a predictor's values new ones, and each row a weight in the average."""

    predictor: Predictor
    apply: Callable[[Array], tuple[Array | float, Array | float]]


class _Comparison(NamedTuple):
    before: _Edit
    after: _Edit
    labels: tuple[str, str, str | None, str | None, str]  # term, predictor, level, baseline, unit


def effects(fit: Fit[Any], options: EffectOptions) -> pd.DataFrame:
    comparisons, by_group = _effect_draws(fit) if options.by is None else _compare(fit, options.by)
    names = ["term", "predictor", "level", "baseline", "unit"]
    labels = pd.DataFrame([each.labels for each in comparisons], columns=names, dtype="str")
    return _table(fit, labels, by_group, options)[list(EffectRow.model_fields)]


def effect_curve(
    fit: Fit[Any], predictor: str, level: float = 0.95, by: str | None = None
) -> pd.DataFrame:
    """The mean response with every row set to each level, or to values across the range.

    The columns are item, category, value, mean, lower, upper and by.
    """
    observed = fit.problem.observed
    chosen = next(each for each in observed.predictors if each.name == predictor)
    values = np.unique(observed.numbers(chosen))
    if not chosen.levels and len(values) > _CURVE_POINTS:
        values = np.linspace(values[0], values[-1], _CURVE_POINTS)
    by_group = _averages(fit, [_set_to(chosen, value) for value in values], _groups(observed, by))
    if observed.is_binary or observed.categories:
        by_group = {group: draws.clip(0, 1) for group, draws in by_group.items()}
    labels = pd.DataFrame({"value": as_cells(chosen, values)})
    table = _table(fit, labels, by_group, IntervalOptions(level=level, interval="eti"))
    return table.drop(columns=["sd", "prob_positive"])


def _table(
    fit: Fit[Any], labels: pd.DataFrame, by_group: _ByGroup, options: IntervalOptions
) -> pd.DataFrame:
    rows = outcome_labels(fit).merge(labels, how="cross")
    parts = [
        rows.assign(
            **describe(draws.reshape(len(draws), -1), options.level, options.interval), by=group
        )
        for group, draws in by_group.items()
    ]
    return pd.concat(parts, ignore_index=True).astype({"by": "str"})


def _compare(fit: Fit[Any], by: str | None = None) -> tuple[list[_Comparison], _ByGroup]:
    observed = fit.problem.observed
    comparisons = [each for one in observed.predictors for each in _comparisons(observed, one)]
    groups = _groups(observed, by)
    try:
        return comparisons, _differences(fit, comparisons, groups)
    except InputError:  # a term such as log(x + flag) is undefined once the flag is edited
        defined = [each for each in comparisons if _is_defined(fit, each, groups)]
        return defined, _differences(fit, defined, groups)


def _is_defined(fit: Fit[Any], comparison: _Comparison, groups: _Groups) -> bool:
    try:
        for rows in groups.values():
            _average(fit, mean_draw(fit)[None], comparison[:2], rows[:_MOST_ROWS_AT_MEAN])
    except InputError:
        return False
    return True


def _differences(fit: Fit[Any], comparisons: list[_Comparison], groups: _Groups) -> _ByGroup:
    if not comparisons:
        return dict.fromkeys(groups, np.empty((2, 0)))
    # The levels of a category share their baseline's edit.
    edits = {id(edit): edit for each in comparisons for edit in (each.before, each.after)}
    place = {key: position for position, key in enumerate(edits)}
    before, after = np.array([(place[id(a)], place[id(b)]) for a, b, _ in comparisons]).T
    averages = _averages(fit, list(edits.values()), groups).items()
    return {group: _less(each[..., after], each[..., before]) for group, each in averages}


def _less(after: Array, before: Array) -> Array:
    """What only rounding tells apart is equal, or it could pass for a small but certain effect."""
    is_same = np.abs(after - before).max(axis=0) <= _ROUNDING * np.abs(after).max(axis=0)
    return np.where(is_same, 0, after - before)


_effect_draws = once_per_fit(_compare)


def _groups(observed: Observations, by: str | None) -> _Groups:
    if by is None:
        return {None: observed.sample(_MOST_ROWS_AT_MEAN)}
    if by not in observed.frame:
        names = [each.name for each in observed.predictors]
        advice = f"Use one of {listed(names)}." if names else "It has no predictors."
        raise InputError(f"`by` is {by!r}, which is not a column of the model. {advice}")
    if (count := observed.frame[by].nunique()) > _MOST_GROUPS:
        raise InputError(
            f"`by` is {by!r}, which has {count:,} values. It can have {_MOST_GROUPS} at most: for "
            "the effect at chosen values of a number, use `contrast`."
        )
    columns = Columns(observed.frame, np.arange(len(observed)))
    if by in observed.frame.attrs.get(FIRST_DATES, {}):  # it holds days, and is named by dates
        columns = Columns(pd.DataFrame({by: columns.dates(by)}), columns.rows)
    rows = observed.sample(len(observed))
    codes = columns.codes(by, levels := columns.levels(by))[rows]
    return {level: rows[codes == code] for code, level in enumerate(levels)}


def _comparisons(observed: Observations, predictor: Predictor) -> Iterator[_Comparison]:
    name = predictor.name
    if predictor.levels:
        baseline, *levels = predictor.levels
        before = _set_to(predictor, 0)
        for code, level in enumerate(levels, 1):
            term, unit = f"{predictor.label}[T.{level}]", f"{level} against {baseline}"
            yield _Comparison(before, _set_to(predictor, code), (term, name, level, baseline, unit))
        return
    values = observed.numbers(predictor)
    least, most = values.min(), values.max()
    is_flag = predictor.unit == "unit" and ((values == 0) | (values == 1)).all()
    if least < most and (is_flag or not predictor.is_smooth):
        before, prefix = _set_to(predictor, least), "day " * (predictor.unit == "day")
        for value in [*values[list(predictor.inner_steps)], most]:
            baseline, level = prefix + spell(least), prefix + spell(value)
            labels = name, name, level, baseline, f"{level} against {baseline}"
            yield _Comparison(before, _set_to(predictor, value), labels)
    else:
        before, after = _slope(predictor, least, most, values.std())
        yield _Comparison(
            before, after, (name, name, None, None, f"per {predictor.unit} of {name}")
        )


def _set_to(predictor: Predictor, value: float) -> _Edit:
    return _Edit(predictor, lambda _: (value, 1.0))


def _slope(predictor: Predictor, least: float, most: float, sd: float) -> tuple[_Edit, _Edit]:
    """A central difference that stays within the data's range, where every term is defined."""

    def ends(values: Array) -> tuple[Array, Array, Array]:
        if least == most:
            return values, values + 1, np.ones(len(values))
        # A logarithm bends sharply near 0.
        step = np.clip(_STEP * values, _LEAST_STEP * sd, _STEP * sd) if least > 0 else _STEP * sd
        step = np.maximum(step, np.spacing(np.abs(values)))
        below, above = np.maximum(values - step, least), np.minimum(values + step, most)
        return below, above, 1 / (above - below)

    return _Edit(predictor, lambda x: ends(x)[::2]), _Edit(predictor, lambda x: ends(x)[1:])


def _averages(fit: Fit[Any], edits: Sequence[_Edit], groups: _Groups) -> _ByGroup:
    """The weighted mean response over each group's rows, after each edit."""
    outcomes = len(outcome_labels(fit))
    copies = len(edits) * len(groups)
    count = np.clip(_WORK // (copies * outcomes * _FEWEST_ROWS), _FEWEST_DRAWS, _MOST_DRAWS)
    draws = at_most(fit.pooled, int(count)).astype(float)
    draws = np.vstack([draws, draws.mean(axis=0)])
    sampled = np.clip(_WORK // (copies * outcomes * len(draws)), _FEWEST_ROWS, _MOST_ROWS)
    everyone = max(_WORK_AT_MEAN // (copies * (_terms(fit) + 2 * outcomes)), _FEWEST_ROWS_AT_MEAN)
    work = copies * outcomes * len(draws) * sampled
    advice = "Effects count as cells: fit fewer items or predictors, or use `by` with fewer values."
    fit.limits.check("max_prediction_cells", int(work // _WORK_PER_CELL), advice)
    averages = {}
    for group, rows in groups.items():
        departures = _average(fit, draws, edits, rows[:sampled])
        centre = _average(
            fit, mean_draw(fit)[None], edits, rows[: min(everyone, _MOST_ROWS_AT_MEAN)]
        )
        averages[group] = departures[:-1] - departures[-1] + centre
    return averages


def _terms(fit: Fit[Any]) -> int:
    return int(fit.parameters["term"].nunique())


def _average(fit: Fit[Any], draws: Array, edits: Sequence[_Edit], rows: Array) -> Array:
    """A copy of the rows for each edit is laid end to end, and worked through in blocks."""
    observed, outcomes = fit.problem.observed, len(outcome_labels(fit))
    numbers = {each.name: observed.numbers(each, rows) for each in observed.predictors}
    others = observed.frame.drop(columns=list(numbers))
    cells_each = max(len(draws) * outcomes, 2 * _terms(fit))
    totals = np.zeros((len(draws), outcomes, len(edits)))
    for part in blocks(len(edits) * len(rows), cells_each):
        copies, at = np.divmod(part, len(rows))
        block = {name: values[at].astype(float) for name, values in numbers.items()}
        weights = np.zeros((len(at), copies[-1] + 1 - copies[0]))
        for column, (predictor, apply) in enumerate(edits[copies[0] : copies[-1] + 1]):
            own = slice(*np.searchsorted(copies, copies[0] + column + np.arange(2)))
            block[predictor.name][own], weights[own, column] = apply(block[predictor.name][own])
        cells = {each.name: as_cells(each, block[each.name]) for each in observed.predictors}
        cells |= {name: others[name].array.take(rows[at]) for name in others}
        frame = pd.DataFrame(cells, pd.Index(rows[at], name=FITTED_ROW), copy=False)
        frame.attrs = observed.frame.attrs
        totals[..., copies[0] : copies[-1] + 1] += expected(fit, draws, frame) @ weights
    return totals / len(rows)


EFFECTS = Table(
    name="effects",
    description="Each predictor's average marginal effect on the expected response.",
    row=EffectRow,
    compute=effects,
    options=EffectOptions,
)
