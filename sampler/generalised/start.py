"""A dispersed point within the priors' support, from which a chain climbs."""

import math

import numpy as np

from sampler.generalised.chain import State
from sampler.generalised.model import Model
from sampler.generalised.posterior import Guess, Posterior
from sampler.protocol import Array
from sampler.regression.histogram import cell_masses
from sampler.regression.prior import Prior

_DISPERSION = 2.0  # in the guess's standard errors
_AROUND = np.linspace(-4, 4, 17)


def disperse(
    model: Model, posterior: Posterior, guess: Guess, state: State, generator: np.random.Generator
) -> None:
    """Set the position, the sds, and first means and variances. The effects stay at 0."""
    position, given = state.position, model.design.shape[1]
    position[:], root = guess.position, _DISPERSION * guess.root
    errors = np.linalg.norm(root, axis=1)
    for index in posterior.priors.programmed[posterior.priors.programmed < given]:
        # Place one coefficient under its prior, and condition the guess on it.
        prior, error = model.priors[index], float(np.linalg.norm(root[index]))
        value, errors[index] = _near(prior, position[index], error, generator)
        slopes = root @ root[index] / error**2
        position += slopes * (value - position[index])
        root = root - np.outer(slopes, root[index])
        position[index], root[index], state.line_rates[index] = value, 0, bool(prior.separate_modes)
    position += root @ generator.normal(size=len(position))
    if model.family == "ordinal":
        values = _place_cuts(model, posterior.design.cut_offsets, position[given:], generator)
    else:
        pairs = zip(model.priors[given:], np.exp(position[given:]), strict=True)
        values = np.array([_positive(prior, value, generator) for prior, value in pairs])
        position[given:] = np.log(values)
    state.means[:], state.variances[:] = np.append(position[:given], values), errors**2
    state.last_values[:], state.sds[:] = state.means, errors
    for group, covariance in zip(model.groups, state.covariances, strict=True):
        lengths = np.linalg.norm(group.design, axis=0) / math.sqrt(len(group.design))
        for effect, prior in enumerate(group.sd_priors):
            sd = guess.unit / (lengths[effect] or 1) * math.exp(generator.uniform(-1.5, 0.5))
            covariance[effect] = math.log(_positive(prior, sd, generator))


def _near(
    prior: Prior, value: float, error: float, generator: np.random.Generator
) -> tuple[float, float]:
    """A draw from the prior times a heavy-tailed bump at `value`, and that product's spread."""
    points = np.union1d(prior.grid[0], np.clip(value + error * _AROUND, prior.lower, prior.upper))
    densities = prior.log_density(points) - 10 * np.log1p(np.hypot(1, (points - value) / error))
    masses = cell_masses(points, densities) * np.isfinite(densities[:-1] + densities[1:])
    cumulative = np.append(0, np.cumsum(masses)) / masses.sum()
    drawn, low, high = np.interp([generator.random(), 0.16, 0.84], cumulative, points)
    return drawn, (high - low) / 2


def _positive(prior: Prior, value: float, generator: np.random.Generator) -> float:
    """The value itself if the prior allows it: the moves on a logarithm go far at once."""
    is_allowed = np.isfinite(prior.log_density(np.array(value)))
    return value if is_allowed else _near(prior, value, value, generator)[0]


def _place_cuts(
    model: Model, offsets: Array, position: Array, generator: np.random.Generator
) -> Array:
    """The cut-points of the position's ordinal part, after moving both into the priors' support."""
    cuts: Array = offsets @ np.exp(position[1:]) - position[0]
    priors = model.priors[-len(cuts) :]
    for at, prior in enumerate(priors):
        if not np.isfinite(prior.log_density(cuts[at])):
            cuts[at] = _near(prior, cuts[at], 1.0, generator)[0]
    cuts.sort()
    gaps = np.diff(cuts)
    position[:] = offsets[0] @ gaps - cuts[0], *np.log(gaps)
    return cuts


def linear_predictor(model: Model, posterior: Posterior, state: State) -> Array:
    """From the model's own design, without the rounding of the kernels' copy."""
    given = model.design.shape[1]
    predictor: Array = model.design @ state.position[:given]
    if model.family == "ordinal":
        predictor += state.position[given]
    if model.offset is not None:
        predictor += model.offset
    for group, levels in zip(model.groups, posterior.terms.levels, strict=True):
        for column, effects in zip(group.design.T, state.effects, strict=False):
            predictor += column * effects[levels[: len(column)]]
    return predictor
