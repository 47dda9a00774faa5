"""Computing on an existing Dask cluster, which shares no disk with this machine.

It uses Dask's own client: joblib's Dask backend hangs when the scheduler fails a task.
"""

import logging
import warnings
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager, suppress
from copy import copy
from dataclasses import replace
from itertools import islice
from typing import Any

from simstudy.core.errors import RunError, StudyError, first_line
from simstudy.runner.chunks import Outcome
from simstudy.runner.computing import compute
from simstudy.runner.engines import Engine, WorkerDied
from simstudy.runner.job import Job, unpack
from simstudy.runner.progress import Progress
from simstudy.store.environment import installed_version, library_versions
from simstudy.store.manifest import Batch
from simstudy.store.shards import Chunk

CONNECT_SECONDS = 10
CHUNKS_PER_THREAD = 2


def _compute_on_worker(job: Job, versions: dict[str, str], batch: Batch, chunk: Chunk) -> Outcome:
    """Every task checks the versions, since a worker may join at any time."""
    from distributed import get_worker

    for name, wanted in versions.items():
        if (found := installed_version(name)) != wanted:
            raise RunError(
                f"the worker {get_worker().address} has {name} {found}, and this machine has "
                f"{wanted}. Install the same versions on both."
            )
    return compute(job, batch, chunk)


class Cluster(Engine):
    def __init__(self, client: Any, progress: Progress) -> None:
        self._client = client
        self.workers = max(self._threads(), 1)
        if not self._threads():
            progress.note("The cluster has no workers yet. Waiting for them.")

    def _threads(self) -> int:
        return sum(self._client.nthreads().values())

    def compute(
        self, job: Job, batches: Sequence[Batch], chunks: Iterator[Chunk]
    ) -> Generator[Outcome]:
        try:
            yield from self._outcomes(job, batches, chunks)
        except RunError, StudyError, WorkerDied:
            raise
        except (Exception, CancelledError) as error:
            reason = first_line(error)
            raise RunError(
                f"the cluster failed ({type(error).__name__}: {reason}). Its scheduler and workers "
                "must be running, with simstudy installed. The same command resumes."
            ) from None

    def _outcomes(
        self, job: Job, batches: Sequence[Batch], chunks: Iterator[Chunk]
    ) -> Iterator[Outcome]:
        from distributed import KilledWorker, wait

        submit, versions = self._client.submit, library_versions(unpack(job))
        # A task rather than scattered data, so that it is sent once and survives a lost worker.
        # Guarded, so that a worker's threads compute in parallel and leave it free to answer.
        with warnings.catch_warnings(action="ignore"):
            sent = submit(copy, replace(job, guarded=True), pure=False)
        running: set[Any] = set()
        given_up = False
        while True:
            self.workers = max(self._threads(), 1)
            room = 0 if given_up else max(CHUNKS_PER_THREAD * self.workers - len(running), 0)
            for chunk in islice(chunks, room):
                arguments = (sent, versions, batches[chunk.batch], chunk)
                running.add(submit(_compute_on_worker, *arguments, pure=False))
            if not running:
                break
            with self._client.as_current(), suppress(TimeoutError):
                wait(running, timeout=1, return_when="FIRST_COMPLETED")
            for future in [future for future in running if future.done()]:
                running.remove(future)
                try:
                    yield future.result()
                except KilledWorker:
                    # Dask blames a task for the deaths around it, which are seldom its doing.
                    given_up = True
        if given_up:
            raise WorkerDied


@contextmanager
def connected(address: str, progress: Progress) -> Iterator[Cluster]:
    try:
        from distributed import Client
    except ImportError:
        raise RunError("--scheduler needs Dask: install simstudy with its [dask] extra.") from None
    # It logs tracebacks for the same failures that it raises.
    for name in ("distributed.client", "distributed.batched"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise StudyError(f"'{address}' is not a scheduler's address: {error}.") from None
    except OSError:
        raise RunError(f"no Dask scheduler answers at {address}.") from None
    with closing(client):
        yield Cluster(client, progress)
