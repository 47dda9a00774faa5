"""Real data. Every replicate is the same unless a perturbation, such as `subsample`, varies it."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cache
from typing import Annotated, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator, Field, ValidationInfo, model_validator

from simstudy.core.arrays import Rng
from simstudy.core.errors import StudyError
from simstudy.core.files import InputFile
from simstudy.core.roles import Generator
from simstudy.core.seeding import digest
from simstudy.core.values.data import Data
from simstudy.core.values.sample import Sample
from simstudy.core.wording import counted
from simstudy.reading import copies
from simstudy.reading.columns import possible_names, with_doubts_settled, with_gaps, without
from simstudy.reading.fasta import is_fasta, read_fasta
from simstudy.reading.grid import Grid, is_table, read_grid
from simstudy.reading.matrix import is_matrix, read_grid_or_matrix, read_matrix
from simstudy.reading.newick import matched_tree, read_newick
from simstudy.reading.noise_labels import find_noise_rows, mark_noise
from simstudy.reading.numbers import Decimal
from simstudy.reading.records import Cell, Marked, Parts, read_records
from simstudy.reading.table import find_column, label_names

_OF_TABLES = ("response", "names", "columns", "exclude", "categorical", "ordered", "missing")


def _wrap_scalar(value: object) -> object:
    return [value] if isinstance(value, str | int | float) else value


class _Contents(NamedTuple):
    sample: Sample
    namings: Sequence[Sequence[str]]
    """The ways in which a tree's leaves might name the objects."""
    notes: list[str]
    label_names: Sequence[str | None] = ()
    """Each object's label as it is written. A copy of the file has only numbers."""


