"""From any number of rows to a small triangle, and from that to what the chains must explore.

Coefficients with a flat or normal prior are integrated out, and drawn exactly after each sweep.
The others are called free. XᵀX is never formed.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from sampler.protocol import Array, SamplingError
from sampler.regression.prior import Prior

_BLOCK_CELLS = 2**16


class Likelihood(NamedTuple):
    """With e = response − free · columns, and v = σ² + spreads²:

    log L = −power·log σ − ½ Σ e²/v − ½ Σ log v, the last sum over the first `normals` rows.
    """

    columns: Array  # (free, rows)
    response: Array  # (rows,)
    spreads: Array  # (rows,): what the normal priors add to each row's sd
    normals: int
    power: float


class Conjugate(NamedTuple):
    """What is needed to draw the integrated coefficients, in the order flat, normal, free."""

    flat_rows: Array  # (flats, coefficients + 1): the top of the triangle
    means: Array  # (normals,)
    basis: Array  # (normals, normals): from independent standard priors to coefficients
    order: Array  # (coefficients,): each one's column in the design


def triangle(matrix: Array, response: Array) -> Array:
    """The square R of [X y] = QR, taken in blocks of rows so that X is never copied."""
    width = matrix.shape[1] + 1
    height = max(_BLOCK_CELLS // width, 4 * width)
    upper = np.zeros((0, width))
    for start in range(0, len(matrix), height):
        block = np.column_stack([matrix[start : start + height], response[start : start + height]])
        upper = np.asarray(np.linalg.qr(np.vstack([upper, block]), mode="r"))
    return np.pad(upper, [(0, width - len(upper)), (0, 0)])


def collapse(upper: Array, rows: int, priors: Sequence[Prior]) -> tuple[Likelihood, Conjugate]:
    flat = [index for index, prior in enumerate(priors) if prior.is_flat]
    normal = {index: prior.normal for index, prior in enumerate(priors) if prior.normal}
    free = sorted(set(range(len(priors))) - {*flat, *normal})
    order = np.array([*flat, *normal, *free])
    flat_rows, rest = np.split(np.linalg.qr(upper[:, [*order, -1]], mode="r"), [len(flat)])
    normal_columns, free_columns = np.split(rest[:, len(flat) : -1], [len(normal)], axis=1)
    means, scales = np.array(list(normal.values())).reshape(-1, 2).T
    left, spreads, right = _graded_svd(normal_columns * scales)
    likelihood = Likelihood(
        columns=np.ascontiguousarray(free_columns.T @ left),
        response=(rest[:, -1] - normal_columns @ means) @ left,
        spreads=np.pad(spreads, (0, len(rest) - len(normal))),
        normals=len(normal),
        power=float(rows - len(flat) - len(normal)),
    )
    basis = np.ascontiguousarray(scales[:, None] * right)
    return likelihood, Conjugate(flat_rows.copy(), means.copy(), basis, order)


def _graded_svd(matrix: Array) -> tuple[Array, Array, Array]:
    """A full SVD by Jacobi's method, which stays accurate however the columns are scaled."""
    rows, columns = matrix.shape
    if not matrix.any():
        return np.eye(rows), np.zeros(columns), np.eye(columns)
    values, left, right, work, _, failure = lapack.dgejsv(
        matrix, joba=0, jobu=1, jobv=0, jobr=0, jobp=0, lwork=8 * rows * (rows + 8)
    )
    if failure:
        raise SamplingError("The normal priors' scales are too extreme for the data. Rescale them.")
    return left, values * work[0] / work[1], right
