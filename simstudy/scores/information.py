"""Agreement measured by entropy, in nats."""

import math

import numpy as np

from simstudy.core.arrays import Floats, Ints, kernel
from simstudy.numerics.contingency import Pairs
from simstudy.scores.base import PartitionScore


def _entropy(counts: Ints) -> Floats:
    shares = counts / counts.sum(axis=1, keepdims=True)
    terms = shares * np.log(shares, out=np.zeros_like(shares), where=shares > 0)
    # Summed in order of size, so that equal sets of counts have exactly equal entropies.
    return -np.sort(terms, axis=1).cumsum(axis=1)[:, -1]


def _entropies(tables: Ints) -> tuple[Floats, Floats]:
    """The sum of the two marginal entropies, and the joint entropy."""
    marginal = _entropy(tables.sum(axis=2)) + _entropy(tables.sum(axis=1))
    return marginal, _entropy(tables.reshape(len(tables), -1))


@kernel
def _expected_information(row_totals: Ints, column_totals: Ints) -> Floats:
    """The mean mutual information over all tables with these margins.

    Reordered, a sum into an array is vectorized or not by where the arrays lie in memory.
    """
    n = row_totals[0].sum()
    log_factorial = np.empty(n + 1)
    for i in range(n + 1):
        log_factorial[i] = math.lgamma(i + 1.0)
    expected = np.zeros(len(row_totals))
    for t in range(len(row_totals)):
        for a in row_totals[t]:
            for b in column_totals[t]:
                margins = log_factorial[a] + log_factorial[n - a] - log_factorial[n]
                margins += log_factorial[b] + log_factorial[n - b]
                for cell in range(max(1, a + b - n), min(a, b) + 1):
                    cells = log_factorial[cell] + log_factorial[n - a - b + cell]
                    cells += log_factorial[a - cell] + log_factorial[b - cell]
                    information = cell / n * math.log(n * cell / (a * b))
                    expected[t] += information * math.exp(margins - cells)
    return expected


class VariationOfInformation(PartitionScore):
    """The information lost and gained in changing partitions, in nats. Smaller is better."""

    value_range = (0, None)
    citation = "Meilă 2007"
    larger_is_better = False

    def compare(self, tables: Ints) -> Floats:
        marginal, joint = _entropies(tables)
        return np.maximum(2 * joint - marginal, 0)


class AdjustedMutualInformation(PartitionScore):
    """Mutual information corrected for chance, over the arithmetic mean of the entropies."""

    value_range = (None, 1)
    failure_value = 0
    citation = "Vinh, Epps and Bailey 2010"

    def compare(self, tables: Ints) -> Floats:
        marginal, joint = _entropies(tables)
        expected = _expected_information(tables.sum(axis=2), tables.sum(axis=1))
        room = marginal / 2 - expected
        return Pairs.of(tables).ratio(marginal - joint - expected, np.where(room > 1e-9, room, 0))
