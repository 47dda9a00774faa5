"""Agglomerative hierarchies, all on one recurrence in the manner of Lance and Williams."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import ClassVar

import numpy as np
from pydantic import Field

from simstudy.core import lanes
from simstudy.core.arrays import Floats, Ints, kernel
from simstudy.core.lanes import WIDTH, Lanes, at, load, store
from simstudy.core.seeding import Seed
from simstudy.core.values.data import MOST_OBJECTS_WITH_DISTANCES, Data
from simstudy.core.values.fit import Detail, Fit
from simstudy.core.values.tree import Tree
from simstudy.methods.base import Hierarchy
from simstudy.methods.hierarchical.from_features import single_from_features, ward_from_features
from simstudy.numerics.ties import round_to_key

SINGLE, COMPLETE, AVERAGE, FLEXIBLE, CENTROID, MEDIAN, WARD = range(7)
WITHIN_AVERAGE, WITHIN_SS, WITHIN_MEAN_SS = range(7, 10)


@kernel
def _divisor(rule: int, size: Lanes) -> Lanes:
    """What a cluster's sum over pairs is divided by, for the rules that judge the union."""
    if rule == WITHIN_AVERAGE:
        return size * (size - 1) / 2
    return size if rule == WITHIN_SS else size * size


@kernel
def _to_union(
    rule: int, beta: float, to_a: Lanes, to_b: Lanes, between: float, na: float, nb: float,
    nh: Lanes, pair_sums: Lanes,
) -> Lanes:  # fmt: skip
    """The dissimilarities from the union of a and b to clusters of sizes `nh`.

    `pair_sums` are those within a, within b and within each of these, added up.
    """
    if rule == SINGLE:
        return lanes.least(to_a, to_b)
    if rule == COMPLETE:
        return lanes.largest(to_a, to_b)
    if rule == AVERAGE:
        return (na * to_a + nb * to_b) / (na + nb)
    if rule == WARD:
        return ((na + nh) * to_a + (nb + nh) * to_b - nh * between) / (na + nb + nh)
    if rule == FLEXIBLE:
        return (1 - beta) / 2 * (to_a + to_b) + beta * between
    if rule == CENTROID:
        return (na * to_a + nb * to_b - na * nb / (na + nb) * between) / (na + nb)
    if rule == MEDIAN:
        return (to_a + to_b) / 2 - between / 4
    union = between * _divisor(rule, na + nb)
    with_both = to_a * _divisor(rule, na + nh) + to_b * _divisor(rule, nb + nh)
    return (union + with_both - pair_sums) / _divisor(rule, na + nb + nh)


@kernel
def _first_least(
    values: Floats, offset: int, start: int, n: int, gone: Floats
) -> tuple[int, float]:
    """Return the first j from `start` with the least key of `values[offset + j]`, and that key.

    `gone[j]` is infinite for those to pass over.
    """
    least, where = lanes.full(np.inf), lanes.full(-1)
    for first in range(start, n, WIDTH):
        own = round_to_key(load(values, offset + first)) + load(gone, first)
        where, least = lanes.if_less(own, least, first, where), lanes.least(least, own)
    value = lanes.minimum(least)
    place = lanes.minimum(lanes.if_less(value, least, n, where + lanes.counting(0)))
    return int(place), value


