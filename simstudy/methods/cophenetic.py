"""The correlation of a dendrogram's heights with the dissimilarities."""

import numpy as np

from simstudy.core.arrays import Floats, Ints, inner_kernel, kernel
from simstudy.core.lanes import at
from simstudy.core.values.data import Data
from simstudy.core.values.tree import Tree


@kernel
def _distances_within(columns: Floats, i: int, first: int, out: Floats) -> None:
    out[:] = 0.0
    for variable in columns:
        own, others = variable[i], variable[first:]
        for j in range(len(out)):
            out[j] += (others[j] - own) ** 2
    for j in range(len(out)):
        out[j] = np.sqrt(out[j])


@inner_kernel
def _add_offsets(values: Floats, skipped: int, origin: float, sums: Floats) -> float:
    """Returns the sum of their squares."""
    squares = 0.0
    for j in range(len(values)):
        offset = 0.0 if j == skipped else values[j] - origin
        sums[j] += offset
        squares += offset * offset
    return squares


@kernel
def _laid_out(parents: Ints, n: int) -> tuple[Ints, Ints, Ints]:
    """Each node's size and first place in an order of the objects, the larger sibling first."""
    sizes, first = np.zeros(2 * n - 1, np.int64), np.zeros(2 * n - 1, np.int64)
    sizes[:n] = 1
    for node in range(2 * n - 2):
        sizes[parents[node]] += sizes[node]
    is_begun, order = np.zeros(2 * n - 1, np.int64), np.empty(n, np.int64)
    for node in range(2 * n - 3, -1, -1):
        parent = parents[node]
        other = sizes[parent] - sizes[node]
        first[node] = first[parent] + other * (sizes[node] < other + is_begun[parent])
        is_begun[parent] = 1
    for node in range(n):
        order[first[node]] = node
    return sizes, first, order


@kernel
def _correlation(source: Floats, has_features: bool, parents: Ints, heights: Floats) -> float:
    """`source` has a variable per row, or is the matrix of dissimilarities."""
    n = source.shape[1]
    (sizes, first, order), pairs = _laid_out(parents, n), n * (n - 1) / 2
    columns, row = np.empty((len(source) * has_features, n)), np.empty(n)
    for v in range(len(columns)):
        for place in range(n):
            columns[v, place] = source[v, order[place]]
    # Distances are measured from about their mean, which keeps the precision of their squares.
    origin = mean_height = 0.0
    for i in range(0, n, 64):
        if has_features:
            _distances_within(columns, i, 0, row)
        summed = row.sum() if has_features else source[i].sum() - source[i, i]
        origin += summed / (n - 1) / len(range(0, n, 64))
    for node in range(2 * n - 2):
        across = sizes[node] * (sizes[parents[node]] - sizes[node])
        mean_height += across * heights[2 * n - 2 - parents[node]] / (2 * pairs)
    # Each object's summed distance to those passed. A merge's pairs are what that gains for its
    # second part while the first is passed.
    passed, total, product, distance_ss, height_ss = np.zeros(n), 0.0, 0.0, 0.0, 0.0
    for place in range(n):
        node = order[place]
        while node < 2 * n - 2:
            parent, gained = parents[node], 0.0
            is_first, height = first[parent] == place, heights[2 * n - 2 - parent] - mean_height
            for j in range(place + sizes[node] * is_first, first[parent] + sizes[parent]):
                gained += at(passed, j if has_features else order[np.uint64(j)])
            gained = -gained if is_first else gained
            total, product = total + gained, product + height * gained
            height_ss += sizes[node] * (sizes[parent] - sizes[node]) * height * height / 2
            node = parent if is_first else 2 * n
        if has_features:
            _distances_within(columns, place, place + 1, row[place + 1 :])
            distance_ss += _add_offsets(row[place + 1 :], -1, origin, passed[place + 1 :])
        else:
            distance_ss += _add_offsets(source[order[place]], order[place], origin, passed) / 2
    distance_ss -= total * total / pairs
    # Equal distances, or equal heights, have no correlation.
    noise = pairs * 1e-24
    if distance_ss <= noise * origin**2 or height_ss <= noise * mean_height**2:
        return np.nan
    return product / (np.sqrt(distance_ss) * np.sqrt(height_ss))


def cophenetic_correlation(data: Data, tree: Tree) -> float:
    source = data.columns if data.spares_matrix else data.distances
    return _correlation(source, data.spares_matrix, tree.parents, tree.heights)
