"""Work of the command's own, such as drawing, which workers share once they have computed."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from threading import RLock
from typing import Any, Protocol, cast

from simstudy.runner.workers import Worker

# With a second in line, a worker need not wait while this process does one itself.
MOST_EACH = 2


class Begin(Protocol):
    """Sets some work going. Calling what it returns waits for the result."""

    def __call__[Result](self, work: Callable[[], Result]) -> Callable[[], Result]: ...


def at_once[Result](work: Callable[[], Result]) -> Callable[[], Result]:
    result = work()
    return lambda: result


def _load(modules: Sequence[str]) -> None:
    for name in modules:
        import_module(name)


@dataclass(eq=False)
class _Errand:
    work: Callable[[], Any]
    outcome: Future[Any] | None = None


class Errands:
    """The workers take them from the front, and this process from the back while it waits."""

    def __init__(self, helpers: Iterable[Worker]) -> None:
        self._given: dict[Worker, list[Future[Any]]] = {worker: [] for worker in helpers}
        self._waiting, self._lock = deque[_Errand](), RLock()

    def load(self, modules: Sequence[str]) -> None:
        """Have them import what later errands will need."""
        for worker in self._given:
            with suppress(RuntimeError):  # It has died.
                worker.submit(_load, modules)

    def begin[Result](self, work: Callable[[], Result]) -> Callable[[], Result]:
        if not self._given:
            return at_once(work)
        self._waiting.append(errand := _Errand(work))
        self._hand_out()
        return lambda: cast(Result, self._result(errand))

    def _hand_out(self, _: object = None) -> None:
        """Also from a worker's thread, whenever it has finished one."""
        with self._lock, suppress(RuntimeError):
            while self._waiting and (worker := self._with_room()):
                future = worker.submit(self._waiting[0].work)
                self._waiting.popleft().outcome = future
                self._given[worker].append(future)
                future.add_done_callback(self._hand_out)

    def _with_room(self) -> Worker | None:
        ready = (worker for worker in self._given if worker.started.done())
        loads = {worker: sum(not each.done() for each in self._given[worker]) for worker in ready}
        return min((w for w in loads if loads[w] < MOST_EACH), key=loads.__getitem__, default=None)

    def _result(self, errand: _Errand) -> Any:
        while not (errand.outcome and errand.outcome.done()):
            with self._lock:
                if not self._waiting:
                    break
                own = self._waiting.pop()
            result, own.outcome = own.work(), Future()
            own.outcome.set_result(result)
        # If the fault is the work's own, it will come again here.
        if errand.outcome is None or errand.outcome.exception():
            return errand.work()
        return errand.outcome.result()
