"""Taking what is unchanged from an earlier folder of the same study.

A row depends on its components and their code, and not on their labels or their neighbors. So the
variants that two studies share form a block whose rows can be copied.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from simstudy.core.arrays import Ints
from simstudy.core.errors import RunError, StudyError
from simstudy.core.wording import counted, listed
from simstudy.runner.chunks import Outcome
from simstudy.runner.recording import EntryKey
from simstudy.runner.verification import IdMap, Verifier
from simstudy.store import extension
from simstudy.store.manifest import Batch, Manifest
from simstudy.store.parquet import windows
from simstudy.store.shard_reader import ShardReader
from simstudy.store.shard_rows import CODES, LABEL_COLUMNS, NONE, SECTION_OF_COMPONENT, Kind
from simstudy.store.shards import Chunk, as_shard, gaps, scan_shards

_PLACES = ("data", "perturbations", "methods")


def _shared_variants(stored: Manifest, wanted: Manifest, with_user_code: bool) -> IdMap:
    """By section, from the id of a wanted variant to that of a stored one with the same results."""
    shared = {}
    for section, variants in wanted.variants.items():
        spare = {(old.key, old.code): old.id for old in stored.variants[section]}
        eligible = (new for new in variants if with_user_code or new.code is None)
        pairs = ((new.id, spare.pop((new.key, new.code), None)) for new in eligible)
        shared[section] = {new: old for new, old in pairs if old}
    as_new = {s: {old: new for new, old in pairs.items()} for s, pairs in shared.items()}
    same = {section: {new: new for new in pairs} for section, pairs in shared.items()}
    for cell in extension.excluded_among(stored, as_new) ^ extension.excluded_among(wanted, same):
        section, id_ = max(cell, key=lambda part: list(shared).index(part[0]))
        shared[section].pop(id_, None)
    return shared


class Donor:
    def __init__(
        self, folder: Path, wanted: Manifest, most_replicates: int, with_user_code: bool = True
    ) -> None:
        self.folder, self.stored, self._wanted = folder, Manifest.read(folder), wanted
        self._shared = _shared_variants(self.stored, wanted, with_user_code)
        self.has_user_code = any(
            variant.code and variant.id in self._shared[section]
            for section, variants in wanted.variants.items()
            for variant in variants
        )
        self.block = {section: list(pairs) for section, pairs in self._shared.items()}
        # The versions of R and its packages are part of the code of the variants that use them.
        libraries = extension.library_changes(self.stored, wanted)
        is_alike = not extension.differences_in_kind(self.stored, wanted) and all(
            name.partition("-")[0] == "R" for name in libraries
        )
        self.replicates = 0
        """How many it has whole."""
        # What a search computes depends on all of its entries.
        if is_alike and not wanted.target and set(wanted.keep) <= set(self.stored.keep):
            batches = self.stored.batches
            self._reader = ShardReader(self.stored, scan_shards(folder, batches)[0])
            missing = gaps(batches, list(self._reader.shards))
            firsts = (batches[gap.batch].place(gap.start)[0] for gap in missing)
            self.replicates = min([most_replicates, self.stored.replicates, *firsts])

    @property
    def worth(self) -> int:
        return self.replicates * extension.work_per_replicate(self.block)

    @classmethod
    def best(
        cls, folders: Iterable[Path], wanted: Manifest, replicates: int, verifier: Verifier
    ) -> Donor | None:
        """Return the donor with the most valid results. A stale one gives its built-ins' only."""
        donors = []
        for folder in folders:
            with suppress(RunError, StudyError, OSError):
                donors.append(donor := cls(folder, wanted, replicates))
                if donor.has_user_code:
                    donors.append(cls(folder, wanted, replicates, with_user_code=False))
        for donor in sorted((d for d in donors if d.worth), key=lambda donor: -donor.worth):
            if not verifier.verify_variants(donor.folder, donor.stored, donor._shared):
                return donor
        return None

    def announcement(self) -> str:
        taken, left = [], []
        for section, variants in self._wanted.variants.items():
            names = [v.name for v in variants if v.id not in self._shared[section]]
            left += [f"{section} {listed(names)}"] * bool(names)
            if section != "scores" and variants:
                count = f"{len(variants) - len(names):,} of {len(variants):,}"
                taken += [f"{count if names else 'all'} {section}"]
        rest = f"New or changed: {'; '.join(left)}." if left else "No entry is new or changed."
        up_to = "up to " * (self._wanted.precision is not None)
        amount = counted(self.replicates, "replicate")
        return f"Reusing {up_to}{amount} from {self.folder}, for {listed(taken)}. {rest}"

    def _lookup(self, section: str, codes: Ints) -> Ints:
        """From positions in the stored study to those in the block; -2 for what is not in it."""
        places = {old: i for i, old in enumerate(self._shared[section].values())}
        table = [places.get(variant.id, -2) for variant in self.stored.variants[section]]
        return np.array([*table, NONE])[codes]

    def _rows(self, batch: Batch, replicates: range) -> tuple[pa.Table, dict[str, Ints]]:
        rows = self._reader.window(replicates)
        assert rows is not None
        codes = {section: self._lookup(section, rows[section].to_numpy()) for section in _PLACES}
        kinds, components = rows["kind"].to_numpy(), rows["component"].to_numpy().copy()
        for kind, section in SECTION_OF_COMPONENT.items():
            components[kinds == kind] = self._lookup(section, components[kinds == kind])
        index = (rows["replicate"].to_numpy() - batch.first_replicate) * len(self.block["data"])
        index = (index + codes["data"]) * len(self.block["perturbations"]) + codes["perturbations"]
        is_kept = np.min([components, *codes.values()], axis=0) > -2
        is_kept &= (kinds != Kind.PARTITION) | bool(self._wanted.keep)
        order = np.flatnonzero(is_kept)[index[is_kept].argsort(kind="stable")]
        unwanted = ("replicate", *_PLACES, *(() if self._wanted.keep else LABEL_COLUMNS))
        columns = {name: rows[name] for name in rows.column_names if name not in unwanted}
        for name, values in (
            ("index", index),
            ("method", codes["methods"]),
            ("component", components),
        ):
            columns[name] = pa.array(values, CODES[name])
        return pa.table(columns).take(order), {s: values[order] for s, values in codes.items()}

    def _applicability(
        self, rows: pa.Table, codes: dict[str, Ints]
    ) -> tuple[set[EntryKey], dict[EntryKey, str]]:
        """Which entries applied somewhere and which did not, as computing would have told."""
        kinds, components = rows["kind"].to_numpy(), rows["component"].to_numpy()
        is_problem = rows["message"].cast(pa.string()).to_numpy() != ""
        refused = is_problem & pc.equal(rows["name"].cast(pa.string()), "not_applicable").to_numpy()
        has_data = rows["objects"].to_numpy() > 0
        uses = [(s, codes[s][has_data & ~(refused & (s == "methods"))]) for s in _PLACES]
        refusals = {}
        for kind, section in SECTION_OF_COMPONENT.items():
            uses.append((section, components[(kinds == kind) & ~refused]))
            places = np.flatnonzero((kinds == kind) & refused)
            for row in places[np.unique(components[places], return_index=True)[1]]:
                refusals[self._entry(section, components[row])] = rows["message"][row].as_py()
        applied = {self._entry(s, i) for s, found in uses for i in np.unique(found) if i != NONE}
        return applied, refusals

    def _entry(self, section: str, position: int) -> EntryKey:
        return section, self.block[section][position].rpartition(":")[0]

    def outcomes(self, batch: Batch, chunk: Chunk) -> Iterator[Outcome]:
        """`chunk` must hold whole replicates of a batch of the block."""
        first, last = batch.place(chunk.start)[0], batch.place(chunk.stop)[0]
        for window in windows(self.stored):
            if replicates := range(max(window.start, first), min(window.stop, last)):
                rows, codes = self._rows(batch, replicates)
                start = (replicates.start - batch.first_replicate) * batch.conditions
                part = Chunk(chunk.batch, start, start + len(replicates) * batch.conditions)
                facts = self._applicability(rows, codes)
                yield Outcome(
                    part, as_shard(rows), len(rows), 0, 0, *facts, self.stored.machines[0], None
                )
