"""Hamiltonian Monte Carlo (Neal 2011) on one item's position, with its latents integrated out.

The integrator is leapfrog with kicks of tan(h/2) and drifts of sin(h). On a normal target that
matches the metric it is an exact rotation by h, wherever the mode is, so few steps go a long way.

The trajectory runs through points. Under the identified prior a point is (θ, γ/√(1 + θᵀΣθ)), which
holds the coefficients as reported and has a normal prior. Otherwise it is the position itself.
"""

import math
from typing import NamedTuple

import numpy as np

from sampler.compiled.jit import kernel, vector_kernel
from sampler.probit.conditional import RowPrior, dot, marginal_sd, multiply, tile_weights
from sampler.probit.likelihood import add_rough_score, fit_and_score, log_likelihood
from sampler.protocol import Array


class Target(NamedTuple):
    """The posterior of one item's position, given its scale and all the other items."""

    tiles: Array
    rough_residuals: Array  # empty if it is not to be used
    signs: Array
    coefficients: Array
    prior: RowPrior
    scale: float


@kernel
def _log_prior(prior: RowPrior, scale: float, point: Array, gradient: Array) -> float:
    """Also sets `gradient`."""
    items, unit = len(prior.scale), 1.0 if prior.is_identified else scale
    multiply(prior.scale, point, gradient)
    multiply(prior.precision, point[items:], gradient[items:])
    total = 0.0
    for index in range(len(point)):
        if index < items:
            shift, pull = prior.scale[prior.item, index] / scale, gradient[index]
        else:
            shift, pull = prior.shift[index - items] * unit, gradient[index] * unit * unit
        gradient[index] = shift - pull
        total += point[index] * (shift - pull / 2)
    return total


@kernel
def _convert(
    prior: RowPrior, source: Array, result: Array, covariances: Array, power: int
) -> float:
    """A point to a position if `power` is 1, and back if it is −1. Returns the factor on γ."""
    factor = marginal_sd(prior, source, covariances) ** power if prior.is_identified else 1.0
    for index in range(len(source)):
        result[index] = source[index] * (1.0 if index < len(covariances) else factor)
    return factor


@kernel
def _add_chain_rule(
    score: Array, point: Array, covariances: Array, sd: float, gradient: Array
) -> None:
    """Add a gradient in the position to one in the point."""
    items = len(covariances)
    through_sd = dot(score[items:], point[items:]) / sd
    for item in range(items):
        gradient[item] += score[item] + through_sd * covariances[item]
    for index in range(items, len(point)):
        gradient[index] += score[index] * sd


@kernel
def _add_score(coefficients: Array, score: Array, gradient: Array) -> None:
    """Add a gradient in the tile weights to one in the position."""
    items, terms = coefficients.shape
    for index in range(len(score)):
        gradient[index] += score[index]
    for term in range(terms):
        for item in range(items):
            gradient[item] -= coefficients[item, term] * score[items + term]


@kernel
def _kick(momentum: Array, size: float, root: Array, units: Array, gradient: Array) -> None:
    for row in range(len(root)):
        force = size * units[row] * gradient[row]
        for column in range(len(root)):
            momentum[column] += force * root[row, column]


@vector_kernel
def _drift(point: Array, size: float, root: Array, units: Array, momentum: Array) -> None:
    for row in range(len(root)):
        velocity = 0.0
        for column in range(len(root)):
            velocity += root[row, column] * momentum[column]
        point[row] += size * units[row] * velocity


@kernel
def move_position(
    generator: np.random.Generator,
    target: Target,
    position: Array,
    metric: tuple[Array, Array],
    steps: int,
    angle: float,
    fits: tuple[Array, Array],
) -> tuple[Array, float]:
    """A proposal, and the probability of accepting it: NaN if the trajectory overflowed.

    `fits` gets the fit before and after. `metric` is a root of the inverse curvature, and the
    units by which its rows are multiplied.
    """
    root, units = metric
    tiles, rough_residuals, signs, coefficients, prior, scale = target
    size = len(position)
    point, proposal, momentum = np.empty(size), np.empty(size), np.empty(size)
    score, gradient = np.empty(size), np.empty(size)
    covariances = np.zeros(len(coefficients))
    _convert(prior, position, point, covariances, -1)
    for index in range(len(momentum)):
        momentum[index] = generator.standard_normal()
    log_ratio = dot(momentum, momentum) / 2
    for step in range(steps + 1):
        # Only the ends enter the accept test. Between them any deterministic force will do.
        is_end = step == 0 or step == steps
        fit = fits[min(step, 1)]
        log_prior = _log_prior(prior, scale, point, gradient)
        sd = _convert(prior, point, proposal, covariances, 1)
        score.fill(0)
        if is_end or len(rough_residuals) == 0:
            weights = tile_weights(coefficients, proposal)
            _add_score(coefficients, fit_and_score(tiles, signs, weights, fit), score)
        else:
            add_rough_score(tiles, rough_residuals, signs, proposal, score)
        _add_chain_rule(score, point, covariances, sd, gradient)
        if is_end:
            log_ratio += (1 if step else -1) * (log_prior + log_likelihood(signs, fit))
        _kick(momentum, (1 if is_end else 2) * math.tan(angle / 2), root, units, gradient)
        if step < steps:
            _drift(point, math.sin(angle), root, units, momentum)
    log_ratio -= dot(momentum, momentum) / 2
    return proposal, math.exp(min(log_ratio, 0.0)) if math.isfinite(log_ratio) else math.nan
