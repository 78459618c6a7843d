"""A term's sds and correlations, with its effects integrated out under a normal approximation.

Slice sampling (Neal, 2003) on the approximate marginal density gives a proposal. Each level's
effects follow it, keeping their standardised place in their approximate conditional distribution,
which is a partly non-centred parametrisation (Papaspiliopoulos, Roberts and Sköld, 2007). One
Metropolis test then corrects for the approximation, as in Liu's (2001) surrogate transitions.
"""

import math

import numpy as np

from sampler.compiled.doubles import filled, load, store, total
from sampler.compiled.jit import compact
from sampler.compiled.lanes import WIDTH
from sampler.generalised import levels
from sampler.generalised.chain import MEAN_PREDICTOR, MEAN_SCORE, State, Work
from sampler.generalised.density import accept, evaluate, probability, project, scalar_prior
from sampler.generalised.families import PREDICTOR
from sampler.generalised.posterior import Posterior, Terms
from sampler.protocol import Array
from sampler.regression.local_moves import MOST_SHRINKS, window

_MOST_ARTANH = 12.0  # of a partial correlation: nearer to ±1, the covariance cannot be inverted


@compact
def set_root(terms: Terms, term: int, parameters: Array, root: Array) -> float:
    """Set the Cholesky factor of the correlations, and return their log prior.

    Under the LKJ prior the partial correlations are independent betas (Lewandowski, Kurowicka and
    Joe, 2009).
    """
    size, density = terms.size[term], 0.0
    at = size
    for row in range(size):
        rest = 1.0
        for column in range(row):
            root[row, column] = 0.0
            if terms.correlations[term]:
                if not abs(parameters[at]) < _MOST_ARTANH:
                    return -math.inf
                growth = math.exp(parameters[at])
                secant = 2 / (growth + 1 / growth)
                root[row, column] = rest * secant * (growth - 1 / growth) / 2
                density += (2 * terms.lkj[term] + size - 2 - column) * math.log(secant)
                rest, at = rest * secant, at + 1
        root[row, row] = rest
    return density


@compact
def set_precision(posterior: Posterior, work: Work, term: int, parameters: Array) -> float:
    """Set the term's Ω. Returns the log prior, with ½ log |Ω| for each level and its padding."""
    terms, root, inverse = posterior.terms, work.roots[0], work.roots[1]
    size, precision = terms.size[term], work.precisions[term]
    count = (terms.stop[term] - terms.first[term] + WIDTH - 1) // WIDTH * WIDTH
    density = set_root(terms, term, parameters, root)
    for column in range(size):
        sd = math.exp(parameters[column])
        density += scalar_prior(posterior.priors, work, terms.first_prior[term] + column, sd)
        density += (1 - count) * parameters[column]
        if column:
            density -= count * math.log(root[column, column])
        for row in range(column, size):
            rest = 1 / sd if row == column else 0.0
            for k in range(column, row):
                rest -= root[row, k] * inverse[k, column]
            inverse[row, column] = rest / root[row, row]
    for row in range(size):
        for column in range(row + 1):
            entry = 0.0
            for k in range(row, size):
                entry += inverse[k, row] * inverse[k, column]
            precision[row, column] = precision[column, row] = entry
    return density


@compact
def _log_marginal(posterior: Posterior, state: State, work: Work, term: int) -> float:
    """At the proposed covariance. Leaves each Lₗ, and Lₗ⁻¹ gₗ."""
    terms, shifts, whitened = posterior.terms, work.level_vectors[3], work.level_vectors[4]
    density = set_precision(posterior, work, term, work.covariance)
    levels.factorise(terms, term, state, work)
    levels.solve_lower(terms, term, work, shifts, whitened)
    density += levels.inner(terms, term, whitened, whitened) / 2
    density -= levels.half_log_determinant(terms, term, work)
    return density if math.isfinite(density) else -math.inf


