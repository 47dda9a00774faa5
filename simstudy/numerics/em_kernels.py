"""The compiled steps of EM for normal mixtures.

A row of `columns` is a variable, and of `memberships` a component. Both are in whole lanes, with
zeros after the n objects.
"""

import math

import numpy as np

from simstudy.core import lanes
from simstudy.core.arrays import Floats, Ints, inner_kernel, kernel
from simstudy.core.lanes import WIDTH, Lanes, at, load, store
from simstudy.numerics import gaussian
from simstudy.numerics.gaussian import EEE, LOG_2_PI, RIDGE, VII, VVI, VVV

# What is kept of a run, so that it can be taken further.
ITERATIONS, LOG_LIKELIHOOD, LAST_GAIN, CONVERGED = range(4)
# The log-likelihood falls by more than rounding only when a component collapses.
FALL = 1e-3


@inner_kernel
def exp(x: Lanes) -> Lanes:
    """For x <= 0, to 1e-14. Zero below 1e-150."""
    bounded = lanes.largest(x, -345.0)
    twos = lanes.floor(bounded * 1.4426950408889634 + 0.5)
    r = bounded - twos * 0.6931471805599453
    series = 1 / 362880 + r * (1 / 3628800 + r * (1 / 39916800 + r * (1 / 479001600)))
    series = 1 / 120 + r * (1 / 720 + r * (1 / 5040 + r * (1 / 40320 + r * series)))
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * series))))
    return lanes.if_less(-345.0, x, series * lanes.power_of_two(twos), 0)


@inner_kernel
def _four_products(
    left: Floats, row: int, right: Floats, last: int, start: int, stop: int
) -> tuple[float, float, float, float]:
    """Of one row with row `last` and the three before it. Ending a loop costs as much as a lane."""
    second, third, fourth = max(last - 1, 0), max(last - 2, 0), max(last - 3, 0)
    w = x = y = z = lanes.full(0)
    for first in range(start, stop, WIDTH):
        own = load(left, row, first)
        w += own * load(right, last, first)
        x += own * load(right, second, first)
        y += own * load(right, third, first)
        z += own * load(right, fourth, first)
    return lanes.total(w), lanes.total(x), lanes.total(y), lanes.total(z)


@inner_kernel
def _moments(
    columns: Floats, memberships: Floats, spans: Ints, full: bool, sizes: Floats, means: Floats,
    scatter: Floats, work: Floats,
) -> None:  # fmt: skip
    """Each component's size, mean and scatter matrix (its lower triangle, or its diagonal).

    Only the lanes in the component's row of `spans` count. `work` has p + 1 rows.
    """
    p = len(columns)
    for c in range(len(sizes)):
        start, stop, sums = spans[c, 0], spans[c, 1], lanes.full(0)
        for first in range(start, stop, WIDTH):
            sums += load(memberships, c, first)
        sizes[c] = size = max(lanes.total(sums), 1e-100)
        for a in range(p - 1, -1, -4):
            w, x, y, z = _four_products(memberships, c, columns, a, start, stop)
            means[c, max(a - 3, 0)], means[c, max(a - 2, 0)] = z / size, y / size
            means[c, max(a - 1, 0)], means[c, max(a, 0)] = x / size, w / size
        for a in range(p):
            mean, sums = at(means, c, a), lanes.full(0)
            if not full:
                for first in range(start, stop, WIDTH):
                    offset = load(columns, a, first) - mean
                    sums += offset * load(memberships, c, first) * offset
                scatter[c, a, a] = lanes.total(sums)
                continue
            # The first four products are taken while the offsets are at hand.
            second, third, fourth = max(a - 1, 0), max(a - 2, 0), max(a - 3, 0)
            s = t = u = sums
            for first in range(start, stop, WIDTH):
                offset = load(columns, a, first) - mean
                weighted = offset * load(memberships, c, first)
                store(offset, work, a, first)
                store(weighted, work, p, first)
                sums += weighted * offset
                s += weighted * load(work, second, first)
                t += weighted * load(work, third, first)
                u += weighted * load(work, fourth, first)
            scatter[c, a, fourth], scatter[c, a, third] = lanes.total(u), lanes.total(t)
            scatter[c, a, second], scatter[c, a, a] = lanes.total(s), lanes.total(sums)
            for b in range(a - 4, -1, -4):
                w, x, y, z = _four_products(work, p, work, b, start, stop)
                scatter[c, a, max(b - 3, 0)], scatter[c, a, max(b - 2, 0)] = z, y
                scatter[c, a, max(b - 1, 0)], scatter[c, a, max(b, 0)] = x, w


