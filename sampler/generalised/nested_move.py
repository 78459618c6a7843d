"""Trade effects between two terms, where each level of the inner lies within one of the outer.

What an outer level gains its inner levels lose, so the likelihood does not change, and the priors
alone decide. These are the centred updates of Gelfand, Sahu and Carlin (1995), interwoven with
the other moves as in Yu and Meng (2011).
"""

import math

import numpy as np

from sampler.compiled.jit import compact
from sampler.generalised.chain import State, Work
from sampler.generalised.covariance_move import set_precision
from sampler.generalised.density import scalar_prior
from sampler.generalised.posterior import Posterior, Terms
from sampler.regression.local_moves import MOST_SHRINKS, window


@compact
def _pull(terms: Terms, state: State, work: Work, term: int, effect: int, level: int) -> float:
    """(Ωu) for one effect of one level."""
    pull = 0.0
    for other in range(terms.size[term]):
        pull += work.precisions[term, effect, other] * state.effects[other, level]
    return pull


@compact
def _stretch(
    posterior: Posterior,
    work: Work,
    prior: int,
    sd: float,
    slope: float,
    curvature: float,
    generator: np.random.Generator,
) -> float:
    """The log of a factor s on an sd and its effects, by a slice.

    The inner levels' log prior changes by slope·(s − 1) − ½ curvature·(s − 1)².
    """
    height = scalar_prior(posterior.priors, work, prior, sd) - generator.standard_exponential()
    low, high = window(1.0, generator)
    for _ in range(MOST_SHRINKS):
        step = low + (high - low) * generator.random()
        excess = math.expm1(step)
        density = scalar_prior(posterior.priors, work, prior, sd * math.exp(step)) + step
        if density + excess * (slope - curvature * excess / 2) > height:
            return step
        low, high = (step, high) if step < 0 else (low, step)
    return 0.0


@compact
def move_nest(
    posterior: Posterior, state: State, work: Work, nest: int, generator: np.random.Generator
) -> None:
    """Draw each outer effect from its normal conditional, then stretch them all with their sd."""
    terms, effects, parents = posterior.terms, state.effects, posterior.terms.parents[nest]
    outer, effect = terms.nests[nest, 0], terms.nests[nest, 1]
    inner, same = terms.nests[nest, 2], terms.nests[nest, 3]
    slopes, curvatures, before = work.level_numbers[0], work.level_numbers[1], work.level_numbers[2]
    for level in range(terms.first[outer], terms.stop[outer]):
        slopes[level], curvatures[level], before[level] = 0.0, 0.0, effects[effect, level]
    for level in range(terms.first[inner], terms.stop[inner]):
        slopes[parents[level]] += _pull(terms, state, work, inner, same, level)
        curvatures[parents[level]] += work.precisions[inner, same, same]

    slope = curvature = 0.0
    for level in range(terms.first[outer], terms.stop[outer]):
        precision = curvatures[level] + work.precisions[outer, effect, effect]
        shift = (slopes[level] - _pull(terms, state, work, outer, effect, level)) / precision
        shift += generator.standard_normal() / math.sqrt(precision)
        effects[effect, level] += shift
        slope += (slopes[level] - curvatures[level] * shift) * effects[effect, level]
        curvature += curvatures[level] * effects[effect, level] ** 2

    prior, sd = terms.first_prior[outer] + effect, math.exp(state.covariances[outer, effect])
    step = _stretch(posterior, work, prior, sd, slope, curvature, generator)
    state.covariances[outer, effect] += step
    set_precision(posterior, work, outer, state.covariances[outer])
    for level in range(terms.first[outer], terms.stop[outer]):
        effects[effect, level] *= math.exp(step)
    for level in range(terms.first[inner], terms.stop[inner]):
        effects[same, level] -= effects[effect, parents[level]] - before[parents[level]]
