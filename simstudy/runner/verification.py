"""Checking stored results of the user's code before they are reused.

A digest of the code cannot cover what the code reads at run time. So the files that it opened must
be unchanged, and recomputing a sample of the stored data sets must give the stored rows.
"""

import io
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from simstudy.core.errors import RunError
from simstudy.core.file_log import MISSING, compute_digest
from simstudy.core.wording import listed
from simstudy.runner.chunks import Outcome
from simstudy.runner.computing import TIMEOUT_MESSAGE
from simstudy.runner.engines import Engine, WorkerDied
from simstudy.runner.job import Job
from simstudy.store.extension import list_file_changes
from simstudy.store.manifest import Batch, Ids, Manifest
from simstudy.store.shard_rows import NONE, SECTION_OF_COMPONENT, WARNING, Kind
from simstudy.store.shards import Chunk, read_shard, scan_shards
from simstudy.study.model import Study

type IdMap = dict[str, dict[str, str]]
"""By section, from the id of a variant in the study to its id in the stored results."""
type _Values = dict[tuple[tuple[str, str], ...], dict[tuple[object, ...], list[float]]]
"""A data set's numbers, by the variants that computed them and then by their other columns."""

SAMPLE_SIZE = 3
# Another processor or BLAS may change the last digits.
RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 1e-7, 1e-10
_DATA_SECTIONS = ("data", "perturbations")
# Timings vary between runs, and partitions are stored only on request.
_COMPARED_KINDS = {Kind.DATA_SET, Kind.DETAIL, *SECTION_OF_COMPONENT}


class Verifier:
    """Its methods return the reasons why stored results are stale, and an empty list if not."""

    def __init__(self, study: Study, engine: Engine) -> None:
        self._study, self._engine = study, engine
        self._reasons: dict[Path, list[str]] = {}

    @cached_property
    def _job(self) -> Job:
        return Job.of(self._study)

    def verify_directory(self, directory: Path) -> list[str]:
        """Verify all the results in `directory`, whose study this one equals or extends."""
        if directory not in self._reasons:
            stored = Manifest.read(directory)
            id_map = {section: dict(zip(ids, ids)) for section, ids in stored.ids().items()}
            self._reasons[directory] = self.verify_variants(directory, stored, id_map)
        return self._reasons[directory]

    def verify_variants(self, directory: Path, stored: Manifest, id_map: IdMap) -> list[str]:
        """Verify the results of the variants in `id_map`."""
        user_ids = {
            section: {v.id for v in variants if v.code} & set(id_map[section].values())
            for section, variants in stored.variants.items()
        }
        if not any(user_ids.values()):
            return []
        digests = {path: compute_digest(path) for path in stored.opened_files}
        existing = {path: digest for path, digest in digests.items() if digest != MISSING}
        if reasons := list_file_changes(stored, existing):
            return reasons
        shards, reopened = scan_shards(directory, stored.batches)[0], dict[str, str]()
        for chunk, index, ids in _select_data_sets(stored, list(shards), id_map, user_ids):
            batch = stored.batches[chunk.batch]
            outcome = self._recompute(directory, batch, index, ids, id_map)
            reopened |= outcome.opened_files
            expected = read_shard(shards[chunk]).filter(pc.field("index") == index)
            actual = pq.read_table(io.BytesIO(outcome.parquet))
            is_same_machine = stored.machines == [outcome.machine]
            if entries := _compare_rows(expected, batch.variants, actual, ids, is_same_machine):
                return list_file_changes(stored, _locate_files(digests, reopened)) or [
                    f"recomputing replicate {batch.place(index)[0]} gave other results for "
                    f"{listed(entries)}, so a plug-in's inputs have changed or it draws random "
                    "numbers that the study does not seed"
                ]
        return list_file_changes(stored, _locate_files(digests, reopened))

    def _recompute(
        self, directory: Path, batch: Batch, index: int, ids: Ids, id_map: IdMap
    ) -> Outcome:
        """Compute the data set at `index` of a stored `batch`, for the stored variants `ids`."""
        replicate = batch.place(index)[0]
        study_ids = {s: {old: new for new, old in pairs.items()} for s, pairs in id_map.items()}
        changes = {
            "variants": {s: [study_ids[s][id_] for id_ in own] for s, own in ids.items()},
            "first_replicate": replicate,
            "replicates": 1,
            "points": [[value] for value in batch.point(replicate)],
        }
        batches, chunks = [batch.model_copy(update=changes)], iter([Chunk(0, 0, 1)])
        try:
            with closing(self._engine.compute(self._job, batches, chunks)) as outcomes:
                (outcome,) = outcomes
            if outcome.undone is None:
                return outcome
            reason = outcome.undone.rstrip(".")
        except WorkerDied:
            reason = "a worker died"
        raise RunError(
            f"the plug-ins' results in {directory} could not be verified: {reason}. They are "
            "unchanged, and the same command tries again."
        )