class File(Generator):
    """A table with a row per object, a square matrix of dissimilarities, or aligned DNA."""

    path: InputFile
    """Relative to the study file."""

    labels: str | None = Field(default=None, coerce_numbers_to_str=True)
    """The column of true labels. Scores need labels, a tree or a response."""

    minus_one: Literal["outlier", "cluster"] | None = None
    """What the label -1 means. It must be said if there is such a label."""

    noise_label: Annotated[tuple[Cell, ...] | None, BeforeValidator(_wrap_scalar)] = None
    """The label, or a list of those, that marks objects in no cluster; `[]` if none does. It must
    be set if there is a label such as `noise` or `outlier`."""

    tree: InputFile | None = None
    """A Newick file of the true tree, whose leaves are named as the objects are."""

    response: str | None = Field(default=None, coerce_numbers_to_str=True)
    """The column that a regression tree is to predict."""

    names: str | None = Field(default=None, coerce_numbers_to_str=True)
    """The column of a table that names the objects. Found from the file by default."""

    format: Literal["table", "dissimilarities", "fasta"] | None = None
    """Found from the file's contents by default."""

    columns: tuple[str, ...] | None = None
    """The variables. By default, every column of numbers that is not the labels or an id. A column
    of text that is named here is a category."""

    categorical: Marked = ()
    """Columns to use as nominal categories, whether they hold words or numbers."""

    ordered: Marked = ()
    """Columns to use as ordered categories. Numbers go by size. Words need their order, as in
    `{size: [small, large]}`, unless the file declares it."""

    missing: tuple[Cell, ...] = ()
    """Marks of a missing value besides the usual ones, such as -999."""

    exclude: tuple[str, ...] = ()
    """Columns to leave out."""

    delimiter: str | None = Field(default=None, min_length=1, max_length=1)
    """Found from the file by default."""

    decimal: Decimal | None = None
    """Found from the file by default."""

    header: bool | None = None
    """Whether the first row names the columns. Found from the file by default."""

    sheet: str | None = Field(default=None, coerce_numbers_to_str=True)
    """The sheet of a workbook, where several hold tables."""

    _requires_noise_label: ClassVar[bool] = True
    """Whether each label in `noise_label` must occur in the file."""
    _sample: Sample
    _as_read: Sample
    _notes: list[str]

    @model_validator(mode="after")
    def _read(self, info: ValidationInfo) -> Self:
        if hasattr(self, "_sample"):  # It is validated again as the parameter of another component.
            return self
        stored = bool(info.context and info.context.get("stored"))
        if self.noise_label and self.labels is None:
            raise StudyError(
                f"`noise_label` is {list(self.noise_label)}, but `labels` names no column."
            )
        if copies.is_copy(self.path):
            sample = copies.read_copy(self.path, self._reading())
            contents = _Contents(sample, [sample.data.names], [f"{sample.data.n:,} objects"])
        elif self.format == "fasta" or (
            self.format is None and not is_table(self.path) and is_fasta(self.path)
        ):
            contents = self._alignment()
        else:
            contents = self._table_or_matrix(stored)
        self._notes = contents.notes
        self._sample = self._interpret_labels(contents, stored)
        # A copy could not tell the label -1 from a noise label, so it holds the final labels.
        self._as_read = self._sample if self.noise_label else contents.sample
        if self.tree is not None:
            source = self.tree.path.name
            tree, leaves = read_newick(self.tree.text(), source)
            tree, names = matched_tree(tree, leaves, contents.namings, source, self.path.path.name)
            self._as_read = replace(self._as_read, data=self._as_read.data.with_names(names))
            self._sample = replace(self._sample, tree=tree)
        self._finish()
        return self

    def _interpret_labels(self, contents: _Contents, stored: bool) -> Sample:
        """Return the sample with `minus_one` and `noise_label` applied to its labels."""
        sample, source = contents.sample, self.path.path.name
        if (labels := sample.labels) is None or (self.noise_label and copies.is_copy(self.path)):
            return sample
        is_noise = np.zeros(len(labels), bool)
        # A saved study without `noise_label` was computed with every label as a cluster.
        if contents.label_names and not (stored and self.noise_label is None):
            is_noise = find_noise_rows(
                contents.label_names, self.noise_label, source, self._requires_noise_label
            )
        if ((labels < 0) & ~is_noise).any():
            if self.minus_one is None:
                raise StudyError(
                    f"{source} has the label -1, which could mark outliers or a "
                    "class. Set `minus_one: outlier` or `minus_one: cluster`."
                )
            if self.minus_one == "cluster":
                labels = labels + 1
        if is_noise.any():
            labels = mark_noise(labels, is_noise, source)
            self._notes.insert(0, f"`noise_label` marks {counted(int(is_noise.sum()), 'object')}")
        return sample if labels is sample.labels else replace(sample, labels=labels)

    def _get_label_names(self, grid: Grid) -> Sequence[str | None]:
        return () if self.labels is None else label_names(grid, find_column(grid, self.labels))

    def _finish(self) -> None:
        """Where a subclass adds what other files say."""

    def _has_header(self) -> bool | None:
        return self.header

    def _variables(self, grid: Grid) -> Sequence[str] | None:
        return self.columns

    def _reading(self) -> str:
        """A key for the options that decide what is read from the file."""
        given = self.settings(defaults=False)
        deciding = File.model_fields.keys() - {"path", "minus_one", "tree"}
        if self.noise_label:
            deciding.add("minus_one")
        options = {name: value for name, value in given.items() if name in deciding}
        return digest([options, self.tree and self.tree.sha256])[:12]

    def tables_to_keep(self) -> Iterator[tuple[InputFile, str, str]]:
        # The names of a table's rows may be people's, so they are kept only if asked for.
        named = bool(self.names or self.tree) or not self._as_read.data.has_values
        yield self.path, self._reading(), copies.table_of(self._as_read, named)

    def _refuse(self, kind: str, *keys: str) -> None:
        for key in keys:
            if getattr(self, key) not in (None, (), {}):
                raise StudyError(f"`{key}` does not apply, since {self.path.path.name} is {kind}.")

    def _alignment(self) -> _Contents:
        keys = ("labels", *_OF_TABLES, "delimiter", "decimal", "header", "sheet")
        self._refuse("an alignment", *keys)
        names, titles, bases, notes = read_fasta(self.path)
        data = Data(sequences=bases, names=names)
        if pairs := data.details().get("saturated_pairs"):
            notes.append(
                f"{pairs:,} of the pairs differ too much for a JC69 distance, and "
                f"are given {data.distances.max():.3g}"
            )
        summary = f"{data.n:,} sequences of {bases.shape[1]:,} sites"
        return _Contents(Sample(data), [names, titles], [*notes, summary])

    def _table_or_matrix(self, stored: bool) -> _Contents:
        layout = self.delimiter, self._has_header(), self.sheet
        if self.format != "dissimilarities" and (
            self.format or any(getattr(self, key) for key in _OF_TABLES)
        ):
            named = [self.labels, *(self.columns or ()), *self.categorical, *self.ordered]
            return self._table(read_grid(self.path, *layout, list(filter(None, named))), stored)
        grid = read_grid_or_matrix(self.path, *layout, self.labels)
        is_square = self.format or is_matrix(grid, self.labels)
        return self._matrix(grid) if is_square else self._table(grid, stored)

    def _matrix(self, grid: Grid) -> _Contents:
        self._refuse("a matrix of dissimilarities", *_OF_TABLES)
        names, distances, labels, notes = read_matrix(grid, self.labels, self.decimal)
        sample = Sample(Data(distances=distances, names=names), labels)
        notes = [*notes, f"dissimilarities of {len(names):,} objects"]
        return _Contents(sample, [names], notes, self._get_label_names(grid))

    def _table(self, grid: Grid, stored: bool) -> _Contents:
        namings, purpose = [], "clustered on"
        if stored:
            grid = with_doubts_settled(grid)
        for name in self.exclude:
            grid = without(grid, find_column(grid, name))
        if self.names is not None:
            column = find_column(grid, self.names)
            namings, grid = [grid.columns[column]], without(grid, column)
        parts = Parts(
            self.labels, self.response, self._variables(grid), self.categorical, self.ordered,
            takes_text=self.columns is not None,
        )  # fmt: skip
        sample, notes = read_records(self._with_gaps(grid), parts, self.decimal)
        if self.response is not None:
            grid = without(grid, find_column(grid, self.response))
            purpose = f"with {self.response} predicted from"
        data, variables = sample.data, sample.data.variables
        if namings := namings or possible_names(grid, variables):
            data = data.with_names(namings[0])
        shown = ", ".join(variables[:12]) + (", ..." if len(variables) > 12 else "")
        notes.append(f"{data.n:,} objects, {purpose} {shown}")
        sample = replace(sample, data=data)
        return _Contents(sample, namings or [data.names], notes, self._get_label_names(grid))

    def _with_gaps(self, grid: Grid) -> Grid:
        """The labels are spared: there 0 or -1 is a class, whatever it marks elsewhere."""
        columns = list(with_gaps(grid, self.missing, self.decimal).columns)
        if self.labels is not None:
            truth = find_column(grid, self.labels)
            columns[truth] = grid.columns[truth]
        return replace(grid, columns=columns)

    def real_data_id(self) -> str:
        return f"sha256:{self.path.sha256[:16]} {self.sheet or ''}"

    def notes(self) -> list[str]:
        return [f"{self.path.path.name}: {note}" for note in self._notes]

    def generate(self, rng: Rng) -> Sample:
        # A copy, so that what methods cache on the data is not kept for the whole study.
        return replace(self._sample, data=copy(self._sample.data))


@cache
def _bundled(name: str) -> Sample:
    from sklearn import datasets

    features, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
    return Sample(Data(features), labels)


class Bundled(Generator):
    """A labeled data set that ships with scikit-learn, whose documentation credits its authors."""

    name: Literal["iris", "wine", "breast_cancer", "digits"] = "iris"
    """The data set."""

    def real_data_id(self) -> str:
        return self.name

    def generate(self, rng: Rng) -> Sample:
        sample = _bundled(self.name)
        return Sample(Data(sample.data.features), sample.labels)
