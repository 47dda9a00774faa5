"""Result rows as a worker collects them: one long table of codes, built by the block."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from enum import IntEnum
from itertools import accumulate, chain, count
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from simstudy.core.arrays import Floats, Ints
from simstudy.core.values.sample import Sample

NONE = -1
WARNING = "warning"
"""The name of a problem's row that goes to the table of warnings."""
LABELING = "labeling"
"""The name of a detail, of no method, that gives the k of one of a data set's several labelings."""


class Kind(IntEnum):
    """Which table a row belongs to. The numbers are part of the shard format."""

    DATA_SET = 0
    FIT = 1
    SCORE = 2
    CHOICE = 3
    CURVE = 4
    DETAIL = 5
    DATA_PROBLEM = 6
    PERTURBATION_PROBLEM = 7
    METHOD_PROBLEM = 8
    CRITERION_PROBLEM = 9
    SCORE_PROBLEM = 10
    TEST = 11
    TEST_PROBLEM = 12
    PARTITION = 13


PROBLEM_OF = {
    "data": Kind.DATA_PROBLEM,
    "perturbations": Kind.PERTURBATION_PROBLEM,
    "methods": Kind.METHOD_PROBLEM,
    "criteria": Kind.CRITERION_PROBLEM,
    "scores": Kind.SCORE_PROBLEM,
    "tests": Kind.TEST_PROBLEM,
}
SECTION_OF_COMPONENT = {
    Kind.SCORE: "scores",
    Kind.TEST: "tests",
    Kind.CHOICE: "criteria",
    Kind.CURVE: "criteria",
    **{kind: section for section, kind in PROBLEM_OF.items()},
}

# What holds for a whole data set, and then for a block of rows.
CODES = {
    "index": pa.int64(), "true_k": pa.int32(), "objects": pa.int32(), "outliers": pa.int32(),
    "has_truth": pa.int8(), "kind": pa.int8(), "method": pa.int16(), "component": pa.int16(),
}  # fmt: skip
_words = pa.DictionaryArray.from_arrays
LABEL_COLUMNS = ("labels", "truth")
_WORDS = ("fingerprint", "name", "message")
_FACTS, _PER_BLOCK = 5, 5
_NO_K, _NO_VALUE = array("i", [NONE]), array("d", [np.nan])


def _numbers(values: ArrayLike, kind: pa.DataType) -> pa.Array:
    """As `pa.array`, which would make a worker import pandas: a sixth of its start."""
    given = np.asarray(values).astype(str(kind), "C", "same_kind", copy=False)
    return pa.Array.from_buffers(kind, len(given), [None, pa.py_buffer(given)])


def _texts(words: Iterable[str]) -> pa.Array:
    encoded = [word.encode() for word in words]
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.StringArray.from_buffers(
        len(encoded), pa.py_buffer(ends), pa.py_buffer(b"".join(encoded))
    )


def _joined(parts: Iterable[Any], kind: type) -> NDArray[Any]:
    return np.frombuffer(b"".join(parts), kind)


