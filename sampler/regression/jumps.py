"""Moves between separate modes. Coefficients jump by their histograms, and σ follows the fit."""

import math

import numpy as np

from sampler.compiled.jit import subroutine
from sampler.protocol import Array
from sampler.regression.guide import Guide
from sampler.regression.histogram import Histograms, draw, log_height
from sampler.regression.target import Chain, Target, copy, log_uniform, misfit, move_if_above, pick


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
    target: Target, guide: Guide, partners: Array, chain: Chain, generator: np.random.Generator
) -> None:
    """Redraw a few coefficients, often ones that stand in for each other. The rest stay."""
    free = len(chain.point) - 1
    copy(chain.point, chain.proposal)
    index = pick(free, generator)
    level = chain.density[0] + _redraw(guide.histograms, chain.proposal, index, generator)
    while generator.random() < 0.6:
        index = partners[index] if generator.random() < 0.6 else pick(free, generator)
        level += _redraw(guide.histograms, chain.proposal, index, generator)
    before = misfit(target.likelihood, chain.point, chain.residuals, guide.gaussian.sigma)
    after = misfit(target.likelihood, chain.proposal, chain.residuals, guide.gaussian.sigma)
    chain.proposal[free] += _sigma_response(generator) * math.log((1 + after) / (1 + before)) / 2
    move_if_above(target, chain, level + log_uniform(generator))


@subroutine
def jump_together(
    target: Target, guide: Guide, chain: Chain, generator: np.random.Generator
) -> None:
    """Redraw one coefficient. The rest follow their regression on it, and spread out with σ."""
    point, proposal, centre = chain.point, chain.proposal, guide.gaussian.centre
    free = len(point) - 1
    copy(point, proposal)
    leader = pick(free, generator)
    level = chain.density[0] + _redraw(guide.histograms, proposal, leader, generator)
    before = math.hypot(point[leader] - guide.ridge_centre[leader], guide.ridge_width[leader])
    after = math.hypot(proposal[leader] - guide.ridge_centre[leader], guide.ridge_width[leader])
    shift = _sigma_response(generator) * math.log(after / before)
    proposal[free] += shift
    log_stretch = _sigma_response(generator) * shift
    stretch = math.exp(log_stretch)
    for index in range(free):
        if index != leader:
            slope = guide.slopes[leader, index]
            offset = point[index] - centre[index] - slope * (point[leader] - centre[leader])
            proposal[index] = centre[index] + slope * (proposal[leader] - centre[leader])
            proposal[index] += stretch * offset
    move_if_above(target, chain, level - (free - 1) * log_stretch + log_uniform(generator))
