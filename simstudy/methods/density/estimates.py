"""Density estimates, each as a spanning tree of its level sets."""

import math
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Floats, Ints, kernel
from simstudy.core.values.data import Data
from simstudy.methods.density.level_sets import TIE_BREAK, Links, join, reachability_links
from simstudy.numerics.neighbors import dimension_from, find_neighbor_distances, nearest

# The kernel estimate is followed along the links to this many nearest neighbors.
LINKED_NEIGHBORS = 10
MOST_POINTS_ON_A_LINK = 15


class DensityTree(NamedTuple):
    links: Links
    log_densities: Floats
    """At the objects, up to a constant."""
    log_saddles: Floats
    """At the links, up to the same constant."""
    support: float
    """About how many objects the density at a link rests on."""
    dimension: float

    @property
    def chance_prominence(self) -> float:
        """About the largest prominence that sampling error gives a branch.

        On a line it is the deepest of n / support independent dips. With more dimensions there are
        ways around a dip; dividing by their number is a rule fitted to simulations.
        """
        stretches = max(len(self.log_densities) / self.support, math.e)
        return math.sqrt(2 * math.log(stretches)) / self.dimension


def neighbor_radii(data: Data, ranks: list[int]) -> Floats:
    """A row for each rank: every object's distance to its neighbor of that rank."""
    ranks = [min(rank, data.n - 1) for rank in ranks]
    if data.has_features:
        return find_neighbor_distances(data.columns.T, data.columns.T, ranks).T.copy()
    return np.array([np.partition(row, ranks)[ranks] for row in data.distances]).T.copy()


def _radii_and_dimension(data: Data, neighbors: int) -> tuple[Floats, float]:
    """The distances to that neighbor, and the power of them that counts the objects within.

    Read from how the radii grow, it serves data near a curve or surface, and dissimilarities too.
    """
    far = max(neighbors, 2)
    radii, inner, outer = neighbor_radii(data, [neighbors, far // 2, far])
    return radii, dimension_from(inner, outer, far / (far // 2))


def nearest_neighbor_tree(data: Data, neighbors: int) -> DensityTree:
    """Robust single linkage (Chaudhuri and Dasgupta 2010).

    At level r, the objects with `neighbors` others within r are linked if within r of each other.
    """
    radii, dimension = _radii_and_dimension(data, neighbors)
    links = reachability_links(data, radii)
    floor = max(1e-12 * links.levels.max(initial=0), 1e-300)
    log_densities, log_saddles = (
        -dimension * np.log(np.maximum(levels, floor)) for levels in (radii, links.levels)
    )
    return DensityTree(links, log_densities, log_saddles, float(neighbors), dimension)


@kernel
def _exponents(columns: Floats, points: Floats, out: Floats, largest: Floats) -> None:
    """Minus half of each squared distance, less the largest such value, which goes in `largest`."""
    p, n = columns.shape
    for point in range(len(points)):
        row = out[point]
        row[:] = 0.0
        for a in range(p):
            for j in range(n):
                row[j] -= 0.5 * (columns[a, j] - points[point, a]) ** 2
        top = -np.inf
        for j in range(n):
            top = max(top, row[j])
        for j in range(n):
            row[j] = max(row[j] - top, -50.0)
        largest[point] = top


def log_kernel_means(columns: Floats, points: Floats) -> Floats:
    """At each row of `points`, the log of the mean of exp(-distance^2 / 2) over the objects."""
    n = columns.shape[1]
    block = max(50_000 // n, 1)
    result, work = np.empty(len(points)), np.empty((block, n))
    for start in range(0, len(points), block):
        part = result[start : start + block]
        exponents = work[: len(part)]
        _exponents(columns, points[start : start + block], exponents, part)
        part += np.log(np.exp(exponents, out=exponents).mean(axis=1))
    return result


def _lowest_between(columns: Floats, ends: Ints, lengths: Floats) -> Floats:
    """The least log density at points inside each link, about half a bandwidth apart."""
    counts = np.minimum(2 * lengths.astype(np.int64) + 1, MOST_POINTS_ON_A_LINK)
    link, firsts = np.repeat(np.arange(len(ends)), counts), counts.cumsum() - counts
    along = ((np.arange(len(link)) - firsts[link] + 1) / (counts[link] + 1))[:, None]
    points = (1 - along) * columns.T[ends[link, 0]] + along * columns.T[ends[link, 1]]
    return np.minimum.reduceat(log_kernel_means(columns, np.ascontiguousarray(points)), firsts)


def kernel_tree(data: Data, neighbors: int, bandwidth: float | None) -> DensityTree:
    """Generalized single linkage on a Gaussian kernel estimate (Stuetzle and Nugent 2010).

    A link's density is the least along it. The candidates are the links to near neighbors and those
    of the minimum spanning tree, which keep the objects connected.
    """
    n = data.n
    near = nearest(data.columns.T, data.columns.T, range(min(LINKED_NEIGHBORS + 1, n)))[1]
    shortest = reachability_links(data, np.zeros(n))
    radii, dimension = _radii_and_dimension(data, neighbors)
    if bandwidth is None:
        # Where most objects are duplicates, the gaps between them are the only scale.
        scales = radii if np.median(radii) > 0 else shortest.levels[shortest.levels > 0] / 4
        bandwidth = float(np.median(scales)) / 2 if len(scales) else 1.0
    columns = data.columns / bandwidth
    pairs = np.column_stack([np.repeat(np.arange(n), near.shape[1]), near.ravel()])
    pairs = np.sort(np.vstack([pairs, shortest.ends]), axis=1)
    ends = np.column_stack(np.divmod(np.unique(pairs[:, 0] * n + pairs[:, 1]), n))
    lengths = np.linalg.norm(columns.T[ends[:, 0]] - columns.T[ends[:, 1]], axis=1)
    log_densities = log_kernel_means(columns, columns.T.copy())
    saddles = log_densities[ends].min(axis=1)
    # The ends give a bound. Only the links that the tree would use need to be looked at inside.
    known, order = lengths < 0.25, np.arange(len(ends))
    while True:
        order = order[(TIE_BREAK * lengths - saddles)[order].argsort(kind="stable")]
        used = order[join(n, ends[order])[0]]
        if not len(unknown := used[~known[used]]):
            break
        inside = _lowest_between(columns, ends[unknown], lengths[unknown])
        saddles[unknown], known[unknown] = np.minimum(saddles[unknown], inside), True
    levels = bandwidth * np.sqrt(-2 * np.minimum(saddles[used], 0))
    support = n * math.exp(np.median(log_densities))
    return DensityTree(Links(ends[used], levels), log_densities, saddles[used], support, dimension)
