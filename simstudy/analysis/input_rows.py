"""A user's table as rows to cluster or to assign, none of which is lost."""

import os
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from simstudy.analysis.model import SavedModel
from simstudy.analysis.options import Options, Reading
from simstudy.core.arrays import Bools, Floats
from simstudy.core.errors import StudyError, suggestion
from simstudy.core.files import InputFile
from simstudy.core.values.scales import Scale
from simstudy.core.wording import counted, listed, option
from simstudy.numerics.rounding import is_constant
from simstudy.reading import categories, records, table
from simstudy.reading.columns import with_gaps
from simstudy.reading.grid import Grid, frame_grid, read_grid
from simstudy.reading.matrix import is_matrix
from simstudy.reading.numbers import Decimal
from simstudy.reading.roles import TEXT
from simstudy.reading.typed import INDEX
from simstudy.study.catalog import LARGEST_DATA_FILE

type Source = str | os.PathLike[str] | pd.DataFrame | Floats

ADDED = ("cluster", "membership", "distance", "far", "missing_values")
MOST_VARIABLES, MOST_LEVELS, MOST_LEVELS_IN_ALL = 500, 100, 2000


@dataclass(frozen=True, eq=False)
class InputRows:
    grid: Grid
    """The cells as they were given."""
    frame: pd.DataFrame | None
    sha256: str | None
    positions: list[int]
    """Of the variables in the grid."""
    variables: list[str]
    values: Floats
    """NaN where a value is missing. A category is its level's position."""
    scales: tuple[Scale, ...]
    decimal: Decimal
    notes: list[str]
    ids: Sequence[str] | None = None
    """None unless `show_ids` is set: reports get shared, and an id may identify a person."""
    known: list[str | None] | None = None
    obvious: Sequence[str] = ()
    """The notes that nobody needs to be warned of."""

    @property
    def numbers(self) -> dict[int, Floats]:
        """The numeric variables, by their positions in the grid."""
        each = zip(self.positions, self.values.T, self.scales)
        return {j: values for j, values, scale in each if not scale.is_category}

    def name(self, row: int) -> str:
        return (self.ids[row] if self.ids else "") or self.grid.place(row)


def warn_of(rows: InputRows) -> None:
    """Tell a Python caller of whatever was set aside or missing, bar the obvious."""
    if notes := [note for note in rows.notes if note not in rows.obvious]:
        warnings.warn(f"{rows.grid.source}: {'; '.join(notes)}", stacklevel=3)


def _open(
    source: Source, reading: Reading, named: Sequence[str]
) -> tuple[Grid, pd.DataFrame | None, str | None]:
    if isinstance(source, str | os.PathLike):
        file = InputFile.read(Path(source), LARGEST_DATA_FILE)
        grid = read_grid(file, reading.delimiter, reading.header, reading.sheet, named)
        return grid, None, file.sha256
    try:
        frame = pd.DataFrame(source).copy()
    except TypeError, ValueError:
        kind = type(source).__name__
        raise StudyError(f"expected a path, a data frame or a matrix; got a {kind}.") from None
    return frame_grid(frame), frame, None


def _held_levels(values: Floats, scale: Scale) -> tuple[Floats, Scale]:
    """Without the listed levels that no row has, unless they space the others."""
    if scale.kind != "nominal":
        return values, scale
    held = np.unique(values[~np.isnan(values)])
    positions = np.where(np.isnan(values), np.nan, held.searchsorted(values))
    return positions, scale._replace(levels=tuple(scale.levels[int(i)] for i in held))


def _require_few_levels(source: str, variables: Sequence[str], scales: Sequence[Scale]) -> None:
    counts = [len(scale.levels) for scale in scales]
    name = variables[counts.index(max(counts))]
    if max(counts) > MOST_LEVELS or sum(counts) > MOST_LEVELS_IN_ALL:
        raise StudyError(
            f"{source}: column '{name}' has {max(counts):,} levels. The "
            f"limits are {MOST_LEVELS} for one column and {MOST_LEVELS_IN_ALL:,} for all. Combine "
            "levels, or leave columns out."
        )


