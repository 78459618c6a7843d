"""A quick, approximate gradient of one item's likelihood, from a 16-bit copy of the residuals.

Wide surveys are bound by memory, and the sketch is half the size of the tiles. The design is not
rounded, since its errors would not average out over the respondents.
"""

import numpy as np

from sampler import normal
from sampler.compiled.jit import kernel
from sampler.compiled.lanes import (
    FOLDED_WIDTH,
    add_products,
    filled,
    load,
    load_halves,
    prefetch,
    store_halves,
)
from sampler.probit.chain import Chain, residual
from sampler.probit.likelihood import PREFETCHED_COLUMNS
from sampler.protocol import Array


@kernel
def sketch_item(chain: Chain, item: int, sketch: Array) -> None:
    """Bring one item of the sketch, (tiles, items, WIDTH / 2) int32, up to date."""
    for tile in range(len(sketch)):
        store_halves(sketch, (tile, item), residual(chain, tile, item))


@kernel
def add_rough_score(
    tiles: Array, sketch: Array, signs: Array, position: Array, gradient: Array
) -> None:
    """Add the log-likelihood's approximate gradient in the position to `gradient`."""
    items, columns = sketch.shape[1], len(position)
    weights, sums = np.empty(columns, np.float32), np.zeros((columns, FOLDED_WIDTH), np.float32)
    for column in range(columns):
        weights[column] = position[column]
    lead, score = PREFETCHED_COLUMNS // columns, filled(0)
    # As in `fit_and_score`, each tile's scores are summed during the next; hence one more turn.
    for turn in range(len(tiles) + 1):
        predictor, tile, previous = filled(0), min(turn, len(tiles) - 1), max(turn - 1, 0)
        for item in range(items):
            predictor = predictor + weights[item] * load_halves(sketch, (tile, item))
            add_products(sums, (item,), score, load_halves(sketch, (previous, item)))
            prefetch(sketch, (tile + lead, item))
        for term in range(items, columns):
            predictor = predictor + weights[term] * load(tiles, (tile, term))
            add_products(sums, (term,), score, load(tiles, (previous, term)))
            prefetch(tiles, (tile + lead, term))
        sign = load(signs, (tile,))
        score = sign * normal.rough_inverse_mills(sign * predictor)
    for column in range(columns):
        for part in range(FOLDED_WIDTH):
            gradient[column] += sums[column, part]
