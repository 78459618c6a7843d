"""The response's distribution in each family, given the linear predictor.

An instance holds many distributions at once, one for each draw and row, and answers as a frozen
SciPy distribution does, which would take far longer over the same arrays.
"""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy import special

from sampler.protocol import Array

_LARGEST_RATE = 1e18  # NumPy draws no Poisson count beyond it


def _log_expit(values: Array) -> Any:
    """SciPy's is scalar, and several times slower."""
    logs = np.asarray(np.copysign(values, -1.0))
    np.log1p(np.exp(logs, out=logs), out=logs)
    return np.subtract(np.minimum(values, 0), logs, out=logs)


LINKS = {"logit": (special.expit, _log_expit), "probit": (special.ndtr, special.log_ndtr)}


@dataclass(frozen=True, eq=False)
class Family(ABC):
    suits: ClassVar[str]  # what kind of response
    links: ClassVar[tuple[str, ...]] = ("identity",)  # the default first
    parameters: ClassVar[tuple[str, ...]] = ()  # beside the coefficients, and any cut-points
    is_discrete: ClassVar[bool] = True

    predictor: Array  # (draws, ..., rows)
    own: Array  # (draws, parameters): the family's parameters, or the cut-points
    link: str
    trials: Array | float = 1.0  # (rows,)

    def _own(self, position: int) -> Array:
        return self.own[:, position].reshape(-1, *[1] * (self.predictor.ndim - 1))

    @abstractmethod
    def mean(self) -> Any: ...

    @abstractmethod
    def var(self) -> Any: ...

    @abstractmethod
    def cdf(self, values: Array) -> Any: ...

    @abstractmethod
    def log_density(self, values: Array) -> Any: ...

    @abstractmethod
    def rvs(self, random_state: np.random.Generator) -> Any: ...


class Gaussian(Family):
    suits = "A measurement"
    parameters: ClassVar[tuple[str, ...]] = ("sigma",)
    is_discrete = False

    def errors(self, values: Array) -> Any:
        """In units of sigma."""
        return (values - self.predictor) / self._own(0)

    def mean(self) -> Any:
        return self.predictor

    def var(self) -> Any:
        return np.broadcast_to(self._own(0) ** 2, self.predictor.shape)

    def cdf(self, values: Array) -> Any:
        return special.ndtr(self.errors(values))

    def log_density(self, values: Array) -> Any:
        return -0.5 * self.errors(values) ** 2 - np.log(self._own(0) * math.sqrt(2 * math.pi))

    def rvs(self, random_state: np.random.Generator) -> Any:
        return self.predictor + self._own(0) * random_state.standard_normal(self.predictor.shape)


class StudentT(Gaussian):
    suits = "A measurement with outliers"
    parameters = ("sigma", "nu")

    def var(self) -> Any:
        nu = self._own(1)
        return super().var() * np.divide(nu, nu - 2, np.full_like(nu, np.inf), where=nu > 2)

    def cdf(self, values: Array) -> Any:
        return special.stdtr(self._own(1), self.errors(values))

    def log_density(self, values: Array) -> Any:
        nu = self._own(1)
        constant = special.betaln(0.5, nu / 2) + np.log(self._own(0) * np.sqrt(nu))
        return -(nu + 1) / 2 * np.log1p(self.errors(values) ** 2 / nu) - constant

    def rvs(self, random_state: np.random.Generator) -> Any:
        errors = random_state.standard_t(self._own(1), self.predictor.shape)
        return self.predictor + self._own(0) * errors


class Bernoulli(Family):
    suits = "Yes or no"
    links = ("logit", "probit")

    @cached_property
    def chance(self) -> Any:
        return LINKS[self.link][0](self.predictor)

    def mean(self) -> Any:
        return self.chance

    def var(self) -> Any:
        return self.mean() * (1 - self.chance)

    def cdf(self, values: Array) -> Any:
        return np.where(values < 1, (values >= 0) * (1 - self.chance), 1.0)

    def log_density(self, values: Array) -> Any:
        return LINKS[self.link][1]((2 * values - 1) * self.predictor)

    def rvs(self, random_state: np.random.Generator) -> Any:
        return (random_state.random(self.predictor.shape) < self.chance).astype(np.int64)


