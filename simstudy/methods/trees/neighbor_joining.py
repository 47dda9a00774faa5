"""Neighbor joining, which is also where the searches start."""

from typing import Literal

import numpy as np

from simstudy.core.arrays import Floats, Ints, kernel
from simstudy.core.seeding import Seed
from simstudy.core.values.data import Data
from simstudy.core.values.tree import Tree
from simstudy.methods.trees.least_squares import residual_ss
from simstudy.methods.trees.search import TreeMethod, require_three_objects
from simstudy.methods.trees.topology import Topology


@kernel
def _join(table: Floats) -> tuple[Ints, Floats]:
    """Overwrites the table. The clusters still to join are its first rows."""
    n = len(table)
    ends, lengths = np.empty((2 * n - 3, 2), np.int64), np.empty(2 * n - 3)
    nodes, totals = np.arange(n), np.empty(n)
    for step in range(n - 2):
        count = n - step
        for i in range(count):
            totals[i] = table[i, :count].sum() / (count - 2)
        # The last joins always tie, and rounding must not be what decides them.
        a, b, least, margin = 0, 1, np.inf, 1e-13 * np.abs(totals[:count]).max()
        for j in range(count):
            for i in range(j):
                value = table[j, i] - totals[i] - totals[j]
                if value < least - margin:
                    a, b, least = i, j, value
        between, edge = table[a, b], 2 * step
        ends[edge, 0], ends[edge + 1, 0] = nodes[a], nodes[b]
        ends[edge, 1] = ends[edge + 1, 1] = n + step
        lengths[edge] = (between + totals[a] - totals[b]) / 2
        lengths[edge + 1] = between - lengths[edge]
        for i in range(count):
            table[a, i] = table[i, a] = (table[a, i] + table[b, i] - between) / 2
        table[a, a] = 0.0
        for i in range(count):
            table[b, i] = table[i, b] = table[count - 1, i]
        table[b, b] = 0.0
        nodes[a], nodes[b] = n + step, nodes[count - 1]
    ends[-1, 0], ends[-1, 1], lengths[-1] = nodes[0], nodes[1], table[0, 1]
    return ends.ravel(), lengths


def join_neighbors(distances: Floats) -> Topology:
    return Topology(*_join(distances.copy()))


class NeighborJoining(TreeMethod):
    """Join the pair that shortens the tree most, n - 2 times. Exact for an additive metric."""

    citation = "Saitou and Nei 1987"

    negative_lengths: Literal["keep", "zero"] = "keep"
    """What to do with an edge whose estimated length is below zero."""

    def build(self, data: Data, seed: Seed) -> tuple[Tree, dict[str, float]]:
        require_three_objects(data)
        joined = join_neighbors(data.distances)
        if self.negative_lengths == "zero":
            joined = Topology(joined.tails, np.maximum(joined.lengths, 0))
        misfit = residual_ss(joined.arcs, joined.lengths, data.distances)
        details = {"tree_length": joined.lengths.sum(), "residual_ss": misfit}
        return joined.rooted_at_midpoint(), details
