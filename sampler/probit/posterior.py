"""The data and the prior that define a probit posterior, and the order of its draws."""

from typing import NamedTuple

import numpy as np

from sampler.protocol import Array, Draws

MISSING = -1

_ROUNDING = 1e-7  # a float32 draw with correlations near ±1 can fall short of positive definite


class Layout(NamedTuple):
    """Where each parameter sits in a draw: coefficients item by item, then item pairs."""

    items: int
    terms: int

    @property
    def coefficient_count(self) -> int:
        return self.items * self.terms

    @property
    def parameter_count(self) -> int:
        return self.coefficient_count + self.items * (self.items - 1) // 2

    @property
    def pairs(self) -> tuple[Array, Array]:
        """The first and the second item of each correlation."""
        first, second = np.triu_indices(self.items, 1)
        return first, second

    def coefficients(self, draws: Draws) -> Draws:
        """(..., parameters) to (..., items, terms)."""
        shape = (*draws.shape[:-1], self.items, self.terms)
        return draws[..., : self.coefficient_count].reshape(shape)

    def correlations(self, draws: Draws) -> Draws:
        """(..., parameters) to (..., pairs)."""
        return draws[..., self.coefficient_count :]

    def matrices(self, draws: Draws) -> Draws:
        """(..., parameters) to float64 correlation matrices, (..., items, items)."""
        first, second = self.pairs
        matrices = np.ones((*draws.shape[:-1], self.items, self.items))
        matrices[..., first, second] = matrices[..., second, first] = self.correlations(draws)
        return matrices


class ProbitPrior(NamedTuple):
    """Normal coefficients, independent of Σ ~ inverse-Wishart(df, scale)."""

    beta_mean: Array  # (items, terms)
    beta_variance: Array  # (items, terms, terms) if items are independent, else (items·terms)²
    df: float
    scale: Array  # (items, items)
    is_identified: bool  # whether the normal is for each item's b/σ, as reported, or for b itself


class ProbitPosterior(NamedTuple):
    """Data and prior, on covariates that are centred and scaled."""

    answers: Array  # (respondents, items) int8: 1, 0 or MISSING
    design: Array  # (respondents, terms) float64
    prior: ProbitPrior
    to_user_units: Array  # (terms, terms): a draw reports `coefficients @ to_user_units`

    def log_prior(self, draws: Draws) -> Array:
        """The unnormalised log-density of each of (draws, parameters), on the reported scale.

        The latents' unidentified sds are put at their mode given the correlations. For an
        identified prior with a diagonal `scale`, that equals integrating them out (Barnard,
        McCulloch and Meng 2000); for the others it is an approximation.
        """
        mean, variance, df, scale, is_identified = self.prior
        layout = Layout(*mean.shape)
        values, vectors = np.linalg.eigh(layout.matrices(draws))
        values = np.maximum(values, _ROUNDING)
        inverses = (vectors / values[:, None]) @ vectors.mT
        sds = np.sqrt(np.diag(scale) * np.diagonal(inverses, axis1=1, axis2=2) / df)
        total: Array = -(df + layout.items + 1) / 2 * np.log(values).sum(axis=1)
        total -= df * np.log(sds).sum(axis=1)
        total -= np.einsum("jk,djk,dj,dk->d", scale, inverses, 1 / sds, 1 / sds) / 2
        coefficients = layout.coefficients(draws) @ np.linalg.inv(self.to_user_units)
        if not is_identified:
            coefficients *= sds[..., None]
            total += layout.terms * np.log(sds).sum(axis=1)
        errors = np.moveaxis(coefficients - mean, 0, -1).reshape(*variance.shape[:-1], -1)
        total -= (errors * np.linalg.solve(variance, errors)).reshape(-1, len(draws)).sum(0) / 2
        return total