class Binomial(Bernoulli):
    suits = "Successes out of a total"

    def mean(self) -> Any:
        return self.trials * self.chance

    def cdf(self, values: Array) -> Any:
        inner = special.betaincc(values + 1, self.trials - values, self.chance)
        return np.where(values < self.trials, np.where(values < 0, 0.0, inner), 1.0)

    def log_density(self, values: Array) -> Any:
        log_chance, failures = LINKS[self.link][1], self.trials - values
        ways = -np.log1p(self.trials) - special.betaln(values + 1, failures + 1)
        return ways + values * log_chance(self.predictor) + failures * log_chance(-self.predictor)

    def rvs(self, random_state: np.random.Generator) -> Any:
        return random_state.binomial(np.asarray(self.trials, np.int64), self.chance)


class Poisson(Family):
    suits = "A count"
    links = ("log",)

    @cached_property
    def _rate(self) -> Any:
        with np.errstate(over="ignore"):
            return np.exp(self.predictor)

    def mean(self) -> Any:
        return self._rate

    def var(self) -> Any:
        return self._rate

    def cdf(self, values: Array) -> Any:
        return np.where(values < 0, 0.0, special.pdtr(values, self._rate))

    def log_density(self, values: Array) -> Any:
        return values * self.predictor - self._rate - special.gammaln(values + 1)

    def rvs(self, random_state: np.random.Generator) -> Any:
        return random_state.poisson(np.minimum(self._rate, _LARGEST_RATE))


class NegativeBinomial(Poisson):
    suits = "A count that varies more than Poisson's"
    parameters = ("shape",)

    def var(self) -> Any:
        return self._rate + self._rate**2 / self._own(0)

    def cdf(self, values: Array) -> Any:
        shape = self._own(0)
        inner = special.betaincc(values + 1, shape, self._rate / (shape + self._rate))
        return np.where(values < 0, 0.0, inner)

    def log_density(self, values: Array) -> Any:
        shape = self._own(0)
        log_odds = self.predictor - np.log(shape)
        ways = -np.log(values + shape) - special.betaln(values + 1, shape)
        return ways + values * _log_expit(log_odds) + shape * _log_expit(-log_odds)

    def rvs(self, random_state: np.random.Generator) -> Any:
        shape = self._own(0)
        rates = self._rate * random_state.standard_gamma(shape, self._rate.shape) / shape
        return random_state.poisson(np.fmin(rates, _LARGEST_RATE))


class Ordinal(Family):
    """P(y ≤ k) = F(cut-point k − predictor), for the categories 0, 1, ..."""

    suits = "One of several ordered answers"
    links = ("logit", "probit")

    def _edge(self, values: Array | int) -> Any:
        """How far above the predictor each category ends."""
        edges = np.pad(self.own, [(0, 0), (1, 1)], constant_values=(-np.inf, np.inf))
        edges = edges.reshape(len(edges), *[1] * (self.predictor.ndim - 2), -1)
        positions = np.clip(values, -1, self.own.shape[1]).astype(np.intp) + 1
        positions = np.array(positions, ndmin=edges.ndim)
        return np.take_along_axis(edges, positions, axis=-1) - self.predictor

    @cached_property
    def _above(self) -> list[Any]:
        return [LINKS[self.link][0](-self._edge(code)) for code in range(self.own.shape[1])]

    def categories(self) -> Iterator[Family]:
        """For each category, whether it is the answer."""
        for upper, lower in itertools.pairwise([1, *self._above, 0]):
            yield Bernoulli(special.logit(upper - lower), self.own, "logit")

    def mean(self) -> Any:
        return sum(self._above)

    def var(self) -> Any:
        return (
            sum((2 * code + 1) * each for code, each in enumerate(self._above)) - self.mean() ** 2
        )

    def cdf(self, values: Array) -> Any:
        return LINKS[self.link][0](self._edge(values))

    def log_density(self, values: Array) -> Any:
        lower, upper = self._edge(values - 1), self._edge(values)
        # F is symmetric, and keeps its digits only in the lower tail.
        near = LINKS[self.link][1](np.minimum(upper, -lower))
        far = LINKS[self.link][1](np.minimum(lower, -upper))
        with np.errstate(divide="ignore"):
            return near + np.log(-np.expm1(far - near))

    def rvs(self, random_state: np.random.Generator) -> Any:
        uniforms = random_state.random(self.predictor.shape)
        return sum(uniforms < each for each in self._above)


FAMILIES: dict[str, type[Family]] = {
    "gaussian": Gaussian,
    "student_t": StudentT,
    "bernoulli": Bernoulli,
    "binomial": Binomial,
    "poisson": Poisson,
    "negative_binomial": NegativeBinomial,
    "ordinal": Ordinal,
}
