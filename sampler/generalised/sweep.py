"""The order of the moves, and their tuning.

A chain first climbs: it makes the same moves, but a proposal is not charged for the momentum that
it gains, which turns the leapfrog into a damped, noisy Newton step. In warm-up it learns the
approximation and the step sizes. After that nothing is tuned, and every move is exact.
"""

import math

import numpy as np

from sampler.compiled.jit import compact, kernel
from sampler.compiled.references import by_reference
from sampler.generalised import approximation
from sampler.generalised.algebra import dot
from sampler.generalised.chain import State, Work
from sampler.generalised.covariance_move import move_covariance, set_precision, set_root
from sampler.generalised.density import (
    NO_TERM,
    accept,
    evaluate,
    log_prior,
    probability,
    propose_current,
)
from sampler.generalised.families import DENSITY, PREDICTOR
from sampler.generalised.levels import factorise, move_levels
from sampler.generalised.nested_move import move_nest
from sampler.generalised.position_moves import run_trajectory, set_metric, slice_coordinate
from sampler.generalised.posterior import Posterior
from sampler.protocol import Array
from sampler.regression.target import copy

_TARGET_ACCEPTANCE = 0.8
_LEAST_TURN, _MOST_TURN = 1.3, 1.85  # of a trajectory. A quarter turn gives an independent draw
_MOST_STEPS = 32
_SHORT_STEPS = 0.1  # the share of moves whose steps are shortened, to get out of tight corners
_SPARE_SLICES = 1 / 128  # the chance of a slice in a coordinate that seems to need none
_CALM_SWEEPS = 3  # without a gain beyond noise, after which the climb is over
_FIRST_LESSON = 12  # the fewest sweeps from which the approximation is learned


@compact
def _update_gradients(posterior: Posterior, state: State, work: Work, term: int) -> None:
    propose_current(posterior, state, work, term)
    evaluate(posterior, state, work, term, True)
    accept(posterior, state, work, term)


@compact
def _shrinkage(is_climbing: bool, generator: np.random.Generator) -> float:
    is_short = generator.random() < (0.3 if is_climbing else _SHORT_STEPS)
    return generator.random() ** 2 if is_short else 1.0


@compact
def _move_position(
    posterior: Posterior,
    state: State,
    work: Work,
    term: int,
    rate: float,
    is_climbing: bool,
    generator: np.random.Generator,
) -> None:
    """A trajectory, then slices: about as many as it had steps, where a prior calls for them."""
    which, shrink = max(term, 0), _shrinkage(is_climbing, generator)
    steps = 1 if is_climbing else min(math.ceil(_LEAST_TURN / state.angles[which]), _MOST_STEPS)
    angle = shrink * (math.pi / 2 if is_climbing else min(state.angles[which], _MOST_TURN / steps))
    propose_current(posterior, state, work, term)
    log_ratio = run_trajectory(
        posterior, state, work, term, steps, angle, not is_climbing, generator
    )
    chance = probability(log_ratio)
    if generator.random() < chance:
        accept(posterior, state, work, term)
    if shrink == 1 and rate:
        tuned = state.angles[which] * math.exp(rate * (chance - _TARGET_ACCEPTANCE))
        state.angles[which] = min(max(tuned, 1e-4), 2 * _MOST_TURN)
    if not is_climbing and state.clock[0] >= state.clock[1]:
        state.proposals[0] += 1
        state.accepted[0] += chance
        state.non_finite[0] += math.isnan(log_ratio)

    needs, size = state.needs_slices, len(state.position)
    share = steps / (2 * max(dot(needs, needs, 0, size), 1.0))
    spare = int(size * generator.random() / (_SPARE_SLICES * steps))
    for index in range(size):
        if index == spare or (needs[index] and generator.random() < share):
            slice_coordinate(posterior, state, work, term, index, generator)


@compact
def _sweep(
    posterior: Posterior,
    state: State,
    work: Work,
    rate: float,
    is_climbing: bool,
    generator: np.random.Generator,
) -> None:
    terms = posterior.terms
    for term in range(0 if len(terms.size) else -1, len(terms.size)):
        if term >= 0:
            shrink = _shrinkage(is_climbing, generator)
            pace = rate if shrink == 1 else 0.0
            propose_current(posterior, state, work, term)
            factorise(terms, term, state, work)
            move_levels(posterior, state, work, term, shrink, pace, not is_climbing, generator)
            if not move_covariance(posterior, state, work, term, rate, generator):
                _update_gradients(posterior, state, work, term)
            set_metric(posterior, state, work, term)
        if len(state.position):
            _move_position(posterior, state, work, term, rate, is_climbing, generator)
    for nest in range(len(terms.nests)):
        move_nest(posterior, state, work, nest, generator)


