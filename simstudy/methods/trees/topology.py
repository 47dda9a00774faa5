"""An unrooted binary tree in the form that the search works on, and the moves that change it.

Edge e is two arcs, 2e and 2e + 1, so `arc ^ 1` is the way back. An arc stands for the branch behind
its tail. Objectives keep a summary of each branch, made from those of the arc's two inputs, and so
can judge a move without visiting the rest of the tree.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Bools, Floats, Ints, kernel
from simstudy.core.values.tree import Tree


class Arcs(NamedTuple):
    tails: Ints
    """The node that each arc leaves."""
    inputs: Ints
    """The two other arcs that enter the tail; -1 at a leaf."""
    order: Ints
    """Each arc after its inputs. The first half lead toward leaf 0, and the rest away from it."""
    tour: Ints
    """A walk around the tree that takes each arc once."""


@kernel
def _wire(tails: Ints) -> tuple[Ints, Ints, Ints]:
    count = len(tails)
    leaving, degrees = np.empty((count // 2 + 1, 3), np.int64), np.zeros(count // 2 + 1, np.int64)
    for arc in range(count):
        leaving[tails[arc], degrees[tails[arc]]] = arc
        degrees[tails[arc]] += 1
    inputs = np.full((count, 2), -1)
    for node in range(len(degrees)):
        for slot in range(3 if degrees[node] == 3 else 0):
            inputs[leaving[node, slot], 0] = leaving[node, (slot + 1) % 3] ^ 1
            inputs[leaving[node, slot], 1] = leaving[node, (slot + 2) % 3] ^ 1
    order, tour = np.empty(count, np.int64), np.empty(count, np.int64)
    seen = np.zeros(count // 2, np.bool_)
    arc, inward, outward = leaving[0, 0], 0, count // 2
    for step in range(count):
        tour[step] = arc
        if seen[arc >> 1]:
            order[inward] = arc
            inward += 1
        else:
            order[outward] = arc
            outward += 1
        seen[arc >> 1] = True
        arc = (arc if inputs[arc ^ 1, 0] < 0 else inputs[arc ^ 1, 0]) ^ 1
    return inputs, order, tour


@kernel
def _regrafts(inputs: Ints, radius: int) -> tuple[Ints, Bools]:
    moves, distinct = [], []
    for pruned in range(len(inputs)):
        for way in range(2 if inputs[pruned ^ 1, 0] >= 0 else 0):
            behind, ahead = inputs[pruned ^ 1, way], inputs[pruned ^ 1, 1 - way]
            waiting = [(ahead, ahead, 0)]
            while waiting:
                target, side, depth = waiting.pop()
                if depth > 0:
                    moves.append((pruned, behind, ahead, side, target, depth))
                    # Any of the four branches around an edge can make the same interchange.
                    distinct.append(depth > 1 or pruned < min(behind, side, target))
                if depth < radius and inputs[target, 0] >= 0:
                    waiting.append((inputs[target, 0], inputs[target, 1], depth + 1))
                    waiting.append((inputs[target, 1], inputs[target, 0], depth + 1))
    table = np.empty((len(moves), 6), np.int64)
    for row, move in enumerate(moves):
        for column in range(6):
            table[row, column] = move[column]
    return table, np.array(distinct)


@dataclass(frozen=True, eq=False)
class Topology:
    """The leaves are the first nodes. A rooted tree has one more leaf, which marks its root."""

    tails: Ints
    lengths: Floats
    """One per edge."""

    @property
    def leaves(self) -> int:
        return (len(self.lengths) + 3) // 2

    @cached_property
    def arcs(self) -> Arcs:
        return Arcs(self.tails, *_wire(self.tails))

    def regrafts(self, radius: int) -> tuple[Ints, Bools]:
        """The moves of a branch past up to `radius` nodes, and which of them are not repeats.

        A row is (pruned, behind, ahead, side, target, depth). The branch `pruned` leaves the node
        where it met `behind` and `ahead`, travels into `ahead`, passes `depth` nodes, the last of
        them with the branch `side`, and joins the edge of `target`. Rows are depth first: each
        continues the latest row of one less depth. Depth 1 is a nearest-neighbor interchange.
        """
        return _regrafts(self.arcs.inputs, radius)

    def moved(self, move: Ints, graft: Floats | None = None) -> Topology:
        """`graft` gives the new node's distances to the passed node, the target and the branch."""
        pruned, behind, ahead, _, target, _ = move
        tails, lengths = self.tails.copy(), self.lengths.copy()
        tails[behind ^ 1] = self.tails[ahead]
        tails[ahead], tails[target ^ 1] = self.tails[target ^ 1], self.tails[pruned ^ 1]
        lengths[behind >> 1] += lengths[ahead >> 1]
        lengths[ahead >> 1] = lengths[target >> 1] = lengths[target >> 1] / 2
        if graft is not None:
            lengths[[ahead >> 1, target >> 1, pruned >> 1]] = graft
        return Topology(tails, lengths)

    @classmethod
    def from_insertions(cls, objects: Ints, edges: Sequence[int] | Ints) -> Topology:
        """Join the first two objects, then put each further one on the given edge."""
        tails = [objects[0], objects[1]]
        for node, (leaf, edge) in enumerate(zip(objects[2:], edges), len(objects)):
            tails += [node, tails[2 * edge + 1], leaf, node]
            tails[2 * edge + 1] = node
        return cls(np.array(tails, np.int64), np.ones(len(tails) // 2))

    @classmethod
    def from_tree(cls, tree: Tree, *, rooted: bool = False) -> Topology:
        """A node with more than three edges is resolved by edges of length 0."""
        edges: list[tuple[int, int, float]] = []
        free = tree.n + rooted
        tops: dict[int, tuple[int, float]] = {}
        for node in reversed(tree.top_down):
            branches = [tops[child] for child in tree.children[node]]
            branches += [(node, 0.0)] * (node < tree.n)
            top, length = branches[0]
            for other, other_length in branches[1:]:
                edges += [(top, free, length), (other, free, other_length)]
                top, length, free = free, 0.0, free + 1
            tops[node] = (top, length + tree.lengths[node])
        if rooted:
            edges.append((free - 1, tree.n, 0.0))
        else:
            (first, _, one), (second, _, two) = edges[-2:]
            edges[-2:] = [(first, second, one + two)]
        table = np.array(edges)
        return cls(table[:, :2].astype(np.int64).ravel(), table[:, 2].copy())

    def _away_from(self, arc: int) -> list[int]:
        """This arc and all that feed it, nearest first."""
        found, inputs = [arc], self.arcs.inputs.tolist()
        for earlier in found:
            if inputs[earlier][0] >= 0:
                found.extend(inputs[earlier])
        return found

    def rooted_at_marker(self) -> Tree:
        n = self.leaves - 1
        from_marker = int((self.tails == n).argmax())
        arcs = np.array(self._away_from(from_marker ^ 1)[1:])
        nodes = self.tails - (self.tails > n)
        parents, lengths = np.full(2 * n - 1, -1), np.zeros(2 * n - 1)
        parents[nodes[arcs]], lengths[nodes[arcs]] = nodes[arcs ^ 1], self.lengths[arcs >> 1]
        return Tree.from_parents(n, parents, lengths)

    def rooted_at_midpoint(self) -> Tree:
        """The root goes where the farthest leaf is nearest: halfway along the longest path."""
        spans = np.maximum(self.lengths, 0).repeat(2)
        reach = np.zeros(len(self.tails))
        for arc in self.arcs.order:
            first, second = self.arcs.inputs[arc]
            if first >= 0:
                reach[arc] = max(reach[first] + spans[first], reach[second] + spans[second])
        offsets = np.clip((reach[1::2] - reach[::2] + spans[::2]) / 2, 0, spans[::2])
        edge = int(np.maximum(reach[::2] + offsets, reach[1::2] + spans[::2] - offsets).argmin())

        root = len(self.lengths) + 1
        arcs = np.array(self._away_from(2 * edge) + self._away_from(2 * edge + 1))
        parents, lengths = np.full(root + 1, -1), np.zeros(root + 1)
        parents[self.tails[arcs]] = self.tails[arcs ^ 1]
        lengths[self.tails[arcs]] = self.lengths[arcs >> 1]
        ends = self.tails[2 * edge : 2 * edge + 2]
        parents[ends], lengths[ends] = root, (offsets[edge], self.lengths[edge] - offsets[edge])
        return Tree.from_parents(self.leaves, parents, lengths)
