"""Answers drawn from the model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from sampler.diagnostics.series import evenly_spaced
from sampler.probit.layout import Layout
from sampler.protocol import Array, Draws

# Rounded to float32, a draw with correlations near ±1 can fall just short of positive definite.
_RIDGE_PER_ITEM = 1e-7
_POPULATION = 2**16
_POPULATION_DRAWS = 64


@dataclass(frozen=True, eq=False)
class Choices:
    """The answers' distribution for each draw, item and row of `covariates`."""

    layout: Layout
    draws: Draws
    covariates: Array

    @cached_property
    def _chances(self) -> Array:
        coefficients = self.layout.coefficients(self.draws)
        latents = coefficients.reshape(-1, self.layout.terms) @ self.covariates.T
        chances: Array = ndtr(latents, out=latents)
        return chances.reshape(*coefficients.shape[:2], -1)

    def mean(self) -> Array:
        return self._chances

    def var(self) -> Array:
        return np.asarray(self._chances * (1 - self._chances))

    def cdf(self, values: Array) -> Array:
        return np.asarray((values >= 0) - (values == 0) * self._chances)

    def rvs(self, *, random_state: np.random.Generator) -> Array:
        answers = simulate_answers(self.layout, self.draws, self.covariates, random_state)
        return answers.astype(np.int8)


def latent_factor(layout: Layout, draws: Draws) -> Array:
    """(..., parameters) to the correlation matrices' lower Cholesky factors, in float32."""
    ridge = _RIDGE_PER_ITEM * layout.items * np.eye(layout.items)
    return np.linalg.cholesky(layout.matrices(draws) + ridge).astype(np.float32)


def simulate_answers(
    layout: Layout, draws: Draws, covariates: Array, generator: np.random.Generator
) -> Array:
    """Each draw's answers for each row of `covariates`: (draws, items, rows), boolean."""
    shape = len(draws), layout.items, len(covariates)
    noise = latent_factor(layout, draws) @ generator.standard_normal(shape, np.float32)
    return noise > -(layout.coefficients(draws) @ covariates.T)


def simulate_population(layout: Layout, draws: Draws, covariates: Array) -> Array:
    """The answers of 2¹⁶ respondents, spread evenly over the rows and draws: (items, 2¹⁶)."""
    dealt = evenly_spaced(covariates, _POPULATION).reshape(-1, _POPULATION_DRAWS, layout.terms)
    subset, generator = evenly_spaced(draws, _POPULATION_DRAWS), np.random.default_rng(0)
    parts = [
        simulate_answers(layout, draw[None], dealt[:, index], generator)[0]
        for index, draw in enumerate(subset)
    ]
    return np.hstack(parts)
