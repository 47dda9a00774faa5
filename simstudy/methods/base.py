"""Bases that make a new method one short class."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from simstudy.core.arrays import Floats, Ints, Rng
from simstudy.core.roles import Method
from simstudy.core.seeding import Seed
from simstudy.core.values.cuts import different_rows, renumbered
from simstudy.core.values.data import MOST_OBJECTS_WITH_DISTANCES, Data
from simstudy.core.values.fit import Detail, Fit, Solution
from simstudy.core.values.models import Centers
from simstudy.core.values.partition import Partition
from simstudy.core.values.tree import Tree
from simstudy.methods.cophenetic import cophenetic_correlation


class Partitioner(Method):
    """A method that is run afresh for each k."""

    @abstractmethod
    def partition(self, data: Data, k: int, rng: Rng) -> Solution | ArrayLike:
        """A partition or just its labels, or a cover."""

    def fit(self, data: Data, seed: Seed) -> Fit:
        def at(k: int) -> Solution:
            found = self.partition(data, k, seed.child(k).rng())
            return found if isinstance(found, Solution) else Partition(data, np.asarray(found))

        return Fit(self, data, seed, at=at)


def _with_noise_placed(partition: Partition, values: Floats) -> Ints:
    """Each noise object goes to the nearest mean, or else to the first cluster."""
    known, labels = np.ma.masked_invalid(values), partition.labels.copy()
    means = [known[labels == c].mean(axis=0).filled(np.nan) for c in partition.clusters]
    nearest = Centers(np.array(means)).predict(values[labels < 0])
    labels[labels < 0] = partition.clusters[nearest.clip(0)]
    return labels


def start_seed(raw_number: int) -> Seed:
    return Seed(str(raw_number >> 2))


def starting_labels(method: Method, data: Data, k: int, starts: int, rng: Rng) -> list[Ints]:
    """The different partitions that another method gives in `starts` runs, numbered from 0."""
    found = []
    for _ in range(starts):
        fit = method.fit(data, start_seed(rng.bit_generator.random_raw()))
        labels, count = renumbered(fit.labels([k])[0])
        if count > k and 0 < (partition := fit.at(k)).coverage < 1 and data.has_values:
            labels, count = renumbered(_with_noise_placed(partition, data.values))
        if count > k:
            raise ValueError(f"{method.use} gave more than {k} clusters to start from")
        found.append(labels)
    return list(different_rows(np.array(found))[0])


class Hierarchy(Method):
    """A method that builds one dendrogram, which is cut for each k."""

    @abstractmethod
    def dendrogram(self, data: Data, seed: Seed) -> Tree: ...

    def details(self, fit: Fit, ks: Sequence[int]) -> Iterator[Detail]:
        if 2 < fit.data.n <= MOST_OBJECTS_WITH_DISTANCES:
            correlation = cophenetic_correlation(fit.data, fit.tree)
            if math.isfinite(correlation):
                yield None, "cophenetic_correlation", correlation

    def _traces_by_heights(
        self, data: Data, tree: Tree
    ) -> Callable[[Sequence[int]], Floats] | None:
        """`Fit`'s `traces`, where the heights give them."""
        return None

    def fit(self, data: Data, seed: Seed) -> Fit:
        tree = self.dendrogram(data, seed)
        traces = self._traces_by_heights(data, tree)
        return Fit(self, data, seed, tree=tree, details=self.details, traces=traces)
