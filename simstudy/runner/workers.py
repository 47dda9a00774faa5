"""This machine's worker processes. They last from run to run, and can start before one is read.

Nothing heavy is imported here, so that a worker's imports can overlap with the command's own.
"""

import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import joblib
from joblib.externals import loky

from simstudy.core.collector import collect_rarely
from simstudy.core.streams import ignore_broken_pipes

IDLE_SECONDS = 300
MOST_AT_FIRST = 4
FEEDER_SECONDS = 0.2
_ONE_THREAD = dict.fromkeys(
    [f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "NUMEXPR")]
    + ["VECLIB_MAXIMUM_THREADS"],
    "1",
)
_ENVIRONMENT = _ONE_THREAD | {"ARROW_DEFAULT_MEMORY_POOL": "system"}  # See `store.allocating`.

_idle: list[Worker] = []


def wanted(jobs: int | None) -> int:
    return int(joblib.effective_n_jobs(-1 if jobs is None else jobs))


def at_first(jobs: int | None) -> int:
    """Until a study proves long, the default leaves a core to the command and starts few."""
    return min(wanted(jobs) - 1, MOST_AT_FIRST) if jobs is None else wanted(jobs)


def serve(parent: int) -> None:
    """Set up a worker: it leaves Ctrl-C to its parent, and does not outlive it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    collect_rarely()
    ignore_broken_pipes()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _warm_up() -> None:
    import_module("simstudy.runner.computing").warm_up()
    gc.freeze()  # loky collects after the first task, and would scan all that was imported.


def _call_in_context(
    environment: dict[str, str],
    directory: Path,
    search_path: list[str],
    function: Callable[..., Any],
    *arguments: Any,
) -> Any:
    """Adopt the parent's current settings, which may have changed since an earlier run."""
    for name in os.environ.keys() - environment.keys():
        del os.environ[name]
    os.environ.update(environment)
    os.chdir(directory)
    sys.path[:] = search_path
    return function(*arguments)


class Worker:
    """A pool of one, since loky cannot add to a pool until all its work is done."""

    def __init__(self) -> None:
        self._pool = loky.ProcessPoolExecutor(
            1, timeout=IDLE_SECONDS, initializer=serve, initargs=(os.getpid(),), env=_ENVIRONMENT
        )
        self.started: Future[Any] = self._pool.submit(_warm_up)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        context = os.environ | _ENVIRONMENT, Path.cwd(), list(sys.path)
        return self._pool.submit(_call_in_context, *context, function, *arguments)

    def kill(self) -> None:
        self._pool.shutdown(kill_workers=True)


def take() -> Worker:
    """One that nobody is using, if possible a ready one, until it is given back or killed."""
    _idle.sort(key=lambda worker: worker.started.done())
    with suppress(IndexError):
        return _idle.pop()
    return Worker()


def idle() -> list[Worker]:
    """The ready ones first."""
    return sorted(_idle, key=lambda worker: not worker.started.done())


def give_back(worker: Worker) -> None:
    _idle.append(worker)


def start(jobs: int | None) -> None:
    """Those that a run will begin with."""
    if wanted(jobs) > 1:
        _idle.extend(Worker() for _ in range(at_first(jobs) - len(_idle)))


def stop() -> None:
    while _idle:
        take().kill()
    # loky does not wait for these. One that is cut off at exit leaves a warning of a leak.
    for thread in threading.enumerate():
        if thread.name == "QueueFeederThread":
            thread.join(FEEDER_SECONDS)
