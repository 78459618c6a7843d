"""Whether data and priors together give a posterior that integrates to one."""

import math
from collections.abc import Sequence

import numpy as np

from models.regression.parameters import Parameters
from models.regression.separation import margins, outcomes, separating_direction
from sampler.generalised.model import GroupTerm, Model
from sampler.protocol import Array
from sampler.regression.prior import TOLERANCE, Prior
from sampler.regression.reduction import triangle
from tabular.messages import InputError, Note, listed

_LARGEST = 1e60


def check_linear(upper: Array, rows: int, priors: Sequence[Prior], names: list[str]) -> list[Note]:
    """Refuse an improper posterior of normal errors.

    `upper` is the triangle of [X y]. `names` are the terms, then the response.
    """
    check_magnitudes(upper, names)
    unit, lengths = _of_unit_length(upper)
    *coefficients, sigma = priors
    vague = [index for index, prior in enumerate(coefficients) if not prior.is_proper]
    vague_names = [names[index] for index in vague]
    # As sigma grows its marginal falls like sigma^-(spare + 1).
    spare = rows - sum(1 + priors[index].tail_power for index in vague) - sigma.tail_power - 1
    if rows < len(vague) or spare < TOLERANCE:
        raise InputError(
            f"The posterior is improper: {rows:,} rows are too few for the flat or improper priors "
            f"on {listed(vague_names if sigma.is_proper else [*vague_names, 'sigma'])}. "
            "Give these proper priors, such as normal(0, 10) and half_normal(10) for sigma, "
            "or use fewer terms."
        )
    _check_collinearity(unit[:, vague], rows, vague_names)
    _check_exact_fit(unit, lengths, rows, priors, names)
    message = (
        "There are so few rows for these priors that some posterior means or standard deviations "
        "are infinite. Read the medians and intervals."
    )
    return [Note(code="heavy_tails", message=message)] if vague and spare < 2 + TOLERANCE else []


def check_generalised(model: Model, parameters: Parameters, in_joint: Array, rows: Array) -> None:
    """Refuse what makes a family's or a group term's posterior improper.

    `rows` are the positions in the data of the model's rows.
    """
    labels, kinds = parameters.labels, parameters.kinds
    vague = [at for at, each in enumerate(model.priors) if not (each.is_proper or at in in_joint)]
    for label in (labels[at] for at in vague if kinds[at] in ("nu", "shape")):
        raise InputError(
            f"The posterior is improper: the data cannot rule out an endless {label!r}, "
            "and nor does its prior. Give it a proper prior, or an `upper` bound."
        )
    vague = [at for at in vague if kinds[at] != "sigma"]
    if "sigma" in kinds:
        _check_collapse(model, model.priors[parameters.own])
    elif vague:
        _check_separation(model, np.array(vague), [labels[at] for at in vague], rows)
    for group, columns in zip(model.groups, parameters.groups, strict=True):
        for at, label in enumerate(labels[columns.sds]):
            _check_sd(model, group, at, vague, label)


def _check_separation(model: Model, vague: Array, names: list[str], rows: Array) -> None:
    matrix, owners = margins(model, vague)
    priors = [model.priors[at] for at in vague]
    # A bound leaves only the other side open.
    sides = [float(each.lower > -np.inf) - float(each.upper < np.inf) for each in priors]
    bounds = np.diag(sides * np.abs(matrix).max(axis=0))
    root = triangle(matrix[:, :-1], matrix[:, -1])
    _check_collinearity(_of_unit_length(root)[0], len(matrix), names)
    direction = separating_direction(np.vstack([matrix, bounds]) if any(sides) else matrix, root)
    if direction is not None:
        shares = np.abs(direction) * np.linalg.norm(root, axis=0)
        culprits = [names[at] for at in np.flatnonzero(shares > 1e-6 * shares.max())]
        predicted = np.unique(rows[owners[(gains := matrix @ direction) > 1e-6 * gains.max()]])
        raise InputError(
            f"The posterior is improper: under a flat or improper prior, {listed(culprits)} can "
            f"predict {len(predicted):,} of the rows perfectly (separation), the first "
            f"being data row {predicted[0] + 1}. "
            "Leave the default prior in place, or give one such as normal(0, 2.5)."
        )


def _check_collapse(model: Model, own: Sequence[Prior]) -> None:
    """Sigma may collapse to zero if a group term fits every row, or heavy tails most of them."""
    sigma, *nu = own
    values = model.response - (0 if model.offset is None else model.offset)
    counts = np.ones(len(values)) if model.counts is None else model.counts
    ties = np.bincount(np.unique(values, return_inverse=True)[1], counts).max() if nu else 0
    # Below a nu of 1 a few ties would do, but only where the data rule such a nu out.
    spare = [ties - 1 - max(nu[0].lower, 1) * (counts.sum() - ties)] if ties > 1 else []
    spare += [
        counts.sum() - group.level_count
        for group in model.groups
        if (group.design == 1).all(0).any() and _is_spanned(values, group, np.ones(len(values)))
    ]
    if spare and max(spare) > sigma.power_at_zero + 1 - TOLERANCE:
        raise InputError(
            "The posterior is improper: the response has one value in most rows, or within each "
            "group, and the prior on sigma lets it collapse to zero. Choose another family, or "
            "give 'sigma' a positive `lower` bound."
        )


