"""One sweep: the moves on the free coefficients and σ, then exact draws of the rest."""

import math
from typing import NamedTuple

import numpy as np

from sampler.compiled.jit import kernel, subroutine
from sampler.compiled.references import borrow
from sampler.protocol import Array
from sampler.regression.coordinates import QUICK, THOROUGH, sweep_coordinates
from sampler.regression.guide import Guide
from sampler.regression.histogram import draw
from sampler.regression.jumps import jump_alone, jump_together
from sampler.regression.reduction import Conjugate, Likelihood
from sampler.regression.slices import slice_across, slice_sigma
from sampler.regression.target import Chain, Target, copy, move_if_above, pick, set_residuals
from sampler.regression.transfer import EITHER, GAUSSIAN, transfer

TRIAL_SWEEPS = 1500  # as long as the shortest default run
SWEEPS, REJECTIONS, RESCUE_AT = range(3)  # a chain's counters

_START_ATTEMPTS = 1000


class Plan(NamedTuple):
    target: Target
    conjugate: Conjugate
    from_data: Guide
    rival: Guide
    partners: Array  # for each free coefficient, the one whose column is most like its own
    rounds: int  # of the moves that change several coefficients at once


@subroutine
def _scatter(target: Target, guide: Guide, chain: Chain, generator: np.random.Generator) -> bool:
    """Start each parameter from its own generous marginal, so that chains begin far apart."""
    for _ in range(_START_ATTEMPTS):
        for index in range(len(chain.point)):
            chain.proposal[index] = draw(guide.histograms, index, generator)
        if move_if_above(target, chain, -math.inf):
            return True
    return False


@subroutine
def _rescue(target: Target, guide: Guide, other: Guide, chain: Chain) -> None:
    """Once, in warm-up: a chain stranded hopelessly far below a guide's centre moves there."""
    copy(guide.gaussian.centre, chain.proposal)
    chain.proposal[-1] = math.log(guide.gaussian.sigma)
    # A narrow mode can be far denser than a wide one, and still hold less mass.
    narrowness = max(guide.gaussian.log_determinant - other.gaussian.log_determinant, 0.0)
    move_if_above(target, chain, chain.density[0] + narrowness + 50 + 5 * len(chain.point))


@subroutine
def _period(counters: Array, is_several: bool) -> int:
    """Sweeps between explorations: after the trial, more the better the first guide served."""
    rejected = 1.0 if counters[SWEEPS] < TRIAL_SWEEPS else counters[REJECTIONS] / TRIAL_SWEEPS
    if rejected < 0.05:
        return 16
    return 8 if is_several and rejected < 0.85 else 1


@subroutine
def _complete(
    likelihood: Likelihood,
    conjugate: Conjugate,
    chain: Chain,
    row: Array,
    generator: np.random.Generator,
) -> None:
    """Fill a row of draws: the chain's point, and the integrated coefficients given it."""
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


@kernel
def run_sweeps(
    whole_plan: Plan,
    whole_chain: Chain,
    counters: Array,
    draws: Array,
    generator: np.random.Generator,
) -> bool:
    """Fill `draws`. A chain with no density yet is started first; False if that fails."""
    plan, chain = borrow(whole_plan), borrow(whole_chain)
    target, guide, guides = plan.target, plan.from_data, (plan.from_data, plan.rival)
    is_several = len(plan.partners) > 1
    if chain.density[0] == -math.inf:
        if not _scatter(target, guide, chain, generator):
            return False
        # From afar every chain may slide into the priors, so half are forced to the data.
        if generator.random() < 0.5:
            scattered, chain.density[0] = chain.density[0], -math.inf
            if not transfer(target, guide, guide, chain, 1.0, EITHER, generator):
                chain.density[0] = scattered
    for sweep in range(len(draws)):
        if counters[SWEEPS] == counters[RESCUE_AT]:
            for side in range(2):
                _rescue(target, guides[side], guides[1 - side], chain)
        is_accepted = transfer(target, guide, guide, chain, 1.0, GAUSSIAN, generator)
        if counters[SWEEPS] < TRIAL_SWEEPS and not is_accepted:
            counters[REJECTIONS] += 1
        if is_several:
            sweep_coordinates(target, guide, chain, QUICK, generator)
        is_exploring = counters[SWEEPS] % _period(counters, is_several) == 0
        if is_exploring:
            for _ in range(plan.rounds):
                source, destination = guides[pick(2, generator)], guides[pick(2, generator)]
                novelty = generator.random()
                transfer(target, source, destination, chain, novelty * novelty, GAUSSIAN, generator)
                # Not `source` again: a transfer is exact only on average over its guides.
                chosen = guides[pick(2, generator)]
                jump_alone(target, chosen, plan.partners, chain, generator)
                if is_several:
                    jump_together(target, chosen, chain, generator)
                    slice_across(target, chosen, chain, generator)
            if is_several:
                source, destination = guides[pick(2, generator)], guides[pick(2, generator)]
                transfer(target, source, destination, chain, 1.0, EITHER, generator)
            sweep_coordinates(target, guides[pick(2, generator)], chain, THOROUGH, generator)
        if is_exploring or is_several:
            slice_sigma(target, chain, generator)
        counters[SWEEPS] += 1
        _complete(target.likelihood, plan.conjugate, chain, draws[sweep], generator)
    return True
