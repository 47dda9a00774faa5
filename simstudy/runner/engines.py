"""Where chunks are computed. Only the parent process writes them."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any, TypeVar, cast

from joblib.externals.loky import BrokenProcessPool

from simstudy.runner import guard, memory, workers
from simstudy.runner.chunks import Outcome
from simstudy.runner.computing import compute
from simstudy.runner.errands import Errands
from simstudy.runner.job import Job
from simstudy.store.manifest import Batch
from simstudy.store.shards import Chunk
from simstudy.study.model import Study

Result = TypeVar("Result")

USABLE_SHARE = 0.9
# More workers cost a second or two to start, which shorter work than this would not repay.
WORTH_MORE_SECONDS = 4.0
PATIENCE_SECONDS = 1.5


class WorkerDied(Exception):
    """The chunks that were under way are lost, and it is not known which was to blame."""


class Engine(ABC):
    workers: int
    """How many it may use."""
    follows_memory = False
    """Whether `allow` can change the number of workers."""
    computes_here = False
    """Whether fits run in this process, whose other work would then count as their time."""

    def allow(self, bytes_each: int) -> None:
        """Use no more workers than there is memory for."""
        return

    def expect(self, seconds: float) -> None:
        """How long the study would take one worker, as far as is known."""
        return

    @property
    def in_use(self) -> int:
        return self.workers

    def attempt(
        self, study: Study, function: Callable[..., Result], *arguments: Any
    ) -> Result | None:
        """`guard.attempt`, on this machine."""
        return guard.attempt(study, function, *arguments)

    def errands(self) -> Errands:
        """For the workers that are idle now."""
        return Errands(())

    @abstractmethod
    def compute(
        self, job: Job, batches: Sequence[Batch], chunks: Iterator[Chunk]
    ) -> Generator[Outcome]:
        """Outcomes in the order they finish. `chunks` is read only a little ahead of them."""


class Local(Engine):
    """This machine's cores. With one job, that is this process."""

    def __init__(self, jobs: int | None = None) -> None:
        self.workers = self._cores = workers.wanted(jobs)
        self.computes_here, self._started = self._cores == 1, workers.at_first(jobs)
        self.follows_memory = jobs is None and self._cores > 1
        self.memory = memory.available()
        """What was free before the workers took any."""

    def allow(self, bytes_each: int) -> None:
        if self.follows_memory:
            self.workers = max(1, min(self._cores, int(USABLE_SHARE * self.memory / bytes_each)))

    def expect(self, seconds: float) -> None:
        if seconds > WORTH_MORE_SECONDS * self.in_use:
            self._started = self._cores

    @property
    def in_use(self) -> int:
        return max(1, min(self.workers, self._started))

    def attempt(
        self, study: Study, function: Callable[..., Result], *arguments: Any
    ) -> Result | None:
        """In a worker, where the study's code is loaded anyway."""
        if self.computes_here:
            return super().attempt(study, function, *arguments)
        job, worker = Job.of(study), workers.take()
        try:
            result = worker.submit(guard.call, job, function, *arguments).result()
        except guard.Lost, BrokenProcessPool:
            worker.kill()
            return None
        except BaseException:
            worker.kill()
            raise
        workers.give_back(worker)
        return cast(Result, result)

    def errands(self) -> Errands:
        # This process keeps a core busy too.
        return Errands(workers.idle()[: self._cores - 1])

    def compute(
        self, job: Job, batches: Sequence[Batch], chunks: Iterator[Chunk]
    ) -> Generator[Outcome]:
        if self.computes_here:
            yield from (compute(job, batches[chunk.batch], chunk) for chunk in chunks)
            return
        # loky replaces a worker that has grown, as one does by compiling. No work is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning)
        busy: dict[Future[Outcome], workers.Worker] = {}
        finished, chunk = list[Outcome](), None
        try:
            while True:
                # The next chunks go out first, so that no worker waits while a shard is written.
                while len(busy) < self.in_use and (chunk := chunk or next(chunks, None)):
                    worker = workers.take()
                    if busy and not worker.started.done():
                        # The others may be done with everything before this one is ready.
                        busy[worker.started] = worker
                    else:
                        busy[worker.submit(compute, job, batches[chunk.batch], chunk)] = worker
                        chunk = None
                yield from finished
                if chunk is None and all(future is each.started for future, each in busy.items()):
                    while busy:
                        workers.give_back(busy.popitem()[1])
                    return
                finished = self._collect(busy)
        except BrokenProcessPool:
            workers.stop()
            raise WorkerDied from None
        finally:
            for worker in busy.values():
                worker.kill()

    def _collect(self, busy: dict[Future[Outcome], workers.Worker]) -> list[Outcome]:
        """Wait for some of them, and set those free."""
        done = wait(busy, PATIENCE_SECONDS, FIRST_COMPLETED).done
        if not done:
            self._started = self._cores
        outcomes = [outcome for future in done if (outcome := future.result())]
        for future in done:
            if len(busy) > self.workers:
                busy.pop(future).kill()
            else:
                workers.give_back(busy.pop(future))
        return outcomes
