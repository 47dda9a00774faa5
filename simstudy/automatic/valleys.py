"""Clusters around peaks of the density, with valleys between them too deep to be chance."""

import math
from typing import NamedTuple

import numpy as np

from simstudy.automatic.geometry import (
    NEIGHBORS,
    drop_in_errors,
    linked_sets,
    links_to,
    often_hollow,
    spanning_links,
)
from simstudy.core.arrays import Floats, Ints, kernel
from simstudy.methods.density.level_sets import join
from simstudy.numerics.neighbors import find_neighbor_distances, is_hollow, local_dimension, nearest

# The kernel holds this many objects at the finest scale, and this share at the coarsest.
FINEST_COUNT, COARSEST_SHARE = 16, 0.6
# A valley's density is at most this share of the lower peak's.
SHALLOWEST = 0.8
# Between hollow clusters, it is at most this share of the typical density.
NEARLY_EMPTY = 0.3
# In standard errors, beyond the largest of as many normal draws as there are places for a valley.
MARGIN, MARGIN_ON_A_LINE = 0.7, 2.0


@kernel
def biweight_sums(columns: Floats, points: Floats, widths: Floats) -> tuple[Floats, Floats]:
    """For each width and point, the sum of the objects' weights, and of their squares."""
    p, n = columns.shape
    sums, squares = np.empty((len(widths), len(points))), np.empty((len(widths), len(points)))
    apart = np.empty(n)
    for point in range(len(points)):
        apart[:] = 0.0
        for a in range(p):
            for j in range(n):
                apart[j] += (columns[a, j] - points[point, a]) ** 2
        for scale in range(len(widths)):
            total, squared, inverse = 0.0, 0.0, 1 / widths[scale] ** 2
            for j in range(n):
                root = 1 - apart[j] * inverse
                weight = root * root * (root > 0)
                total += weight
                squared += weight * weight
            sums[scale, point], squares[scale, point] = total, squared
    return sums, squares


class Valley(NamedTuple):
    errors: float
    """How many standard errors it lies below the lower peak."""
    floor: float
    basins: tuple[int, int]


class Landscape:
    """The objects, and the paths along which a density is followed from one to another."""

    def __init__(self, rows: Floats) -> None:
        self.rows, self.columns = rows, np.ascontiguousarray(rows.T)
        self.distances, self.neighbors = nearest(rows, rows, range(1, NEIGHBORS + 1))
        self.paths = np.vstack([links_to(self.neighbors), spanning_links(rows)])

    def basins(self, density: Floats) -> Ints:
        """The objects that climb, by their steepest neighbors, to one peak."""
        slopes = (density[self.neighbors] - density[:, None]) / self.distances
        climbers = np.flatnonzero(slopes.max(axis=1) > 0)
        steps = self.neighbors[climbers, slopes[climbers].argmax(axis=1)]
        return linked_sets(len(density), np.column_stack([climbers, steps]))

    def _lowest_on_line(self, a: int, b: int, width: float) -> float:
        start, end = self.rows[a], self.rows[b]
        points = np.linspace(start, end, min(int(4 * math.dist(start, end) / width), 200) + 3)
        return float(biweight_sums(self.columns, points, np.array([width]))[0].min()) - 1

    def valleys(self, density: Floats, basins: Ints, width: float, variance: float) -> list[Valley]:
        """Each peak's highest way to a higher one, the most significant valley first."""
        count, paths = basins.max() + 1, self.paths
        paths = paths[basins[paths[:, 0]] != basins[paths[:, 1]]]
        paths = paths[np.argsort(-density[paths].min(axis=1), kind="stable")]
        paths = paths[join(int(count), basins[paths])[0]]
        peaks, rising = np.empty(count, np.int64), density.argsort(kind="stable")
        peaks[basins[rising]] = rising
        found = []
        for ends, floor in zip(basins[paths], density[paths].min(axis=1)):
            lower, higher = sorted(peaks[ends], key=density.__getitem__)
            peaks[peaks == lower], peak = higher, density[lower]
            if drop_in_errors(peak, floor, variance) > 1:
                # In many dimensions the paths keep to the rim, and the straight way is higher.
                floor = max(floor, self._lowest_on_line(lower, higher, width))
            errors = float(drop_in_errors(peak, floor, variance)) * (floor <= SHALLOWEST * peak)
            found.append(Valley(errors, floor, tuple(ends)))
        return sorted(found, reverse=True)


def _significant(valleys: list[Valley], places: float, known: int, margin: float) -> int:
    """How many of them are real. As with false discovery rates, each border lowers the bar."""
    for count, valley in enumerate(valleys):
        chances = max(places / (known + count + 1), 1.5)
        if valley.errors <= math.sqrt(2 * math.log(chances)) + margin:
            return count
    return len(valleys)


def split_at_valleys(rows: Floats, among: int, known_borders: int) -> Ints:
    """At the scale that shows the most clusters. These distinct rows are some of `among`."""
    n, best = len(rows), np.zeros(len(rows), np.int64)
    steps = np.arange(0, math.log2(COARSEST_SHARE * n / FINEST_COUNT), 0.5)
    counts = (FINEST_COUNT * 2**steps).astype(np.int64)
    if not len(counts):
        return best
    landscape = Landscape(rows)
    widths = np.median(find_neighbor_distances(rows, rows[:: max(n // 200, 1)], counts - 1), axis=0)
    sums, squares = (part - 1 for part in biweight_sums(landscape.columns, rows, widths))
    # Along a line or a curve there is no way around a chance dip.
    dimension = 1 if is_hollow(rows) else local_dimension(rows)
    margin = float(np.interp(dimension, [1, 2], [MARGIN_ON_A_LINE, MARGIN]))
    for count, width, density, squared in zip(counts, widths, np.maximum(sums, 0), squares):
        basins = landscape.basins(density)
        valleys = landscape.valleys(density, basins, width, squared.sum() / density.sum())
        real = _significant(valleys, among / count, known_borders, margin)
        filled = [valley.basins for valley in valleys[real:]]
        labels = linked_sets(int(basins.max()) + 1, filled)[basins]
        if real and often_hollow(rows, labels):
            # A ring or a curve is one cluster, though its density may vary along it.
            empty = NEARLY_EMPTY * np.median(density)
            filled += [valley.basins for valley in valleys[:real] if valley.floor > empty]
            labels = linked_sets(int(basins.max()) + 1, filled)[basins]
        if labels.max() >= best.max():
            best = labels
    return best
