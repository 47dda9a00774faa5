"""The CPU time that a component is charged with: what it would take alone, with its code loaded."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from numba.core import event

_spent_elsewhere = 0.0
loading_listeners: list[Callable[[int], None]] = []
"""Each hears 1 when code begins to load, and -1 when it has."""


class _CompilerTime(event.Listener):  # type: ignore[misc]
    """The CPU time in which Numba compiled kernels or loaded them. Its lock is reentrant."""

    def __init__(self) -> None:
        self.seconds, self._depth, self._start_time = 0.0, 0, 0.0

    def on_start(self, _: object) -> None:
        if self._depth == 0:
            self._start_time = time.process_time()
        self._depth += 1

    def on_end(self, _: object) -> None:
        self._depth -= 1
        if self._depth == 0:
            self.seconds += time.process_time() - self._start_time


_compiler_time = _CompilerTime()
event.register("numba:compiler_lock", _compiler_time)


def cpu_seconds() -> float:
    """Of this process and of those that compute for it, without compilation."""
    return time.process_time() + _spent_elsewhere - _compiler_time.seconds


def charge(seconds: float) -> None:
    global _spent_elsewhere
    _spent_elsewhere += seconds


@contextmanager
def loading() -> Iterator[None]:
    """Time that does not count toward a study's timeout."""
    for listener in loading_listeners:
        listener(1)
    try:
        yield
    finally:
        for listener in loading_listeners:
            listener(-1)


@dataclass(eq=False, slots=True)
class SharedCost:
    """What a cached value took to compute."""

    seconds: float = 0.0
    """Without the time of its `dependencies`."""
    dependencies: set[SharedCost] = field(default_factory=set)
    """The costs of the cached values that it used, directly or not."""


class Stopwatch:
    """Times a `with` block as if no cached value had been computed before it."""

    __slots__ = ("_start_time", "elapsed_seconds", "nested_seconds", "used_costs")

    def __enter__(self) -> Stopwatch:
        self.used_costs: set[SharedCost] = set()
        self.elapsed_seconds = self.nested_seconds = 0.0
        _running_stopwatches.append(self)
        self._start_time = cpu_seconds()
        return self

    def __exit__(self, *_: object) -> None:
        self.elapsed_seconds = cpu_seconds() - self._start_time
        _running_stopwatches.remove(self)

    @property
    def exclusive_seconds(self) -> float:
        """The elapsed time, without that of the cached values computed within the block."""
        return max(self.elapsed_seconds - self.nested_seconds, 0.0)

    @property
    def standalone_seconds(self) -> float:
        """With each cached value that the block used counted once, whoever computed it."""
        return self.exclusive_seconds + sum(cost.seconds for cost in self.used_costs)


_running_stopwatches: list[Stopwatch] = []


def charge_shared_cost(cost: SharedCost) -> None:
    """Record that the running stopwatches used the cached value whose cost is `cost`."""
    for stopwatch in _running_stopwatches:
        stopwatch.used_costs.add(cost)
        stopwatch.used_costs |= cost.dependencies


def measure_shared_cost[Result](
    function: Callable[..., Result], *arguments: Any
) -> tuple[Result, SharedCost]:
    """Return the result of `function(*arguments)`, which is to be cached, and its cost."""
    with Stopwatch() as stopwatch:
        result = function(*arguments)
    cost = SharedCost(stopwatch.exclusive_seconds, stopwatch.used_costs)
    for outer in _running_stopwatches:
        outer.nested_seconds += cost.seconds
        outer.used_costs.add(cost)
    return result, cost
