"""Least-squares lengths on a given topology, with or without a clock.

All that matters of the data is each edge's total: the sum of the dissimilarities across it. Without
the constraints, an edge's length is a part from each of its ends, and an end's part depends only on
the totals and sizes of the three branches that meet there. So a move is judged in constant time.
"""

import numpy as np

from simstudy.core.arrays import Floats, Ints, kernel
from simstudy.methods.trees.topology import Arcs

# A branch, as seen from the node where it ends: its edge's total, its number of objects, 1 if it
# holds the root's marker, and its far end's parts of the edge's length and of that one's variance.
Branch = tuple[float, float, float, float, float]


@kernel
def _branch(table: Floats, row: int) -> Branch:
    return table[row, 0], table[row, 1], table[row, 2], table[row, 3], table[row, 4]


@kernel
def _between(a: Branch, b: Branch, third: Branch) -> float:
    """The mean dissimilarity between two of the three branches at a node."""
    return (a[0] + b[0] - third[0]) / (2 * a[1] * b[1])


@kernel
def _end(own: Branch, a: Branch, b: Branch) -> tuple[float, float, float]:
    """A node's parts of the length and variance of `own`'s edge, and of the explained squares."""
    if own[2]:
        height = _between(a, b, own)
        return -height / 2, 1 / (4 * a[1] * b[1]), a[1] * b[1] * height**2
    if a[2] or b[2]:
        sibling, above = (b, a) if a[2] else (a, b)
        return _between(own, sibling, above) / 2, 1 / (4 * own[1] * sibling[1]), 0.0
    pairs = own[1] * (a[1] + b[1])
    length = (_between(own, a, b) + _between(own, b, a) - _between(a, b, own) - own[0] / pairs) / 2
    variance = (own[1] + a[1] + b[1]) / (4 * own[1] * a[1] * b[1]) - 1 / (2 * pairs)
    return length, variance, own[0] * length


@kernel
def _penalty(length: float, variance: float) -> float:
    """What it costs to hold a negative length at zero, were it the only one."""
    return length**2 / variance if length < 0 else 0.0


@kernel
def _cost_at(own: Branch, a: Branch, b: Branch) -> float:
    length, variance, explained = _end(own, a, b)
    return _penalty(length + own[3], variance + own[4]) - explained


@kernel
def _cost_of_node(a: Branch, b: Branch, c: Branch) -> float:
    return _cost_at(a, b, c) + _cost_at(b, a, c) + _cost_at(c, a, b)


@kernel
def summarize(arcs: Arcs, distances: Floats) -> tuple[Floats, Floats]:
    """A `Branch` per arc, and the sum of the dissimilarities from its objects to each object."""
    n, count = len(distances), len(arcs.tails)
    rooted = count > 4 * n - 6
    table, sums = np.zeros((count, 5)), np.zeros((count, n))
    holds = np.zeros((count, n), np.bool_)
    for arc in arcs.order:
        first, second, tail = arcs.inputs[arc, 0], arcs.inputs[arc, 1], arcs.tails[arc]
        if first >= 0:
            for j in range(n):
                sums[arc, j] = sums[first, j] + sums[second, j]
                holds[arc, j] = holds[first, j] | holds[second, j]
            table[arc, 1] = table[first, 1] + table[second, 1]
            table[arc, 2] = table[first, 2] + table[second, 2]
        elif tail < n:
            for j in range(n):
                sums[arc, j] = distances[tail, j]
            holds[arc, tail], table[arc, 1] = True, 1.0
        else:
            table[arc, 2], table[arc, 3] = 1.0, np.inf
        for j in range(n):
            table[arc, 0] += 0.0 if holds[arc, j] else sums[arc, j]
    for arc in range(count):
        first, second = arcs.inputs[arc, 0], arcs.inputs[arc, 1]
        if first >= 0:
            own, a, b = _branch(table, arc ^ 1), _branch(table, first), _branch(table, second)
            table[arc, 3], table[arc, 4], _ = _end(own, a, b)
        elif not rooted:
            table[arc, 3], table[arc, 4] = table[arc, 0] / (2 * n - 2), 1 / (2 * n - 2)
    return table, sums


@kernel
def screen(arcs: Arcs, table: Floats, sums: Floats, moves: Ints) -> Floats:
    """The change in the residual sum of squares; exact unless negative lengths adjoin."""
    changes, to_pruned = np.empty(len(moves)), np.empty(len(table))
    # For each depth, the branch left behind and the change so far.
    trail, so_far = np.empty((len(table), 5)), np.empty(len(table))
    for row in range(len(moves)):
        pruned, behind, ahead, side, target, depth = moves[row]
        if row == 0 or pruned != moves[row - 1, 0]:
            for arc in arcs.order:
                first, second, tail = arcs.inputs[arc, 0], arcs.inputs[arc, 1], arcs.tails[arc]
                if first >= 0:
                    to_pruned[arc] = to_pruned[first] + to_pruned[second]
                else:
                    to_pruned[arc] = sums[pruned, tail] if tail < sums.shape[1] else 0.0
        moving, passed, far = _branch(table, pruned), _branch(table, side), _branch(table, target)
        if depth == 1:
            back = _branch(table, behind)
            change = -_cost_of_node(moving, back, _branch(table, ahead))
        else:
            back, change = _branch(trail, depth - 1), so_far[depth - 1]

        # Take out the passed node as it was. The penalty of the edge into it is out already.
        before = _branch(table, arcs.inputs[side ^ 1].sum() - target)
        change -= _cost_at(passed, before, far) + _cost_at(far, before, passed)
        change += _end(before, passed, far)[2]

        total = far[0] + moving[0] - 2 * to_pruned[target]
        onward = (total, far[1] + moving[1], far[2] + moving[2], 0.0, 0.0)
        length, variance, explained = _end(onward, back, passed)
        change += _cost_at(back, passed, onward) + _cost_at(passed, back, onward) - explained
        back = (total, back[1] + passed[1], back[2] + passed[2], length, variance)
        for column in range(5):
            trail[depth, column] = back[column]
        so_far[depth] = change
        changes[row] = change + _cost_of_node(moving, back, far)
    return changes