@kernel
def _agglomerate(
    n: int, table: Floats, rule: int, beta: float, squared: bool
) -> tuple[Ints, Floats]:
    """Merge the closest pair n - 1 times; among equals, the pair with the earliest cluster.

    Dissimilarities are compared by their keys, so that rounding does not separate equals. Each
    cluster keeps a lower bound on its dissimilarity to the later ones, and is searched again only
    when that bound comes first. This allows inversions and takes about n^2 steps. `table` has a
    spare lane at its end.
    """
    # The pair i < j is at table[offsets[i] + j].
    offsets, nearest = np.empty(n, np.int64), np.empty(n, np.int64)
    live, nodes, room = np.empty(n, np.int64), np.empty(n, np.int64), np.zeros((8, n + WIDTH))
    gone, bounds, sizes, pair_sums = room[0], room[1], room[2], room[3]
    to_a, to_b, their_sizes, their_sums = room[4], room[5], room[6], room[7]
    gone[n:], sizes[:] = np.inf, 1.0
    per_pair = 1 / _divisor(rule, 2.0) if rule >= WITHIN_AVERAGE else 1.0
    for first in range(0, len(table) - WIDTH if squared or per_pair != 1 else 0, WIDTH):
        own = load(table, first)
        store((own * own if squared else own) * per_pair, table, first)
    for i in range(n):
        offsets[i], live[i], nodes[i] = i * (2 * n - i - 3) // 2 - 1, i, i
        nearest[i], bounds[i] = _first_least(table, offsets[i], i + 1, n, gone)

    children, heights = np.empty((n - 1, 2), np.int64), np.empty(n - 1)
    for merge in range(n - 1):
        while True:
            a, key = _first_least(bounds, 0, live[merge], n, gone)
            if not key < np.inf:
                raise OverflowError("the dissimilarities are too large to merge")
            b = nearest[a]
            least = table[offsets[a] + b]
            if gone[b] == 0 and round_to_key(least) == key:
                break
            nearest[a], bounds[a] = _first_least(table, offsets[a], a + 1, n, gone)
        children[merge, 0], children[merge, 1], heights[merge] = nodes[a], nodes[b], least
        if merge > 0 and round_to_key(heights[merge - 1]) == key:
            heights[merge] = max(least, heights[merge - 1])  # A tie is no inversion.
        na, nb, sums, gone[a] = sizes[a], sizes[b], pair_sums[a] + pair_sums[b], np.inf

        # `live[merge + 1 :]` loses `a`. Those before b are in its column, and are gathered.
        earlier, h = 0, live[merge]
        while h != a:
            offset, x = offsets[np.uint64(h)], np.uint64(earlier)
            to_a[x], to_b[x], earlier = at(table, offset + a), at(table, offset + b), earlier + 1
            live[np.uint64(merge + earlier)], h = h, live[np.uint64(merge + earlier)]
        others, of_a = live[merge + 1 :], offsets[a]
        while others[np.uint64(earlier)] != b:
            h, x, earlier = others[np.uint64(earlier)], np.uint64(earlier), earlier + 1
            to_a[x], to_b[x] = at(table, of_a + h), at(table, offsets[np.uint64(h)] + b)
        for i in range(earlier if rule >= WARD else 0):
            their_sizes[i], their_sums[i] = at(sizes, others[i]), at(pair_sums, others[i])
        for first in range(b + 1, n, WIDTH):
            from_a, from_b = load(table, offsets[a] + first), load(table, offsets[b] + first)
            nh, all_sums = load(sizes, first), sums + load(pair_sums, first)
            united = _to_union(rule, beta, from_a, from_b, least, na, nb, nh, all_sums)
            store(
                lanes.if_less(lanes.counting(first), n, united, from_b), table, offsets[b] + first
            )
        for first in range(0, earlier, WIDTH):
            from_a, from_b = load(to_a, first), load(to_b, first)
            nh, all_sums = load(their_sizes, first), sums + load(their_sums, first)
            store(_to_union(rule, beta, from_a, from_b, least, na, nb, nh, all_sums), to_b, first)
        for i in range(earlier):
            other = np.uint64(others[i])
            table[np.uint64(offsets[other] + b)] = to_b[i]
            key = round_to_key(to_b[i])
            if key < bounds[other]:
                nearest[other], bounds[other] = b, key
        nearest[b], bounds[b] = _first_least(table, offsets[b], b + 1, n, gone)
        nodes[b], sizes[b] = n + merge, na + nb
        if rule >= WITHIN_AVERAGE:
            pair_sums[b] = least * _divisor(rule, na + nb)
    return children, heights


