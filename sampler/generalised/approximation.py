"""The normal approximation that shapes every proposal, and how a chain learns it.

Its errors cost efficiency, never exactness. It gives each row's log-density a curvature in the
linear predictor: the row's weight.
"""

import math

from sampler.compiled.doubles import add, load, store
from sampler.compiled.jit import compact
from sampler.compiled.lanes import WIDTH, where
from sampler.generalised import levels
from sampler.generalised.algebra import add_multiple, cholesky, fill
from sampler.generalised.chain import COVARIANCE, MEAN_PREDICTOR, MEAN_SCORE, VARIANCE, State, Work
from sampler.generalised.density import (
    NO_TERM,
    add_products,
    evaluate,
    project,
    propose_current,
    set_gradient,
    set_values,
)
from sampler.generalised.families import PREDICTOR, SCORE, STUDENT_T, set_densities
from sampler.generalised.posterior import BLOCK, Posterior
from sampler.regression.program import run

_NUDGE = 1e-4  # for finite differences
_TRUSTED_STEP = 3.0  # in a row's predictor, while a chain is climbing
_SECANT = 1.5  # in posterior sds: a prior's curvature is taken over this far
_SLOW_AUTOCORRELATION = 0.8
_LEAST_SHARE, _TELLING_SHARE = 0.02, 0.1  # of a posterior precision, that its prior gives


@compact
def observe_weights(
    posterior: Posterior, state: State, work: Work, rate: float, is_climbing: bool
) -> None:
    """Move the weights towards the rows' curvatures at the current point.

    While climbing, a weight is raised until its row alone would not ask for too long a step.
    """
    current, nudged = work.rows[work.side[0]], work.rows[1 - work.side[0]]
    propose_current(posterior, state, work, NO_TERM)
    unit = work.parameters[0] if posterior.outcome.family <= STUDENT_T else 1.0
    count = current.shape[1]
    for at in range(0, count, WIDTH):
        store(nudged, (PREDICTOR, at), load(current, (PREDICTOR, at)) + _NUDGE * unit)
    set_densities(posterior.outcome, work.parameters, nudged, 0, count, work.slopes)
    for at in range(0, count, WIDTH):
        score = load(current, (SCORE, at))
        curvature = (score - load(nudged, (SCORE, at))) * (1 / (_NUDGE * unit))
        least = abs(score) * (is_climbing / (_TRUSTED_STEP * unit))
        weight = where(curvature > least, curvature, least)
        store(state.weights, at, (1 - rate) * load(state.weights, at) + rate * weight)
        store(nudged, (PREDICTOR, at), load(current, (PREDICTOR, at)))


@compact
def observe_family(
    posterior: Posterior, state: State, work: Work, rate: float, is_climbing: bool
) -> None:
    """Likewise for the curvatures that involve the family's parameters, which need no sums.

    The gradients must be up to date. While climbing, each parameter is taken on its own.
    """
    terms, side, here, there = posterior.terms, work.side[0], work.vectors[0], work.vectors[1]
    propose_current(posterior, state, work, NO_TERM)
    set_gradient(posterior, state, work, side, here)
    for row in range(posterior.design.blocks.shape[1], len(here)):
        work.position[row] += _NUDGE
        set_values(posterior, work)
        evaluate(posterior, state, work, NO_TERM, True)
        set_gradient(posterior, state, work, 1 - side, there)
        work.position[row] = state.position[row]
        for column in range(row + 1):
            entry = (here[column] - there[column]) / _NUDGE
            if is_climbing:
                entry = max(entry, abs(here[row])) if column == row else 0.0
            if math.isfinite(entry):
                state.curvature[row, column] += rate * (entry - state.curvature[row, column])
        for term in range(0 if is_climbing else len(terms.size)):
            cross, scores = state.cross_curvature[row], work.level_vectors[0]
            levels.add_multiple(terms, term, cross, -rate, cross)
            for which, sign in ((side, 1.0), (1 - side, -1.0)):
                project(terms, term, work, work.rows[which, SCORE], scores)
                levels.add_multiple(terms, term, cross, sign * rate / _NUDGE, scores)


@compact
def observe_moments(
    posterior: Posterior, state: State, work: Work, rate: float, row_rate: float
) -> None:
    """Update running means and variances: of the values, and of each row's predictor and score."""
    propose_current(posterior, state, work, NO_TERM)
    for index in range(len(work.values)):
        departure = work.values[index] - state.means[index]
        state.means[index] += rate * departure
        state.variances[index] = (1 - rate) * (state.variances[index] + rate * departure**2)
        jump, state.last_values[index] = (
            work.values[index] - state.last_values[index],
            work.values[index],
        )
        state.squared_jumps[index] += rate * (jump**2 - state.squared_jumps[index])
    rows, moments = work.rows[work.side[0]], state.row_moments
    for at in range(0, moments.shape[1], WIDTH):
        predictor = load(rows, (PREDICTOR, at)) - load(moments, (MEAN_PREDICTOR, at))
        score = load(rows, (SCORE, at)) - load(moments, (MEAN_SCORE, at))
        add(moments, (MEAN_PREDICTOR, at), row_rate * predictor)
        add(moments, (MEAN_SCORE, at), row_rate * score)
        for kind, other in ((VARIANCE, predictor), (COVARIANCE, score)):
            grown = load(moments, (kind, at)) + row_rate * predictor * other
            store(moments, (kind, at), (1 - row_rate) * grown)


