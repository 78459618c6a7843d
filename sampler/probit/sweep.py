"""A sweep: the collapsed, scale and latent moves for each item in turn."""

import math
from typing import NamedTuple

import numpy as np

from sampler.compiled.jit import inlined, kernel
from sampler.compiled.lanes import WIDTH, aligned
from sampler.probit.chain import Chain, Model
from sampler.probit.collapsed_move import Target, move_position
from sampler.probit.latent_move import move_latents
from sampler.probit.regression import read_row, row_prior, write_row
from sampler.probit.relaxation_move import relax_latents
from sampler.probit.scale_move import move_scale
from sampler.probit.sketch import sketch_item
from sampler.protocol import Acceptance, Array

_ACCEPTANCE = 0.86
_SMALL_STEP = 0.3
_MOST_STEPS = 12


class Pace(NamedTuple):
    turn: float  # the trajectory's angle: π/2 gives an independent position, π its mirror image
    noise: float  # in the latents' quantiles
    learning_rate: float  # of the step sizes; 0 after warm-up
    relaxations: int = 0  # rounds in each sweep


class Scratch(NamedTuple):
    """Working memory, which carries nothing from one call to the next."""

    fits: tuple[Array, Array]  # before and after an item's move
    sketch: Array

    @classmethod
    def for_chain(cls, chain: Chain) -> "Scratch":
        tiles, items = len(chain.tiles), len(chain.coefficients)
        before, after = aligned(np.empty((2, tiles, 2, WIDTH), np.float32))
        return cls((before, after), aligned(np.empty((tiles, items, WIDTH // 2), np.int32)))

    def without_sketch(self) -> "Scratch":
        """For a nearly singular Σ, where 16 bits cannot tell the residuals apart."""
        return self._replace(sketch=self.sketch[:0])


@inlined
def _units(chain: Chain, item: int) -> Array:
    """The metric is for standardised residuals, so that it outlasts changes of their scales."""
    units = np.ones(chain.tiles.shape[1])
    for other in range(len(chain.covariance)):
        units[other] = 1 / math.sqrt(chain.covariance[other, other])
    units[item] = 0
    return units


@inlined
def _trajectory(generator: np.random.Generator, step_size: float, pace: Pace) -> tuple[int, float]:
    wanted = min(pace.turn / step_size, _MOST_STEPS)
    steps = max(1, int(wanted + generator.random()))
    angle = wanted * step_size / steps
    return steps, angle * (0.9 + 0.2 * generator.random())


@inlined
def _adapted(step_size: float, acceptance: float, pace: Pace) -> float:
    # An outlying covariate puts a wall in the posterior. Rejecting the trajectories that hit it
    # costs less than the tiny steps that could climb it, so small steps are held to a lower aim.
    aim = _ACCEPTANCE * min(1.0, max(0.4, step_size / _SMALL_STEP))
    return min(step_size * math.exp(pace.learning_rate * (acceptance - aim)), pace.turn)


@inlined
def _move_item(
    generator: np.random.Generator,
    model: Model,
    chain: Chain,
    item: int,
    pace: Pace,
    scratch: Scratch,
) -> float:
    """Returns the collapsed move's acceptance probability."""
    fits, sketch = scratch
    signs, prior = model.signs[item], row_prior(model, chain, item)
    old, old_scale = read_row(chain, item)
    target = Target(chain.tiles, sketch, signs, chain.coefficients, prior, old_scale)
    metric = chain.metric[item], _units(chain, item)
    steps, angle = _trajectory(generator, chain.step_size[item], pace)
    position, acceptance = move_position(generator, target, old, metric, steps, angle, fits)
    if not generator.random() < acceptance:
        position, fits = old, (fits[0], fits[0])
    scale = move_scale(generator, prior, position, old_scale)
    move_latents(generator, chain.tiles, item, signs, fits, (old_scale, scale), pace.noise)
    write_row(chain, item, old, position, scale)
    sketch_item(chain, item, sketch)
    return acceptance


@inlined
def _record(chain: Chain, to_user_units: Array, draw: Array) -> None:
    """The identified parameters, in the order of `Layout`."""
    items, terms = chain.coefficients.shape
    pair = items * terms
    for item in range(items):
        variance = chain.covariance[item, item]
        for term in range(terms):
            coefficient = 0.0
            for inner in range(terms):
                coefficient += chain.coefficients[item, inner] * to_user_units[inner, term]
            draw[item * terms + term] = coefficient / math.sqrt(variance)
        for other in range(item + 1, items):
            draw[pair] = chain.covariance[item, other] / math.sqrt(
                variance * chain.covariance[other, other]
            )
            pair += 1


@kernel
def sweep(
    generator: np.random.Generator,
    model: Model,
    chain: Chain,
    pace: Pace,
    scratch: Scratch,
    acceptance: Acceptance,
    draws: Array,
) -> None:
    """Make one sweep for each row of `draws`."""
    for index in range(len(draws)):
        if pace.relaxations:
            relax_latents(generator, model, chain, pace.relaxations, pace.noise, scratch.fits[0])
        if pace.relaxations or index == 0:
            for item in range(len(chain.coefficients)):
                sketch_item(chain, item, scratch.sketch)
        for item in range(len(chain.coefficients)):
            probability = _move_item(generator, model, chain, item, pace, scratch)
            is_finite = not math.isnan(probability)
            probability = probability if is_finite else 0.0
            if pace.learning_rate:
                chain.step_size[item] = _adapted(chain.step_size[item], probability, pace)
            else:
                acceptance.proposals[0] += 1
                acceptance.accepted[0] += probability
                acceptance.non_finite[0] += not is_finite
        _record(chain, model.to_user_units, draws[index])
