"""How well a model predicts rows that it has not seen: `loo`, `influence`, and comparisons."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from models.evaluation.draws import blocks
from models.problem import Fit, once_per_fit
from models.table import Options, Table
from sampler.diagnostics import importance
from sampler.diagnostics.importance import LeftOut
from sampler.diagnostics.series import at_most
from sampler.protocol import Array
from tabular.messages import InputError, listed

_FEWEST_DRAWS, _MOST_DRAWS = 1000, 4000
_MOST_DRAW_CELLS = 10**7
_BUDGET = 2 * 10**9  # nanoseconds, past which fewer draws are used
_QUICK = 5 * 10**8
_NANOSECONDS_PER_CELL = 1000  # of a prediction, whose limit this shares
_WORKING_COPIES = 8


class _Score(BaseModel):
    elpd: float = Field(
        description="The sum of each observation's log-probability under the fit to all the "
        "others. Higher is better"
    )
    se: float | None = Field(description="Its standard error")


class _Reliability(BaseModel):
    n_high_k: int = Field(description="The observations whose Pareto k is too high to trust")
    warning: str | None = Field(description="Why not to rely on this row, if there is a reason")


class _Size(BaseModel):
    p_loo: float = Field(description="The effective number of parameters")
    n: int = Field(description="The number of observations")


class LooRow(_Reliability, _Size, _Score):
    pass


class _Job(BaseModel):
    job: str
    name: str | None


class _Standing(BaseModel):
    elpd_diff: float = Field(description="`elpd` less the best job's: 0 or below")
    diff_se: float | None = Field(description="The standard error of that difference")
    weight: float = Field(description="The job's share in the mixture that predicts best")


class ComparisonRow(_Reliability, _Standing, _Score, _Job):
    pass


class InfluenceRow(BaseModel):
    row: int = Field(description="The position in the dataset, from 0")
    elpd: float = Field(description="The row's log-probability under the fit to all the others")
    pareto_k: float | None = Field(
        description="Above 0.7, the row changes the fit too much for `elpd` to be reliable"
    )
    leverage: float | None = Field(
        description="The fitted value's variance over the response's: how much it follows this row"
    )
    p_loo: float = Field(description="How much leaving the row out lowers its log-probability")


class InfluenceOptions(Options):
    top: int | None = Field(None, ge=1, description="Only this many of the most influential rows")


class Pointwise(NamedTuple):
    positions: Array  # one for each fitted row of the dataset
    counts: Array  # how many observations each stands for
    left_out: LeftOut
    totals: Array  # the log-likelihood of each draw in `at_most(fit.pooled, len(totals))`

    @property
    def is_high(self) -> Array:
        return self.left_out.pareto_k > importance.highest_reliable_k(len(self.totals))


class _Plan(NamedTuple):
    positions: Array
    counts: Array
    order: Array  # in which to work through them
    draws: int
    nanoseconds: int  # roughly


@once_per_fit
def _plan(fit: Fit[Any]) -> _Plan:
    observed, outcomes = fit.problem.observed, len(fit.problem.observed.names)
    rows = observed.dataset_rows(np.arange(len(observed)))
    _, positions, counts = np.unique(rows, return_index=True, return_counts=True)
    # Several outcomes' joint probability is an integral, done once for a block's equal rows.
    order, integrals = np.arange(len(positions)), len(positions) * (outcomes > 1)
    if integrals and not observed.predictors:
        patterns = np.ascontiguousarray(observed.responses.T[positions])
        codes = np.unique(patterns.view(f"V{patterns[0].nbytes}").ravel(), return_inverse=True)[1]
        order, integrals = codes.argsort(), int(codes.max()) + 1
    each_draw = 30 * len(positions) + integrals * outcomes * (300 + 3 * outcomes)
    most = min(_BUDGET // each_draw, _MOST_DRAW_CELLS // fit.pooled.shape[1], _MOST_DRAWS)
    draws = min(max(most, _FEWEST_DRAWS), len(fit.pooled))
    return _Plan(positions, counts, order, draws, each_draw * max(draws, _FEWEST_DRAWS))


def is_quick(fit: Fit[Any]) -> bool:
    return _plan(fit).nanoseconds <= _QUICK


@once_per_fit
def pointwise(fit: Fit[Any]) -> Pointwise:
    positions, counts, order, count, nanoseconds = _plan(fit)
    fit.limits.check(
        "max_prediction_cells",
        nanoseconds // _NANOSECONDS_PER_CELL,
        "Leaving out each row counts as cells, more so with more items. Fit a sample of the rows.",
    )
    draws = at_most(fit.pooled, count).astype(float)
    found, totals = np.empty((3, len(positions))), np.zeros(count)
    for block in blocks(len(positions), _WORKING_COPIES * max(count, _FEWEST_DRAWS)):
        at = order[block]
        logs = fit.problem.log_likelihood(draws, positions[at])
        if not (is_finite := np.isfinite(logs).all(axis=0)).all():
            row = fit.problem.observed.dataset_rows(positions[at])[is_finite.argmin()]
            raise InputError(f"Data row {row + 1} is impossible under some draws. Check it.")
        found[:, at] = importance.leave_one_out(logs.T)
        totals += logs @ counts[at]
    return Pointwise(positions, counts, LeftOut(*found), totals)


def _each_observation(fit: Fit[Any]) -> Array:
    found = pointwise(fit)
    return np.repeat(found.left_out.elpd, found.counts)


def _standard_error(values: Array) -> float:
    """Of their sum."""
    return float(np.sqrt(len(values) * values.var(ddof=1))) if len(values) > 1 else np.nan


def loo(fit: Fit[Any], _: Options) -> pd.DataFrame:
    found, values = pointwise(fit), _each_observation(fit)
    high, warning = int(found.counts[found.is_high].sum()), None
    if high:
        warning = (
            f"`elpd` is unreliable, and probably too high: {high:,} of {len(values):,} "
            "observations have a high Pareto k, since each changes the fit a lot. The table "
            "`influence` lists them. The model may be wrong for them, or the draws too few."
        )
    p_loo = found.left_out.p_loo @ found.counts
    row = values.sum(), _standard_error(values), p_loo, len(values), high, warning
    return pd.DataFrame([row], columns=list(LooRow.model_fields)).astype({"warning": "str"})


def influence(fit: Fit[Any], options: InfluenceOptions) -> pd.DataFrame:
    found = pointwise(fit)
    elpd, p_loo, pareto_k = found.left_out
    order = np.lexsort((-p_loo, ~found.is_high))[: options.top]
    positions = found.positions[order]
    columns = (
        fit.problem.observed.dataset_rows(positions),
        elpd[order],
        np.where(np.isfinite(pareto_k), pareto_k, np.nan)[order],
        _leverage(fit, positions),
        p_loo[order],
    )
    return pd.DataFrame(dict(zip(InfluenceRow.model_fields, columns, strict=True)))


@np.errstate(invalid="ignore", over="ignore")
def _leverage(fit: Fit[Any], positions: Array) -> Array:
    """For a linear model with flat priors, the hat value. With several outcomes, their mean."""
    observed = fit.problem.observed
    cells = len(positions) * len(observed.names)
    draws = at_most(fit.pooled, int(np.clip(2e7 // cells, 250, _MOST_DRAWS))).astype(float)
    parts = []
    for block in blocks(len(positions), _WORKING_COPIES * len(draws) * len(observed.names)):
        distribution = fit.problem.predictive(draws, positions[block])
        variances = distribution.var()
        is_finite = np.isfinite(variances)
        noise = variances.sum(axis=0, where=is_finite) / is_finite.sum(axis=0)
        ratios = distribution.mean().var(axis=0) / np.maximum(noise, 1e-300)
        parts.append(ratios.mean(axis=0, where=~np.isnan(observed.at(positions[block]))))
    return np.concatenate(parts)


class Candidate(NamedTuple):
    job: str
    name: str | None
    dataset: str
    is_converged: bool
    fit: Fit[Any]


def compare(candidates: Sequence[Candidate]) -> pd.DataFrame:
    """Rows of `ComparisonRow`, the best first."""
    if priors := [each.job for each in candidates if each.fit.is_prior_only]:
        raise InputError(f"The job {priors[0]} has `prior_only`, so it is no fit to the data.")
    for other in candidates[1:]:
        if reason := _difference(candidates[0], other):
            raise InputError(
                f"The jobs {candidates[0].job} and {other.job} cannot be compared: {reason}"
            )
    table = pd.concat([loo(each.fit, Options()) for each in candidates], ignore_index=True)
    values = np.array([_each_observation(each.fit) for each in candidates])
    differences = values - values[table["elpd"].argmax()]
    is_converged = np.array([each.is_converged for each in candidates])
    unconverged = "The job has not converged, so do not rely on it: extend it."
    table = table.assign(
        job=[each.job for each in candidates],
        name=pd.array([each.name for each in candidates], dtype="str"),
        elpd_diff=differences.sum(axis=1),
        diff_se=[_standard_error(each) for each in differences],
        weight=_stacking_weights(values),
        warning=table["warning"].where(is_converged, unconverged),
    )
    table = table.sort_values("elpd", ascending=False, kind="stable", ignore_index=True)
    return table[list(ComparisonRow.model_fields)]


def _difference(first: Candidate, second: Candidate) -> str | None:
    """Why their log-probabilities are not of the same events, if they are not."""
    one, other = first.fit.problem.observed, second.fit.problem.observed
    same_rows = "Rows with a blank in a model's columns are left out, so remove those beforehand."
    if len(one) != len(other):
        return f"they model different rows, {len(one):,} and {len(other):,} of them. {same_rows}"
    everyone = np.arange(len(one))
    rows = one.dataset_rows(everyone), other.dataset_rows(everyone)
    if first.dataset == second.dataset and not np.array_equal(*rows):
        return f"they model different rows of the dataset. {same_rows}"
    is_alike = sorted(one.names) == sorted(other.names)
    names = f"they model different responses, {listed(one.names)} and {listed(other.names)}."
    if not is_alike and max(len(one.names), len(other.names)) > 1:
        return f"{names} Fit the same items."
    for block in blocks(len(one), len(one.names)):
        mine, theirs = (each.at(block)[np.argsort(each.names)] for each in (one, other))
        if not np.array_equal(mine, theirs, equal_nan=True):
            if is_alike:
                return "they model different rows, or the same rows in another order."
            return f"{names} A probability on one scale says nothing of that on another."
    if one.is_discrete != other.is_discrete:
        return "one gives each response a probability, and the other a density."
    return None


def _stacking_weights(values: Array) -> Array:
    """The mixture with the best leave-one-out score (Yao, Vehtari, Simpson and Gelman, 2018)."""
    from scipy.optimize import minimize  # slow to import

    chances = np.exp(values - values.max(axis=0))

    def loss(weights: Array) -> tuple[float, Array]:
        mixed = np.maximum(weights @ chances, 1e-300)
        return -np.log(mixed).mean(), -chances @ (1 / mixed) / len(mixed)

    count = len(values)
    best = minimize(
        loss,
        np.full(count, 1 / count),
        jac=True,
        method="SLSQP",
        bounds=[(1e-12, 1)] * count,
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
        tol=1e-13,
    ).x
    return np.asarray((best / best.sum()).round(6))


LOO = Table(
    name="loo",
    description="How well the model predicts each observation from the others.",
    row=LooRow,
    compute=loo,
    needs_data=True,
    is_quick=is_quick,
)
INFLUENCE = Table(
    name="influence",
    description="How much each row changes the fit, the most influential first.",
    row=InfluenceRow,
    compute=influence,
    options=InfluenceOptions,
    needs_data=True,
    is_quick=is_quick,
)
