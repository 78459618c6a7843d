"""Redraw an item's residual scale s, which the answers say nothing about.

Left to the other moves, the scales wander slowly and drag the correlations along.
"""

import math

import numpy as np

from sampler.compiled.jit import inlined, kernel
from sampler.probit.regression import RowPrior, coefficient_factors, dot
from sampler.protocol import Array

_WINDOW = 4.0


@inlined
def _log_density(log_scale: float, factors: tuple[float, ...]) -> float:
    power, inverse_square, inverse, linear, square = factors
    scale = math.exp(log_scale)
    from_covariance = (inverse - inverse_square / (2 * scale)) / scale
    return power * log_scale + from_covariance + (linear - square * scale / 2) * scale


@kernel
def move_scale(
    generator: np.random.Generator, prior: RowPrior, position: Array, scale: float
) -> float:
    """One slice-sampling update of log s given the position."""
    terms, linear, square = 0, 0.0, 0.0
    if not prior.is_identified:
        terms, (linear, square) = len(prior.shift), coefficient_factors(prior, position)
    factors = (
        terms - prior.df,
        prior.scale[prior.item, prior.item],
        dot(prior.scale[prior.item], position),
        linear,
        square,
    )
    current = math.log(scale)
    level = _log_density(current, factors) + math.log1p(-generator.random())
    low = current - _WINDOW * generator.random()
    high = low + _WINDOW
    while True:
        proposal = low + (high - low) * generator.random()
        # Written so that a NaN ends the loop: the caller reports it.
        if not _log_density(proposal, factors) < level:
            return math.exp(proposal)
        if proposal < current:
            low = proposal
        else:
            high = proposal
