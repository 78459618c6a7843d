"""The moves that change everything at once, within a guide or from one to the other."""

import math

import numpy as np

from sampler.jit import subroutine
from sampler.protocol import Array
from sampler.regression.gaussian import Gaussian
from sampler.regression.guide import Guide
from sampler.regression.histogram import draw, log_height
from sampler.regression.target import Chain, Target, add_rows, copy, log_uniform, move_if_above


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
    backward = _to_scores(source.gaussian, chain.point, scores)
    backward += log_height(source.histograms, free, chain.point[free])
    kept = math.sqrt(1 - novelty * novelty)
    for index in range(free):
        scores[index] = kept * scores[index] + novelty * generator.standard_normal()
    chain.proposal[free] = draw(destination.histograms, free, generator)
    forward = _from_scores(destination.gaussian, chain.proposal, scores)
    forward += log_height(destination.histograms, free, chain.proposal[free])
    level = chain.density[0] + forward - backward + log_uniform(generator)
    return move_if_above(target, chain, level)


@subroutine
def propose_afresh(
    guide: Guide, is_product: bool, chain: Chain, generator: np.random.Generator
) -> None:
    """From the product of the guide's close marginals, or else from its Gaussian."""
    free = len(chain.point) - 1
    chain.proposal[free] = draw(guide.histograms, free, generator)
    for index in range(free):
        if is_product:
            chain.proposal[index] = draw(guide.histograms, free + 1 + index, generator)
        else:
            chain.direction[index] = generator.standard_normal()
    if not is_product:
        _from_scores(guide.gaussian, chain.proposal, chain.direction)


@subroutine
def _fresh_density(guide: Guide, is_product: bool, point: Array, chain: Chain) -> float:
    """The log-density with which `propose_afresh` proposes `point`."""
    free = len(point) - 1
    total = log_height(guide.histograms, free, point[free])
    if not is_product:
        total += _to_scores(guide.gaussian, point, chain.direction)
        return total - free * math.log(2 * math.pi) / 2
    for index in range(free):
        total += log_height(guide.histograms, free + 1 + index, point[index])
    return total


@subroutine
def leap(
    target: Target, source: Guide, destination: Guide, chain: Chain, generator: np.random.Generator
) -> None:
    """An independence proposal that can enter and leave a mode shaped by the priors.

    Many heavy-tailed spikes at once are nothing like a Gaussian, but much like a product of
    marginals. As with `transfer`, both orders of the guides must be equally likely.
    """
    from_product, to_product = generator.random() < 0.5, generator.random() < 0.5
    propose_afresh(destination, to_product, chain, generator)
    forward = _fresh_density(destination, to_product, chain.proposal, chain)
    backward = _fresh_density(source, from_product, chain.point, chain)
    move_if_above(target, chain, chain.density[0] + forward - backward + log_uniform(generator))