@compact
def _set_shifts(terms: Terms, term: int, state: State, work: Work) -> None:
    """The gₗ for which level l's approximate log-likelihood is gₗ·u − ½ uᵀHₗu."""
    predictor, scores = work.rows[work.side[0], PREDICTOR], work.row_numbers
    for at in range(0, len(predictor), WIDTH):
        departure = load(predictor, at) - load(state.row_moments, (MEAN_PREDICTOR, at))
        pull = load(state.weights, at) * departure
        store(scores, at, load(state.row_moments, (MEAN_SCORE, at)) - pull)
    here, shifts = work.level_vectors[2], work.level_vectors[3]
    project(terms, term, scores, here)
    for row in range(terms.size[term]):
        for at in range(terms.first[term], terms.stop[term], WIDTH):
            shift = load(here, (row, at))
            for column in range(terms.size[term]):
                curvature = load(state.level_curvature, (row, column, at))
                shift = shift + curvature * load(state.effects, (column, at))
            store(shifts, (row, at), shift)


@compact
def _standardise(terms: Terms, term: int, state: State, work: Work) -> None:
    """Lₗᵀuₗ − Lₗ⁻¹gₗ, which is standard normal under the approximation."""
    factors, size = work.factors, terms.size[term]
    for row in range(size):
        for at in range(terms.first[term], terms.stop[term], WIDTH):
            place = load(state.effects, (row, at)) / load(factors, (row, row, at))
            for k in range(row + 1, size):
                place = place + load(factors, (k, row, at)) * load(state.effects, (k, at))
            store(work.level_vectors, (5, row, at), place - load(work.level_vectors, (4, row, at)))


@compact
def _approximate_gain(terms: Terms, term: int, state: State, work: Work) -> float:
    """In the approximate log-likelihood, from the current effects to the proposed ones."""
    gain, changes = filled(0), work.level_vectors[4]
    for at in range(terms.first[term], terms.stop[term], WIDTH):
        for row in range(terms.size[term]):
            change = load(work.effects, (row, at)) - load(state.effects, (row, at))
            store(changes, (row, at), change)
            slope = load(work.level_vectors, (2, row, at))
            slope = slope - 0.5 * load(state.level_curvature, (row, row, at)) * change
            for k in range(row):
                slope = slope - load(state.level_curvature, (row, k, at)) * load(changes, (k, at))
            gain = gain + slope * change
    return float(total(gain))


@compact
def move_covariance(
    posterior: Posterior,
    state: State,
    work: Work,
    term: int,
    rate: float,
    generator: np.random.Generator,
) -> bool:
    """Whether it moved, in which case the gradients are up to date. Ω and the factors always are.

    The proposal must be the current point. `rate` is how fast the slices' windows are tuned.
    """
    terms, current, proposal = posterior.terms, state.covariances[term], work.covariance
    count, scales = terms.size[term] + terms.correlations[term], state.window_scales[term]
    for index in range(count):
        proposal[index] = current[index]
    _set_shifts(terms, term, state, work)
    density = _log_marginal(posterior, state, work, term)
    _standardise(terms, term, state, work)

    is_reversed = generator.random() < 0.5  # which makes the scan as a whole reversible
    for turn in range(count):
        index = count - 1 - turn if is_reversed else turn
        height = density - generator.standard_exponential()
        low, high = window(scales[index], generator)
        for shrinks in range(MOST_SHRINKS + 1):
            step = low + (high - low) * generator.random() if shrinks < MOST_SHRINKS else 0.0
            proposal[index] = current[index] + step
            density = _log_marginal(posterior, state, work, term)
            if density > height:
                break
            low, high = (step, high) if step < 0 else (low, step)

    levels.add_multiple(terms, term, work.level_vectors[5], 1.0, work.level_vectors[4])
    levels.solve_upper(terms, term, work, work.level_vectors[5], work.effects)
    gain = evaluate(posterior, state, work, term, True)
    chance = probability(gain - _approximate_gain(terms, term, state, work))
    is_accepted = generator.random() < chance
    for index in range(count):
        scales[index] += rate * (chance * abs(proposal[index] - current[index]) - scales[index]) / 2
        if is_accepted:
            current[index] = proposal[index]
    if is_accepted:
        accept(posterior, state, work, term)
    else:
        set_precision(posterior, work, term, current)
        levels.factorise(terms, term, state, work)
    return bool(is_accepted)
