"""k-means on the objects that fit best, with the rest set aside as noise."""

import math

import numpy as np
from pydantic import Field

from simstudy.core.arrays import Floats, Ints, Rng, kernel
from simstudy.core.limits import Fits
from simstudy.core.values.data import Data
from simstudy.core.values.partition import Partition
from simstudy.methods.base import Partitioner
from simstudy.numerics.ties import is_clearly_less

MOST_PASSES = 300


@kernel
def _squares(columns: Floats, center: Floats, out: Floats) -> None:
    out[:] = 0.0
    for a in range(len(columns)):
        for i in range(len(out)):
            out[i] += (columns[a, i] - center[a]) ** 2


@kernel
def _cutoff(values: Floats, kept: int, work: Floats) -> tuple[float, float]:
    """The largest of the `kept` smallest values, and their sum. Hoare's selection."""
    for i in range(len(values)):
        work[i] = values[i]
    low, high = 0, len(work) - 1
    while low < high:
        pivot, i, j = work[kept - 1], low, high
        while i <= j:
            while work[i] < pivot:
                i += 1
            while pivot < work[j]:
                j -= 1
            if i <= j:
                work[i], work[j] = work[j], work[i]
                i, j = i + 1, j - 1
        low, high = i if j < kept - 1 else low, j if kept - 1 < i else high
    return work[kept - 1], work[:kept].sum()


@kernel
def _seed(columns: Floats, draws: Floats, kept: int, centers: Floats) -> None:
    """Greedy k-means++, but blind to the objects that would be trimmed, which it would favor."""
    n = columns.shape[1]
    nearest, best, trial, work = np.full(n, np.inf), np.empty(n), np.empty(n), np.empty(n)
    for c in range(len(centers)):
        cutoff, total, least = _cutoff(nearest, kept, work)[0], 0.0, np.inf
        running = np.empty(n)
        for i in range(n):
            total += min(nearest[i], cutoff) if c else 1.0
            running[i] = total
        for attempt in range(draws.shape[1] if c else 1):
            row, draw = 0, draws[c, attempt]
            while row < n - 1 and running[row] <= draw * total:
                row += 1
            _squares(columns, columns[:, row], trial)
            for i in range(n):
                trial[i] = min(trial[i], nearest[i])
            cost = _cutoff(trial, kept, work)[1]
            if is_clearly_less(cost, least):
                least, best, trial = cost, trial, best
                for a in range(len(columns)):
                    centers[c, a] = columns[a, row]
        nearest, best = best, nearest


@kernel
def _concentrate(columns: Floats, centers: Floats, kept: int, labels: Ints) -> float:
    """Assign, trim and move the centers in turn, until the trimmed sum of squares stops falling."""
    (p, n), k = columns.shape, len(centers)
    nearest, trial, cost = np.empty(n), np.empty(n), np.inf
    for _ in range(MOST_PASSES):
        nearest[:] = np.inf
        for c in range(k):
            _squares(columns, centers[c], trial)
            for i in range(n):
                if is_clearly_less(trial[i], nearest[i]):
                    nearest[i], labels[i] = trial[i], c
        previous, (cutoff, cost) = cost, _cutoff(nearest, kept, trial)
        ties = kept
        for i in range(n):
            ties -= nearest[i] < cutoff
        sums, sizes = np.zeros((k, p)), np.zeros(k)
        for i in range(n):
            ties -= nearest[i] == cutoff
            if nearest[i] > cutoff or (nearest[i] == cutoff and ties < 0):
                labels[i] = -1
                continue
            sizes[labels[i]] += 1
            for a in range(p):
                sums[labels[i], a] += columns[a, i]
        if cost >= previous:
            break
        for c in range(k):
            for a in range(p if sizes[c] else 0):
                centers[c, a] = sums[c, a] / sizes[c]
    return cost


@kernel
def trimmed_k_means(columns: Floats, draws: Floats, kept: int) -> tuple[Ints, float]:
    """The best labels over a start for each `draws[i]`, and their trimmed sum of squares."""
    (p, n), k = columns.shape, draws.shape[1]
    best, labels, centers = np.zeros(n, np.int64), np.zeros(n, np.int64), np.zeros((k, p))
    least = np.inf
    for start in range(len(draws)):
        _seed(columns, draws[start], kept, centers)
        cost = _concentrate(columns, centers, kept, labels)
        if is_clearly_less(cost, least):
            least, best, labels = cost, labels, best
    return best, least


class TrimmedKMeans(Partitioner):
    """Minimize the trace of W over all but a share of the objects, which are called noise.

    The scores of partitions count a trimmed member of a true cluster as an error, so trimming
    clean data costs a little recovery.
    """

    citation = "Cuesta-Albertos, Gordaliza and Matrán 1997"

    alpha: float = Field(default=0.05, ge=0, lt=1)
    """The share to trim, rounded up to a whole number of objects."""

    starts: Fits = 50
    """Restarts; the best is kept."""

    def partition(self, data: Data, k: int, rng: Rng) -> Partition:
        kept = max(math.floor(data.n * (1 - self.alpha) + 1e-9), k)
        draws = rng.random((self.starts, k, 2 + int(math.log(k))))
        labels, within = trimmed_k_means(data.columns, draws, kept)
        return Partition(data, labels, {"trimmed_ss": within})
