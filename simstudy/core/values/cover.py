"""Clusters that may share objects."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from simstudy.core.arrays import Bools, Ints, read_only


@dataclass(frozen=True, eq=False)
class Cover:
    """Overlapping clusters. An object in none is noise, or in the truth an outlier.

    It has no `labels`, even where nothing happens to overlap. Otherwise whether a score applied
    would depend on the result, and its mean would be over the easy data sets only.
    """

    members: Bools
    """A row per object and a column per cluster. Empty clusters are dropped."""
    details: Mapping[str, float] = field(default_factory=dict)
    """What the method optimized, for the `details` table."""

    def __post_init__(self) -> None:
        given = np.asarray(self.members)
        if given.ndim != 2 or not ((given == 0) | (given == 1)).all():
            raise ValueError(
                "a cover needs true or false for each object (a row) and cluster (a column)"
            )
        members = given.astype(bool)
        vars(self).update(members=read_only(members[:, members.any(axis=0)]))

    @property
    def k(self) -> int:
        return self.members.shape[1]

    @property
    def coverage(self) -> float:
        """The share of objects that are in some cluster."""
        return float(self.members.any(axis=1).mean())

    @cached_property
    def label_lists(self) -> Ints:
        """A row per object with its clusters in order, filled up with -1."""
        objects, clusters = np.nonzero(self.members)
        places = np.arange(len(objects)) - np.searchsorted(objects, objects)
        lists = np.full((len(self.members), places.max(initial=0) + 1), -1)
        lists[objects, places] = clusters
        return read_only(lists)

    def require_objects(self, n: int) -> None:
        if len(self.members) != n:
            raise ValueError(f"expected a cover of {n} objects, but got {len(self.members)} rows")

    def subset(self, rows: Ints) -> Cover:
        return Cover(self.members[rows])

    def among(self, n: int, rows: Ints) -> Cover:
        """As these `rows` of n objects, of which the others are in no cluster."""
        members = np.zeros((n, self.k), bool)
        members[rows] = self.members
        return Cover(members)