def _why_unusable(values: Floats, chosen_by_user: bool) -> str | None:
    present = values[~np.isnan(values)]
    if not len(present):
        return "is empty"
    if is_constant(present, 0):
        return "is constant"
    if 2 * len(present) < len(values) and not chosen_by_user:
        return f"is missing in {len(values) - len(present):,} of {len(values):,} rows"
    return None


def _row_names(grid: Grid, unused: Sequence[int]) -> Sequence[str] | None:
    """The first column that is no variable and tells every row apart."""
    distinct = (grid.columns[j] for j in unused if len(set(grid.columns[j])) == len(grid.lines))
    return next(distinct, None)


def _missing_note(values: Floats, variables: Sequence[str]) -> list[str]:
    gaps = np.isnan(values)
    partial, empty = gaps.any(axis=1) & ~gaps.all(axis=1), gaps.all(axis=1)
    notes = []
    if partial.any():
        where = [f"{name} ({n:,})" for name, n in zip(variables, gaps[partial].sum(axis=0)) if n]
        notes.append(
            f"{counted(int(partial.sum()), 'row')} with missing values, in {listed(where)}: "
            "assigned from the values present, and flagged in missing_values"
        )
    if empty.any():
        notes.append(f"{counted(int(empty.sum()), 'row')} with no values: kept, with no cluster")
    return notes


def unplaced_note(values: Floats, is_unplaced: Bools) -> list[str]:
    """Rows with no values at all have a note of their own."""
    count = int((is_unplaced & ~np.isnan(values).all(axis=1)).sum())
    note = (
        f"left with no cluster, for lack of the values that would decide: {counted(count, 'row')}"
    )
    return [note] * bool(count)


def read_rows(source: Source, options: Options) -> InputRows:
    named = [
        options.id,
        options.labels,
        *(options.columns or ()),
        *options.categorical,
        *options.ordered,
    ]
    given, frame, sha256 = _open(source, options, list(filter(None, named)))
    grid, notes = with_gaps(given, options.missing, options.decimal), list(given.notes)
    is_open = options.columns is None and not (options.categorical or options.ordered)
    if is_open and is_matrix(grid, options.labels):
        raise StudyError(
            f"{grid.source} looks like a matrix of dissimilarities, which a study's file source "
            "reads but an analysis does not. If its columns are variables, name them in "
            f"{option('columns')}."
        )
    id_column, label_column = (
        None if name is None else table.find_column(grid, name)
        for name in (options.id, options.labels)
    )
    reserved = {table.find_column(grid, name) for name in options.exclude}
    reserved |= {j for j in (id_column, label_column) if j is not None}
    if tuple(grid.names[-len(ADDED) :]) == ADDED and options.columns is None:
        reserved |= set(range(len(grid.names) - len(ADDED), len(grid.names)))
        notes.append(f"columns {listed(ADDED)} are an earlier result and are set aside")
    parts = records.Parts(
        columns=options.columns, categorical=options.categorical, ordered=options.ordered
    )
    picked = records.choose_variables(grid, parts, reserved)
    chosen, aside = list(picked.scales), picked.aside
    if len(chosen) > MOST_VARIABLES:
        raise StudyError(
            f"{grid.source} has {len(chosen):,} variables, over the limit of {MOST_VARIABLES}. "
            f"Choose some with {option('columns')}."
        )
    remedy = (
        f"name it as a missing value with {option('missing')}, or leave the column out with "
        f"{option('exclude')}"
    )
    values, scales, decimal = records.read_variables(grid, picked.scales, options.decimal, remedy)
    reasons = [
        _why_unusable(column, options.columns is not None or scale.is_category)
        for column, scale in zip(values.T, scales)
    ]
    obvious = table.aside_notes(grid, {j: why for j, why in aside.items() if why in (TEXT, INDEX)})
    unusable = table.aside_notes(grid, aside | {j: why for j, why in zip(chosen, reasons) if why})
    positions = [j for j, why in zip(chosen, reasons) if not why]
    if not positions:
        raise StudyError(f"{grid.source} has no column to cluster: {'; '.join(unusable[:6])}.")
    usable = (_held_levels(v, s) for v, s, why in zip(values.T, scales, reasons) if not why)
    columns, scales = zip(*usable)
    values, variables = np.array(columns).T, [_heading(grid, j) for j in positions]
    _require_few_levels(grid.source, variables, scales)
    levels = records.level_notes(variables, scales)
    doubts = picked.doubts + records.look_alike_notes(variables, scales)
    ((name, count),) = Counter(variables).most_common(1)
    if count > 1:
        raise StudyError(f"{grid.source} has {count} columns named '{name}'. Rename one.")
    unused = [j for j in range(len(grid.names)) if j not in chosen and j != label_column]
    ids = None
    if options.show_ids:
        ids = _row_names(given, unused) if id_column is None else given.columns[id_column]
    return InputRows(
        given, frame, sha256, positions, variables, values, scales, decimal,
        notes + unusable + picked.hint + levels + doubts + _missing_note(values, variables),
        ids,
        None if label_column is None else table.label_names(grid, label_column),
        obvious + picked.hint + levels,
    )  # fmt: skip