@kernel
def _workspace(k: int, p: int, n: int) -> tuple[Floats, Floats, Ints]:
    """For the steps below: rows of lanes, three p x p matrices and three rows, and `spans`."""
    return lanes.empty(p + 1, n), np.empty((3 * p + 3, p)), np.empty((k + 1, 2), np.int64)


@kernel
def weighted_moments(
    columns: Floats, memberships: Floats, full: bool
) -> tuple[Floats, Floats, Floats]:
    k, (p, length) = len(memberships), columns.shape
    work, _, spans = _workspace(k, p, length)
    sizes, means, scatter = np.empty(k), np.empty((k, p)), np.zeros((k, p, p))
    spans[:, 0], spans[:, 1] = 0, length
    _moments(columns, memberships, spans, full, sizes, means, scatter, work)
    return sizes, means, scatter


@inner_kernel
def _between(start: int, stop: int, first: int, values: Lanes) -> Lanes:
    """The lanes that begin at `first`, with zeros outside these places."""
    places = lanes.counting(first)
    return lanes.if_less(places, start, 0, lanes.if_less(places, stop, values, 0))


@inner_kernel
def _order(
    columns: Floats, labels: Ints, k: int, ordered: Floats, members: Floats, spans: Ints
) -> None:
    """With the objects `ordered` by cluster, each takes few lanes. `spans` says where each ends."""
    for c in range(k + 1):
        spans[c, 1] = 0
    for label in labels:
        spans[np.uint64(label + 1), 1] += 1
    for c in range(k):
        spans[c + 1, 1] += spans[c, 1]
        start, stop, spans[c, 0] = spans[c, 1], spans[c + 1, 1], spans[c, 1] // WIDTH * WIDTH
        for first in range(spans[c, 0], stop, WIDTH):
            store(_between(start, stop, first, lanes.full(1)), members, c, first)
    for a in range(len(columns)):
        store(lanes.full(0), ordered, a, ordered.shape[1] - WIDTH)
    for i in range(len(labels)):
        own = np.uint64(labels[i])
        place = np.uint64(spans[own, 1])
        spans[own, 1] += 1
        for a in range(len(columns)):
            ordered[a, place] = at(columns, a, i)


@inner_kernel
def subtract_squares(
    rows: Floats, centers: Floats, center: int, weights: Floats, start: float, out: Floats, row: int
) -> None:
    """Into a row of `out`: `start`, less each object's weighted squared offsets from a center."""
    for first in range(0, out.shape[1], WIDTH):
        density = lanes.full(start)
        for a in range(len(weights)):
            offset = load(rows, a, first) - at(centers, center, a)
            density -= offset * at(weights, a) * offset
        store(density, out, row, first)


@inner_kernel
def _whiten(columns: Floats, a: int, center: float, root: Floats, out: Floats) -> None:
    """Solve root @ out = columns - centers for the next row, three terms in a pass."""
    inverse = 1 / at(root, a, a)
    for first in range(0, out.shape[1] if a == 0 else 0, WIDTH):
        store((load(columns, a, first) - center) * inverse, out, a, first)
    for u in range(0, a, 3):
        v, w = min(u + 1, a - 1), min(u + 2, a - 1)
        x, y, z = at(root, a, u), at(root, a, v) * (v > u), at(root, a, w) * (w > v)
        factor = inverse if u + 3 >= a else 1.0
        for first in range(0, out.shape[1], WIDTH):
            rest = load(out, a, first) if u else load(columns, a, first) - center
            rest -= x * load(out, u, first) + y * load(out, v, first) + z * load(out, w, first)
            store(rest * factor, out, a, first)


