"""Nearest neighbors, and what they show of a cloud's shape. Rows are objects."""

import math
from collections.abc import Iterable

import numpy as np
lazy from scipy.spatial import KDTree

from simstudy.core.arrays import Floats, Ints
from simstudy.numerics.ties import RELATIVE_TOLERANCE

HOLLOW_RANK = 8


def find_neighbor_distances(rows: Floats, points: Floats, ranks: Iterable[int]) -> Floats:
    """Return each point's distances to its neighbors of these `ranks` among the rows, from 0."""
    return KDTree(rows).query(points, [rank + 1 for rank in ranks])[0]


def _query_in_stable_order(
    tree: KDTree, points: Floats, count: int, search_count: int
) -> tuple[Floats, Ints]:
    """Return `count` neighbors of each point, searching more until the last tie is complete."""
    distances, indices = tree.query(points, search_count)
    is_farther = distances[:, 1:] > distances[:, :-1] * (1 + RELATIVE_TOLERANCE)
    is_farther |= np.isinf(distances[:, 1:])
    if len(tied := np.flatnonzero(~is_farther.all(axis=1))):
        groups = np.cumulative_sum(is_farther[tied], axis=1, include_initial=True)
        indices[tied] = np.take_along_axis(indices[tied], np.lexsort((indices[tied], groups)), 1)
    is_incomplete = ~is_farther[:, count - 1 :].any(axis=1)
    if is_incomplete.any():
        distinct, inverse = np.unique(points[is_incomplete], axis=0, return_inverse=True)
        wider = _query_in_stable_order(tree, distinct, count, 2 * search_count)[1]
        indices[is_incomplete, :count] = wider[inverse]
    return distances[:, :count], indices[:, :count]


def nearest(rows: Floats, points: Floats, ranks: Iterable[int]) -> tuple[Floats, Ints]:
    """Each point's neighbors of these ranks among the rows, from 0: distances and row indices.

    Equally distant rows are ranked by index. SciPy's own order depends on its C++ library.
    """
    ranks = list(ranks)
    count = max(ranks) + 1
    distances, indices = _query_in_stable_order(KDTree(rows), points, count, count + 1)
    return distances.take(ranks, axis=1), indices.take(ranks, axis=1)


def dimension_from(inner: Floats, outer: Floats, count_ratio: float) -> float:
    """The power of the radius that counts the objects within it, from two radii for each object."""
    growth = np.log(outer[inner > 0] / inner[inner > 0])
    typical = float(np.median(growth)) if len(growth) else 0.0
    return max(math.log(count_ratio) / typical, 1.0) if typical > 0 else 1.0


def local_dimension(rows: Floats) -> float:
    """About 1 along a curve and 2 on a surface, whatever the number of variables."""
    far = min(10, len(rows) - 1)
    if far < 2:
        return 1.0
    inner, outer = find_neighbor_distances(rows, rows[:: len(rows) // 1000 + 1], [far // 2, far]).T
    return dimension_from(inner, outer, far / (far // 2))


def is_hollow(rows: Floats, typical_share: float = 0.5) -> bool:
    """Whether the centroid has its neighbors twice as far off as a typical row, as in a ring."""
    if len(rows) <= HOLLOW_RANK:
        return False
    typical = np.quantile(
        find_neighbor_distances(rows, rows[:: len(rows) // 500 + 1], [HOLLOW_RANK]), typical_share
    )
    own = find_neighbor_distances(rows, rows.mean(axis=0)[None], [HOLLOW_RANK - 1]).item()
    return bool(own > 2 * typical > 0)
