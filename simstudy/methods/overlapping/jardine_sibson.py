"""Jardine and Sibson's B_k: single linkage, with clusters that may share a few objects."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from pydantic import Field

from simstudy.core.arrays import LAST_DIGITS, Floats
from simstudy.core.errors import NotApplicable, Undefined
from simstudy.core.roles import Method
from simstudy.core.seeding import Seed
from simstudy.core.values.cover import Cover
from simstudy.core.values.data import Data
from simstudy.core.values.fit import Fit
from simstudy.methods.hierarchical.linkage import Single
from simstudy.methods.overlapping.linked_sets import LinkedSets, members
from simstudy.numerics.rounding import tie_starts

MOST_OBJECTS = 1000
MOST_OVERLAP = 5


class Level(NamedTuple):
    height: float
    sets: list[int]


def levels(distances: Floats, overlap: int) -> Iterator[tuple[float, LinkedSets]]:
    """The sets at each height where they change, until one is left. Tied links enter together."""
    linked = LinkedSets(len(distances), overlap)
    firsts, seconds = np.triu_indices(len(distances), 1)
    order = np.argsort(distances[firsts, seconds], kind="stable")
    firsts, seconds = firsts[order], seconds[order]
    heights = distances[firsts, seconds]
    # Identical objects are never apart.
    if not len(heights) or heights[0] > 0:
        yield 0.0, linked
    pairs = list(zip(firsts.tolist(), seconds.tolist()))
    starts = tie_starts(heights).tolist() if pairs else []
    for start, stop in zip(starts, [*starts[1:], len(pairs)]):
        if sum(linked.link(a, b) for a, b in pairs[start:stop]):
            yield float(heights[stop - 1]), linked
        if linked.count == 1:
            return


def longest_lasting(distances: Floats, overlap: int) -> dict[int, Level]:
    """For each number of sets up to n, the level that stays unchanged longest; else the lowest."""
    best: dict[int, Level] = {}
    spans: dict[int, float] = {}
    last = None
    for height, linked in levels(distances, overlap):
        if last is not None:
            count, span = len(last.sets), height - last.height
            if span > spans.get(count, -np.inf) + LAST_DIGITS * height:
                best[count], spans[count] = last, span
        last = Level(height, linked.maximal()) if linked.count <= len(distances) else None
    assert last is not None
    return best | {1: last}


def as_cover(level: Level, n: int) -> Cover:
    table = np.zeros((n, len(level.sets)), bool)
    for cluster, objects in enumerate(level.sets):
        table[list(members(objects)), cluster] = True
    shared = int((table.sum(axis=1) > 1).sum())
    return Cover(table, {"level": level.height, "shared_objects": shared})


class JardineSibson(Method):
    """The B_k method: maximal linked sets, any two of which share at most `overlap` objects.

    Of the levels with k sets it takes the one that lasts longest. If there is none, it does so for
    the next smaller number. It is limited to 1,000 objects, unless `overlap` is 0.
    """

    citation = "Jardine and Sibson 1968"

    overlap: int = Field(default=1, ge=0, le=MOST_OVERLAP)
    """The most objects that two clusters may share: the k of B_k, less 1. With 0 it is `single`."""

    def fit(self, data: Data, seed: Seed) -> Fit:
        if not self.overlap:
            return Single().fit(data, seed)
        if data.n > MOST_OBJECTS:
            raise NotApplicable(
                f"needs at most {MOST_OBJECTS:,} objects; these data have {data.n:,}"
            )
        if not np.isfinite(data.distances).all():
            raise Undefined("the distances are too large to compare")
        found = longest_lasting(data.distances, self.overlap)

        def at(k: int) -> Cover:
            return as_cover(found[max(count for count in found if count <= k)], data.n)

        return Fit(self, data, seed, at=at)
