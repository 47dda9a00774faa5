"""How far a dissimilarity is from the ultrametric inequality and from the four-point condition.

Each says that the two largest of three numbers are equal: a triple's three dissimilarities, or the
sums over a quartet's three pairings. The violation is (largest - middle) / (largest - smallest).
"""

import math
from typing import Literal

import numpy as np

from simstudy.core.arrays import Floats, Ints, kernel
from simstudy.core.errors import Undefined
from simstudy.core.seeding import Seed
from simstudy.core.sharing import shared
from simstudy.core.values.data import Data

MOST_ENUMERATED = 20_000_000
SAMPLED = 1_000_000


@kernel
def _excess(a: float, b: float, c: float) -> float:
    largest, smallest = max(a, b, c), min(a, b, c)
    gap = largest - max(min(a, b), min(max(a, b), c))
    # Three numbers that are equal but for rounding would give any ratio at all.
    return gap / (largest - smallest) if gap > 1e-12 * abs(largest) else 0.0


@kernel
def _of_triple(d: Floats, i: int, j: int, k: int) -> float:
    return _excess(d[i, j], d[i, k], d[j, k])


@kernel
def _of_quartet(d: Floats, i: int, j: int, k: int, m: int) -> float:
    return _excess(d[i, j] + d[k, m], d[i, k] + d[j, m], d[j, k] + d[i, m])


@kernel
def _sum_over_all(d: Floats, size: int) -> float:
    total = 0.0
    for i in range(len(d)):
        for j in range(i):
            for k in range(j):
                if size == 3:
                    total += _of_triple(d, i, j, k)
                else:
                    for m in range(k):
                        total += _of_quartet(d, i, j, k, m)
    return total


@kernel
def _sum_over(d: Floats, groups: Ints) -> float:
    total = 0.0
    for g in groups:
        is_triple = len(g) == 3
        total += (
            _of_triple(d, g[0], g[1], g[2]) if is_triple else _of_quartet(d, g[0], g[1], g[2], g[3])
        )
    return total


@shared
def violation(data: Data, size: Literal[3, 4]) -> float:
    """The mean over all triples or quartets, or over a random sample where they are too many."""
    count = math.comb(data.n, size)
    if count <= MOST_ENUMERATED:
        total = _sum_over_all(data.distances, size)
    else:
        groups = np.sort(Seed("tree_likeness").rng().integers(data.n, size=(SAMPLED, size)))
        groups = groups[np.diff(groups).all(axis=1)]
        total, count = _sum_over(data.distances, groups), len(groups)
    if not math.isfinite(total):
        raise Undefined("the dissimilarities are too large to add up")
    return total / max(count, 1)
