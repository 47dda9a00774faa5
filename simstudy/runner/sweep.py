"""Computing whatever a results folder still lacks."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from simstudy.core.errors import RunError, StudyError
from simstudy.core.file_log import MODIFIED, merge_digests
from simstudy.core.wording import counted
from simstudy.runner import memory, seeds
from simstudy.runner.chunks import Outcome, Pace
from simstudy.runner.engines import Engine, WorkerDied
from simstudy.runner.job import Job
from simstudy.runner.progress import Progress
from simstudy.runner.recording import EntryKey
from simstudy.runner.reuse import Donor
from simstudy.runner.verification import Verifier
from simstudy.store.budgets import Row, grant
from simstudy.store.extension import add_variants
from simstudy.store.folder import Claim, save_study
from simstudy.store.manifest import Manifest
from simstudy.store.shards import Chunk, gaps, scan_shards, write_shard
from simstudy.study.model import Study

TRIAL_REPLICATES = (1, 3)
MOST_UNDONE = 20
MOST_DEATHS_WITHOUT_PROGRESS = 10


def require_enough_objects(study: Study, engine: Engine, stored: Manifest | None = None) -> None:
    """Refuse a range of k that some condition's first data set is too small for."""
    if stored is None or stored.conditions != study.conditions:
        # Whatever goes wrong here will go wrong again in the run, and be recorded there.
        engine.attempt(study, _require_enough_objects)
        if study.asks == "explore":
            engine.attempt(study, _require_clusters_throughout)


def _require_clusters_throughout(study: Study) -> None:
    """Data with one cluster answer another question, and must not share a mean with the rest."""
    ends = [each.low for each in study.ranges], [each.high for each in study.ranges]
    for data in study.variants["data"]:
        true_ks = set()
        for point in ends:
            with suppress(Exception), warnings.catch_warnings(action="ignore"):
                source = study.at(point, "data", data)
                seed = seeds.base_seed(study.header.seed, source, 0)
                true_ks.add(seeds.generate(source, seed).true_k)
        if 1 in true_ks and len(true_ks) > 1:
            raise StudyError(
                f"explore: data.{data.name} has one cluster at an end of its ranges, where every "
                "method is right. Begin with two, and give data without clusters their own entry."
            )


def _require_enough_objects(study: Study) -> None:
    for data in study.variants["data"]:
        seed, sizes = seeds.base_seed(study.header.seed, data, 0), {}
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            base = seeds.generate(data, seed)
            sizes[""] = base.data.n
            for perturbation in study.variants["perturbations"]:
                with suppress(Exception):
                    sizes[f" after {perturbation.name}"] = seeds.perturb(
                        perturbation, base, seed
                    ).data.n
        for when, n in sizes.items():
            if n < study.ks[-1]:
                when += f" at the low end of `{study.asks}`" * bool(study.asks)
                raise StudyError(
                    f"k.max is {study.ks[-1]}, but data.{data.name} has only n = {n} objects{when}."
                )


