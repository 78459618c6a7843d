"""Where each parameter sits in a probit draw: coefficients item by item, then item pairs."""

from typing import NamedTuple

import numpy as np

from sampler.protocol import Array, Draws


class Layout(NamedTuple):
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
