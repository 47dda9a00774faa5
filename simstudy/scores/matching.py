"""Agreement after pairing each true cluster with a found one."""

import numpy as np

from simstudy.core.arrays import Floats, Ints
from simstudy.scores.base import PartitionScore


def _best_matched(table: Floats | Ints) -> float:
    """The largest sum of cells of which no two share a row or a column."""
    from scipy.optimize import linear_sum_assignment

    return table[linear_sum_assignment(table, maximize=True)].sum()


class MatchedAccuracy(PartitionScore):
    """The share of objects placed rightly under the best one-to-one matching of clusters."""

    value_range = (0, 1)
    failure_value = 0

    def compare(self, tables: Ints) -> Floats:
        return np.array(list(map(_best_matched, tables))) / tables.sum(axis=(1, 2))


class NormalizedClusteringAccuracy(PartitionScore):
    """The mean share of each true cluster that its match holds, rescaled so that 1 / k becomes 0.

    Small clusters count as much as large ones. It can fall below 0 where more than the true k are
    found. With one true cluster it is 1 for the true partition and otherwise 0.
    """

    value_range = (-1, 1)
    failure_value = 0
    citation = "Gagolewski 2025"

    def compare(self, tables: Ints) -> Floats:
        sizes = tables[0].sum(axis=1)
        shares, k = tables[:, sizes > 0] / sizes[sizes > 0, None], np.count_nonzero(sizes)
        matched = np.array(list(map(_best_matched, shares)))
        return (matched - 1) / (k - 1) if k > 1 else (matched == 1).astype(float)
