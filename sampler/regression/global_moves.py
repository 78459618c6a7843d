"""Metropolis–Hastings moves that go far, and so between modes.

Each proposes from an `Approximation`, and is accepted against the exact posterior.
"""

import math

import numpy as np

from sampler.compiled.jit import subroutine
from sampler.protocol import Array
from sampler.regression.approximation import Approximation
from sampler.regression.gaussian import Gaussian
from sampler.regression.histogram import Histograms, draw, log_height
from sampler.regression.target import (
    Chain,
    Target,
    add_rows,
    copy,
    log_uniform,
    misfit,
    move_if_above,
    pick,
)

# The share of a joint move's ends that use the product of the marginals, and not the Gaussian.
GAUSSIAN, EITHER = 0.0, 0.5

_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


@subroutine
def _to_scores(gaussian: Gaussian, point: Array, scores: Array) -> float:
    """Fill in the scores of `point`. Returns the log-density of its coefficients given its σ."""
    free = len(gaussian.centre)
    for index in range(free):
        scores[index] = 0.0
    inverse = gaussian.inverse
    for row in range(free):
        offset = point[row] - gaussian.centre[row]
        for index in range(free):
            scores[index] += offset * inverse[row, index]
    ratio = gaussian.sigma * gaussian.sigma * math.exp(-2 * point[free])
    total = gaussian.log_determinant - free * _LOG_ROOT_TWO_PI
    for index in range(free):
        root = math.sqrt(ratio * gaussian.data_share[index] + gaussian.prior_share[index])
        scores[index] = scores[index] * root - (ratio - 1) * gaussian.pull[index] / root
        total += math.log(root) - scores[index] * scores[index] / 2
    return total


@subroutine
def _from_scores(gaussian: Gaussian, point: Array, scores: Array) -> float:
    """The inverse of `_to_scores`, at the σ that `point` already has. Uses up the scores."""
    free = len(gaussian.centre)
    ratio = gaussian.sigma * gaussian.sigma * math.exp(-2 * point[free])
    total = gaussian.log_determinant - free * _LOG_ROOT_TWO_PI
    for index in range(free):
        root = math.sqrt(ratio * gaussian.data_share[index] + gaussian.prior_share[index])
        total += math.log(root) - scores[index] * scores[index] / 2
        scores[index] = (scores[index] + (ratio - 1) * gaussian.pull[index] / root) / root
    copy(gaussian.centre, point)
    add_rows(point, gaussian.basis, scores, 1.0)
    return total


@subroutine
def move_jointly(
    target: Target,
    source: Approximation,
    destination: Approximation,
    chain: Chain,
    step_size: float,
    product_share: float,
    generator: np.random.Generator,
) -> bool:
    """Draw σ afresh, and carry the coefficients' normal scores over, with some new noise.

    With a step size of 1 this is an independence proposal (Tierney 1994). With less, it is a
    preconditioned Crank–Nicolson step (Cotter and others 2013) that lets σ move as if the
    coefficients were integrated out. The two approximations may sit on two modes, so the caller
    must choose (source, destination) as often as (destination, source).

    Many heavy-tailed spikes at once are nothing like a Gaussian, but much like a product of
    marginals. A product has no scores, so a `product_share` above 0 needs a step size of 1.
    """
    point, proposal, scores = chain.point, chain.proposal, chain.direction
    free = len(point) - 1
    backward = _to_scores(source.gaussian, point, scores)
    if generator.random() < product_share:
        backward = 0.0
        for index in range(free):
            backward += log_height(source.histograms, free + 1 + index, point[index])
    backward += log_height(source.histograms, free, point[free])
    proposal[free] = draw(destination.histograms, free, generator)
    forward = log_height(destination.histograms, free, proposal[free])
    if generator.random() < product_share:
        for index in range(free):
            proposal[index] = draw(destination.histograms, free + 1 + index, generator)
            forward += log_height(destination.histograms, free + 1 + index, proposal[index])
    else:
        kept = math.sqrt(1 - step_size * step_size)
        for index in range(free):
            scores[index] = kept * scores[index] + step_size * generator.standard_normal()
        forward += _from_scores(destination.gaussian, proposal, scores)
    level = chain.density[0] + forward - backward + log_uniform(generator)
    return move_if_above(target, chain, level)


@subroutine
def _redraw(
    histograms: Histograms, point: Array, index: int, generator: np.random.Generator
) -> float:
    """Returns the log of the forward over the backward proposal density."""
    backward = log_height(histograms, index, point[index])
    point[index] = draw(histograms, index, generator)
    return log_height(histograms, index, point[index]) - backward


@subroutine
def _sigma_response(generator: np.random.Generator) -> float:
    """How far σ follows the misfit: often fully, but a firm prior on σ needs less."""
    return min(max(2.5 * generator.random() - 0.5, 0.0), 1.0)


@subroutine
def jump_alone(
    target: Target,
    approximation: Approximation,
    partners: Array,
    chain: Chain,
    generator: np.random.Generator,
) -> None:
    """Redraw a few coefficients, often ones that stand in for each other. The rest stay."""
    free = len(chain.point) - 1
    copy(chain.point, chain.proposal)
    index = pick(free, generator)
    level = chain.density[0] + _redraw(approximation.histograms, chain.proposal, index, generator)
    while generator.random() < 0.6:
        index = partners[index] if generator.random() < 0.6 else pick(free, generator)
        level += _redraw(approximation.histograms, chain.proposal, index, generator)
    before = misfit(target.likelihood, chain.point, chain.residuals, approximation.gaussian.sigma)
    after = misfit(target.likelihood, chain.proposal, chain.residuals, approximation.gaussian.sigma)
    chain.proposal[free] += _sigma_response(generator) * math.log((1 + after) / (1 + before)) / 2
    move_if_above(target, chain, level + log_uniform(generator))


@subroutine
def jump_together(
    target: Target, approximation: Approximation, chain: Chain, generator: np.random.Generator
) -> None:
    """Redraw one coefficient. The rest follow their regression on it, and spread out with σ."""
    point, proposal, centre = chain.point, chain.proposal, approximation.gaussian.centre
    free = len(point) - 1
    copy(point, proposal)
    leader = pick(free, generator)
    level = chain.density[0] + _redraw(approximation.histograms, proposal, leader, generator)
    before = math.hypot(
        point[leader] - approximation.ridge_centre[leader], approximation.ridge_width[leader]
    )
    after = math.hypot(
        proposal[leader] - approximation.ridge_centre[leader], approximation.ridge_width[leader]
    )
    shift = _sigma_response(generator) * math.log(after / before)
    proposal[free] += shift
    log_stretch = _sigma_response(generator) * shift
    stretch = math.exp(log_stretch)
    for index in range(free):
        if index != leader:
            slope = approximation.slopes[leader, index]
            offset = point[index] - centre[index] - slope * (point[leader] - centre[leader])
            proposal[index] = centre[index] + slope * (proposal[leader] - centre[leader])
            proposal[index] += stretch * offset
    move_if_above(target, chain, level - (free - 1) * log_stretch + log_uniform(generator))
