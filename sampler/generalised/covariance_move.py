"""A term's sds and correlations, with its effects integrated out under a normal approximation.

Slice sampling (Neal, 2003) on the approximate marginal density gives a proposal. Each level's
effects follow it, keeping their standardised place in their approximate conditional distribution,
which is a partly non-centred parametrisation (Papaspiliopoulos, Roberts and Sköld, 2007). One
Metropolis test then corrects for the approximation, as in Liu's (2001) surrogate transitions.
Over thousands of levels the approximation's errors add up, so a linear tilt takes out their mean.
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
from sampler.regression.target import copy

_WINDOW = 1.5  # the scale of a slice's window, in sds
_LARGEST_ERROR = 5.0  # in a log ratio, that the tilts learn from
_NEAR = 0.25  # to the mean of a log sd or an artanh: as far as a tilt reaches
_MOST_INFLATION = 1e11  # of a variance by the correlations, past which Ω is mostly rounding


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
                growth = math.exp(parameters[at])
                secant = 2 / (growth + 1 / growth)
                root[row, column] = rest * secant * (growth - 1 / growth) / 2
                density += (2 * terms.lkj[term] + size - 2 - column) * math.log(secant)
                rest, at = rest * secant, at + 1
        root[row, row] = rest
    return density


@compact
def set_precision(
    posterior: Posterior, work: Work, term: int, parameters: Array
) -> tuple[float, float]:
    """Set the term's Ω. Returns the parameters' log prior, and ½ log |Ω|."""
    terms, root, inverse = posterior.terms, work.roots[0], work.roots[1]
    size, precision = terms.size[term], work.precisions[term]
    density, half_log_determinant = set_root(terms, term, parameters, root), 0.0
    for column in range(size):
        sd = math.exp(parameters[column])
        density += scalar_prior(posterior.priors, work, terms.first_prior[term] + column, sd)
        density += parameters[column]
        half_log_determinant -= parameters[column] + (
            math.log(root[column, column]) if column else 0
        )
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
        if size > 1 and not entry * math.exp(2 * parameters[row]) < _MOST_INFLATION:
            density = -math.inf
    return density, half_log_determinant


@compact
def _departure(state: State, term: int, parameters: Array, index: int) -> float:
    """What a tilt multiplies. It levels off, so that a tilt cannot outweigh a tail."""
    return float(min(max(parameters[index] - state.covariance_means[term, index], -_NEAR), _NEAR))


@compact
def _log_integral(terms: Terms, term: int, state: State, work: Work) -> float:
    """Over the effects, under the approximation and its tilt. Leaves each Lₗ, and Lₗ⁻¹ gₗ."""
    shifts, whitened = work.level_vectors[3], work.level_vectors[4]
    levels.factorise(terms, term, state, work)
    levels.solve_lower(terms, term, work, shifts, whitened)
    result = levels.inner(terms, term, whitened, whitened) / 2
    for index in range(len(work.covariance)):
        result += state.tilts[term, index] * _departure(state, term, work.covariance, index)
    return result - levels.half_log_determinant(terms, term, work)


@compact
def _set_shifts(terms: Terms, term: int, state: State, work: Work) -> None:
    """The gₗ for which level l's approximate log-likelihood is gₗ·u − ½ uᵀHₗu."""
    predictor, scores = work.rows[work.side[0], PREDICTOR], work.row_numbers
    for at in range(0, len(predictor), WIDTH):
        departure = load(predictor, at) - load(state.row_moments, (MEAN_PREDICTOR, at))
        pull = load(state.weights, at) * departure
        store(scores, at, load(state.row_moments, (MEAN_SCORE, at)) - pull)
    here, shifts = work.level_vectors[2], work.level_vectors[3]
    project(terms, term, work, scores, here)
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
def _log_target(
    posterior: Posterior, state: State, work: Work, term: int, is_centred: bool
) -> float:
    """Of the proposed covariance: given the effects if `is_centred`, or else without them."""
    terms, count = posterior.terms, posterior.terms.stop[term] - posterior.terms.first[term]
    density, half_log_determinant = set_precision(posterior, work, term, work.covariance)
    if is_centred:
        density += count * half_log_determinant
        density += levels.set_forces(terms, term, work, work.side[0], work.level_vectors[1])
    else:  # in which the padding's levels cancel out
        density += (count + WIDTH - 1) // WIDTH * WIDTH * half_log_determinant
        density += _log_integral(terms, term, state, work)
    return density if math.isfinite(density) else -math.inf


