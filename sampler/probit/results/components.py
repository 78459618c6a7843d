"""Principal components of the mean correlation matrix, and how the draws vary about them."""

from typing import NamedTuple

import numpy as np

from sampler.probit.layout import Layout
from sampler.protocol import Array, Draws

_TIE = 1e-9


class Components(NamedTuple):
    eigenvalues: Array  # largest first
    vectors: Array  # (items, components), of unit length

    @property
    def kaiser(self) -> Array:
        """Which components explain more than one item does."""
        return self.eigenvalues > 1 + _TIE


def principal_components(matrix: Array) -> Components:
    """Each vector's largest entry is positive; the first of them, if several tie."""
    eigenvalues, vectors = np.linalg.eigh(matrix)
    sizes = np.abs(vectors)
    largest = np.argmax(sizes >= sizes.max(axis=0) - _TIE, axis=0)
    vectors = vectors * np.sign(vectors[largest, np.arange(len(matrix))])
    return Components(eigenvalues[::-1], vectors[:, ::-1])


def variances_along(vectors: Array, layout: Layout, draws: Draws) -> Array:
    """vᵀRv for each draw and vector: (draws, components). Its mean is the mean's eigenvalue.

    The draws' own sorted eigenvalues would not do: noise pushes the large up and the small down.
    """
    first, second = layout.pairs
    products = (vectors[first] * vectors[second]).astype(draws.dtype)
    variances: Array = 1 + 2 * (layout.correlations(draws) @ products).astype(float)
    return variances


def aligned_vectors(vectors: Array, layout: Layout, draws: Draws) -> Array:
    """Each draw's eigenvector nearest to each of `vectors`, signed to agree with it.

    Returns (draws, items, components). Components with close eigenvalues mix from draw to draw,
    and their wide intervals say so.
    """
    aligned = np.empty((len(draws), *vectors.shape))
    for start in range(0, len(draws), 50):
        own = np.linalg.eigh(layout.matrices(draws[start : start + 50])).eigenvectors
        cosines = own.mT @ vectors
        nearest = np.abs(cosines).argmax(axis=1, keepdims=True)
        signs = np.sign(np.take_along_axis(cosines, nearest, axis=1))
        aligned[start : start + 50] = np.take_along_axis(own, nearest, axis=2) * signs
    return aligned
