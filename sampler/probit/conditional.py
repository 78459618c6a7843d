"""One item as a probit regression on the other items' residuals and on the design.

With s² = 1/Ω_jj, θ = −s·Ω_j and γ = b_j/s, the item is picked with probability Φ(θ·e + γ·x). Its
row of B and of Σ map one to one onto (θ, γ, s), and the other items' distribution does not depend
on them. A `position` is θ, with a zero in the item's own place, and then γ.
"""

import math
from typing import NamedTuple

import numpy as np

from sampler.compiled.jit import inlined, kernel, vector_kernel
from sampler.probit.chain import Chain, Model, prior_units
from sampler.protocol import Array

_WINDOW = 4.0


class RowPrior(NamedTuple):
    """The prior of an item's row given the rest. Its log-density in (θ, γ, log s) is

    −df·log s − V_jj/2s² + θ·V_j/s − θᵀVθ/2 + terms·log m + m·γ·shift − m²·γᵀ·precision·γ/2,

    where m·γ are the coefficients that have the normal prior. If that is identified they are
    b_j/√Σ_jj, so m = 1/√(1 + θᵀΣθ). Otherwise they are b_j, and m = s.
    """

    item: int
    is_identified: bool
    covariance: Array  # Σ
    df: float
    scale: Array  # V
    shift: Array
    precision: Array


@vector_kernel
def dot(first: Array, second: Array) -> float:
    """The sum of products over the length of `first`."""
    total = 0.0
    for index in range(len(first)):
        total += first[index] * second[index]
    return total


@vector_kernel
def multiply(matrix: Array, vector: Array, product: Array) -> None:
    """Set the start of `product` to the matrix times the start of `vector`."""
    for row in range(len(matrix)):
        total = 0.0
        for column in range(matrix.shape[1]):
            total += matrix[row, column] * vector[column]
        product[row] = total


@kernel
def row_prior(model: Model, chain: Chain, item: int) -> RowPrior:
    shift, precision = model.beta_shift[item].copy(), model.beta_precision[item]
    if model.beta_coupling.size:
        for other, unit in enumerate(prior_units(model, chain)):
            for term in range(len(shift)):
                coupling = model.beta_coupling[item, term, other]
                shift[term] -= dot(coupling, chain.coefficients[other]) / unit
    return RowPrior(
        item, model.is_identified, chain.covariance, model.df, model.scale, shift, precision
    )


@kernel
def coefficient_factors(prior: RowPrior, position: Array) -> tuple[float, float]:
    """γ·shift and γᵀ·precision·γ."""
    gamma, square = position[len(prior.scale) :], 0.0
    for term in range(len(gamma)):
        square += gamma[term] * dot(prior.precision[term], gamma)
    return dot(prior.shift, gamma), square


@kernel
def marginal_sd(prior: RowPrior, position: Array, covariances: Array) -> float:
    """√(1 + θᵀΣθ): the latent's sd in units of s. Also sets `covariances` to Σθ."""
    multiply(prior.covariance, position, covariances)
    return math.sqrt(1 + dot(covariances, position))


@kernel
def read_row(chain: Chain, item: int) -> tuple[Array, float]:
    """The item's position and its residual scale s."""
    items, terms = chain.coefficients.shape
    scale = 1 / math.sqrt(chain.precision[item, item])
    position = np.empty(items + terms)
    for other in range(items):
        position[other] = -scale * chain.precision[item, other]
    position[item] = 0
    for term in range(terms):
        position[items + term] = chain.coefficients[item, term] / scale
    return position, scale


@kernel
def tile_weights(coefficients: Array, position: Array) -> Array:
    """The weights of (z, x), which the tiles hold, that give θ·e + γ·x = θ·z + (γ − Bᵀθ)·x."""
    items, terms = coefficients.shape
    weights = np.empty(items + terms, np.float32)
    for item in range(items):
        weights[item] = position[item]
    for term in range(terms):
        weight = position[items + term]
        for item in range(items):
            weight -= position[item] * coefficients[item, term]
        weights[items + term] = weight
    return weights


@kernel
def write_row(chain: Chain, item: int, old: Array, position: Array, scale: float) -> None:
    """Put a new position and scale into B, Ω and Σ, in place of the position `old`."""
    precision, covariance = chain.precision, chain.covariance
    items, terms = chain.coefficients.shape
    for term in range(terms):
        chain.coefficients[item, term] = scale * position[items + term]
    for row in range(items):
        gained, lost = position[row], old[row]
        for column in range(items):
            precision[row, column] += gained * position[column] - lost * old[column]
    shared = np.empty(items)
    multiply(covariance, position, shared)
    for other in range(items):
        precision[item, other] = precision[other, item] = -position[other] / scale
        covariance[item, other] = covariance[other, item] = scale * shared[other]
    precision[item, item] = 1 / (scale * scale)
    covariance[item, item] = scale * scale * (1 + dot(shared, position))


@inlined
def _log_scale_density(log_scale: float, factors: tuple[float, ...]) -> float:
    power, inverse_square, inverse, linear, square = factors
    scale = math.exp(log_scale)
    from_covariance = (inverse - inverse_square / (2 * scale)) / scale
    return power * log_scale + from_covariance + (linear - square * scale / 2) * scale


@kernel
def move_scale(
    generator: np.random.Generator, prior: RowPrior, position: Array, scale: float
) -> float:
    """One slice-sampling update (Neal 2003) of log s, which the answers say nothing about.

    Left to the other moves, the scales wander slowly and drag the correlations along (Liu and Wu
    1999).
    """
    terms, linear, square = 0, 0.0, 0.0
    if not prior.is_identified:
        terms, (linear, square) = len(prior.shift), coefficient_factors(prior, position)
    factors = (
        terms - prior.df,
        prior.scale[prior.item, prior.item],
        dot(prior.scale[prior.item], position),
        linear,
        square,
    )
    current = math.log(scale)
    level = _log_scale_density(current, factors) + math.log1p(-generator.random())
    low = current - _WINDOW * generator.random()
    high = low + _WINDOW
    while True:
        proposal = low + (high - low) * generator.random()
        # Written so that a NaN ends the loop: the caller reports it.
        if not _log_scale_density(proposal, factors) < level:
            return math.exp(proposal)
        if proposal < current:
            low = proposal
        else:
            high = proposal
