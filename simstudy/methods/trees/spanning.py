"""The minimum spanning tree as a method."""

import numpy as np

from simstudy.core.seeding import Seed
from simstudy.core.values.data import Data
from simstudy.core.values.tree import Tree
from simstudy.methods.trees.search import TreeMethod
from simstudy.numerics.spanning import shortest_links
from simstudy.numerics.ties import argsort_with_ties


class MinimumSpanningTree(TreeMethod):
    """The shortest tree whose nodes are the objects. Its cuts are those of single linkage.

    On features it forms no distance matrix, and needs memory only in proportion to n.
    """

    citation = "Prim 1957"

    def build(self, data: Data, seed: Seed) -> tuple[Tree, dict[str, float]]:
        ends, links = shortest_links(data)
        parents, lengths = np.full(data.n, -1), np.zeros(data.n)
        parents[ends[:, 0]], lengths[ends[:, 0]] = ends[:, 1], links
        longest_first = 1 + argsort_with_ties(-lengths[1:])
        tree = Tree(data.n, parents, lengths, longest_first, lengths[longest_first])
        return tree, {"tree_length": lengths.sum()}
