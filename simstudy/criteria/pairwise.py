"""Indices that compare the dissimilarities within clusters with those between them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveFloat

from simstudy.core.arrays import LAST_DIGITS, Floats, Ints, Rng, kernel, read_only
from simstudy.core.roles import Choice, Criterion
from simstudy.core.sharing import shared
from simstudy.core.values.cuts import Cuts
from simstudy.core.values.data import Data
from simstudy.core.values.fit import Fit
from simstudy.criteria import selection
from simstudy.criteria.base import Index, candidates, following, places, widened
from simstudy.criteria.noise import without_noise
from simstudy.numerics.rounding import is_constant

Objects = NDArray[np.uint16]


class SortedPairs(NamedTuple):
    first: Objects
    second: Objects
    distances: Floats
    rounding: float
    """How far apart two small distances may be that are equal on paper."""


@kernel
def _ends(n: int, places: Ints) -> tuple[Objects, Objects]:
    """The two objects of each pair, from its place among those above the diagonal."""
    first, second = np.empty(len(places), np.uint16), np.empty(len(places), np.uint16)
    for pair, place in enumerate(places):
        # Counted from the end, the rows hold 1, 2, 3 and so on.
        from_end = len(places) - 1 - place
        row = int((np.sqrt(8.0 * from_end + 1) - 1) / 2)
        first[pair], second[pair] = n - 2 - row, n - 1 - (from_end - row * (row + 1) // 2)
    return first, second


@shared
def _sorted_pairs(data: Data) -> SortedPairs:
    distances = data.pair_distances()
    first, second = _ends(data.n, distances.argsort())
    distances.sort()
    rounding = LAST_DIGITS * abs(distances[len(distances) // 2]) if len(distances) else 0.0
    if data.has_features:
        # Far from the origin, a difference keeps the rounding of the values themselves.
        sizes = np.median(np.abs(data.features), axis=0)[data.varying]
        rounding = max(rounding, 4 * np.spacing(sizes).sum())
    return SortedPairs(first, second, read_only(distances), float(rounding))


@kernel
def _sums_of_smallest(distances: Floats, counts: Ints, rising: Ints) -> Floats:
    """For each count, the sum of so many. `rising` sorts the counts."""
    sums, total, added = np.empty(len(counts)), 0.0, 0
    for place in rising:
        for pair in range(added, counts[place]):
            total += distances[pair]
        sums[place], added = total, counts[place]
    return sums


class Tally(NamedTuple):
    """Sums over the pairs of objects, at each k."""

    within: Floats
    """The number of pairs within clusters."""
    between: Floats
    within_sum: Floats
    between_sum: Floats
    concordant: Floats
    """Comparisons in which a within distance is smaller than a between one, beyond rounding."""
    discordant: Floats
    largest_within: Floats
    smallest_between: Floats

    @property
    def comparisons(self) -> Floats:
        pairs = self.within + self.between
        return pairs * (pairs - 1) / 2


@kernel
def _tally(
    first: Objects, second: Objects, distances: Floats, rounding: float, labels: Ints
) -> Floats:
    table = np.empty((8, len(labels)))
    for row in range(len(labels)):
        own = labels[row]
        within = between = earlier_within = earlier_between = concordant = discordant = 0
        within_sum = between_sum = largest_within = 0.0
        previous, smallest_between = -np.inf, np.inf
        for pair in range(len(distances)):
            distance = distances[pair]
            # The earlier counts stop short of the current run of equal distances.
            if distance - previous > max(LAST_DIGITS * abs(distance), rounding):
                earlier_within, earlier_between, previous = within, between, distance
            if own[first[pair]] == own[second[pair]]:
                within += 1
                within_sum += distance
                discordant += earlier_between
                largest_within = distance
            else:
                between += 1
                between_sum += distance
                concordant += earlier_within
                smallest_between = min(smallest_between, distance)
        table[0, row], table[1, row] = within, between
        table[2, row], table[3, row] = within_sum, between_sum
        table[4, row], table[5, row] = concordant, discordant
        table[6, row], table[7, row] = largest_within if within else np.nan, smallest_between
    return table


@shared
def tally(cuts: Cuts) -> Tally:
    return Tally(*_tally(*_sorted_pairs(cuts.data), cuts.labels))


class PairIndex(Index):
    by_partition = True


class CIndex(PairIndex):
    """Where the sum of within distances lies between the least and the most it could be."""

    citation = "Hubert and Levin 1976"

    rule: selection.Rule = "smallest"

    def statistic(self, cuts: Cuts) -> Floats:
        counts, distances = tally(cuts), _sorted_pairs(cuts.data).distances
        wanted = np.concatenate([counts.within, counts.between, [len(distances)]]).astype(np.int64)
        sums = _sums_of_smallest(distances, wanted, wanted.argsort())
        least, left_out = sums[:-1].reshape(2, -1)
        return (counts.within_sum - least) / (sums[-1] - left_out - least)


class Gamma(PairIndex):
    """(s+ - s-) / (s+ + s-), over the comparisons of a within with a between distance."""

    citation = "Baker and Hubert 1975"

    def statistic(self, cuts: Cuts) -> Floats:
        counts = tally(cuts)
        return (counts.concordant - counts.discordant) / (counts.concordant + counts.discordant)


class GPlus(PairIndex):
    """The share of all comparisons in which a within distance exceeds a between distance."""

    citation = "Rohlf 1974"

    rule: selection.Rule = "smallest"

    def statistic(self, cuts: Cuts) -> Floats:
        counts = tally(cuts)
        return np.where(counts.within > 0, counts.discordant / counts.comparisons, np.nan)


class Tau(PairIndex):
    """Kendall's rank correlation of distance with being in different clusters."""

    citation = "Rohlf 1974"

    def statistic(self, cuts: Cuts) -> Floats:
        counts = tally(cuts)
        scale = np.sqrt(counts.within * counts.between * counts.comparisons)
        return (counts.concordant - counts.discordant) / scale


