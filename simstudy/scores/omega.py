"""Agreement between clusters that may overlap."""

from collections.abc import Iterator, Sequence

import numpy as np

from simstudy.core.arrays import Ints, Rng, kernel
from simstudy.core.roles import Score, Scored
from simstudy.core.values.fit import Fit
from simstudy.core.values.sample import Sample
from simstudy.scores.base import PartitionScore


@kernel
def _in_common(first: Ints, second: Ints) -> int:
    count = 0
    for a in first:
        for b in second:
            count += a == b and a >= 0
    return count


@kernel
def _pairs_by_clusters_shared(true: Ints, found: Ints, sizes: Ints) -> Ints:
    """At [a, b], the pairs that share a true and b found clusters. A row is `sizes` objects."""
    pairs = np.zeros((true.shape[1] + 1, found.shape[1] + 1), np.int64)
    for g in range(len(sizes)):
        for h in range(g + 1):
            count = sizes[g] * sizes[h] if h < g else sizes[g] * (sizes[g] - 1) // 2
            pairs[_in_common(true[g], true[h]), _in_common(found[g], found[h])] += count
    return pairs


def omega(true: Ints, found: Ints) -> float:
    """From each object's lists of clusters. Objects in no true cluster are left out."""
    both = np.hstack([true, found])[true[:, 0] >= 0]
    kinds, sizes = np.unique(both, axis=0, return_counts=True)
    true, found = (part.copy() for part in np.hsplit(kinds, [true.shape[1]]))
    # Python's integers, since the squares of these counts overflow.
    pairs = _pairs_by_clusters_shared(true, found, sizes).astype(object)
    total = pairs.sum()
    by_chance = sum(a * b for a, b in zip(pairs.sum(axis=1), pairs.sum(axis=0)))
    room = total**2 - by_chance
    return (total * pairs.trace() - by_chance) / room if room else 1.0


class Omega(Score):
    """How often a pair of objects shares as many found clusters as true ones, beyond chance.

    Clusters may overlap on either side. Between two partitions it is the adjusted Rand index.
    """

    value_range = (-1, 1)
    failure_value = 0
    citation = "Collins and Dent 1988"
    convention = PartitionScore.convention

    def score(self, sample: Sample, fit: Fit, ks: Sequence[int], rng: Rng) -> Iterator[Scored]:
        true = sample.label_lists
        if ks:
            yield Scored("at_k", ks, [omega(true, fit.solution(k).label_lists) for k in ks])
        if fit.has_own:
            own = fit.own_solution
            yield Scored("own", [own.k], [omega(true, own.label_lists)])
