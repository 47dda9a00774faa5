"""Lloyd's iterations of k-means, in which a label is a real number.

A row of `columns` is a variable, and of `rows` an object. Both are in whole lanes.
"""

import math

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from simstudy.core import lanes
from simstudy.core.arrays import Floats, Ints, inner_kernel, kernel
from simstudy.core.lanes import WIDTH, Lanes, at, load, store
from simstudy.numerics.ties import RELATIVE_TOLERANCE, is_clearly_less

MOST_ITERATIONS = 300
# With this many objects, and few of them still moving, it pays to follow only those near a border.
MANY_OBJECTS, FEW_MOVING, NEAR_A_BORDER = 4000, 0.01, 0.12


@inner_kernel
def squares_to(columns: Floats, first: int, centers: Floats, center: int) -> Lanes:
    """The squared distances from a lane of objects to a center."""
    total, v = lanes.full(0), 0
    while v + 2 < len(columns):
        x = load(columns, v, first) - at(centers, center, v)
        y = load(columns, v + 1, first) - at(centers, center, v + 1)
        z = load(columns, v + 2, first) - at(centers, center, v + 2)
        total += x * x + y * y + z * z
        v += 3
    for rest in (v, v + 1):
        if rest < len(columns):
            x = load(columns, rest, first) - at(centers, center, rest)
            total += x * x
    return total


@inner_kernel
def _keep_nearer(squares: Lanes, center: int, label: Lanes, least: Lanes) -> tuple[Lanes, Lanes]:
    """Update each object's label and squared distance. Of equally near centers the first wins."""
    label = lanes.if_less(squares * (1 + RELATIVE_TOLERANCE), least, center, label)
    return label, lanes.least(least, squares)


@inner_kernel
def _assign_by_table(table: Floats, seeds: Ints, labels: Floats, nearest: Floats) -> None:
    for first in range(0, table.shape[1], WIDTH):
        label, least = lanes.full(0), lanes.full(np.inf)
        for center in range(len(seeds)):
            squares = load(table, seeds[center], first)
            label, least = _keep_nearer(squares, center, label, least)
        store(label, labels, first)
        store(least, nearest, first)


@inner_kernel
def _assign(columns: Floats, centers: Floats, labels: Floats, nearest: Floats) -> None:
    for first in range(0, columns.shape[1], WIDTH):
        label, least = lanes.full(0), lanes.full(np.inf)
        for center in range(len(centers)):
            squares = squares_to(columns, first, centers, center)
            label, least = _keep_nearer(squares, center, label, least)
        store(label, labels, first)
        store(least, nearest, first)


@inner_kernel
def _fill_empty(labels: Floats, sizes: Floats, nearest: Floats) -> None:
    """Give each empty cluster the object farthest from its center, unless all sit on theirs."""
    for empty in range(len(sizes)):
        if sizes[empty] > 0:
            continue
        farthest, distance = -1, 0.0
        for i in range(len(nearest)):
            if nearest[i] > distance and sizes[int(labels[i])] > 1:
                farthest, distance = i, nearest[i]
        if farthest >= 0:
            sizes[int(labels[farthest])] -= 1
            labels[farthest], sizes[empty] = empty, 1


@inner_kernel
def _move(rows: Floats, labels: Floats, wanted: Floats, sums: Floats) -> int:
    """Move the objects to where they are wanted, in their order. Returns how many moved."""
    moved, n = 0, len(rows)
    for word in range(0, n, 64):
        movers = np.uint64(0)
        for first in range(word, min(word + 64, n), WIDTH):
            bits = lanes.unequal(load(labels, first), load(wanted, first))
            movers |= np.uint64(bits & ((1 << min(n - first, WIDTH)) - 1)) << np.uint64(
                first - word
            )
        while movers:
            i = word + np.int64(trailing_zeros(movers))
            movers &= movers - np.uint64(1)
            old, new, moved = int(at(labels, i)), int(at(wanted, i)), moved + 1
            for v in range(0, rows.shape[1], WIDTH):
                own = load(rows, i, v)
                store(load(sums, new, v) + own, sums, new, v)
                if old >= 0:
                    store(load(sums, old, v) - own, sums, old, v)
    for first in range(0, n, WIDTH):
        store(load(wanted, first), labels, first)
    return moved


@kernel
def _margins(columns: Floats, centers: Floats, labels: Floats) -> Floats:
    """How much farther each object is from the nearest other center than from its own."""
    margins = np.empty(columns.shape[1])
    for first in range(0, columns.shape[1], WIDTH):
        own, other = lanes.full(0), lanes.full(np.inf)
        for center in range(len(centers)):
            squares = squares_to(columns, first, centers, center)
            apart = load(labels, first) - center
            own = lanes.if_less(apart * apart, 1, squares, own)
            other = lanes.if_less(apart * apart, 1, other, lanes.least(other, squares))
        store(lanes.sqrt(other) - lanes.sqrt(own), margins, first)
    return margins


