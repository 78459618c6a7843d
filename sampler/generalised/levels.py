"""The effects of every level of a term at once, with a level in each lane.

Given all else, the levels are independent. Level l has the prior precision Ω, and about the
curvature Hₗ from its rows. The Cholesky factor Lₗ of Ω + Hₗ is the metric of its moves.
"""

import math

import numpy as np

from sampler.compiled.doubles import add, exp, filled, gather, load, log, store, total
from sampler.compiled.jit import compact
from sampler.compiled.lanes import WIDTH, where
from sampler.generalised.chain import State, Work
from sampler.generalised.density import copy_effects, evaluate, project, sum_by_level
from sampler.generalised.families import DENSITY, PREDICTOR, SCORE
from sampler.generalised.posterior import Posterior, Terms
from sampler.protocol import Array

_TARGET_ACCEPTANCE = 0.85
_LONGEST_STEP = 1.1  # past 1, which is a quarter turn, successive effects are anticorrelated


@compact
def factorise(terms: Terms, term: int, state: State, work: Work) -> None:
    """Set each Lₗ in `work.factors`, with the reciprocals of its diagonal."""
    factors, precision = work.factors, work.precisions[term]
    for row in range(terms.size[term]):
        for column in range(row + 1):
            for at in range(terms.first[term], terms.stop[term], WIDTH):
                rest = load(state.level_curvature, (row, column, at)) + precision[row, column]
                for k in range(column):
                    rest = rest - load(factors, (row, k, at)) * load(factors, (column, k, at))
                if column < row:
                    store(factors, (row, column, at), rest * load(factors, (column, column, at)))
                else:
                    store(factors, (row, row, at), 1 / math.sqrt(rest))


@compact
def solve_lower(terms: Terms, term: int, work: Work, source: Array, target: Array) -> None:
    """targetₗ ← Lₗ⁻¹ sourceₗ."""
    for row in range(terms.size[term]):
        for at in range(terms.first[term], terms.stop[term], WIDTH):
            rest = load(source, (row, at))
            for k in range(row):
                rest = rest - load(work.factors, (row, k, at)) * load(target, (k, at))
            store(target, (row, at), rest * load(work.factors, (row, row, at)))


@compact
def solve_upper(terms: Terms, term: int, work: Work, source: Array, target: Array) -> None:
    """targetₗ ← Lₗ⁻ᵀ sourceₗ."""
    for row in range(terms.size[term] - 1, -1, -1):
        for at in range(terms.first[term], terms.stop[term], WIDTH):
            rest = load(source, (row, at))
            for k in range(row + 1, terms.size[term]):
                rest = rest - load(work.factors, (k, row, at)) * load(target, (k, at))
            store(target, (row, at), rest * load(work.factors, (row, row, at)))


@compact
def inner(terms: Terms, term: int, first: Array, second: Array) -> float:
    """Σₗ firstₗ · secondₗ."""
    products = filled(0)
    for effect in range(terms.size[term]):
        for at in range(terms.first[term], terms.stop[term], WIDTH):
            products = products + load(first, (effect, at)) * load(second, (effect, at))
    return float(total(products))


@compact
def add_multiple(terms: Terms, term: int, target: Array, factor: float, source: Array) -> None:
    for effect in range(terms.size[term]):
        for at in range(terms.first[term], terms.stop[term], WIDTH):
            add(target, (effect, at), factor * load(source, (effect, at)))


@compact
def half_log_determinant(terms: Terms, term: int, work: Work) -> float:
    """Σₗ log |Lₗ|, over the padding's levels too."""
    logarithms = filled(0)
    for row in range(terms.size[term]):
        for at in range(terms.first[term], terms.stop[term], WIDTH):
            reciprocal = load(work.factors, (row, row, at))
            logarithms = logarithms - where(reciprocal > 0, log(reciprocal), math.nan)
    return float(total(logarithms))


@compact
def set_forces(terms: Terms, term: int, work: Work, side: int, forces: Array) -> float:
    """The gradient in the proposed effects u: that side's scores − Ωu.

    Returns their log prior, and leaves each level's part of it in `work.level_numbers[0]`.
    """
    precision, size, whole = work.precisions[term], terms.size[term], filled(0)
    for at in range(terms.first[term], terms.stop[term], WIDTH):
        density = filled(0)
        for row in range(size):
            pull = filled(0)
            for column in range(size):
                pull = pull + precision[row, column] * load(work.effects, (column, at))
            store(forces, (row, at), load(work.level_scores, (side, row, at)) - pull)
            density = density - 0.5 * pull * load(work.effects, (row, at))
        store(work.level_numbers, (0, at), density)
        whole = whole + density
    return float(total(whole))


