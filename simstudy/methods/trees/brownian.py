"""The likeliest tree when each variable drifts along the edges as a Brownian motion.

A branch is summarized by the estimate of its top node and that estimate's variance. The likelihood
is that of the differences between objects, so the root's place and value do not enter.
"""

import math

import numpy as np

from simstudy.core.arrays import Floats, Ints, Rng, kernel
from simstudy.core.errors import Undefined
from simstudy.core.seeding import Seed
from simstudy.core.values.data import Data
from simstudy.core.values.tree import Tree
from simstudy.methods.trees.neighbor_joining import join_neighbors
from simstudy.methods.trees.search import Candidates, FittedTree, Objective, TreeSearch
from simstudy.methods.trees.topology import Arcs, Topology
from simstudy.numerics.sums import sum_squared_differences

MOST_ROUNDS = 5_000
CONVERGED = 1e-9


@kernel
def _pool(a: Floats, of_a: float, b: Floats, of_b: float, pooled: Floats) -> float:
    """Weigh two estimates by their variances, and return the variance of the result."""
    share = of_a / (of_a + of_b)
    for j in range(len(a)):
        pooled[j] = a[j] + share * (b[j] - a[j])
    return share * of_b


@kernel
def _contrast(square: float, variance: float) -> float:
    """Minus the log density of a difference, per variable."""
    return (math.log(2 * math.pi * variance) + square / variance) / 2


@kernel
def _refresh(arcs: Arcs, arc: int, lengths: Floats, means: Floats, variances: Floats) -> float:
    """Update an inner arc, and return the variance of the difference between its inputs."""
    a, b = arcs.inputs[arc]
    of_a, of_b = variances[a] + lengths[a >> 1], variances[b] + lengths[b >> 1]
    variances[arc] = _pool(means[a], of_a, means[b], of_b, means[arc])
    return of_a + of_b


@kernel
def _summarize(arcs: Arcs, lengths: Floats, points: Floats) -> tuple[float, Floats, Floats]:
    means, variances = np.empty((len(arcs.tails), points.shape[1])), np.zeros(len(arcs.tails))
    cost, half = 0.0, len(lengths)
    for step, arc in enumerate(arcs.order):
        a, b = arcs.inputs[arc]
        if a < 0:
            for j in range(points.shape[1]):
                means[arc, j] = points[arcs.tails[arc], j]
        else:
            variance = _refresh(arcs, arc, lengths, means, variances)
            if step < half:
                cost += _contrast(sum_squared_differences(means[a], means[b]), variance)
    last = arcs.order[half - 1]
    cost += _contrast(
        sum_squared_differences(means[last], means[last ^ 1]), variances[last] + lengths[last >> 1]
    )
    return cost, means, variances


@kernel
def _optimize(
    arcs: Arcs, lengths: Floats, points: Floats, shortest: float, converged: float
) -> float:
    """Give each edge in turn its best length, in place, until the cost stops falling."""
    cost, means, variances = _summarize(arcs, lengths, points)
    for _ in range(MOST_ROUNDS):
        for arc in arcs.tour:
            if arcs.inputs[arc, 0] >= 0:
                _refresh(arcs, arc, lengths, means, variances)
            best = (
                sum_squared_differences(means[arc], means[arc ^ 1])
                - variances[arc]
                - variances[arc ^ 1]
            )
            lengths[arc >> 1] = max(best, shortest)
        before = cost
        cost, means, variances = _summarize(arcs, lengths, points)
        if before - cost < converged:
            break
    return cost


@kernel
def _to_pair(to_a: float, to_b: float, between: float, a: float, b: float) -> tuple[float, float]:
    """The square distance from a third estimate to two pooled ones, and the pool's variance."""
    share = a / (a + b)
    return (1 - share) * to_a + share * to_b - share * (1 - share) * between, share * b


