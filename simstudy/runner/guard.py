"""Running a study's code in a child process, so that a crash or a hang can be traced to one step.

The child writes each step that it begins to a small shared file, which outlives it.
"""

import ctypes
import faulthandler
import multiprocessing
import os
import re
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from joblib.externals import loky
from numba.core import event

from simstudy.core import clock
from simstudy.core.file_log import FileLog
from simstudy.runner.job import Job, needs_guard, unpack
from simstudy.runner.workers import serve
from simstudy.study.model import Study

IDLE_SECONDS = 60
_TICKS, _UNTIMED, _STEP = 0, 1, slice(2, 6)
_PR_SET_PDEATHSIG = 1
# The signals of a system that is short of memory or disk, or of whoever stops its processes.
_FROM_OUTSIDE = re.compile(r"SIG(KILL|TERM|HUP|BUS|XFSZ|XCPU)\(")


class Step(NamedTuple):
    """One component's work on one data set, by positions in the batch."""

    data_set: int
    section: int
    position: int
    method: int


NO_STEP = Step(-1, -1, -1, -1)


class Lost(Exception):
    """The child is gone, and with it whatever it had computed."""

    def __init__(self, step: Step, cause: Literal["timeout", "crash", "machine"]) -> None:
        super().__init__(step, cause)
        self.step, self.cause = step, cause


class _Heartbeat(event.Listener):  # type: ignore[misc]
    """The child's end of the shared file. Loading and compiling code are not timed."""

    def __init__(self) -> None:
        self.slots: Any = np.zeros(_STEP.stop, np.int64)
        self.watched = False
        self._imported: set[str] = set()

    def begin(self, step: tuple[int, int, int, int]) -> None:
        if self.watched:
            self.slots[_STEP] = step
            self.slots[_TICKS] += 1

    def on_loading(self, change: int) -> None:
        self.slots[_UNTIMED] += change

    def on_start(self, _: object) -> None:
        self.on_loading(1)

    def on_end(self, _: object) -> None:
        self.on_loading(-1)

    def on_audit(self, name: str, arguments: tuple[Any, ...]) -> None:
        if name == "import" and arguments[0] not in self._imported:
            self._imported.add(arguments[0])
            self.slots[_TICKS] += 1


_heartbeat = _Heartbeat()
announce = _heartbeat.begin
_of_thread = threading.local()
file_log = FileLog()
"""In a child, the files that the user's code has read since the process started."""


def is_watching() -> bool:
    return _heartbeat.watched


def _serve_guarded(parent: int) -> None:
    serve(parent)
    if sys.platform == "linux":
        # Compiled code that hangs never lets the watching thread run.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    _heartbeat.watched = True
    event.register("numba:compiler_lock", _heartbeat)
    clock.loading_listeners.append(_heartbeat.on_loading)
    sys.addaudithook(_heartbeat.on_audit)


def _in_child[Result](
    board: Path, folder: Path, job: Job, function: Callable[..., Result], *arguments: Any
) -> Result:
    faulthandler.disable()
    os.chdir(folder)
    with file_log.record() if job.load_id else nullcontext():
        study, private = unpack(job), _heartbeat.slots
        _heartbeat.slots = np.memmap(board, np.int64, "r+").view(np.ndarray)
        _heartbeat.slots[_UNTIMED] = 0
        try:
            return function(study, *arguments)
        finally:
            _heartbeat.slots[_UNTIMED], _heartbeat.slots = 1, private


def _child(job: Job) -> Any:
    # A process keeps what the user's code imported, compiled and read, and its first environment.
    if getattr(_of_thread, "child", None) is not None and _of_thread.load_id != job.load_id:
        _discard_child()
    if getattr(_of_thread, "child", None) is None:
        _of_thread.load_id = job.load_id
        # Dask's workers are daemons, which Python forbids to have children lest they be orphaned.
        multiprocessing.current_process().daemon = False
        _of_thread.child = loky.ProcessPoolExecutor(
            1, timeout=IDLE_SECONDS, initializer=_serve_guarded, initargs=(os.getpid(),)
        )
    return _of_thread.child


def _discard_child() -> None:
    child, _of_thread.child = _of_thread.child, None
    child.shutdown(kill_workers=True)


def call[Result](job: Job, function: Callable[..., Result], *arguments: Any) -> Result:
    """`function(study, *arguments)`, in this thread's child if the job is guarded."""
    if not job.guarded:
        return function(unpack(job), *arguments)
    with tempfile.TemporaryDirectory(prefix="simstudy-", ignore_cleanup_errors=True) as scratch:
        board = Path(scratch, "step")
        board.write_bytes(np.array([0, 1, *NO_STEP], np.int64).tobytes())
        slots, child = np.memmap(board, np.int64, "r"), _child(job)
        try:
            future = child.submit(_in_child, board, Path.cwd(), job, function, *arguments)
            ticks, since = -1, time.monotonic()
            while not wait([future], timeout=0.05).done:
                if slots[_TICKS] != ticks or slots[_UNTIMED]:
                    ticks, since = slots[_TICKS], time.monotonic()
                elif job.timeout and time.monotonic() - since > job.timeout:
                    raise Lost(Step(*slots[_STEP].tolist()), "timeout")
            return future.result()
        except loky.BrokenProcessPool as error:
            _discard_child()
            step, killed = Step(*slots[_STEP].tolist()), _FROM_OUTSIDE.search(str(error))
            raise Lost(step, "machine" if killed else "crash") from None
        except Lost, KeyboardInterrupt:
            _discard_child()
            raise


def attempt[Result](
    study: Study, function: Callable[..., Result], *arguments: Any
) -> Result | None:
    """Like `call`, for work that is harmless to lose. An unguarded study need not be pickled."""
    if not needs_guard(study):
        return function(study, *arguments)
    with suppress(Lost):
        return call(Job.of(study), function, *arguments)
    return None
