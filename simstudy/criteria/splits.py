"""Tests of one split. The value at k concerns the step from k to k + 1 clusters."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np
from pydantic import Field

from simstudy.core.arrays import Bools, Floats, Ints, Rng
from simstudy.core.roles import Choice, Criterion
from simstudy.core.sharing import shared
from simstudy.core.values.cuts import Cuts
from simstudy.core.values.fit import Fit
from simstudy.criteria import selection
from simstudy.criteria.base import widened
from simstudy.criteria.noise import without_noise
from simstudy.numerics.k_means import k_means_labels


class Splits(NamedTuple):
    """The cluster that is split at each k, NaN where none can be."""

    size: Floats
    whole: Floats
    """J1, its sum of squares."""
    parts: Floats
    """J2, the total of its two parts' sums of squares."""


def _splits_of_tree(fit: Fit, ks: range) -> Splits:
    cuts = widened(fit, ks, 0, 1)
    steps = np.arange(len(cuts.ks) - 1)
    # Labels go by first appearance, so the first to differ belongs to the part that left.
    leaver = (cuts.labels[:-1] != cuts.labels[1:]).argmax(axis=1)
    old, new = cuts.labels[steps, leaver], cuts.labels[steps + 1, leaver]
    table = np.full((3, len(ks)), np.nan)
    table[0, steps] = cuts.cluster_sizes[steps, old]
    table[1, steps] = cuts.cluster_ss[steps, old]
    table[2, steps] = cuts.cluster_ss[steps + 1, old] + cuts.cluster_ss[steps + 1, new]
    return Splits(*table)


def _sum_of_squares_in_two(fit: Fit, rows: Ints) -> float:
    cluster = fit.data.subset(rows)
    try:
        again = fit if len(rows) == fit.data.n else fit.refit_last_step(cluster, "split")
        halves = without_noise(again, range(2, 3), True).cuts([2])
    except ValueError:
        if len(rows) == fit.data.n:
            raise
        # Some estimators refuse a handful of objects. The test's own optimum is the 2-means split.
        halves = Cuts(cluster, [2], k_means_labels(cluster.columns, 2, 10, fit.seed.rng())[None])
    return float(halves.within_ss[0])


def _splits_by_refitting(fit: Fit, ks: range) -> Splits:
    cuts = fit.cuts(ks)
    table = np.full((3, len(ks)), np.nan)
    known: dict[bytes, float] = {}
    for row, (labels, squares) in enumerate(zip(cuts.labels, cuts.cluster_ss)):
        best_gain = -1.0
        for cluster in np.argsort(-squares, kind="stable"):
            # No split can gain more than the cluster's whole sum of squares.
            if squares[cluster] <= max(best_gain, 0):
                break
            rows = np.flatnonzero(labels == cluster)
            if rows.tobytes() not in known:
                known[rows.tobytes()] = _sum_of_squares_in_two(fit, rows)
            parts = known[rows.tobytes()]
            if squares[cluster] - parts > best_gain:
                best_gain = squares[cluster] - parts
                table[:, row] = len(rows), squares[cluster], parts
    return Splits(*table)


@shared
def _splits(fit: Fit, ks: range) -> Splits:
    return _splits_of_tree(fit, ks) if fit.is_nested else _splits_by_refitting(fit, ks)


class SplitTest(Criterion):
    """Without a hierarchy, the method splits each cluster, and the best split is tested."""

    scan: selection.Scan = "bottom_up"

    @abstractmethod
    def statistic(self, splits: Splits, p: int) -> Floats: ...

    @abstractmethod
    def is_real(self, splits: Splits, p: int) -> Bools: ...

    def choose(self, fit: Fit, ks: range, rng: Rng) -> Choice:
        splits, p = _splits(without_noise(fit, ks), ks), fit.data.dimensions
        with np.errstate(all="ignore"):
            real = self.is_real(splits, p) & (splits.size > 2)
            return Choice(selection.scan(ks, real, self.scan), ks, self.statistic(splits, p))


class DudaHart(SplitTest):
    """J2 / J1: the sum of squares of a cluster's two parts over that of the whole."""

    citation = "Duda and Hart 1973"

    z: float = 3.2
    """The normal deviate in the critical value; 3.2 is Milligan and Cooper's."""

    def statistic(self, splits: Splits, p: int) -> Floats:
        return splits.parts / splits.whole

    def is_real(self, splits: Splits, p: int) -> Bools:
        deviation = np.sqrt(2 * (1 - 8 / (np.pi**2 * p)) / (splits.size * p))
        return splits.parts / splits.whole < 1 - 2 / (np.pi * p) - self.z * deviation


class PseudoT2(DudaHart):
    """(J1 - J2) / (J2 / (m - 2)) for a cluster of m objects. It decides as `duda_hart` does."""

    def statistic(self, splits: Splits, p: int) -> Floats:
        freedom = np.where(splits.size > 2, splits.size - 2, np.nan)
        return (splits.whole / splits.parts - 1) * freedom


class Beale(SplitTest):
    """An F ratio for the gain from splitting a cluster of m objects, on p and (m - 2)p degrees."""

    citation = "Beale 1969"

    alpha: float = Field(default=0.005, gt=0, lt=1)
    """The level of each test."""

    def statistic(self, splits: Splits, p: int) -> Floats:
        m = np.where(splits.size > 2, splits.size, np.nan)
        return (splits.whole / splits.parts - 1) / (2 ** (2 / p) * (m - 1) / (m - 2) - 1)

    def is_real(self, splits: Splits, p: int) -> Bools:
        from scipy.special import fdtrc

        return fdtrc(p, (splits.size - 2) * p, self.statistic(splits, p)) < self.alpha
