"""The unit of work: generate a data set, perturb it, and run every method, criterion and score.

Quick data sets go through each step in turns, so that its code stays in the processor's caches.
"""

import operator
import sys
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from itertools import zip_longest
from typing import Any, NamedTuple

from simstudy.core.clock import Stopwatch
from simstudy.core.errors import NotApplicable
from simstudy.core.seeding import Seed
from simstudy.core.values.fit import Fit
from simstudy.core.values.sample import Sample
from simstudy.runner import evaluation, guard, seeds
from simstudy.runner.evaluation import describe, scored_ks
from simstudy.runner.fit_timing import needs_repetition, time_repeated_fit
from simstudy.runner.garbage import make_room
from simstudy.runner.judging import MOST_RIVALS, DataSet, Judge
from simstudy.runner.recording import Recorder
from simstudy.store.manifest import Batch
from simstudy.store.shard_rows import LABELING, NONE, DataSetRows, Kind, ShardRows
from simstudy.study.model import Study, Variant

# The limits of a group that takes turns. What is quick to compute cannot hold much memory.
MOST_IN_GROUP, SECONDS_PER_GROUP, BYTES_PER_GROUP = 16, 0.04, 16_000_000

# The keys of the methods that this process has fitted.
_loaded_methods: set[str] = set()


class _Base(NamedTuple):
    """A data set before it is perturbed."""

    seed: Seed
    sample: Sample
    warnings: dict[str, None]


def _built_at(
    study: Study, variants: Mapping[str, list[Variant]], section: str, position: int, *point: float
) -> Variant:
    """Not a method, whose cache would hold its `DataSets` and all their rows in a cycle."""
    return study.at(point, section, variants[section][position])


def _in_turns(each: Iterable[Iterator[None]]) -> None:
    deque(zip_longest(*each), maxlen=0)


