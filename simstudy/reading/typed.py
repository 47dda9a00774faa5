"""Parquet files and data frames, whose columns have types."""

import datetime
import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.core.errors import StudyError
from simstudy.core.files import InputFile
from simstudy.core.values.scales import Scale
from simstudy.reading.delimited import clean_text
from simstudy.reading.numbers import Stored

if TYPE_CHECKING:
    import pandas as pd

MOST_CELLS = 20_000_000
INDEX, CATEGORIES = "is the index", "holds categories"


class Numbers(Sequence[str]):
    """A column that is stored as numbers. It becomes text only where it is read as cells."""

    def __init__(self, column: pd.Series) -> None:
        self._column = column
        # A float32 stands for the few digits that it was given, and not for their binary neighbor.
        exact = column.astype(str) if column.dtype == "float32" else column
        self.values: Floats = exact.to_numpy(float, na_value=np.nan)

    @cached_property
    def _cells(self) -> tuple[str, ...]:
        return _as_cells(self._column)

    @property
    def has_fractions(self) -> bool:
        return bool((np.abs(self.values) > np.floor(self.values)).any())

    def without(self, marks: Iterable[object]) -> Numbers:
        exact = [mark for mark in marks if isinstance(mark, float)]
        unwanted = np.isin(self.values, np.append(exact, np.array(exact, np.float32)))
        return Numbers(self._column.where(~unwanted))

    def __getitem__(self, place: Any) -> Any:
        return self._cells[place]

    def __len__(self) -> int:
        return len(self.values)


class Columns(NamedTuple):
    names: list[str]
    cells: list[Sequence[str]]
    roles: dict[str, str]
    """Why a column is no measurement, where its type says so."""
    declared: dict[str, Scale]
    """The levels of each column for which the file gives them in an order."""


def is_parquet(file: InputFile) -> bool:
    return file.content.startswith(b"PAR1\x15")


def require_modest(cells: int, source: str) -> None:
    if cells > MOST_CELLS:
        raise StudyError(f"{source} has more than the limit of {MOST_CELLS:,} cells.")


def as_cell(value: Any) -> str:
    if isinstance(value, float | Real | Decimal) and not isinstance(value, bool):
        if math.isnan(value):
            return ""
        text = str(value).removesuffix(".0")
        return Stored(text) if math.isfinite(value) else text
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    return "" if value is None else clean_text(str(value)).strip()


def _as_cells(column: pd.Series) -> tuple[str, ...]:
    values = column.to_numpy() if column.dtype == "float32" else column.tolist()
    return tuple("" if gap else as_cell(value) for value, gap in zip(values, column.isna()))


def frame_columns(frame: pd.DataFrame, source: str) -> Columns:
    """The columns, after the index unless that is only the default count from 0."""
    import pandas as pd

    require_modest(frame.size, source)
    index, roles = frame.index, {}
    series = [(as_cell(name), column) for name, column in frame.items()]
    if index.names != [None] or not index.equals(pd.RangeIndex(len(frame))):
        levels = [(as_cell(name), index.get_level_values(j)) for j, name in enumerate(index.names)]
        levels = [level for level in levels if level[0] not in dict(series)]
        roles, series = {name: INDEX for name, _ in levels}, levels + series
    columns: list[Sequence[str]] = []
    declared = {}
    for name, column in series:
        if isinstance(column.dtype, pd.CategoricalDtype):
            roles.setdefault(name, CATEGORIES)
            if column.dtype.ordered:
                declared[name] = Scale("ordered", tuple(map(as_cell, column.dtype.categories)))
        columns.append(Numbers(column) if column.dtype.kind in "iuf" else _as_cells(column))
    return Columns([str(name) for name, _ in series], columns, roles, declared)


def read_parquet(file: InputFile) -> Columns:
    import pyarrow
    from pyarrow import parquet

    source = file.path.name
    try:
        opened = parquet.ParquetFile(pyarrow.BufferReader(file.content))
        require_modest(opened.metadata.num_rows * opened.metadata.num_columns, source)
        frame = opened.read().to_pandas(integer_object_nulls=True)
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise StudyError(f"{source} cannot be read as Parquet: {error}") from None
    return frame_columns(frame, source)
