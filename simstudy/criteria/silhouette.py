"""The mean silhouette width."""

import numpy as np

from simstudy.core import lanes
from simstudy.core.arrays import LAST_DIGITS, Floats, Ints, inner_kernel, kernel, read_only
from simstudy.core.lanes import WIDTH, at, if_less, load, store
from simstudy.core.sharing import shared
from simstudy.core.values.cuts import Cuts
from simstudy.core.values.data import Data, require_room_for_distances
from simstudy.core.values.metrics import gower
from simstudy.criteria.base import Index


@kernel
def _sums_by_cell(distances: Floats, labels: Ints, counts: Ints) -> tuple[Floats, Ints]:
    """Each object's summed distance to each cell, and for each cell a member and its size.

    A cell holds objects that are together at every k, so one pass over the distances serves all k.
    """
    n = len(distances)
    cells, members, found = np.zeros(n, np.int64), np.zeros((n, 2), np.int64), 1
    for row in range(len(labels)):
        numbers, found = np.full((found, counts[row]), -1), 0
        for i in range(n):
            if numbers[cells[i], labels[row, i]] < 0:
                numbers[cells[i], labels[row, i]], members[found, 0] = found, i
                found += 1
            cells[i] = numbers[cells[i], labels[row, i]]
    sums = lanes.empty(found, n)
    sums[:] = 0.0
    for i in range(n):
        cell = np.uint64(cells[i])
        members[cell, 1] += 1
        for j in range(n):
            sums[cell, j] += distances[i, j]
    return sums, members


@inner_kernel
def _summed_widths(sums: Floats, sizes: Floats, k: int, labels: Floats) -> float:
    """`sums` has each object's summed distance to each cluster. Spare lanes have no label."""
    total = lanes.full(0)
    for first in range(0, len(labels), WIDTH):
        inside, others, nearest = lanes.full(0), lanes.full(0), lanes.full(np.inf)
        for c in range(k):
            own, apart = load(sums, c, first), load(labels, first) - c
            inside = if_less(apart * apart, 1, own, inside)
            others = if_less(apart * apart, 1, at(sizes, c) - 1, others)
            mean = own * (1 / at(sizes, c))
            nearest = if_less(apart * apart, 1, nearest, lanes.least(nearest, mean))
        inside /= lanes.largest(others, 1)
        larger = lanes.largest(inside, nearest)
        total += if_less(0, lanes.least(others, larger), (nearest - inside) / larger, 0)
    return lanes.total(total)


@kernel
def _mean_widths(distances: Floats, labels: Ints, counts: Ints) -> Floats:
    n, most = len(distances), max(counts)
    by_cell, members = _sums_by_cell(distances, labels, counts)
    means, sums, sizes = np.full(len(labels), np.nan), lanes.empty(most + 1, n), np.empty(most)
    own = sums[most]
    own[:] = -1.0
    for row in range(len(labels)):
        k = counts[row]
        if k < 2 or k == n:
            continue
        sums[:k], sizes[:] = 0.0, 0.0
        for i in range(n):
            own[i] = labels[row, i]
        for cell in range(len(by_cell)):
            c = labels[row, members[cell, 0]]
            sizes[c] += members[cell, 1]
            for first in range(0, n, WIDTH):
                store(load(sums, c, first) + load(by_cell, cell, first), sums, c, first)
        mean = _summed_widths(sums, sizes, k, own) / n
        means[row] = 0.0 if abs(mean) < LAST_DIGITS else mean
    return means


@shared
def _distances(data: Data) -> Floats:
    if not data.has_categories:
        return data.distances
    require_room_for_distances(data.n)
    distances = gower(data.values, data.scales)
    unknown = np.isnan(distances)
    mean = np.nansum(distances) / max(int((~unknown).sum()) - data.n, 1)
    return read_only(np.where(unknown, mean, distances))


class Silhouette(Index):
    """How much nearer objects are to their own cluster than to the next; a singleton scores 0.

    With categories, nearness is by Gower's dissimilarity. Two objects with no observed variable in
    common are given its mean.
    """

    citation = "Rousseeuw 1987"
    charges_for_noise = True

    def statistic(self, cuts: Cuts) -> Floats:
        return _mean_widths(_distances(cuts.data), cuts.labels, cuts.counts)