@kernel
def _screen(
    lengths: Floats, means: Floats, variances: Floats, moves: Ints, shortest: float
) -> tuple[Floats, Floats]:
    """The change in cost when only the three edges at the graft are given new lengths."""
    changes, grafts = np.empty(len(moves)), np.empty((len(moves), 3))
    trail, arriving = np.empty_like(means), np.empty(len(means))
    saved = 0.0
    for row in range(len(moves)):
        pruned, behind, ahead, side, target, depth = moves[row]
        if depth == 1:
            across = variances[pruned] + variances[pruned ^ 1] + lengths[pruned >> 1]
            saved = _contrast(sum_squared_differences(means[pruned], means[pruned ^ 1]), across)
            arriving[0] = variances[behind] + lengths[behind >> 1] + lengths[ahead >> 1]
        back = means[behind] if depth == 1 else trail[depth - 1]
        of_side = variances[side] + lengths[side >> 1]
        own = _pool(back, arriving[depth - 1], means[side], of_side, trail[depth])
        arriving[depth] = own + lengths[target >> 1]

        ab, ac = (
            sum_squared_differences(trail[depth], means[target]),
            sum_squared_differences(trail[depth], means[pruned]),
        )
        bc = sum_squared_differences(means[target], means[pruned])
        a, b = own + lengths[target >> 1] / 2, variances[target] + lengths[target >> 1] / 2
        unbroken = _contrast(ab, a + b)
        for _ in range(3):
            square, pooled = _to_pair(ac, bc, ab, a, b)
            c = max(square - pooled, variances[pruned] + shortest)
            square, pooled = _to_pair(ab, ac, bc, b, c)
            a = max(square - pooled, own + shortest)
            square, pooled = _to_pair(ab, bc, ac, a, c)
            b = max(square - pooled, variances[target] + shortest)
        grafted = _contrast(ac, a + c) + _contrast(square, pooled + b)
        changes[row] = grafted - unbroken - saved
        grafts[row] = a - own, b - variances[target], c - variances[pruned]
    return changes, grafts


class Brownian(Objective):
    def __init__(self, data: Data) -> None:
        self.variables = data.dimensions
        # Scaled so that square distances are means over the variables. Only they matter.
        columns = data.columns / math.sqrt(self.variables)
        if self.variables > data.n:
            columns = np.linalg.qr(columns).R
        self.points = np.ascontiguousarray(columns.T)
        self.squares = data.distances**2 / self.variables
        apart = self.squares + np.diag(np.full(data.n, np.inf))
        if not apart.all():
            first, second = (data.names[i] for i in np.argwhere(apart == 0)[0])
            raise Undefined(
                f"objects {first} and {second} are identical, so the likelihood has no maximum"
            )
        self.closest = float(apart.min())
        self.shortest = 1e-12 * self.closest

    def start(self, rng: Rng) -> Topology:
        joined = join_neighbors(self.squares)
        return Topology(joined.tails, np.maximum(joined.lengths, self.closest / 10))

    def fit(self, topology: Topology) -> FittedTree:
        lengths = np.maximum(topology.lengths, self.shortest)
        converged = CONVERGED / self.variables
        cost = _optimize(topology.arcs, lengths, self.points, self.shortest, converged)
        return FittedTree(self.variables * cost, Topology(topology.tails, lengths))

    def screen(self, topology: Topology, moves: Ints) -> Candidates:
        _, means, variances = _summarize(topology.arcs, topology.lengths, self.points)
        changes, grafts = _screen(topology.lengths, means, variances, moves, self.shortest)
        return Candidates(self.variables * changes, grafts)


class GaussianTree(TreeSearch):
    """The likeliest tree if every variable drifts along it independently and at the same rate.

    An edge's length is the variance that it adds. The search starts from neighbor joining on the
    mean squared differences.
    """

    citation = "Edwards and Cavalli-Sforza 1964; Felsenstein 1973"

    def build(self, data: Data, seed: Seed) -> tuple[Tree, dict[str, float]]:
        cost, topology = self.best_tree(Brownian(data), seed.rng())
        return topology.rooted_at_midpoint(), {"log_likelihood": -cost}
