"""Whether data and priors together give a posterior that integrates to one."""

import math
from collections.abc import Sequence

import numpy as np

from sampler.protocol import Array
from sampler.regression.prior import TOLERANCE, Prior
from tabular.messages import InputError, Note, listed

_LARGEST = 1e60


def check_posterior(
    triangle: Array, rows: int, priors: Sequence[Prior], names: list[str]
) -> list[Note]:
    """Refuse an improper posterior. `names` are the terms, then the response."""
    _check_magnitudes(triangle, names)
    lengths = np.linalg.norm(triangle, axis=0)
    lengths[lengths == 0] = 1
    unit = triangle / lengths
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


def refuse_response_as_term(response: str, terms: list[str]) -> None:
    if response in terms:
        raise InputError(
            f"The response, {response!r}, is on both sides of '~'. Leave it out of the terms."
        )


def _rounding(rows: int) -> float:
    """The relative error that QR may leave. NIST's Filip, of full rank, stands clear at 2e-10."""
    return 1e-15 * (10 + math.sqrt(rows))


def _check_magnitudes(triangle: Array, names: list[str]) -> None:
    for name, size in zip(names, np.abs(triangle).max(axis=0), strict=True):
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
