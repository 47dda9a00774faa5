"""Agreement counted over pairs of objects."""

import numpy as np

from simstudy.core.arrays import Floats, Ints
from simstudy.numerics.contingency import Pairs, adjusted_rand
from simstudy.scores.base import PartitionScore


class PairScore(PartitionScore):
    by_partition = True


class AdjustedRand(PairScore):
    """The Rand index corrected for chance: 1 for the true partition, 0 on average for a guess."""

    value_range = (-0.5, 1)
    failure_value = 0
    citation = "Hubert and Arabie 1985"

    def compare(self, tables: Ints) -> Floats:
        return adjusted_rand(tables)


class Rand(PairScore):
    """The share of pairs that are together in both partitions or apart in both."""

    value_range = (0, 1)
    failure_value = 0
    citation = "Rand 1971"

    def compare(self, tables: Ints) -> Floats:
        pairs = Pairs.of(tables)
        disagreeing = pairs.reference + pairs.found - 2 * pairs.both
        return pairs.ratio(pairs.total - disagreeing, pairs.total)


class Jaccard(PairScore):
    """Of the pairs that are together in either partition, the share together in both."""

    value_range = (0, 1)
    failure_value = 0
    citation = "Jaccard 1901"

    def compare(self, tables: Ints) -> Floats:
        pairs = Pairs.of(tables)
        return pairs.ratio(pairs.both, pairs.reference + pairs.found - pairs.both)


class FowlkesMallows(PairScore):
    """The geometric mean of precision and recall over pairs."""

    value_range = (0, 1)
    failure_value = 0
    citation = "Fowlkes and Mallows 1983"

    def compare(self, tables: Ints) -> Floats:
        pairs = Pairs.of(tables)
        return pairs.ratio(pairs.both, np.sqrt(pairs.reference * pairs.found))


class MoreyAgresti(PairScore):
    """An early correction of the Rand index, which stays above 0 for a guess. For comparison."""

    value_range = (None, 1)
    failure_value = 0
    citation = "Morey and Agresti 1984"

    def compare(self, tables: Ints) -> Floats:
        pairs, n = Pairs.of(tables), tables.sum(axis=(1, 2))
        both, reference, found, total = (2 * count + n for count in pairs)
        expected = reference * (found / total)
        return pairs.ratio(both - expected, (reference + found) / 2 - expected)
