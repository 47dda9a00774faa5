"""Agreement between a fitted tree and the true one."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from pydantic import NonNegativeFloat

from simstudy.core.arrays import Rng
from simstudy.core.errors import NotApplicable, Undefined
from simstudy.core.roles import Method, Range, Scored
from simstudy.core.seeding import Seed
from simstudy.core.values.fit import Fit
from simstudy.core.values.sample import Sample
from simstudy.core.values.tree import Tree
from simstudy.scores.base import FitScore

NO_K = [-1]


class TreeScore(FitScore):
    against: Method | None = None
    """A method whose tree of the same data stands in for the true one, to measure agreement."""

    @classmethod
    def measures_merit(cls, values: dict[str, Any]) -> bool:
        return values.get("against") is None

    @abstractmethod
    def compare(self, true: Tree, found: Tree) -> float: ...

    def score(self, sample: Sample, fit: Fit, ks: Sequence[int], rng: Rng) -> Iterator[Scored]:
        found, standard = fit.tree, sample.tree
        if self.against is not None:
            standard = self.against.fit(sample.data, Seed(str(rng.integers(2**62)))).tree
        if standard is None:
            raise NotApplicable("needs a true tree")
        yield Scored("tree", NO_K, [self.compare(standard, found)])


class SplitScore(TreeScore):
    rooted: bool = False
    """Compare the groups below the nodes, so that the place of the root counts too."""

    collapse: NonNegativeFloat | None = None
    """Edges of this length or less count as absent, in both trees. By default every edge counts."""

    def splits(self, tree: Tree) -> set[int]:
        if tree.n < 4 - self.rooted:
            raise Undefined(f"all trees of {tree.n} objects have the same shape")
        if self.rooted and tree.top_down[0] < tree.n:
            raise NotApplicable("needs a root, and a spanning tree has none")
        return tree.splits(rooted=self.rooted, longer_than=self.collapse)


class RobinsonFoulds(SplitScore):
    """The splits that are in only one of the two trees: 0 if the shapes are the same."""

    citation = "Robinson and Foulds 1981"
    larger_is_better = False

    normalized: bool = False
    """Divide by the most that two binary trees can differ: 2(n - 3), or 2(n - 2) if rooted."""

    @classmethod
    def range_for(cls, values: dict[str, Any]) -> Range:
        return 0, 1 if values["normalized"] else None

    @classmethod
    def get_failure_value(cls, values: dict[str, Any]) -> float | None:
        return 1 if values["normalized"] else None

    def compare(self, true: Tree, found: Tree) -> float:
        count = len(self.splits(true) ^ self.splits(found))
        return count / (2 * (true.n - 3 + self.rooted)) if self.normalized else count


class ExactRecovery(SplitScore):
    """1 if the tree has the true shape and 0 if not, so that its mean is the chance of that."""

    value_range = (0, 1)
    failure_value = 0

    def compare(self, true: Tree, found: Tree) -> float:
        return float(self.splits(true) == self.splits(found))


class PathCorrelation(TreeScore):
    """The correlation, over the pairs of objects, of the path lengths in the two trees."""

    value_range = (-1, 1)
    failure_value = 0

    def compare(self, true: Tree, found: Tree) -> float:
        pairs = np.tri(true.n, k=-1, dtype=bool)
        paths = {"true": true.path_lengths()[pairs], "fitted": found.path_lengths()[pairs]}
        for which, lengths in paths.items():
            if not len(lengths) or np.ptp(lengths) <= 1e-12 * np.abs(lengths).max():
                raise Undefined(f"all paths in the {which} tree have the same length")
        return float(np.corrcoef([v / np.abs(v).max() for v in paths.values()])[0, 1])
