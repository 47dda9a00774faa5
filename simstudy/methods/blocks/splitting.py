"""Hartigan's direct splitting of a table into blocks."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import Field

from simstudy.core.arrays import LAST_DIGITS, Floats, Ints, Rng
from simstudy.core.limits import Clusters
from simstudy.core.values.blocks import Blocks
from simstudy.core.values.data import Data
from simstudy.core.values.partition import Partition
from simstudy.methods.base import Partitioner
from simstudy.methods.blocks.least_squares import centered, with_block_means

ROWS, COLUMNS = 0, 1


@dataclass(eq=False)
class Cluster:
    """Of rows or of columns. It is divided only once, so that the clusters form a tree."""

    members: Ints
    parts: tuple[Cluster, Cluster] | None = None

    def leaves(self) -> list[Cluster]:
        found, waiting = [], [self]
        while waiting:
            cluster = waiting.pop()
            waiting += cluster.parts or ()
            found += [] if cluster.parts else [cluster]
        return found


Block = tuple[Cluster, Cluster]


class Split(NamedTuple):
    gain: float
    """The fall in the sum of squares."""
    strength: float
    """The largest variance of the noise at which that would be significant."""
    parts: tuple[Cluster, Cluster]


def best_split(table: Floats, block: Block, axis: int, alpha: float) -> Split | None:
    """A cluster that was divided in another block is fixed. Otherwise it is cut by its means."""
    from scipy.special import chdtri

    cluster, across = block[axis], block[1 - axis].members
    if (m := len(cluster.members)) < 2:
        return None
    order = np.concatenate([p.members for p in cluster.parts]) if cluster.parts else cluster.members
    means = (table.T if axis else table)[np.ix_(order, across)].mean(axis=1)
    if not cluster.parts:
        ranks = means.argsort(kind="stable")
        order, means = order[ranks], means[ranks]
    sizes = np.arange(1, m)
    gains = (means - means.mean()).cumsum()[:-1] ** 2 * len(across) * m / (sizes * (m - sizes))
    size = len(cluster.parts[0].members) if cluster.parts else int(gains.argmax()) + 1
    # On noise the best cut gains about 2m / pi. Twice a chi-squared with that mean is more spread.
    critical = chdtri(1, alpha) if cluster.parts or m == 2 else 2 * chdtri(m / np.pi, alpha)
    parts = cluster.parts or (Cluster(order[:size]), Cluster(order[size:]))
    return Split(gains[size - 1], gains[size - 1] / critical, parts)


class Splitter:
    """`wanted` is the number of clusters of rows and of columns, or None to leave it open."""

    def __init__(self, table: Floats, wanted: tuple[int, int | None], alpha: float) -> None:
        self.table, self.wanted, self.alpha = table, wanted, alpha
        self.whole: Block = Cluster(np.arange(len(table))), Cluster(np.arange(table.shape[1]))
        self.blocks, self.counts = {self.whole: None}, [1, 1]
        self.within = float(np.square(table).sum())
        self._rounding = LAST_DIGITS * self.within
        self._splits: dict[tuple[Block, int], Split] = {}
        for axis in (ROWS, COLUMNS):
            self._consider(self.whole, axis)

    def _consider(self, block: Block, axis: int) -> None:
        self._splits.pop((block, axis), None)
        if block[axis].parts or self.counts[axis] != self.wanted[axis]:
            split = best_split(self.table, block, axis, self.alpha)
            if split and split.gain > self._rounding:
                self._splits[block, axis] = split

    def next_split(self) -> tuple[Block, int] | None:
        """The strongest if it is significant; else the strongest to add a cluster that is owed."""
        splits, variance = self._splits, self.within / max(self.table.size - len(self.blocks), 1)
        best = max(splits, key=lambda key: splits[key].strength, default=None)
        if best is None or splits[best].strength > variance:
            return best
        owed = (key for key in splits if self.wanted[key[1]] and not key[0][key[1]].parts)
        return max(owed, key=lambda key: splits[key].strength, default=None)

    def split(self, block: Block, axis: int) -> None:
        split, cluster = self._splits.pop((block, axis)), block[axis]
        self._splits.pop((block, 1 - axis), None)
        del self.blocks[block]
        self.within -= split.gain
        if cluster.parts is None:
            cluster.parts = split.parts
            self.counts[axis] += 1
            is_last = self.counts[axis] == self.wanted[axis]
            for other in self.blocks:
                if is_last or other[axis] is cluster:
                    self._consider(other, axis)
        for part in split.parts:
            half = (block[ROWS], part) if axis == COLUMNS else (part, block[COLUMNS])
            self.blocks[half] = None
            self._consider(half, ROWS)
            self._consider(half, COLUMNS)


def direct_splitting(
    table: Floats, k: int, column_k: int | None, alpha: float
) -> tuple[Ints, Ints]:
    """The rows' labels, and for each of those the block of every column."""
    splitter = Splitter(table, (k, column_k), alpha)
    while step := splitter.next_split():
        splitter.split(*step)
    labels, leaves = np.empty(len(table), np.int64), splitter.whole[ROWS].leaves()
    for label, leaf in enumerate(leaves):
        labels[leaf.members] = label
    numbers = np.empty((len(leaves), table.shape[1]), np.int64)
    for number, (rows, columns) in enumerate(splitter.blocks):
        numbers[np.ix_(np.unique(labels[rows.members]), columns.members)] = number
    return labels, numbers


class DirectSplitting(Partitioner):
    """Split one block at a time in two, by its rows or its columns. The blocks need not be a grid.

    A cluster that one block has divided can be divided only in the same way elsewhere. The objects
    are divided into k clusters; any other split must be significant.
    """

    citation = "Hartigan 1975"

    variable_clusters: Clusters | None = None
    """The number of clusters of variables; by default as many as significant splits make."""

    alpha: float = Field(default=0.01, gt=0, lt=1)
    """The nominal level at which each split is tested against the variance within the blocks."""

    def partition(self, data: Data, k: int, rng: Rng) -> Partition:
        labels, numbers = direct_splitting(centered(data), k, self.variable_clusters, self.alpha)
        return with_block_means(data, labels, Blocks(numbers))
