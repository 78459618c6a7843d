"""Hamiltonian Monte Carlo on one item's position, with the item's latents integrated out.

The integrator is leapfrog with kicks of tan(h/2) and drifts of sin(h). On a normal target that
matches the metric it is an exact rotation by h, wherever the mode is, so few steps go a long way.
"""

import math
from typing import NamedTuple

import numpy as np

from sampler.jit import inlined, kernel
from sampler.probit.likelihood import log_likelihood
from sampler.probit.regression import RowPrior, dot
from sampler.protocol import Array


class Target(NamedTuple):
    """The posterior of one item's position, given its scale and all the other items."""

    tiles: Array
    signs: Array
    coefficients: Array
    prior: RowPrior
    scale: float


@inlined
def _log_prior(prior: RowPrior, scale: float, position: Array, gradient: Array) -> float:
    """Also sets `gradient`."""
    items = len(prior.scale)
    gamma = position[items:]
    total = 0.0
    for index in range(len(position)):
        if index < items:
            shift = prior.scale[prior.item, index] / scale
            pull = dot(prior.scale[index], position)
        else:
            shift = prior.shift[index - items] * scale
            pull = dot(prior.precision[index - items], gamma) * scale * scale
        gradient[index] = shift - pull
        total += position[index] * (shift - pull / 2)
    return total


@inlined
def _tile_weights(coefficients: Array, position: Array) -> Array:
    """The weights of (z, x), which the tiles hold, that give θ·e + γ·x = θ·z + (γ − Bᵀθ)·x."""
    items, terms = coefficients.shape
    weights = np.empty(items + terms, np.float32)
    for item in range(items):
        weights[item] = position[item]
    for term in range(terms):
        weight = position[items + term]
        for item in range(items):
            weight -= position[item] * coefficients[item, term]
        weights[items + term] = weight
    return weights


@kernel
def _log_density(target: Target, position: Array, gradient: Array, fit: Array) -> float:
    """Also sets `gradient` and `fit`."""
    coefficients = target.coefficients
    items, terms = coefficients.shape
    weights, score = _tile_weights(coefficients, position), np.empty(len(position))
    total = log_likelihood(target.tiles, target.signs, weights, score, fit)
    total += _log_prior(target.prior, target.scale, position, gradient)
    for index in range(len(position)):
        gradient[index] += score[index]
    for term in range(terms):
        for other in range(items):
            gradient[other] -= coefficients[other, term] * score[items + term]
    return total


@inlined
def _kick(momentum: Array, size: float, root: Array, units: Array, gradient: Array) -> None:
    for row in range(len(root)):
        force = size * units[row] * gradient[row]
        for column in range(len(root)):
            momentum[column] += force * root[row, column]


@inlined
def _drift(position: Array, size: float, root: Array, units: Array, momentum: Array) -> None:
    for row in range(len(root)):
        position[row] += size * units[row] * dot(root[row], momentum)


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
    """A proposal and the probability of accepting it. `fits` gets the fit before and after.

    `metric` is a root of the inverse curvature, and the units by which its rows are multiplied.
    """
    root, units = metric
    proposal, gradient = position.copy(), np.empty(len(position))
    momentum = np.empty(len(position))
    for index in range(len(momentum)):
        momentum[index] = generator.standard_normal()
    log_density = _log_density(target, position, gradient, fits[0])
    start = log_density - dot(momentum, momentum) / 2
    kick = math.tan(angle / 2)
    for step in range(steps):
        _kick(momentum, 2 * kick if step else kick, root, units, gradient)
        _drift(proposal, math.sin(angle), root, units, momentum)
        log_density = _log_density(target, proposal, gradient, fits[1])
    _kick(momentum, kick, root, units, gradient)
    log_ratio = log_density - dot(momentum, momentum) / 2 - start
    return proposal, math.exp(min(log_ratio, 0.0)) if math.isfinite(log_ratio) else 0.0
