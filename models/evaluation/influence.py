"""Rows that disagree with the rest: outliers, and those that pull a coefficient their way.

Rows that lie together far from the rest hide each other from any test that leaves out one at a
time. So such groups are found from the predictors alone, and each is left out as a whole.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import fdtrc, ndtr

from models.evaluation.draws import blocks, items
from models.evaluation.linearised import (
    Linearised,
    cumulative,
    has_groups,
    linearised,
    normal_scores,
)
from models.problem import Fit, mean_draw, once_per_fit
from sampler.protocol import Array
from tabular.formula.design import INTERCEPT
from tabular.messages import Note, listed

_FALSE_ALARMS = 0.005  # among correct models, for each of: outliers, single rows, groups
_LEAST_OUTLIER = 4.5  # residual deviations
_LEAST_SHIFT = 1  # posterior standard deviations of a coefficient
_LEAST_FREEDOM = 3
_SEEDS = 8  # rows of high leverage around which to look for a group
_LARGEST_GROUP, _LARGEST_SHARE = 200, 0.25
_LEAST_WEIGHT = 0.4  # a group's share of what is known about its own fitted value
_SINGULAR = 1e-12
_NAMED_ROWS = 10


class _Move(NamedTuple):
    """What leaving some rows out does to a coefficient."""

    column: int
    without: float
    size: float  # in posterior standard deviations


class _Finding(NamedTuple):
    outcome: int
    positions: Array
    residuals: Array
    move: _Move | None = None


@once_per_fit
def _findings(fit: Fit[Any]) -> list[_Finding]:
    observed = fit.problem.observed
    if observed.is_binary and not observed.predictors:
        return []  # every row is like many others
    model = searched_model(fit)
    return [*(_pulls(fit, model) if model else []), *_outliers(fit)]


def searched_model(fit: Fit[Any]) -> Linearised | None:
    """What the search for rows that pull a coefficient works on, if there can be one."""
    # The linearisation holds group effects fixed, though they would take up most of a row's pull.
    return None if has_groups(fit) else linearised(fit)


def _outliers(fit: Fit[Any]) -> Iterator[_Finding]:
    """Among all the rows, those whose response the model all but rules out."""
    observed = fit.problem.observed
    rarity = min(_FALSE_ALARMS / (2 * observed.responses.size), ndtr(-_LEAST_OUTLIER))
    found = []
    for positions in blocks(len(observed), 64 * len(observed.names)):
        distribution = fit.problem.predictive(mean_draw(fit)[None], positions)
        below, up_to = cumulative(observed, distribution, positions)
        at = outcomes, rows = np.nonzero((up_to < rarity) | (below > 1 - rarity))
        found.append((outcomes, positions[rows], normal_scores((below[at] + up_to[at]) / 2)))
    outcomes, positions, residuals = map(np.concatenate, zip(*found, strict=True))
    for outcome in np.unique(outcomes):
        own = np.flatnonzero(outcomes == outcome)
        own = own[np.argsort(-np.abs(residuals[own]), kind="stable")]
        yield _Finding(outcome, positions[own], residuals[own])


def _pulls(fit: Fit[Any], model: Linearised) -> list[_Finding]:
    """For each outcome, the row or group whose removal most clearly improves the fit, if any does.

    Only the clearest is kept, since one bad row makes its innocent neighbours look bad too.
    """
    scores, pearson = model.unexplained(model.scores), model.unexplained(model.pearson)
    totals, leverage = (scores**2).sum(axis=1), (model.basis**2).sum(axis=2)

    def chance(outcome: int, gain: float, size: int) -> float:
        """The p-value of the F test for this fall in the sum of squares."""
        freedom = model.freedom[outcome] - size
        if freedom < _LEAST_FREEDOM:
            return 1
        variance = max(totals[outcome] - gain, _SINGULAR) / freedom
        if fit.problem.observed.is_discrete:
            variance = max(variance, 1)  # the family fixes the spread
        return float(fdtrc(size, freedom, max(gain, 0) / size / variance))

    gains = scores**2 / np.maximum(1 - leverage, _SINGULAR)
    singles = [(outcome, row[None]) for outcome, row in enumerate(gains.argmax(axis=1))]
    groups = list(_groups(model, leverage))
    found: dict[int, tuple[float, _Finding]] = {}
    for candidates, tests in (singles, gains.size), (groups, len(groups)):
        for outcome, rows in candidates:
            basis = model.basis[outcome, rows]
            kept = (1 + _SINGULAR) * np.eye(len(rows)) - basis @ basis.T
            # The rows' residuals from the fit without them.
            errors = np.linalg.solve(kept, np.c_[scores[outcome, rows], pearson[outcome, rows]])
            p_value = chance(outcome, scores[outcome, rows] @ errors[:, 0], len(rows))
            if p_value >= (found[outcome][0] if outcome in found else _FALSE_ALARMS / tests):
                continue
            move = _move(fit, model, outcome, errors[:, 1] @ model.slopes[outcome, rows])
            if move or (len(rows) == 1 and p_value < 2 * ndtr(-_LEAST_OUTLIER)):
                residuals = model.scores[outcome, rows]
                found[outcome] = p_value, _Finding(outcome, model.positions[rows], residuals, move)
    findings = [finding for _, finding in found.values()]
    return sorted(findings, key=lambda each: each.move.size if each.move else 0, reverse=True)


def _groups(model: Linearised, leverage: Array) -> Iterator[tuple[int, Array]]:
    """Around each row of high leverage, its neighbours up to the widest gap, if they weigh much."""
    largest = min(int(_LARGEST_SHARE * len(model.positions)), _LARGEST_GROUP)
    if largest < 2:
        return
    for outcome, (basis, own) in enumerate(zip(model.basis, leverage, strict=True)):
        unseen = own.copy()
        for _ in range(_SEEDS):
            seed = unseen.argmax()
            hats = basis @ basis[seed]  # how much each response counts in the seed's fitted value
            nearest = np.argpartition(-hats, largest)[: largest + 1]
            nearest = nearest[np.argsort(-hats[nearest])]
            rows = nearest[: 2 + np.diff(hats[nearest[1:]]).argmin()]
            if unseen[seed] > 0 and (hats[rows] ** 2).sum() >= _LEAST_WEIGHT * own[seed]:
                yield outcome, np.sort(rows)
            unseen[rows] = unseen[seed] = 0


def _move(fit: Fit[Any], model: Linearised, outcome: int, pull: Array) -> _Move | None:
    """Of the coefficients that this pull moves far, the one that it moves most: a slope if any."""
    root, columns = model.root[outcome], model.columns[outcome]
    shifts = pull @ root
    sizes = np.abs(shifts) / np.maximum(np.linalg.norm(root, axis=0), 1e-300)
    if sizes.max() < _LEAST_SHIFT:
        return None
    is_slope = (fit.parameters["term"].take(columns) != INTERCEPT).to_numpy()
    term = np.lexsort((sizes, is_slope & (sizes >= _LEAST_SHIFT)))[-1]
    return _Move(columns[term], mean_draw(fit)[columns[term]] - shifts[term], sizes[term])


def influential_positions(fit: Fit[Any]) -> Array:
    return np.concatenate([np.empty(0, np.intp), *(each.positions for each in _findings(fit))])


def influential_rows(fit: Fit[Any]) -> pd.DataFrame:
    """Row, item, residual and reason: `leverage` if the row moves a coefficient, or `outlier`."""
    observed, names = fit.problem.observed, items(fit)
    records = [
        (row, names[each.outcome], residual, "leverage" if each.move else "outlier")
        for each in _findings(fit)
        for row, residual in zip(observed.dataset_rows(each.positions), each.residuals, strict=True)
    ]
    table = pd.DataFrame(records, columns=["row", "item", "residual", "reason"])
    return table.drop_duplicates(["row", "item"], ignore_index=True)


def influence_notes(fit: Fit[Any]) -> list[Note]:
    if not (findings := _findings(fit)):
        return []
    table, sentences = influential_rows(fit), []
    if move := findings[0].move:
        column, without, _ = move
        rows = pd.unique(fit.problem.observed.dataset_rows(findings[0].positions))
        sentences.append(
            f"The result leans on {_named(rows)}: without {'them' if len(rows) > 1 else 'it'}, "
            f"{fit.parameters['parameter'][column]!r} would be roughly {without:.2g}, "
            f"not {mean_draw(fit)[column]:.2g}."
        )
        table = table[~table["row"].isin(rows)]
    if len(table):
        outcomes = list(table["item"].dropna().unique())
        subject = f"The answer to {listed(outcomes)}" if outcomes else "The response"
        sentences.append(
            f"{subject} is far from what the other rows imply in {_named(table['row'].unique())}."
        )
    advice = "Check for mistakes in the data, and compare with a fit that leaves such rows out."
    return [Note(code="influential_rows", message=" ".join([*sentences, advice]))]


def _named(rows: Array) -> str:
    """Messages count data rows from 1."""
    shown = ", ".join(str(row + 1) for row in rows[:_NAMED_ROWS])
    more = f" and {len(rows) - _NAMED_ROWS:,} more" if len(rows) > _NAMED_ROWS else ""
    return f"data row{'s' * (len(rows) > 1)} {shown}{more}"
