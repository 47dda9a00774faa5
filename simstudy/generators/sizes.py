"""How many objects each cluster gets, and in what order they come."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from simstudy.core.arrays import Floats, Ints, Rng
from simstudy.numerics.apportion import apportion


def shuffled_labels(sizes: Ints, rng: Rng) -> Ints:
    """Labels in random order, so that no method can read the truth from the order of the rows."""
    return rng.permutation(np.arange(len(sizes)).repeat(sizes))


def even_sizes(n: int, k: int) -> Ints:
    """As equal as can be, the larger ones last."""
    return (n + np.arange(k)) // max(k, 1)


def require_objects(n: int, k: int) -> None:
    if k > n:
        raise ValueError(f"{n} objects cannot form {k} clusters")


def agreed_count(name: str, default: int, **counts: int | None) -> int:
    """The number of clusters or variables, which several parameters may each imply."""
    given = {key: count for key, count in counts.items() if count is not None}
    if len(set(given.values())) > 1 or 0 in given.values():
        listed = ", ".join(f"{count} in '{key}'" for key, count in given.items())
        raise ValueError(f"the number of {name} must be positive and agree, but is {listed}")
    return next(iter(given.values()), default)


def shares_of(weights: Sequence[float] | None, k: int) -> Floats:
    relative = np.array(weights or [1.0] * k)
    return relative / relative.sum()


def require_filled(n: int, shares: Floats) -> None:
    if apportion(n, shares).min() < 1:
        raise ValueError(f"n = {n} leaves a cluster empty with these weights")


def drawn_labels(n: int, shares: Floats, sizes: Literal["fixed", "random"], rng: Rng) -> Ints:
    divide = apportion if sizes == "fixed" else rng.multinomial
    return shuffled_labels(divide(n, shares), rng)
