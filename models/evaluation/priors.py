"""Priors that fight the data, and priors that decide a result.

A coefficient's posterior is compared with what the likelihood alone says (Hausman, 1978). That sees
a hard bound, which no power of the prior would move. Every other parameter is judged by how its
posterior responds to power-scaling the prior (Kallioinen and others, 2024).
"""

from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field
from scipy.special import ndtr, ndtri, stdtr

from models.evaluation.draws import blocks
from models.evaluation.linearised import has_groups, linearised
from models.evaluation.loo import is_quick, pointwise
from models.problem import Fit, mean_draw, once_per_fit
from models.table import Options, Table
from sampler.diagnostics.importance import power_sensitivity
from sampler.diagnostics.series import at_most, by_parameter
from sampler.protocol import Array
from tabular.messages import Note, listed

_FALSE_ALARMS = 0.005
_DRAWS = 400
_FEWEST_DRAWS = 100
_FEW_PARAMETERS = 20
_WINDOW = 5  # draws on each side, for a density
_LEAST_PRIOR_SHARE = 0.1  # of the precision: a weaker prior must be further off to be in conflict
_DECIDING_SHARE = 1 / 3
_LEAST_OBJECTION = 2  # how much lower the log-prior must be at the data's estimate
_LEAST_PULL = 1.5  # posterior deviations for each unit of the logarithm of the prior's power
_MONTE_CARLO_ERRORS = 4
_CLEAR_SIGN, _UNCLEAR_ESTIMATE = 0.975, 1.64


class SensitivityRow(BaseModel):
    parameter: str
    prior: float | None = Field(
        description="How fast the posterior changes as the prior is raised to a power. Under 0.05 "
        "is slight"
    )
    likelihood: float | None = Field(description="The same for the likelihood")
    diagnosis: Literal["prior_conflict", "prior_matters"] | None = Field(
        description="The note that names this parameter, if one does"
    )


def sensitivity(fit: Fit[Any], _: Options) -> pd.DataFrame:
    log_likelihood = pointwise(fit).totals
    draws = at_most(fit.pooled, len(log_likelihood))
    parts = blocks(len(draws), 8 * draws.shape[1])
    log_prior = np.concatenate([fit.problem.log_prior(draws[at].astype(float)) for at in parts])
    kept = np.isfinite(log_prior)  # rounding can put a draw just past a bound
    columns = np.flatnonzero(fit.parameters["kind"] != "group_effect")
    prior, likelihood = by_parameter(
        lambda series: np.array(
            [power_sensitivity(series, each[kept]) for each in (log_prior, log_likelihood)]
        ),
        draws[np.ix_(kept, columns)],
    )
    labels = fit.parameters["parameter"].take(columns).reset_index(drop=True)
    diagnoses = "prior_" + prior_findings(fit).set_index("parameter")["diagnosis"]
    table = pd.DataFrame({"parameter": labels, "prior": prior, "likelihood": likelihood})
    return table.assign(diagnosis=labels.map(diagnoses).astype("str"))


@once_per_fit
def prior_findings(fit: Fit[Any]) -> pd.DataFrame:
    """The parameters whose prior is in `conflict` with the data, or `matters` more than it.

    The columns are parameter, item, term, diagnosis, data_estimate and data_se. The last two are
    what the likelihood alone says, where that is known.
    """
    count = len(fit.parameters)
    conflicts, matters = np.zeros((2, count), bool)
    estimate, error, freedom = _data_alone(fit)
    if len(fit.pooled) >= _FEWEST_DRAWS:
        if (known := np.flatnonzero(np.isfinite(estimate))).size:
            found = _against_data(fit, known, estimate[known], error[known], freedom[known])
            conflicts[known], matters[known] = found
        if has_groups(fit):  # the estimates hold the effects fixed, so they stop short
            estimate[:] = error[:] = np.nan
        others = np.flatnonzero(np.isnan(estimate) & (fit.parameters["kind"] != "group_effect"))
        if others.size:
            is_pulled, is_decided = _by_power_scaling(fit, others)
            conflicts[others] |= is_pulled
            matters[others] |= is_decided
    table = fit.parameters[["parameter", "item", "term"]].assign(
        diagnosis=np.where(conflicts, "conflict", "matters"), data_estimate=estimate, data_se=error
    )
    return table[conflicts | matters].reset_index(drop=True)


def _data_alone(fit: Fit[Any]) -> Array:
    """Each parameter's estimate without the prior, its standard error, and degrees of freedom."""
    found = np.full((3, len(fit.parameters)), np.nan)
    if (model := linearised(fit)) is None:
        return found
    centre, freedom = mean_draw(fit), np.full(len(model.columns), np.inf)
    scale = np.ones(len(model.columns))
    if not fit.problem.observed.is_discrete and model.freedom.min() > 0:
        # A prior that holds a coefficient back inflates sigma, which would hide the conflict.
        freedom = model.freedom
        scale = np.sqrt((model.unexplained(model.pearson) ** 2).sum(axis=1) / freedom)
        sigmas = np.flatnonzero(fit.parameters["kind"] == "sigma")
        if len(sigmas) == len(scale) and not has_groups(fit):
            sigma = centre[sigmas]
            found[:, sigmas] = sigma * scale, sigma / np.sqrt(2 * freedom), freedom
    spread = np.linalg.solve(model.triangle.mT, model.root)
    steps = np.vecmat(np.vecmat(model.pearson, model.basis), spread)
    found[0, model.columns] = centre[model.columns] + steps
    found[1, model.columns] = scale[:, None] * np.linalg.norm(spread, axis=1)
    found[2, model.columns] = freedom[:, None]
    return found


