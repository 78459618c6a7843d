"""One sweep: the moves on the free coefficients and σ, then exact draws of the rest."""

import math
from typing import NamedTuple

import numpy as np

from sampler.compiled.jit import kernel, subroutine
from sampler.compiled.references import by_reference
from sampler.protocol import Acceptance, Array
from sampler.regression.approximation import Approximation
from sampler.regression.global_moves import (
    EITHER,
    GAUSSIAN,
    jump_alone,
    jump_together,
    move_jointly,
)
from sampler.regression.histogram import draw
from sampler.regression.local_moves import (
    QUICK,
    THOROUGH,
    slice_across,
    slice_sigma,
    sweep_coordinates,
)
from sampler.regression.reduction import Conjugate, Likelihood
from sampler.regression.target import Chain, Target, copy, move_if_above, pick, set_residuals

TRIAL_SWEEPS = 1500  # as long as the shortest default run
# A chain's counters: its sweeps, its rejections in the trial, and half of its warm-up.
SWEEPS, REJECTIONS, HALF_WARMUP = range(3)

_START_ATTEMPTS = 1000


class Model(NamedTuple):
    target: Target
    conjugate: Conjugate
    primary: Approximation
    secondary: Approximation
    partners: Array  # for each free coefficient, the one whose column is most like its own
    rounds: int  # of the moves that change several coefficients at once


@subroutine
def _disperse(
    target: Target, approximation: Approximation, chain: Chain, generator: np.random.Generator
) -> bool:
    """Draw each parameter from its overdispersed marginal, so that chains begin far apart."""
    for _ in range(_START_ATTEMPTS):
        for index in range(len(chain.point)):
            chain.proposal[index] = draw(approximation.histograms, index, generator)
        if move_if_above(target, chain, -math.inf):
            return True
    return False


@subroutine
def _initialise(model: Model, chain: Chain, generator: np.random.Generator) -> bool:
    """Whether a starting point with a finite density was found."""
    target, primary = model.target, model.primary
    if not _disperse(target, primary, chain, generator):
        return False
    # From afar every chain may slide into the priors, so half are forced to the data.
    if generator.random() < 0.5:
        dispersed, chain.density[0] = chain.density[0], -math.inf
        if not move_jointly(target, primary, primary, chain, 1.0, EITHER, generator):
            chain.density[0] = dispersed
    return True


@subroutine
def _restart_if_stuck(
    target: Target, approximation: Approximation, other: Approximation, chain: Chain
) -> None:
    """Once, in warm-up: a chain far less probable than the approximation's centre moves there."""
    copy(approximation.gaussian.centre, chain.proposal)
    chain.proposal[-1] = math.log(approximation.gaussian.sigma)
    # A narrow mode can be far denser than a wide one, and still hold less mass.
    narrowness = max(approximation.gaussian.log_determinant - other.gaussian.log_determinant, 0.0)
    move_if_above(target, chain, chain.density[0] + narrowness + 50 + 5 * len(chain.point))


@subroutine
def _exploration_period(counters: Array, is_several: bool) -> int:
    """Sweeps between the costly moves: after the trial, more if proposals were often accepted."""
    rejected = 1.0 if counters[SWEEPS] < TRIAL_SWEEPS else counters[REJECTIONS] / TRIAL_SWEEPS
    if rejected < 0.05:
        return 16
    return 8 if is_several and rejected < 0.85 else 1


@subroutine
def _record(
    likelihood: Likelihood,
    conjugate: Conjugate,
    chain: Chain,
    row: Array,
    generator: np.random.Generator,
) -> None:
    """Fill a row of draws: the chain's point, and the integrated-out coefficients given it."""
    order, flat_rows, scores = conjugate.order, conjugate.flat_rows, chain.residuals
    flats, normals, count = len(flat_rows), likelihood.normals, len(order)
    row[count] = sigma = math.exp(chain.point[count - flats - normals])
    for index in range(flats + normals, count):
        row[order[index]] = chain.point[index - flats - normals]
    set_residuals(likelihood, chain.point, scores)
    for index in range(normals):
        spread = likelihood.spreads[index]
        root = math.sqrt(sigma * sigma + spread * spread)
        scores[index] = (spread * scores[index] / root + sigma * generator.standard_normal()) / root
    for index in range(normals):
        total = 0.0
        for other in range(normals):
            total += conjugate.basis[index, other] * scores[other]
        row[order[flats + index]] = conjugate.means[index] + total
    for done in range(flats):
        index = flats - 1 - done
        total = flat_rows[index, count] + sigma * generator.standard_normal()
        for other in range(index + 1, count):
            total -= flat_rows[index, other] * row[order[other]]
        row[order[index]] = total / flat_rows[index, index]


@subroutine
def _either(model: Model, generator: np.random.Generator) -> Approximation:
    return model.secondary if pick(2, generator) else model.primary


@subroutine
def _explore(model: Model, chain: Chain, generator: np.random.Generator) -> None:
    """The costly moves, which find other modes and whatever the approximations miss."""
    target, is_several = model.target, len(model.partners) > 1
    for _ in range(model.rounds):
        source, destination = _either(model, generator), _either(model, generator)
        step_size = generator.random() ** 2
        move_jointly(target, source, destination, chain, step_size, GAUSSIAN, generator)
        # Not `source` again: that move is exact only on average over its two ends.
        chosen = _either(model, generator)
        jump_alone(target, chosen, model.partners, chain, generator)
        if is_several:
            jump_together(target, chosen, chain, generator)
            slice_across(target, chosen, chain, generator)
    if is_several:
        source, destination = _either(model, generator), _either(model, generator)
        move_jointly(target, source, destination, chain, 1.0, EITHER, generator)
    sweep_coordinates(target, _either(model, generator), chain, THOROUGH, generator)


@subroutine
def _sweep(model: Model, chain: Chain, counters: Array, generator: np.random.Generator) -> bool:
    """Whether its independence proposal was accepted."""
    target, primary, is_several = model.target, model.primary, len(model.partners) > 1
    if counters[SWEEPS] == counters[HALF_WARMUP]:
        _restart_if_stuck(target, primary, model.secondary, chain)
        _restart_if_stuck(target, model.secondary, primary, chain)
    is_accepted = move_jointly(target, primary, primary, chain, 1.0, GAUSSIAN, generator)
    if counters[SWEEPS] < TRIAL_SWEEPS and not is_accepted:
        counters[REJECTIONS] += 1
    if is_several:
        sweep_coordinates(target, primary, chain, QUICK, generator)
    is_exploring = counters[SWEEPS] % _exploration_period(counters, is_several) == 0
    if is_exploring:
        _explore(model, chain, generator)
    if is_exploring or is_several:
        slice_sigma(target, chain, generator)
    counters[SWEEPS] += 1
    return is_accepted


@kernel
def run_sweeps(
    whole_model: Model,
    whole_chain: Chain,
    counters: Array,
    whole_acceptance: Acceptance,
    draws: Array,
    generator: np.random.Generator,
) -> bool:
    """Fill `draws`. A chain with no density yet is started first; False if that fails."""
    model, chain = by_reference(whole_model), by_reference(whole_chain)
    acceptance = by_reference(whole_acceptance)
    if chain.density[0] == -math.inf and not _initialise(model, chain, generator):
        return False
    for sweep in range(len(draws)):
        is_accepted = _sweep(model, chain, counters, generator)
        if counters[SWEEPS] > 2 * counters[HALF_WARMUP]:
            acceptance.proposals[0] += 1
            acceptance.accepted[0] += is_accepted
        _record(model.target.likelihood, model.conjugate, chain, draws[sweep], generator)
    return True