@compact
def observe_covariances(state: State, rate: float) -> None:
    """Update the running covariance of each term's sds and correlations, and its axes."""
    for term in range(len(state.covariances)):
        point, means = state.covariances[term], state.covariance_means[term]
        spreads, axes = state.covariance_spreads[term], state.covariance_axes[term]
        for row in range(len(point)):
            for column in range(row + 1):
                product = (point[row] - means[row]) * (point[column] - means[column])
                spreads[row, column] = (1 - rate) * (spreads[row, column] + rate * product)
                axes[row, column] = spreads[row, column]
        for row in range(len(point)):
            means[row] += rate * (point[row] - means[row])
        cholesky(axes, 0, len(point), 1e-12, 0.0)


@compact
def regress_weights(state: State) -> None:
    """Take each weight from the regression of the row's score on its predictor.

    The approximation's errors then all but average out along the covariance move's path.
    """
    for at in range(0, state.row_moments.shape[1], WIDTH):
        variance = load(state.row_moments, (VARIANCE, at))
        slope = -load(state.row_moments, (COVARIANCE, at)) / variance
        weight = where(slope > 0, slope, 0)
        store(state.weights, at, where(variance > 0, weight, load(state.weights, at)))


@compact
def find_slow_lines(state: State) -> None:
    """Give line moves to the coordinates that trajectories hardly move, and then to the ray."""
    for index in range(len(state.variances)):
        if state.squared_jumps[index] < 2 * (1 - _SLOW_AUTOCORRELATION) * state.variances[index]:
            state.line_rates[index] = state.line_rates[-1] = 1


@compact
def _prior_curvature(posterior: Posterior, state: State, work: Work, index: int) -> float:
    """What a program and its bounds add to the curvature, around the running mean."""
    priors, mean, variance = posterior.priors, state.means[index], state.sds[index] ** 2
    reach, bend = _SECANT * state.sds[index], 0.0
    for side in range(-1, 2):
        density = run(priors.code, priors.spans, work.registers, index, mean + side * reach)
        bend += 2 * density if side == 0 else -density
    room = min(mean - priors.bounds[index, 0], priors.bounds[index, 1] - mean)
    share = bend / _SECANT**2 if math.isfinite(bend) else _TELLING_SHARE
    share = max(share, _LEAST_SHARE) + min(variance / (2 * room) ** 2, 1.0)
    return float(share / variance)


@compact
def _add_priors(posterior: Posterior, state: State, work: Work) -> None:
    design, curvature = posterior.design, state.curvature
    width = design.blocks.shape[1]
    for row in range(width):
        add_multiple(curvature[row], 1.0, posterior.priors.precision[row], 0, width)
    for index in range(len(state.sds)):  # a chain that has not moved knows only that it is less
        state.sds[index] = math.sqrt(state.variances[index]) or state.sds[index] / 10
    for index in posterior.priors.programmed:
        precision = _prior_curvature(posterior, state, work, index)
        if state.line_rates[index] < 1:
            is_telling = precision * state.sds[index] ** 2 > _TELLING_SHARE
            state.line_rates[index] = _TELLING_SHARE * is_telling
        if (index < width or len(design.cut_offsets)) and math.isfinite(precision):
            loadings = design.unwhiten[min(index, width - 1)]
            for row in range(min(index, width - 1), width):
                add_multiple(curvature[row], precision * loadings[row], loadings, 0, row + 1)


@compact
def set_curvatures(posterior: Posterior, state: State, work: Work) -> None:
    """Sum the weights into XᵀWX, ZᵀWX and ZᵀWZ, and add the priors' part."""
    blocks, terms, weighted = posterior.design.blocks, posterior.terms, work.row_numbers
    width, count = blocks.shape[1], len(state.weights)
    for row in range(width):
        fill(state.curvature[row], 0.0)
    for block in range(len(blocks)):
        length = min(BLOCK, count - block * BLOCK)
        for row in range(width):
            for at in range(0, length, WIDTH):
                weight = load(state.weights, block * BLOCK + at)
                store(weighted, at, weight * load(blocks, (block, row, at)))
            add_products(blocks[block], row + 1, weighted[:length], state.curvature[row])
    _add_priors(posterior, state, work)

    for term in range(len(terms.size)):
        for column in range(width):
            for at in range(0, count, WIDTH):
                entries = load(blocks, (at // BLOCK, column, at % BLOCK))
                store(weighted, at, load(state.weights, at) * entries)
            project(terms, term, work, weighted, state.cross_curvature[column])
        for effect in range(terms.size[term]):
            for at in range(0, count, WIDTH):
                entries = load(terms.columns, (terms.first_column[term] + effect, at))
                store(weighted, at, load(state.weights, at) * entries)
            project(terms, term, work, weighted, state.level_curvature[effect])