class DataSetRows:
    """`index` numbers the data set within its batch; `method` and `component` are positions in it.

    `name` is a score's solution, a detail's name or a problem's status. `k` is a number of clusters
    or of modes.
    """

    def __init__(self, index: int, words: dict[str, int]) -> None:
        self.index, self._words = index, words
        self.facts: tuple[int, ...] = (index, NONE, NONE, NONE, NONE)
        self.blocks: list[int] = []
        self.ks, self.values = array("i"), array("d")
        self.rare: list[tuple[str, int, Any]] = []
        """A column, a row and a value, for the columns that few rows have."""

    def describe(self, true_k: int | None, sample: Sample | None = None) -> None:
        facts = (sample.data.n, sample.outliers, sample.has_truth) if sample else (NONE,) * 3
        self.facts = (self.index, true_k or NONE, *facts)

    def add(
        self, kind: Kind, method: int = NONE, component: int = NONE, ks: Sequence[int] = _NO_K,
        values: Iterable[float] = _NO_VALUE, name: str = "",
    ) -> None:  # fmt: skip
        self.blocks += len(ks), kind, method, component, self._words[name]
        self.ks.extend(ks)
        self.values.extend(values)

    def add_each(
        self, kind: Kind, methods: Iterable[int], component: int, ks: Sequence[int],
        values: Floats, name: str = "",
    ) -> None:  # fmt: skip
        """With a row of `values` for each method."""
        for method in methods:
            self.blocks += len(ks), kind, method, component, self._words[name]
        self.ks.extend(array("i", ks) * len(values))
        self.values.frombytes(values.astype(float, copy=False).tobytes())

    def add_data_set(self, fingerprint: str) -> None:
        self.rare.append(("fingerprint", len(self.ks), self._words[fingerprint]))
        self.add(Kind.DATA_SET)

    def add_problem(self, kind: Kind, method: int, component: int, status: str, text: str) -> None:
        self.rare.append(("message", len(self.ks), self._words[text]))
        self.add(kind, method, component, name=status)

    def add_test(self, test: int, modes: int, statistic: float, p_value: float) -> None:
        self.rare.append(("p_value", len(self.ks), p_value))
        self.add(Kind.TEST, NONE, test, [modes], [statistic])

    def add_partition(
        self, method: int, solution: str, k: int, labels: Ints, truth: Ints | None
    ) -> None:
        self.rare += ("labels", len(self.ks), labels), ("truth", len(self.ks), truth)
        self.add(Kind.PARTITION, method, NONE, [k], name=solution)


class ShardRows:
    """The rows of several data sets, in the order in which those were begun."""

    def __init__(self, keep: Collection[str] = ()) -> None:
        self._label_columns = LABEL_COLUMNS if keep else ()
        self._data_sets: list[DataSetRows] = []
        self._words: dict[str, int] = defaultdict(count(1).__next__, {"": 0})

    def begin(self, index: int) -> DataSetRows:
        self._data_sets.append(DataSetRows(index, self._words))
        return self._data_sets[-1]

    def _rare_columns(self, sizes: list[int]) -> dict[str, Any]:
        rows = sum(sizes)
        columns: dict[str, Any] = {name: [None] * rows for name in self._label_columns}
        columns |= {name: np.zeros(rows, np.int32) for name in ("fingerprint", "message")}
        columns["p_value"] = np.full(rows, np.nan)
        for first, own in zip(accumulate(sizes, initial=0), self._data_sets):
            for name, row, value in own.rare:
                columns[name][first + row] = value
        return columns

    def table(self) -> pa.Table:
        every = self._data_sets
        sizes = [len(own.ks) for own in every]
        facts = np.array([own.facts for own in every], np.int64).reshape(-1, _FACTS).T
        blocks = np.fromiter(chain.from_iterable(own.blocks for own in every), np.int32)
        counts, *codes, names = blocks.reshape(-1, _PER_BLOCK).T
        # Narrowed before they are repeated, since fresh memory is slow.
        narrow = [each.astype(str(kind)) for each, kind in zip([*facts, *codes], CODES.values())]
        times = [np.array(sizes, np.int64)] * _FACTS + [counts.astype(np.int64)] * len(codes)
        columns = dict(zip(CODES, map(np.repeat, narrow, times)))
        columns |= {"name": names.repeat(counts)} | self._rare_columns(sizes)
        words, labels = _texts(self._words), pa.large_list(pa.int32())
        arrays = (
            {name: _numbers(columns[name], kind) for name, kind in CODES.items()}
            | {name: _words(_numbers(columns[name], pa.int32()), words) for name in _WORDS}
            | {"k": _numbers(_joined((own.ks for own in every), np.intc), pa.int32())}
            | {"value": _numbers(_joined((own.values for own in every), float), pa.float64())}
            | {"p_value": _numbers(columns["p_value"], pa.float64())}
            | {name: pa.array(columns[name], labels) for name in self._label_columns}
        )
        return pa.Table.from_arrays(list(arrays.values()), list(arrays))


def label_count(table: pa.Table) -> int:
    kept = (name for name in LABEL_COLUMNS if name in table.column_names)
    return sum(len(part.values) for name in kept for part in table[name].chunks)