@inner_kernel
def _log_densities(
    columns: Floats, n: int, model: int, sizes: Floats, means: Floats, scatter: Floats,
    variances: Floats, give_up: bool, out: Floats, work: Floats, room: Floats,
) -> bool:  # fmt: skip
    """Each component's weighted log density under the model. True if one of them has collapsed."""
    p, full = len(columns), model >= EEE
    pooled, covariance, root = room[:p], room[p : 2 * p], room[2 * p : 3 * p]
    center, scale, weights = room[3 * p :], room[3 * p + 1], room[3 * p + 2]
    gaussian.pool(model, n, scatter, variances, pooled, scale)
    collapsed, constant = False, 0.0
    for c in range(len(sizes)):
        if c == 0 or model in (VII, VVI, VVV):
            gaussian.fill_covariance(model, c, sizes, scatter, pooled, covariance)
            ridge, a = 0.0, 0
            # A row is whitened while the next column waits for its root and its divisions.
            while a < p:
                if gaussian.cholesky_column(covariance, a, full, scale, ridge, root):
                    if full:
                        _whiten(columns, a, at(means, c, a), root, work)
                    a += 1
                elif give_up:
                    return True
                else:
                    collapsed, ridge, a = True, RIDGE, 0
            constant = -0.5 * p * LOG_2_PI - gaussian.log_determinant(root)
            for a in range(p):
                weights[a] = 0.5 if full else 0.5 / root[a, a] ** 2
        start = constant + math.log(sizes[c] / n)
        if not full:
            subtract_squares(columns, means, c, weights, start, out, c)
            continue
        # With one covariance, the objects are whitened once, about the first mean.
        for a in range(p if model == EEE or c == 0 else 0):
            offset = means[c, a] - means[0, a]
            for b in range(a):
                offset -= root[a, b] * center[0, b]
            center[0, a] = offset / root[a, a]
        subtract_squares(work, center, 0, weights, start, out, c)
    return collapsed


@inner_kernel
def _normalize(densities: Floats, k: int, n: int, rescale: bool, work: Floats) -> float:
    """The log-likelihood from k rows of log densities, which `rescale` makes memberships.

    In one loop, each lane's steps would wait for one another.
    """
    logs, product, log_likelihood = lanes.full(0), 1.0, 0.0
    for first in range(0, densities.shape[1], WIDTH):
        largest = load(densities, 0, first)
        for c in range(1, k):
            largest = lanes.largest(largest, load(densities, c, first))
        store(largest, work, 0, first)
        logs += lanes.if_less(lanes.counting(first), n, largest, 0)
    for c in range(k):
        for first in range(0, densities.shape[1], WIDTH):
            store(exp(load(densities, c, first) - load(work, 0, first)), densities, c, first)
    for first in range(0, densities.shape[1], WIDTH):
        total, places = lanes.full(0), lanes.counting(first)
        for c in range(k):
            total += load(densities, c, first)
        if rescale:
            share = lanes.if_less(places, n, 1 / total, 0)
            for c in range(k):
                store(load(densities, c, first) * share, densities, c, first)
        # Each total lies between 1 and k, so one logarithm serves a long product of them.
        product *= lanes.product(lanes.if_less(places, n, total, 1))
        if not product < 1e200:
            product, log_likelihood = 1.0, log_likelihood + math.log(product)
    return log_likelihood + math.log(product) + lanes.total(logs)


@kernel
def expectation(
    columns: Floats, n: int, model: int, sizes: Floats, means: Floats, scatter: Floats,
    variances: Floats,
) -> tuple[Floats, float]:  # fmt: skip
    """Memberships under the model fitted to these moments, and the log-likelihood or NaN."""
    (work, room, _), out = _workspace(len(sizes), len(columns), n), lanes.empty(len(sizes), n)
    collapsed = _log_densities(
        columns, n, model, sizes, means, scatter, variances, False, out, work, room
    )
    log_likelihood = _normalize(out, len(sizes), n, True, work)
    return out, np.nan if collapsed else log_likelihood


@inner_kernel
def _is_repeated(memberships: Floats, k: int, kept: Floats, renew: bool) -> bool:
    """Whether the k rows equal those `kept`, which they replace if `renew`."""
    differing = 0
    for c in range(k):
        for first in range(0, kept.shape[1], WIDTH):
            own = load(memberships, c, first)
            differing |= lanes.unequal(own, load(kept, c, first))
            if renew:
                store(own, kept, c, first)
    return differing == 0


