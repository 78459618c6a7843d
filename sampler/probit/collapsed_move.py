"""Hamiltonian Monte Carlo on one item's position, with the item's latents integrated out.

The integrator is leapfrog with kicks of tan(h/2) and drifts of sin(h). On a normal target that
matches the metric it is an exact rotation by h, wherever the mode is, so few steps go a long way.
"""

import math
from typing import NamedTuple

import numpy as np

from sampler.compiled.jit import kernel, vector_kernel
from sampler.probit.likelihood import fit_and_score, log_likelihood
from sampler.probit.regression import RowPrior, dot, multiply, tile_weights
from sampler.probit.sketch import add_rough_score
from sampler.protocol import Array


class Target(NamedTuple):
    """The posterior of one item's position, given its scale and all the other items."""

    tiles: Array
    sketch: Array  # empty if it is not to be used
    signs: Array
    coefficients: Array
    prior: RowPrior
    scale: float


@kernel
def _log_prior(prior: RowPrior, scale: float, position: Array, gradient: Array) -> float:
    """Also sets `gradient`."""
    items = len(prior.scale)
    multiply(prior.scale, position, gradient)
    multiply(prior.precision, position[items:], gradient[items:])
    total = 0.0
    for index in range(len(position)):
        if index < items:
            shift, pull = prior.scale[prior.item, index] / scale, gradient[index]
        else:
            shift, pull = prior.shift[index - items] * scale, gradient[index] * scale * scale
        gradient[index] = shift - pull
        total += position[index] * (shift - pull / 2)
    return total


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
def _drift(position: Array, size: float, root: Array, units: Array, momentum: Array) -> None:
    for row in range(len(root)):
        velocity = 0.0
        for column in range(len(root)):
            velocity += root[row, column] * momentum[column]
        position[row] += size * units[row] * velocity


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
    tiles, sketch, signs, coefficients, prior, scale = target
    log_ratio = dot(momentum, momentum) / 2
    for step in range(steps + 1):
        # Only the ends enter the accept test. Between them any deterministic force will do.
        is_end = step == 0 or step == steps
        fit = fits[min(step, 1)]
        log_prior = _log_prior(prior, scale, proposal, gradient)
        if is_end or len(sketch) == 0:
            score = fit_and_score(tiles, signs, tile_weights(coefficients, proposal), fit)
            _add_score(coefficients, score, gradient)
        else:
            add_rough_score(tiles, sketch, signs, proposal, gradient)
        if is_end:
            log_ratio += (1 if step else -1) * (log_prior + log_likelihood(signs, fit))
        _kick(momentum, (1 if is_end else 2) * math.tan(angle / 2), root, units, gradient)
        if step < steps:
            _drift(proposal, math.sin(angle), root, units, momentum)
    log_ratio -= dot(momentum, momentum) / 2
    return proposal, math.exp(min(log_ratio, 0.0)) if math.isfinite(log_ratio) else 0.0
