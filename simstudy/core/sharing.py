"""Work that several components need from the same data, fit or cuts.

It is computed once, and each `Stopwatch` that uses it is charged what that took.
"""

from collections.abc import Callable, Hashable
from copy import copy
from functools import wraps
from typing import Any, cast

from simstudy.core import clock

_OWNER = object()


class _Cache(dict[tuple[Hashable, ...], tuple[Any, clock.SharedCost]]):
    """One function's results for one owner, each with its cost, by the other arguments."""


def _cache_in_attribute[Function: Callable[..., Any]](function: Function, name: str) -> Function:
    @wraps(function)
    def get_cached(owner: Any, *arguments: Hashable) -> Any:
        cache = vars(owner).get(name)
        if cache is not None and arguments in cache:
            result, cost = cache[arguments]
            clock.charge_shared_cost(cost)
            return owner if result is _OWNER else result
        result, cost = clock.measure_shared_cost(function, owner, *arguments)
        # Holding itself would keep it, and its memory, until the next collection.
        entry = _OWNER if result is owner else result, cost
        vars(owner).setdefault(name, _Cache())[arguments] = entry
        return result

    return cast(Function, get_cached)


def shared[Function: Callable[..., Any]](function: Function) -> Function:
    """Remember a result on the first argument, so that it lives exactly as long as that does."""
    return _cache_in_attribute(function, f"{function.__module__}.{function.__qualname__}")


def shared_getter[Function: Callable[[Any], Any]](function: Function) -> Function:
    """`shared`, for use under `@property`. The cache is in `vars(owner)` by the property's name."""
    return _cache_in_attribute(function, function.__name__)


def copy_without_caches[Owner](owner: Owner) -> Owner:
    """Return a shallow copy of `owner` on which no `shared` function has been called."""
    duplicate = copy(owner)
    for name, value in vars(owner).items():
        if isinstance(value, _Cache):
            del vars(duplicate)[name]
    return duplicate
