"""What each predictor column does to the expected response, through all the terms that use it.

An effect is found by editing the column in the fitted rows and averaging the change in the
expected response. The rows are all used once, at the posterior mean. A sample of them then shows
how far each draw moves the average, so the cost is not draws × rows.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from models.evaluation.draws import Change, blocks, describe, expected, outcome_labels
from models.observations import Observations, as_cells
from models.problem import Fit, mean_draw, once_per_fit
from models.table import IntervalOptions, Table
from sampler.diagnostics.series import at_most
from sampler.protocol import Array
from tabular.formula.levels import spell
from tabular.formula.predictors import Predictor

_FEWEST_DRAWS, _MOST_DRAWS = 500, 4000
_FEWEST_ROWS, _MOST_ROWS = 64, 1000  # under each draw
_FEWEST_ROWS_AT_MEAN, _MOST_ROWS_AT_MEAN = 256, 2**17
_WORK, _WORK_AT_MEAN = 10**7, 4 * 10**7  # in cells
_STEP, _LEAST_STEP = 1e-4, 1e-7  # of a predictor's standard deviation
_CURVE_POINTS = 25


class _Effect(BaseModel):
    item: str | None = Field(description="A probit's item")
    term: str = Field(description="The predictor, with its level if it has categories")


class EffectRow(Change, _Effect):
    predictor: str = Field(description="The column of the data")
    level: str | None = Field(description="What the predictor is changed to. Null for a slope")
    baseline: str | None = Field(description="What it is changed from. Null for a slope")
    unit: str = Field(description="The change in words")
    category: str | None = Field(description="The answer whose probability changes, if ordinal")


class _Edit(NamedTuple):
    """Gives a predictor's values new ones, and each row a weight in the average."""

    predictor: Predictor
    apply: Callable[[Array], tuple[Array | float, Array | float]]


class _Comparison(NamedTuple):
    before: _Edit
    after: _Edit
    labels: tuple[str, str, str | None, str | None, str]  # term, predictor, level, baseline, unit


def effects(fit: Fit[Any], options: IntervalOptions) -> pd.DataFrame:
    comparisons, draws = _effect_draws(fit)
    names = ["term", "predictor", "level", "baseline", "unit"]
    labels = pd.DataFrame([each.labels for each in comparisons], columns=names, dtype="str")
    rows = outcome_labels(fit).merge(labels, how="cross")
    found = describe(draws.reshape(len(draws), -1), options.level, options.interval)
    return rows.assign(**found)[list(EffectRow.model_fields)]


def effect_curve(fit: Fit[Any], predictor: str, level: float = 0.95) -> pd.DataFrame:
    """The mean response with every row set to each level, or to values across the range.

    The columns are item, category, value, mean, lower and upper.
    """
    observed = fit.problem.observed
    chosen = next(each for each in observed.predictors if each.name == predictor)
    values = np.unique(observed.numbers(chosen))
    if not chosen.levels and len(values) > _CURVE_POINTS:
        values = np.linspace(values[0], values[-1], _CURVE_POINTS)
    draws = _averages(fit, [_set_to(chosen, value) for value in values])
    if observed.is_binary or observed.categories:
        draws = draws.clip(0, 1)
    rows = outcome_labels(fit).merge(pd.DataFrame({"value": as_cells(chosen, values)}), how="cross")
    found = describe(draws.reshape(len(draws), -1), level, "eti")
    return rows.assign(**{name: found[name] for name in ("mean", "lower", "upper")})


@once_per_fit
def _effect_draws(fit: Fit[Any]) -> tuple[list[_Comparison], Array]:
    """The comparisons, and their draws: (draws, outcomes, comparisons)."""
    observed = fit.problem.observed
    comparisons = [each for one in observed.predictors for each in _comparisons(observed, one)]
    if not comparisons:
        return [], np.empty((2, 0))
    # The levels of a category share their baseline's edit.
    edits = {id(edit): edit for each in comparisons for edit in (each.before, each.after)}
    place = {key: position for position, key in enumerate(edits)}
    averages = _averages(fit, list(edits.values()))
    before, after = np.array([(place[id(a)], place[id(b)]) for a, b, _ in comparisons]).T
    return comparisons, averages[..., after] - averages[..., before]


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
        baseline, level = (f"{'day ' * (predictor.unit == 'day')}{spell(x)}" for x in (least, most))
        labels = name, name, level, baseline, f"{level} against {baseline}"
        yield _Comparison(_set_to(predictor, least), _set_to(predictor, most), labels)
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


def _averages(fit: Fit[Any], edits: Sequence[_Edit]) -> Array:
    """The weighted mean response over the fitted rows after each edit: (draws, outcomes, edits)."""
    observed, outcomes = fit.problem.observed, len(outcome_labels(fit))
    cells = len(edits) * outcomes
    count = np.clip(_WORK // (cells * _FEWEST_ROWS), _FEWEST_DRAWS, _MOST_DRAWS)
    draws = at_most(fit.pooled, int(count)).astype(float)
    sampled = np.clip(_WORK // (cells * len(draws)), _FEWEST_ROWS, _MOST_ROWS)
    everyone = _WORK_AT_MEAN // (len(edits) * (_terms(fit) + 2 * outcomes))
    rows = observed.sample(int(np.clip(everyone, _FEWEST_ROWS_AT_MEAN, _MOST_ROWS_AT_MEAN)))
    departures = _average(fit, np.vstack([draws, draws.mean(axis=0)]), edits, rows[:sampled])
    averages: Array = departures[:-1] - departures[-1]
    averages += _average(fit, mean_draw(fit)[None], edits, rows)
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
        frame = pd.DataFrame(cells, copy=False)
        frame.attrs = observed.frame.attrs
        totals[..., copies[0] : copies[-1] + 1] += expected(fit, draws, frame) @ weights
    return totals / len(rows)


EFFECTS = Table(
    name="effects",
    description="Each predictor's average marginal effect on the expected response.",
    row=EffectRow,
    compute=effects,
    options=IntervalOptions,
)
