"""k-means: its algorithms and its ways of choosing seeds."""

from collections.abc import Sequence
from typing import Literal, TypeGuard

import numpy as np

from simstudy.core.arrays import Floats, Ints, Rng
from simstudy.core.limits import Fits
from simstudy.core.roles import Method
from simstudy.core.seeding import Seed
from simstudy.core.values.cuts import different_rows, renumbered, renumbered_rows
from simstudy.core.values.data import Data
from simstudy.core.values.fit import Fit
from simstudy.core.values.partition import Partition
from simstudy.methods.base import Partitioner, start_seed, starting_labels
from simstudy.methods.centroid import sequential
from simstudy.numerics.k_means import (
    batch_k_means,
    draws_at,
    draws_needed,
    k_means_at,
    plus_plus_seeds,
)
from simstudy.numerics.uniforms import raw_numbers, uniforms

Seeding = Literal["k_means_plus_plus", "random", "random_partition"]


def _centroids(columns: Floats, labels: Ints, k: int) -> Floats:
    members = labels == np.arange(k)[:, None]
    return members @ columns.T / np.maximum(members.sum(axis=1, keepdims=True), 1)


def seeds(init: Seeding | Method, data: Data, k: int, starts: int, rng: Rng) -> Floats:
    """A k x p matrix of seeds for each start, in the space of `data.columns`."""
    columns = data.columns
    if not isinstance(init, str):
        partitions = starting_labels(init, data, k, starts, rng)
    elif init == "k_means_plus_plus":
        return plus_plus_seeds(columns, k, starts, rng)
    elif init == "random":
        return np.array([columns.T[rng.choice(data.n, k, replace=False)] for _ in range(starts)])
    else:
        partitions = [rng.permutation(data.n) % k for _ in range(starts)]
    return np.array([_centroids(columns, labels, k) for labels in partitions])


class _BatchRuns:
    """The best runs from k-means++ seeds, at as many k in one call as are asked for together."""

    def __init__(self, data: Data, seed: Seed, starts: int, reflect: bool) -> None:
        self._data, self._seed, self._starts, self._reflect = data, seed, starts, reflect
        self._found: dict[int, tuple[Ints, float]] = {}

    def _results(self, ks: Sequence[int]) -> list[tuple[Ints, float]]:
        data, found = self._data, self._found
        if new := [k for k in ks if k > 1 and k not in found]:
            draws = draws_at(self._seed, new, self._starts)[0]
            rows, traces = k_means_at(data.columns, new, self._starts, draws, self._reflect)
            found.update(zip(new, zip(rows, traces.tolist())))
        if 1 in ks and 1 not in found:
            found[1] = np.zeros(data.n, np.int64), data.total_ss
        return [found[k] for k in ks]

    def traces(self, ks: Sequence[int]) -> Floats:
        return np.array([within for _, within in self._results(ks)])

    def together(self, ks: Sequence[int]) -> list[Partition]:
        rows, traces = zip(*self._results(ks))
        details = [{"details": {"within_ss": within}} for within in traces]
        return Partition.of_rows(self._data, np.array(rows), details)

    def at(self, k: int) -> Partition:
        return self.together([k])[0]


class KMeans(Partitioner):
    """Minimize the trace of W."""

    citation = "MacQueen 1967"

    starts: Fits = 10
    """Restarts; the best is kept."""

    algorithm: Literal["forgy", "jancey", "macqueen", "convergent", "hartigan"] = "forgy"
    """`forgy` (Lloyd's) moves the centroids after each pass, and `jancey` reflects each seed
    through its new centroid. `macqueen` updates after each object for one pass and then reassigns
    once; `convergent` repeats such passes until nothing moves. `hartigan` transfers an object
    whenever that lowers the trace of W."""

    init: Seeding | Method = "k_means_plus_plus"
    """Seeds: greedy k-means++, `random` objects, or the centroids of a `random_partition` or of
    another method's result."""

    def partition(self, data: Data, k: int, rng: Rng) -> Partition:
        if k == 1:
            return Partition(data, np.zeros(data.n, np.int64), {"within_ss": data.total_ss})
        centers = seeds(self.init, data, k, self.starts, rng)
        if self.algorithm in sequential.ALGORITHMS:
            labels, within = sequential.sequential_k_means(
                data.columns.T.copy(), centers, sequential.ALGORITHMS.index(self.algorithm)
            )
        else:
            labels, within = batch_k_means(data.columns, centers, self.algorithm == "jancey")
        return Partition(data, labels, {"within_ss": within})

    @property
    def _is_one_kernel(self) -> bool:
        is_batch = self.algorithm not in sequential.ALGORITHMS and self.init == "k_means_plus_plus"
        # A subclass with a `partition` of its own must not be bypassed.
        return is_batch and type(self).partition is KMeans.partition

    def fit(self, data: Data, seed: Seed) -> Fit:
        if not self._is_one_kernel:
            return super().fit(data, seed)
        runs = _BatchRuns(data, seed, self.starts, self.algorithm == "jancey")
        return Fit(self, data, seed, at=runs.at, together=runs.together, traces=runs.traces)

    def extend(self, partition: Partition, data: Data) -> Partition:
        labels = renumbered(partition.model.predict(data.features))[0]
        centers = _centroids(data.columns, labels, partition.k)
        return Partition(data, batch_k_means(data.columns, centers[None], False)[0])


def is_quick_start(method: Method) -> TypeGuard[KMeans]:
    return type(method) is KMeans and method._is_one_kernel


def starts_at(
    method: Method, data: Data, ks: Sequence[int], starts: int, seed: Seed
) -> list[list[Ints]]:
    """`starting_labels` at each k, from the stream of `seed.child(k)`."""
    if not is_quick_start(method):
        return [starting_labels(method, data, k, starts, seed.child(k).rng()) for k in ks]
    each_k = [k for k in ks for _ in range(starts)]
    numbers = raw_numbers([seed.child(k) for k in ks], [starts] * len(ks))[0].tolist()
    streams = [start_seed(number).child(k) for number, k in zip(numbers, each_k)]
    draws = uniforms(streams, [draws_needed(k, method.starts) for k in each_k])[0]
    rows, _ = k_means_at(data.columns, each_k, method.starts, draws, method.algorithm == "jancey")
    if starts == 1:
        return [[labels] for labels in renumbered_rows(rows)[0]]
    return [list(different_rows(own)[0]) for own in rows.reshape(len(ks), starts, -1)]
