"""All the distances between objects, as a square or as pairs."""

import numpy as np

from simstudy.core import lanes
from simstudy.core.arrays import Floats, kernel
from simstudy.core.lanes import WIDTH, at, load, store


@kernel
def fill(features: Floats, is_square: bool, out: Floats) -> None:
    """Each object's distances in turn: to all objects, or else to the later ones."""
    (n, p), place = features.shape, 0
    columns, last = lanes.empty(p, n + WIDTH), lanes.empty(1, WIDTH)
    columns[:] = 0.0
    for i in range(n):
        for v in range(p):
            columns[v, i] = features[i, v]
    for i in range(n):
        for first in range(0 if is_square else i + 1, n, WIDTH):
            squares = lanes.full(0)
            for v in range(p):
                offset = load(columns, v, first) - at(features, i, v)
                squares += offset * offset
            count = min(WIDTH, n - first)
            if place + WIDTH <= len(out):
                # What runs past this object's end is overwritten by the next.
                store(lanes.sqrt(squares), out, place)
            else:
                store(lanes.sqrt(squares), last, 0, 0)
                for j in range(count):
                    out[place + j] = last[0, j]
            place += count


@kernel
def copy_pairs(square: Floats, pairs: Floats) -> None:
    n, place = len(square), 0
    for i in range(n - 1):
        for j in range(i + 1, n):
            pairs[np.uint64(place + j - i - 1)] = at(square, i, j)
        place += n - i - 1
