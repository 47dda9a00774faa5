"""Python's collector of cycles."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


def collect_rarely() -> None:
    """Libraries make millions of lasting objects. Scanning them costs a fifth of a short run."""
    gc.set_threshold(500_000, 100)


@contextmanager
def collecting_rarely() -> Iterator[None]:
    """For a while, in a process that is the user's."""
    before = gc.get_threshold()
    collect_rarely()
    try:
        yield
    finally:
        gc.set_threshold(*before)
