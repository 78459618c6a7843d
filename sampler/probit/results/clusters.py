"""Groups of items that go together: average linkage on the distance 1 − correlation."""

from typing import NamedTuple

import numpy as np

from sampler.protocol import Array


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
