"""Covariates are centred and scaled for sampling, so that their units don't change the answer."""

from typing import NamedTuple

import numpy as np

from sampler.protocol import Array
from tabular.formula.design import INTERCEPT
from tabular.messages import InputError


class Standardised(NamedTuple):
    design: Array  # (respondents, terms)
    to_user_units: Array  # coefficients on `design` @ this = coefficients on the covariates
    from_user_units: Array  # its inverse


def standardise(covariates: Array, terms: list[str]) -> Standardised:
    """Without an intercept to take up the shift, centring would change the model: only scale."""
    has_intercept = terms[0] == INTERCEPT and bool((covariates[:, 0] == 1).all())
    with np.errstate(over="ignore", invalid="ignore"):
        centres = covariates.mean(axis=0) * has_intercept
        centres[0] = 0
        design = np.ascontiguousarray(covariates - centres)
        scales = np.sqrt(np.einsum("ik,ik->k", design, design) / len(design))
    for term, centre, scale in zip(terms, centres, scales, strict=True):
        _check_spread(term, centre, scale)
    design /= scales
    # Other units differ in the last bits, which would send the same seed's chains elsewhere.
    design.round(9, out=design)

    to_user_units, from_user_units = np.diag(1 / scales), np.diag(scales)
    to_user_units[:, 0] -= centres / scales
    from_user_units[:, 0] += centres
    return Standardised(design, to_user_units, from_user_units)


def _check_spread(term: str, centre: float, scale: float) -> None:
    if np.isfinite(scale) and scale <= 1e-13 * abs(centre):
        raise InputError(
            f"The term {term!r} is the same for every respondent in the fit, so its effect "
            "cannot be estimated. Remove it from `covariates`."
        )
    # Draws are kept in single precision, whose range the coefficient's square must fit.
    if not 1e-15 < scale < 1e15:
        raise InputError(f"The term {term!r} has a spread of {scale:.3g}. Give it in other units.")
