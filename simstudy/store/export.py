"""From shards to the labeled tables, in an order that does not depend on how they were computed.

The work goes by windows of replicates, so memory does not grow with their number.
"""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from simstudy.core.arrays import Bools, Floats, Ints
from simstudy.core.files import file_digest, replacing
from simstudy.store.manifest import Manifest, VariantRecord
from simstudy.store.parquet import (
    TableReader,
    position_column,
    table_names,
    table_path,
    windows,
)
from simstudy.store.shard_reader import ShardReader
from simstudy.store.shard_rows import (
    LABEL_COLUMNS,
    NONE,
    PROBLEM_OF,
    SECTION_OF_COMPONENT,
    WARNING,
    Kind,
)
from simstudy.store.shards import Chunk, joined
from simstudy.store.staging import discard_report
from simstudy.study.model import Level, show
from simstudy.study.sections import SECTIONS

_PROBLEMS = list(PROBLEM_OF.values())
# For each table: its kinds of row, and its own columns.
_LAYOUT = {
    "data_sets": ([Kind.DATA_SET], "objects outliers has_truth fingerprint"),
    "timings": ([Kind.FIT], "method seconds"),
    "scores": ([Kind.SCORE], "method solution k score value"),
    "choices": ([Kind.CHOICE], "method criterion k"),
    "curves": ([Kind.CURVE], "method criterion k value"),
    "details": ([Kind.DETAIL], "method k name value"),
    "tests": ([Kind.TEST], "test modes statistic p_value"),
    "problems": (_PROBLEMS, "method component status message"),
    "warnings": (_PROBLEMS, "method component message"),
    "partitions": ([Kind.PARTITION], "method solution k labels truth"),
}
# What says of any row where it belongs.
_PLACING = ("replicate", "true_k", "data", "perturbations", "methods", "kind", "component")
_IN_SHARDS = {
    "seconds": "value", "statistic": "value", "modes": "k", "solution": "name", "status": "name",
}  # fmt: skip


def _canonical_ranks(variants: list[VariantRecord]) -> Ints:
    """Each variant's place by label and levels, with a last entry that puts "none" first."""

    def key(position: int) -> Any:
        variant = variants[position]
        levels = [(name, isinstance(v, str), v) for name, v in sorted(variant.levels.items())]
        return variant.label, levels

    return np.append(np.argsort(sorted(range(len(variants)), key=key)) + 1, 0).astype(np.int64)


def level_array(levels: list[Level | None]) -> pa.Array:
    kinds = {type(level) for level in levels if level is not None}
    if len(kinds) > 1 and kinds != {int, float}:
        levels = [None if level is None else show(level) for level in levels]
    return pa.array(levels)


def _is_among(kinds: Ints, wanted: list[Kind]) -> Bools:
    return np.logical_or.reduce([kinds == kind.value for kind in wanted])


def _nullable(codes: Ints) -> pa.Array:
    return pa.array(codes.astype(np.int32), mask=codes == NONE)