@kernel
def _reallocate_borders(
    columns: Floats, rows: Floats, centers: Floats, labels: Floats, sums: Floats, left: int
) -> int:
    """The same iterations, on the only objects that can move. Returns how many are left.

    An object stays put for as long as no center has drifted by half of its margin.
    """
    p, n = len(columns), len(rows)
    while left > 0:
        margins = _margins(columns, centers, labels)[:n]
        sampled = np.sort(margins[:: n // 256])
        width = sampled[int(NEAR_A_BORDER * len(sampled))]
        near = np.flatnonzero(margins <= width)
        border, border_rows, work = lanes.empty(p, len(near)), rows[near], lanes.empty(3, len(near))
        held, wanted, fixed = work[0], work[1], sums[:, p].copy()
        border[:] = 0.0
        for i in range(len(near)):
            held[i] = labels[near[i]]
            fixed[int(held[i])] -= 1
            for v in range(p):
                border[v, i] = border_rows[i, v]
        if not width > 0 or fixed.min() == 0:
            break
        first = centers.copy()
        drift, moved = 0.0, 1
        while left > 0 and moved > 0 and 2.001 * math.sqrt(drift) < width:
            _assign(border, centers, wanted, work[2])
            moved = _move(border_rows, held, wanted, sums)
            left -= moved > 0
            for center in range(len(centers)):
                square = 0.0
                for v in range(p):
                    centers[center, v] = sums[center, v] / sums[center, p]
                    square += (centers[center, v] - first[center, v]) ** 2
                drift = max(drift, square)
        for i in range(len(near)):
            labels[near[i]] = held[i]
        if moved == 0:
            break
    return left


@kernel
def best_run(
    columns: Floats, rows: Floats, seeds: Floats, reflect: bool, best: Ints, few: float | None,
    table: Floats, objects: Ints,
) -> float:  # fmt: skip
    """From each start, assign all objects and then move all centers, until no object moves.

    Leaves the last centers in `seeds` and the best labels in `best`, and returns their trace of W.
    Once fewer than `few` move, only the borders are followed; None spares compiling that.
    If `table` has a row for each object, the seeds are `objects`, whose distances it holds.
    """
    (starts, k, p), n = seeds.shape, len(rows)
    work, centers, sums = lanes.empty(3, n), lanes.empty(k, p + 1), lanes.empty(k, p + 1)
    labels, wanted, nearest = work[0], work[1], work[2]
    best[:], least = 0, np.inf
    for start in range(starts):
        centers[:], sums[:], labels[:] = 0.0, 0.0, -1.0
        for center in range(k):
            for v in range(p):
                centers[center, v] = seeds[start, center, v]
        settled, left, within = not reflect, MOST_ITERATIONS, -1.0
        while left > 0:
            if left == MOST_ITERATIONS and len(table) == n:
                _assign_by_table(table, objects[start], wanted, nearest)
            else:
                _assign(columns, centers, wanted, nearest)
            left -= 1
            moved, has_empty = _move(rows, labels, wanted, sums), False
            for center in range(k):
                has_empty |= at(sums, center, p) == 0
            if moved > 0 and has_empty:
                _fill_empty(wanted, sums[:, p].copy(), nearest[:n])
                _move(rows, labels, wanted, sums)
            if moved == 0 and settled:
                within = nearest[:n].sum()
                break
            # A reflected center only approaches the centroid, so it is put there once all rest.
            settled = not reflect or moved == 0
            for center in range(k):
                size = at(sums, center, p)
                for v in range(0, p if size else 0, WIDTH):
                    centroid = load(sums, center, v) / size
                    if not settled:
                        centroid = 2 * centroid - load(centers, center, v)
                    store(centroid, centers, center, v)
            if few is not None and moved < few:
                left = _reallocate_borders(columns, rows, centers, labels, sums, left)
        if within < 0:
            within = 0.0
            for i in range(n):
                own = int(labels[i])
                for v in range(p):
                    within += (rows[i, v] - sums[own, v] / sums[own, p]) ** 2
        for center in range(k):
            for v in range(p):
                seeds[start, center, v] = at(centers, center, v)
        if is_clearly_less(within, least):
            least = within
            for i in range(n):
                best[i] = labels[i]
    return least


def few_moving(n: int, reflect: bool) -> float | None:
    return FEW_MOVING * n if n >= MANY_OBJECTS and not reflect else None