@kernel
def _covariances(arcs: Arcs, table: Floats) -> Floats:
    """The inverse of the normal equations' matrix. Only edges that meet have an entry."""
    result = np.zeros((len(table) // 2, len(table) // 2))
    for arc in range(len(table)):
        result[arc >> 1, arc >> 1] += table[arc, 4]
        for way in range(2 if arcs.inputs[arc, 0] >= 0 else 0):
            other, third = arcs.inputs[arc, way], arcs.inputs[arc, 1 - way]
            result[arc >> 1, other >> 1] = _end(
                (0.0, table[arc ^ 1, 1], 0.0, 0.0, 0.0),
                (1.0, table[other, 1], 0.0, 0.0, 0.0),
                (0.0, table[third, 1], 0.0, 0.0, 0.0),
            )[0]
    return result


def additive_lengths(arcs: Arcs, table: Floats) -> Floats:
    """Non-negative least squares, solved in the dual, where only the offending edges appear."""
    from scipy.optimize import nnls

    lengths = free = table[::2, 3] + table[1::2, 3]
    held = free < 0
    if not held.any():
        return free
    covariances = _covariances(arcs, table)
    while (lengths < 0).any():
        held |= lengths < 0
        factor = np.linalg.cholesky(covariances[np.ix_(held, held)])
        target = -np.linalg.solve(factor, free[held])
        scale = np.abs(target).max()
        pushes = scale * nnls(factor.T, target / scale, maxiter=30 * len(factor))[0]
        lengths = free + pushes @ covariances[held]
        lengths[held] = np.where(pushes > 0, 0, np.maximum(lengths[held], 0))
    return lengths


@kernel
def clock_lengths(arcs: Arcs, table: Floats) -> Floats:
    """Isotonic regression: a node that would stand above its parent is pooled with it."""
    nodes = len(table) // 2 + 1
    parents, blocks = np.arange(nodes), np.arange(nodes)
    heights, weights = np.zeros(nodes), np.zeros(nodes)
    is_open = np.zeros(nodes, np.bool_)
    for arc in range(len(table)):
        node, first, second = arcs.tails[arc], arcs.inputs[arc, 0], arcs.inputs[arc, 1]
        if first >= 0 and not table[arc, 2]:
            parents[node], is_open[node] = arcs.tails[arc ^ 1], True
            heights[node], weights[node] = -table[arc, 3], table[first, 1] * table[second, 1]
    for _ in range(is_open.sum()):
        top = -1
        for node in range(nodes):
            if is_open[node] and (top < 0 or heights[node] > heights[top]):
                top = node
        is_open[top], above = False, blocks[parents[top]]
        if is_open[above]:
            weights[above] += weights[top]
            heights[above] += (heights[top] - heights[above]) * weights[top] / weights[above]
            for node in range(nodes):
                if blocks[node] == top:
                    blocks[node] = above
    lengths = np.zeros(nodes - 1)
    for arc in range(len(table)):
        if not table[arc, 2] and table[arc ^ 1, 1]:
            lower, upper = blocks[arcs.tails[arc]], blocks[arcs.tails[arc ^ 1]]
            lengths[arc >> 1] = max(heights[upper] - max(heights[lower], 0.0), 0.0)
    return lengths


@kernel
def residual_ss(arcs: Arcs, lengths: Floats, distances: Floats) -> float:
    """From the paths themselves: subtracting the explained squares would lose a close fit."""
    n, total = len(distances), 0.0
    away, waiting = np.empty(len(arcs.tails)), np.empty(len(arcs.tails), np.int64)
    for start in range(len(arcs.tails)):
        i = arcs.tails[start]
        if i >= n:
            continue
        waiting[0], away[start ^ 1], count = start ^ 1, lengths[start >> 1], 1
        while count:
            count -= 1
            arc = waiting[count]
            if arcs.tails[arc] < i:
                total += (away[arc] - distances[i, arcs.tails[arc]]) ** 2
            for way in range(2 if arcs.inputs[arc, 0] >= 0 else 0):
                waiting[count] = onward = arcs.inputs[arc, way]
                away[onward] = away[arc] + lengths[onward >> 1]
                count += 1
    return total
