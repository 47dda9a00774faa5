"""Criteria that ask whether the clusters come back in another sample."""

from typing import Literal

import numpy as np
from pydantic import Field

from simstudy.core.arrays import LAST_DIGITS, Floats, Ints, Rng, read_only
from simstudy.core.errors import Undefined
from simstudy.core.limits import Fits
from simstudy.core.roles import Choice, Criterion
from simstudy.core.values.cuts import Cuts
from simstudy.core.values.data import Data
from simstudy.core.values.fit import Fit
from simstudy.criteria import selection
from simstudy.criteria.base import candidates
from simstudy.criteria.noise import without_noise
from simstudy.numerics.contingency import adjusted_rand, cross_tabulate


def _possible(ks: range, n: int) -> range:
    """The k at which n objects can still have a pair together."""
    possible = range(ks.start, min(ks.stop, n))
    if not possible:
        raise Undefined(f"a resample of {n} objects is too small for {ks.start} clusters")
    return possible


class PredictionStrength(Criterion):
    """Cluster two halves; in the worst cluster of one, the share of pairs the other keeps together.

    It chooses the largest k that reaches the threshold. A singleton has no pairs and is not judged.
    """

    citation = "Tibshirani and Walther 2005"

    splits: Fits = 10
    """Random divisions into halves; each half predicts the other."""

    threshold: float = Field(default=0.8, gt=0, le=1)
    """The least acceptable strength."""

    classify: Literal["centroid", "nearest_neighbor"] = "centroid"
    """How one half's clusters take in the other's objects. Data without features use the least
    mean squared dissimilarity, corrected as for a centroid."""

    def _predict(self, data: Data, known: Ints, labels: Ints, new: Ints) -> Ints:
        if self.classify == "nearest_neighbor":
            return labels[data.distances[np.ix_(new, known)].argmin(axis=1)]
        weights = (labels[:, None] == np.arange(labels.max() + 1)) / np.bincount(labels)
        if data.has_features:
            centroids = data.columns[:, known] @ weights
            costs = (centroids**2).sum(axis=0) - 2 * data.columns[:, new].T @ centroids
        else:
            spread = (weights * (data.distances[np.ix_(known, known)] ** 2 @ weights)).sum(axis=0)
            costs = data.distances[np.ix_(new, known)] ** 2 @ weights - spread / 2
        return costs.argmin(axis=1)

    def _strengths(self, data: Data, known: Ints, fitted: Cuts, new: Ints, tested: Cuts) -> Floats:
        strengths = np.empty(len(fitted.ks))
        for row, labels in enumerate(fitted.labels):
            predicted = read_only(self._predict(data, known, labels, new)[None])
            table = cross_tabulate(tested.labels[row], predicted)[0]
            sizes = table.sum(axis=1)
            kept = (table * (table - 1)).sum(axis=1)[sizes > 1] / (sizes * (sizes - 1))[sizes > 1]
            # Fewer clusters than asked for would be trivially easy to predict.
            found = min(fitted.counts[row], tested.counts[row]) >= fitted.ks[row]
            strengths[row] = kept.min() if found and len(kept) else 0.0
        return strengths

    def choose(self, fit: Fit, ks: range, rng: Rng) -> Choice:
        fit.cuts(ks)
        data, possible = fit.data, _possible(ks, fit.data.n // 2)
        strengths = []
        for split in range(self.splits):
            a, b = np.array_split(rng.permutation(data.n), 2)
            refits = (
                fit.refit(data.subset(a), "first_half", split),
                fit.refit(data.subset(b), "second_half", split),
            )
            of_a, of_b = (without_noise(each, possible, True).cuts(possible) for each in refits)
            strengths.append(self._strengths(data, a, of_a, b, of_b))
            strengths.append(self._strengths(data, b, of_b, a, of_a))
        values = np.full(len(ks), np.nan)
        values[: len(possible)] = np.mean(strengths, axis=0)
        strong = [k for k, value in zip(ks, values) if value >= self.threshold - LAST_DIGITS]
        return Choice(max(strong, default=ks[0]), ks, values)


class Stability(Criterion):
    """The mean adjusted Rand index between the partition and that of a bootstrap sample.

    An object drawn twice is used once. Of equally stable partitions, the finest is chosen. This
    compares whole partitions, and is not Hennig's (2007) Jaccard stability of each cluster.
    """

    resamples: Fits = 20
    """The number of bootstrap samples."""

    def choose(self, fit: Fit, ks: range, rng: Rng) -> Choice:
        ks = candidates(ks, 2)
        data, cuts = fit.data, fit.cuts(ks)
        agreement = np.full((self.resamples, len(ks)), np.nan)
        for number, values in enumerate(agreement):
            rows = np.unique(rng.integers(data.n, size=data.n))
            refit = fit.refit(data.subset(rows), "resample", number)
            again = refit.cuts(_possible(ks, len(rows)))
            for row in range(len(again.ks)):
                tables = cross_tabulate(read_only(cuts.labels[row, rows]), again.labels[row, None])
                values[row] = adjusted_rand(tables)[0]
        means = np.where(cuts.counts < cuts.ks, np.nan, agreement.mean(axis=0))
        return Choice(selection.best(ks[::-1], means[::-1]), ks, means)
