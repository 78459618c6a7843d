"""The collapsed move's metric: each item's posterior curvature, on standardised residuals."""

import numpy as np

from sampler.compiled.lanes import WIDTH
from sampler.probit.chain import Chain, Model, residual_chunks
from sampler.probit.likelihood import to_root_curvature
from sampler.probit.separation_move import Separation
from sampler.protocol import Array


def measure_curvature(model: Model, chain: Chain, separations: list[Separation]) -> Array:
    """(items, items + terms, items + terms): minus the Hessian of each item's log-posterior."""
    items, terms = chain.coefficients.shape
    scales = np.diag(chain.precision)[:, None] ** -0.5
    positions = np.hstack([-scales * chain.precision, chain.coefficients / scales])
    np.fill_diagonal(positions, 0)
    curvature = np.zeros(chain.metric.shape)
    # These directions have a move of their own. Left soft, they would send trajectories into walls.
    for item, direction, squares in separations:
        curvature[item, items:, items:] += 0.25 * squares * np.outer(direction, direction)
    for tiles, columns in residual_chunks(chain):
        for item, weights in enumerate((positions @ columns).astype(np.float32)):
            to_root_curvature(weights.reshape(-1, WIDTH), model.signs[item, tiles])
            weighted = columns * weights.astype(np.float64)
            curvature[item] += weighted @ weighted.T
    if model.is_identified:
        for matrix, position in zip(curvature, positions, strict=True):
            _to_reported_coefficients(matrix, position, chain.covariance)
    curvature[:, :items, :items] += model.scale
    curvature[:, items:, items:] += model.beta_precision * (
        1 if model.is_identified else scales[:, None] ** 2
    )
    units = np.concatenate([np.diag(chain.covariance) ** -0.5, np.ones(terms)])
    curvature *= np.outer(units, units)
    return curvature


def _to_reported_coefficients(curvature: Array, position: Array, covariance: Array) -> None:
    """Change a curvature in the position, in place, to one in the collapsed move's point."""
    theta, gamma = np.split(position, [len(covariance)])
    variance = 1 + theta @ covariance @ theta
    gamma_by_theta = np.outer(gamma, covariance @ theta) / variance
    for side in curvature, curvature.T:
        by_theta, by_gamma = np.split(side, [len(theta)], axis=1)
        by_theta += by_gamma @ gamma_by_theta
        by_gamma *= np.sqrt(variance)


def set_metric(chain: Chain, curvature: Array) -> None:
    for item, matrix in enumerate(curvature.copy()):
        matrix[item] = matrix[:, item] = 0
        matrix[item, item] = 1
        chain.metric[item] = np.linalg.inv(np.linalg.cholesky(matrix)).T
