"""Cross-tabulations of a reference partition with several others, and their pair counts."""

from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Floats, Ints, kernel


@kernel
def cross_tabulate(reference: Ints, labels: Ints) -> Ints:
    """A table for each row of labels, a reference cluster to a row. Negative references are out."""
    # Numba's `ndarray.max` takes longer to compile than all the rest.
    tables = np.zeros((len(labels), max(reference) + 1, max(labels.ravel()) + 1), np.int64)
    for row in range(len(labels)):
        for i in range(len(reference)):
            if reference[i] >= 0:
                tables[row, reference[i], labels[row, i]] += 1
    return tables


@kernel
def _count_pairs(tables: Ints) -> Floats:
    count, rows, columns = tables.shape
    pairs = np.zeros((4, count))
    for t in range(count):
        n = 0.0
        for a in range(rows):
            size = 0.0
            for b in range(columns):
                size += tables[t, a, b]
                pairs[0, t] += tables[t, a, b] * (tables[t, a, b] - 1) // 2
            pairs[1, t] += size * (size - 1) / 2
            n += size
        for b in range(columns):
            size = 0.0
            for a in range(rows):
                size += tables[t, a, b]
            pairs[2, t] += size * (size - 1) / 2
        pairs[3, t] = n * (n - 1) / 2
    return pairs


class Pairs(NamedTuple):
    """How many pairs of objects are together, for each table."""

    both: Floats
    reference: Floats
    found: Floats
    total: Floats

    @classmethod
    def of(cls, tables: Ints) -> Pairs:
        return cls(*_count_pairs(tables))

    def ratio(self, numerator: Floats, denominator: Floats) -> Floats:
        """An index of agreement; where it is 0/0, 1 for identical partitions and otherwise 0."""
        identical = (self.both == self.reference) & (self.both == self.found)
        return np.divide(
            numerator, denominator, out=identical.astype(float), where=denominator != 0
        )


@kernel
def adjusted_rand(tables: Ints) -> Floats:
    pairs, values = _count_pairs(tables), np.empty(len(tables))
    for t in range(len(tables)):
        both, reference, found, total = pairs[0, t], pairs[1, t], pairs[2, t], pairs[3, t]
        expected = reference * (found / max(total, 1))
        room = (reference + found) / 2 - expected
        values[t] = (both - expected) / room if room != 0 else 1.0 * (both == reference == found)
    return values
