"""The sampler for y ~ normal(Xβ, σ), with any prior on each coefficient and on σ."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from sampler.protocol import Acceptance, Array, ChainState, Draws, SamplingError
from sampler.regression.approximation import Approximation, approximate
from sampler.regression.prior import Prior
from sampler.regression.program import link
from sampler.regression.reduction import Likelihood, collapse
from sampler.regression.sweep import Model, run_sweeps
from sampler.regression.target import Chain, Target

_MOST_ROUNDS = 24
_ROUNDS_PER_SPLIT_PRIOR = 4


class RegressionSampler:
    """Draws are the coefficients in the design's order, then σ."""

    dtype = np.dtype(np.float64)
    default_warmup = 500

    def __init__(self, triangle: Array, rows: int, priors: Sequence[Prior]) -> None:
        """`triangle` is the R of [X y]. `priors` ends with σ's. The posterior must be proper."""
        self.parameter_count = len(priors)
        self.chain_bytes = 64 * len(priors)
        self._posterior = triangle, rows, priors

    @cached_property
    def _compiled(self) -> tuple[Model, Array]:
        """The model and the programs' registers. They take a while, and only a worker asks."""
        triangle, rows, priors = self._posterior
        likelihood, conjugate = collapse(triangle, rows, priors[:-1])
        free = conjugate.order[len(conjugate.order) - len(likelihood.columns) :]
        walked = [*(priors[index] for index in free), _resolvable(priors[-1], triangle)]
        code, spans, registers = link([prior.program for prior in walked])
        bounds = np.array([(prior.lower, prior.upper) for prior in walked], dtype=np.float64)
        primary, secondary = approximate(likelihood, walked)
        model = Model(
            Target(likelihood, code, spans, bounds),
            conjugate,
            primary,
            secondary,
            _partners(likelihood),
            _rounds(primary, walked[:-1]),
        )
        return model, registers

    def start(self, generator: np.random.Generator, warmup: int) -> ChainState:
        model, _ = self._compiled
        state: ChainState = {
            "point": np.zeros(len(model.partners) + 1),
            "density": np.array([-np.inf]),
            "counters": np.array([0, 0, warmup // 2], dtype=np.int64),
        }
        self.advance(state, generator, 0)
        return state

    def advance(self, state: ChainState, generator: np.random.Generator, sweeps: int) -> Draws:
        model, registers = self._compiled
        point, response = state["point"], model.target.likelihood.response
        scratch = (np.zeros_like(like) for like in (point, point, response, response))
        proposal, direction, residuals, weights = scratch
        chain = Chain(
            point, state["density"], proposal, direction, residuals, weights, registers.copy()
        )
        draws = np.empty((sweeps, self.parameter_count))
        if not run_sweeps(model, chain, state["counters"], Acceptance.of(state), draws, generator):
            raise SamplingError(
                "No starting point has a finite density under the priors. Widen them."
            )
        return draws


def _resolvable(sigma: Prior, triangle: Array) -> Prior:
    """Where a fit can be exact, a residual that rounds to zero would trap σ far below rounding."""
    floor = 1e-15 * float(np.linalg.norm(triangle[:, -1]))
    if max(abs(triangle[-1, -1]), sigma.lower) < floor < sigma.upper:
        return replace(sigma, lower=floor)
    return sigma


def _partners(likelihood: Likelihood) -> Array:
    columns = likelihood.columns[:, likelihood.normals :]
    lengths = np.linalg.norm(columns, axis=1)
    likeness = np.abs(columns @ columns.T) / np.where(lengths > 0, lengths, 1)
    np.fill_diagonal(likeness, -1)
    return np.array([row.argmax() for row in likeness], dtype=np.intp)


def _rounds(approximation: Approximation, priors: Sequence[Prior]) -> int:
    """More where moving one coefficient at a time gets nowhere, or only jumps change modes."""
    gaussian = approximation.gaussian
    inflation = (gaussian.basis**2).sum(axis=0) * (gaussian.inverse**2).sum(axis=1)
    for_ridges = int(min(np.ceil(inflation.max(initial=0) / 3), len(inflation)))
    for_modes = _ROUNDS_PER_SPLIT_PRIOR * sum(bool(prior.separate_modes) for prior in priors)
    return min(max(for_ridges, for_modes), _MOST_ROUNDS)