class DataSets:
    """Runs the data sets of one batch by their numbers, collecting rows."""

    def __init__(self, study: Study, batch: Batch, lost: Mapping[guard.Step, str]) -> None:
        self.study, self.batch, self.rows = study, batch, ShardRows(study.header.keep)
        self.variants: dict[str, list[Variant]] = {}
        for section, ids in batch.variants.items():
            by_id = {variant.id: variant for variant in study.variants[section]}
            self.variants[section] = [by_id[id_] for id_ in ids]
        self._components = {s: [v.component for v in vs] for s, vs in self.variants.items()}
        self.recorder = Recorder(study, batch, self.variants, lost)
        self._judge = Judge(self.recorder, self._components, study.ks)
        self._ks, self._keeps_partitions = study.ks, "partitions" in study.header.keep
        self._base: _Base | None = None
        # A search returns to a few points, and building a component can cost as much as a fit.
        self._variant = lru_cache(maxsize=64)(partial(_built_at, study, self.variants))

    def run(self, indices: range) -> float:
        """Returns the seconds that each of the last group took."""
        # A crash must be traced to one data set, and users' code may count on one at a time.
        most, size, seconds = 1 if guard.is_watching() else MOST_IN_GROUP, 1, 0.0
        with self.recorder.hearing_warnings():
            while indices:
                started, done = time.perf_counter(), self._run_group(indices[:size])
                indices, seconds = indices[done:], (time.perf_counter() - started) / done
                size = min(max(int(SECONDS_PER_GROUP / max(seconds, 1e-6)), 1), most)
        return seconds

    def _run_group(self, indices: range) -> int:
        """As many of them as there is room for. Returns their number."""
        group, held = [], 0
        for index in indices:
            if data_set := self._made(index):
                group.append(data_set)
                if (held := held + data_set.sample.data.working_bytes) > BYTES_PER_GROUP:
                    break
        for position in range(len(self.variants["tests"])):
            for data_set in group:
                test = partial(self._test, data_set, position)
                self.recorder.attempt(data_set.rows, NONE, "tests", position, test)
        count = len(self.variants["methods"])
        # New workers begin with different methods, and so share out whatever must be compiled.
        first = 0 if _loaded_methods else -index
        for done, method in enumerate(range(first, first + count), 1):
            _in_turns(self._run_method(data_set, method % count) for data_set in group)
            if done == count or done % MOST_RIVALS == 0:
                _in_turns(map(self._judge.those_waiting, group))
        return index + 1 - indices.start

    def _made(self, index: int) -> DataSet | None:
        rows = self.rows.begin(index)
        sample = self._sample(rows, *self.batch.place(index))
        if self.batch.new_data_sets:
            rows.add_data_set(sample.data.fingerprint() if sample else "")
        if sample is None:
            return None
        make_room(sample.data)
        if self.batch.new_data_sets and sample.other_labels:
            ks = sample.true_ks
            rows.add(Kind.DETAIL, ks=ks, values=range(len(ks)), name=LABELING)
        assert self._base is not None
        return DataSet(rows, sample, self._base.seed)

    def _generate(self, data: int, replicate: int, point: list[float]) -> _Base:
        """Once for all the perturbations, each of which gets the generator's warnings."""
        source, recorder = self._variant("data", data, *point), self.recorder
        seed = seeds.base_seed(self.study.header.seed, source, replicate)
        if self._base is None or self._base.seed != seed:
            self._base = _Base(seed, seeds.generate(source, seed), recorder.warnings)
        recorder.warnings = dict(self._base.warnings)
        return self._base

    def _sample(
        self, rows: DataSetRows, replicate: int, data: int, perturbation: int
    ) -> Sample | None:
        attempt, point = partial(self.recorder.attempt, rows, NONE), self.batch.point(replicate)
        if (base := attempt("data", data, partial(self._generate, data, replicate, point))) is None:
            return None
        rows.describe(base.sample.true_k)

        def perturb() -> Sample:
            change = self._variant("perturbations", perturbation, *point)
            return seeds.perturb(change, base.sample, base.seed)

        if (sample := attempt("perturbations", perturbation, perturb)) is not None:
            rows.describe(sample.true_k, sample)
        return sample

    def _run_method(self, data_set: DataSet, method: int) -> Iterator[None]:
        """It yields where another data set may take its turn."""
        rows, sample = data_set.rows, data_set.sample
        attempt = partial(self.recorder.attempt, rows, method)
        module_count = len(sys.modules)
        with Stopwatch() as stopwatch:
            fitted = attempt("methods", method, partial(self._fit, data_set, method))
        seconds, has_imported = stopwatch.standalone_seconds, len(sys.modules) > module_count
        if fitted is None:
            return
        fit, ks = fitted
        yield
        if self.batch.new_fits:
            variant = self.variants["methods"][method]
            is_first_fit = variant.key not in _loaded_methods
            _loaded_methods.add(variant.key)
            if needs_repetition(seconds, is_first_fit=is_first_fit, has_imported=has_imported):
                repeat = partial(time_repeated_fit, variant, sample, data_set.seed, ks)
                seconds = attempt("methods", method, repeat) or seconds
            rows.add(Kind.FIT, method, values=[seconds])
            attempt("methods", method, partial(_record_details, rows, method, fit, ks))
            if self._keeps_partitions:
                with suppress(NotApplicable):  # Not every result has labels.
                    _record_partitions(rows, method, sample, fit, ks)
        yield from self._judge.now_or_later(data_set, method, fit, ks, seconds)

    def _fit(self, data_set: DataSet, method: int) -> tuple[Fit, list[int]]:
        """The fit, and the k at which it succeeded. It fails only if there is no such k."""
        fit = seeds.fit(self.variants["methods"][method], data_set.sample, data_set.seed)
        ks = scored_ks(data_set.sample, fit, self._ks)
        if not (errors := fit.failures(ks)):
            return fit, ks
        # Success at the trivial k = 1 alone does not count.
        if all(k in errors for k in ks if k > 1):
            raise errors[max(errors)]
        failed_at = defaultdict(list)
        for k, error in errors.items():
            failed_at[describe(error)].append(k)
        for message, where in failed_at.items():
            error, listed = errors[where[0]], f"at k = {', '.join(map(str, where))}: {message}"
            self.recorder.record_problem(data_set.rows, method, "methods", method, error, listed)
        return fit, [k for k in ks if k not in errors]

    def _test(self, data_set: DataSet, position: int) -> None:
        test, data = self._components["tests"][position], data_set.sample.data
        data_set.rows.add_test(position, *evaluation.test(test, data, data_set.fresh_rng()))


def _record_details(rows: DataSetRows, method: int, fit: Fit, ks: list[int]) -> None:
    by_name: dict[str, list[Any]] = defaultdict(list)
    for k, name, value in fit.details(ks):
        by_name[name] += NONE if k is None else operator.index(k), float(value)
    for name, pairs in by_name.items():
        rows.add(Kind.DETAIL, method, NONE, pairs[::2], pairs[1::2], str(name))


def _record_partitions(
    rows: DataSetRows, method: int, sample: Sample, fit: Fit, ks: list[int]
) -> None:
    for k, labels in zip(ks, fit.labels(ks) if ks else ()):
        rows.add_partition(method, "at_k", k, labels, sample.labels)
    if fit.has_own:
        rows.add_partition(method, "own", fit.own.k, fit.own.labels, sample.labels)
