"""From the covariates and the prior as a job gives them to the arrays that the sampler takes."""

from typing import NamedTuple

import numpy as np

from models.coefficient_prior import Scales, default_root
from models.probit.spec import Numbers, PriorSpec
from sampler.probit.posterior import ProbitPrior
from sampler.protocol import Array
from tabular.formula.design import INTERCEPT, Design
from tabular.messages import InputError

# On standardised covariates, beyond these the sampler's single precision would give out.
_LARGEST_MEAN = 1e4
_VARIANCE_RANGES = {"beta_variance": (1e-12, 1e24), "scale": (1e-12, 1e12)}


class Standardised(NamedTuple):
    """Covariates are centred and scaled for sampling, so that their units change nothing."""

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


def fill_prior(prior: PriorSpec, item_count: int) -> PriorSpec:
    """The identified form's default `beta_variance` stays None: it follows from the formula."""
    is_given = prior.beta_mean is not None or prior.beta_variance is not None
    defaults = PriorSpec(
        beta_mean=0,
        beta_variance=100 if prior.form == "edwards_allenby" else None,
        df=item_count + 1,
        scale=1,
        units="data" if is_given else "standardised",
    )
    return defaults.model_copy(update=prior.model_dump(exclude_none=True))


def build_prior(
    prior: PriorSpec, is_fitted: Array, design: Design | None, standard: Standardised
) -> ProbitPrior:
    """The filled-in `prior` for the fitted items, on standardised covariates."""
    terms = len(standard.from_user_units)
    transform = standard.from_user_units if prior.units == "data" else np.eye(terms)
    with np.errstate(over="ignore", invalid="ignore"):
        mean = _per_coefficient("beta_mean", _array("beta_mean", prior.beta_mean), is_fitted, terms)
        mean = mean @ transform
        if prior.beta_variance is None:
            variance = np.tile(_default_variance(design, standard), (len(mean), 1, 1))
        else:
            variance = _variance(_array("beta_variance", prior.beta_variance), is_fitted, transform)
    if not (np.abs(mean) <= _LARGEST_MEAN).all():
        raise InputError(
            f"`prior.beta_mean` is over {_LARGEST_MEAN:g} on the probit scale, where 5 is already "
            "near certainty. Check its units."
        )
    _check_covariance("beta_variance", variance)
    df, scale = _df(prior.df, len(mean)), _scale(prior.scale, is_fitted)
    return ProbitPrior(mean, variance, df, scale, is_identified=prior.form == "identified")


def _default_variance(design: Design | None, standard: Standardised) -> Array:
    if design is None:
        return np.array([[Scales().intercept ** 2]])
    # Rounded like the design, and for the same reason.
    inverse = np.linalg.inv((default_root(design) @ standard.to_user_units.T).round(9))
    variance: Array = inverse @ inverse.T
    return variance


def _array(field: str, numbers: Numbers | None) -> Array:
    try:
        return np.array(numbers, np.float64)
    except ValueError:
        raise InputError(
            f"The rows of `prior.{field}` differ in length. Make them equal."
        ) from None


def _wrong_shape(field: str, given: Array, allowed: str) -> InputError:
    shape = " × ".join(map(str, given.shape))
    return InputError(f"`prior.{field}` has the shape {shape}. Give one number, or {allowed}.")


def _per_coefficient(
    field: str, given: Array, is_fitted: Array, terms: int, or_else: str = ""
) -> Array:
    items = len(is_fitted)
    if given.shape not in [(), (items, terms), (items * terms,)]:
        raise _wrong_shape(field, given, f"{items} × {terms} (items × terms){or_else}")
    full: Array = np.resize(given, (items, terms))[is_fitted]
    return full


def _variance(given: Array, is_fitted: Array, transform: Array) -> Array:
    """One block per item, unless the prior ties the items together."""
    terms, fitted = len(transform), int(is_fitted.sum())
    size = len(is_fitted) * terms
    if given.shape != (size, size):
        or_else = f", or a covariance matrix of {size} × {size}"
        variances = _per_coefficient("beta_variance", given, is_fitted, terms, or_else)
        if variances.min() <= 0:
            raise InputError(f"`prior.beta_variance` must be above 0, not {variances.min():g}.")
        blocks: Array = transform.T @ (variances[:, :, None] * transform)
        return blocks

    kept = np.repeat(is_fitted, terms)
    covariance = _symmetric("beta_variance", given)[np.ix_(kept, kept)]
    pairs = covariance.reshape(fitted, terms, fitted, terms).swapaxes(1, 2)
    pairs = transform.T @ pairs @ transform
    is_own = np.eye(fitted, dtype=bool)
    tied: Array = pairs.swapaxes(1, 2).reshape(covariance.shape)
    return np.ascontiguousarray(tied if pairs[~is_own].any() else pairs[is_own])


def _df(df: float | None, items: int) -> float:
    if df is None or df <= items - 1:
        raise InputError(
            f"`prior.df` is {df:g}, which makes the prior improper. With {items} items it must "
            f"be above {items - 1}; the default is {items + 1}."
        )
    return float(df)


def _scale(numbers: Numbers | None, is_fitted: Array) -> Array:
    given, items = _array("scale", numbers), len(is_fitted)
    if given.shape not in [(), (items, items)]:
        raise _wrong_shape("scale", given, f"a matrix of {items} × {items} (items × items)")
    matrix = _symmetric("scale", given) if given.ndim else given * np.eye(items)
    scale: Array = matrix[np.ix_(is_fitted, is_fitted)]
    _check_covariance("scale", scale)
    return scale


def _symmetric(field: str, matrix: Array) -> Array:
    if not np.allclose(matrix, matrix.T, rtol=1e-8, atol=0):
        raise InputError(f"`prior.{field}` is not symmetric. Give a covariance matrix.")
    symmetric: Array = matrix / 2 + matrix.T / 2
    return symmetric


def _check_covariance(field: str, matrices: Array) -> None:
    variances = np.diagonal(matrices, axis1=-2, axis2=-1)
    low, high = _VARIANCE_RANGES[field]
    if not ((variances >= low) & (variances <= high)).all():
        raise InputError(
            f"`prior.{field}` must be positive, with variances between {low:g} and {high:g} on "
            "the probit scale. Check its sign and its units."
        )
    try:
        np.linalg.cholesky(matrices)
    except np.linalg.LinAlgError:
        advice = "Give a valid covariance matrix"
        if field == "beta_variance":
            advice += ", and use center() on a covariate that is millions away from 0"
        raise InputError(f"`prior.{field}` is not positive definite. {advice}.") from None
