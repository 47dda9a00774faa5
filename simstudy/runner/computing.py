"""Computing one chunk, around any step that crashes, hangs or exhausts the machine."""

import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import pyarrow as pa

from simstudy.core import clock
from simstudy.core.errors import RunError
from simstudy.core.file_log import merge_digests
from simstudy.core.values.labels import checked
from simstudy.runner import guard, memory
from simstudy.runner.chunks import Outcome
from simstudy.runner.data_sets import DataSets
from simstudy.runner.job import Job
from simstudy.runner.recording import EntryKey, Undone
from simstudy.runner.threads import one_thread
from simstudy.store.environment import machine
from simstudy.store.manifest import Batch
from simstudy.store.shard_rows import SECTION_OF_COMPONENT, Kind, ShardRows, label_count
from simstudy.store.shards import Chunk, as_shard
from simstudy.study.model import Study

MOST_UNEXPLAINED_CRASHES = 3
TIMEOUT_MESSAGE = "ran past the timeout"
# So many kept labels take the memory of one row.
LABELS_PER_ROW = 10


@dataclass(frozen=True)
class _Piece:
    table: pa.Table = field(repr=False)
    last_seconds: float
    applied: set[EntryKey]
    refusals: dict[EntryKey, str]
    machine: dict[str, str]
    memory: int = 0
    opened_files: dict[str, str] = field(default_factory=dict)


def _piece(study: Study, batch: Batch, indices: range, lost: Mapping[guard.Step, str]) -> _Piece:
    data_sets, before = DataSets(study, batch, lost), memory.resident()
    with one_thread():
        last = data_sets.run(indices)
    guard.announce(guard.NO_STEP)
    rows, taken, recorder = data_sets.rows.table(), memory.peak() - before, data_sets.recorder
    with clock.loading():
        opened_files = guard.file_log.get_digests()
    return _Piece(rows, last, recorder.applied, recorder.refusals, machine(), taken, opened_files)


class _Attempts:
    """A chunk in parts, up to the first data set that the machine cannot do."""

    def __init__(self, job: Job, batch: Batch, chunk: Chunk) -> None:
        self.job, self.batch, self.stop = job, batch, chunk.stop
        self.pieces: dict[int, _Piece] = {}
        self.lost: dict[guard.Step, str] = {}
        """The steps that had to be given up, with the reasons."""
        self.undone: str | None = None
        self._losses: Counter[tuple[guard.Step, str]] = Counter()
        pending = [range(chunk.start, chunk.stop)]
        while pending:
            indices = pending.pop()
            if (step := self._try(range(indices.start, min(indices.stop, self.stop)))) is not None:
                # The suspect goes first, to a new process, and what went before is computed again.
                cut = max(step.data_set, indices.start)
                pending += [range(indices.start, cut), range(cut, indices.stop)]

    def _try(self, indices: range) -> guard.Step | None:
        """The step at which it went wrong, if it did."""
        try:
            if indices:
                piece = guard.call(self.job, _piece, self.batch, indices, self.lost)
                self.pieces[indices.start] = piece
        except Undone as undone:
            self._leave(*undone.args)
            return undone.args[0]
        except guard.Lost as loss:
            self._judge(loss)
            return loss.step
        return None

    def _judge(self, loss: guard.Lost) -> None:
        step, cause = loss.step, loss.cause
        self._losses[step, cause] += 1
        if step == guard.NO_STEP:
            if self._losses[step, cause] == MOST_UNEXPLAINED_CRASHES:
                raise RunError("a worker keeps crashing outside any fit, perhaps out of memory.")
        elif cause == "timeout":
            self.lost[step] = f"{TIMEOUT_MESSAGE} of {self.job.timeout:g} s"
        # Once is no proof: the process may have been damaged by an earlier step.
        elif self._losses[step, cause] > 1 and cause == "crash":
            self.lost[step] = "its process crashed, twice"
        elif self._losses[step, cause] > 1:
            self._leave(step, "its process was killed twice, as it is when memory runs out")

    def _leave(self, step: guard.Step, reason: str) -> None:
        section, ids = SECTION_OF_COMPONENT[Kind(step.section)], self.batch.variants
        replicate, data, _ = self.batch.place(step.data_set)
        entry, source = (
            i.rpartition(":")[0] for i in (ids[section][step.position], ids["data"][data])
        )
        self.undone = f"{section}.{entry}, on replicate {replicate} of {source}: {reason}"
        self.stop = step.data_set


def warm_up() -> None:
    """Load what every chunk needs, the compiler above all."""
    as_shard(ShardRows().table())
    checked([0], 1)


def compute(job: Job, batch: Batch, chunk: Chunk) -> Outcome:
    started = time.perf_counter()
    done = _Attempts(job, batch, chunk)
    chunk = chunk._replace(stop=done.stop)
    pieces = [piece for start, piece in sorted(done.pieces.items()) if start < done.stop]
    pieces = pieces or [_Piece(ShardRows().table(), 0.0, set(), {}, {})]
    table = pa.concat_tables(piece.table for piece in pieces)
    seconds = time.perf_counter() - started
    return Outcome(
        chunk,
        as_shard(table),
        len(table) + label_count(table) // LABELS_PER_ROW,
        seconds,
        seconds / max(chunk.size, 1) if done.lost else pieces[-1].last_seconds,
        {entry for piece in pieces for entry in piece.applied},
        {entry: reason for piece in pieces for entry, reason in piece.refusals.items()},
        pieces[-1].machine,
        done.undone,
        max(piece.memory for piece in pieces),
        merge_digests(*(piece.opened_files for piece in pieces)),
    )
