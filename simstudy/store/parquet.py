"""Reading the tables of a results folder, whole or a window of replicates at a time."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from simstudy.core.errors import RunError
from simstudy.store.manifest import Manifest
from simstudy.study.sections import SECTIONS

REPRODUCIBLE = ("data_sets", "scores", "choices", "curves", "details", "tests", "problems")
# A library may warn only once in a process, so warnings too can depend on how the work was shared.
TABLES = (*REPRODUCIBLE, "timings", "warnings")
# Twice as many would take fresh memory from the system each time, which doubles the cost.
ROWS_PER_WINDOW = 200_000
# What a kept partition weighs, in rows.
PARTITION_WEIGHT = 100


def table_names(manifest: Manifest) -> tuple[str, ...]:
    return (*TABLES, *manifest.keep)


def table_path(folder: Path, name: str) -> Path:
    return folder / "tables" / f"{name}.parquet"


def position_column(section: str) -> str:
    """The column that gives a variant's position in the manifest."""
    return f"_{SECTIONS[section].noun}"


def windows(manifest: Manifest) -> Iterator[range]:
    sizes = {section: len(variants) for section, variants in manifest.variants.items()}
    per_k = sizes["criteria"] + sizes["scores"] + 1 + PARTITION_WEIGHT * len(manifest.keep)
    per_fit = per_k * (len(manifest.ks) + 1)
    per_data_set = sizes["methods"] * per_fit + 2 * sizes["tests"] + 1
    step = max(ROWS_PER_WINDOW // (manifest.conditions * per_data_set), 1)
    for start in range(0, manifest.replicates, step):
        yield range(start, min(start + step, manifest.replicates))


def unreadable(path: Path) -> RunError:
    remedy = f"`simstudy report {path.parent.parent}` rebuilds it from the shards"
    return RunError(f"{path} is missing or damaged; {remedy}.")


class TableReader:
    def __init__(self, folder: Path, name: str) -> None:
        self._path = table_path(folder, name)
        try:
            self._file = pq.ParquetFile(self._path, page_checksum_verification=True)
        except OSError, pa.ArrowException:
            raise unreadable(self._path) from None
        self.columns = [name for name in self._file.schema_arrow.names if name[0] != "_"]
        column, metadata = self._file.schema_arrow.names.index("replicate"), self._file.metadata
        self.rows = metadata.num_rows
        groups = (metadata.row_group(i) for i in range(metadata.num_row_groups))
        self._spans = {
            number: (span.min, span.max)
            for number, group in enumerate(groups)
            if group.num_rows and (span := group.column(column).statistics)
        }

    def _read(self, groups: Sequence[int], columns: Sequence[str]) -> pa.Table:
        try:
            return self._file.read_row_groups(groups, columns, use_threads=False)
        except OSError, pa.ArrowException:
            raise unreadable(self._path) from None

    def parts(self, *positions: str) -> Iterator[pa.Table]:
        """The whole table in pieces, the first of them empty."""
        yield self._read([], columns := [*self.columns, *positions])
        yield from (self._read([group], columns) for group in self._spans)

    def window(self, replicates: range, columns: Sequence[str]) -> pa.Table:
        """The rows of these replicates. `columns` must include `replicate`."""
        start, stop = replicates.start, replicates.stop
        table = self._read(
            [g for g, (a, b) in self._spans.items() if a < stop and b >= start], columns
        )
        numbers = table["replicate"].to_numpy()
        inside = (numbers >= start) & (numbers < stop)
        return table if inside.all() else table.filter(inside)
