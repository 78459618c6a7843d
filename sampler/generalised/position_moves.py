"""Moves of the coefficients and the family's parameters, which one term's effects follow.

As the position moves, each level's effects shift by as much as their approximate conditional
mean does. The shift is linear, so the moves are exact, and they mix as if the effects had been
integrated out (compare Papaspiliopoulos, Roberts and Zanella, 2020).
"""

import math

import numpy as np

from sampler.compiled.jit import compact
from sampler.generalised import levels
from sampler.generalised.algebra import add_multiple, cholesky, dot, fill, solve_lower, solve_upper
from sampler.generalised.chain import State, Work
from sampler.generalised.density import (
    accept,
    copy_effects,
    evaluate,
    log_prior,
    propose_current,
    set_gradient,
    set_values,
)
from sampler.generalised.posterior import Posterior
from sampler.protocol import Array
from sampler.regression.histogram import draw, log_height
from sampler.regression.local_moves import MOST_SHRINKS, window
from sampler.regression.target import copy

_MOST_BOUNCES = 100
_JUMPS = 0.5  # their share of the line moves
_LEAST_FAMILY_CURVATURE = 0.25  # in a logarithm, whose density may be flat or convex in places
_LEAST_FAMILY_SHARE = 0.05  # of that curvature, which is left when the other coordinates follow


@compact
def set_metric(posterior: Posterior, state: State, work: Work, term: int) -> None:
    """Set how the term's effects respond to the position, and the curvature that is left."""
    terms, metric, width = posterior.terms, work.metric, posterior.design.blocks.shape[1]
    for row in range(len(metric)):
        copy(state.curvature[row, : row + 1], metric[row])
    for row in range(len(metric) if term >= 0 else 0):
        response, cross = work.responses[row], state.cross_curvature
        levels.solve_lower(terms, term, work, cross[row], response)
        levels.solve_upper(terms, term, work, response, response)
        for column in range(row + 1):
            metric[row, column] -= levels.inner(terms, term, response, cross[column])
    cholesky(metric, 0, width, 1e-100, 1e-14)  # which is all that rounding leaves
    cholesky(metric, width, len(metric), _LEAST_FAMILY_CURVATURE, _LEAST_FAMILY_SHARE)


@compact
def _evaluate(posterior: Posterior, state: State, work: Work, term: int) -> float:
    """Complete a proposal from its values and step. Returns its gain in log-likelihood."""
    copy_effects(posterior.terms, term, state.effects, work.effects)
    for column in range(len(work.responses) if term >= 0 else 0):
        response = work.responses[column]
        levels.add_multiple(posterior.terms, term, work.effects, -work.step[column], response)
    return evaluate(posterior, state, work, term, True)


@compact
def _log_effects_prior(posterior: Posterior, work: Work, term: int, side: int) -> float:
    """Of the proposed effects. Leaves their forces in `work.level_vectors[1]`."""
    if term < 0:
        return 0.0
    return levels.set_forces(posterior.terms, term, work, side, work.level_vectors[1])


@compact
def _set_force(posterior: Posterior, state: State, work: Work, term: int, side: int) -> None:
    """The gradient along the moves' path, in the units of the momentum."""
    force = work.vectors[1]
    set_gradient(posterior, state, work, side, force)
    for column in range(len(work.responses) if term >= 0 else 0):
        response = work.responses[column]
        force[column] -= levels.inner(posterior.terms, term, response, work.level_vectors[1])
    solve_lower(work.metric, force)


@compact
def _set_direction(posterior: Posterior, work: Work, momentum: Array) -> None:
    """The velocity of the whitened position, and that of the position itself."""
    whitened, velocity = work.vectors[2], work.vectors[3]
    copy(momentum, whitened)
    solve_upper(work.metric, whitened)
    for row in range(len(velocity)):
        velocity[row] = dot(posterior.design.unwhiten[row], whitened, row, len(velocity))


@compact
def _set_normal(posterior: Posterior, work: Work, index: int, normal: Array) -> None:
    """The momentum that changes one coordinate of the position fastest."""
    copy(posterior.design.unwhiten[index], normal)
    solve_lower(work.metric, normal)


@compact
def _drift(posterior: Posterior, work: Work, momentum: Array, time: float) -> None:
    """Move the proposal, which bounces off the bounds (Neal, 2011, section 5.1)."""
    position, walls, size = work.position, posterior.priors.walls, len(momentum)
    whitened, velocity, normal = work.vectors[2], work.vectors[3], work.vectors[1]
    for _ in range(_MOST_BOUNCES):
        _set_direction(posterior, work, momentum)
        free, struck = time, -1
        for index in range(size):
            distance = walls[index, 1 if velocity[index] > 0 else 0] - position[index]
            if abs(distance) < free * abs(velocity[index]):
                free, struck = abs(distance / velocity[index]), index
        add_multiple(position, free, velocity, 0, size)
        add_multiple(work.step, free, whitened, 0, size)
        if struck < 0:
            return
        _set_normal(posterior, work, struck, normal)
        along = dot(normal, momentum, 0, size) / dot(normal, normal, 0, size)
        add_multiple(momentum, -2 * along, normal, 0, size)
        time -= free
    fill(momentum, math.nan)


