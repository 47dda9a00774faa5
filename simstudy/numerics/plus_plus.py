"""The seeds of greedy k-means++.

A row of `columns` is a variable, and of `rows` an object. Both are in whole lanes.
"""

import math

import numpy as np
from numba.extending import register_jitable

from simstudy.core import lanes
from simstudy.core.arrays import Floats, Ints, inner_kernel, kernel
from simstudy.core.lanes import WIDTH, Index, at, load, store
from simstudy.numerics.lloyd import squares_to
from simstudy.numerics.ties import is_clearly_less


@register_jitable  # type: ignore[untyped-decorator]
def trials_for(k: int) -> int:
    return 2 + int(math.log(k))


@inner_kernel
def _tabulate(columns: Floats, rows: Floats, seed: int, table: Floats, row: Index) -> None:
    for first in range(0, columns.shape[1], WIDTH):
        squares = squares_to(columns, first, rows, seed)
        store(lanes.if_less(lanes.counting(first), len(rows), squares, 0), table, row, first)


@kernel
def draw_seeds(
    columns: Floats, rows: Floats, draws: Floats, table: Floats, held: Ints
) -> tuple[Floats, Ints]:
    """Greedy k-means++: of several candidates for each seed, keep the one that helps most.

    A row of `table` has the squared distances from the object that `held` names. There is a row
    for each object, or else for each candidate. Returns the seeds, and which objects they are.
    """
    (starts, k, trials), (p, length), n = draws.shape, columns.shape, len(rows)
    seeds, work = np.empty((starts, k, p)), lanes.empty(3, length)
    nearest, running, ends = work[0], work[1], work[2]
    candidates, count, total = np.empty(trials, np.int64), length // WIDTH, 0.0
    objects, ends[:] = np.empty((starts, k), np.int64), np.inf
    for start in range(starts):
        for first in range(0, length, WIDTH):
            store(lanes.full(np.inf), nearest, first)
        for center in range(k):
            tried, least, best = trials if center else 1, np.inf, 0
            for trial in range(tried):
                # The first object at which the running total passes the target.
                target, lane = at(draws, start, center, trial) * total, 0
                for first in range(0, count - 1, WIDTH):
                    lane += lanes.count_at_most(load(ends, first), target)
                first = min(lane, count - 1) * WIDTH
                drawn = min(first + lanes.count_at_most(load(running, first), target), n - 1)
                drawn = drawn if center else int(at(draws, start, 0, 0) * n)
                candidates[trial] = row = np.uint64(drawn if len(table) >= n else trial)
                if held[row] != drawn:
                    held[row] = drawn
                    _tabulate(columns, rows, drawn, table, row)
                sums = lanes.full(0)
                for first in range(0, length, WIDTH):
                    sums += lanes.least(load(table, row, first), load(nearest, first))
                # Two objects that are each other's only near neighbor have equal potentials.
                potential = lanes.total(sums)
                is_better = is_clearly_less(potential, least)
                best, least = (trial, potential) if is_better else (best, least)
            row = np.uint64(candidates[np.uint64(best)])
            objects[start, center] = held[row]
            for v in range(p):
                seeds[start, center, v] = at(rows, held[row], v)
            total = 0.0
            for lane in range(count if center < k - 1 else 0):
                first = lane * WIDTH
                squares = lanes.least(load(table, row, first), load(nearest, first))
                store(squares, nearest, first)
                store(lanes.running_totals(squares) + total, running, first)
                ends[lane] = total = total + lanes.total(squares)
    return seeds, objects
