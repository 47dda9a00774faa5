"""Felsenstein's pruning algorithm for F81, of which JC69 is the case of equal frequencies.

Along an edge a base is redrawn from the frequencies with some chance, which stands for the edge's
length here. A branch is summarized by its partial likelihoods, a row per base and a column per site
pattern. Each column is scaled to a mean of 1 under the frequencies, so none can underflow.
"""

import numpy as np

from simstudy.core.arrays import Floats, Ints, kernel
from simstudy.methods.trees.topology import Arcs
from simstudy.numerics.sums import sum_products

Four = tuple[float, float, float, float]
Limits = tuple[float, float]

MOST_ROUNDS, PLAIN_ROUNDS = 1_000, 4
CONVERGED = 1e-7


@kernel
def _join(
    a: Floats, of_a: float, b: Floats, of_b: float, frequencies: Four, joined: Floats,
    scales: Floats,
) -> None:  # fmt: skip
    """Carry two branches along their edges and multiply them. `scales` gets what is divided out."""
    sites = len(scales)
    for site in range(sites):
        scales[site] = 0.0
    for base in range(4):
        x, y, product, weight = a[base], b[base], joined[base], frequencies[base]
        for site in range(sites):
            product[site] = (of_a + (1 - of_a) * x[site]) * (of_b + (1 - of_b) * y[site])
            scales[site] += weight * product[site]
    for base in range(4):
        product = joined[base]
        for site in range(sites):
            product[site] /= scales[site]


@kernel
def _match(a: Floats, b: Floats, frequencies: Four, matches: Floats) -> None:
    """Each site's likelihood if two branches meet with no edge between. Far apart, it is 1."""
    for site in range(len(matches)):
        matches[site] = (
            frequencies[0] * a[0, site] * b[0, site]
            + frequencies[1] * a[1, site] * b[1, site]
            + frequencies[2] * a[2, site] * b[2, site]
            + frequencies[3] * a[3, site] * b[3, site]
        )


@kernel
def _log_across(matches: Floats, chance: float, counts: Floats) -> float:
    total = 0.0
    for site in range(len(counts)):
        total += counts[site] * np.log(chance + (1 - chance) * matches[site])
    return total


@kernel
def _best_chance(
    matches: Floats, counts: Floats, chance: float, limits: Limits, precision: float
) -> float:
    """Newton's method, kept inside a bracket. The log-likelihood is concave in the chance."""
    low, high = 0.0, 1.0
    ratios, weighted = np.empty(len(counts)), np.empty(len(counts))
    for _ in range(100):
        for site in range(len(counts)):
            ratios[site] = (1 - matches[site]) / (chance + (1 - chance) * matches[site])
            weighted[site] = counts[site] * ratios[site]
        slope, curvature = sum_products(counts, ratios), sum_products(weighted, ratios)
        if curvature < 1e-20:  # One side is all unknown bases, and any length will do.
            break
        low, high = (chance, high) if slope > 0 else (low, chance)
        proposed = min(max(chance + slope / curvature, limits[0]), limits[1])
        if abs(proposed - chance) <= precision * min(chance, 1 - chance):
            return proposed
        chance = proposed if low < proposed < high else (low + high) / 2
    return chance


@kernel
def summarize(
    arcs: Arcs, chances: Floats, leaves: Floats, counts: Floats, frequencies: Four, partials: Floats
) -> float:  # fmt: skip
    """Fill in each arc's partials. Returns the log-likelihood, less that of the leaves' scales."""
    scales, total, half = np.empty(len(counts)), 0.0, len(chances)
    for step, arc in enumerate(arcs.order):
        a, b = arcs.inputs[arc]
        if a < 0:
            for base in range(4):
                for site in range(len(counts)):
                    partials[arc, base, site] = leaves[arcs.tails[arc], base, site]
        else:
            of_a, of_b = chances[a >> 1], chances[b >> 1]
            _join(partials[a], of_a, partials[b], of_b, frequencies, partials[arc], scales)
            if step < half:
                total += _log_across(scales, 0.0, counts)
    last = arcs.order[half - 1]
    _match(partials[last], partials[last ^ 1], frequencies, scales)
    return total + _log_across(scales, chances[last >> 1], counts)


