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
from sampler.generalised.covariance_move import (
    move_centred,
    move_covariance,
    set_precision,
    set_root,
)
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
from sampler.generalised.position_moves import move_along_line, run_trajectory, set_metric
from sampler.generalised.posterior import Posterior
from sampler.protocol import Array
from sampler.regression.target import copy

_TARGET_ACCEPTANCE = 0.88
_LEAST_TURN, _MOST_TURN = 1.7, 2.0  # of a trajectory. A quarter turn gives an independent draw
_MOST_STEPS = 32
_FEW, _MANY = 0.08, 0.3  # shares of steps that are shortened
_SPARE_LINES = 1 / 256  # line moves for each leapfrog step, where none seems to be needed
_MANY_LEVELS = 100  # past which the errors of the covariance move may add up
_CALM_SWEEPS = 4  # with no change beyond noise between them, after which the climb is over
_FIRST_LESSON = 12  # the fewest sweeps from which the approximation is learned


@compact
def _update_gradients(posterior: Posterior, state: State, work: Work, term: int) -> None:
    propose_current(posterior, state, work, term)
    evaluate(posterior, state, work, term, True)
    accept(posterior, state, work, term)


@compact
def _shrinkage(share: float, generator: np.random.Generator) -> float:
    """A factor that shortens this share of the steps, to get out of tight corners."""
    chance = generator.random() / share
    return chance**2 if chance < 1 else 1.0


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
    """A trajectory, then the line moves that are needed: at most as many as it had steps."""
    which, shrink = max(term, 0), _shrinkage(_MANY if is_climbing else _FEW, generator)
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
        tuned = state.angles[which] * math.exp(2 * rate * (chance - _TARGET_ACCEPTANCE))
        state.angles[which] = min(max(tuned, 1e-4), 2 * _MOST_TURN)
    if not is_climbing and state.clock[0] >= state.clock[1]:
        state.proposals[0] += 1
        state.accepted[0] += chance
        state.non_finite[0] += math.isnan(log_ratio)

    rates, lines = state.line_rates, 0
    for line_rate in rates:
        lines += line_rate > 0
    spare = int(len(rates) * generator.random() / (_SPARE_LINES * steps))
    for index in range(len(rates)):
        if index == spare or (rates[index] and generator.random() * lines < rates[index] * steps):
            move_along_line(posterior, state, work, term, index, generator)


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
            propose_current(posterior, state, work, term)
            if terms.stop[term] - terms.first[term] > _MANY_LEVELS and not is_climbing:
                move_centred(posterior, state, work, term, generator)
            factorise(terms, term, state, work)
            shrink = _shrinkage(_MANY, generator) ** (1 if is_climbing else 0.4)
            pace = rate * (shrink == 1)
            move_levels(posterior, state, work, term, shrink, pace, not is_climbing, generator)
            shrink = _shrinkage(_FEW, generator)
            pace = rate * (shrink == 1)
            if not move_covariance(posterior, state, work, term, shrink, pace, generator):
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
    rate = 2 / (done + 2)  # which forgets the climb, and weighs later sweeps more
    approximation.observe_moments(posterior, state, work, 0.5 if is_climbing else rate, rate)
    for term in range(len(posterior.terms.size) if done == 0 else 0):
        copy(state.covariances[term], state.covariance_means[term])
    if not is_climbing:
        approximation.observe_covariances(state, 2 / (done + 10))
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
            for which in range(len(state.angles)):  # they are tuned down far sooner than up
                state.angles[which] = max(state.angles[which], min(4 * state.angles[which], 1.5))
        if done >= 4 * _FIRST_LESSON:
            approximation.find_slow_lines(state)
        approximation.set_curvatures(posterior, state, work)
    if is_climbing or done == last or len(work.parameters):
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
    _update_gradients(posterior, state, work, len(posterior.terms.size) - 1)
    for term in range(len(posterior.terms.size)):
        set_precision(posterior, work, term, state.covariances[term])
    set_metric(posterior, state, work, NO_TERM)

    is_climbing, calm = most_climbs > 0, 0
    density = plateau = -math.inf
    for sweep in range(most_climbs or len(draws)):
        is_tuning = not is_climbing and state.clock[0] < state.clock[1]
        if is_climbing or is_tuning:
            _learn(posterior, state, work, is_climbing)
        rate = 1.5 / math.sqrt(state.clock[0] + 8) if is_tuning else 0.0
        _sweep(posterior, state, work, rate, is_climbing, generator)
        _record(posterior, state, work, draws[0 if is_climbing else sweep])
        if not is_climbing:
            state.clock[0] += 1
            continue
        density, calm = _log_density(posterior, work), calm + 1
        if not abs(density - plateau) < 3 * math.sqrt(draws.shape[1]):
            plateau, calm = density, 0
        if calm == _CALM_SWEEPS:
            break
    copy(work.rows[work.side[0], PREDICTOR], state.predictor)
    return density
