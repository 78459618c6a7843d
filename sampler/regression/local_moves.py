"""Moves that need no good approximation, and are at home with cusps, bounds and firm priors.

They are slice sampling by shrinkage (Neal 2003), and updates of one coefficient given the rest.
"""

import math

import numpy as np

from sampler.compiled.jit import subroutine, vector_subroutine
from sampler.protocol import Array
from sampler.regression.approximation import Approximation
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

MOST_SHRINKS = 60  # giving up is symmetric, so staying put after that many is exact

# NumPy's booleans, since Numba would compile a function anew for each of Python's.
QUICK, THOROUGH = np.True_, np.False_

_OVERSHOOT = 0.4


@subroutine
def window(scale: float, generator: np.random.Generator) -> tuple[float, float]:
    """A few times `scale` wide, and now and then far wider, in place of stepping out."""
    width = 4 * scale / (1 - generator.random())
    low = -width * generator.random()
    return low, low + width


@subroutine
def _slice_along(
    target: Target, chain: Chain, scale: float, generator: np.random.Generator
) -> None:
    level = chain.density[0] + log_uniform(generator)
    low, high = window(scale, generator)
    for _ in range(MOST_SHRINKS):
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
    target: Target, approximation: Approximation, chain: Chain, generator: np.random.Generator
) -> None:
    """Along one whitened axis, or along one coefficient with the rest following it."""
    gaussian = approximation.gaussian
    free = len(gaussian.centre)
    chosen, is_whitened = pick(free, generator), generator.random() < 0.5
    ratio = gaussian.sigma * gaussian.sigma * math.exp(-2 * chain.point[free])
    variance = 0.0
    for index in range(free):
        loading = (index == chosen) * 1.0 if is_whitened else gaussian.basis[index, chosen]
        precision = ratio * gaussian.data_share[index] + gaussian.prior_share[index]
        variance += loading * loading / precision
        chain.direction[index] = (gaussian.basis if is_whitened else approximation.slopes)[
            chosen, index
        ]
    chain.direction[free] = 0.0
    _slice_along(target, chain, math.sqrt(variance), generator)


@vector_subroutine
def _slope_and_precision(
    columns: Array, index: int, weights: Array, residuals: Array
) -> tuple[float, float]:
    """The log-likelihood of a step in one coefficient is slope·step − ½ precision·step²."""
    slope = precision = 0.0
    for row in range(len(residuals)):
        weighted = weights[row] * columns[index, row]
        slope += weighted * residuals[row]
        precision += weighted * columns[index, row]
    return slope, precision


@subroutine
def _step(
    target: Target,
    approximation: Approximation,
    chain: Chain,
    index: int,
    is_quick: np.bool_,
    generator: np.random.Generator,
) -> float:
    """A new value for one coefficient: by its site if quick, else by a jump or a slice."""
    start, sites, registers = chain.point[index], approximation.sites, chain.registers
    columns = target.likelihood.columns
    slope, precision = _slope_and_precision(columns, index, chain.weights, chain.residuals)
    scale = 1 / math.sqrt(precision + sites.precision[index])
    level = log_prior(target, registers, index, start) + log_uniform(generator)
    if is_quick:
        # Over-relaxed (Adler, 1981) about the mean that the site implies.
        site_slope = sites.slope[index] - sites.precision[index] * (start - sites.anchor[index])
        step = (1 + _OVERSHOOT) * (slope + site_slope) * scale * scale
        step += math.sqrt(1 - _OVERSHOOT * _OVERSHOOT) * scale * generator.standard_normal()
        value = start + step
        level += step * (site_slope - sites.precision[index] * step / 2)
    elif generator.random() < 0.25:
        value = draw(approximation.histograms, index, generator)
        level += log_height(approximation.histograms, index, value)
        level -= log_height(approximation.histograms, index, start)
        level -= (value - start) * (slope - precision * (value - start) / 2)
    else:
        low, high = window(scale, generator)
        for _ in range(MOST_SHRINKS):
            step = low + (high - low) * generator.random()
            gain = step * (slope - precision * step / 2)
            if gain + log_prior(target, registers, index, start + step) > level:
                return float(start + step)
            low, high = (step, high) if step < 0 else (low, step)
        return float(start)
    return float(value if log_prior(target, registers, index, value) > level else start)


@subroutine
def sweep_coordinates(
    target: Target,
    approximation: Approximation,
    chain: Chain,
    is_quick: np.bool_,
    generator: np.random.Generator,
) -> None:
    columns, spreads = target.likelihood.columns, target.likelihood.spreads
    point, residuals, weights = chain.point, chain.residuals, chain.weights
    set_residuals(target.likelihood, point, residuals)
    variance = math.exp(2 * point[len(columns)])
    for row in range(len(residuals)):
        weights[row] = 1 / (variance + spreads[row] * spreads[row])
    for index in range(len(columns)):
        value = _step(target, approximation, chain, index, is_quick, generator)
        step, point[index] = value - point[index], value
        for row in range(len(residuals)):
            residuals[row] -= step * columns[index, row]
    copy(point, chain.proposal)
    chain.density[0] = proposal_density(target, chain)
