"""One sweep: the moves on the free coefficients and σ, then exact draws of the rest."""

import math
from typing import NamedTuple

import numpy as np

from sampler.jit import kernel, subroutine
from sampler.protocol import Array
from sampler.regression.borrow import borrow
from sampler.regression.guide import Guide
from sampler.regression.histogram import draw
from sampler.regression.jumps import jump_alone, jump_together
from sampler.regression.reduction import Conjugate, Likelihood
from sampler.regression.slices import slice_across, slice_sigma, sweep_coordinates
from sampler.regression.target import Chain, Target, move_if_above, pick, set_residuals
from sampler.regression.transfer import transfer

TRIAL_SWEEPS = 2000
SWEEPS, REJECTIONS = range(2)  # a chain's counters

_LONGEST_PERIOD = 16
_START_ATTEMPTS = 1000


class Plan(NamedTuple):
    target: Target
    conjugate: Conjugate
    from_data: Guide
    from_priors: Guide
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
def _explore(plan: Plan, chain: Chain, generator: np.random.Generator) -> None:
    """Moves that cover each other's weaknesses, each with a guide chosen at random."""
    target, guides = plan.target, (plan.from_data, plan.from_priors)
    for _ in range(plan.rounds):
        guide, other = guides[pick(len(guides), generator)], guides[pick(len(guides), generator)]
        novelty = generator.random()
        transfer(target, guide, other, chain, novelty * novelty, generator)
        jump_alone(target, guide, plan.partners, chain, generator)
        if len(plan.partners) > 1:
            jump_together(target, guide, chain, generator)
            slice_across(target, guide, chain, generator)
    sweep_coordinates(target, guides[pick(len(guides), generator)], chain, generator)
    slice_sigma(target, chain, generator)


@subroutine
def _is_exploring(counters: Array) -> bool:
    """Always during the trial; after it, less often if independence proposals served well."""
    if counters[SWEEPS] < TRIAL_SWEEPS:
        return True
    period = min(TRIAL_SWEEPS // (1 + counters[REJECTIONS]), _LONGEST_PERIOD)
    return bool(period < 4 or counters[SWEEPS] % period == 0)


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
    target, guide = plan.target, plan.from_data
    if chain.density[0] == -math.inf and not _scatter(target, guide, chain, generator):
        return False
    for sweep in range(len(draws)):
        is_accepted = transfer(target, guide, guide, chain, 1.0, generator)
        if counters[SWEEPS] < TRIAL_SWEEPS and not is_accepted:
            counters[REJECTIONS] += 1
        if _is_exploring(counters):
            _explore(plan, chain, generator)
        counters[SWEEPS] += 1
        _complete(target.likelihood, plan.conjugate, chain, draws[sweep], generator)
    return True