class _Exporter:
    def __init__(self, manifest: Manifest, shards: Mapping[Chunk, Path]) -> None:
        self.manifest, self._reader = manifest, ShardReader(manifest, shards)
        self.ranks = {s: _canonical_ranks(variants) for s, variants in manifest.variants.items()}
        self.labels = {
            section: pa.array([variant.label for variant in variants], pa.string())
            for section, variants in manifest.variants.items()
        }
        self.levels = {
            factor: level_array(
                [v.levels.get(factor.name) for v in manifest.variants[factor.section]]
            )
            for factor in manifest.factors
        }

    def tables(self) -> Iterator[tuple[str, pa.Table]]:
        for replicates in windows(self.manifest):
            if (rows := self._reader.window(replicates)) is not None:
                order, points = self._order(rows), self.manifest.points(replicates)
                kinds = rows["kind"].to_numpy()[order]
                for name in table_names(self.manifest):
                    own_kinds, columns = _LAYOUT[name]
                    sources = {_IN_SHARDS.get(column, column) for column in columns.split()}
                    sources |= {"name"} if own_kinds is _PROBLEMS else set()
                    needed = [c for c in rows.column_names if c in sources or c in _PLACING]
                    own = rows.select(needed).take(order[_is_among(kinds, own_kinds)])
                    if name in ("problems", "warnings"):
                        warned = pc.equal(own["name"].cast(pa.string()), WARNING)
                        own = own.filter(pc.equal(warned, name == "warnings"))
                    yield name, self._labeled(name, own, self._ranged(own, points, replicates))

    def _ranged(self, rows: pa.Table, points: Floats, replicates: range) -> dict[str, pa.Array]:
        """A column for each range, which is empty for the entries that it is not of."""
        columns = {}
        for number, each in enumerate(self.manifest.ranges):
            place = {section: rows[section].to_numpy() for section in ("data", "perturbations")}
            values = points[
                rows["replicate"].to_numpy() - replicates.start, *place.values(), number
            ]
            is_moved = np.array(self.manifest.moved_by(each))[place[each.section]]
            values = values.astype(np.int64) if each.is_whole else values
            columns[each.column] = pa.array(values, mask=~is_moved)
        return columns

    def _order(self, rows: pa.Table) -> Ints:
        """A stable sort: the rows of one component keep the order in which it gave them."""
        kinds, components = rows["kind"].to_numpy(), rows["component"].to_numpy()
        order = np.zeros(len(rows), np.int64)
        for kind, section in SECTION_OF_COMPONENT.items():
            order[kinds == kind] = self.ranks[section][components[kinds == kind]]
        key = rows["replicate"].to_numpy() - rows["replicate"].to_numpy().min(initial=2**62)
        for section in ("data", "perturbations", "methods"):
            key = key * len(self.ranks[section]) + self.ranks[section][rows[section].to_numpy()]
        key = (key * len(Kind) + kinds) * (order.max(initial=0) + 1) + order
        return key.argsort(kind="stable")

    def _labeled(self, name: str, rows: pa.Table, ranged: dict[str, pa.Array]) -> pa.Table:
        kinds, components = rows["kind"].to_numpy(), rows["component"].to_numpy()
        positions = {s: rows[s].to_numpy() for s in ("data", "perturbations", "methods")}
        for section in ("criteria", "scores", "tests"):
            own = [kind for kind, of in SECTION_OF_COMPONENT.items() if of == section]
            positions[section] = np.where(_is_among(kinds, own), components, NONE)
        indices = {section: _nullable(codes) for section, codes in positions.items()}
        labels = {SECTIONS[s].noun: self.labels[s].take(index) for s, index in indices.items()}

        columns = {
            "data": labels["data"],
            "perturbation": labels["perturbation"],
            "replicate": rows["replicate"],
            "true_k": _nullable(rows["true_k"].to_numpy()).cast(pa.int64()),
            **{f.column: self.levels[f].take(indices[f.section]) for f in self.manifest.factors},
            **ranged,
        }
        for column in _LAYOUT[name][1].split():
            source = _IN_SHARDS.get(column, column)
            columns[column] = labels[column] if column in labels else self._own_column(rows, source)
        columns |= {position_column(section): index for section, index in indices.items()}
        return pa.table(columns)

    def _own_column(self, rows: pa.Table, source: str) -> Any:
        if source == "component":
            pairs = zip(rows["kind"].to_pylist(), rows["component"].to_pylist())
            variants = self.manifest.variants
            labels = [variants[SECTION_OF_COMPONENT[kind]][place].label for kind, place in pairs]
            return pa.array(labels, pa.string())
        if source in LABEL_COLUMNS:
            return rows[source]
        if pa.types.is_dictionary(rows[source].type):
            return rows[source].cast(pa.string())
        if pa.types.is_floating(rows[source].type):
            return pa.array(rows[source].to_numpy(), from_pandas=True)
        kind = pa.bool_() if source == "has_truth" else pa.int64()
        return _nullable(rows[source].to_numpy()).cast(kind)


def intact_tables(folder: Path, manifest: Manifest) -> set[str]:
    """The tables that are still the very files that were exported."""
    paths = {name: table_path(folder, name) for name in manifest.tables}
    return {n for n, p in paths.items() if p.is_file() and file_digest(p) == manifest.tables[n]}


def tables_are_current(manifest: Manifest, shards: Mapping[Chunk, Path]) -> bool:
    return manifest.before_extension is None and manifest.tabulated == joined(shards)


def export_tables(folder: Path, manifest: Manifest, shards: Mapping[Chunk, Path]) -> None:
    """Write the tables, unless they are those of these shards, and record them in the manifest."""
    names = table_names(manifest)
    if tables_are_current(manifest, shards) and intact_tables(folder, manifest) == set(names):
        return
    discard_report(folder)
    with ExitStack() as stack:
        writers: dict[str, pq.ParquetWriter] = {}
        for name, table in _Exporter(manifest, shards).tables():
            if name not in writers:
                writer = pq.ParquetWriter(
                    stack.enter_context(replacing(table_path(folder, name))),
                    table.schema,
                    compression="zstd",
                    use_dictionary=[c for c in table.column_names if c not in ("value", "seconds")],
                    write_statistics=["replicate"],
                    write_page_checksum=True,
                )
                writers[name] = stack.enter_context(writer)
            if len(table):
                writers[name].write_table(table, row_group_size=len(table))
    manifest.tables = {name: file_digest(table_path(folder, name)) for name in names}
    manifest.tabulated, manifest.before_extension = joined(shards), None
    manifest.has_recovery = TableReader(folder, "scores").rows > 0
    manifest.finished_share = manifest.share(shards)
    manifest.write(folder)
