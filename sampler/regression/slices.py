"""Local moves that need no good guide: slice sampling by shrinkage (Neal, 2003)."""

import math

import numpy as np

from sampler.jit import subroutine
from sampler.regression.guide import Guide
from sampler.regression.histogram import draw, log_height
from sampler.regression.target import (
    Chain,
    Target,
    copy,
    log_prior,
    log_uniform,
    move_if_above,
    pick,
    proposal_density,
    set_residuals,
)

_MOST_SHRINKS = 60  # giving up is symmetric, so staying put after that many is exact


@subroutine
def _window(scale: float, generator: np.random.Generator) -> tuple[float, float]:
    """A few times `scale` wide, and now and then far wider, in place of stepping out."""
    width = 4 * scale / (1 - generator.random())
    low = -width * generator.random()
    return low, low + width


@subroutine
def _slice_along(
    target: Target, chain: Chain, scale: float, generator: np.random.Generator
) -> None:
    level = chain.density[0] + log_uniform(generator)
    low, high = _window(scale, generator)
    for _ in range(_MOST_SHRINKS):
        step = low + (high - low) * generator.random()
        for index in range(len(chain.point)):
            chain.proposal[index] = chain.point[index] + step * chain.direction[index]
        if move_if_above(target, chain, level):
            return
        low, high = (step, high) if step < 0 else (low, step)


@subroutine
def slice_sigma(target: Target, chain: Chain, generator: np.random.Generator) -> None:
    free = len(chain.point) - 1
    for index in range(free + 1):
        chain.direction[index] = index == free
    _slice_along(target, chain, 1 / math.sqrt(1 + abs(target.likelihood.power)), generator)


@subroutine
def slice_across(
    target: Target, guide: Guide, chain: Chain, generator: np.random.Generator
) -> None:
    """Along one whitened axis, or along one coefficient with the rest following it."""
    gaussian = guide.gaussian
    free = len(gaussian.centre)
    chosen, is_whitened = pick(free, generator), generator.random() < 0.5
    ratio = gaussian.sigma * gaussian.sigma * math.exp(-2 * chain.point[free])
    variance = 0.0
    for index in range(free):
        loading = (index == chosen) * 1.0 if is_whitened else gaussian.basis[index, chosen]
        precision = ratio * gaussian.data_share[index] + gaussian.prior_share[index]
        variance += loading * loading / precision
        chain.direction[index] = (gaussian.basis if is_whitened else guide.slopes)[chosen, index]
    chain.direction[free] = 0.0
    _slice_along(target, chain, math.sqrt(variance), generator)


@subroutine
def _step_one(
    target: Target,
    guide: Guide,
    chain: Chain,
    index: int,
    slope: float,
    precision: float,
    generator: np.random.Generator,
) -> float:
    """A new value for one coefficient, whose log-likelihood has this slope and curvature."""
    start = chain.point[index]
    level = log_prior(target, chain.registers, index, start) + log_uniform(generator)
    if generator.random() < 0.25:
        value = draw(guide.histograms, index, generator)
        level += log_height(guide.histograms, index, value)
        level -= log_height(guide.histograms, index, start)
        gain = (value - start) * (slope - precision * (value - start) / 2)
        is_accepted = gain + log_prior(target, chain.registers, index, value) > level
        return float(value if is_accepted else start)
    low, high = _window(1 / math.sqrt(precision + guide.site_precision[index]), generator)
    for _ in range(_MOST_SHRINKS):
        step = low + (high - low) * generator.random()
        gain = step * (slope - precision * step / 2)
        if gain + log_prior(target, chain.registers, index, start + step) > level:
            return float(start + step)
        low, high = (step, high) if step < 0 else (low, step)
    return float(start)


@subroutine
def sweep_coordinates(
    target: Target, guide: Guide, chain: Chain, generator: np.random.Generator
) -> None:
    """Each coefficient given the rest: cheap, and at home with cusps, bounds and firm priors."""
    likelihood, columns = target.likelihood, target.likelihood.columns
    residuals, weights = chain.residuals, chain.weights
    free = len(chain.point) - 1
    set_residuals(likelihood, chain.point, residuals)
    variance = math.exp(2 * chain.point[free])
    for row in range(len(residuals)):
        weights[row] = 1 / (variance + likelihood.spreads[row] * likelihood.spreads[row])
    for index in range(free):
        slope = precision = 0.0
        for row in range(len(residuals)):
            weighted = weights[row] * columns[index, row]
            slope += weighted * residuals[row]
            precision += weighted * columns[index, row]
        value = _step_one(target, guide, chain, index, slope, precision, generator)
        step, chain.point[index] = value - chain.point[index], value
        for row in range(len(residuals)):
            residuals[row] -= step * columns[index, row]
    copy(chain.point, chain.proposal)
    chain.density[0] = proposal_density(target, chain)
