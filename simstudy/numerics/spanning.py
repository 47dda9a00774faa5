"""The minimum spanning tree by Prim's algorithm, in memory proportional to n."""

import numpy as np

from simstudy.core.arrays import Floats, Ints, kernel
from simstudy.core.errors import Undefined
from simstudy.core.values.data import Data
from simstudy.numerics.ties import round_to_key

_BLOCK = 512


@kernel
def _distances_from(source: Floats, has_features: bool, i: int, out: Floats) -> None:
    for j in range(len(out)):
        out[j] = 0.0 if has_features else source[i, j]
    if has_features:
        for a in range(len(source)):
            own = source[a, i]
            for j in range(len(out)):
                out[j] += (source[a, j] - own) ** 2
        for j in range(len(out)):
            out[j] = np.sqrt(out[j])


@kernel
def prim(
    source: Floats, has_features: bool, radii: Floats, tie_break: float
) -> tuple[Ints, Floats, Floats]:
    """Links from object 0 outward: the new and the old end, the level, and the key.

    `source` has a variable per row, or is the matrix of dissimilarities. A link's level is the
    largest of its length and its ends' radii, and its key adds `tie_break` times its length.
    """
    n = len(radii)
    ends, levels, keys = np.empty((n - 1, 2), np.int64), np.empty(n - 1), np.empty(n - 1)
    least, partner, distances = np.empty(n), np.zeros(n, np.int64), np.empty(n)
    barred, newest = np.zeros(n), 0
    least[:] = np.inf
    for link in range(n):
        _distances_from(source, has_features, newest, distances)
        if link > 0:
            other = partner[newest]
            ends[link - 1, 0], ends[link - 1, 1], keys[link - 1] = newest, other, least[newest]
            levels[link - 1] = max(distances[other], radii[newest], radii[other])
        barred[newest] = least[newest] = np.inf
        radius = radii[newest]
        for j in range(n):
            level = round_to_key(max(distances[j], radii[j], radius))
            key = level + tie_break * round_to_key(distances[j]) + barred[j]
            partner[j] += (key < least[j]) * (newest - partner[j])
            least[j] = min(least[j], key)
        lowest = np.inf
        for j in range(n):
            if least[j] < lowest:
                newest, lowest = j, least[j]
    return ends, levels, keys


@kernel
def _euclidean_tree(columns: Floats) -> tuple[Ints, Floats]:
    """The ends of the links of `prim`, and the keys of their squares. It overwrites `columns`.

    Squares are compared by their keys, so that rounding does not separate equals. Objects in the
    tree are set to NaN, and now and then dropped with the others' order kept.
    """
    p, n = columns.shape
    ends, keys, squares = np.zeros((n - 1, 2), np.int64), np.zeros(n - 1), np.empty(_BLOCK)
    objects, partner, least = np.arange(n), np.zeros(n, np.int64), np.full(n, np.inf)
    count, best = n, 0
    for link in range(n - 1):
        newest, point = objects[best], columns[:, best].copy()
        columns[0, best] = least[best] = np.nan
        if count > 1.1 * (n - 1 - link) + _BLOCK:
            kept = 0
            for j in range(count):
                if not np.isnan(least[j]):
                    objects[kept], partner[kept], least[kept] = objects[j], partner[j], least[j]
                    for v in range(p):
                        columns[v, kept] = columns[v, j]
                    kept += 1
            count = kept
        lowest = np.inf
        for start in range(0, count, _BLOCK):
            size, offset = min(_BLOCK, count - start), np.uint64(start)
            for j in range(size):
                squares[j] = 0.0
            for v in range(p):
                own = point[v]
                for j in range(size):
                    squares[j] += (columns[v, offset + np.uint64(j)] - own) ** 2
            # Counting vectorizes, and spares most blocks the updates and the search.
            matters = 0
            for j in range(size):
                known = least[offset + np.uint64(j)]
                matters += (squares[j] < known) | (known < lowest)
            for j in range(start, start + size if matters else 0):
                key = round_to_key(squares[j - start])
                if key < least[j]:
                    least[j], partner[j] = key, newest
                if least[j] < lowest:
                    best, lowest = j, least[j]
        ends[link, 0], ends[link, 1], keys[link] = objects[best], partner[best], lowest
        if not lowest < np.inf:
            break
    return ends, keys


def shortest_links(data: Data) -> tuple[Ints, Floats]:
    """The ends and lengths of the links of the objects' own tree, in the order of `prim`."""
    if data.has_features:
        ends, keys = _euclidean_tree(data.features.T.copy())
        offsets = data.features[ends[:, 0]] - data.features[ends[:, 1]]
        links = np.where(np.isfinite(keys), np.linalg.norm(offsets, axis=1), np.inf)
    else:
        ends, links, _ = prim(data.distances, False, np.zeros(data.n), 0.0)
    if not np.isfinite(links).all():
        raise Undefined("the distances are too large to add up")
    return ends, links


@kernel
def root_of(parents: Ints, node: int) -> int:
    """Of the set that a node has been joined to. It shortens the path for the next search."""
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node
