"""Where Arrow gets its memory."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa


@contextmanager
def allocating_plainly() -> Iterator[None]:
    """Arrow's own allocator keeps asking for cleared huge pages, which doubles a table's cost."""
    before = pa.default_memory_pool()
    pa.set_memory_pool(pa.system_memory_pool())
    try:
        yield
    finally:
        pa.set_memory_pool(before)
