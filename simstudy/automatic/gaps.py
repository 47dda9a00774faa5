"""Clusters with empty space between them."""

import math

import numpy as np

from simstudy.automatic.geometry import (
    FEWEST_IN_A_CLUSTER,
    NEIGHBORS,
    completed,
    linked_sets,
    links_to,
    members,
    numbered,
)
from simstudy.core.arrays import Floats, Ints
from simstudy.numerics.neighbors import find_neighbor_distances, local_dimension, nearest

LARGEST_ISLAND = 16
# Estimates of more dimensions than this would make small moats look surprising.
MOST_DIMENSIONS = 4
RARITY = 1000


def surprising(n: int) -> float:
    """The expected count that chance would seldom leave empty at any of n places."""
    return math.log(RARITY * n)


def _mutual_sets(rows: Floats) -> Ints:
    """The sets that are linked where each of two objects is among the other's nearest."""
    distances, neighbors = nearest(rows, rows, range(min(NEIGHBORS + 1, len(rows))))
    mutual = distances <= distances[neighbors, -1]
    return linked_sets(len(rows), links_to(neighbors)[mutual.ravel()])


def split_at_gaps(rows: Floats) -> Ints:
    """Mutual neighbors form pieces. Two stay apart if the gap between them should have been full.

    That is so if on each side a strip as wide as the gap holds a surprising number of objects.
    """
    sets, needed = _mutual_sets(rows), surprising(len(rows))
    in_core = np.bincount(sets)[sets] >= NEIGHBORS
    if len(np.unique(sets[in_core])) < 2:
        return np.zeros(len(rows), np.int64)
    labels = completed(rows, np.where(in_core, sets, -1))
    cores = members(np.where(in_core, labels, -1))
    apart = np.array([find_neighbor_distances(rows[core], rows, [0])[:, 0] for core in cores])
    widths, counts = np.full((2, len(cores), len(cores)), np.inf)
    remaining = np.ones(len(cores), bool)

    def measure(piece: int) -> None:
        own, others = labels == piece, remaining & (np.arange(len(cores)) != piece)
        gaps = apart[:, own & in_core].min(axis=1)
        here = (apart[:, own] < 2 * gaps[:, None]).sum(axis=1)
        there = np.bincount(labels, apart[piece] < 2 * gaps[labels], len(cores))
        widths[piece] = widths[:, piece] = gaps
        counts[piece] = counts[:, piece] = np.where(others, np.minimum(here, there), np.inf)

    for piece in range(len(cores)):
        measure(piece)
    while (weak := counts < needed).any():
        kept, gone = divmod(int(np.where(weak, widths, np.inf).argmin()), len(cores))
        labels[labels == gone], apart[kept] = kept, np.minimum(apart[kept], apart[gone])
        remaining[gone], counts[gone], counts[:, gone] = False, np.inf, np.inf
        measure(kept)
    return numbered(labels)


def split_off_islands(rows: Floats, labels: Ints) -> Ints:
    """Groups too small for `split_at_gaps`, which have a moat much wider than they are.

    Among evenly scattered objects in d dimensions, the m nearest are all within a share s of the
    distance to the next with probability s to the power m d.
    """
    n, fewest = len(rows), FEWEST_IN_A_CLUSTER
    if n < 2 * fewest + 2:
        return labels
    radii, neighbors = nearest(rows, rows, range(min(LARGEST_ISLAND, n // 2) + 1))
    dimension = min(local_dimension(rows), rows.shape[1], MOST_DIMENSIONS)
    others = np.arange(fewest - 1, radii.shape[1] - 1)
    surprise = dimension * others * np.log(radii[:, others + 1] / radii[:, others])
    # Near-duplicates within a cloud are surprising too, but have no moat.
    surprise[radii[:, others + 1] <= 3 * np.median(radii[:, fewest])] = 0
    best, labels, first = surprise.max(axis=1), labels.copy(), labels.max() + 1
    for center in sorted(np.flatnonzero(best > surprising(n)), key=lambda i: -best[i]):
        last = others[surprise[center].argmax()]
        island, rest = neighbors[center, : last + 1], labels == labels[center]
        is_whole = rest[island].all() and labels[center] < first
        rest[island] = False
        if is_whole and rest.sum() >= fewest:
            moat = find_neighbor_distances(rows[rest], rows[island], [0]).min()
            labels[island] = labels.max() + 1 if moat > radii[center, last] else labels[center]
    return labels
