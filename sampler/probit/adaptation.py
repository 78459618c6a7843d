"""How a chain tunes itself. It does so between rounds, so splitting a run changes nothing.

The collapsed move's metric is each item's posterior curvature, on standardised residuals.
"""

import numpy as np

from sampler.compiled.lanes import WIDTH
from sampler.probit.chain import Chain, Model, residual_chunks
from sampler.probit.coefficient_moves import Separation
from sampler.probit.likelihood import to_root_curvature
from sampler.probit.sweep import Tuning
from sampler.protocol import Array, ChainState

ROUND = 16  # sweeps

_SAMPLING = Tuning(integration_time=2.6, noise=0.15, learning_rate=0.0)
# Far from the posterior, over-relaxing would only swing the chain from side to side.
_BURN_IN = Tuning(integration_time=1.5, noise=1.0, learning_rate=0.5)
# In wide surveys of rare items steps are small, and it is the latents that hold the chain back.
# Relaxing them then gains more than the end of a long trajectory does.
_MANY_ITEMS, _COSTLY_STEP = 50, 0.45
_RELAXING = _SAMPLING._replace(integration_time=1.8, relaxations=2)

_TIGHT = 6
_MOST_REFLECTIONS = 32
_MOST_REFLECTION_WORK = 100_000_000


def current_tuning(state: ChainState) -> Tuning:
    start, warmup = state["sweeps"] // ROUND * ROUND, state["warmup"]
    if start + ROUND > warmup:
        steps = state["step_size"]
        is_costly = len(steps) >= _MANY_ITEMS and np.median(steps) < _COSTLY_STEP
        return _RELAXING if is_costly else _SAMPLING
    if start < min(ROUND, warmup / 4):
        return _BURN_IN
    return _SAMPLING._replace(learning_rate=0.3 if start < 0.6 * warmup else 0.1)


def begin_round(
    state: ChainState, model: Model, chain: Chain, separations: list[Separation]
) -> None:
    # Both matrices are updated row by row, and must not drift apart.
    inverse = np.linalg.inv(chain.precision)
    chain.covariance[:] = (inverse + inverse.T) / 2
    done, warmup = int(state["sweeps"]), int(state["warmup"])
    floor = state["reflections"] if done > warmup else 0
    state["reflections"] = np.array(max(floor, _reflections_needed(model, chain)))
    if done == 0 or done < warmup:
        curvature = measure_curvature(model, chain, separations)
        if done > warmup / 4:
            # A running mean that forgets the first sweeps.
            weight = ROUND / (ROUND + done - warmup / 4)
            curvature = weight * curvature + (1 - weight) * state["curvature"]
        state["curvature"] = curvature
        set_metric(chain, curvature)
    else:
        state.pop("curvature", None)


def _reflections_needed(model: Model, chain: Chain) -> int:
    """How many reflections each sweep should make.

    A chain may meet a nearly singular Σ late, so the count may rise after warm-up. It is bounded
    and never falls, so it changes only a few times and the chain's limit is the posterior.
    """
    respondents, items, columns = model.respondents, len(model.signs), chain.tiles.shape[1]
    # The ratio of each latent's deviation to its deviation given the others.
    tightness = np.sqrt(np.diag(chain.covariance) * np.diag(chain.precision))
    typical = np.median(tightness)
    # A shear's step shrinks as 1/respondents, faster than that of the collapsed move.
    useful = typical * min(1, 500 / respondents) if typical > _TIGHT else 0
    affordable = _MOST_REFLECTION_WORK / (respondents * items * columns)
    # With few respondents, the unidentified prior draws Σ towards low rank.
    is_drawn = not model.is_identified and respondents < 2 * columns
    needs_one = tightness.max() > 2 * _TIGHT or is_drawn
    return int(max(needs_one, min(useful, affordable, _MOST_REFLECTIONS)))


def measure_curvature(model: Model, chain: Chain, separations: list[Separation]) -> Array:
    """(items, items + terms, items + terms): minus the Hessian of each item's log-posterior."""
    items, terms = chain.coefficients.shape
    scales = np.diag(chain.precision)[:, None] ** -0.5
    positions = np.hstack([-scales * chain.precision, chain.coefficients / scales])
    np.fill_diagonal(positions, 0)
    curvature = np.zeros(chain.metric.shape)
    # These directions have a move of their own. Left soft, they would send trajectories into walls.
    for item, direction, squares in separations:
        curvature[item, items:, items:] += 0.25 * squares * np.outer(direction, direction)
    for tiles, columns in residual_chunks(chain):
        for item, weights in enumerate((positions @ columns).astype(np.float32)):
            to_root_curvature(weights.reshape(-1, WIDTH), model.signs[item, tiles])
            weighted = columns * weights.astype(np.float64)
            curvature[item] += weighted @ weighted.T
    if model.is_identified:
        for matrix, position in zip(curvature, positions, strict=True):
            _to_reported_coefficients(matrix, position, chain.covariance)
    curvature[:, :items, :items] += model.scale
    curvature[:, items:, items:] += model.beta_precision * (
        1 if model.is_identified else scales[:, None] ** 2
    )
    units = np.concatenate([np.diag(chain.covariance) ** -0.5, np.ones(terms)])
    curvature *= np.outer(units, units)
    return curvature


def _to_reported_coefficients(curvature: Array, position: Array, covariance: Array) -> None:
    """Change a curvature in the position, in place, to one in the collapsed move's point."""
    theta, gamma = np.split(position, [len(covariance)])
    variance = 1 + theta @ covariance @ theta
    gamma_by_theta = np.outer(gamma, covariance @ theta) / variance
    for side in curvature, curvature.T:
        by_theta, by_gamma = np.split(side, [len(theta)], axis=1)
        by_theta += by_gamma @ gamma_by_theta
        by_gamma *= np.sqrt(variance)


def set_metric(chain: Chain, curvature: Array) -> None:
    for item, matrix in enumerate(curvature.copy()):
        matrix[item] = matrix[:, item] = 0
        matrix[item, item] = 1
        chain.metric[item] = np.linalg.inv(np.linalg.cholesky(matrix)).T
