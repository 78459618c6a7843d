"""A model applied to data, before and after sampling."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, TypeVar

import pandas as pd

from models.observations import Distribution, Observations, Rows
from models.variables import Variable, parameters
from sampler.protocol import Array, Draws, Sampler
from tabular.limits import Limits
from tabular.messages import Note
from tabular.spec import Spec


class ModelSpec(Spec):
    @property
    def text_columns(self) -> frozenset[str]:
        """The columns that are known to hold names before the data is seen."""
        return frozenset()


class Problem(Protocol):
    """A model and its data, checked and ready to sample. Immutable."""

    @property
    def spec(self) -> Spec:
        """The model with its defaults filled in. Preparing it again gives the same problem."""

    @property
    def notes(self) -> list[Note]: ...

    @property
    def variables(self) -> tuple[Variable, ...]:
        """The named arrays that make up a draw, in its order."""

    @property
    def input_columns(self) -> list[str]:
        """The columns that a prediction reads from new rows."""

    @property
    def text_columns(self) -> frozenset[str]:
        """The columns whose cells are names, however much they look like numbers."""

    @property
    def sampler(self) -> Sampler: ...

    @property
    def nbytes(self) -> int:
        """Roughly the memory that this holds."""

    # All that `models.evaluation` uses. `draws` is (draws, parameters), in float64. The caller
    # keeps draws × rows small.

    @property
    def observed(self) -> Observations: ...

    def predictive(self, draws: Array, rows: Rows) -> Distribution:
        """The distribution of these rows' responses under each draw."""

    def log_likelihood(self, draws: Array, positions: Array) -> Array:
        """(draws, rows): the log-probability of all of each fitted row's responses."""

    def log_prior(self, draws: Array) -> Array:
        """(draws,), up to a constant, and −inf out of bounds. Group effects are not part of it."""


ProblemT = TypeVar("ProblemT", bound=Problem, covariant=True)


@dataclass(frozen=True, eq=False)
class Fit(Generic[ProblemT]):
    """A problem and its draws, shaped (chains, draws, parameters). Shared between threads."""

    problem: ProblemT
    draws: Draws
    limits: Limits = field(default_factory=Limits)
    memo: dict[Any, Any] = field(default_factory=dict, repr=False)
    is_prior_only: bool = False  # the draws are the prior's

    @functools.cached_property
    def parameters(self) -> pd.DataFrame:
        """One row per column of the draws: parameter, kind, item, item2 and term."""
        return parameters(self.problem.variables)

    @property
    def pooled(self) -> Draws:
        """All chains as one: (draws, parameters)."""
        return self.draws.reshape(-1, self.draws.shape[-1])


FitT = TypeVar("FitT", bound=Fit[Any])
Value = TypeVar("Value")


def once_per_fit(compute: Callable[[FitT], Value]) -> Callable[[FitT], Value]:
    """For work that several tables share."""

    @functools.wraps(compute)
    def remembered(fit: FitT) -> Value:
        if remembered not in fit.memo:
            fit.memo[remembered] = compute(fit)
        value: Value = fit.memo[remembered]
        return value

    return remembered


@once_per_fit
def mean_draw(fit: Fit[Any]) -> Array:
    mean: Array = fit.pooled.mean(axis=0, dtype=float)
    return mean