def _check_sd(model: Model, group: GroupTerm, effect: int, vague: list[int], label: str) -> None:
    """As an sd grows, the likelihood loses a power of it for each level whose effect is bounded.

    It wins one back for each vague coefficient, or the cut-points, that could do the levels' work.
    """
    prior, values = group.sd_priors[effect], group.design[:, effect]
    if prior.is_proper:
        return
    above, below = outcomes(model)
    floored = group.levels[np.where(values > 0, above, below) & (values != 0)]
    capped = group.levels[np.where(values > 0, below, above) & (values != 0)]
    slopes = [at for at in vague if at < model.design.shape[1]]
    won = sum(_is_spanned(model.design[:, at], group, values) for at in slopes) + (slopes != vague)
    if len(np.intersect1d(floored, capped)) - won < prior.tail_power + 1 + TOLERANCE:
        raise InputError(
            f"The posterior is improper: too few levels tell of {label!r} for its flat or "
            "improper prior. Give it a proper prior, such as half_student_t(3, 2.5)."
        )


def _is_spanned(column: Array, group: GroupTerm, values: Array) -> bool:
    """Whether the column is, within each level, a multiple of `values`."""
    squares = np.bincount(group.levels, values**2)
    slopes = np.bincount(group.levels, column * values) / np.where(squares > 0, squares, 1)
    residuals = column - slopes[group.levels] * values
    return bool(np.abs(residuals).max() <= 1e-12 * np.abs(column).max())


def refuse_response_as_term(response: str, terms: list[str]) -> None:
    if response in terms:
        raise InputError(
            f"The response, {response!r}, is on both sides of '~'. Leave it out of the terms."
        )


def _rounding(rows: int) -> float:
    """The relative error that QR may leave. NIST's Filip, of full rank, stands clear at 2e-10."""
    return 1e-15 * (10 + math.sqrt(rows))


def _of_unit_length(upper: Array) -> tuple[Array, Array]:
    lengths = np.linalg.norm(upper, axis=0)
    lengths[lengths == 0] = 1
    return upper / lengths, lengths


def check_magnitudes(matrix: Array, names: list[str]) -> None:
    for name, size in zip(names, np.maximum(matrix.max(axis=0), -matrix.min(axis=0)), strict=True):
        if size != 0 and not 1 / _LARGEST < size < _LARGEST:
            raise InputError(
                f"The values of {name!r} are too {'small' if size < 1 else 'large'} to compute "
                "with. Change their units."
            )


def _check_collinearity(unit: Array, rows: int, names: list[str]) -> None:
    _, values, directions = np.linalg.svd(unit, full_matrices=False)
    involved = np.linalg.norm(directions[values < 10 * _rounding(rows)], axis=0) > 1e-6
    if involved.any():
        culprits = [names[index] for index in np.flatnonzero(involved)]
        fault = "are collinear" if len(culprits) > 1 else "is zero in every row"
        raise InputError(
            f"The posterior is improper: {listed(culprits)} {fault}, under a flat or improper "
            "prior. Leave out a term, or give a proper prior, such as normal(0, 10)."
        )


def _check_exact_fit(
    unit: Array, lengths: Array, rows: int, priors: Sequence[Prior], names: list[str]
) -> None:
    *coefficients, sigma = priors
    solution, _, rank, _ = np.linalg.lstsq(unit[:, :-1], unit[:, -1], rcond=10 * _rounding(rows))
    rounding = _rounding(rows) * (1 + np.abs(solution).sum())
    if np.linalg.norm(unit[:, :-1] @ solution - unit[:, -1]) > rounding:
        return
    # With nothing left over, the likelihood of a small sigma is sigma^-(rows - rank).
    if sigma.power_at_zero - (rows - rank) > TOLERANCE - 1:
        return
    lower, upper = np.array([(prior.lower, prior.upper) for prior in coefficients]).T
    units = lengths[-1] / lengths[:-1]
    is_ruled_out = ((solution + 1e-8) * units < lower) | ((solution - 1e-8) * units > upper)
    if rank == len(coefficients) and is_ruled_out.any():
        return
    refuse_response_as_term(names[-1], names[:-1])
    cause, example = (
        ("there are no more rows than coefficients, so ", "a proper prior, such as half_normal(10)")
        if rows == rank
        else ("", "a prior with a positive `lower` bound, or one such as inverse_gamma(2, 1)")
    )
    raise InputError(
        f"The posterior is improper: {cause}the formula fits the response exactly, "
        f"and the prior on sigma lets it collapse to zero. Give 'sigma' {example}."
    )
