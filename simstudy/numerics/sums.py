"""Vectorized sums over contiguous vectors, added in the same order on every processor."""

from simstudy.core import lanes
from simstudy.core.arrays import Floats, inner_kernel
from simstudy.core.lanes import WIDTH, at, load


@inner_kernel
def sum_products(left: Floats, right: Floats) -> float:
    """Return the inner product of two vectors."""
    sums, tail = lanes.full(0), len(left) // WIDTH * WIDTH
    for first in range(0, tail, WIDTH):
        sums += load(left, first) * load(right, first)
    total = lanes.total(sums)
    for index in range(tail, len(left)):
        total += at(left, index) * at(right, index)
    return total


@inner_kernel
def sum_squared_differences(left: Floats, right: Floats) -> float:
    """Return the squared Euclidean distance between two vectors."""
    sums, tail = lanes.full(0), len(left) // WIDTH * WIDTH
    for first in range(0, tail, WIDTH):
        difference = load(left, first) - load(right, first)
        sums += difference * difference
    total = lanes.total(sums)
    for index in range(tail, len(left)):
        total += (at(left, index) - at(right, index)) ** 2
    return total
