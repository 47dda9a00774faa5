"""A tree over the objects: its cuts, its paths, and the formats that others read."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from simstudy.core.arrays import Floats, Ints, inner_kernel, kernel, read_only
from simstudy.core.errors import NotApplicable


@inner_kernel
def _piece_of(start: int, parents: Ints, pieces: Ints) -> int:
    """That of the nearest node above which has one, or else 0. The nodes between are given it."""
    top = start
    while pieces[top] < 0 and parents[top] >= 0:
        top = parents[top]
    piece = max(pieces[top], 0)
    while start != top:
        pieces[start], start = piece, parents[start]
    return int(piece)


@kernel
def _cut(parents: Ints, cut_order: Ints, n: int, ks: Ints) -> Ints:
    """The tree is cut once, at the largest k. Its pieces form a small tree, cut for each k."""
    most, labels = max(ks), np.empty((len(ks), n), np.int64)
    pieces, finest = np.full(len(parents), -1), np.empty(n, np.uint64)
    above, joined = np.full(most, -1), np.empty(most, np.int64)
    for piece in range(1, most):
        pieces[cut_order[piece - 1]] = piece
    for i in range(n):
        finest[i] = _piece_of(i, parents, pieces)
    for piece in range(1, most):
        above[piece] = _piece_of(parents[cut_order[piece - 1]], parents, pieces)
    for row in range(len(ks)):
        for piece in range(most):
            joined[piece] = piece if piece < ks[row] else -1
        for piece in range(ks[row], most):
            _piece_of(piece, above, joined)
        for i in range(n):
            labels[row, i] = joined[finest[i]]
    return labels


@kernel
def _joined(children: Ints, heights: Floats) -> tuple[bool, Ints, Floats, Ints, Floats]:
    """Whether the merges are sound; and the parents, lengths, cut order and heights of the cuts."""
    n, is_sound = len(heights) + 1, True
    parents, lengths = np.full(2 * n - 1, -1), np.zeros(2 * n - 1)
    order, cuts = np.empty(n - 1, np.int64), np.empty(n - 1)
    for merge in range(n - 1):
        order[n - 2 - merge], cuts[n - 2 - merge] = children[merge, 0], heights[merge]
        for side in range(2):
            child = children[merge, side]
            is_sound = is_sound and 0 <= child < n + merge and parents[child] < 0
            if is_sound:
                # A path climbs to the merge and comes down again, so each way is half its height.
                below = 0.5 * heights[child - n] if child >= n else 0.0
                parents[child], lengths[child] = n + merge, 0.5 * heights[merge] - below
    return is_sound, parents, lengths, order, cuts


@kernel
def _path_lengths(parents: Ints, lengths: Floats, top_down: Ints, n: int) -> Floats:
    paths = np.empty((n, n))
    away = np.empty(len(parents))
    is_above = np.full(len(parents), -1)
    for start in range(n):
        node, away[start], is_above[start] = start, 0.0, start
        while parents[node] >= 0:
            away[parents[node]] = away[node] + lengths[node]
            node = parents[node]
            is_above[node] = start
        for node in top_down:
            if is_above[node] != start:
                away[node] = away[parents[node]] + lengths[node]
        for other in range(start + 1):
            paths[start, other] = paths[other, start] = away[other]
    return paths


def _widest_gaps(tree: Tree) -> tuple[Ints, Floats]:
    """Each node goes with its nearest object. Returns the other edges, by the path across each."""
    n, parents, top_down = tree.n, tree.parents, tree.top_down
    above, edges = parents.tolist(), np.maximum(tree.lengths, 0).tolist()
    away = [0.0] * n + [np.inf] * (len(parents) - n)
    toward = [-1] * len(parents)
    upward = [(node, above[node], node) for node in top_down[:0:-1]]
    for source, target, edge in upward + [(up, node, node) for node, up, _ in upward[::-1]]:
        if away[source] + edges[edge] < away[target]:
            away[target], toward[target] = away[source] + edges[edge], edge
    cuts = [node for node in top_down[1:] if node not in (toward[node], toward[above[node]])]
    gaps = np.array([away[node] + edges[node] + away[above[node]] for node in cuts])
    order = np.argsort(-gaps, kind="stable")
    return np.array(cuts, np.int64)[order], gaps[order]


def _quoted(name: str) -> str:
    return name if re.fullmatch(r"[^\s()\[\]':;,]+", name) else "'" + name.replace("'", "''") + "'"


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes 0 to n - 1 are the objects. The root's parent is -1.

    Removing the edges above the first k - 1 nodes of `cut_order` leaves k clusters. Cutting by
    order, not by height, keeps that true under ties and inversions.
    """

    n: int
    parents: Ints
    lengths: Floats
    """The length of the edge above each node. A path's length is the tree's dissimilarity."""
    cut_order: Ints
    heights: Floats
    """The height of each cut: `heights[k - 1]` is where k + 1 clusters merge into k."""
    has_lengths: bool = True
    """False for a bare topology, whose edges all have length 1."""
    is_cut_by_paths: bool = False
    """Whether the cuts come from the path lengths, and so need not follow the branching."""
    is_dendrogram: bool = False
    """Whether it was built by merges at given heights."""

    def __post_init__(self) -> None:
        for array in (self.parents, self.lengths, self.cut_order, self.heights):
            read_only(array)

    @classmethod
    def from_merges(cls, children: Ints, heights: Floats) -> Tree:
        """A dendrogram whose merge i joins the two nodes `children[i]` into node n + i."""
        children, heights = np.array(children, np.int64, order="C"), np.array(heights, np.float64)
        if children.shape != (len(heights), 2) or not (parts := _joined(children, heights))[0]:
            raise ValueError("each merge must join two earlier nodes, and have a height")
        return cls(len(heights) + 1, *parts[1:], is_dendrogram=True)

    @classmethod
    def from_parents(cls, n: int, parents: Ints, lengths: Floats) -> Tree:
        """A tree that is cut as single linkage would cut its path lengths.

        With a clock those are the cuts of a dendrogram. Without one they ignore the root, which is
        often arbitrary and may lie inside a cluster.
        """
        parents, lengths = np.array(parents, np.int64), np.where(parents < 0, 0.0, lengths)
        uncut = cls(n, parents, lengths, np.empty(0, np.int64), np.empty(0))
        return cls(n, parents, lengths, *_widest_gaps(uncut), is_cut_by_paths=True)

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.parents]
        for node, parent in enumerate(self.parents.tolist()):
            if parent >= 0:
                children[parent].append(node)
        return children

    @cached_property
    def top_down(self) -> list[int]:
        """The nodes, each followed at once by all those below it."""
        order, waiting = [], [int(self.parents.argmin())]
        while waiting:
            order.append(waiting.pop())
            waiting += reversed(self.children[order[-1]])
        return order

    def cut(self, ks: Sequence[int]) -> Ints:
        """A row of labels for each k."""
        if min(ks) < 1 or max(ks) > len(self.cut_order) + 1:
            raise ValueError(f"this tree can be cut into 1 to {len(self.cut_order) + 1} clusters")
        return _cut(self.parents, self.cut_order, self.n, np.array(ks, np.int64))

    def path_lengths(self) -> Floats:
        """The square matrix of distances between the objects along the tree."""
        if not self.has_lengths:
            raise NotApplicable("needs edge lengths, and the tree has none")
        return _path_lengths(self.parents, self.lengths, np.array(self.top_down), self.n)

    def splits(self, *, rooted: bool = False, longer_than: float | None = None) -> set[int]:
        """The groups that inner edges set apart, each as a number with bit i for object i.

        Without a root, a split goes by its side that lacks object 0, and the root's two edges are
        one. A bare topology has no short edges.
        """
        below = [1 << node if node < self.n else 0 for node in range(len(self.parents))]
        for node in self.top_down[:0:-1]:
            below[self.parents[node]] |= below[node]
        everyone = (1 << self.n) - 1
        spans: dict[int, float] = defaultdict(float)
        for group, length in zip(below, self.lengths.tolist()):
            spans[group ^ everyone if group & 1 and not rooted else group] += length
        floor = longer_than if self.has_lengths and longer_than is not None else -np.inf
        largest = self.n - 2 + rooted
        return {s for s, span in spans.items() if 1 < s.bit_count() <= largest and span > floor}

    def subset(self, rows: Ints) -> Tree:
        """The tree that joins some of the objects, numbered as in `rows`, by the same paths."""
        numbers = {row: number for number, row in enumerate(rows.tolist())}
        parents, lengths = [-1] * len(rows), [0.0] * len(rows)
        tops: dict[int, int] = {}
        for node in reversed(self.top_down):
            branches = [tops[child] for child in self.children[node] if child in tops]
            if node in numbers or len(branches) > 1:
                tops[node] = numbers.get(node, len(parents))
                if node not in numbers:
                    parents.append(-1)
                    lengths.append(0.0)
                for branch in branches:
                    parents[branch] = tops[node]
            elif branches:
                tops[node] = branches[0]
            else:
                continue
            lengths[tops[node]] += self.lengths[node]
        tree = Tree.from_parents(len(rows), np.array(parents), np.array(lengths))
        return replace(tree, has_lengths=self.has_lengths)

    def to_newick(self, names: Sequence[str] | None = None) -> str:
        """An object at an inner node, as in a spanning tree, becomes a leaf at distance 0."""
        labels = [str(i + 1) for i in range(self.n)] if names is None else list(map(_quoted, names))
        if len(labels) != self.n:
            raise ValueError(f"expected {self.n} names, one per object, but got {len(labels)}")

        def edge(length: float) -> str:
            return f":{float(length)!r}" if self.has_lengths else ""

        # Libraries write by recursion, which a chained dendrogram is too deep for.
        texts: dict[int, str] = {}
        for node in reversed(self.top_down):
            parts = [texts.pop(child) + edge(self.lengths[child]) for child in self.children[node]]
            if node < self.n and parts:
                parts.insert(0, labels[node] + edge(0))
            texts[node] = f"({','.join(parts)})" if parts else labels[node]
        return texts[self.top_down[0]] + ";"

    def _merge_heights(self) -> dict[int, float]:
        """The edges that join two clusters, from the first merge to the last."""
        if not self.is_cut_by_paths:
            return dict(zip(self.cut_order[::-1].tolist(), self.heights[::-1].tolist()))
        reach, width = np.zeros((2, len(self.parents)))
        for node in self.top_down[:0:-1]:
            parent, down = self.parents[node], reach[node] + max(self.lengths[node], 0)
            width[parent] = max(width[parent], width[node], reach[parent] + down)
            reach[parent] = max(reach[parent], down)
        # A free node's first child is no merge: it stands for the node until the next one comes.
        edges = [child for up in self.top_down for child in self.children[up][up >= self.n :]]
        merges = [(edge, float(width[self.parents[edge]])) for edge in reversed(edges)]
        return dict(sorted(merges, key=lambda merge: merge[1]))

    def to_linkage(self) -> Floats:
        """SciPy's linkage matrix. It keeps the branching, and a spanning tree gives its cuts.

        A tree without a clock has no heights, so each branch merges at its longest path.
        """
        heights = self._merge_heights()
        uncut = {node: 0.0 for node in self.top_down[1:] if node not in heights}
        leaders = list(range(len(self.parents)))
        clusters = {i: (i, 1) for i in range(self.n)}

        def leader(node: int) -> int:
            while leaders[node] != node:
                leaders[node] = leaders[leaders[node]]
                node = leaders[node]
            return node

        rows: list[tuple[int, int, float, int]] = []
        for node, height in (uncut | heights).items():
            lower, upper = leader(node), leader(int(self.parents[node]))
            leaders[lower] = upper
            if lower in clusters and upper in clusters:
                (a, size_a), (b, size_b) = sorted([clusters[lower], clusters[upper]])
                clusters[upper] = (self.n + len(rows), size_a + size_b)
                rows.append((a, b, height, size_a + size_b))
            elif lower in clusters:
                clusters[upper] = clusters[lower]
        return np.array(rows, np.float64).reshape(-1, 4)
