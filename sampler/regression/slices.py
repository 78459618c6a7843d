"""Local moves that need no good guide: slice sampling by shrinkage (Neal, 2003)."""

import math

import numpy as np

from sampler.compiled.jit import subroutine
from sampler.regression.guide import Guide
from sampler.regression.target import (
    Chain,
    Target,
    log_uniform,
    move_if_above,
    pick,
)

MOST_SHRINKS = 60  # giving up is symmetric, so staying put after that many is exact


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
