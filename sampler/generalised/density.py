"""The log posterior at a proposal, and its gradient."""

import math

import numpy as np

from sampler.compiled.doubles import filled, gather, load, store, total
from sampler.compiled.jit import compact
from sampler.compiled.lanes import WIDTH
from sampler.generalised.algebra import add_multiple, dot, fill
from sampler.generalised.chain import State, Work
from sampler.generalised.families import DENSITY, PREDICTOR, SCORE, log_normaliser, set_densities
from sampler.generalised.posterior import BLOCK, Posterior, Priors, Terms
from sampler.protocol import Array
from sampler.regression.program import run

NO_TERM = -1

_SECANT = 0.2  # in posterior sds: a prior's slope is taken over this far, which rounds off cusps


@compact
def sum_by_level(terms: Terms, term: int, values: Array, sums: Array) -> None:
    """Set each level's sum of its rows' values."""
    order, start = terms.order[term], np.uint32(0)
    for level in range(terms.first[term], terms.stop[term]):
        stop, level_sum = terms.ends[level], 0.0
        for place in range(np.uint64(start), np.uint64(stop)):
            level_sum += values[order[place]]
        sums[level], start = level_sum, stop


@compact
def project(terms: Terms, term: int, work: Work, values: Array, sums: Array) -> None:
    """sums ← Zᵀ values, where Z is the term's design with columns for each level."""
    for effect in range(terms.size[term]):
        column, products = terms.first_column[term] + effect, values
        if not terms.is_intercept[column]:
            products = work.row_products
            for at in range(0, len(products), WIDTH):
                store(products, at, load(values, at) * load(terms.columns, (column, at)))
        sum_by_level(terms, term, products, sums[effect])


@compact
def _add_effects(terms: Terms, term: int, state: State, work: Work, source: Array) -> None:
    """The proposal's predictor ← source + Z (proposed effects − effects)."""
    levels, change = terms.levels[term], work.level_numbers[0]
    target = work.rows[1 - work.side[0], PREDICTOR]
    for effect in range(terms.size[term]):
        for at in range(terms.first[term], terms.stop[term], WIDTH):
            store(change, at, load(work.effects, (effect, at)) - load(state.effects, (effect, at)))
        column = terms.first_column[term] + effect
        for at in range(0, len(target), WIDTH):
            by_row = load(terms.columns, (column, at)) * gather(change, levels, at)
            store(target, at, load(source, at) + by_row)
        source = target


@compact
def add_products(block: Array, columns: int, values: Array, sums: Array) -> None:
    """Add the products of `values` with a block's first columns to `sums`."""
    for column in range(columns):
        products = filled(0)
        for at in range(0, len(values), WIDTH):
            products = products + load(block, (column, at)) * load(values, at)
        sums[column] += total(products)


@compact
def evaluate(posterior: Posterior, state: State, work: Work, term: int, is_whole: bool) -> float:
    """The proposal's log-likelihood, less that of the current point. Fills the proposal's side.

    The proposal is `work.parameters` and the term's `work.effects`. If `is_whole`, it also has
    `work.step` in the coefficients, and the gradient is wanted.
    """
    outcome, blocks, side = posterior.outcome, posterior.design.blocks, work.side[0]
    current, rows, gradient = work.rows[side], work.rows[1 - side], work.gradient[1 - side]
    source, width = current[PREDICTOR], blocks.shape[1]
    if term >= 0:
        _add_effects(posterior.terms, term, state, work, source)
        source = rows[PREDICTOR]
    fill(gradient, 0.0)
    for parameter in range(len(work.slopes)):
        store(work.slopes, (parameter, 0), filled(0))
    gain = filled(0)
    for block in range(len(blocks)):
        first, stop = block * BLOCK, min((block + 1) * BLOCK, len(source))
        if is_whole:
            for at in range(first, stop, WIDTH):
                change = filled(0)
                for column in range(width):
                    change = change + work.step[column] * load(blocks, (block, column, at - first))
                store(rows, (PREDICTOR, at), load(source, at) + change)
        set_densities(outcome, work.parameters, rows, first, stop, work.slopes)
        for at in range(first, stop, WIDTH):
            gain = gain + (load(rows, (DENSITY, at)) - load(current, (DENSITY, at)))
        if is_whole:
            add_products(blocks[block], width, rows[SCORE, first:stop], gradient)
    if term >= 0:
        project(posterior.terms, term, work, rows[SCORE], work.level_scores[1 - side])
    if not is_whole:
        return float(total(gain))
    work.normaliser[1 - side] = log_normaliser(outcome, work.parameters, work.slopes)
    for parameter in range(len(work.slopes)):
        gradient[width + parameter] = total(load(work.slopes, (parameter, 0)))
    return float(total(gain) + (work.normaliser[1 - side] - work.normaliser[side]))


