"""The search for clusters, from the plainest evidence to the least plain."""

import math
from typing import NamedTuple

import numpy as np

from simstudy.automatic.gaps import split_at_gaps, split_off_islands
from simstudy.automatic.geometry import completed, members, numbered
from simstudy.automatic.groups import USUAL_K, by_k_means, by_mixture
from simstudy.automatic.valleys import split_at_valleys
from simstudy.core.arrays import Floats, Ints
from simstudy.core.seeding import Seed
from simstudy.numerics.rounding import has_two_values, is_constant, on_scale, unrounded

MOST_OBJECTS = 10_000
# Of objects squared times variables, which is the cost of finding neighbors in many dimensions.
MOST_WORK = 2e9
MOST_OBJECTS_FOR_GROUPS = 2000


class Found(NamedTuple):
    labels: Ints
    gaps: int = 0
    """How many clusters the gaps add; and likewise for the other kinds of evidence."""
    valleys: int = 0
    groups: int = 0


def _distinct(rows: Floats) -> tuple[Ints, Ints]:
    """The first of each set of rows that agree in all but the last digits, and each row's set."""
    coarse = np.round((rows - rows.min(axis=0)) / np.ptp(rows, axis=0).max(), 10)
    return np.unique(coarse, axis=0, return_index=True, return_inverse=True)[1:]


def _by_shape(rows: Floats) -> Found:
    """Repeated rows count once: a copy is no evidence of density."""
    if not rows.size:
        return Found(np.zeros(len(rows), np.int64))
    firsts, sets = _distinct(rows)
    rows = rows[firsts]
    pieces, labels, count = split_at_gaps(rows), np.empty(len(rows), np.int64), 0
    for own in members(pieces):
        labels[own] = count + split_at_valleys(rows[own], len(rows), int(pieces.max()))
        count = int(labels[own].max()) + 1
    return Found(labels[sets], int(pieces.max()), int(labels.max() - pieces.max()))


def _by_groups(given: Floats, rows: Floats, measured: Floats, labels: Ints, seed: Seed) -> Ints:
    part = np.arange(len(rows))
    # Copies are no evidence here either, unless they are a few points or patterns of categories.
    if measured.size and len(firsts := _distinct(rows)[0]) > USUAL_K:
        part = np.sort(firsts)
    part = part[:MOST_OBJECTS_FOR_GROUPS]
    before = numbered(labels[part])
    finer = by_k_means(given[part], rows[part], before, seed)
    finer = by_mixture(measured[part], finer, seed) if measured.size else finer
    if finer.max() <= labels.max() or before.max() < labels.max():
        return labels
    every = np.full(len(rows), -1)
    every[part] = finer
    return completed(rows, every)


def _same_for_copies(rows: Floats, labels: Ints) -> Ints:
    """Undoing the rounding can part identical rows. They go where most of them went."""
    sets = _distinct(rows)[1]
    pairs, counts = np.unique(np.column_stack([sets, labels]), axis=0, return_counts=True)
    winners, rising = np.empty(sets.max() + 1, np.int64), counts.argsort(kind="stable")
    winners[pairs[rising, 0]] = pairs[rising, 1]
    return numbered(winners[sets])


def search(objects: Floats, seed: Seed) -> Found:
    """The clusters of objects that have no strays among them."""
    objects = objects[:, ~is_constant(objects, 0)]
    n, p = objects.shape
    if not p:
        return Found(np.zeros(n, np.int64))
    rng = seed.child("rows").rng()
    # Sorted and then shuffled, so that the order of the objects changes nothing.
    order = rng.permutation(np.lexsort(objects.T[::-1]))
    sample = order[: min(MOST_OBJECTS, math.isqrt(int(MOST_WORK / p)))]
    given = objects[sample]
    rows = np.column_stack([unrounded(values, rng) for values in given.T])
    # A variable of two values is a category, whose gap is no evidence.
    measured = np.ascontiguousarray(rows[:, [not has_two_values(on_scale(v)) for v in given.T]])
    shaped = _by_shape(measured)
    labels = _by_groups(given, rows, measured, shaped.labels, seed)
    groups = labels.max() - shaped.labels.max()
    if measured.size:
        firsts, sets = _distinct(measured)
        split = split_off_islands(measured[firsts], labels[firsts])[sets]
        labels = np.where(split > labels[firsts].max(), split + labels.max(), labels)
    every = np.full(n, -1)
    every[sample] = labels = _same_for_copies(given, labels)
    # What the copies' vote undid is taken off the least plain evidence.
    steps = np.cumsum([0, shaped.gaps, shaped.valleys, groups])
    gaps, valleys, groups = np.diff(np.minimum(steps, labels.max()))
    islands = labels.max() - gaps - valleys - groups
    return Found(completed(objects, every), gaps + islands, valleys, groups)
