"""What a model's sampler offers to the loop that runs its chains."""

from typing import Any, NamedTuple, Protocol, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Draws: TypeAlias = NDArray[np.floating[Any]]
ChainState: TypeAlias = dict[str, Array]


class SamplingError(Exception):
    """The chains cannot go on. The message is for the user."""


class Acceptance(NamedTuple):
    """How a chain's main proposals have fared since warm-up. Each field holds one number."""

    proposals: Array
    accepted: Array  # the sum of their acceptance probabilities
    non_finite: Array  # trajectories that overflowed, and so were rejected

    @classmethod
    def of(cls, state: ChainState) -> Self:
        """The state's own counts, for an engine to add to."""
        return cls(*(state.setdefault(name, np.zeros(1)) for name in cls._fields))


class Sampler(Protocol):
    """A posterior and the moves that walk it. Immutable: all chains share one, across threads.

    All that a chain knows is in its state and its generator. Its draws do not depend on how the
    sweeps are split between calls, nor on whether the state was saved and loaded in between.
    """

    @property
    def parameter_count(self) -> int: ...

    @property
    def dtype(self) -> np.dtype[np.floating[Any]]:
        """The precision of the draws."""

    @property
    def default_warmup(self) -> int: ...

    @property
    def chain_bytes(self) -> int:
        """Roughly the memory that one running chain takes."""

    def start(self, generator: np.random.Generator, warmup: int) -> ChainState:
        """A dispersed starting point, for a chain that tunes itself for `warmup` sweeps."""

    def advance(self, state: ChainState, generator: np.random.Generator, sweeps: int) -> Draws:
        """Update `state` in place. Returns (sweeps, parameters), warm-up sweeps included."""
