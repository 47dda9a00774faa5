"""Scores that compare a partition with the true one."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, ClassVar

from simstudy.core.arrays import Floats, Ints, Rng
from simstudy.core.roles import Score, Scored
from simstudy.core.values.cuts import Cuts
from simstudy.core.values.fit import Fit
from simstudy.core.values.rivals import Rivals
from simstudy.core.values.sample import Sample
from simstudy.numerics.contingency import cross_tabulate


class PartitionScore(Score):
    """True outliers are left out, and each object called noise counts as a cluster of its own."""

    convention = "leaving out true outliers and counting objects called noise as singletons"
    by_partition: ClassVar[bool] = False
    """Whether no digit of a value depends on the other tables, or on their empty columns."""

    @abstractmethod
    def compare(self, tables: Ints) -> Floats:
        """A value for each contingency table `tables[i]`, whose rows are the true clusters."""

    def _against(self, truth: Ints, cuts: Cuts) -> Floats:
        return self.compare(cross_tabulate(truth, cuts.labels))

    def score(self, sample: Sample, fit: Fit, ks: Sequence[int], rng: Rng) -> Iterator[Scored]:
        truth = sample.true_labels
        if ks:
            yield Scored("at_k", ks, self._against(truth, fit.cuts(ks)))
        if fit.has_own:
            own = [fit.own.k]
            cuts = Cuts(fit.data, own, fit.own.labels[None].copy())
            yield Scored("own", own, self._against(truth, cuts))

    def score_each(self, sample: Sample, rivals: Rivals) -> Floats | None:
        if type(self).score is not PartitionScore.score:
            return None
        measure = partial(self._against, sample.true_labels)
        return rivals.measured(rivals.ks, measure, self.by_partition)


class FitScore(Score):
    """A score of the fit as a whole, such as of its tree."""

    @classmethod
    def depends_on_k(cls, values: dict[str, Any]) -> bool:
        return bool(values.get("by_k"))
