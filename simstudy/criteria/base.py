"""Bases that keep a statistic apart from the rule that reads it."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from simstudy.core.arrays import Floats, Rng
from simstudy.core.errors import NotApplicable
from simstudy.core.roles import Choice, Choices, Criterion
from simstudy.core.values.cuts import Cuts, renumbered
from simstudy.core.values.fit import Fit
from simstudy.core.values.partition import Partition
from simstudy.core.values.rivals import Rivals
from simstudy.criteria import selection
from simstudy.criteria.noise import require_equal_noise, without_noise


def candidates(ks: range, smallest: int) -> range:
    if ks[-1] < smallest:
        raise NotApplicable(f"needs a range of k that reaches {smallest}")
    return range(max(ks.start, smallest), ks.stop)


def widened(fit: Fit, ks: range, below: int, above: int) -> Cuts:
    """The cuts at `ks` and at their neighbors, where those exist."""
    return fit.cuts(range(max(ks.start - below, 1), min(ks.stop + above, fit.data.n + 1)))


def places(cuts: Cuts, ks: range) -> slice:
    """Where `ks` are among `cuts.ks`."""
    first = ks.start - cuts.ks.item(0)
    return slice(first, first + len(ks))


def following(values: Floats) -> Floats:
    """At each k, the value at k + 1."""
    return np.append(values[1:], np.nan)


class Index(Criterion):
    """A statistic of the partition at each k, and a rule that picks one."""

    rule: selection.Rule = "largest"

    smallest_k: ClassVar[int] = 2
    """The least k at which the statistic is defined."""
    reach: ClassVar[tuple[int, int]] = (0, 0)
    """How many neighbors below and above k the statistic reads."""
    charges_for_noise: ClassVar[bool] = False
    """Whether it is the worse for each singleton, and so can tune a method that leaves noise."""
    by_partition: ClassVar[bool] = False
    """Whether no digit of a value depends on the other cuts, or on `cuts.ks`."""

    @abstractmethod
    def statistic(self, cuts: Cuts) -> Floats:
        """A value for each of `cuts.ks`, NaN where it is undefined."""

    def judged(self, cuts: Cuts, values: Floats) -> Floats:
        """What the rule reads. A multiple of the values may stand in where they could overflow."""
        return values

    def merits(self, partitions: Sequence[Partition]) -> Floats:
        if any(self.reach) or any(selection.REACH[self.rule]):
            return super().merits(partitions)
        if not self.charges_for_noise:
            require_equal_noise(self.use, partitions)
        merit = np.full(len(partitions), np.nan)
        counts = [renumbered(partition.labels)[1] for partition in partitions]
        # By their number of clusters, since some indices read the last row as the finest.
        rows = [i for i in np.argsort(counts, kind="stable") if partitions[i].k >= self.smallest_k]
        if rows:
            labels = np.array([partitions[i].labels for i in rows])
            cuts = Cuts(partitions[0].data, [counts[i] for i in rows], labels)
            with np.errstate(all="ignore"):
                merit[rows] = selection.merits(self.rule, self.judged(cuts, self.statistic(cuts)))
        return merit

    def choose(self, fit: Fit, ks: range, rng: Rng) -> Choice:
        (below, above), (further_below, further_above) = selection.REACH[self.rule], self.reach
        cuts = widened(without_noise(fit, ks), ks, below + further_below, above + further_above)
        ks = candidates(ks, self.smallest_k)
        (values, merit), own = self._curves(cuts), places(cuts, ks)
        return Choice(selection.best(ks, merit[own]), ks, values[own])

    @np.errstate(all="ignore")
    def choose_each(self, rivals: Rivals, ks: range) -> Choices | None:
        below, above = map(sum, zip(selection.REACH[self.rule], self.reach))
        if above or (below and ks.start > 1) or type(self).judged is not Index.judged:
            return None
        values = rivals.measured(ks, self.statistic, self.by_partition)
        values[rivals.counts(ks) < self.smallest_k] = np.nan
        defined = candidates(ks, self.smallest_k)
        own = slice(defined.start - ks.start, None)
        chosen = selection.best_by_row(defined, selection.merits(self.rule, values)[:, own])
        return Choices(chosen, defined, values[:, own])

    @np.errstate(all="ignore")
    def _curves(self, cuts: Cuts) -> tuple[Floats, Floats]:
        """The statistic, and what the rule maximizes."""
        values = np.where(cuts.counts < self.smallest_k, np.nan, self.statistic(cuts))
        return values, selection.merits(self.rule, self.judged(cuts, values))