def _heading(grid: Grid, column: int) -> str:
    return grid.names[column] or f"column_{column + 1}"


def _unseen_note(name: str, unseen: Counter[str]) -> str:
    levels = [f"'{level}' ({counted(count, 'row')})" for level, count in sorted(unseen.items())]
    return (
        f"column '{name}' has {'levels' if levels[1:] else 'a level'} that the analysis did not "
        f"see, and takes for missing: {listed(levels)}"
    )


def read_new_rows(source: Source, model: SavedModel, reading: Reading) -> InputRows:
    """The model's variables, wherever they stand among the columns."""
    variables, scales = model.variables, model.scales_in_full
    given, frame, sha256 = _open(source, reading, variables)
    headings = [_heading(given, j) for j in range(len(given.names))]
    grid = replace(with_gaps(given, reading.missing, reading.decimal), names=headings)
    # A column that is exactly one variable cannot also be a misspelling of another.
    absent = [
        name
        for name in variables
        if all(headings[j] in set(variables) - {name} for j in table.matching_columns(grid, name))
    ]
    if absent:
        others = [name for name in headings if name not in variables]
        hint = suggestion(absent[0], others) if others else ""
        raise StudyError(
            f"{grid.source} lacks the column{'s' * (len(absent) > 1)} "
            f"{listed([f'{name!r}' for name in absent], 20)}, which the analysis used."
            + (f" {hint}" if hint.startswith("Did") else f" It has {listed(headings, 12)}.")
        )
    positions = [table.find_column(grid, name) for name in variables]
    remedy = f"name it as a missing value with {option('missing')}"
    by_column = dict(zip(positions, scales))
    table.require_no_summary_row(grid, [j for j in positions if by_column[j].is_category])
    sized = [j for j in positions if by_column[j].kind != "nominal"]
    decimal = reading.decimal or table.decimal_mark(grid, sized)
    values, notes = np.empty((len(grid.lines), len(positions))), list(given.notes)
    for place, (column, j, name, scale) in enumerate(zip(values.T, positions, variables, scales)):
        if model.scales and scale.is_category:
            barred = model.scales[place].unseen
            column[:], unseen = categories.match_levels(grid, j, scale, barred, decimal)
            notes += [_unseen_note(name, unseen)] if unseen else []
        else:
            column[:] = table.column_values(grid, j, decimal, gaps=True, remedy=remedy)
    notes += _missing_note(values, variables)
    return InputRows(
        given, frame, sha256, positions, list(variables), values, scales, decimal, notes
    )
