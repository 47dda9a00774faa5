"""Labels as the kernels need them. They index by labels unchecked, so the range matters."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from simstudy.core.arrays import Ints, kernel, read_only


class Checked(NamedTuple):
    labels: Ints
    clusters: int
    """How many labels are in use, -1 aside."""
    unclustered: int
    """How many objects are labeled -1."""


@kernel
def _census(labels: Ints) -> tuple[int, int]:
    """The clusters and the objects without one, or -1 twice if a label is out of range."""
    sizes = np.zeros(2 * len(labels) + 2, np.int64)
    clusters = 0
    for label in labels:
        if not -1 <= label <= 2 * len(labels):
            return -1, -1
        clusters += label >= 0 and sizes[label + 1] == 0
        sizes[label + 1] += 1
    return clusters, sizes[0]


@kernel
def clusters_by_row(labels: Ints) -> Ints:
    counts = np.empty(len(labels), np.int64)
    for row in range(len(labels)):
        counts[row] = _census(labels[row])[0]
    return counts


def checked(values: ArrayLike, n: int) -> Checked:
    given = np.asarray(values)
    if given.shape != (n,):
        raise ValueError(f"expected {n} labels, one per object, but got shape {given.shape}")
    if given.dtype.kind not in "iub" and not (given.dtype.kind == "f" and (given % 1 == 0).all()):
        raise ValueError("labels must be whole numbers")
    labels = given.astype(np.int64)
    clusters, unclustered = _census(labels)
    if clusters < 0:
        if labels.min() < -1:
            raise ValueError("labels must be 0 or more, or -1 for noise")
        labels[labels >= 0] = np.unique(labels[labels >= 0], return_inverse=True)[1]
        clusters, unclustered = _census(labels)
    return Checked(read_only(labels), clusters, unclustered)