class PointBiserial(PairIndex):
    """Pearson's correlation of distance with being in different clusters."""

    citation = "Milligan 1980"

    def statistic(self, cuts: Cuts) -> Floats:
        counts, distances = tally(cuts), _sorted_pairs(cuts.data).distances
        if is_constant(distances, 0):
            return np.full(len(cuts.ks), np.nan)
        gap = counts.between_sum / counts.between - counts.within_sum / counts.within
        return gap * np.sqrt(counts.within * counts.between) / (len(distances) * distances.std())


class McclainRao(PairIndex):
    """The mean within distance over the mean between distance."""

    citation = "McClain and Rao 1975"

    rule: selection.Rule = "smallest"

    def statistic(self, cuts: Cuts) -> Floats:
        counts = tally(cuts)
        return counts.within_sum / counts.within / (counts.between_sum / counts.between)


class Dunn(PairIndex):
    """The smallest between distance over the largest within distance."""

    citation = "Dunn 1974"

    def statistic(self, cuts: Cuts) -> Floats:
        counts = tally(cuts)
        return counts.smallest_between / counts.largest_within


class Frey(Criterion):
    """The change in mean between distance from k to k + 1, over the change in mean within distance.

    It chooses the k that ends the first run of ratios under the threshold, or the least k if there
    is no such run. It cannot answer 2.
    """

    citation = "Frey and Van Groenewoud 1972"

    threshold: PositiveFloat = 1.0
    """A ratio under this suggests that the step separates distinct groups."""

    def choose(self, fit: Fit, ks: range, rng: Rng) -> Choice:
        cuts, defined = widened(without_noise(fit, ks), ks, 0, 1), candidates(ks, 2)
        counts = tally(cuts)
        with np.errstate(all="ignore"):
            within, between = counts.within_sum / counts.within, counts.between_sum / counts.between
            ratios = selection.beyond_rounding(following(between) - between, between)
            ratios /= selection.beyond_rounding(following(within) - within, within)
        ratios = ratios[places(cuts, defined)]
        low = ratios < self.threshold
        start = int(low.argmax())
        k = selection.scan(defined[start:], low[start:], "top_down") if low.any() else ks[0]
        return Choice(k, defined, ratios)
