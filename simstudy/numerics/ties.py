"""Comparisons whose outcome rounding cannot change: of nearly equal values, the first wins.

Values that are equal in exact arithmetic differ in their last digits by an amount that depends on
the processor and the libraries. A choice between them must not.
"""

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any

import numpy as np
from numba.extending import register_jitable

from simstudy.core.arrays import Floats, Ints

RELATIVE_TOLERANCE = 1e-11


@register_jitable  # type: ignore[untyped-decorator]
def is_clearly_less(value: float, other: float) -> bool:
    """Return whether `value` is below `other` by more than the relative tolerance."""
    return value * (1 + RELATIVE_TOLERANCE if value > 0 else 1 - RELATIVE_TOLERANCE) < other


@register_jitable  # type: ignore[untyped-decorator]
def round_to_key(values: Any) -> Any:
    """Round finite numbers, arrays or lanes to 30 significant bits, by Veltkamp's splitting.

    It serves algorithms that store and sort what they compare. Values that are equal up to
    rounding get the same key, except about one in 100,000 that lies at a boundary between keys.
    """
    scaled = values * (2.0**23 + 1)
    return scaled - (scaled - values)


def find_first_min[Item](items: Iterable[Item], key: Callable[[Item], float]) -> Item:
    """Return the first of `items` whose `key` is minimal up to rounding."""
    iterator = iter(items)
    best = next(iterator)
    min_key = key(best)
    for item in iterator:
        if is_clearly_less(item_key := key(item), min_key):
            best, min_key = item, item_key
    return best


def argsort_with_ties(values: Floats) -> Ints:
    """Return the indices that sort `values`; those equal up to rounding keep their order."""
    order = values.argsort(kind="stable")
    ordered = values[order].tolist()
    ranks = np.cumsum([is_clearly_less(*pair) for pair in pairwise(ordered[:1] + ordered)])
    return order[np.lexsort((order, ranks))]
