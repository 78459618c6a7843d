"""One item's probit likelihood given the other items' latents, in one pass over the tiles.

A respondent's margin t is the linear predictor, signed so that the answer has probability Φ(t).
"""

import math

import numpy as np

from sampler import normal
from sampler.jit import inlined, kernel
from sampler.lanes import (
    FOLDED_WIDTH,
    WIDTH,
    Lanes,
    add_products,
    filled,
    lane,
    load,
    prefetch,
    split,
    store,
    where,
)
from sampler.protocol import Array

# Φ(FAR) is 1 in float32. Below −FAR, probabilities are handled by their logarithms.
FAR = np.float32(8)
PREDICTOR, PROBABILITY = range(2)
_PREFETCHED_COLUMNS = 64


@inlined
def _predictor(tiles: Array, tile: int, weights: Array) -> Lanes:
    predictor = filled(0)
    for column in range(len(weights)):
        predictor = predictor + weights[column] * load(tiles, (tile, column))
    return predictor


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
def _add_score(sums: Array, tiles: Array, tile: int, score: Lanes, ahead: int) -> None:
    for column in range(len(sums)):
        add_products(sums, (column,), score, load(tiles, (tile, column)))
        prefetch(tiles, (ahead, column))


@inlined
def _fold(sums: Array, gradient: Array) -> None:
    for column in range(len(sums)):
        gradient[column] = 0
        for part in range(FOLDED_WIDTH):
            gradient[column] += sums[column, part]


@kernel
def log_likelihood(
    tiles: Array, signs: Array, weights: Array, gradient: Array, fit: Array
) -> float:
    """Σ log Φ(t). Fills `gradient`, and `fit` (tiles, 2, WIDTH) with the predictors and Φ(t)."""
    sums = np.zeros((len(weights), FOLDED_WIDTH), np.float32)
    # The product of the probabilities, as mantissa·2^exponent, costs no logarithm per respondent.
    mantissa, exponent, far_squares = filled(1), filled(0), filled(0)
    lead = _PREFETCHED_COLUMNS // len(weights)
    for tile in range(len(tiles)):
        sign = load(signs, (tile,))
        predictor = _predictor(tiles, tile, weights)
        margin = _margin(sign, predictor)
        probability, slope = _probability(margin)
        store(fit, (tile, PREDICTOR), predictor)
        store(fit, (tile, PROBABILITY), probability)
        mantissa, carry = split(mantissa * probability)
        exponent = exponent + carry
        far_squares = far_squares + where(margin < -FAR, margin * margin, 0)
        _add_score(sums, tiles, tile, sign * slope, tile + lead)
    _fold(sums, gradient)
    total = 0.0
    for index in range(WIDTH):
        total += math.log(lane(mantissa, index)) + math.log(2) * lane(exponent, index)
        total -= 0.5 * lane(far_squares, index)
    return total


@kernel
def to_root_curvature(predictors: Array, signs: Array) -> None:
    """Replace each linear predictor, (tiles, WIDTH), by the root of −d² log Φ(t)/dt²."""
    for tile in range(len(signs)):
        sign = load(signs, (tile,))
        margin = normal.at_least(_margin(sign, load(predictors, (tile,))), -FAR)
        _, slope = _probability(margin)
        store(predictors, (tile,), abs(sign) * math.sqrt(slope * (slope + margin)))