@kernel
def optimize(
    arcs: Arcs, chances: Floats, leaves: Floats, counts: Floats, frequencies: Four,
    partials: Floats, limits: Limits, to_beat: float,
) -> float:  # fmt: skip
    """Give each edge in turn its best chance, in place, until the likelihood stops rising.

    Beside a long edge only the sum of two lengths matters much, and single edges creep along that
    ridge. So each round ends with a leap, onward in the direction of the last two. It gives up
    if all its rounds, at the present pace, would not reach `to_beat`.
    """
    total = summarize(arcs, chances, leaves, counts, frequencies, partials)
    work, leap, stride = np.empty(len(counts)), np.empty(len(chances)), 1.0
    earlier, latest = chances.copy(), chances.copy()
    for lap in range(MOST_ROUNDS):
        for edge in range(len(chances)):
            earlier[edge], latest[edge] = latest[edge], chances[edge]
        for arc in arcs.tour:
            a, b = arcs.inputs[arc]
            if a >= 0:
                of_a, of_b = chances[a >> 1], chances[b >> 1]
                _join(partials[a], of_a, partials[b], of_b, frequencies, partials[arc], work)
            _match(partials[arc], partials[arc ^ 1], frequencies, work)
            chances[arc >> 1] = _best_chance(work, counts, chances[arc >> 1], limits, 1e-4)
        before, total = total, summarize(arcs, chances, leaves, counts, frequencies, partials)
        if total - before < max(CONVERGED, (to_beat - total) / MOST_ROUNDS):
            break
        if lap >= PLAIN_ROUNDS:
            for edge in range(len(chances)):
                kept = 1 - chances[edge]
                onward = 1 - kept * (kept / (1 - earlier[edge])) ** stride
                leap[edge] = min(max(onward, limits[0]), limits[1])
            reached = summarize(arcs, leap, leaves, counts, frequencies, partials)
            if reached > total:
                total, stride = reached, 1.5 * stride
                for edge in range(len(chances)):
                    chances[edge] = leap[edge]
            else:
                stride = max(stride / 4, 0.5)
                summarize(arcs, chances, leaves, counts, frequencies, partials)
    return total


@kernel
def screen(
    chances: Floats, partials: Floats, counts: Floats, frequencies: Four, limits: Limits,
    moves: Ints,
) -> tuple[Floats, Floats]:  # fmt: skip
    """The gain in log-likelihood when only the three edges at the graft are given new lengths."""
    gains, grafts, deepest = np.empty(len(moves)), np.empty((len(moves), 3)), moves[:, 5].max()
    trail, arriving = np.empty((deepest + 1, 4, len(counts))), np.empty(deepest + 1)
    pair, work = np.empty((4, len(counts))), np.empty((3, len(counts)))
    unbroken, scales, matches = work[0], work[1], work[2]
    saved = 0.0
    for row in range(len(moves)):
        pruned, behind, ahead, side, target, depth = moves[row]
        if row == 0 or pruned != moves[row - 1, 0]:
            _match(partials[pruned], partials[pruned ^ 1], frequencies, matches)
            saved = _log_across(matches, chances[pruned >> 1], counts)
        if depth == 1:
            arriving[0] = 1 - (1 - chances[behind >> 1]) * (1 - chances[ahead >> 1])
        back = partials[behind] if depth == 1 else trail[depth - 1]
        near, far, moving = trail[depth], partials[target], partials[pruned]
        _join(
            back, arriving[depth - 1], partials[side], chances[side >> 1], frequencies, near, scales
        )
        arriving[depth] = chances[target >> 1]

        of_near = of_far = 1 - np.sqrt(1 - chances[target >> 1])
        _join(near, of_near, far, of_far, frequencies, pair, unbroken)
        _match(pair, moving, frequencies, matches)
        of_moving = _best_chance(matches, counts, chances[pruned >> 1], limits, 0.05)
        _join(far, of_far, moving, of_moving, frequencies, pair, scales)
        _match(pair, near, frequencies, matches)
        of_near = _best_chance(matches, counts, of_near, limits, 0.05)
        _join(near, of_near, moving, of_moving, frequencies, pair, scales)
        _match(pair, far, frequencies, matches)
        of_far = _best_chance(matches, counts, of_far, limits, 0.05)
        for site in range(len(counts)):
            scales[site] *= (of_far + (1 - of_far) * matches[site]) / unbroken[site]
        gains[row] = _log_across(scales, 0.0, counts) - saved
        grafts[row] = of_near, of_far, of_moving
    return gains, grafts
