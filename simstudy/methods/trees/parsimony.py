"""The length of a tree whose inner nodes are placed to make it shortest.

A branch is summarized by the best states of its top node at each character: a set of bases, as a
row of bits (Fitch 1971), or an interval, as a row of lows and a row of highs (Farris 1970).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.core.arrays import Floats, Ints, kernel
from simstudy.methods.trees.topology import Arcs

States = NDArray[Any]
Weights = NDArray[np.int32]


@kernel
def _join(a: States, b: States, joined: States) -> None:
    if a.ndim == 1:
        for site in range(len(a)):
            common = a[site] & b[site]
            joined[site] = common if common else a[site] | b[site]
    else:
        for j in range(a.shape[1]):
            low, high = max(a[0, j], b[0, j]), min(a[1, j], b[1, j])
            joined[0, j], joined[1, j] = min(low, high), max(low, high)


@kernel
def _gap(a: States, b: States, weights: Weights) -> float:
    """The length that joining two branches adds."""
    if a.ndim == 1:
        steps = 0
        for site in range(len(a)):
            steps += weights[site] * ((a[site] & b[site]) == 0)
        return float(steps)
    total = 0.0
    for j in range(a.shape[1]):
        total += max(a[0, j] - b[1, j], b[0, j] - a[1, j], 0.0)
    return total


@kernel
def _copy(source: States, target: States) -> None:
    # Assigning to a slice compiles slowly, and runs slowly too.
    flat_source, flat_target = source.ravel(), target.ravel()
    for place in range(len(flat_source)):
        flat_target[place] = flat_source[place]


@kernel
def summarize(arcs: Arcs, leaves: States, weights: Weights) -> tuple[float, States]:
    """The tree's length, and the states of each arc."""
    states = np.empty((len(arcs.tails), *leaves.shape[1:]), leaves.dtype)
    length, half = 0.0, len(arcs.order) // 2
    for step, arc in enumerate(arcs.order):
        first, second = arcs.inputs[arc]
        if first < 0:
            _copy(leaves[arcs.tails[arc]], states[arc])
        else:
            _join(states[first], states[second], states[arc])
            if step < half:
                length += _gap(states[first], states[second], weights)
    last = arcs.order[half - 1]
    return length + _gap(states[last], states[last ^ 1], weights), states


@kernel
def screen(states: States, weights: Weights, moves: Ints) -> Floats:
    """The exact change in length from each move."""
    changes, trail, on_edge = np.empty(len(moves)), np.empty_like(states), np.empty_like(states[0])
    saved = 0.0
    for row in range(len(moves)):
        pruned, behind, _, side, target, depth = moves[row]
        if depth == 1:
            saved = _gap(states[pruned ^ 1], states[pruned], weights)
        _join(states[behind] if depth == 1 else trail[depth - 1], states[side], trail[depth])
        _join(trail[depth], states[target], on_edge)
        changes[row] = _gap(on_edge, states[pruned], weights) - saved
    return changes


@kernel
def _insert(states: States, inputs: Ints, count: int, edge: int, leaf: States) -> None:
    """Add a leaf to a tree of `count` arcs, numbering as `Topology.from_insertions` does."""
    near, far, pendant = 2 * edge, count, count + 2
    for way in range(2):
        neighbor = inputs[near ^ 1, way]
        inputs[far ^ 1, way], inputs[pendant, way] = neighbor, -1
        if neighbor >= 0:
            inputs[neighbor ^ 1, int(inputs[neighbor ^ 1, 1] == near)] = far
    _copy(states[near ^ 1], states[far ^ 1])
    _copy(leaf, states[pendant])
    inputs[far, 0], inputs[far, 1] = near, pendant
    inputs[near ^ 1, 0], inputs[near ^ 1, 1] = far ^ 1, pendant
    inputs[pendant ^ 1, 0], inputs[pendant ^ 1, 1] = near, far ^ 1
    _join(states[near], states[far ^ 1], states[pendant ^ 1])
    stale = [far, near ^ 1]
    while stale:
        arc = stale.pop()
        _join(states[inputs[arc, 0]], states[inputs[arc, 1]], states[arc])
        if inputs[arc ^ 1, 0] >= 0:
            stale.append(inputs[arc ^ 1, 0] ^ 1)
            stale.append(inputs[arc ^ 1, 1] ^ 1)


@kernel
def add_stepwise(leaves: States, weights: Weights, margin: float) -> Ints:
    """The edge on which each leaf from the third adds least, given those before it."""
    n = len(leaves)
    states = np.empty((4 * n - 6, *leaves.shape[1:]), leaves.dtype)
    inputs, places = np.full((4 * n - 6, 2), -1), np.zeros(n - 2, np.int64)
    on_edge = np.empty_like(leaves[0])
    _copy(leaves[:2], states[:2])
    for leaf in range(2, n):
        least = np.inf
        for edge in range(2 * leaf - 3):
            _join(states[2 * edge], states[2 * edge + 1], on_edge)
            added = _gap(on_edge, leaves[leaf], weights)
            if added < least - margin:
                places[leaf - 2], least = edge, added
        _insert(states, inputs, 4 * leaf - 6, places[leaf - 2], leaves[leaf])
    return places


@kernel
def branch_and_bound(
    leaves: States, weights: Weights, still_to_come: Floats, bound: float, margin: float
) -> Ints:
    """The insertions that give the shortest tree, or none if no tree is shorter than `bound`.

    `still_to_come[i]` is a length that the leaves after i must add, wherever they go.
    """
    n = len(leaves)
    # Level i holds the tree of the leaves before i, on which leaf i is tried.
    states = np.empty((n, 4 * n - 6, *leaves.shape[1:]), leaves.dtype)
    inputs, lengths = np.full((n, 4 * n - 6, 2), -1), np.zeros(n)
    places, best, on_edge = np.full(n, -1), np.empty(0, np.int64), np.empty_like(leaves[0])
    _copy(leaves[:2], states[2, :2])
    lengths[2], leaf = _gap(leaves[0], leaves[1], weights), 2
    while leaf >= 2:
        places[leaf] += 1
        edge, count = places[leaf], 4 * leaf - 6
        if 2 * edge == count:
            places[leaf] = -1
            leaf -= 1
            continue
        _join(states[leaf, 2 * edge], states[leaf, 2 * edge + 1], on_edge)
        length = lengths[leaf] + _gap(on_edge, leaves[leaf], weights)
        if length + still_to_come[leaf] >= bound - margin:
            continue
        if leaf == n - 1:
            best, bound = places[2:].copy(), length
        else:
            _copy(states[leaf, :count], states[leaf + 1, :count])
            _copy(inputs[leaf], inputs[leaf + 1])
            _insert(states[leaf + 1], inputs[leaf + 1], count, edge, leaves[leaf])
            leaf += 1
            lengths[leaf] = length
    return best
