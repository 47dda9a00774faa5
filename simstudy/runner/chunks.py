"""Runs of consecutive data sets, and how they are sized."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from statistics import median_low

from simstudy.runner.recording import EntryKey
from simstudy.store.shards import Chunk

SHORTEST_SECONDS, LONGEST_SECONDS = 1.0, 120.0
MOST_ROWS = 500_000
INTENDED_SHARDS = 1500


@dataclass(frozen=True)
class Outcome:
    chunk: Chunk
    parquet: bytes = field(repr=False)
    rows: int
    seconds: float
    last_seconds: float
    """What the last data set took, by which time all code is loaded; or the mean, after a loss."""
    applied: set[EntryKey]
    refusals: dict[EntryKey, str]
    machine: dict[str, str]
    undone: str | None
    """Why the machine could not do the data set that follows, at which the chunk was cut short."""
    memory: int = 0
    """At most so many bytes were taken beyond what the process held before."""
    opened_files: dict[str, str] = field(default_factory=dict)
    """The digest of each file that the user's code has read, by path."""


class Pace:
    """Sizes chunks from the time that earlier ones took. Results do not depend on it."""

    def __init__(self) -> None:
        self._latest: dict[int, Outcome] = {}
        self._last_seconds: deque[float] = deque(maxlen=5)
        self._spent = 0.0

    def observe(self, outcome: Outcome) -> None:
        self._latest[outcome.chunk.batch] = outcome
        self._last_seconds.append(outcome.last_seconds)
        self._spent += outcome.seconds

    def seconds_in_all(self, lacking: int) -> float:
        """So far, and for so many more data sets. The first may have had to load code."""
        each = median_low(self._last_seconds) if len(self._last_seconds) > 1 else 0.0
        return self._spent + lacking * each

    def divide(self, gaps: Iterable[Chunk], workers: Callable[[], int]) -> Iterator[Chunk]:
        gaps = list(gaps)
        total = remaining = sum(gap.size for gap in gaps)
        for batch, start, stop in gaps:
            while start < stop:
                size = min(self._size(batch, total, remaining / workers()), stop - start)
                yield Chunk(batch, start, start + size)
                start, remaining = start + size, remaining - size

    def _size(self, batch: int, total: int, remaining_each: float) -> int:
        if (latest := self._latest.get(batch)) is None:
            return 1
        done = latest.chunk.size
        per_second = done / max(latest.seconds, 1e-6)
        wanted = max(SHORTEST_SECONDS * per_second, total / INTENDED_SHARDS)
        # Shorter toward the end, so that the workers finish together.
        share = max(remaining_each / 2, SHORTEST_SECONDS * per_second / 8)
        by_memory = MOST_ROWS * done / max(latest.rows, 1)
        return max(1, int(min(wanted, share, by_memory, LONGEST_SECONDS * per_second, 8 * done)))
