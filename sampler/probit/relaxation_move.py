"""Over-relax all the latents while the parameters stand still.

A respondent's latents hold each other in place, and through them the correlations. Rounds of this
move loosen that hold cheaply, because a block of respondents stays in the cache for all of them.
"""

import numpy as np

from sampler.compiled.jit import kernel
from sampler.probit.chain import Chain, Model
from sampler.probit.latent_move import move_latents
from sampler.probit.likelihood import fill_fit
from sampler.probit.regression import read_row, tile_weights
from sampler.protocol import Array

_BLOCK_COLUMNS = 1024  # of a tile: 128 KiB


@kernel
def relax_latents(
    generator: np.random.Generator,
    model: Model,
    chain: Chain,
    rounds: int,
    noise: float,
    fit: Array,
) -> None:
    """`fit` is working memory."""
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