@compact
def run_trajectory(
    posterior: Posterior,
    state: State,
    work: Work,
    term: int,
    steps: int,
    angle: float,
    is_exact: bool,
    generator: np.random.Generator,
) -> float:
    """Propose by Hamiltonian Monte Carlo (Neal, 2011), and return the log of the Metropolis ratio.

    The leapfrog has kicks of tan(angle/2) and drifts of sin(angle), so on a normal target that
    matches the metric each step is an exact rotation. The proposal must be the current point, and
    the gradients up to date.
    """
    momentum, force, size = work.vectors[0], work.vectors[1], len(work.position)
    for index in range(size):
        momentum[index] = generator.standard_normal()
    kick = math.tan(angle / 2)
    log_ratio, gain = dot(momentum, momentum, 0, size) / 2 - log_prior(posterior, work), 0.0
    for step in range(steps + 1):
        side = work.side[0] if step == 0 else 1 - work.side[0]
        effects_prior = _log_effects_prior(posterior, work, term, side)
        _set_force(posterior, state, work, term, side)
        add_multiple(momentum, kick if step == 0 or step == steps else 2 * kick, force, 0, size)
        if step == 0:
            log_ratio -= effects_prior
        if step == steps:
            log_ratio += gain + effects_prior + log_prior(posterior, work)
        else:
            _drift(posterior, work, momentum, 2 * kick / (1 + kick * kick))
            set_values(posterior, work)
            gain = _evaluate(posterior, state, work, term)
    kinetic = dot(momentum, momentum, 0, size) / 2
    return log_ratio - kinetic if is_exact or math.isnan(kinetic) else log_ratio


@compact
def _set_line(posterior: Posterior, state: State, work: Work, index: int, is_alone: bool) -> float:
    """Set the direction of a unit step in a coordinate, and return the sd along it.

    The other coordinates stay, or follow as the metric expects. The index after the last stands
    for the ray from 0 through the coefficients, along which separated data leave a long tail.
    """
    normal, whitened, velocity = work.vectors[1], work.vectors[2], work.vectors[3]
    size, width, variance = len(normal), posterior.design.blocks.shape[1], 1.0
    if index < size:
        _set_normal(posterior, work, index, normal)
        variance = dot(normal, normal, 0, size)
        for row in range(size):
            normal[row] /= variance
        _set_direction(posterior, work, normal)
    if index == size or is_alone:
        for row in range(size):
            velocity[row] = state.position[row] * (row < width) if index == size else row == index
        for row in range(size):
            whitened[row] = dot(posterior.design.whiten[row], velocity, row, size)
    return max(math.sqrt(variance), state.sds[index] if index < width else 0.0)


@compact
def _log_density_on_line(
    posterior: Posterior, state: State, work: Work, term: int, step: float
) -> float:
    """Propose a step along the line. The density leaves out the current log-likelihood."""
    for row in range(len(work.step)):
        work.position[row] = state.position[row] + step * work.vectors[3, row]
        work.step[row] = step * work.vectors[2, row]
    set_values(posterior, work)
    density = log_prior(posterior, work)
    if density > -math.inf:
        density += _evaluate(posterior, state, work, term)
        density += _log_effects_prior(posterior, work, term, 1 - work.side[0])
    return density if math.isfinite(density) else -math.inf


@compact
def move_along_line(
    posterior: Posterior,
    state: State,
    work: Work,
    term: int,
    index: int,
    generator: np.random.Generator,
) -> None:
    """Slice sampling (Neal, 2003), or a jump to a draw from the coordinate's prior.

    Neither needs a gradient, so they cope with cusps, heavy tails and separate modes.
    """
    scale = _set_line(posterior, state, work, index, generator.random() < 0.5)
    propose_current(posterior, state, work, term)
    height = log_prior(posterior, work) + _log_effects_prior(posterior, work, term, work.side[0])
    height -= generator.standard_exponential()
    histograms, row = posterior.priors.histograms, posterior.priors.histogram_rows[index]
    if row >= 0 and generator.random() < _JUMPS:
        start, end = state.position[index], draw(histograms, row, generator)
        height += log_height(histograms, row, end) - log_height(histograms, row, start)
        if _log_density_on_line(posterior, state, work, term, end - start) > height:
            accept(posterior, state, work, term)
        return
    is_ray, width = index == len(work.step), posterior.design.blocks.shape[1]
    low, high = window(scale, generator)
    for _ in range(MOST_SHRINKS):
        step = low + (high - low) * generator.random()
        # On the ray, the step is the logarithm of a factor on every coefficient.
        length, jacobian = (math.expm1(step), width * step) if is_ray else (step, 0.0)
        if _log_density_on_line(posterior, state, work, term, length) + jacobian > height:
            accept(posterior, state, work, term)
            return
        low, high = (step, high) if step < 0 else (low, step)