def _locate_files(digests: Mapping[str, str], reopened: Mapping[str, str]) -> dict[str, str]:
    """Update `digests`, taken in this process, with those of the files that a worker `reopened`.

    A file may exist only on the workers. It may also have another path now, as after a change of
    working directory, and is then identified by its name.
    """
    moved = {Path(p).name: digest for p, digest in reopened.items() if p not in digests}
    return {
        path: reopened.get(path, moved.get(Path(path).name, digest))
        for path, digest in digests.items()
    }


def _select_data_sets(
    stored: Manifest, chunks: list[Chunk], id_map: IdMap, user_ids: Mapping[str, set[str]]
) -> Iterator[tuple[Chunk, int, Ids]]:
    """Yield the chunk and index of each sampled data set, and the variants to recompute.

    Each of `user_ids` that has stored results is in `SAMPLE_SIZE` data sets, if there are so many.
    The levels of one generator or perturbation share a sample.
    """
    counts: dict[tuple[str, str], int] = defaultdict(int)
    shared = {section: set(pairs.values()) for section, pairs in id_map.items()}
    rng = np.random.default_rng(0)

    def find_pending(ids: Ids) -> set[tuple[str, str]]:
        keys = (
            (section, id_.rpartition(":")[0] if section in _DATA_SECTIONS else id_)
            for section, own in ids.items()
            for id_ in user_ids[section].intersection(own)
        )
        return {key for key in keys if counts[key] < SAMPLE_SIZE}

    for chunk in (chunks[i] for i in rng.permutation(len(chunks))):
        batch = stored.batches[chunk.batch]
        ids = {s: [i for i in own if i in shared[s]] for s, own in batch.variants.items()}
        if not find_pending(ids):
            continue
        # One replicate holds every condition.
        for offset in rng.permutation(min(chunk.size, SAMPLE_SIZE * batch.conditions)).tolist():
            _, *positions = batch.place(index := chunk.start + offset)
            condition = {s: [batch.variants[s][i]] for s, i in zip(_DATA_SECTIONS, positions)}
            if any(id_ not in shared[section] for section, (id_,) in condition.items()):
                continue
            if pending := find_pending(ids | condition):
                for key in pending:
                    counts[key] += 1
                yield chunk, index, _drop_unneeded(ids | condition, pending)


def _drop_unneeded(ids: Ids, pending: set[tuple[str, str]]) -> Ids:
    """Drop the methods and tests whose rows cannot depend on the `pending` variants."""
    sections = {section for section, _ in pending}
    if sections.intersection(_DATA_SECTIONS):
        return ids
    narrowed = {"tests"} if sections & {"criteria", "scores"} else {"tests", "methods"}
    return ids | {s: [id_ for id_ in ids[s] if (s, id_) in pending] for s in narrowed}


def _group_values(rows: pa.Table, ids: Ids, with_fingerprint: bool) -> _Values:
    values: _Values = defaultdict(lambda: defaultdict(list))
    for row in rows.to_pylist():
        if row["kind"] not in _COMPARED_KINDS or row["name"] == WARNING:
            continue
        section = SECTION_OF_COMPONENT.get(row["kind"])
        variants = [("methods", ids["methods"][row["method"]])] if row["method"] != NONE else []
        if section and section not in (*_DATA_SECTIONS, "methods"):
            variants.append((section, ids[section][row["component"]]))
        fingerprint = row["fingerprint"] if with_fingerprint else None
        key = row["kind"], row["name"], row["k"], row["true_k"], row["objects"], fingerprint
        values[tuple(variants)][key] += row["value"], row["p_value"]
    return values


def _compare_rows(
    stored_rows: pa.Table, stored_ids: Ids, new_rows: pa.Table, new_ids: Ids, is_same_machine: bool
) -> list[str]:
    """Return the entries among `new_ids` whose rows differ, for one data set."""
    timed_out = {
        ids["methods"][row["method"]] if row["method"] != NONE else None
        for rows, ids in ((stored_rows, stored_ids), (new_rows, new_ids))
        for row in rows.select(["method", "message"]).to_pylist()
        if row["message"].startswith(TIMEOUT_MESSAGE)
    }
    if None in timed_out:  # A timeout depends on the machine's load.
        return []
    expected = _group_values(stored_rows, stored_ids, is_same_machine)
    actual = _group_values(new_rows, new_ids, is_same_machine)
    entries = set()
    for variants in expected.keys() | actual.keys():
        is_comparable = all(id_ in new_ids[s] and id_ not in timed_out for s, id_ in variants)
        if is_comparable and not _are_close(expected[variants], actual[variants]):
            section, id_ = variants[0] if variants else ("data", new_ids["data"][0])
            entries.add(f"{section}.{id_.rpartition(':')[0]}")
    return sorted(entries)


def _are_close[Key](expected: Mapping[Key, list[float]], actual: Mapping[Key, list[float]]) -> bool:
    return expected.keys() == actual.keys() and all(
        len(values) == len(actual[key])
        and np.allclose(values, actual[key], RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE, equal_nan=True)
        for key, values in expected.items()
    )
