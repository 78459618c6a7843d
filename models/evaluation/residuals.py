"""Patterns that the model has left in its residuals.

The residuals are randomised quantile residuals (Dunn and Smyth, 1996), taken under one posterior
draw. If the model is right, they are then independent standard normals, whatever the family and
however many parameters were fitted (Johnson, 2007). So every test here has a known null law.
"""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field
from scipy.special import chdtrc, fdtrc, ndtri

from models.evaluation.draws import items
from models.evaluation.influence import influential_positions
from models.evaluation.linearised import cumulative, normal_scores
from models.observations import ID_NAME, as_cells
from models.problem import Fit, once_per_fit
from models.table import Table
from sampler.protocol import Array
from tabular.messages import Note, listed

_FALSE_ALARMS = 0.015  # the share of correct models that fail any test of shape
_LEAST_SIZE = {"trend": 0.1, "curve": 0.1, "spread": 0.15}
_DEGREES = {"trend": slice(0, 1), "curve": slice(1, 4), "spread": slice(0, 2)}
_FEWEST_ROWS = 10
_FEWEST_SAMPLED, _MOST_SAMPLED, _SAMPLED_CELLS = 2000, 20_000, 400_000
_FARTHEST = 4  # so that a few outliers make no pattern
_FEWEST_UNITS = 3
_REPEATED_SHARE = 0.1
_LEAST_DESIGN_EFFECT, _CHANCE_CLUSTERING = 1.2, 0.001


class ShapeCheck(BaseModel):
    item: str | None = Field(description="A probit's item")
    predictor: str | None = Field(description="Null for the fitted value")
    pattern: Literal["trend", "curve", "spread"] = Field(
        description="What was looked for in the residuals: a slope or a difference between "
        "levels, a bend, or a change in their spread"
    )
    size: float = Field(description="The pattern's root mean square, in residual deviations")
    p_value: float = Field(description="The chance of so clear a pattern if the model is right")
    is_misfit: bool = Field(
        description="Whether it is beyond chance, among all these tests, and large enough to matter"
    )


class _Residuals(NamedTuple):
    """Each is (outcomes, rows). A missing response has a residual of pure noise."""

    values: Array
    fitted: Array
    signal: Array  # the residual without its randomisation


def _residuals(fit: Fit[Any], positions: Array) -> _Residuals:
    distribution = fit.problem.predictive(fit.pooled[-1:].astype(float), positions)
    below, up_to = cumulative(fit.problem.observed, distribution, positions)
    uniforms = np.random.default_rng(1).random(below.shape)
    values = normal_scores(below + uniforms * (up_to - below))
    return _Residuals(values, distribution.mean()[0], normal_scores((below + up_to) / 2))


