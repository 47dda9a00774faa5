"""k-prototypes: a cluster is the means of its numeric variables and the modes of its categories."""

import numpy as np
from pydantic import PositiveFloat

from simstudy.core.arrays import Bools, Floats, Ints, Rng, kernel
from simstudy.core.errors import Undefined
from simstudy.core.limits import Fits
from simstudy.core.values.data import Data
from simstudy.core.values.metrics import prototype_costs
from simstudy.core.values.models import UNASSIGNED, Centers, Prototypes
from simstudy.core.values.partition import Partition
from simstudy.methods.base import Partitioner
from simstudy.methods.centroid.medians_and_medoids import fit_and_reallocate
from simstudy.numerics.rounding import is_constant
from simstudy.numerics.ties import find_first_min

MOST_PASSES = 300
# A cluster's tally has these for each variable in turn: how many values it has seen; their sum; the
# count of the commonest level; how many levels have that count; and then each level's count.
SEEN, SUM, MOST, MODES, COUNTS = range(5)


def balancing_weight(values: Floats, is_category: Bools) -> float:
    """The numbers' mean variance over the categories' mean Gini impurity; 1 if either has none."""
    variances, impurities = [], []
    for column, counted in zip(values.T, is_category):
        known = column[~np.isnan(column)]
        if counted and len(known):
            impurities.append(1 - np.square(np.bincount(known.astype(int)) / len(known)).sum())
        elif len(known) > 1:
            variances.append(0 if is_constant(known, 0) else known.var(ddof=1))
    if not any(variances) or not any(impurities):
        return 1.0
    return float(np.mean(variances) / np.mean(impurities))


@kernel
def _add(values: Floats, levels: Ints, tally: Floats, i: int, c: int, sign: int) -> None:
    first = 0
    for v in range(len(levels)):
        if not np.isnan(values[i, v]):
            tally[c, first + SEEN] += sign
            if levels[v]:
                tally[c, first + COUNTS + int(values[i, v])] += sign
                most, modes = 0.0, 0
                for place in range(first + COUNTS, first + COUNTS + levels[v]):
                    if tally[c, place] > most:
                        most, modes = tally[c, place], 0
                    modes += tally[c, place] == most
                tally[c, first + MOST], tally[c, first + MODES] = most, modes
            else:
                tally[c, first + SUM] += sign * values[i, v]
        first += COUNTS + levels[v]


@kernel
def _best_cluster(
    values: Floats, levels: Ints, weight: float, tally: Floats, i: int, own: int
) -> int:
    """The one whose cost with the object least exceeds its cost without."""
    best, least = own, np.inf
    for c in range(len(tally)):
        squares, mismatches, first = 0.0, 0, 0
        for v in range(len(levels)):
            value, seen = values[i, v], tally[c, first + SEEN]
            others = seen - (c == own)
            if others > 0 and not np.isnan(value):
                if levels[v]:
                    is_rarer = tally[c, first + COUNTS + int(value)] < tally[c, first + MOST]
                    mismatches += is_rarer | ((c == own) & (tally[c, first + MODES] > 1))
                else:
                    squares += (seen * value - tally[c, first + SUM]) ** 2 / (others * (others + 1))
            first += COUNTS + levels[v]
        cost = (squares + weight * mismatches) * (1 - 1e-12 * (c == own))
        if cost < least or (cost == least and c == own):
            best, least = c, cost
    return best


@kernel
def _transfer(
    values: Floats, levels: Ints, weight: float, labels: Ints, previous: Floats
) -> Floats:
    """The prototypes once no object can lower the cost by moving, as in Hartigan's k-means.

    `levels` is 0 for a number. Where a cluster has no value, it keeps the `previous` one.
    """
    tally, labels = np.zeros((len(previous), (COUNTS + levels).sum())), labels.copy()
    for i in range(len(values)):
        _add(values, levels, tally, i, labels[i], 1)
    for _ in range(MOST_PASSES):
        moved = False
        for i in range(len(values)):
            best = _best_cluster(values, levels, weight, tally, i, labels[i])
            if best != labels[i]:
                _add(values, levels, tally, i, labels[i], -1)
                _add(values, levels, tally, i, best, 1)
                labels[i], moved = best, True
        if not moved:
            break
    prototypes, first = previous.copy(), 0
    for v in range(len(levels)):
        for c in range(len(tally)):
            own = tally[c, first : first + COUNTS + levels[v]]
            if own[SEEN]:
                prototypes[c, v] = own[COUNTS:].argmax() if levels[v] else own[SUM] / own[SEEN]
        first += COUNTS + levels[v]
    return prototypes


