"""The GHK simulator (Geweke, Hajivassiliou and Keane), with one posterior draw in each lane.

Each point draws the answered items' latents in turn, each truncated to agree with its answer. The
product of those answers' chances is the point's weight. The mean weight is the probability of the
answers, and the weighted mean of another item's chance is its probability given them.
Its variance depends mostly on the order in which it takes the answers.
"""

import math

import numpy as np

from sampler.compiled.jit import inlined, kernel
from sampler.compiled.lanes import WIDTH, Lanes, filled, load, store, where
from sampler.normal import at_least, at_most, bell, cdf, exp, log, quantile, scaled_tail
from sampler.probit.posterior import MISSING
from sampler.protocol import Array

_LEAST_VARIANCE = 1e-7  # float32 cannot tell less from none
_FARTHEST = 1e6  # standard deviations


@kernel
def integrate(
    answers: Array,
    orders: Array,
    means: Array,
    correlations: Array,
    uniforms: Array,
    log_probabilities: Array,
    chances: Array,
) -> None:
    """Fill in the last two arrays. `chances` may have no room for items, to skip their work.

    answers            (rows, items) of 1, 0 or MISSING
    orders             (rows, items): the answered items first
    means              (rows or 1, blocks, points or 1, items, WIDTH)
    correlations       (blocks, items·(items − 1)/2, WIDTH)
    uniforms           (points, most answers or more, WIDTH)
    log_probabilities  (rows, blocks, WIDTH): of the answers
    chances            (rows, items or 0, blocks, WIDTH): zeros, for the unanswered items
    """
    items = answers.shape[1]
    factor = np.empty((items, items, WIDTH), np.float32)
    errors = np.empty((items, WIDTH), np.float32)
    for row in range(len(answers)):
        order = orders[row]
        known = 0
        while known < items and answers[row, order[known]] != MISSING:
            known += 1
        wanted = items if chances.shape[1] else known
        points = len(uniforms) if known else 1
        for block in range(len(correlations)):
            _factorise(correlations[block], order, known, wanted, factor)
            # Weights are kept relative to the largest so far, since their product can underflow.
            largest, total = filled(-1e30), filled(0)
            for point in range(points):
                at = row % len(means), block, point % means.shape[2]
                log_weight = filled(0)
                for step in range(known):
                    sign = 2 * answers[row, order[step]] - 1
                    mean = load(means, (at[0], at[1], at[2], order[step]))
                    margin = sign * _margin(mean, factor, errors, step, step)
                    log_chance, error = _truncated(margin, load(uniforms, (point, step)))
                    store(errors, (step,), sign * error)
                    log_weight = log_weight + log_chance
                peak = at_least(largest, log_weight)
                decay = where(largest < peak, exp(largest - peak), 1)  # exp(0) is not quite 1
                weight, largest = exp(log_weight - peak), peak
                total = total * decay + weight
                for step in range(known, wanted):
                    mean = load(means, (at[0], at[1], at[2], order[step]))
                    chance = cdf(_margin(mean, factor, errors, step, known))
                    cell = row, order[step], block
                    store(chances, cell, load(chances, cell) * decay + weight * chance)
            store(log_probabilities, (row, block), largest + log(total / points))
            for step in range(known, wanted):
                cell = row, order[step], block
                store(chances, cell, load(chances, cell) / total)


@inlined
def _factorise(correlations: Array, order: Array, known: int, wanted: int, factor: Array) -> None:
    """The first `known` columns of the Cholesky factor; on the diagonal, 1/sd given those."""
    for step in range(wanted):
        variance = filled(1)
        for column in range(min(step, known)):
            first, second = min(order[step], order[column]), max(order[step], order[column])
            pair = first * (2 * len(order) - first - 3) // 2 + second - 1
            entry = load(correlations, (pair,))
            for earlier in range(column):
                entry = entry - load(factor, (step, earlier)) * load(factor, (column, earlier))
            entry = entry * load(factor, (column, column))
            # Rounding must not let an entry explain more variance than is left.
            room = math.sqrt(variance)
            entry = at_least(at_most(entry, room), -room)
            store(factor, (step, column), entry)
            variance = at_least(variance - entry * entry, _LEAST_VARIANCE)
        store(factor, (step, step), 1 / math.sqrt(variance))


@inlined
def _margin(mean: Lanes, factor: Array, errors: Array, step: int, known: int) -> Lanes:
    """A latent's mean in standard deviations, given the first `known` errors."""
    for earlier in range(known):
        mean = mean + load(factor, (step, earlier)) * load(errors, (earlier,))
    return at_least(at_most(mean * load(factor, (step, step)), _FARTHEST), -_FARTHEST)


@inlined
def _truncated(margin: Lanes, uniform: Lanes) -> tuple[Lanes, Lanes]:
    """log Φ(margin), and a standard normal that exceeds −margin."""
    scaled = scaled_tail(abs(margin))
    tail, is_unlikely = bell(margin) * scaled, margin < 0
    chance = where(is_unlikely, tail, 1 - tail)
    log_chance = (
        log(where(is_unlikely, scaled, chance)) - where(is_unlikely, margin * margin, 0) * 0.5
    )
    # Where the chance underflows, the bound itself is within a tenth of any such draw.
    return log_chance, -at_most(quantile(uniform * chance), margin)


@kernel
def least_likely_first(answers: Array, means: Array, matrix: Array) -> Array:
    """Each row's items: next the answer least likely given those before, and last the unanswered.

    The rule of Gibson, Glasbey and Elston (1994), with each earlier latent at its expected value.
    `answers` and `means` are (rows, items), and `matrix` holds the correlations.
    """
    rows, items = answers.shape
    orders = np.empty((rows, items), np.int64)
    factor, centre, variance = np.empty((items, items)), np.empty(items), np.empty(items)
    for row in range(rows):
        order, known, last = orders[row], 0, items
        for item in range(items):
            centre[item], variance[item] = means[row, item], 1.0
            if answers[row, item] == MISSING:
                last -= 1
                order[last] = item
            else:
                order[known] = item
                known += 1
        for step in range(known):
            least, position = np.inf, step
            for candidate in range(step, known):
                item = order[candidate]
                margin = (2 * answers[row, item] - 1) * centre[item] / math.sqrt(variance[item])
                if margin < least:
                    least, position = margin, candidate
            chosen = order[position]
            order[position], order[step] = order[step], chosen
            error = (2 * answers[row, chosen] - 1) * _mean_above(-least)
            for later in range(step + 1, known):
                item = order[later]
                entry = matrix[chosen, item]
                for earlier in range(step):
                    entry -= factor[item, earlier] * factor[chosen, earlier]
                factor[item, step] = entry = entry / math.sqrt(variance[chosen])
                centre[item] += entry * error
                variance[item] = max(variance[item] - entry * entry, 1e-9)
    return orders


@kernel
def _mean_above(bound: float) -> float:
    """The mean of a standard normal that exceeds `bound`."""
    if bound > 30:
        return bound
    return math.sqrt(2 / math.pi) * math.exp(-bound * bound / 2) / math.erfc(bound / math.sqrt(2))
