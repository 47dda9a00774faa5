"""Fit an ideal object to each cluster, reallocate each object to the nearest, and repeat.

With means this is k-means, which has kernels of its own. Here the ideals are medians or medoids.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.core.arrays import Floats, Ints, Rng, kernel
from simstudy.core.limits import Fits
from simstudy.core.roles import Method
from simstudy.core.values.data import Data
from simstudy.core.values.models import Centers
from simstudy.core.values.partition import Partition
from simstudy.methods.base import Partitioner
from simstudy.methods.centroid.k_means import Seeding, seeds
from simstudy.numerics.ties import find_first_min, is_clearly_less, round_to_key

Ideals = NDArray[Any]


def fit_and_reallocate(
    ideals: Ideals, costs: Callable[[Ideals], Floats], refit: Callable[[Ints, Ideals], Ideals]
) -> tuple[Ideals, Ints, float]:
    """The ideals, labels and total cost once a round gains nothing. `costs` has an ideal a row."""
    least = np.inf
    while True:
        table = costs(ideals)
        labels, total = round_to_key(table).argmin(axis=0), float(table.min(axis=0).sum())
        if not is_clearly_less(total, least):
            return ideals, labels, total
        ideals, least = refit(labels, ideals), total


@kernel
def _manhattan(columns: Floats, centers: Floats) -> Floats:
    table = np.zeros((len(centers), columns.shape[1]))
    for center in range(len(centers)):
        for v in range(len(columns)):
            for i in range(columns.shape[1]):
                table[center, i] += abs(columns[v, i] - centers[center, v])
    return table


@kernel
def _medians(columns: Floats, order: Ints, labels: Ints, previous: Floats) -> Floats:
    """Each cluster's medians. An empty cluster moves to the object that is served worst."""
    (p, n), k = columns.shape, len(previous)
    sizes, medians, cost = np.zeros(k, np.int64), np.zeros((k, p)), np.zeros(n)
    for i in range(n):
        sizes[labels[i]] += 1
    for v in range(p):
        seen = np.zeros(k, np.int64)
        for i in order[v]:
            c = labels[i]
            share = 0.5 * (seen[c] == (sizes[c] - 1) // 2) + 0.5 * (seen[c] == sizes[c] // 2)
            medians[c, v] += share * columns[v, i]
            cost[i] += abs(columns[v, i] - previous[c, v])
            seen[c] += 1
    for c in range(k):
        if sizes[c] == 0:
            worst = cost.argmax()
            cost[worst] = -1.0
            for v in range(p):
                medians[c, v] = columns[v, worst]
    return medians


class KMedians(Partitioner):
    """Minimize the sum of Manhattan distances to each cluster's coordinate-wise median."""

    citation = "Bradley, Mangasarian and Street 1997"

    starts: Fits = 10
    """Restarts; the best is kept."""

    init: Seeding | Method = "k_means_plus_plus"
    """Seeds, as for `k_means`."""

    def partition(self, data: Data, k: int, rng: Rng) -> Partition:
        columns = data.columns
        order = columns.argsort(axis=1, kind="stable")
        runs = (
            fit_and_reallocate(
                centers,
                lambda medians: _manhattan(columns, medians),
                lambda labels, previous: _medians(columns, order, labels, previous),
            )
            for centers in seeds(self.init, data, k, self.starts, rng)
        )
        medians, labels, total = find_first_min(runs, key=lambda run: run[2])
        model = Centers(data.from_columns(medians), "median", "manhattan")
        return Partition(data, labels, {"total_distance": total}, fitted=model)


@kernel
def _medoids(distances: Floats, labels: Ints, previous: Ints) -> Ints:
    medoids, least = previous.copy(), np.full(len(previous), np.inf)
    for i in range(len(labels)):
        total = 0.0
        for j in range(len(labels)):
            total += distances[i, j] if labels[j] == labels[i] else 0.0
        if is_clearly_less(total, least[labels[i]]):
            medoids[labels[i]], least[labels[i]] = i, total
    return medoids


@kernel
def _build(distances: Floats, k: int) -> Ints:
    """PAM's BUILD: add, one at a time, the medoid that lowers the total most."""
    n = len(distances)
    medoids, nearest = np.zeros(k, np.int64), np.full(n, np.inf)
    for place in range(k):
        least = np.inf
        for candidate in range(n):
            total = 0.0
            for j in range(n):
                total += min(nearest[j], distances[candidate, j])
            if not is_clearly_less(least, total):
                medoids[place], least = candidate, total
        for j in range(n):
            nearest[j] = min(nearest[j], distances[medoids[place], j])
    return medoids


@kernel
def _swap(distances: Floats, medoids: Ints) -> tuple[Ints, Ints, float]:
    """PAM's SWAP: make the best exchange of a medoid for another object until none helps."""
    n, k = len(distances), len(medoids)
    labels, first, second, losses = np.zeros(n, np.int64), np.empty(n), np.empty(n), np.empty(k)
    while True:
        first[:], second[:] = np.inf, np.inf
        for place in range(k):
            for j in range(n):
                distance = distances[medoids[place], j]
                second[j] = min(second[j], max(first[j], distance))
                if is_clearly_less(distance, first[j]):
                    first[j], labels[j] = distance, place
        total = first.sum()
        best, leaving, entering = total, -1, -1
        for candidate in range(n):
            gain, losses[:] = 0.0, 0.0
            for j in range(n):
                distance = distances[candidate, j]
                gain += max(first[j] - distance, 0.0)
                losses[labels[j]] += max(min(distance, second[j]) - first[j], 0.0)
            for place in range(k):
                swapped_total = total + (losses[place] - gain)
                if is_clearly_less(swapped_total, best):
                    best, leaving, entering = swapped_total, place, candidate
        if leaving < 0:
            return medoids, labels, total
        medoids[leaving] = entering


class KMedoids(Partitioner):
    """Minimize the sum of dissimilarities to each cluster's most central member."""

    citation = "Kaufman and Rousseeuw 1990"

    starts: Fits = 3
    """The first start is PAM. The others fit and reallocate from random objects, then swap."""

    def partition(self, data: Data, k: int, rng: Rng) -> Partition:
        distances = data.distances
        runs = [_swap(distances, _build(distances, k))]
        for _ in range(self.starts - 1):
            medoids, _, _ = fit_and_reallocate(
                rng.choice(data.n, k, replace=False),
                lambda medoids: distances[medoids],
                lambda labels, previous: _medoids(distances, labels, previous),
            )
            runs.append(_swap(distances, medoids))
        medoids, labels, total = find_first_min(runs, key=lambda run: run[2])
        return Partition(data, labels, {"total_distance": total}, exemplars=medoids)
