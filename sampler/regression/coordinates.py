"""Each coefficient given the rest: cheap, and at home with cusps, bounds and firm priors."""

import math

import numpy as np

from sampler.compiled.jit import subroutine, vector_subroutine
from sampler.protocol import Array
from sampler.regression.guide import Guide
from sampler.regression.histogram import draw, log_height
from sampler.regression.slices import MOST_SHRINKS, window
from sampler.regression.target import (
    Chain,
    Target,
    copy,
    log_prior,
    log_uniform,
    proposal_density,
    set_residuals,
)

# NumPy's booleans, since Numba would compile a function anew for each of Python's.
QUICK, THOROUGH = np.True_, np.False_

_OVERSHOOT = 0.4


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
    guide: Guide,
    chain: Chain,
    index: int,
    is_quick: np.bool_,
    generator: np.random.Generator,
) -> float:
    """A new value for one coefficient: by its site if quick, else by a jump or a slice."""
    start, sites, registers = chain.point[index], guide.sites, chain.registers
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
        value = draw(guide.histograms, index, generator)
        level += log_height(guide.histograms, index, value)
        level -= log_height(guide.histograms, index, start)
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
    target: Target, guide: Guide, chain: Chain, is_quick: np.bool_, generator: np.random.Generator
) -> None:
    columns, spreads = target.likelihood.columns, target.likelihood.spreads
    point, residuals, weights = chain.point, chain.residuals, chain.weights
    set_residuals(target.likelihood, point, residuals)
    variance = math.exp(2 * point[len(columns)])
    for row in range(len(residuals)):
        weights[row] = 1 / (variance + spreads[row] * spreads[row])
    for index in range(len(columns)):
        value = _step(target, guide, chain, index, is_quick, generator)
        step, point[index] = value - point[index], value
        for row in range(len(residuals)):
            residuals[row] -= step * columns[index, row]
    copy(point, chain.proposal)
    chain.density[0] = proposal_density(target, chain)
