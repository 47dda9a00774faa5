"""The tree of a density's connected level sets, held as a spanning tree of the objects.

Levels are radii, so that a lower level is a higher density. An object appears at its own level
and a link at one no lower than its ends'. Links are kept in order of level.
"""

from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Bools, Floats, Ints, kernel
from simstudy.core.values.data import Data
from simstudy.core.values.tree import Tree
from simstudy.numerics.spanning import prim, root_of

# The share of a link's length added to its level for ordering. Levels often tie exactly; this
# gives such a tie to the shorter link, whatever the order of the rows.
TIE_BREAK = 1e-9


class Links(NamedTuple):
    ends: Ints
    """Two objects to a row."""
    levels: Floats


def reachability_links(data: Data, radii: Floats) -> Links:
    """The minimum spanning tree under max(distance, both radii)."""
    source = data.columns if data.has_features else data.distances
    ends, levels, keys = prim(source, data.has_features, radii, TIE_BREAK)
    order = keys.argsort(kind="stable")
    return Links(ends[order], levels[order])


@kernel
def join(n: int, ends: Ints) -> tuple[Bools, Ints]:
    """Add links in order: which of them join two components, and each object's last component."""
    parents, joins = np.arange(n), np.zeros(len(ends), np.bool_)
    for link in range(len(ends)):
        a, b = root_of(parents, ends[link, 0]), root_of(parents, ends[link, 1])
        parents[a], joins[link] = b, a != b
    for node in range(n):
        parents[node] = root_of(parents, node)
    return joins, parents


@kernel
def branches(
    ends: Ints, log_densities: Floats, log_saddles: Floats, support: float
) -> tuple[Ints, Floats]:
    """For each link, the lesser size and the lesser prominence of the two branches that it joins.

    A branch of m objects fills a volume of the sum of 1 / density over its members. Its prominence
    is the log ratio of its mean density to the link's, in standard errors, the link's density being
    estimated from `support` objects.
    """
    n = len(log_densities)
    parents, sizes, log_volumes = np.arange(n), np.ones(n, np.int64), -log_densities
    runts, prominences = np.empty(n - 1, np.int64), np.empty(n - 1)
    for link in range(n - 1):
        a, b = root_of(parents, ends[link, 0]), root_of(parents, ends[link, 1])
        runts[link], prominences[link] = min(sizes[a], sizes[b]), np.inf
        for side in (a, b):
            log_ratio = np.log(sizes[side]) - log_volumes[side] - log_saddles[link]
            error = np.sqrt(1 / sizes[side] + 1 / support)
            prominences[link] = min(prominences[link], log_ratio / error)
        parents[a], log_volumes[b] = b, np.logaddexp(log_volumes[a], log_volumes[b])
        sizes[b] += sizes[a]
    return runts, prominences


@kernel
def _orient(ends: Ints) -> tuple[Ints, Ints]:
    """Root the tree by pruning leaves: each object's parent, and the object below each link."""
    n = len(ends) + 1
    degrees, link_sums = np.zeros(n, np.int64), np.zeros(n, np.int64)
    for link in range(n - 1):
        for side in range(2):
            degrees[ends[link, side]] += 1
            link_sums[ends[link, side]] += link
    parents, below = np.zeros(n, np.int64) - 1, np.empty(n - 1, np.int64)
    for node in range(n):
        leaf = node
        while degrees[leaf] == 1:
            link = link_sums[leaf]
            parent = ends[link, 0] + ends[link, 1] - leaf
            parents[leaf], below[link], degrees[leaf] = parent, leaf, 0
            degrees[parent] -= 1
            link_sums[parent] -= link
            leaf = parent
    return parents, below


def as_tree(links: Links, cut_order: Ints) -> Tree:
    """The tree that is cut at these links, in this order."""
    parents, below = _orient(links.ends)
    lengths = np.zeros(len(parents))
    lengths[below] = links.levels
    return Tree(len(parents), parents, lengths, below[cut_order], links.levels[cut_order])


def pieces(links: Links, cuts: Ints, with_noise: bool) -> Ints:
    """Labels after removing the links `cuts`.

    With noise, a piece keeps only the level set that it was when it first met another piece.
    """
    n = len(links.ends) + 1
    kept = np.ones(n - 1, bool)
    kept[cuts] = False
    labels = np.unique(join(n, links.ends[kept])[1], return_inverse=True)[1]
    if not (with_noise and len(cuts)):
        return labels
    met, seeds = np.empty(len(cuts) + 1, np.int64), np.empty(len(cuts) + 1, np.int64)
    for link in np.sort(cuts)[::-1]:
        met[labels[links.ends[link]]], seeds[labels[links.ends[link]]] = link, links.ends[link]
    kept &= np.arange(n - 1) < met[labels[links.ends[:, 0]]]
    cores = join(n, links.ends[kept])[1]
    return np.where(cores == cores[seeds[labels]], labels, -1)
