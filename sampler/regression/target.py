"""The density that the chains walk: that of the free coefficients and log σ."""

import math
from typing import NamedTuple

import numpy as np

from sampler.compiled.jit import subroutine
from sampler.protocol import Array
from sampler.regression.program import run
from sampler.regression.reduction import Likelihood


class Target(NamedTuple):
    likelihood: Likelihood
    code: Array  # the linked priors of the free coefficients, then of σ
    spans: Array
    bounds: Array  # (free + 1, 2)


class Chain(NamedTuple):
    """A point is the free coefficients, then log σ. After the first two, all is scratch space."""

    point: Array
    density: Array  # one number: the log posterior at `point`
    proposal: Array
    direction: Array
    residuals: Array
    weights: Array
    registers: Array


@subroutine
def log_prior(target: Target, registers: Array, index: int, value: float) -> float:
    if not target.bounds[index, 0] <= value <= target.bounds[index, 1]:
        return -math.inf
    density = run(target.code, target.spans, registers, index, value)
    return density if math.isfinite(density) else -math.inf


@subroutine
def add_rows(total: Array, matrix: Array, amounts: Array, sign: float) -> None:
    """total += sign · amounts @ matrix."""
    for row in range(matrix.shape[0]):
        amount = sign * amounts[row]
        for column in range(matrix.shape[1]):
            total[column] += amount * matrix[row, column]


@subroutine
def copy(source: Array, destination: Array) -> None:
    for index in range(len(source)):
        destination[index] = source[index]


@subroutine
def set_residuals(likelihood: Likelihood, point: Array, residuals: Array) -> None:
    copy(likelihood.response, residuals)
    add_rows(residuals, likelihood.columns, point, -1.0)


@subroutine
def misfit(likelihood: Likelihood, point: Array, residuals: Array, sigma: float) -> float:
    """The sum of squared residuals, each over its variance at this σ."""
    set_residuals(likelihood, point, residuals)
    total = 0.0
    for row in range(len(residuals)):
        spread = likelihood.spreads[row]
        total += residuals[row] * residuals[row] / (sigma * sigma + spread * spread)
    return total


@subroutine
def proposal_density(target: Target, chain: Chain) -> float:
    """The log posterior at the chain's proposal, up to a constant."""
    likelihood, point = target.likelihood, chain.proposal
    free = len(point) - 1
    sigma = math.exp(point[free])
    total = log_prior(target, chain.registers, free, sigma) + (1 - likelihood.power) * point[free]
    for index in range(free):
        total += log_prior(target, chain.registers, index, point[index])
    if total == -math.inf:
        return -math.inf
    for row in range(likelihood.normals):
        total -= math.log(sigma * sigma + likelihood.spreads[row] * likelihood.spreads[row]) / 2
    total -= misfit(likelihood, point, chain.residuals, sigma) / 2
    return float(total) if math.isfinite(total) else -math.inf


@subroutine
def move_if_above(target: Target, chain: Chain, level: float) -> bool:
    """Take the proposal if its log posterior is above `level`. A NaN level rejects."""
    density = proposal_density(target, chain)
    if not density > level:
        return False
    copy(chain.proposal, chain.point)
    chain.density[0] = density
    return True


@subroutine
def log_uniform(generator: np.random.Generator) -> float:
    return math.log(1 - generator.random())


@subroutine
def pick(count: int, generator: np.random.Generator) -> int:
    return int(generator.random() * count)
