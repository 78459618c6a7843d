"""The move that changes everything at once, within a guide or from one to the other."""

import math

import numpy as np

from sampler.compiled.jit import subroutine
from sampler.protocol import Array
from sampler.regression.gaussian import Gaussian
from sampler.regression.guide import Guide
from sampler.regression.histogram import draw, log_height
from sampler.regression.target import Chain, Target, add_rows, copy, log_uniform, move_if_above

# The share of a transfer's ends that use the product of a guide's marginals, not its Gaussian.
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
def transfer(
    target: Target,
    source: Guide,
    destination: Guide,
    chain: Chain,
    novelty: float,
    product_share: float,
    generator: np.random.Generator,
) -> bool:
    """Draw σ afresh, and carry the scores over, mixed with a share `novelty` of new noise.

    With a novelty of 1 this is an independence proposal; with less, a Crank–Nicolson step that
    lets σ move as if the coefficients were integrated out. Two guides may sit on two modes, so
    the caller must choose (source, destination) as often as (destination, source).

    Many heavy-tailed spikes at once are nothing like a Gaussian, but much like a product of
    marginals. A product has no scores, so a `product_share` above 0 needs a novelty of 1.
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
        kept = math.sqrt(1 - novelty * novelty)
        for index in range(free):
            scores[index] = kept * scores[index] + novelty * generator.standard_normal()
        forward += _from_scores(destination.gaussian, proposal, scores)
    level = chain.density[0] + forward - backward + log_uniform(generator)
    return move_if_above(target, chain, level)
