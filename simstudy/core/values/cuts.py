"""A fit's partitions at several k, side by side, so that one compiled call can judge them all."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from simstudy.core.arrays import Floats, Ints, kernel, read_only
from simstudy.core.values.data import Data


@kernel
def renumbered_rows(labels: Ints) -> tuple[Ints, Ints]:
    """Each row as `Cuts` numbers it, and the numbers of clusters."""
    rows, n = labels.shape
    renumbered = np.empty((rows, n), np.int64)
    counts = np.zeros(rows, np.int64)
    numbers = np.empty(2 * n + 1, np.int64)
    for row in range(rows):
        numbers[:] = -1
        for i in range(n):
            label = labels[row, i]
            if label >= 0 and numbers[label] >= 0:
                renumbered[row, i] = numbers[label]
                continue
            if label >= 0:
                numbers[label] = counts[row]
            renumbered[row, i] = counts[row]
            counts[row] += 1
    return renumbered, counts


@kernel
def renumbered(labels: Ints) -> tuple[Ints, int]:
    """One partition as `Cuts` would number it, and its number of clusters."""
    rows, counts = renumbered_rows(labels.reshape(1, -1))
    return rows[0], counts[0]


@kernel
def without_repeats(rows: Ints, counts: Ints) -> tuple[Ints, Ints, Ints]:
    """The first of each of the `renumbered_rows`, in their memory; and where each row is now."""
    n, kept, places = rows.shape[1], 0, np.empty(len(rows), np.int64)
    for row in range(len(rows)):
        places[row] = kept
        for earlier in range(kept):
            if counts[earlier] == counts[row]:
                differing = 0
                for i in range(n):
                    differing |= rows[earlier, i] ^ rows[row, i]
                places[row] = places[row] if differing else earlier
        if places[row] == kept:
            for i in range(n):
                rows[kept, i] = rows[row, i]
            counts[kept], kept = counts[row], kept + 1
    return rows[:kept], counts[:kept], places


@kernel
def different_rows(labels: Ints) -> tuple[Ints, Ints]:
    """As `renumbered_rows`, without those that repeat an earlier partition."""
    return without_repeats(*renumbered_rows(labels))[:2]


@kernel
def _cluster_ss(columns: Floats, labels: Ints, counts: Ints) -> tuple[Ints, Floats, Floats]:
    (p, n), most = columns.shape, max(counts)
    sizes = np.zeros((len(labels), most), np.int64)
    squares, within = np.zeros((len(labels), most)), np.zeros(len(labels))
    rows, first, sums = columns.T.copy(), np.empty(most, np.uint64), np.empty((most, p))
    for row in range(len(labels)):
        sums[:] = 0.0
        # Measuring from a member keeps the precision, and gives duplicates exactly zero.
        for i in range(n):
            cluster = np.uint64(labels[row, i])
            if sizes[row, cluster] == 0:
                first[cluster] = i
            sizes[row, cluster] += 1
            square, member = 0.0, first[cluster]
            for variable in range(p):
                offset = rows[i, variable] - rows[member, variable]
                sums[cluster, variable] += offset
                square += offset * offset
            squares[row, cluster] += square
        for c in range(counts[row]):
            for variable in range(p):
                squares[row, c] -= sums[c, variable] ** 2 / sizes[row, c]
            within[row] += squares[row, c]
    return sizes, squares, within


class Cuts:
    """A row of labels for each k, numbered by first appearance.

    Each noise object is a cluster of its own, so that no method gains by abstaining.
    """

    def __init__(
        self, data: Data, ks: Sequence[int] | Ints, labels: Ints, counts: Ints | None = None
    ) -> None:
        """`counts` come with labels that are numbered so already."""
        self.data = data
        self.ks = np.array(ks, np.int64)
        numbers, counts = renumbered_rows(labels) if counts is None else (labels, counts)
        self.labels = read_only(numbers)
        self.counts = read_only(counts)
        """The number of clusters found at each k."""

    @cached_property
    def _sizes_and_squares(self) -> tuple[Ints, Floats, Floats]:
        sizes, squares, within = _cluster_ss(self.data.columns, self.labels, self.counts)
        return sizes, squares, read_only(within)

    @property
    def cluster_sizes(self) -> Ints:
        """A row per k and a column per cluster, padded with zeros."""
        return self._sizes_and_squares[0]

    @property
    def cluster_ss(self) -> Floats:
        """Each cluster's sum of squares about its mean, laid out like `cluster_sizes`."""
        return self._sizes_and_squares[1]

    @property
    def within_ss(self) -> Floats:
        """The trace of W at each k."""
        return self._sizes_and_squares[2]