@kernel
def advance(
    columns: Floats, variances: Floats, labels: Ints, counts: Ints, models: Ints, chosen: Ints,
    allowed: float, most_iterations: int, extrapolate: bool, memberships: Floats, states: Floats,
    all_sizes: Floats, all_means: Floats, all_scatter: Floats,
) -> None:  # fmt: skip
    """Take the chosen runs of EM further: each from its labels, or from where its state says.

    A run has a place in `counts` (of its components) and `states`, and an equal share of the rows
    of `memberships`. Each row of `labels` serves equally many runs, which take the `models` in
    turn. The log-likelihood is NaN after a collapse. The moments are laid out like `memberships`,
    but may have one place for all runs.
    """
    p, n, most = len(columns), labels.shape[1], len(memberships) // len(states)
    (work, room, spans), ordered = _workspace(most, p, n), lanes.empty(p, n)
    kept = lanes.empty(most, n)
    for each in chosen:
        if states[each, CONVERGED]:
            continue
        k, model, state = counts[each], models[each % len(models)], states[each]
        start, own = labels[each * len(labels) // len(states)], memberships[each * most :]
        first, full = each * most % len(all_sizes), model >= EEE
        sizes, means = all_sizes[first : first + k], all_means[first : first + k]
        scatter = all_scatter[first : first + k]
        # After a collapse the log-likelihood that it would go on from is lost.
        done = 0 if np.isnan(state[LOG_LIKELIHOOD]) else int(state[ITERATIONS])
        previous, gain = (state[LOG_LIKELIHOOD], state[LAST_GAIN]) if done else (-np.inf, np.inf)
        collapsed, converged, marked = False, False, 0
        while done < most_iterations and not converged:
            if done:
                for c in range(k):
                    spans[c, 0], spans[c, 1] = 0, columns.shape[1]
            else:
                _order(columns, start, k, ordered, own, spans)
            _moments(columns if done else ordered, own, spans, full, sizes, means, scatter, work)
            collapsed = _log_densities(
                columns, n, model, sizes, means, scatter, variances, False, own, work, room
            )
            current = _normalize(own, k, n, True, work)
            settled = gaussian.has_settled(current - previous, gain, allowed, extrapolate)
            done, previous, gain = done + 1, current, current - previous
            converged = settled or k == 1
            # A component can collapse and recover without end. Brent's rule finds the period.
            if gain < -FALL:
                renew = done > 2 * marked
                if _is_repeated(own, k, kept, renew) and marked:
                    done += (most_iterations - done) // (done - marked) * (done - marked)
                marked = done if renew else marked
        state[ITERATIONS], state[LOG_LIKELIHOOD] = done, np.nan if collapsed else previous
        state[LAST_GAIN], state[CONVERGED] = gain, converged


@kernel
def most_probable(memberships: Floats, counts: Ints, n: int) -> Ints:
    """For each run of `advance`, each object's likeliest component, the first of equals."""
    labels, found = np.empty((len(counts), n), np.int64), np.empty(memberships.shape[1])
    for run in range(len(counts)):
        own = run * len(memberships) // len(counts)
        for first in range(0, n, WIDTH):
            label, largest = lanes.full(0), load(memberships, own, first)
            for c in range(1, counts[run]):
                share = load(memberships, own + c, first)
                label = lanes.if_less(largest, share, c, label)
                largest = lanes.largest(largest, share)
            store(label, found, first)
        for i in range(n):
            labels[run, i] = found[i]
    return labels


@kernel
def first_step_likelihoods(
    unpadded: Floats, labels: Ints, counts: Ints, models: Ints
) -> tuple[Floats, Floats]:
    """One M-step from each row of labels, under each model (a column of the results).

    Returns the mixture log-likelihood, NaN where the model is singular, and the sum of the log
    memberships of the objects in their own clusters.
    """
    (p, n), most, full = unpadded.shape, max(counts), False
    for model in models:
        full |= model >= EEE
    likelihoods = np.empty((len(labels), len(models)))
    own_log_memberships = np.zeros((len(labels), len(models)))
    columns, variances = lanes.padded(unpadded), gaussian.total_variances(unpadded)
    work, room, spans = _workspace(most, p, n)
    ordered, densities = lanes.empty(p, n), lanes.empty(most, n)
    all_sizes, means, all_scatter = np.empty(most), np.empty((most, p)), np.empty((most, p, p))
    for row in range(len(labels)):
        k = counts[row]
        sizes, scatter = all_sizes[:k], all_scatter[:k]
        _order(columns, labels[row], k, ordered, densities, spans)
        _moments(ordered, densities, spans, full, sizes, means, scatter, work)
        for column, model in enumerate(models):
            likelihoods[row, column] = np.nan
            if _log_densities(
                ordered, n, model, sizes, means, scatter, variances, True, densities,
                work, room,
            ):  # fmt: skip
                continue
            own, start = lanes.full(0), 0
            for c in range(k):
                for first in range(spans[c, 0], spans[c, 1], WIDTH):
                    own += _between(start, spans[c, 1], first, load(densities, c, first))
                start = spans[c, 1]
            likelihoods[row, column] = likelihood = _normalize(densities, k, n, False, work)
            own_log_memberships[row, column] = min(lanes.total(own) - likelihood, 0.0)
    return likelihoods, own_log_memberships
