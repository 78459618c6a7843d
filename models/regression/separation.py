"""Whether the likelihood of a discrete response never falls along some direction.

Such a direction predicts some rows perfectly and the others no worse, so that under a flat prior
the posterior is improper. It is found by linear programming (Konis 2007).
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from sampler.generalised.model import Model
from sampler.protocol import Array

_BATCH = 2000
_TOLERANCE = 1e-7


class Margins(NamedTuple):
    """The likelihood does not fall along a direction d if `matrix @ d` is nowhere negative."""

    matrix: Array  # (margins, parameters)
    rows: Array  # the row that each margin belongs to


def outcomes(model: Model) -> tuple[Array, Array]:
    """Which rows lose by a linear predictor that falls for ever, and which by one that rises."""
    values = model.response
    if model.family in ("gaussian", "student_t"):
        return np.ones(len(values), bool), np.ones(len(values), bool)
    tops = {"bernoulli": 1, "binomial": model.trials, "ordinal": _cuts(model)}
    return values > 0, values < tops.get(model.family, np.inf)


def _cuts(model: Model) -> int:
    return len(model.priors) - model.design.shape[1] if model.family == "ordinal" else 0


def margins(model: Model, positions: Array) -> Margins:
    """For the coefficients and cut-points at these positions."""
    count = model.design.shape[1]
    above, below = map(np.flatnonzero, outcomes(model))
    rows = np.r_[above, below]
    signs = np.r_[np.ones(len(above)), -np.ones(len(below))][:, None]
    cut = count + model.response[rows, None] - (signs > 0)
    slopes = model.design[np.ix_(rows, positions[positions < count])]
    matrix = np.hstack([slopes, -1.0 * (cut == positions[positions >= count])])
    matrix *= signs
    return Margins(matrix, rows)


def separating_direction(matrix: Array, root: Array) -> Array | None:
    """A d for which `matrix @ d` is nowhere negative and somewhere positive, if there is one.

    `root` is the triangle of the matrix's QR, and of full rank. The programme starts from a few
    margins, and takes in more only as its answer breaks them.
    """
    from scipy.optimize import linprog

    inverse = linalg.solve_triangular(root, np.eye(len(root))) * np.sqrt(len(matrix))
    gains = matrix.mean(axis=0) @ inverse
    taken = np.arange(0, len(matrix), 1 + len(matrix) // _BATCH)
    while True:
        kept = matrix[taken] @ inverse
        best = linprog(-gains, A_ub=-kept, b_ub=np.zeros(len(kept)), bounds=(-1, 1))
        direction: Array = inverse @ best.x
        values = matrix @ direction
        if values.max() < 1e4 * _TOLERANCE:
            return None
        broken = np.setdiff1d(np.flatnonzero(values < -_TOLERANCE), taken)
        if not len(broken):
            return direction
        taken = np.r_[taken, broken[np.argsort(values[broken])[:_BATCH]]]
