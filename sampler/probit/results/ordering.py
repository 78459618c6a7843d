"""The order in which GHK takes the answers, on which its variance mostly depends."""

import math

import numpy as np

from sampler.compiled.jit import kernel
from sampler.probit.posterior import MISSING
from sampler.protocol import Array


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
