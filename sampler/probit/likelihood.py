"""One item's probit likelihood given the other items' latents, in one pass over the tiles.

A respondent's margin t is the linear predictor, signed so that the answer has probability Φ(t).

Wide surveys are bound by memory, so a rough gradient reads a half-precision copy of the residuals.
The design is not rounded, since its errors would not average out over the respondents.
"""

import math

import numpy as np

from sampler import normal
from sampler.compiled.jit import inlined, kernel
from sampler.compiled.lanes import (
    FOLDED_WIDTH,
    WIDTH,
    Lanes,
    add_products,
    filled,
    lane,
    load,
    load_halves,
    prefetch,
    split,
    store,
    store_halves,
    where,
)
from sampler.probit.chain import Chain, residual
from sampler.protocol import Array

# Φ(FAR) is 1 in float32. Below −FAR, probabilities are handled by their logarithms.
FAR = np.float32(8)
PREDICTOR, PROBABILITY = range(2)
_PREFETCHED_COLUMNS = 128


@inlined
def _margin(sign: Lanes, predictor: Lanes) -> Lanes:
    """A missing answer is as good as certain."""
    return where(abs(sign) > 0, normal.at_most(sign * predictor, FAR), FAR)


@inlined
def _probability(margin: Lanes) -> tuple[Lanes, Lanes]:
    """Φ(t) and φ(t)/Φ(t). Below −FAR, the first lacks its factor exp(−t²/2)."""
    bell = where(margin < -FAR, 1, normal.bell(margin))
    tail = bell * normal.scaled_tail(abs(margin))
    probability = where(margin < 0, tail, 1 - tail)
    return probability, normal.PEAK_DENSITY * bell / probability


@inlined
def _store_fit(fit: Array, tile: int, sign: Lanes, predictor: Lanes) -> Lanes:
    """Returns the log-likelihood's slope in the predictor."""
    probability, slope = _probability(_margin(sign, predictor))
    store(fit, (tile, PREDICTOR), predictor)
    store(fit, (tile, PROBABILITY), probability)
    return sign * slope


@inlined
def fill_fit(tiles: Array, signs: Array, weights: Array, fit: Array) -> None:
    """Fill `fit`, (tiles, 2, WIDTH), with predictors and Φ(t)."""
    for tile in range(len(tiles)):
        predictor = filled(0)
        for column in range(len(weights)):
            predictor = predictor + weights[column] * load(tiles, (tile, column))
        _store_fit(fit, tile, load(signs, (tile,)), predictor)


@kernel
def fit_and_score(tiles: Array, signs: Array, weights: Array, fit: Array) -> Array:
    """The log-likelihood's gradient. Does the work of `fill_fit` in the same pass."""
    sums = np.zeros((len(weights), FOLDED_WIDTH), np.float32)
    lead, score = _PREFETCHED_COLUMNS // len(weights), filled(0)
    for tile in range(len(tiles)):
        # Summing the previous tile's scores in the same loop keeps the processor busier.
        predictor, previous = filled(0), max(tile - 1, 0)
        for column in range(len(weights)):
            predictor = predictor + weights[column] * load(tiles, (tile, column))
            add_products(sums, (column,), score, load(tiles, (previous, column)))
            prefetch(tiles, (tile + lead, column))
        score = _store_fit(fit, tile, load(signs, (tile,)), predictor)
    gradient = np.zeros(len(weights))
    for column in range(len(weights)):
        add_products(sums, (column,), score, load(tiles, (len(tiles) - 1, column)))
        for part in range(FOLDED_WIDTH):
            gradient[column] += sums[column, part]
    return gradient


@kernel
def log_likelihood(signs: Array, fit: Array) -> float:
    """Σ log Φ(t). Their product, as mantissa·2^exponent, needs no logarithm per respondent."""
    mantissa, exponent, far_squares = filled(1), filled(0), filled(0)
    for tile in range(len(fit)):
        mantissa, carry = split(mantissa * load(fit, (tile, PROBABILITY)))
        exponent = exponent + carry
        margin = load(signs, (tile,)) * load(fit, (tile, PREDICTOR))
        far_squares = far_squares + where(margin < -FAR, margin * margin, 0)
    product, total = 1.0, 0.0
    for index in range(WIDTH):
        product *= lane(mantissa, index)
        total += math.log(2) * lane(exponent, index) - 0.5 * lane(far_squares, index)
    return total + math.log(product)


@kernel
def to_root_curvature(predictors: Array, signs: Array) -> None:
    """Replace each linear predictor, (tiles, WIDTH), by the root of −d² log Φ(t)/dt²."""
    for tile in range(len(signs)):
        sign = load(signs, (tile,))
        margin = normal.at_least(_margin(sign, load(predictors, (tile,))), -FAR)
        _, slope = _probability(margin)
        store(predictors, (tile,), abs(sign) * math.sqrt(slope * (slope + margin)))


@kernel
def copy_residuals(chain: Chain, item: int, rough_residuals: Array) -> None:
    """Bring one item of the half-precision copy, (tiles, items, WIDTH / 2) int32, up to date."""
    for tile in range(len(rough_residuals)):
        store_halves(rough_residuals, (tile, item), residual(chain, tile, item))


@kernel
def add_rough_score(
    tiles: Array, rough_residuals: Array, signs: Array, position: Array, gradient: Array
) -> None:
    """Add the log-likelihood's approximate gradient in the position to `gradient`."""
    items, columns = rough_residuals.shape[1], len(position)
    weights, sums = np.empty(columns, np.float32), np.zeros((columns, FOLDED_WIDTH), np.float32)
    for column in range(columns):
        weights[column] = position[column]
    lead, score = _PREFETCHED_COLUMNS // columns, filled(0)
    # As in `fit_and_score`, each tile's scores are summed during the next; hence one more turn.
    for turn in range(len(tiles) + 1):
        predictor, tile, previous = filled(0), min(turn, len(tiles) - 1), max(turn - 1, 0)
        for item in range(items):
            predictor = predictor + weights[item] * load_halves(rough_residuals, (tile, item))
            add_products(sums, (item,), score, load_halves(rough_residuals, (previous, item)))
            prefetch(rough_residuals, (tile + lead, item))
        for term in range(items, columns):
            predictor = predictor + weights[term] * load(tiles, (tile, term))
            add_products(sums, (term,), score, load(tiles, (previous, term)))
            prefetch(tiles, (tile + lead, term))
        sign = load(signs, (tile,))
        score = sign * normal.rough_inverse_mills(sign * predictor)
    for column in range(columns):
        for part in range(FOLDED_WIDTH):
            gradient[column] += sums[column, part]
