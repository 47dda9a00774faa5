"""The splits of a regression tree, which place and predict objects that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simstudy.core.arrays import Floats, Ints, kernel


@kernel
def _descend(
    features: Floats, children: Ints, variables: Ints, thresholds: Floats, ranks: Ints, splits: int
) -> Ints:
    nodes = np.zeros(len(features), np.int64)
    for i in range(len(features)):
        node = 0
        while ranks[node] < splits:
            node = children[node, int(features[i, variables[node]] >= thresholds[node])]
        nodes[i] = node
    return nodes


@dataclass(frozen=True, eq=False)
class Rules:
    """Arrays have a row per node, and the root is node 0.

    The tree with k leaves makes the first k - 1 splits of `order`. Where a method takes `leaves`,
    the default is the size that the fit chose.
    """

    names: Sequence[str]
    """Of the variables."""
    children: Ints
    """The nodes below the threshold, and at or above it; -1 for a leaf."""
    variables: Ints
    thresholds: Floats
    sizes: Ints
    means: Floats
    squares: Floats
    """The response's sum of squares about the node's mean."""
    order: Ints
    leaves: int
    agreements: Floats | None = None
    """How well each variable can stand in for each split, from 0 to 1."""

    @cached_property
    def _ranks(self) -> Ints:
        ranks = np.full(len(self.means), len(self.order))
        ranks[self.order] = np.arange(len(self.order))
        return ranks

    def splits(self, leaves: int | None = None) -> Ints:
        """The nodes that are split."""
        return self.order[: (leaves or self.leaves) - 1]

    def place(self, features: Floats, leaves: int | None = None) -> Ints:
        """The node in which each row ends."""
        rows = np.asarray(features, np.float64)
        if rows.ndim != 2 or rows.shape[1] != len(self.names) or np.isnan(rows).any():
            raise ValueError(f"expected rows of {len(self.names)} numbers")
        splits = len(self.splits(leaves))
        return _descend(rows, self.children, self.variables, self.thresholds, self._ranks, splits)

    def predict(self, features: Floats, leaves: int | None = None) -> Floats:
        return self.means[self.place(features, leaves)]

    def importance(self, leaves: int | None = None, *, surrogates: bool = False) -> Floats:
        """Each variable's share of the fall in the sum of squares; all zero if there is no split.

        With `surrogates`, a variable also gains from each split that it could stand in for.
        """
        nodes = self.splits(leaves)
        if not surrogates:
            credits = self.variables[nodes, None] == np.arange(len(self.names))
        elif self.agreements is None:
            raise ValueError("these rules have no surrogates")
        else:
            credits = self.agreements[nodes]
        gains = self.squares[nodes] - self.squares[self.children[nodes]].sum(axis=1)
        totals = gains @ credits
        return totals / (totals.sum() or 1.0)

    def describe(self, leaves: int | None = None) -> list[str]:
        """A line for each leaf: its conditions, its prediction and its size."""
        conditions: dict[int, list[str]] = {0: []}
        for node in self.splits(leaves):
            above, name = conditions.pop(node), self.names[self.variables[node]]
            for child, sign in zip(self.children[node], ("<", ">=")):
                conditions[child] = [*above, f"{name} {sign} {self.thresholds[node]:.12g}"]
        return [
            f"{' and '.join(path) or 'always'}: {self.means[node]:.6g} (n = {self.sizes[node]})"
            for node, path in sorted(conditions.items())
        ]
