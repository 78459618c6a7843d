"""A sweep: the collapsed, scale and latent moves for each item in turn."""

import math
from typing import NamedTuple

import numpy as np

from sampler.compiled.jit import inlined, kernel
from sampler.compiled.lanes import WIDTH, aligned
from sampler.probit.chain import Chain, Model
from sampler.probit.collapsed_move import Target, move_position
from sampler.probit.conditional import move_scale, read_row, row_prior, write_row
from sampler.probit.latent_moves import move_latents, relax_latents
from sampler.probit.likelihood import copy_residuals
from sampler.protocol import Acceptance, Array

_ACCEPTANCE = 0.86
_SMALL_STEP = 0.3
_MOST_STEPS = 12


class Tuning(NamedTuple):
    integration_time: float  # π/2 gives an independent position, π its mirror image
    noise: float  # in the latents' quantiles
    learning_rate: float  # of the step sizes; 0 after warm-up
    relaxations: int = 0  # rounds in each sweep


class Scratch(NamedTuple):
    """Working memory, which carries nothing from one call to the next."""

    fits: tuple[Array, Array]  # before and after an item's move
    rough_residuals: Array

    @classmethod
    def for_chain(cls, chain: Chain) -> "Scratch":
        tiles, items = len(chain.tiles), len(chain.coefficients)
        before, after = aligned(np.empty((2, tiles, 2, WIDTH), np.float32))
        return cls((before, after), aligned(np.empty((tiles, items, WIDTH // 2), np.int32)))

    def in_full_precision(self) -> "Scratch":
        """For a nearly singular Σ, where 16 bits cannot tell the residuals apart."""
        return self._replace(rough_residuals=self.rough_residuals[:0])


@inlined
def _units(chain: Chain, item: int) -> Array:
    """The metric is for standardised residuals, so that it outlasts changes of their scales."""
    units = np.ones(chain.tiles.shape[1])
    for other in range(len(chain.covariance)):
        units[other] = 1 / math.sqrt(chain.covariance[other, other])
    units[item] = 0
    return units


@inlined
def _trajectory(
    generator: np.random.Generator, step_size: float, tuning: Tuning
) -> tuple[int, float]:
    wanted = min(tuning.integration_time / step_size, _MOST_STEPS)
    steps = max(1, int(wanted + generator.random()))
    angle = wanted * step_size / steps
    return steps, angle * (0.9 + 0.2 * generator.random())


@inlined
def _adapted(step_size: float, acceptance: float, tuning: Tuning) -> float:
    # An outlying covariate puts a wall in the posterior. Rejecting the trajectories that hit it
    # costs less than the tiny steps that could climb it, so small steps are held to a lower aim.
    aim = _ACCEPTANCE * min(1.0, max(0.4, step_size / _SMALL_STEP))
    return min(
        step_size * math.exp(tuning.learning_rate * (acceptance - aim)), tuning.integration_time
    )


@inlined
def _move_item(
    generator: np.random.Generator,
    model: Model,
    chain: Chain,
    item: int,
    tuning: Tuning,
    scratch: Scratch,
) -> float:
    """Returns the collapsed move's acceptance probability."""
    fits, rough_residuals = scratch
    signs, prior = model.signs[item], row_prior(model, chain, item)
    old, old_scale = read_row(chain, item)
    target = Target(chain.tiles, rough_residuals, signs, chain.coefficients, prior, old_scale)
    metric = chain.metric[item], _units(chain, item)
    steps, angle = _trajectory(generator, chain.step_size[item], tuning)
    position, acceptance = move_position(generator, target, old, metric, steps, angle, fits)
    if not generator.random() < acceptance:
        position, fits = old, (fits[0], fits[0])
    scale = move_scale(generator, prior, position, old_scale)
    move_latents(generator, chain.tiles, item, signs, fits, (old_scale, scale), tuning.noise)
    write_row(chain, item, old, position, scale)
    copy_residuals(chain, item, rough_residuals)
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
    tuning: Tuning,
    scratch: Scratch,
    acceptance: Acceptance,
    draws: Array,
) -> None:
    """Make one sweep for each row of `draws`."""
    for index in range(len(draws)):
        if tuning.relaxations:
            relax_latents(
                generator, model, chain, tuning.relaxations, tuning.noise, scratch.fits[0]
            )
        if tuning.relaxations or index == 0:
            for item in range(len(chain.coefficients)):
                copy_residuals(chain, item, scratch.rough_residuals)
        for item in range(len(chain.coefficients)):
            probability = _move_item(generator, model, chain, item, tuning, scratch)
            is_finite = not math.isnan(probability)
            probability = probability if is_finite else 0.0
            if tuning.learning_rate:
                chain.step_size[item] = _adapted(chain.step_size[item], probability, tuning)
            else:
                acceptance.proposals[0] += 1
                acceptance.accepted[0] += probability
                acceptance.non_finite[0] += not is_finite
        _record(chain, model.to_user_units, draws[index])
