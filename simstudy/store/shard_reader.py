"""The rows of a folder's shards, by windows of replicates and with positions in the study."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa

from simstudy.store.manifest import Manifest
from simstudy.store.shard_rows import NONE, SECTION_OF_COMPONENT
from simstudy.store.shards import Chunk, read_shard

_REPLACED = ("index", "method")


class ShardReader:
    def __init__(self, manifest: Manifest, shards: Mapping[Chunk, Path]) -> None:
        self.manifest, self.shards = manifest, shards
        self.positions = {
            s: {id_: i for i, id_ in enumerate(ids)} for s, ids in manifest.ids().items()
        }
        self._open: dict[Chunk, pa.Table] = {}

    def _decoded(self, chunk: Chunk, table: pa.Table, replicates: range) -> pa.Table:
        """The rows of one shard that lie in the window, with positions in the study."""
        batch = self.manifest.batches[chunk.batch]
        ends = np.array([replicates.start, replicates.stop]) - batch.first_replicate
        first, last = table["index"].to_numpy().searchsorted(ends * batch.conditions)
        table = table.slice(first, last - first)
        lookup = {
            section: np.array([*(self.positions[section][id_] for id_ in ids), NONE], np.int16)
            for section, ids in batch.variants.items()
        }
        replicate, data, perturbation = batch.place(table["index"].to_numpy())
        kinds, components = table["kind"].to_numpy(), table["component"].to_numpy().copy()
        for kind, section in SECTION_OF_COMPONENT.items():
            components[kinds == kind] = lookup[section][components[kinds == kind]]
        return pa.table(
            {
                **{name: table[name] for name in table.column_names if name not in _REPLACED},
                "replicate": replicate,
                "data": lookup["data"][data],
                "perturbations": lookup["perturbations"][perturbation],
                "methods": lookup["methods"][table["method"].to_numpy()],
                "component": components,
            }
        )

    def window(self, replicates: range) -> pa.Table | None:
        overlapping = {}
        for chunk, path in self.shards.items():
            batch = self.manifest.batches[chunk.batch]
            first, last = batch.place(chunk.start)[0], batch.place(chunk.stop - 1)[0]
            if first < replicates.stop and last >= replicates.start:
                overlapping[chunk] = self._open[chunk] if chunk in self._open else read_shard(path)
        self._open = overlapping
        parts = [self._decoded(chunk, table, replicates) for chunk, table in overlapping.items()]
        return pa.concat_tables(parts).unify_dictionaries().combine_chunks() if parts else None
