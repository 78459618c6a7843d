"""What one chain knows, and the space in which it works.

Arrays over levels have all the terms' levels on their last axis, and as many effects as the
largest term has on the axes before it.
"""

import math
from typing import NamedTuple

import numpy as np

from sampler.compiled.lanes import WIDTH, aligned
from sampler.generalised.posterior import BLOCK, Posterior, padded
from sampler.protocol import Array

MEAN_PREDICTOR, MEAN_SCORE, VARIANCE, COVARIANCE = range(4)


class State(NamedTuple):
    """All that is saved. From `weights` to `window_scales` it is fixed after warm-up."""

    position: Array
    effects: Array  # (effects, levels)
    covariances: Array  # (terms, parameters): log sds, then artanh of the partial correlations
    predictor: Array  # (rows,)
    clock: Array  # the sweeps done, and those of warm-up

    # A normal approximation to the likelihood, in which each row has a precision: its weight.
    weights: Array
    row_moments: Array  # (4, rows) with group terms: MEAN_PREDICTOR and the rest
    family_curvature: Array  # (parameters, parameters), in the family's part of the position
    curvature: Array  # of the log posterior in the whitened position, given all effects
    level_curvature: Array  # (effects, effects, levels)
    cross_curvature: Array  # (coefficients, effects, levels)

    means: Array  # of the coefficients and the family's parameters, in the user's units
    variances: Array
    needs_slices: Array  # 1 where the prior shapes the posterior
    angles: Array  # for each term, or one without terms: the most that a leapfrog step turns
    level_steps: Array  # (levels,): the tangent of half of that angle
    window_scales: Array  # like `covariances`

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
    responses: Array  # (coefficients, effects, levels): how far effects fall as a coefficient rises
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
    roots: Array  # (2, effects, effects)
    covariance: Array
    registers: Array


def _zeros(shapes: dict[str, tuple[int, ...]]) -> dict[str, Array]:
    """Arrays that each start on a cache line, cut from one allocation."""
    starts = np.cumsum([0, *(-(-math.prod(shape) // 8) * 8 for shape in shapes.values())]).tolist()
    memory = np.zeros(starts[-1] + 8)
    memory = memory[-memory.ctypes.data % 64 // 8 :]
    return {
        name: memory[start : start + math.prod(shape)].reshape(shape)
        for (name, shape), start in zip(shapes.items(), starts, strict=False)
    }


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
    rows, position, coefficients, terms, effects, levels, covariance = _sizes(posterior)
    shapes = {
        "position": (position,),
        "effects": (effects, levels),
        "covariances": (terms, covariance),
        "predictor": (rows,),
        "weights": (rows,),
        "row_moments": (4, rows if terms else 0),
        "family_curvature": (position - coefficients, position - coefficients),
        "curvature": (position, position),
        "level_curvature": (effects, effects, levels),
        "cross_curvature": (coefficients, effects, levels),
        **dict.fromkeys(["means", "variances", "needs_slices"], (position,)),
    }
    return State(
        **_zeros(shapes),
        clock=np.array([0, warmup]),
        angles=np.ones(max(terms, 1)),
        level_steps=aligned(np.ones(levels)),
        window_scales=np.full((terms, covariance), 0.5),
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
        "responses": (coefficients, effects, levels),
        "metric": (position, position),
        **dict.fromkeys(["position", "step", "values"], (position,)),
        "effects": (effects, levels),
        "parameters": (parameters,),
        "slopes": (parameters, WIDTH),
        "vectors": (5, position),
        "level_vectors": (6, effects, levels),
        "level_numbers": (3, levels),
        "row_numbers": (max(rows if terms else 0, BLOCK),),
        "roots": (2, effects, effects),
        "covariance": (covariance,),
    }
    return Work(**_zeros(shapes), side=np.zeros(1, np.intp), registers=registers.copy())