class Sweep:
    """Nothing is written until each new entry is seen to apply somewhere.

    The trial that shows this is the run's own first replicate, so no work is done twice.
    """

    def __init__(
        self, study: Study, manifest: Manifest, claim: Claim, engine: Engine, progress: Progress,
        on_saving: Callable[[], None],
    ) -> None:  # fmt: skip
        """`on_saving` is called once the study is known to run, and fills its folder."""
        self.study, self.manifest, self.folder = study, manifest, claim.folder
        self._engine, self._progress, self._on_saving = engine, progress, on_saving
        self._job, self._pace = Job.of(study), Pace()
        self._held: list[Outcome] = []
        self._refusals: dict[EntryKey, str] = {}
        self._unproven = _entries(manifest)
        self.shards: dict[Chunk, Path] = {}
        self._undone: dict[Chunk, str] = {}
        """The data sets that the machine could not do, which this run does not try again."""
        self._saved = self._study_saved = self.has_computed = False
        verifier = Verifier(study, engine)
        self._donor = Donor.best(claim.earlier, manifest, study.header.replicates, verifier)
        self._reused: set[int] = set()
        """The batches that the donor has done."""
        self._demand, self._lacking = memory.Demand(study, engine.attempt), 0
        if self._donor:
            progress.reuse(self._donor.announcement())
            manifest.machines = list(self._donor.stored.machines)
            if self._donor.has_user_code:
                manifest.opened_files = self._donor.stored.opened_files
        if claim.stored is not None:
            add_variants(claim.stored, manifest)
            self._unproven -= _entries(claim.stored)
            self.shards, damaged = scan_shards(self.folder, claim.stored.batches)
            for path in damaged:
                progress.warn(f"{path} is damaged and will be recomputed.")
                path.unlink()

    def complete(self, table: Sequence[Row]) -> None:
        """Bring each row up to its budget, and finish whatever was granted before."""
        donor, manifest = self._donor, self.manifest
        budgets = [row.replicates for row in table]
        if donor and manifest.replicates < (held := min(donor.replicates, *budgets)):
            self._reused.add(len(manifest.batches))
            grant(manifest, [row._replace(replicates=held) for row in table], donor.block)
        grant(manifest, table)
        self._saved = False
        self._lacking = sum(gap.size for gap in self._gaps() if gap.batch not in self._reused)
        if self._lacking:
            self._progress.expect(self._lacking)
            self.has_computed = True
        for depth in TRIAL_REPLICATES:
            if self._unproven and (depth == 1 or self._unproven & self._refusals.keys()):
                self._compute(depth)
        if not self._undone and (refused := sorted(self._unproven & self._refusals.keys())):
            section, label = refused[0]
            reason = self._refusals[section, label]
            raise StudyError(f"{section}.{label} applies nowhere in this study: it {reason}.")
        self._unproven = set()
        self._flush()
        self._compute()
        if self._undone:
            count, first = len(self._undone), self._undone[min(self._undone)]
            raise RunError(
                f"this machine could not do {count} of the data sets"
                f"{', so the run stopped' * (count >= MOST_UNDONE)}. The first: "
                f"{first.rstrip('.')}. That is not recorded as a result. What finished is saved, "
                "and the same command tries the rest again; fewer --jobs need less memory."
            )

    def _gaps(self, replicates: int | None = None) -> list[Chunk]:
        done = [*self.shards, *self._undone, *(outcome.chunk for outcome in self._held)]
        return list(gaps(self.manifest.batches, done, replicates))

    def _compute(self, replicates: int | None = None) -> None:
        for gap in self._gaps(replicates) if self._donor else ():
            if self._donor and gap.batch in self._reused:
                for outcome in self._donor.outcomes(self.manifest.batches[gap.batch], gap):
                    self._accept(outcome)
        deaths = 0
        while len(self._undone) < MOST_UNDONE and (missing := self._gaps(replicates)):
            divided = self._pace.divide(missing, lambda: self._engine.in_use)
            chunks = takewhile(lambda _: len(self._undone) < MOST_UNDONE, divided)
            self._fit_workers()
            outcomes = self._engine.compute(self._job, self.manifest.batches, chunks)
            try:
                with closing(outcomes):
                    for outcome in outcomes:
                        self._accept(outcome)
                        self._demand.observe(outcome.chunk.size, outcome.memory)
                        self._fit_workers()
                        deaths = 0
            except WorkerDied:
                if (deaths := deaths + 1) == MOST_DEATHS_WITHOUT_PROGRESS:
                    raise RunError(
                        "the workers keep being killed, perhaps for want of memory. What finished "
                        "is saved, and the same command resumes."
                    ) from None
                self._progress.warn("a worker died. Going on with each fit watched for crashes.")
                self._job = replace(self._job, guarded=True)

    def _fit_workers(self) -> None:
        engine, before = self._engine, self._engine.workers
        if engine.follows_memory:
            engine.allow(each := memory.of_worker(self._demand.bytes, self._job.guarded))
            if engine.workers < before:
                self._progress.note(
                    f"Using {counted(engine.workers, 'worker')}, since each may need "
                    f"{each / 1e9:.1f} GB of memory."
                )

    def _accept(self, outcome: Outcome) -> None:
        batch, start, stop = outcome.chunk
        if outcome.undone is not None:
            self._undone[Chunk(batch, stop, stop + 1)] = outcome.undone
        if start == stop:
            return
        self._pace.observe(outcome)
        self._unproven -= outcome.applied
        self._refusals |= outcome.refusals
        self._held.append(outcome)
        if outcome.machine not in self.manifest.machines:
            self.manifest.machines.append(outcome.machine)
            self._saved = False
            if len(self.manifest.machines) == 2:
                self._progress.warn(
                    "machines of different kinds are computing this study, so a reproduction on "
                    "one of them may differ in the last digits."
                )
        self._record_opened_files(outcome.opened_files)
        if not self._unproven:
            self._flush()
        if batch not in self._reused:
            self._progress.advance(outcome.chunk.size)
            self._lacking -= outcome.chunk.size
            self._engine.expect(self._pace.seconds_in_all(self._lacking))

    def _record_opened_files(self, digests: dict[str, str]) -> None:
        recorded = self.manifest.opened_files
        if (merged := merge_digests(recorded, digests)) == recorded:
            return
        for path, digest in merged.items():
            if digest == MODIFIED and recorded.get(path) != MODIFIED:
                self._progress.warn(
                    f"the file {path}, which a plug-in reads, changed during the run. The results "
                    "may mix its versions, and will not be reused. Run the study again."
                )
        self.manifest.opened_files, self._saved = merged, False

    def _flush(self) -> None:
        if not self._saved:
            self.manifest.write(self.folder)
            if not self._study_saved:
                save_study(self.folder, self.study)
            self._saved = self._study_saved = True
            self._on_saving()
        while self._held:
            outcome = self._held.pop()
            self.shards[outcome.chunk] = write_shard(self.folder, outcome.chunk, outcome.parquet)


def _entries(manifest: Manifest) -> set[EntryKey]:
    return {(name, v.label) for name, variants in manifest.variants.items() for v in variants}