def linkage(data: Data, rule: int, *, beta: float = 0.0, squared: bool = False) -> Tree:
    """The dendrogram under a rule. Heights worked on squares are reported as square roots."""
    if data.spares_matrix and (rule, squared) in ((SINGLE, False), (WARD, True)):
        tree, has_ties = (single_from_features if rule == SINGLE else ward_from_features)(data)
        # Only the table settles ties by its own rule, so it does where there is room for it.
        if not has_ties or data.n > MOST_OBJECTS_WITH_DISTANCES:
            return tree
    children, heights = _agglomerate(data.n, data.pair_distances(WIDTH), rule, beta, squared)
    return Tree.from_merges(children, np.sqrt(np.maximum(heights, 0)) if squared else heights)


class Linkage(Hierarchy):
    rule: ClassVar[int]
    on_squares: ClassVar[bool] = False

    def dendrogram(self, data: Data, seed: Seed) -> Tree:
        return linkage(data, self.rule, squared=self.on_squares)


class Single(Linkage):
    """Merge the two clusters whose nearest members are closest.

    On features it needs no matrix of distances, and so has no limit on the objects.
    """

    rule = SINGLE
    citation = "Sneath 1957"


class Complete(Linkage):
    """Merge the two clusters whose farthest members are closest."""

    rule = COMPLETE
    citation = "Sørensen 1948"


class Average(Linkage):
    """Merge the two clusters with the least mean dissimilarity between them (UPGMA)."""

    rule = AVERAGE
    citation = "Sokal and Michener 1958"


class Weighted(Linkage):
    """Average linkage in which the two parts of a cluster count equally (WPGMA)."""

    rule = FLEXIBLE
    citation = "McQuitty 1966"


class Centroid(Linkage):
    """Merge the two clusters whose centroids are closest (UPGMC)."""

    rule = CENTROID
    citation = "Sokal and Michener 1958"

    squared: bool = True
    """Update squared dissimilarities, as the geometry requires."""

    def dendrogram(self, data: Data, seed: Seed) -> Tree:
        return linkage(data, self.rule, squared=self.squared)


class Median(Centroid):
    """Centroid linkage in which the two parts of a cluster count equally (WPGMC)."""

    rule = MEDIAN
    citation = "Gower 1967"


def _wards_traces(tree: Tree, ks: Sequence[int]) -> Floats:
    """Each merge adds half of its squared height to the trace of W."""
    doubled = np.zeros(tree.n)
    np.square(tree.heights[::-1]).cumsum(out=doubled[1:])
    return doubled[[tree.n - k for k in ks]] / 2


class Ward(Linkage):
    """Merge the two clusters whose union raises the within-cluster sum of squares least.

    On features it needs no matrix of distances, and so has no limit on the objects.
    """

    rule = WARD
    on_squares = True
    citation = "Ward 1963"

    def details(self, fit: Fit, ks: Sequence[int]) -> Iterator[Detail]:
        yield from super().details(fit, ks)
        for k, within in zip(ks, _wards_traces(fit.tree, ks).tolist()):
            yield k, "within_ss", within

    def _traces_by_heights(
        self, data: Data, tree: Tree
    ) -> Callable[[Sequence[int]], Floats] | None:
        # A subclass's own heights need not be sums of squares of these features.
        is_exact = data.has_features and type(self).dendrogram is Linkage.dendrogram
        return partial(_wards_traces, tree) if is_exact else None


class Flexible(Hierarchy):
    """The beta-flexible linkage."""

    citation = "Lance and Williams 1967"

    beta: float = Field(default=-0.25, ge=-1, lt=1)
    """More negative values make more compact clusters; 0 is `weighted`."""

    def dendrogram(self, data: Data, seed: Seed) -> Tree:
        return linkage(data, FLEXIBLE, beta=self.beta)


class WithinAverage(Linkage):
    """Merge the two clusters whose union has the least mean dissimilarity within it."""

    rule = WITHIN_AVERAGE
    citation = "Anderberg 1973"


class WithinSs(Linkage):
    """Merge the two clusters whose union has the least sum of squares."""

    rule = WITHIN_SS
    on_squares = True
    citation = "Anderberg 1973"


class WithinMeanSs(Linkage):
    """Merge the two clusters whose union has the least sum of squares per object."""

    rule = WITHIN_MEAN_SS
    on_squares = True
    citation = "Anderberg 1973"
