"""A dendrogram from links that connect all the objects."""

import numpy as np

from simstudy.core.arrays import Floats, Ints, kernel
from simstudy.core.values.tree import Tree
from simstudy.numerics.spanning import root_of
from simstudy.numerics.ties import argsort_with_ties


@kernel
def _merges(ends: Ints, threshold: float) -> tuple[Ints, Ints]:
    """The two nodes and the link of each merge. `ends` has the shortest link first.

    The Gini index of k sizes is `spread`, the sum of their differences over all pairs, divided by
    (k - 1) n. A cluster goes by its last object, and `nodes` has its place in the dendrogram.
    """
    n = len(ends) + 1
    children, links = np.empty((n - 1, 2), np.int64), np.empty(n - 1, np.int64)
    parents, sizes, nodes = np.arange(n), np.ones(n, np.int64), np.arange(n)
    is_used, clusters_of_size = np.zeros(n - 1, np.bool_), np.zeros(n + 1, np.int64)
    clusters_of_size[1] = n
    shortest, sought, smallest, largest, spread = 0, 0, 1, 1, 0
    for step in range(n - 1):
        while is_used[shortest]:
            shortest += 1
        while clusters_of_size[smallest] == 0:
            smallest, sought = smallest + 1, shortest
        link = shortest
        if spread / ((n - step - 1) * n) > threshold:
            # Clusters only grow, so a link that was passed over stays so until `smallest` does.
            while is_used[sought] or smallest < min(
                sizes[root_of(parents, ends[sought, 0])], sizes[root_of(parents, ends[sought, 1])]
            ):
                sought += 1
            link = sought
        one, other = root_of(parents, ends[link, 0]), root_of(parents, ends[link, 1])
        gone, kept = min(one, other), max(one, other)
        children[step, 0], children[step, 1], links[step] = nodes[gone], nodes[kept], link
        a, b = sizes[kept], sizes[gone]
        clusters_of_size[a] -= 1
        clusters_of_size[b] -= 1
        spread -= abs(a - b)
        for size in range(smallest, largest + 1 if threshold < 1 else 0):
            spread += clusters_of_size[size] * (abs(size - a - b) - abs(size - a) - abs(size - b))
        clusters_of_size[a + b] += 1
        sizes[kept], nodes[kept], largest = a + b, n + step, max(largest, a + b)
        parents[gone], is_used[link] = kept, True
    return children, links


def dendrogram_along(ends: Ints, lengths: Floats, gini_threshold: float = 1.0) -> Tree:
    """The shortest link first; but one of a smallest cluster while the sizes are too unequal."""
    order = argsort_with_ties(lengths)
    children, links = _merges(ends[order], gini_threshold)
    # Sorted anew, so that a tie is no inversion.
    return Tree.from_merges(children, np.sort(lengths)[links])
