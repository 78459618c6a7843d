"""The move that changes everything at once, by way of a guide's standard normal scores."""

import math

import numpy as np

from sampler.jit import subroutine
from sampler.protocol import Array
from sampler.regression.gaussian import Gaussian
from sampler.regression.guide import Guide
from sampler.regression.histogram import draw, log_height
from sampler.regression.target import Chain, Target, add_rows, copy, log_uniform, move_if_above


@subroutine
def _to_scores(gaussian: Gaussian, point: Array, offsets: Array, scores: Array) -> float:
    """Fill in the scores of `point`. Returns the log-density of its coefficients given its σ."""
    free = len(gaussian.centre)
    for index in range(free):
        offsets[index], scores[index] = point[index] - gaussian.centre[index], 0.0
    add_rows(scores, gaussian.inverse, offsets, 1.0)
    ratio = gaussian.sigma * gaussian.sigma * math.exp(-2 * point[free])
    total = gaussian.log_determinant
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
    total = gaussian.log_determinant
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
    generator: np.random.Generator,
) -> bool:
    """Draw σ afresh, and carry the scores over, mixed with a share `novelty` of new noise.

    With a novelty of 1 this is an independence proposal; with less, a Crank–Nicolson step that
    lets σ move as if the coefficients were integrated out. Two guides may sit on two modes, so
    the caller must choose (source, destination) as often as (destination, source).
    """
    free = len(chain.point) - 1
    scores = chain.direction
    backward = _to_scores(source.gaussian, chain.point, chain.proposal, scores)
    backward += log_height(source.histograms, free, chain.point[free])
    kept = math.sqrt(1 - novelty * novelty)
    for index in range(free):
        scores[index] = kept * scores[index] + novelty * generator.standard_normal()
    chain.proposal[free] = draw(destination.histograms, free, generator)
    forward = _from_scores(destination.gaussian, chain.proposal, scores)
    forward += log_height(destination.histograms, free, chain.proposal[free])
    level = chain.density[0] + forward - backward + log_uniform(generator)
    return move_if_above(target, chain, level)
