"""The priors of the parameters that the user leaves alone."""

import numpy as np

from models.coefficient_prior import Scales, default_root, typical_change
from models.regression.parameters import Parameters
from models.regression.response import Response
from models.regression.spec import PriorSpec, RegressionSpec
from sampler.generalised.model import JointNormal
from sampler.protocol import Array
from tabular.formula.design import Design

_SD_SCALE = 2.5
# For each link: a factor on all of the default coefficient prior, and that prior's own scales.
_SCALES = {"probit": (1.0, Scales()), "logit": (1.7, Scales()), "log": (2.5, Scales(1.0, 1.0))}


def default_specs(
    spec: RegressionSpec, design: Design, response: Response, parameters: Parameters
) -> dict[str, str | PriorSpec]:
    """By key. Coefficients and cut-points that get none here have `joint_default`."""
    if spec.is_linear(design):
        return {"*": "flat", "sigma": "jeffreys"}
    has_units = spec.link == "identity"
    scale = float(response.values.std(ddof=1)) if has_units else _SD_SCALE
    own: dict[str, str | PriorSpec] = {
        "sigma": _half_t(scale),  # under `jeffreys`, groups of one row would let it collapse
        "nu": PriorSpec(dist="gamma(2, 0.1)", lower=1),
        "shape": "inverse_gamma(0.4, 0.3)",
    }
    specs: dict[str, str | PriorSpec] = {"*": "flat"} if has_units else {}
    specs |= {name: own[name] for name in parameters.labels[parameters.own] if name in own}
    for term, columns in zip(design.group_terms, parameters.groups, strict=True):
        for label, values in zip(parameters.labels[columns.sds], term.matrix.T, strict=True):
            specs[label] = _half_t(scale / typical_change(values))
    return specs | ({"cor": "lkj(1)"} if "group_correlation" in parameters.kinds else {})


def _half_t(scale: float) -> str:
    return f"half_student_t(3, {scale:.3g})"


def joint_default(
    link: str, design: Design, response: Response, parameters: Parameters, is_default: Array
) -> JointNormal | None:
    """The default coefficient prior, for those coefficients and cut-points that `is_default` marks.

    Slopes keep their marginal prior when others are taken out. The intercept, and each cut-point,
    keeps its prior at the covariates' means, whatever priors the slopes have.
    """
    if not is_default.any():
        return None
    factor, scales = _SCALES[link]
    root, count = default_root(design, scales) / factor, len(parameters.terms)
    centre = _centre(link, design, response)
    if not design.has_intercept:
        constant = np.linalg.lstsq(design.matrix, np.full(len(design.matrix), centre))[0]
        rows = _marginal(root, is_default)
        return JointNormal(rows, rows @ constant)
    if count == len(design.terms):
        levels, slopes = root[:1], slice(1, None)
        is_level_default = is_default[:1]
    else:  # a cut-point is an intercept with its sign turned
        is_level_default, slopes = is_default[count:], slice(0, count)
        cuts = len(is_level_default)
        levels = np.hstack([np.tile(root[0, 1:], (cuts, 1)), -root[0, 0] * np.eye(cuts)])
    marginal = _marginal(root[1:, 1:], is_default[slopes])
    rows = np.zeros((len(marginal), len(is_default)))
    rows[:, slopes] = marginal
    shifts = np.r_[np.full(is_level_default.sum(), root[0, 0] * centre), np.zeros(len(rows))]
    return JointNormal(np.vstack([levels[is_level_default], rows]), shifts)


def _centre(link: str, design: Design, response: Response) -> float:
    """Where the linear predictor is expected, without its offset."""
    offset = design.offset.values(design.columns) if design.offset else np.zeros(1)
    if link != "log":
        return -float(offset.mean())
    log_exposure = np.logaddexp.reduce(offset) - np.log(len(offset))
    return float(np.log(response.values.mean()) - log_exposure)


def _marginal(root: Array, is_kept: Array) -> Array:
    """The rows of a normal's root that are left once the other values are integrated out."""
    order, dropped = np.argsort(is_kept, kind="stable"), int((~is_kept).sum())
    rows = np.zeros((len(order) - dropped, len(order)))
    rows[:, order] = np.asarray(np.linalg.qr(root[:, order], mode="r"))[dropped:]
    return rows
