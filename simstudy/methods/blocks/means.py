"""The grid of blocks with the least sum of squares."""

from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Floats, Ints, Rng
from simstudy.core.limits import Clusters, Fits
from simstudy.core.values.blocks import Blocks
from simstudy.core.values.cuts import renumbered
from simstudy.core.values.data import Data
from simstudy.core.values.partition import Partition
from simstudy.methods.base import Partitioner
from simstudy.methods.blocks.least_squares import centered, with_block_means
from simstudy.methods.centroid.sequential import HARTIGAN, sequential_k_means
from simstudy.numerics.k_means import plus_plus_seeds
from simstudy.numerics.ties import is_clearly_less

MOST_ROUNDS = 100
SHAKEN_SHARE = 0.4
# How a start divides the side that goes first. The other side always gets new seeds.
STARTS = ("k_means", "random", "best_shaken", "best")


class Grid(NamedTuple):
    between: float
    """The sum of squares between the blocks."""
    of_rows: Ints
    of_columns: Ints

    def turned(self) -> Grid:
        return Grid(self.between, self.of_columns, self.of_rows)


def _indicators(labels: Ints, k: int) -> tuple[Floats, Ints]:
    """A column for each cluster, and their sizes, in which an empty one counts 1."""
    return (labels[:, None] == np.arange(k)) * 1.0, np.bincount(labels, minlength=k).clip(1)


def _best_rows(table: Floats, of_columns: Ints, k: int, start: Ints | Rng) -> Grid:
    """Improve the rows' labels, from given ones or from random seeds, with the columns' fixed.

    This is k-means on each row's means over the clusters of columns, weighted by their sizes.
    """
    members, sizes = _indicators(of_columns, int(of_columns.max()) + 1)
    rows = table @ members / np.sqrt(sizes)
    if isinstance(start, np.ndarray):
        members, sizes = _indicators(start, k)
        seeds = (members.T @ rows / sizes[:, None])[None]
    else:
        seeds = plus_plus_seeds(rows.T.copy(), k, 1, start)
    of_rows, within = sequential_k_means(rows, seeds, HARTIGAN)
    return Grid(float(np.vdot(rows, rows)) - within, of_rows, of_columns)


def _climb(table: Floats, k: int, column_k: int, of_columns: Ints, rng: Rng) -> Grid:
    """From labels of the columns, improve rows and columns in turn until neither gains."""
    grid = _best_rows(table, of_columns, k, rng)
    for _ in range(MOST_ROUNDS):
        before = grid.between
        grid = _best_rows(table.T, grid.of_rows, column_k, grid.of_columns).turned()
        grid = _best_rows(table, grid.of_columns, k, grid.of_rows)
        if grid.between <= before * (1 + 1e-12):
            break
    return grid


def block_means(table: Floats, k: int, column_k: int, starts: int, rng: Rng) -> Grid:
    """The table is turned after each start, so that columns and rows go first in turn."""
    best = Grid(-np.inf, *(np.zeros(size, np.int64) for size in table.shape))
    for start in range(starts):
        kind, size = STARTS[start // 2 % len(STARTS)], table.shape[1]
        labels = rng.permutation(size) % column_k
        if kind == "k_means":
            seeds = plus_plus_seeds(table.copy(), column_k, 1, rng)
            labels = sequential_k_means(table.T.copy(), seeds, HARTIGAN)[0]
        elif kind == "best_shaken":
            labels = np.where(rng.random(size) < SHAKEN_SHARE, labels, best.of_columns)
        elif kind == "best":
            labels = best.of_columns
        candidate = _climb(table, k, column_k, labels, rng)
        if is_clearly_less(best.between, candidate.between):
            best = candidate
        table, k, column_k, best = table.T, column_k, k, best.turned()
    return best.turned() if starts % 2 else best


class BlockMeans(Partitioner):
    """Partition objects and variables together, to minimize the squares about the blocks' means.

    The variables must be on one scale, since a block has one mean for all of its own.
    """

    citation = "Hartigan 1975"

    variable_clusters: Clusters = 3
    """The number of clusters of variables; with fewer variables than that, each is its own."""

    starts: Fits = 100
    """Restarts, of which half set out from the best so far. The best is kept."""

    def partition(self, data: Data, k: int, rng: Rng) -> Partition:
        table = centered(data)
        count = min(self.variable_clusters, table.shape[1])
        _, *found = block_means(table, k, count, self.starts, rng)
        labels, of_variables = (renumbered(each)[0] for each in found)
        return with_block_means(data, labels, Blocks(of_variables))