def _sample(fit: Fit[Any]) -> Array:
    observed = fit.problem.observed
    most = np.clip(_SAMPLED_CELLS // len(observed.names), _FEWEST_SAMPLED, _MOST_SAMPLED)
    positions: Array = observed.sample(int(most))
    return positions


@once_per_fit
def shape_checks(fit: Fit[Any]) -> pd.DataFrame:
    """Every test that was made, as rows of `ShapeCheck`. The misfits come first."""
    tests = list(_tests(fit))
    names = items(fit)
    table = pd.DataFrame(
        {
            "item": pd.array(names * len(tests), dtype="str"),
            "predictor": pd.array([test[0] for test in tests for _ in names], dtype="str"),
            "pattern": pd.array([test[1] for test in tests for _ in names], dtype="str"),
            "size": np.ravel([test[2] for test in tests]),
            "p_value": np.ravel([test[3] for test in tests]),
        }
    )
    least = np.repeat([_LEAST_SIZE[test[1]] for test in tests], len(names))
    is_misfit = (table["p_value"] * len(table) < _FALSE_ALARMS) & (table["size"] >= least)
    order = np.lexsort((-table["size"], table["p_value"], ~is_misfit))
    return table.assign(is_misfit=is_misfit).take(order).reset_index(drop=True)


def _tests(fit: Fit[Any]) -> Iterator[tuple[str | None, str, Array, Array]]:
    """The predictor, the pattern, and each outcome's size and p-value."""
    observed, positions = fit.problem.observed, _sample(fit)
    count = len(positions)
    if count < _FEWEST_ROWS or not observed.predictors:
        return
    residuals = _residuals(fit, positions)
    location = _standardised(residuals.values.clip(-_FARTHEST, _FARTHEST))
    series = {"trend": location, "curve": location}
    if not observed.is_binary:  # where the mean fixes the spread
        ranks = np.abs(residuals.values).argsort(axis=1).argsort(axis=1)
        series["spread"] = _standardised(ndtri((ranks + 0.5) / count))
    # Randomisation dilutes a discrete response's pattern, by about the share of it that is signal.
    dilution = np.mean(residuals.signal**2, axis=1).clip(0.01, 1) if observed.is_discrete else 1

    def test(pattern: str, squares: Array, freedom: int) -> tuple[str, Array, Array]:
        size = np.sqrt(np.maximum(squares - freedom, 0) / count) / dilution
        return pattern, size, chdtrc(freedom, squares)

    # The rows are in random order, so ties are ranked at random and one basis serves every axis.
    basis = np.linalg.qr(np.polynomial.legendre.legvander(np.linspace(-1, 1, count), 4)).Q[:, 1:]

    def along(axis: Array) -> Iterator[tuple[str, Array, Array]]:
        order = axis.argsort(axis=1)
        for pattern, values in series.items():
            scores = np.take_along_axis(values, order, axis=1) @ basis[:, _DEGREES[pattern]]
            yield test(pattern, (scores**2).sum(axis=1), scores.shape[1])

    def between(codes: Array) -> Iterator[tuple[str, Array, Array]]:
        for pattern, values in series.items():
            if pattern != "curve" and codes.any():
                yield test(pattern, _between_groups(values, codes), int(codes.max()))

    for predictor in observed.predictors:
        values = observed.numbers(predictor, positions)
        has_levels = predictor.levels or ((values == values.min()) | (values == values.max())).all()
        found = between(pd.factorize(values)[0]) if has_levels else along(values[None])
        yield from ((predictor.name, *each) for each in found)
    yield from ((None, *each) for each in along(residuals.fitted))


def _standardised(values: Array) -> Array:
    centred: Array = values - values.mean(axis=1, keepdims=True)
    centred /= np.maximum(centred.std(axis=1, keepdims=True), 1e-300)
    return centred


def _between_groups(values: Array, codes: Array) -> Array:
    """The sum of squares that the groups' means explain, for each centred row of `values`."""
    totals = np.array([np.bincount(codes, each) for each in values])
    squares: Array = (totals**2 / np.bincount(codes)).sum(axis=1)
    return squares


def residual_points(fit: Fit[Any], item: str | None, predictor: str | None) -> pd.DataFrame:
    """Row, value and residual, for a figure against a predictor or (None) the fitted value.

    The rows are those that were tested, and every influential one.
    """
    observed, sample = fit.problem.observed, _sample(fit)
    positions = np.append(sample, np.setdiff1d(influential_positions(fit), sample))
    outcome = items(fit).index(item) if len(observed.names) > 1 else 0
    residuals = _residuals(fit, positions)
    values = residuals.fitted[outcome]
    for each in observed.predictors:
        if each.name == predictor:
            values = as_cells(each, observed.numbers(each, positions))
    rows = observed.dataset_rows(positions)
    points = pd.DataFrame({"row": rows, "value": values, "residual": residuals.values[outcome]})
    return points.take(np.flatnonzero(~np.isnan(observed.at(positions)[outcome]))).reset_index(
        drop=True
    )


def shape_notes(fit: Fit[Any], ignoring: str | None) -> list[Note]:
    """One note for the mean's shape and one for the spread's."""
    checks = shape_checks(fit)
    misfits = checks[checks["is_misfit"] & (checks["pattern"] != ignoring)]
    is_spread = misfits["pattern"] == "spread"
    notes = []
    for found, fault, advice in (
        (
            misfits[~is_spread],
            "The model misses a pattern in the response",
            "Effects and predictions may mislead. Try a curve, such as poly(x, 2), a logarithm or "
            "an interaction.",
        ),
        (
            misfits[is_spread],
            "The response's spread is not as the model has it",
            "Intervals may be too narrow in places and too wide in others. A logarithm of the "
            "response, or another family, may fit better.",
        ),
    ):
        if len(found):
            message = f"{fault}: it changes with {_axes(found)}. {advice} See `residual-checks`."
            notes.append(Note(code="misfit_shape", message=message))
    return notes


def _axes(misfits: pd.DataFrame) -> str:
    """A pattern along a predictor shows along the fitted value too, which then says nothing new."""
    named = misfits.dropna(subset="predictor")
    axes = listed(list(named["predictor"].unique())) if len(named) else "the fitted value"
    outcomes = list((named if len(named) else misfits)["item"].dropna().unique())
    return f"{axes}, for {listed(outcomes)}" if outcomes else axes


def repeated_id_notes(fit: Fit[Any]) -> list[Note]:
    """An unused column is an id if it is named as one, or if its rows' residuals are alike."""
    observed = fit.problem.observed
    is_first = ~pd.Index(observed.rows).duplicated() if observed.ids.size else []
    for name, column in observed.ids.items():
        codes, units = pd.factorize(column)
        positions = np.flatnonzero((codes >= 0) & is_first)
        if not _FEWEST_UNITS <= len(units) <= (1 - _REPEATED_SHARE) * len(positions):
            continue
        if ID_NAME.fullmatch(str(name)) or _are_alike(fit, positions, codes[positions]):
            message = (
                f"Column {name!r} is not in the model, and has only {len(units):,} values in "
                f"{len(positions):,} rows. The model takes the rows as independent. If they are "
                "repeated measures of the same people or units, its intervals can be far too "
                "narrow. In a regression, add a group term such as (1 | id). Or send one row each."
            )
            return [Note(code="repeated_ids", message=message)]
    return []


def _are_alike(fit: Fit[Any], positions: Array, codes: Array) -> bool:
    """A one-way analysis of variance, on as many whole groups as a sample has room for."""
    order = np.argsort(codes, kind="stable")[: len(_sample(fit))]
    codes = pd.factorize(codes[order])[0]
    between, within = int(codes.max()), len(codes) - int(codes.max()) - 1
    if not (between and within):
        return False
    squares = _between_groups(_standardised(_residuals(fit, positions[order]).signal), codes)
    ratio = float(np.max(squares / between / np.maximum((len(codes) - squares) / within, 1e-12)))
    chance = fdtrc(between, within, ratio) * len(squares)
    return bool(ratio > _LEAST_DESIGN_EFFECT and chance < _CHANCE_CLUSTERING)


RESIDUAL_CHECKS = Table(
    name="residual-checks",
    description="Tests for a trend, a curve or a changing spread in the residuals, worst first.",
    row=ShapeCheck,
    compute=lambda fit, _: shape_checks(fit),
    needs_data=True,
)