@np.errstate(all="ignore")
def _against_data(
    fit: Fit[Any], columns: Array, estimate: Array, error: Array, freedom: Array
) -> tuple[Array, Array]:
    """Each suspicion is put to the prior itself, so that a flat one is never blamed."""
    model, centre = linearised(fit), mean_draw(fit)
    assert model is not None
    draws = at_most(fit.pooled, 5 * _DRAWS)[:, columns]
    mean, sd = centre[columns], draws.std(axis=0, dtype=float)

    def fall(is_suspect: Array, values: Array) -> Array:
        """How much lower the log-prior is with each suspect alone moved to its value."""
        falls = np.zeros(len(columns))
        for start in range(0, is_suspect.sum(), _DRAWS):
            at = np.flatnonzero(is_suspect)[start : start + _DRAWS]
            points = np.tile(centre, (1 + len(at), 1))
            points[1 + np.arange(len(at)), columns[at]] = values[at]
            densities = fit.problem.log_prior(points)
            falls[at] = densities[0] - densities[1:]
        return falls

    gap = np.abs(estimate - mean) / np.sqrt(
        np.fmax(error**2 - sd**2, _LEAST_PRIOR_SHARE * error**2)
    )
    chance = 2 * np.where(np.isfinite(freedom), stdtr(freedom, -gap), ndtr(-gap))
    conflicts = fall(chance * len(columns) < _FALSE_ALARMS, estimate) >= _LEAST_OBJECTION

    error = error * np.sqrt(len(model.positions) / len(fit.problem.observed))  # from all the rows
    has_sign = np.abs(np.sign(draws).mean(axis=0)) >= 2 * _CLEAR_SIGN - 1
    has_sign &= np.isin(columns, model.columns)
    is_sign_from_prior = has_sign & (np.sign(mean) * estimate < _UNCLEAR_ESTIMATE * error)
    suspects = (sd**2 < (1 - _DECIDING_SHARE) * error**2) | is_sign_from_prior
    # For a normal prior, this is its share of the posterior precision. Near a bound it is infinite.
    curvature = (fall(suspects, mean - 2.5 * sd) + fall(suspects, mean + 2.5 * sd)) / 2.5**2
    return conflicts, curvature >= _DECIDING_SHARE / 2


def _by_power_scaling(fit: Fit[Any], columns: Array) -> tuple[Array, Array]:
    """Raising the prior to a power moves the mean of any f at the rate Cov(f, log-prior).

    For a parameter's normal scores z, the rate of z is the prior's pull, and that of −z² is its
    share of the precision.
    """
    # Among few parameters the log-prior is cheap, and more draws leave less noise to allow for.
    draws = at_most(fit.pooled, _DRAWS * (5 if len(columns) <= _FEW_PARAMETERS else 1))
    densities = fit.problem.log_prior(draws.astype(float))
    is_finite = np.isfinite(densities)
    draws, densities = draws[is_finite], densities[is_finite]
    if len(draws) < _FEWEST_DRAWS or np.ptp(densities) == 0:
        return np.zeros(len(columns), bool), np.zeros(len(columns), bool)
    count = len(draws)
    ordered = (densities - densities.mean())[np.argsort(draws[:, columns].T, axis=1)]
    scores = ndtri((np.arange(count) + 0.5) / count)
    pull, share = ordered @ scores / count, -ordered @ scores**2 / count
    noise = _MONTE_CARLO_ERRORS * densities.std() / np.sqrt(count)
    # A prior has more than all of the precision only if the likelihood pushes outwards.
    is_strained = (np.abs(pull) > _LEAST_PULL + noise) | (share > 1 + np.sqrt(2) * noise)
    # A long-tailed prior looks strained all by itself, but then the posterior has its shape.
    is_opposed = np.abs(_own_pull(draws[:, columns].T, scores) - pull) > _LEAST_PULL / 2
    return is_strained & is_opposed, is_strained | (share > _DECIDING_SHARE + np.sqrt(2) * noise)


def _own_pull(series: Array, scores: Array) -> Array:
    """Cov(z, log-posterior) for each row, with its density taken from its draws' spacing."""
    padded = np.pad(np.sort(series).astype(float), [(0, 0), (_WINDOW, _WINDOW)], mode="edge")
    spacings = np.maximum(padded[:, 2 * _WINDOW :] - padded[:, : -2 * _WINDOW], 1e-300)
    return np.asarray(-np.log(spacings) @ scores / len(scores))


def prior_notes(fit: Fit[Any]) -> list[Note]:
    findings, notes = prior_findings(fit), []
    is_conflict = findings["diagnosis"] == "conflict"
    if len(conflicts := findings[is_conflict]):
        message = f"The prior and the data disagree about {listed(list(conflicts['parameter']))}."
        if len(known := conflicts.dropna(subset="data_estimate")):
            first = known.iloc[0]
            message += (
                f" To a first approximation, the data alone puts {first['parameter']!r} near "
                f"{first['data_estimate']:.2g}, with a standard error of {first['data_se']:.2g}."
            )
        message += " Check the prior's units and bounds, or widen it."
        notes.append(Note(code="prior_conflict", message=message))
    if len(decided := findings[~is_conflict]):
        message = (
            f"The prior does much to decide {listed(list(decided['parameter']))}: the data alone "
            "would leave the size or the sign open. Another prior would give another answer."
        )
        notes.append(Note(code="prior_matters", message=message))
    return notes


SENSITIVITY = Table(
    name="sensitivity",
    description="How much each parameter's posterior depends on the prior, and on the data.",
    row=SensitivityRow,
    compute=sensitivity,
    needs_data=True,
    is_quick=is_quick,
)
