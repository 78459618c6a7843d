"""Moves for a nearly singular Σ, where each latent is pinned by the others.

Duplicate items lead there, as does the unidentified prior with many covariates and few respondents.
Each move here follows a line on which many latents change together. It finds the stretch where
all of them keep their signs and the density stays above a random level, and jumps to its mirror
image in that stretch: over-relaxed slice sampling (Neal 2003) along a group of translations (Liu
and Sabatti 2000). Mirroring carries on in one direction where fresh draws would diffuse.
"""

import math

import numpy as np

from sampler import normal
from sampler.compiled.jit import inlined, kernel
from sampler.compiled.lanes import Lanes, filled, highest, load, store, where
from sampler.probit.chain import Chain, Model, residual
from sampler.probit.conditional import (
    RowPrior,
    coefficient_factors,
    dot,
    marginal_sd,
    move_scale,
    read_row,
    row_prior,
    write_row,
)
from sampler.probit.latent_moves import random_integers
from sampler.protocol import Array

_FAR_AWAY = 1e30
_NEAREST = 1e-12


@inlined
def _keep_sign(sign: Lanes, latent: Lanes) -> Lanes:
    """Undo a rounding error that crossed zero."""
    return where(abs(sign) > 0, sign * normal.at_least(sign * latent, _NEAREST), latent)


@inlined
def _slide(generator: np.random.Generator, signs: Array, chain: Chain, leader: int) -> None:
    """Move one item's residuals, with the other items' following their regression on it."""
    tiles, items = chain.tiles, len(signs)
    deviation = math.sqrt(chain.covariance[leader, leader])
    direction, inverse = np.empty(items, np.float32), np.empty(items, np.float32)
    for item in range(items):
        direction[item] = chain.covariance[leader, item] / deviation
        inverse[item] = -1 / direction[item]
    integers = random_integers(generator, len(tiles))
    for tile in range(len(tiles)):
        here = residual(chain, tile, leader) * (1 / deviation)
        uniform = (abs(load(integers, (tile,))) + 0.5) * 2.0**-31
        radius = math.sqrt(abs(here * here - 2 * normal.log(uniform)))
        low, high = -radius - here, radius - here
        for item in range(items):
            wall = where(
                abs(load(signs, (item, tile))) > 0,
                load(tiles, (tile, item)) * inverse[item],
                _FAR_AWAY,
            )
            low = normal.at_least(low, where(wall < 0, wall, -_FAR_AWAY))
            high = normal.at_most(high, where(wall < 0, _FAR_AWAY, wall))
        for item in range(items):
            latent = load(tiles, (tile, item)) + (low + high) * direction[item]
            store(tiles, (tile, item), _keep_sign(load(signs, (item, tile)), latent))


@inlined
def _prior_stretch(
    generator: np.random.Generator,
    prior: RowPrior,
    position: Array,
    scale: float,
    factor: float,
    column: int,
) -> tuple[float, float]:
    """The changes of one coordinate that stay above a random level of its prior, with m fixed."""
    items = len(prior.scale)
    if column < items:
        curvature = prior.scale[column, column]
        slope = prior.scale[prior.item, column] / scale - dot(prior.scale[column], position)
    else:
        term = column - items
        curvature = prior.precision[term, term] * factor * factor
        slope = (prior.shift[term] - dot(prior.precision[term], position[items:]) * factor) * factor
    centre = slope / curvature
    radius = math.sqrt(centre * centre - 2 * math.log1p(-generator.random()) / curvature)
    return centre - radius, centre + radius


@inlined
def _sign_stretch(
    tiles: Array, item: int, signs: Array, columns: Array, column: int
) -> tuple[float, float]:
    """The multiples of a column that can be added to the item's latents, keeping their signs."""
    rising = falling = filled(1 / _FAR_AWAY)
    for tile in range(len(tiles)):
        sign = load(signs, (tile,))
        distance = normal.at_least(sign * load(tiles, (tile, item)), _NEAREST)
        speed = sign * load(columns, (tile, column)) / distance
        rising, falling = normal.at_least(rising, speed), normal.at_least(falling, -speed)
    return -1 / highest(rising), 1 / highest(falling)


@inlined
def _follow_multiplier(
    generator: np.random.Generator, prior: RowPrior, position: Array, factor: float, growth: float
) -> float:
    """The new m if θᵀΣθ grows so, or 0 if a Metropolis test on the normal prior rejects that."""
    new = 1 / math.sqrt(1 / (factor * factor) + growth)
    linear, square = coefficient_factors(prior, position)
    log_ratio = len(prior.shift) * math.log(new / factor)
    log_ratio += (new - factor) * (linear - square * (new + factor) / 2)
    return new if math.log1p(-generator.random()) < log_ratio else 0.0


@inlined
def _shear_item(
    generator: np.random.Generator, model: Model, chain: Chain, columns: Array, item: int
) -> None:
    """Move each coordinate of the position, holding the errors of the regression fixed."""
    tiles, signs = chain.tiles, model.signs[item]
    prior = row_prior(model, chain, item)
    old, old_scale = read_row(chain, item)
    position, items = old.copy(), len(model.signs)
    factor = 1 / marginal_sd(prior, old, np.empty(items)) if prior.is_identified else old_scale
    for column in range(len(position)):
        if column == item:
            continue
        low, high = _prior_stretch(generator, prior, position, old_scale, factor, column)
        least, most = _sign_stretch(tiles, item, signs, columns, column)
        change = max(low, least / old_scale) + min(high, most / old_scale)
        if prior.is_identified and column < items:
            covariances = prior.covariance[column]
            growth = change * (2 * dot(covariances, position) + change * covariances[column])
            new = _follow_multiplier(generator, prior, position, factor, growth)
            if new == 0:
                continue
            factor = new
        position[column] += change
        for tile in range(len(tiles)):
            latent = load(tiles, (tile, item)) + change * old_scale * load(columns, (tile, column))
            store(tiles, (tile, item), latent)
    scale = move_scale(generator, prior, position, old_scale)
    write_row(chain, item, old, position, scale)
    for tile in range(len(tiles)):
        latent = load(tiles, (tile, item)) * (scale / old_scale)
        store(tiles, (tile, item), _keep_sign(load(signs, (tile,)), latent))
        store(columns, (tile, item), residual(chain, tile, item))


@kernel
def reflect(generator: np.random.Generator, model: Model, chain: Chain, times: int) -> None:
    """Slide every item, then shear every item; so many times over."""
    items, columns = len(model.signs), chain.tiles.copy()
    for _ in range(times):
        for item in range(items):
            _slide(generator, model.signs, chain, item)
        for tile in range(len(columns)):
            for item in range(items):
                store(columns, (tile, item), residual(chain, tile, item))
        for item in range(items):
            _shear_item(generator, model, chain, columns, item)
