"""Least-squares partitions. A row of `columns` is a variable."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from simstudy.core import lanes
from simstudy.core.arrays import Floats, Ints, Rng, kernel, read_only
from simstudy.core.lanes import WIDTH, store
from simstudy.core.seeding import Seed
from simstudy.numerics.lloyd import best_run, few_moving
from simstudy.numerics.plus_plus import draw_seeds, trials_for
from simstudy.numerics.uniforms import uniforms

# Up to so many objects, the distances from each seed are kept for the other starts.
MOST_OBJECTS_IN_TABLE = 400


@kernel
def _laid_out(columns: Floats) -> tuple[Floats, Floats, Floats, Ints]:
    """The columns and the rows in lanes, and an empty table for `draw_seeds`.

    Each row ends with a 1, so that a sum of rows ends with their number.
    """
    p, n = columns.shape
    rows, kept = lanes.empty(n, p + 1), n if n <= MOST_OBJECTS_IN_TABLE else trials_for(n)
    for i in range(n):
        store(lanes.full(0), rows, i, rows.shape[1] - WIDTH)
        for v in range(p):
            rows[i, v] = columns[v, i]
        rows[i, p] = 1.0
    return lanes.padded(columns), rows, lanes.empty(kept, n), np.full(kept, -1)


@kernel
def _at_each_k(
    unpadded: Floats, ks: Ints, starts: int, draws: Floats, reflect: bool, few: float | None
) -> tuple[Ints, Floats]:
    columns, rows, table, held = _laid_out(unpadded)
    labels, within, used = np.empty((len(ks), len(rows)), np.int64), np.empty(len(ks)), 0
    for place, k in enumerate(ks):
        count = starts * k * trials_for(k)
        own = draws[used : used + count].reshape(starts, k, trials_for(k))
        (seeds, objects), used = draw_seeds(columns, rows, own, table, held), used + count
        within[place] = best_run(columns, rows, seeds, reflect, labels[place], few, table, objects)
    return labels, within


def _as_given(columns: Floats) -> Floats:
    """One kind of array, so that the kernels are compiled once."""
    columns = np.ascontiguousarray(columns)
    return read_only(columns.view()) if columns.flags.writeable else columns


def plus_plus_seeds(columns: Floats, k: int, starts: int, rng: Rng) -> Floats:
    """A k x p matrix of seeds for each start (Arthur and Vassilvitskii 2007)."""
    padded, rows, table, held = _laid_out(_as_given(columns))
    return draw_seeds(padded, rows, rng.random((starts, k, trials_for(k))), table, held)[0]


def batch_k_means(columns: Floats, seeds: Floats, reflect: bool) -> tuple[Ints, float]:
    """The best labels over all starts, and their trace of W. Each seed moves to its last center."""
    padded, rows, table, _ = _laid_out(_as_given(columns))
    best, few = np.empty(len(rows), np.int64), few_moving(len(rows), reflect)
    # These seeds are not objects, and so have no table.
    objects = np.empty((0, 0), np.int64)
    return best, best_run(padded, rows, seeds, reflect, best, few, table[:0], objects)


@cache
def draws_needed(k: int, starts: int) -> int:
    return int(starts * k * trials_for(k))


def draws_at(seed: Seed, ks: Sequence[int], starts: int, rows: int = 1) -> Floats:
    """Each row serves one call of `k_means_at`. Each k has the stream of `seed.child(k)`."""
    return uniforms([seed.child(k) for k in ks], [draws_needed(k, starts) for k in ks], rows)


def k_means_at(
    columns: Floats, ks: Sequence[int], starts: int, draws: Floats, reflect: bool = False
) -> tuple[Ints, Floats]:
    """`batch_k_means` from `plus_plus_seeds` at each k, with the `draws_needed` end to end."""
    few = few_moving(columns.shape[1], reflect)
    return _at_each_k(_as_given(columns), np.array(ks), starts, draws, reflect, few)


def k_means_labels(columns: Floats, k: int, starts: int, rng: Rng) -> Ints:
    """The best of Lloyd's runs from k-means++ seeds, as another method's start."""
    return k_means_at(columns, [k], starts, rng.random(draws_needed(k, starts)))[0][0]
