"""Randomized steepest ascent over partitions, one object at a time (Hartigan 2001, section 4).

With S the within-cluster sum of squares of n objects in v variables, a partition's log probability
is -(nv/2) log S, less `cluster_cost` for each cluster, plus `size_terms[m]` for each of m objects.
"""

import math

import numpy as np

from simstudy.core.arrays import Floats, Ints, Rng, kernel
from simstudy.numerics.ties import is_clearly_less

# Smaller gains are rounding error, and could be taken back and forth forever.
LEAST_GAIN = 1e-7


@kernel
def randomized_best(gains: Floats, randomness: float, rng: Rng) -> int:
    """The largest of gain - randomness x log E, with E exponential; -1 for staying, which gains 0.

    Each is chosen with probability proportional to exp(gain / randomness).
    """
    best = -randomness * np.log(rng.standard_exponential()) if randomness > 0 else LEAST_GAIN
    chosen = -1
    for candidate in range(len(gains)):
        value = gains[candidate]
        # One that is this far behind has less than one chance in 1e13.
        if randomness > 0 and value + 30 * randomness > best:
            value -= randomness * np.log(rng.standard_exponential())
        if is_clearly_less(best, value):
            best, chosen = value, candidate
    return chosen


@kernel
def _measure(columns: Floats, labels: Ints, cluster: int, out: Floats) -> int:
    """Each object's squared distance from a cluster's mean. Returns the cluster's size."""
    p, n = columns.shape
    size = 0
    for i in range(n):
        size += labels[i] == cluster
        out[i] = 0.0
    for a in range(p if size else 0):
        total = 0.0
        for i in range(n):
            total += columns[a, i] * (labels[i] == cluster)
        for i in range(n):
            out[i] += (columns[a, i] - total / size) ** 2
    return size


@kernel
def _move_gains(
    labels: Ints, sizes: Ints, squares: Floats, within: float, power: float, least_ss: float,
    free: bool, cluster_cost: float, size_terms: Floats, gains: Floats,
) -> None:  # fmt: skip
    """The gain from moving object i to cluster c, at c n + i. Each neighbor is listed once."""
    slots, n = squares.shape
    gains[:] = -np.inf
    vacant, seen = np.argmin(sizes), np.zeros(slots, np.bool_)
    for i in range(n):
        a = labels[i]
        size, first, seen[a] = sizes[a], not seen[a], True
        if size == 1 and not free:
            continue
        without = within - (size / (size - 1) * squares[a, i] if size > 1 else 0.0)
        leaving = size_terms[size - 1] - size_terms[size] + (cluster_cost if size == 1 else 0.0)
        for c in range(slots):
            other = sizes[c]
            if c == a or (size == 1 and other == 1 and c > a):
                continue
            if other == 0 and not (free and c == vacant and (size > 2 or (size == 2 and first))):
                continue
            after = max(without + other / (other + 1) * squares[c, i], least_ss)
            joining = size_terms[other + 1] - size_terms[other] - (other == 0) * cluster_cost
            gains[c * n + i] = leaving + joining - power * math.log(after / within)


@kernel
def walk(
    columns: Floats, labels: Ints, slots: int, least_ss: float, free: bool, cluster_cost: float,
    size_terms: Floats, schedule: Floats, rng: Rng,
) -> tuple[Ints, int]:  # fmt: skip
    """Take a step at each randomness of `schedule`, changing `labels`, which stay below `slots`.

    It ends early on staying put at randomness 0. Returns the best partition met, and the steps.
    """
    p, n = columns.shape
    sizes, squares, gains = np.empty(slots, np.int64), np.empty((slots, n)), np.empty(slots * n)
    for c in range(slots):
        sizes[c] = _measure(columns, labels, c, squares[c])
    best, height, highest, moved = labels.copy(), 0.0, 0.0, True
    for step in range(len(schedule)):
        if moved:
            within = 0.0
            for i in range(n):
                within += squares[labels[i], i]
            _move_gains(
                labels, sizes, squares, max(within, least_ss), n * p / 2, least_ss, free,
                cluster_cost, size_terms, gains,
            )  # fmt: skip
        move = randomized_best(gains, schedule[step], rng)
        moved = move >= 0
        if not moved:
            if schedule[step] == 0:
                return best, step + 1
            continue
        target, mover = divmod(move, n)
        source, labels[mover] = labels[mover], target
        for c in (source, target):
            sizes[c] = _measure(columns, labels, c, squares[c])
        height += gains[move]
        if height > highest + LEAST_GAIN:
            best, highest = labels.copy(), height
    return best, len(schedule)