@compact
def _learn(posterior: Posterior, state: State, work: Work, is_climbing: bool) -> None:
    """Observe the current point, and renew the approximation at 3/4, 3/8, ... of warm-up."""
    done, last = state.clock[0], 3 * state.clock[1] // 4
    if not is_climbing and (done > last or last < _FIRST_LESSON):
        return
    has_terms = len(posterior.terms.size) > 0
    rate = 0.4 if is_climbing else 2 / (done + 6)
    approximation.observe_moments(posterior, state, work, rate, 2 / (done + 2))
    if is_climbing or done % 4 == 0:
        share = 1.5 / (done // 4 + 1.5)
        approximation.observe_family(posterior, state, work, share, is_climbing)
        if is_climbing or not has_terms:
            approximation.observe_weights(posterior, state, work, share, is_climbing)
    while last > done and last // 2 >= _FIRST_LESSON:
        last //= 2
    if is_climbing or done == last:
        if not is_climbing:
            approximation.regress_weights(state)
        approximation.set_curvatures(posterior, state, work)
        set_metric(posterior, state, work, NO_TERM)


@compact
def _record(posterior: Posterior, state: State, work: Work, draw: Array) -> None:
    terms, root = posterior.terms, work.roots[0]
    propose_current(posterior, state, work, NO_TERM)
    copy(work.values, draw)
    at = len(work.values)
    for term in range(len(terms.size)):
        size = terms.size[term]
        for effect in range(size):
            draw[at + effect] = math.exp(state.covariances[term, effect])
        at += size
        set_root(terms, term, state.covariances[term], root)
        for first in range(size if terms.correlations[term] else 0):
            for second in range(first + 1, size):
                draw[at], at = dot(root[first], root[second], 0, first + 1), at + 1
    for term in range(len(terms.size)):
        for level in range(terms.first[term], terms.stop[term]):
            for effect in range(terms.size[term]):
                draw[at], at = state.effects[effect, level], at + 1


@compact
def _log_density(posterior: Posterior, work: Work) -> float:
    """Of the data and the position, right after `_record`."""
    density = work.normaliser[work.side[0]] + log_prior(posterior, work)
    for row_density in work.rows[work.side[0], DENSITY]:
        density += row_density
    return float(density)


@kernel
def run_sweeps(
    whole_posterior: Posterior,
    whole_state: State,
    whole_work: Work,
    draws: Array,
    most_climbs: int,
    generator: np.random.Generator,
) -> float:
    """Fill `draws`, a sweep for each row. Or, with `most_climbs`, climb, and keep the last draw.

    Returns the log-density that a climb reached, up to a constant.
    """
    posterior, state, work = (
        by_reference(whole_posterior),
        by_reference(whole_state),
        by_reference(whole_work),
    )
    copy(state.predictor, work.rows[work.side[0], PREDICTOR])
    _update_gradients(posterior, state, work, NO_TERM)
    for term in range(len(posterior.terms.size)):
        set_precision(posterior, work, term, state.covariances[term])
    set_metric(posterior, state, work, NO_TERM)

    is_climbing, density, calm = most_climbs > 0, -math.inf, 0
    for sweep in range(most_climbs or len(draws)):
        is_tuning = not is_climbing and state.clock[0] < state.clock[1]
        if is_climbing or is_tuning:
            _learn(posterior, state, work, is_climbing)
        rate = 2 / (state.clock[0] + 8) ** 0.6 if is_tuning else 0.0
        _sweep(posterior, state, work, rate, is_climbing, generator)
        _record(posterior, state, work, draws[0 if is_climbing else sweep])
        if not is_climbing:
            state.clock[0] += 1
            continue
        before, density = density, _log_density(posterior, work)
        calm = calm + 1 if abs(density - before) < 3 * math.sqrt(draws.shape[1]) else 0
        if calm == _CALM_SWEEPS:
            break
    copy(work.rows[work.side[0], PREDICTOR], state.predictor)
    return density
