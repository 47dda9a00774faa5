"""Other scalings of the variables, in which to look for a mixture's starts."""

import math

import numpy as np

from simstudy.core.arrays import Floats, Ints, kernel, read_only
from simstudy.numerics.coordinates import principal_axes
from simstudy.numerics.ties import is_clearly_less, round_to_key


@kernel
def _spread(values: Floats) -> float:
    total = squares = 0.0
    for value in values:
        total += value
    for value in values:
        squares += (value - total / len(values)) ** 2
    return math.sqrt(squares / len(values))


@kernel
def _standardized(columns: Floats) -> tuple[Floats, bool]:
    """The columns over their standard deviations, and whether all of those are above 0."""
    scaled, all_vary = np.empty(columns.shape), True
    for a in range(len(columns)):
        spread = _spread(columns[a])
        all_vary &= spread > 0
        for i in range(columns.shape[1]):
            scaled[a, i] = columns[a, i] / spread
    return scaled, all_vary


def _rescaled(columns: Floats) -> list[Floats]:
    """Standardized and whitened, if there are several variables and all vary."""
    scaled, all_vary = _standardized(columns)
    if len(columns) == 1 or not all_vary:
        return []
    lengths, axes = principal_axes(scaled)
    return [scaled, axes[lengths > 1e-6 * lengths[0]]]


def views(columns: Floats) -> list[Floats]:
    """The variables as they are, standardized and whitened: clusters may be round in any."""
    every, n = [columns, *_rescaled(columns)], columns.shape[1]
    # Whitened to n - 1 dimensions, all objects are equally far apart: rounding would group them.
    if len(every) > 1 and len(every[-1]) >= n - 1:
        every[-1] = every[-1][: n // 2]
    return every


@kernel
def _centered(columns: Floats, members: Ints) -> Floats:
    """Measured from the first member, a constant variable is exactly 0."""
    own = np.empty((len(columns), len(members)))
    for a in range(len(columns)):
        total = 0.0
        for i in range(len(members)):
            own[a, i] = columns[a, members[i]] - columns[a, members[0]]
            total += own[a, i]
        for i in range(len(members)):
            own[a, i] -= total / len(members)
    return own


@kernel
def _best_cut(columns: Floats, order: Ints) -> tuple[int, int]:
    """Of the cuts across one centered row, that which leaves the least of its variance."""
    n, best, best_row, best_place = columns.shape[1], -1.0, 0, 1
    for row in range(len(columns)):
        below, squares = 0.0, 1e-300
        for i in range(n):
            squares += columns[row, i] ** 2
        for place in range(1, n):
            below += columns[row, order[row, place - 1]]
            share = below * below / (place * (n - place)) / squares
            if is_clearly_less(best, share):
                best, best_row, best_place = share, row, place
    return best_row, best_place


def half_of(columns: Floats, members: Ints) -> Ints:
    """The members on one side of their best cut across a variable or a whitened axis."""
    own = read_only(_centered(columns, members))
    across = np.concatenate([own, *_rescaled(own)[1:]])
    row, place = _best_cut(across, order := round_to_key(across).argsort(axis=1, kind="stable"))
    return members[order[row, place:]]
