"""What one chain knows, and the space in which it works.

Arrays over levels have all the terms' levels on their last axis, and as many effects as the
largest term has on the axes before it.
"""

import math
from typing import NamedTuple

import numpy as np

from sampler.compiled.lanes import WIDTH
from sampler.generalised.posterior import BLOCK, Posterior, padded
from sampler.protocol import Array

MEAN_PREDICTOR, MEAN_SCORE, VARIANCE, COVARIANCE = range(4)

_FIRST_SPREAD = 0.4  # of a log sd or a correlation's artanh


class State(NamedTuple):
    """All that is saved. From `weights` to `tilts` it is fixed after warm-up."""

    position: Array
    effects: Array  # (effects, levels)
    covariances: Array  # (terms, parameters): log sds, then artanh of the partial correlations
    predictor: Array  # (rows,)
    clock: Array  # the sweeps done, and those of warm-up

    # A normal approximation to the likelihood, in which each row has a precision: its weight.
    weights: Array
    row_moments: Array  # (4, rows) with group terms: MEAN_PREDICTOR and the rest
    curvature: Array  # of the log posterior in the whitened position, given all effects
    level_curvature: Array  # (effects, effects, levels)
    cross_curvature: Array  # (position, effects, levels)

    means: Array  # of the coefficients and the family's parameters, in the user's units
    variances: Array
    sds: Array  # the roots of those, when the approximation was last renewed
    last_values: Array
    squared_jumps: Array  # their running mean
    line_rates: Array  # (position + 1,): how much each line needs moves of its own, from 0 to 1
    angles: Array  # for each term, or one without terms: the most that a leapfrog step turns
    level_steps: Array  # (levels,): the tangent of half of that angle
    covariance_means: Array  # like `covariances`
    covariance_spreads: Array  # (terms, parameters, parameters): their running covariance
    covariance_axes: Array  # its Cholesky factor, along whose columns they are sliced
    tilts: Array  # like `covariances`: the mean slope of the approximation's error

    proposals: Array  # the coefficients' trajectories after warm-up
    accepted: Array
    non_finite: Array


class Work(NamedTuple):
    """What follows from the state, and scratch space. A first axis of 2 is indexed by `side`."""

    side: Array  # one number: the side that holds the current point. The other has the proposal
    rows: Array  # (2, 3, rows): PREDICTOR, DENSITY and SCORE
    normaliser: Array  # (2,)
    gradient: Array  # (2, position): the likelihood's, in whitened coefficients and parameters
    level_scores: Array  # (2, effects, levels)
    precisions: Array  # (terms, effects, effects): the inverse of each term's covariance
    factors: Array  # (effects, effects, levels): see `levels.factorise`
    responses: Array  # (position, effects, levels): how far effects fall as a coordinate rises
    metric: Array  # a Cholesky factor of the curvature, with one term's effects integrated out

    position: Array  # proposed, as are the next two
    step: Array  # from the current position, whitened
    effects: Array
    values: Array  # the proposed position in the user's units
    parameters: Array  # the family's, with cut-points about their location
    slopes: Array  # (parameters, WIDTH)
    vectors: Array  # (5, position)
    level_vectors: Array  # (6, effects, levels)
    level_numbers: Array  # (3, levels)
    row_numbers: Array
    row_products: Array
    roots: Array  # (2, effects, effects)
    covariance: Array  # one term's, as proposed
    covariance_changes: Array
    registers: Array


def _zeros(shapes: dict[str, tuple[int, ...]]) -> dict[str, Array]:
    """Arrays that each start on a cache line, cut from one allocation."""
    memory = np.zeros(8 + sum(math.prod(shape) + 8 for shape in shapes.values()))
    arrays, start = {}, -memory.ctypes.data % 64
    for name, shape in shapes.items():
        arrays[name] = np.ndarray(shape, np.float64, memory, start)
        start += -(-arrays[name].nbytes // 64) * 64
    return arrays


class _Sizes(NamedTuple):
    rows: int
    position: int
    coefficients: int
    terms: int
    effects: int
    levels: int
    covariance: int


def _sizes(posterior: Posterior) -> _Sizes:
    terms = posterior.terms
    return _Sizes(
        len(posterior.outcome.response),
        len(posterior.design.whiten),
        posterior.design.blocks.shape[1],
        len(terms.size),
        max(terms.size.tolist(), default=0),
        padded(max(terms.stop.tolist(), default=0)),
        max((terms.size + terms.correlations).tolist(), default=0),
    )


def new_state(posterior: Posterior, warmup: int) -> State:
    rows, position, _, terms, effects, levels, covariance = _sizes(posterior)
    shapes = {
        "position": (position,),
        "effects": (effects, levels),
        **dict.fromkeys(["covariances", "covariance_means", "tilts"], (terms, covariance)),
        "predictor": (rows,),
        "weights": (rows,),
        "row_moments": (4, rows if terms else 0),
        "curvature": (position, position),
        "level_curvature": (effects, effects, levels),
        "cross_curvature": (position, effects, levels),
        **dict.fromkeys(["means", "variances", "sds", "last_values", "squared_jumps"], (position,)),
        "line_rates": (position + 1,),
    }
    identities = np.tile(np.eye(covariance), (terms, 1, 1))
    return State(
        **_zeros(shapes),
        clock=np.array([0, warmup]),
        angles=np.ones(max(terms, 1)),
        level_steps=np.ones(levels),
        covariance_spreads=_FIRST_SPREAD**2 * identities,
        covariance_axes=_FIRST_SPREAD * identities,
        proposals=np.zeros(1),
        accepted=np.zeros(1),
        non_finite=np.zeros(1),
    )


def new_work(posterior: Posterior, registers: Array) -> Work:
    rows, position, coefficients, terms, effects, levels, covariance = _sizes(posterior)
    parameters = len(posterior.design.cut_offsets) or position - coefficients
    shapes = {
        "rows": (2, 3, rows),
        "normaliser": (2,),
        "gradient": (2, coefficients + parameters),
        "level_scores": (2, effects, levels),
        "precisions": (terms, effects, effects),
        "factors": (effects, effects, levels),
        "responses": (position, effects, levels),
        "metric": (position, position),
        **dict.fromkeys(["position", "step", "values"], (position,)),
        "effects": (effects, levels),
        "parameters": (parameters,),
        "slopes": (parameters, WIDTH),
        "vectors": (5, position),
        "level_vectors": (6, effects, levels),
        "level_numbers": (3, levels),
        "row_numbers": (max(rows if terms else 0, BLOCK),),
        "row_products": (rows if terms else 0,),
        "roots": (2, effects, effects),
        **dict.fromkeys(["covariance", "covariance_changes"], (covariance,)),
    }
    return Work(**_zeros(shapes), side=np.zeros(1, np.intp), registers=registers.copy())
