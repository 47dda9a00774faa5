"""Internal indices as scores, which judge a partition by the data alone."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np

from simstudy.core.arrays import Rng
from simstudy.core.errors import Undefined
from simstudy.core.roles import Score, Scored
from simstudy.core.values.data import Data
from simstudy.core.values.fit import Fit
from simstudy.core.values.partition import Partition
from simstudy.core.values.sample import Sample
from simstudy.criteria import centroids, pairwise, silhouette, sums_of_squares
from simstudy.criteria.base import Index
from simstudy.criteria.noise import filled


class IndexScore(Score):
    """Every method is judged on all the objects as it was given them, before its own steps.

    A partition for which the index is undefined, such as one cluster, has no value.
    """

    needs_truth = False
    index: ClassVar[type[Index]]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.citation = cls.index.citation
        cls.larger_is_better = cls.index.model_fields["rule"].default == "largest"
        noise = "alone" if cls.index.charges_for_noise else "with its nearest clustered neighbor"
        cls.convention = f"all objects, and puts each that is called noise {noise}"
        cls.__doc__ = f"{cls.__doc__}\n\nIt needs no labels. It judges {cls.convention}."

    def _values(self, data: Data, partitions: Sequence[Partition]) -> dict[int, float]:
        """By position, where they are defined."""
        labels = {place: p for place, p in enumerate(partitions) if p.k > 1}
        judged = [Partition(data, partition.labels) for partition in labels.values()]
        if not self.index.charges_for_noise:
            judged = [Partition(data, filled(partition)) for partition in judged]
        merits = self.index().merits(judged) if judged else np.empty(0)
        values = merits if self.larger_is_better else -merits
        return {place: float(value) for place, value in zip(labels, values) if np.isfinite(value)}

    def score(self, sample: Sample, fit: Fit, ks: Sequence[int], rng: Rng) -> Iterator[Scored]:
        partitions = [fit.at(k) for k in ks] + ([fit.own] if fit.has_own else [])
        values = self._values(sample.data, partitions)
        own, at_k = values.pop(len(ks), None), {ks[place]: v for place, v in values.items()}
        # To leave a data set out, where others are ranked on it, would be a reward.
        wanted = [k for k in sample.true_ks if k in ks] or ks
        if not ks and own is None:
            raise Undefined(f"the index is undefined for the method's own k = {fit.own.k}")
        if ks and sample.true_k != 1 and not at_k.keys() & wanted:
            raise Undefined(f"the index is undefined at k = {', '.join(map(str, wanted))}")
        if at_k:
            yield Scored("at_k", list(at_k), list(at_k.values()))
        if own is not None:
            yield Scored("own", [fit.own.k], [own])


class Silhouette(IndexScore):
    """The mean silhouette width."""

    value_range = (-1, 1)
    failure_value = 0
    index = silhouette.Silhouette


class CalinskiHarabasz(IndexScore):
    """The variance between clusters over that within them."""

    value_range = (0, None)
    failure_value = 0
    index = sums_of_squares.CalinskiHarabasz


class DaviesBouldin(IndexScore):
    """How much each cluster resembles its closest rival. Smaller is better."""

    value_range = (0, None)
    index = centroids.DaviesBouldin


class Dunn(IndexScore):
    """The least distance between clusters over the largest within one."""

    value_range = (0, None)
    failure_value = 0
    index = pairwise.Dunn


class CIndex(IndexScore):
    """The distances within clusters, between their least and largest sum. Smaller is better."""

    value_range = (0, 1)
    failure_value = 1
    index = pairwise.CIndex


class Gamma(IndexScore):
    """How consistently distances within clusters are shorter than those between."""

    value_range = (-1, 1)
    failure_value = 0
    index = pairwise.Gamma


class PointBiserial(IndexScore):
    """The correlation of distance with being in different clusters."""

    value_range = (-1, 1)
    failure_value = 0
    index = pairwise.PointBiserial


COMPONENTS = (Silhouette, CalinskiHarabasz, DaviesBouldin, Dunn, CIndex, Gamma, PointBiserial)
