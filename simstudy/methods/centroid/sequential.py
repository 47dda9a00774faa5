"""The k-means algorithms that move the centroids after each object."""

import numpy as np

from simstudy.core.arrays import Floats, Ints, kernel
from simstudy.numerics.ties import is_clearly_less

ALGORITHMS = ("macqueen", "convergent", "hartigan")
MACQUEEN, CONVERGENT, HARTIGAN = range(3)
MOST_PASSES = 1000


@kernel
def _squared_distance(rows: Floats, i: int, centers: Floats, center: int) -> float:
    total = 0.0
    for v in range(rows.shape[1]):
        total += (rows[i, v] - centers[center, v]) ** 2
    return total


@kernel
def _nearest(rows: Floats, i: int, centers: Floats) -> int:
    nearest, least = 0, np.inf
    for center in range(len(centers)):
        distance = _squared_distance(rows, i, centers, center)
        if is_clearly_less(distance, least):
            nearest, least = center, distance
    return nearest


@kernel
def _shift(rows: Floats, i: int, centers: Floats, sizes: Floats, center: int, sign: float) -> None:
    """Add an object to a running mean, or with a sign of -1 take it out."""
    sizes[center] += sign
    for v in range(rows.shape[1]):
        centers[center, v] += sign * (rows[i, v] - centers[center, v]) / sizes[center]


@kernel
def _single_pass(rows: Floats, centers: Floats) -> None:
    sizes, is_seed = np.ones(len(centers)), np.zeros(len(rows), np.bool_)
    for center in range(len(centers)):
        for i in range(len(rows)):
            if not is_seed[i] and _squared_distance(rows, i, centers, center) == 0:
                is_seed[i] = True
                break
    for i in range(len(rows)):
        if not is_seed[i]:
            _shift(rows, i, centers, sizes, _nearest(rows, i, centers), 1.0)


@kernel
def _transfer_pass(
    rows: Floats, centers: Floats, sizes: Floats, labels: Ints, exact_gain: bool
) -> bool:
    moved = False
    for i in range(len(rows)):
        own = best = labels[i]
        if sizes[own] == 1:
            continue
        least = _squared_distance(rows, i, centers, own)
        least *= sizes[own] / (sizes[own] - 1) if exact_gain else 1.0
        for center in range(len(centers)):
            cost = _squared_distance(rows, i, centers, center)
            cost *= sizes[center] / (sizes[center] + 1) if exact_gain or sizes[center] == 0 else 1.0
            if center != own and is_clearly_less(cost, least):
                best, least = center, cost
        if best != own:
            _shift(rows, i, centers, sizes, own, -1.0)
            _shift(rows, i, centers, sizes, best, 1.0)
            labels[i], moved = best, True
    return moved


@kernel
def sequential_k_means(rows: Floats, seeds: Floats, algorithm: int) -> tuple[Ints, float]:
    """The best labels over all starts, and their trace of W. `seeds` is overwritten."""
    n = len(rows)
    best, labels, least = np.zeros(n, np.int64), np.zeros(n, np.int64), np.inf
    for start in range(len(seeds)):
        centers, sizes = seeds[start], np.zeros(seeds.shape[1])
        if algorithm == MACQUEEN:
            _single_pass(rows, centers)
        for i in range(n):
            labels[i] = _nearest(rows, i, centers)
        centers[:] = 0.0
        for i in range(n):
            _shift(rows, i, centers, sizes, labels[i], 1.0)
        for _ in range(0 if algorithm == MACQUEEN else MOST_PASSES):
            if not _transfer_pass(rows, centers, sizes, labels, algorithm == HARTIGAN):
                break
        within = 0.0
        for i in range(n):
            within += _squared_distance(rows, i, centers, labels[i])
        if is_clearly_less(within, least):
            least, best, labels = within, labels, best
    return best, least