@compact
def _propose(terms: Terms, term: int, state: State, work: Work, shrink: float) -> None:
    """A kick and a drift. Starts each level's log ratio with its energy before them."""
    momenta, forces = work.level_vectors[0], work.level_vectors[1]
    set_forces(terms, term, work, work.side[0], forces)
    solve_lower(terms, term, work, forces, forces)
    for at in range(terms.first[term], terms.stop[term], WIDTH):
        kick = shrink * load(state.level_steps, at)
        drift, energy = 2 * kick / (1 + kick * kick), -load(work.level_numbers, (0, at))
        for effect in range(terms.size[term]):
            noise = load(momenta, (effect, at))
            momentum = noise + kick * load(forces, (effect, at))
            store(momenta, (effect, at), momentum)
            store(forces, (effect, at), drift * momentum)
            energy = energy + 0.5 * noise * noise
        store(work.level_numbers, (1, at), energy)
    solve_upper(terms, term, work, forces, forces)
    add_multiple(terms, term, work.effects, 1.0, forces)


@compact
def _decide(
    terms: Terms, term: int, state: State, work: Work, shrink: float, rate: float, is_exact: bool
) -> None:
    """The last kick, and each level's accept test, whose verdict replaces its uniform number."""
    momenta, forces, numbers = work.level_vectors[0], work.level_vectors[1], work.level_numbers
    current, proposal = work.rows[work.side[0]], work.rows[1 - work.side[0]]
    gains = work.row_numbers
    for at in range(0, current.shape[1], WIDTH):
        store(gains, at, load(proposal, (DENSITY, at)) - load(current, (DENSITY, at)))
    sum_by_level(terms, term, gains, work.level_vectors[2, 0])
    set_forces(terms, term, work, 1 - work.side[0], forces)
    solve_lower(terms, term, work, forces, forces)
    for at in range(terms.first[term], terms.stop[term], WIDTH):
        step = load(state.level_steps, at)
        log_ratio = load(work.level_vectors, (2, 0, at)) + load(numbers, (0, at))
        log_ratio = log_ratio + load(numbers, (1, at))
        for effect in range(terms.size[term] if is_exact else 0):
            momentum = load(momenta, (effect, at)) + shrink * step * load(forces, (effect, at))
            log_ratio = log_ratio - 0.5 * momentum * momentum
        chance = where(abs(log_ratio) < math.inf, exp(where(log_ratio < 0, log_ratio, 0)), 0)
        is_accepted = load(numbers, (2, at)) < chance
        store(numbers, (2, at), where(is_accepted, 1, 0))
        for effect in range(terms.size[term]):
            old, new = load(state.effects, (effect, at)), load(work.effects, (effect, at))
            store(work.effects, (effect, at), where(is_accepted, new, old))
        step = step * (1 + rate * (chance - _TARGET_ACCEPTANCE))
        store(state.level_steps, at, where(step < _LONGEST_STEP, step, _LONGEST_STEP))


@compact
def move_levels(
    posterior: Posterior,
    state: State,
    work: Work,
    term: int,
    shrink: float,
    rate: float,
    is_exact: bool,
    generator: np.random.Generator,
) -> None:
    """One step of the rotating leapfrog for each level, accepted or rejected on its own.

    A quarter turn is a Newton step plus noise, as in Gamerman (1997), but under a fixed metric.
    `shrink` shortens all the steps, and `rate` is how fast they are tuned. The proposal must be
    the current point, and the factors up to date. Leaves the gradients out of date.
    """
    terms, side = posterior.terms, work.side[0]
    current, proposal = work.rows[side], work.rows[1 - side]
    for level in range(terms.first[term], terms.stop[term]):
        work.level_numbers[2, level] = generator.random()
        for effect in range(terms.size[term]):
            work.level_vectors[0, effect, level] = generator.standard_normal()
    if len(terms.size) > 1:  # or else the last evaluation has left them
        project(terms, term, work, current[SCORE], work.level_scores[side])
    _propose(terms, term, state, work, shrink)
    evaluate(posterior, state, work, term, False)
    _decide(terms, term, state, work, shrink, rate, is_exact)

    copy_effects(terms, term, work.effects, state.effects)
    levels, verdicts = terms.levels[term], work.level_numbers[2]
    for at in range(0, current.shape[1], WIDTH):
        is_accepted = gather(verdicts, levels, at) > 0.5
        for kind in (PREDICTOR, DENSITY, SCORE):
            old, new = load(current, (kind, at)), load(proposal, (kind, at))
            store(current, (kind, at), where(is_accepted, new, old))
