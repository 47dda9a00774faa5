"""An R process that ends when this one does, however that ends."""

import os
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

from simstudy.adapters.r import wire
from simstudy.core.errors import RunError

NO_R = (
    "R plug-ins need R, and there is no Rscript on the PATH. Install it from r-project.org, or by "
    "`apt install r-base-core` or `conda install -c conda-forge r-base`."
)
_WORKER = Path(__file__).with_name("worker.R")
# Messages in English, for they are searched; and one thread, for the last digits depend on that.
_ENVIRONMENT = {"LANGUAGE": "en"} | {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "R_DATATABLE")
}
# Its input ends when we do. R itself would not notice that in the middle of a computation.
# It leaves our family, since loky kills a worker with all its descendants.
_WATCHDOG = 'exec 3<&0; { read _ <&3; kill -s KILL -- "-$1"; rm -rf "$2"; } &'
_FROM_OUTSIDE = ("SIGKILL", "SIGTERM", "SIGHUP", "SIGBUS", "SIGXFSZ", "SIGXCPU")


class Ended(Exception):
    def __init__(self, status: int) -> None:
        how = signal.Signals(-status).name if status < 0 else f"status {status}"
        super().__init__(f"R ended with {how}")
        self.was_killed = how in _FROM_OUTSIDE


def _stop(r: subprocess.Popen[bytes], watchdog: subprocess.Popen[bytes], *ends: Any) -> None:
    watchdog.communicate()  # Its output ends when it has cleared up.
    r.kill()
    r.wait()
    for end in ends:
        with suppress(OSError):
            end.close()


class Process:
    def __init__(self) -> None:
        if os.name != "posix":
            raise RunError("R plug-ins need Linux or macOS. On Windows, use WSL.")
        if (program := shutil.which("Rscript")) is None:
            raise RunError(NO_R)
        scratch = tempfile.mkdtemp(prefix="simstudy-r-")
        (its_input, requests), (replies, its_output) = os.pipe(), os.pipe()
        if sys.platform == "linux":
            import fcntl

            with suppress(OSError):  # A small `dist` then crosses without a change of process.
                fcntl.fcntl(requests, fcntl.F_SETPIPE_SZ, 1 << 18)
        self._requests, self._replies = os.fdopen(requests, "wb"), os.fdopen(replies, "rb", 0)
        self._unread = bytearray()
        environment = {"SIMSTUDY_REQUESTS": its_input, "SIMSTUDY_REPLIES": its_output}
        try:
            self._r = subprocess.Popen(
                [program, _WORKER],
                # What it prints is no result, and so goes to standard error.
                stdin=subprocess.DEVNULL, stdout=2, pass_fds=(its_input, its_output),
                start_new_session=True,
                env=os.environ | _ENVIRONMENT | {"TMPDIR": scratch}
                | {name: f"/dev/fd/{end}" for name, end in environment.items()},
            )  # fmt: skip
        finally:
            os.close(its_input)
            os.close(its_output)
        watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, "sh", str(self._r.pid), scratch],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
            start_new_session=True, env={"PATH": os.defpath},
        )  # fmt: skip
        watchdog.wait()
        self.stop = weakref.finalize(self, _stop, self._r, watchdog, self._requests, self._replies)

    def _read(self, size: int) -> bytes:
        waiting = select.poll()
        waiting.register(self._replies)
        while len(self._unread) < size:
            # A child of R's can keep the pipe open after R is gone.
            if not waiting.poll(1000) and self._r.poll() is None:
                continue
            if not waiting.poll(0) or not (more := self._replies.read(1 << 16)):
                raise self._ended()
            self._unread += more
        taken = bytes(self._unread[:size])
        del self._unread[:size]
        return taken

    def _ended(self) -> Ended:
        with suppress(subprocess.TimeoutExpired):
            self._r.wait(5)
        return Ended(self._r.returncode or 0)

    def ask(self, message: dict[str, Any]) -> dict[str, Any]:
        try:
            self._requests.write(wire.encode(message))
            self._requests.flush()
        except BrokenPipeError:
            raise self._ended() from None
        return wire.decode(self._read)