@compact
def _scan(
    posterior: Posterior,
    state: State,
    work: Work,
    term: int,
    shrink: float,
    density: float,
    is_centred: bool,
    generator: np.random.Generator,
) -> None:
    """Slice the proposal, whose `_log_target` is `density`, along each axis or coordinate."""
    proposal, count = work.covariance, posterior.terms.size[term]
    count += posterior.terms.correlations[term]
    is_reversed = generator.random() < 0.5  # which makes the scan as a whole reversible
    is_plain = (
        generator.random() < 0.5
    )  # in a long tail, the axes' chance slants would hold it back
    for turn in range(count):
        axis = count - 1 - turn if is_reversed else turn
        height, taken = density - generator.standard_exponential(), 0.0
        low, high = window(_WINDOW * shrink, generator)
        for shrinks in range(MOST_SHRINKS + 1):
            step = low + (high - low) * generator.random() if shrinks < MOST_SHRINKS else 0.0
            for index in range(axis, axis + 1 if is_plain else count):
                proposal[index] += (step - taken) * state.covariance_axes[term, index, axis]
            density, taken = _log_target(posterior, state, work, term, is_centred), step
            if density > height:
                break
            low, high = (step, high) if step < 0 else (low, step)


@compact
def move_centred(
    posterior: Posterior, state: State, work: Work, term: int, generator: np.random.Generator
) -> None:
    """Given the effects, which needs no approximation. The proposal must be the current point."""
    copy(state.covariances[term], work.covariance)
    density = _log_target(posterior, state, work, term, True)
    _scan(posterior, state, work, term, 1.0, density, True, generator)
    copy(work.covariance, state.covariances[term])


@compact
def move_covariance(
    posterior: Posterior,
    state: State,
    work: Work,
    term: int,
    shrink: float,
    rate: float,
    generator: np.random.Generator,
) -> bool:
    """Whether it moved, in which case the gradients are up to date. Ω and the factors always are.

    The proposal must be the current point. `shrink` narrows the slices' windows, and `rate` is
    how fast the tilts are learned.
    """
    terms, current, proposal = posterior.terms, state.covariances[term], work.covariance
    count, tilts = terms.size[term] + terms.correlations[term], state.tilts[term]
    copy(current, proposal)
    _set_shifts(terms, term, state, work)
    density = _log_target(posterior, state, work, term, False)
    _standardise(terms, term, state, work)
    _scan(posterior, state, work, term, shrink, density, False, generator)

    levels.add_multiple(terms, term, work.level_vectors[5], 1.0, work.level_vectors[4])
    levels.solve_upper(terms, term, work, work.level_vectors[5], work.effects)
    log_ratio = evaluate(posterior, state, work, term, True)
    log_ratio -= _approximate_gain(terms, term, state, work)
    squared_length, changes = 0.0, work.covariance_changes
    for index in range(count):
        changes[index] = _departure(state, term, proposal, index)
        changes[index] -= _departure(state, term, current, index)
        log_ratio -= tilts[index] * changes[index]
        squared_length += (proposal[index] - current[index]) ** 2
    # Normalised least mean squares, on the error that is left.
    lesson = rate * min(max(log_ratio, -_LARGEST_ERROR), _LARGEST_ERROR) / squared_length
    for index in range(count if math.isfinite(lesson) else 0):
        tilts[index] += lesson * changes[index]
    is_accepted = generator.random() < probability(log_ratio)
    if is_accepted:
        copy(proposal, current)
        accept(posterior, state, work, term)
    else:
        set_precision(posterior, work, term, current)
        levels.factorise(terms, term, state, work)
    return bool(is_accepted)
