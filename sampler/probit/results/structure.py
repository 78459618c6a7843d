"""The principal components and the clusters of correlation matrices, and how they vary by draw."""

from typing import NamedTuple

import numpy as np

from sampler.probit.posterior import Layout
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


class Clusters(NamedTuple):
    labels: Array  # each item's cluster, from 0, numbered along `order`
    order: Array  # the items, with similar ones side by side
    stability: Array  # each item's mean Jaccard overlap of its cluster with its cluster in a draw


def cluster_items(mean: Array, draws: Array, count: int) -> Clusters:
    """At most `count` clusters, from the correlations' mean (pairs,) and draws (draws, pairs)."""
    if mean.size == 0:
        return Clusters(np.zeros(1, int), np.zeros(1, int), np.ones(1))
    from scipy.cluster import hierarchy  # slow to import

    tree = hierarchy.linkage(1 - mean, "average", optimal_ordering=True)
    order, labels = hierarchy.leaves_list(tree), _cut(tree, count)
    numbered = np.empty_like(labels)
    numbered[order] = np.cumsum(np.diff(labels[order], prepend=-1) != 0) - 1
    overlaps = [
        _overlap(labels, _cut(hierarchy.linkage(1 - draw, "average"), count)) for draw in draws
    ]
    return Clusters(numbered, order, np.mean(overlaps, axis=0))


def _cut(tree: Array, count: int) -> Array:
    """Each item's ancestor once `count` remain. SciPy's `fcluster` takes longer than the tree."""
    items = len(tree) + 1
    ancestors = list(range(2 * items - 1))
    merges = tree[: max(items - count, 0), :2].astype(int).tolist()
    for node, (left, right) in reversed(list(enumerate(merges, start=items))):
        ancestors[left] = ancestors[right] = ancestors[node]
    return np.array(ancestors[:items])


def _overlap(labels: Array, others: Array) -> Array:
    together, together_there = labels[:, None] == labels, others[:, None] == others
    overlap: Array = (together & together_there).sum(1) / (together | together_there).sum(1)
    return overlap