@kernel
def _exchange_modes(
    columns: Floats, levels: Ints, weight: float, prototypes: Floats, costs: Floats
) -> None:
    """Give each prototype in turn the levels that cost least once all objects have moved.

    One object seldom changes a mode, so transfers alone stop early. `costs` has a prototype a row.
    """
    (p, n), k = columns.shape, len(prototypes)
    rivals, gains = np.empty(n), np.empty(levels.max())
    for c in range(k):
        rivals[:] = np.inf
        for other in range(k):
            for i in range(n if other != c else 0):
                rivals[i] = min(rivals[i], costs[other, i])
        for v in range(p):
            if not levels[v]:
                continue
            old, gains[:] = int(prototypes[c, v]), 0.0
            for i in range(n):
                if not np.isnan(columns[v, i]):
                    if_matched = costs[c, i] - weight * (columns[v, i] != old)
                    gains[int(columns[v, i])] += min(max(rivals[i] - if_matched, 0.0), weight)
            new = gains[: levels[v]].argmax()
            if gains[new] > gains[old] + 1e-9 * weight:
                prototypes[c, v] = new
                for i in range(n):
                    costs[c, i] += weight * (int(columns[v, i] == old) - int(columns[v, i] == new))


def k_prototypes(
    values: Floats, levels: Ints, weight: float, k: int, starts: int, rng: Rng
) -> tuple[Floats, Ints, float]:
    """The best prototypes, their labels and their total cost."""
    (n, p), is_category = values.shape, levels > 0
    # Sums of numbers that are far from zero would lose their differences.
    origin = np.where(is_category, 0, np.nan_to_num(np.fmin.reduce(values)))
    values = values - origin
    columns = values.T.copy()
    overall = _transfer(values, levels, weight, np.zeros(n, np.int64), np.zeros((1, p)))
    candidates = np.where(np.isnan(values), overall, values)

    def costs(prototypes: Floats) -> Floats:
        return prototype_costs(columns, prototypes, is_category, weight)

    def refit(labels: Ints, previous: Floats) -> Floats:
        prototypes = _transfer(values, levels, weight, labels, previous)
        _exchange_modes(columns, levels, weight, prototypes, costs(prototypes))
        return prototypes

    best = fit_and_reallocate(candidates[rng.choice(n, k, replace=False)], costs, refit)
    for start in range(1, starts if k > 1 else 1):
        seeds = candidates[rng.choice(n, k, replace=False)]
        if start >= starts / 3:
            kept = rng.permutation(k)[1:]
            seeds[kept] = best[0][kept]
        # On a tie the newer is taken, since modes leave wide plateaus to cross.
        best = find_first_min([fit_and_reallocate(seeds, costs, refit), best], lambda run: run[2])
    return best[0] + origin, best[1], best[2]


class KPrototypes(Partitioner):
    """Minimize squared distances from the means, plus weighted mismatches with the modes.

    With only categories it is k-modes, and with only numbers k-means. The order of levels is
    ignored, and missing values are passed over.
    """

    citation = "Huang 1998"

    weight: PositiveFloat | None = None
    """The cost of a mismatch, `lambda` in R's clustMixType. By default, as there, the mean variance
    of the numeric variables over the mean Gini impurity of the categories."""

    starts: Fits = 100
    """A third start from random objects, and the rest from the best prototypes so far, with one of
    them replaced by a random object."""

    def partition(self, data: Data, k: int, rng: Rng) -> Partition:
        if not data.has_values:
            raise data.lacks("features or categories")
        known = ~np.isnan(data.values).all(axis=1)
        if known.sum() < k:
            raise Undefined(f"{known.sum()} objects with values cannot form {k} clusters")
        values, levels = data.values[known], np.array([len(s.levels) for s in data.scales])
        weight = self.weight or balancing_weight(values, levels > 0)
        labels = np.full(data.n, UNASSIGNED)
        centers, labels[known], total = k_prototypes(values, levels, weight, k, self.starts, rng)
        if not levels.any():
            return Partition(data, labels, {"total_distance": total}, fitted=Centers(centers))
        model = Prototypes(centers, tuple((levels > 0).tolist()), weight)
        return Partition(data, labels, {"total_distance": total, "weight": weight}, fitted=model)
