"""Move the latents (Albert and Chib 1993) by reflecting their quantiles.

Given the margin t, a latent lies at distance t − v from zero, where v is normal and below t. Its
quantile u = Φ(v)/Φ(t) is uniform whatever the parameters, so it may be carried from the old
parameters to the new ones, and sent to 1 − u on the way. That over-relaxes it (Neal 1998).
"""

import math

import numpy as np

from sampler import normal
from sampler.compiled.jit import inlined, kernel
from sampler.compiled.lanes import WIDTH, Lanes, any_lane, load, store, where
from sampler.probit.chain import Chain, Model
from sampler.probit.conditional import read_row, tile_weights
from sampler.probit.likelihood import FAR, PREDICTOR, PROBABILITY, fill_fit
from sampler.protocol import Array

_RESOLUTION = 2.0**-24
_NEAREST = 1e-7
_BLOCK_COLUMNS = 1024  # of a tile: 128 KiB


@kernel
def random_integers(generator: np.random.Generator, tiles: int) -> Array:
    """(tiles, WIDTH) int32 from SplitMix64, which is seeded from `generator` and is quicker."""
    words = np.empty(tiles * WIDTH // 2, np.uint64)
    counter = np.uint64(generator.random() * 2.0**53)
    for index in range(len(words)):
        counter += np.uint64(0x9E3779B97F4A7C15)
        word = (counter ^ (counter >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        words[index] = word ^ (word >> np.uint64(31))
    return words.view(np.int32).reshape(tiles, WIDTH)


@inlined
def _reflect(quantile: Lanes, noise: Lanes) -> Lanes:
    """1 − u plus noise, folded back into (0, 1), which leaves it uniform."""
    folded = 1 - abs(1 - abs(1 - quantile + noise))
    return normal.at_most(normal.at_least(folded, _RESOLUTION / 2), 1 - _RESOLUTION)


@inlined
def _far_distance(generator: np.random.Generator, margin: float) -> float:
    """A fresh t − v for a negative t, by rejection from an exponential."""
    while True:
        distance = math.log1p(-generator.random()) / margin
        if distance * distance <= -2 * math.log1p(-generator.random()):
            return distance


@kernel
def move_latents(
    generator: np.random.Generator,
    tiles: Array,
    item: int,
    signs: Array,
    fits: tuple[Array, Array],
    scales: tuple[float, float],
    noise: float,
) -> None:
    """Carry the latents from the first fit and residual scale to the second.

    The quantiles get uniform noise within ±`noise`; at 1, the latents are drawn afresh.
    """
    old, new = fits
    integers = random_integers(generator, len(tiles))
    for tile in range(len(tiles)):
        sign = load(signs, (tile,))
        direction = where(sign < 0, -1, 1)
        before, after = load(old, (tile, PREDICTOR)), load(new, (tile, PREDICTOR))
        error = direction * (before - load(tiles, (tile, item)) * (1 / scales[0]))
        quantile = normal.at_most(normal.cdf(error) / load(old, (tile, PROBABILITY)), 1)
        # In the far tail the old quantile is not known, so it is forgotten.
        spread = where(sign * before < -FAR, 2.0**-31, noise * 2.0**-31)
        quantile = _reflect(quantile, spread * load(integers, (tile,)))
        distance = direction * after - normal.quantile(quantile * load(new, (tile, PROBABILITY)))
        distance = where(abs(sign) > 0, normal.at_least(distance, _NEAREST), distance)
        store(tiles, (tile, item), scales[1] * direction * distance)
        if any_lane(sign * after < -FAR):
            for index in range(WIDTH):
                margin = signs[tile, index] * new[tile, PREDICTOR, index]
                if margin < -FAR:
                    far = scales[1] * _far_distance(generator, margin)
                    tiles[tile, item, index] = signs[tile, index] * far


@kernel
def relax_latents(
    generator: np.random.Generator,
    model: Model,
    chain: Chain,
    rounds: int,
    noise: float,
    fit: Array,
) -> None:
    """Over-relax all the latents while the parameters stand still. `fit` is working memory.

    A respondent's latents hold each other in place, and through them the correlations. These
    rounds loosen that hold cheaply, because a block of respondents stays in the cache.
    """
    items, columns = len(model.signs), chain.tiles.shape[1]
    weights, scales = np.empty((items, columns), np.float32), np.empty(items)
    for item in range(items):
        position, scales[item] = read_row(chain, item)
        for column, weight in enumerate(tile_weights(chain.coefficients, position)):
            weights[item, column] = weight
    size = 1 + _BLOCK_COLUMNS // columns
    for first in range(0, len(chain.tiles), size):
        tiles = chain.tiles[first : first + size]
        for _ in range(rounds):
            for item in range(items):
                signs, scale = model.signs[item][first : first + size], scales[item]
                fill_fit(tiles, signs, weights[item], fit)
                move_latents(generator, tiles, item, signs, (fit, fit), (scale, scale), noise)
