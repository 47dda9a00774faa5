"""Single linkage and Ward's method in memory proportional to n. Each says if it met a tie."""

import numpy as np

from simstudy.core.arrays import Floats, Ints, kernel
from simstudy.core.values.data import Data
from simstudy.core.values.tree import Tree
from simstudy.methods.hierarchical.links import dendrogram_along
from simstudy.numerics.spanning import shortest_links

# Values in this ratio may be equal but for rounding.
TIED = 1 + 1e-11
_BLOCK = 512


def _have_ties(lengths: Floats) -> bool:
    ordered = np.sort(lengths)
    return bool((ordered[1:] <= TIED * ordered[:-1]).any())


def single_from_features(data: Data) -> tuple[Tree, bool]:
    ends, lengths = shortest_links(data)
    return dendrogram_along(ends, lengths), _have_ties(lengths)


@kernel
def _cheapest(
    centroids: Floats, inverses: Floats, count: int, a: int, squares: Floats
) -> tuple[int, float, bool]:
    """The first cluster that costs least to merge with a; that cost; and whether another ties.

    The cost is the squared distance between the centroids over the sum of the inverse sizes.
    """
    best, least, second, own = -1, np.inf, np.inf, inverses[a]
    for start in range(0, count, _BLOCK):
        size, offset = min(_BLOCK, count - start), np.uint64(start)
        for j in range(size):
            squares[j] = 0.0
        for v in range(len(centroids)):
            center = centroids[v, a]
            for j in range(size):
                squares[j] += (centroids[v, offset + np.uint64(j)] - center) ** 2
        # Counting vectorizes, and spares most blocks the search for their least.
        near, limit = 0, least * TIED
        for j in range(size):
            near += squares[j] <= limit * (own + inverses[offset + np.uint64(j)])
        for j in range(size if near else 0):
            cost = squares[j] / (own + inverses[start + j]) if start + j != a else np.inf
            second = min(second, max(cost, least))
            if cost < least:
                best, least = start + j, cost
    return best, least, second <= least * TIED


@kernel
def _ward_links(centroids: Floats) -> tuple[Ints, Floats, bool]:
    """An object of each side of each merge, and its cost, by following chains of nearest neighbors.

    Two clusters that are each other's nearest are merged sooner or later, whatever else is.
    """
    p, n = centroids.shape
    ends, costs, has_ties = np.empty((n - 1, 2), np.int64), np.empty(n - 1), False
    sizes, inverses, objects = np.ones(n), np.ones(n), np.arange(n)
    chain, steps, length, squares = np.zeros(n, np.int64), np.empty(n), 0, np.empty(_BLOCK)
    for merge in range(n - 1):
        count = n - merge
        if length == 0:
            chain[0], steps[0], length = 0, np.inf, 1
        while True:
            nearest, cost, is_tied = _cheapest(
                centroids, inverses, count, chain[length - 1], squares
            )
            if not cost < np.inf:
                raise OverflowError("the dissimilarities are too large to merge")
            has_ties |= is_tied
            # Rounding can undercut a step that was taken, which must not close a loop.
            if not cost < steps[length - 1] or (chain[:length] == nearest).any():
                break
            chain[length], steps[length], length = nearest, cost, length + 1
        a, b, length = chain[length - 1], chain[length - 2], length - 2
        a, b = min(a, b), max(a, b)
        ends[merge, 0], ends[merge, 1], costs[merge] = objects[a], objects[b], steps[length + 1]
        sizes[a] += sizes[b]
        inverses[a], last = 1 / sizes[a], count - 1
        for v in range(p):
            centroids[v, a] += (centroids[v, b] - centroids[v, a]) * (sizes[b] / sizes[a])
            centroids[v, b] = centroids[v, last]
        sizes[b], inverses[b], objects[b] = sizes[last], inverses[last], objects[last]
        for place in range(length):
            chain[place] = b if chain[place] == last else chain[place]
    return ends, costs, has_ties


def ward_from_features(data: Data) -> tuple[Tree, bool]:
    ends, costs, has_ties = _ward_links(data.columns.copy())
    return dendrogram_along(ends, np.sqrt(2 * costs)), has_ties or _have_ties(costs)
