"""Hierarchies built from the top, by splitting the widest cluster again and again."""

import heapq
from collections.abc import Callable
from functools import partial

import numpy as np

from simstudy.core.arrays import Bools, Floats, Ints, kernel, read_only
from simstudy.core.limits import Fits
from simstudy.core.seeding import Seed
from simstudy.core.values.data import Data
from simstudy.core.values.tree import Tree
from simstudy.methods.base import Hierarchy
from simstudy.numerics.k_means import k_means_labels
from simstudy.numerics.ties import is_clearly_less, round_to_key


def divide(
    n: int, width: Callable[[Ints], float], split: Callable[[Ints], Bools], least: float = 0.0
) -> Tree:
    """The dendrogram whose heights are the widths of the clusters as they are split.

    A cluster of the `least` width has no better split than any other.
    """
    children, heights = np.empty((n - 1, 2), np.int64), np.empty(n - 1)
    waiting = [(0.0, 0, width(np.arange(n)), -1, 0, np.arange(n))]
    for merge in reversed(range(n - 1)):
        _, _, heights[merge], parent, side, rows = heapq.heappop(waiting)
        if parent >= 0:
            children[parent, side] = n + merge
        leaving = split(rows) if heights[merge] > least and len(rows) > 2 else rows == rows[-1]
        for side, part in enumerate((rows[~leaving], rows[leaving])):
            if len(part) == 1:
                children[merge, side] = part[0]
            else:
                height = width(part)
                priority = -round_to_key(height), int(part[0])
                heapq.heappush(waiting, (*priority, height, merge, side, part))
    return Tree.from_merges(children, heights)


@kernel
def _diameter(distances: Floats, rows: Ints) -> float:
    largest = -np.inf
    for a in range(len(rows)):
        for b in range(a):
            largest = max(largest, distances[rows[a], rows[b]])
    return largest


@kernel
def _splinter(distances: Floats, rows: Ints) -> Bools:
    """Move objects to a splinter group while one is, on average, closer to it than to the rest."""
    m = len(rows)
    gone, to_rest, to_splinter = np.zeros(m, np.bool_), np.zeros(m), np.zeros(m)
    for a in range(m):
        for b in range(m):
            to_rest[a] += distances[rows[a], rows[b]]
    for moved in range(m - 1):
        leaver, strongest = -1, 0.0 if moved else -np.inf
        for a in range(m):
            pull = to_rest[a] / (m - moved - 1) - to_splinter[a] / max(moved, 1)
            if not gone[a] and is_clearly_less(strongest, pull):
                leaver, strongest = a, pull
        if leaver < 0:
            break
        gone[leaver] = True
        for a in range(m):
            to_rest[a] -= distances[rows[leaver], rows[a]]
            to_splinter[a] += distances[rows[leaver], rows[a]]
    return gone


class Diana(Hierarchy):
    """Split the cluster of largest diameter by growing a splinter group."""

    citation = "Kaufman and Rousseeuw 1990"

    def dendrogram(self, data: Data, seed: Seed) -> Tree:
        distances = data.distances
        least = min(distances.min(), 0.0)  # A plug-in's dissimilarities may be negative.
        return divide(data.n, partial(_diameter, distances), partial(_splinter, distances), least)


class BisectingKMeans(Hierarchy):
    """Split the cluster with the largest sum of squares by 2-means."""

    citation = "Steinbach, Karypis and Kumar 2000"

    starts: Fits = 10
    """Restarts for each split; the best is kept."""

    def dendrogram(self, data: Data, seed: Seed) -> Tree:
        rng = seed.rng()

        def offsets(rows: Ints) -> Floats:
            columns = data.columns.take(rows, axis=1)
            return read_only(columns - columns[:, :1])

        def root_sum_of_squares(rows: Ints) -> float:
            return float(np.sqrt(offsets(rows).var(axis=1).sum() * len(rows)))

        def split(rows: Ints) -> Bools:
            return k_means_labels(offsets(rows), 2, self.starts, rng) == 1

        return divide(data.n, root_sum_of_squares, split)
