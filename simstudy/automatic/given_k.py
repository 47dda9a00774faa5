"""From the clusters that were found to the number that was asked for."""

from functools import cache

import numpy as np

from simstudy.automatic.geometry import (
    NEIGHBORS,
    centroids,
    links_to,
    members,
    mostly_compact,
    numbered,
)
from simstudy.core.arrays import Floats, Ints
from simstudy.core.seeding import Seed
from simstudy.core.values.data import Data
from simstudy.methods.centroid.k_means import KMeans
from simstudy.numerics.neighbors import find_neighbor_distances, nearest


def _k_means(rows: Floats, k: int, seed: Seed) -> Ints:
    return numbered(KMeans().fit(Data(rows), seed).at(min(k, len(rows))).labels)


def _joined(rows: Floats, labels: Ints, k: int) -> Ints:
    """First those with the most neighbors in common for their size, and then the nearest."""
    links = links_to(nearest(rows, rows, range(min(NEIGHBORS + 1, len(rows))))[1])
    groups = members(labels)
    gaps = np.array([find_neighbor_distances(rows[own], rows, [0])[:, 0] for own in groups])
    gaps = np.array([gaps[:, own].min(axis=1) for own in groups])
    contacts, sizes = np.zeros(gaps.shape), np.bincount(labels)
    np.add.at(contacts, tuple(labels[links].T), 1)
    contacts, owners = contacts + contacts.T, np.arange(len(groups))
    while len(left := np.unique(owners)) > k:
        a, b = left[np.array(np.triu_indices(len(left), 1))]
        first = np.lexsort([gaps[a, b], -contacts[a, b] / np.minimum(sizes[a], sizes[b])])[0]
        kept, gone = a[first], b[first]
        owners[owners == gone], sizes[kept] = kept, sizes[kept] + sizes[gone]
        gaps[kept] = gaps[:, kept] = np.minimum(gaps[kept], gaps[gone])
        contacts[kept] = contacts[:, kept] = contacts[kept] + contacts[gone]
    return numbered(owners[labels])


def _divided(rows: Floats, labels: Ints, k: int, seed: Seed) -> Ints:
    """By k-means within each cluster. Each further part goes where it saves the most scatter."""
    groups = members(labels)

    @cache
    def parts(cluster: int, count: int) -> tuple[Ints, float]:
        own = rows[groups[cluster]]
        found = _k_means(own, count, seed.child(cluster))
        return found, float(np.square(own - centroids(own, found)[found]).sum())

    counts, divided = [1] * len(groups), np.empty_like(labels)
    while sum(counts) < k:
        gains = [parts(c, count)[1] - parts(c, count + 1)[1] for c, count in enumerate(counts)]
        counts[int(np.argmax(gains))] += 1
    for cluster, own in enumerate(groups):
        divided[own] = sum(counts[:cluster]) + parts(cluster, counts[cluster])[0]
    return numbered(divided)


def with_count(rows: Floats, labels: Ints, k: int, seed: Seed) -> Ints:
    if k == labels.max() + 1:
        return labels
    if k == 1 or not labels.any() or (k <= labels.max() and mostly_compact(rows, labels)):
        return _k_means(rows, k, seed)
    return _joined(rows, labels, k) if k <= labels.max() else _divided(rows, labels, k, seed)
