"""How a chain tunes itself. It does so between rounds, so splitting a run changes nothing."""

import numpy as np

from sampler.probit.chain import Chain, Model
from sampler.probit.metric import measure_curvature, set_metric
from sampler.probit.separation_move import Separation
from sampler.probit.sweep import Pace
from sampler.protocol import ChainState

ROUND = 16  # sweeps

_STEADY = Pace(turn=2.6, noise=0.15, learning_rate=0.0)
# Far from the posterior, over-relaxing would only swing the chain from side to side.
_APPROACH = Pace(turn=1.5, noise=1.0, learning_rate=0.5)
# In wide surveys of rare items steps are small, and it is the latents that hold the chain back.
# Relaxing them then gains more than the end of a long trajectory does.
_MANY_ITEMS, _COSTLY_STEP = 50, 0.45
_RELAXING = _STEADY._replace(turn=1.8, relaxations=2)

_TIGHT = 6
_MOST_REFLECTIONS = 32
_MOST_REFLECTION_WORK = 100_000_000


def pace(state: ChainState) -> Pace:
    start, warmup = state["sweeps"] // ROUND * ROUND, state["warmup"]
    if start + ROUND > warmup:
        steps = state["step_size"]
        is_costly = len(steps) >= _MANY_ITEMS and np.median(steps) < _COSTLY_STEP
        return _RELAXING if is_costly else _STEADY
    if start < min(ROUND, warmup / 4):
        return _APPROACH
    return _STEADY._replace(learning_rate=0.3 if start < 0.6 * warmup else 0.1)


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
            # A running mean that forgets the approach.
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
    # With few respondents Σ is mostly its prior, which is often nearly singular.
    needs_one = tightness.max() > 2 * _TIGHT or respondents < 2 * columns
    return int(max(needs_one, min(useful, affordable, _MOST_REFLECTIONS)))
