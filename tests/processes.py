"""Real processes for tests to start, watch and kill."""

import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import psutil

PATIENCE = 180


def wait_until(condition, running=None, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        assert running is None or running.poll() is None, running.communicate()
        time.sleep(0.02)
    return found


def descendants(process):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(process.pid).children(recursive=True)
    return []


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@contextmanager
def started(words, **options):
    """A process that leads its own group, as in a terminal, and does not outlive the block."""
    piped = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    # A shell starts background jobs deaf to Ctrl-C, and their children inherit that.
    piped["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(list(map(str, words)), start_new_session=True, **piped) as process:
        try:
            yield process
        finally:
            for member in [*descendants(process), process]:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