@compact
def set_values(posterior: Posterior, work: Work) -> None:
    """From the proposed position to the user's units, and to the family's parameters."""
    position, values, parameters = work.position, work.values, work.parameters
    offsets, width = posterior.design.cut_offsets, posterior.design.blocks.shape[1]
    for index in range(len(position)):
        values[index] = position[index] if index < width else math.exp(position[index])
    gaps = values[width:]
    for index in range(len(gaps)):
        parameters[index] = gaps[index]
    for cut in range(len(offsets)):
        parameters[cut] = dot(offsets[cut], gaps, 0, len(gaps))
    for cut in range(len(offsets)):
        values[width - 1 + cut] = parameters[cut] - position[width - 1]


@compact
def scalar_prior(priors: Priors, work: Work, index: int, value: float) -> float:
    density = run(priors.code, priors.spans, work.registers, index, value)
    is_inside = priors.bounds[index, 0] <= value <= priors.bounds[index, 1]
    return density if is_inside and math.isfinite(density) else -math.inf


@compact
def _standardised(priors: Priors, values: Array, row: int) -> float:
    result = -priors.shift[row]
    for entry in range(priors.starts[row], priors.starts[row + 1]):
        result += priors.entries[entry] * values[priors.columns[entry]]
    return float(result)


@compact
def log_prior(posterior: Posterior, work: Work) -> float:
    """The prior density of the proposed position, with the Jacobian of its logarithms."""
    priors, density = posterior.priors, 0.0
    for index in range(posterior.design.blocks.shape[1], len(work.position)):
        is_inside = priors.walls[index, 0] <= work.position[index] <= priors.walls[index, 1]
        density += work.position[index] if is_inside else -math.inf
    for row in range(len(priors.shift)):
        density -= _standardised(priors, work.values, row) ** 2 / 2
    for index in priors.programmed:
        density += scalar_prior(priors, work, index, work.values[index])
    return density


@compact
def set_gradient(posterior: Posterior, state: State, work: Work, side: int, result: Array) -> None:
    """The gradient in the whitened position, of that side's likelihood and the proposal's prior.

    It only steers trajectories, so a secant serves for a program's slope.
    """
    priors, design, values = posterior.priors, posterior.design, work.values
    likelihood, slopes = work.gradient[side], work.vectors[4]
    width, size, cuts = design.blocks.shape[1], len(values), len(design.cut_offsets)
    fill(slopes, 0.0)
    for row in range(len(priors.shift)):
        standardised = _standardised(priors, values, row)
        for entry in range(priors.starts[row], priors.starts[row + 1]):
            slopes[priors.columns[entry]] -= priors.entries[entry] * standardised
    for index in priors.programmed:
        is_positive, value = index >= width and not cuts, values[index]
        reach = 1e-4 * value if is_positive else _SECANT * state.sds[index]
        above = run(priors.code, priors.spans, work.registers, index, value + reach)
        rise = above - run(priors.code, priors.spans, work.registers, index, value - reach)
        slopes[index] += rise / (2 * reach) if math.isfinite(rise / reach) else 0.0

    for index in range(size):
        result[index] = likelihood[index] if index < width or not cuts else 0.0
    if cuts:
        by_intercept = 0.0
        for cut in range(cuts):
            by_intercept -= slopes[width - 1 + cut]
            by_cut = slopes[width - 1 + cut] + likelihood[width + cut]
            add_multiple(result[width:], by_cut, design.cut_offsets[cut], 0, cuts - 1)
        slopes[width - 1] = by_intercept
    for index in range(size):
        if index < width:
            add_multiple(result, slopes[index], design.unwhiten[index], index, width)
        elif cuts:
            result[index] = result[index] * math.exp(work.position[index]) + 1
        else:
            result[index] += slopes[index] * values[index] + 1


@compact
def copy_effects(terms: Terms, term: int, source: Array, target: Array) -> None:
    for effect in range(terms.size[term] if term >= 0 else 0):
        for at in range(terms.first[term], terms.stop[term], WIDTH):
            store(target, (effect, at), load(source, (effect, at)))


@compact
def propose_current(posterior: Posterior, state: State, work: Work, term: int) -> None:
    """Make the proposal the current point."""
    for index in range(len(state.position)):
        work.position[index], work.step[index] = state.position[index], 0.0
    copy_effects(posterior.terms, term, state.effects, work.effects)
    set_values(posterior, work)


@compact
def accept(posterior: Posterior, state: State, work: Work, term: int) -> None:
    """Make the proposal, which has been evaluated, the current point."""
    for index in range(len(state.position)):
        state.position[index] = work.position[index]
    copy_effects(posterior.terms, term, work.effects, state.effects)
    work.side[0] = 1 - work.side[0]


@compact
def probability(log_ratio: float) -> float:
    """Of accepting a Metropolis proposal. A ratio that is not finite is a rejection."""
    return math.exp(min(log_ratio, 0.0)) if math.isfinite(log_ratio) else 0.0
