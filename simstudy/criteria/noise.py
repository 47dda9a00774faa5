"""Partitions without noise, for criteria that compare them across k.

As singletons, noise objects would have no scatter, and an index would rise with their number.
"""

from collections.abc import Sequence

import numpy as np

from simstudy.core.arrays import Ints
from simstudy.core.errors import NotApplicable, Undefined
from simstudy.core.sharing import shared
from simstudy.core.values.fit import Fit
from simstudy.core.values.partition import Partition
from simstudy.numerics.neighbors import nearest


def filled(partition: Partition) -> Ints:
    """Its labels, with each noise object in the cluster of its nearest object that has one."""
    labels, data = partition.labels.copy(), partition.data
    noise, held = np.flatnonzero(labels < 0), np.flatnonzero(labels >= 0)
    if not len(held):
        raise Undefined("every object is noise")
    if len(noise) and data.has_features:
        _, neighbors = nearest(data.features[held], data.features[noise], [0])
        labels[noise] = labels[held[neighbors[:, 0]]]
    elif len(noise):
        labels[noise] = labels[held[data.distances[np.ix_(noise, held)].argmin(axis=1)]]
    return labels


def without_noise(fit: Fit, ks: range, keep_all: bool = False) -> Fit:
    """Objects that are noise at most of `ks` are left out, and other noise joins its neighbor."""
    return fit if fit.is_nested else _without_noise(fit, ks, keep_all)


@shared
def _without_noise(fit: Fit, ks: range, keep_all: bool) -> Fit:
    ks = range(ks.start, min(ks.stop, fit.data.n + 1))
    if all(partition.coverage == 1 for partition in fit.partitions(ks)):
        return fit
    rows = np.flatnonzero(2 * (fit.labels(ks) < 0).sum(axis=0) <= len(ks))
    rows = np.arange(fit.data.n) if keep_all or len(rows) <= ks[-1] else rows
    data = fit.data.subset(rows)
    return Fit(fit.method, data, fit.seed, at=lambda k: Partition(data, filled(fit.at(k))[rows]))


def require_equal_noise(name: str, partitions: Sequence[Partition]) -> None:
    if len({partition.coverage for partition in partitions}) > 1:
        raise NotApplicable(
            f"needs an index that charges for noise, as silhouette does: {name} would pick "
            "whatever leaves most objects out"
        )
