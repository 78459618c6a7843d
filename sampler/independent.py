"""A chain of independent draws, for a distribution that can be drawn from directly."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from sampler.protocol import Array, ChainState, Draws

Draw: TypeAlias = Callable[[np.random.Generator, int], Array]  # so many (draws, parameters)

_BATCH = 32


@dataclass(frozen=True)
class IndependentSampler:
    """Its batches have one size, so that its draws do not depend on how they are asked for."""

    draw: Draw
    parameter_count: int
    dtype: np.dtype[np.floating[Any]]
    default_warmup = 0

    @property
    def chain_bytes(self) -> int:
        return 64 * _BATCH * self.parameter_count

    def start(self, generator: np.random.Generator, warmup: int) -> ChainState:
        return {"unused": np.empty((0, self.parameter_count), self.dtype)}

    def advance(self, state: ChainState, generator: np.random.Generator, sweeps: int) -> Draws:
        missing = range(0, sweeps - len(state["unused"]), _BATCH)
        batches = [self.draw(generator, _BATCH) for _ in missing]
        largest = np.sqrt(np.finfo(self.dtype).max) / 1e10  # so that moments stay finite
        draws = np.vstack([state["unused"], *batches]).clip(-largest, largest).astype(self.dtype)
        state["unused"] = draws[sweeps:].copy()
        return draws[:sweeps]


def wishart_roots(generator: np.random.Generator, count: int, size: int, df: float) -> Array:
    """(count, size, size): Cholesky factors of Wishart(df, I) matrices, by Bartlett's method."""
    roots = np.tril(generator.standard_normal((count, size, size)), -1)
    squares = generator.chisquare(df - np.arange(size), (count, size))
    roots[:, np.arange(size), np.arange(size)] = np.sqrt(np.maximum(squares, 1e-30))
    return roots


def correlations_of(roots: Array) -> Array:
    """Those of the covariances root·rootᵀ, in the order of `np.triu_indices`."""
    units = roots / np.linalg.norm(roots, axis=-1, keepdims=True)
    pairs: Array = (units @ units.mT)[:, *np.triu_indices(roots.shape[1], 1)]
    return pairs
