"""A results folder as pandas frames, tables and figures."""

import html
import shutil
import tempfile
import uuid
import warnings
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from simstudy.core.errors import StudyError, suggestion
from simstudy.core.wording import listed
from simstudy.inference.design import Design
from simstudy.inference.slices import Slice
from simstudy.inference.summaries import Summaries
from simstudy.inference.summarizing import read_design, sliced, summarize
from simstudy.report import prose
from simstudy.report.findings import findings
from simstudy.report.formats import FORMATS, Table
from simstudy.report.requested import requested_table
from simstudy.report.tables import Tables
from simstudy.runner.examples import draw_examples, load_examples
from simstudy.runner.winners import load_winners
from simstudy.store.folder import STUDY, saved_plugins
from simstudy.store.manifest import Manifest
from simstudy.store.parquet import TableReader, table_names
from simstudy.store.refresh import fullest_tables
from simstudy.study.load import PathLike, load_study
from simstudy.study.model import Study
from simstudy.study.plugins import read_plugins, what_to_give
from simstudy.study.presentation import FigureRequest, Request, TableRequest
from simstudy.study.ranges import require_fixed_design
from simstudy.study.validation import validated
from simstudy.study.vocabulary import Vocabulary

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from simstudy.report.plotting.drawing import Drawing

Words = str | Sequence[str]
VARIANT = "variant"


def _named[Item](items: dict[str, Item], name: str, noun: str) -> Item:
    if name not in items:
        raise StudyError(f"these results have no {noun} '{name}'. {suggestion(name, items)}")
    return items[name]


def _given(name: str | None, options: dict[str, Any]) -> dict[str, Any]:
    given = {key: value for key, value in options.items() if value}
    if name and given:
        raise StudyError(f"give either a name, such as '{name}', or {listed(list(given))}.")
    return given


def _first_figure(drawings: Mapping[str, Any]) -> str:
    return next((n for n in ("solutions", "effect_curves") if n in drawings), "leaderboard")


def _table(name: str, doc: str) -> Any:
    def read(results: Results) -> pd.DataFrame:
        return results.frame(name)

    read.__doc__ = doc
    return cached_property(read)


class Results:
    """Each frame is read when it is first asked for."""

    def __init__(
        self, folder: Path, manifest: Manifest, summaries: Summaries | None = None,
        tables_in: Path | None = None,
    ) -> None:  # fmt: skip
        self.folder, self.manifest = folder.absolute(), manifest
        self._tables_in = (tables_in or folder).absolute()
        if summaries is not None:
            self.summaries = summaries

    scores = _table("scores", "Each score of each fit, at every k in range and at the true k.")
    choices = _table("choices", "The k that each criterion chose for each fit.")
    curves = _table("curves", "The values behind each choice.")
    details = _table("details", "What each method optimized.")
    tests = _table("tests", "Each test for modes on each data set.")
    problems = _table("problems", "What failed or did not apply, and why.")
    data_sets = _table("data_sets", "The size and fingerprint of each data set.")
    timings = _table("timings", "The CPU seconds of each fit.")
    warnings = _table("warnings", "What each component warned of, on each data set.")
    partitions = _table("partitions", "The labels of each fit, if the study kept them.")

    def _current_tables(self) -> Path:
        """A later run may have replaced them, and then all that was read of the old ones goes."""
        if self._tables_in == self.folder:
            stored = Manifest.read(self.folder)
            if stored.tables != self.manifest.tables:
                folder, manifest = self.folder, stored.before_extension or stored
                self.__dict__.clear()
                self.folder, self.manifest, self._tables_in = folder, manifest, folder
        return self._tables_in

    def _with_variants(self, part: pa.Table) -> pa.Table:
        """The method's name in the report, which has the levels of what is varied."""
        manifest, positions = self.manifest, part["_method"]
        part = part.drop_columns([name for name in part.column_names if name.startswith("_")])
        if "method" not in part.column_names or VARIANT in part.column_names:
            return part
        words = Vocabulary(manifest.variants, manifest.factors, manifest.ks, manifest.report.names)
        names = pa.array(
            [words.name("methods", v) for v in manifest.variants["methods"]], pa.string()
        )
        return part.append_column(VARIANT, names.take(positions))

    def frame(self, name: str, /, **where: Any) -> pd.DataFrame:
        """The rows with the given value, or one of the given values, in each named column."""
        if name == "warnings" and name not in self.manifest.tables:
            return self.frame("problems", **where).drop(columns="status").iloc[:0]
        if name == "partitions" and name not in self.manifest.keep:
            raise StudyError("the labels were not stored. Run the study with `keep: [partitions]`.")
        names = table_names(self.manifest)
        reader = TableReader(self._current_tables(), _named(dict(zip(names, names)), name, "frame"))
        parts = []
        for part in map(self._with_variants, reader.parts("_method")):
            columns = part.column_names
            for column, wanted in where.items():
                values = part[_named(dict(zip(columns, columns)), column, "column")]
                allowed = list(wanted) if pd.api.types.is_list_like(wanted) else [wanted]
                part = part.filter(pc.is_in(values, pa.array(allowed)))
            parts.append(part)
        return pa.concat_tables(parts).to_pandas()

    @cached_property
    def summaries(self) -> Summaries:
        return summarize(self._current_tables(), self.manifest)

    def summary(self, name: str | None = None) -> pd.DataFrame:
        """One of the files in summary/, unrounded. By default `recovery`, or `solutions`."""
        name = name or ("solutions" if self.manifest.target else "recovery")
        _named(self.summaries.frames, name, "summary")
        return self.summaries.public(name).copy()

    @property
    def leaderboard(self) -> pd.DataFrame:
        require_fixed_design(self.manifest.ranges, self.manifest.target, TableRequest())
        board = self.summary("leaderboard")
        order = self.summaries.frames["leaderboard"].sort_values(["_score", "rank"], kind="stable")
        return board.loc[order.index].reset_index(drop=True)

    @property
    def findings(self) -> list[str]:
        return findings(self.summaries) + prose.cautions(self.summaries)

    @cached_property
    def _design(self) -> Design:
        known = self.__dict__.get("summaries")
        return known.design if known else read_design(self._current_tables(), self.manifest)

    def _sliced(self, request: Request) -> Slice:
        return sliced(self._current_tables(), self._design, request)

    def summarize(
        self, by: Words = (), value: Words = (), where: Mapping[str, Any] | None = None
    ) -> pd.DataFrame:
        """A value's `mean`, `mcse`, `lower`, `upper` and `n` for each combination of some factors.

        `where` gives a level, or several, for any factor. Where `by` tells methods or criteria
        apart, `rank` and `tied_with_best` compare them within each combination of the rest.
        """
        given = {"rows": by, "value": value, "where": dict(where or {})}
        return self._sliced(validated(TableRequest, given, "summarize")).frame

    def table_for(self, name: str | None, options: dict[str, Any]) -> Table:
        if given := _given(name, options):
            request = validated(TableRequest, given, "table")
            part = self._sliced(request)
            return requested_table("table", self._design, request, part)
        tables = Tables(self.summaries)
        every = tables.all() | tables.requested()
        table = _named(every, name or next(iter(every), "leaderboard"), "table")
        if (note := self.manifest.partial_note) in table.caption:
            return table
        return replace(table, caption=f"{table.caption} {note}")

    def table(
        self, name: str | None = None, *, rows: Words = (), columns: Words = (), value: Words = (),
        where: Mapping[str, Any] | None = None, title: str = "", format: str | None = None,
    ) -> Any:  # fmt: skip
        """One of the report's tables by its name, or one made to order, as it is printed.

        It is a frame of text, or with a `format` of csv, markdown or latex, one string.
        """
        options = {"rows": rows, "columns": columns, "value": value, "where": where, "title": title}
        table = self.table_for(name, options)
        return table.cells if format is None else _named(FORMATS, format.lower(), "format")(table)

    def drawing_for(self, name: str | None, options: dict[str, Any]) -> Drawing:
        from simstudy.report.figures.requested import requested_figure
        from simstudy.report.figures.summaries import Figures

        if given := _given(name, options):
            request = validated(FigureRequest, given, "plot")
            part = self._sliced(request)
            return requested_figure("figure", self._design, request, part)
        if name and (own := self.manifest.report.figures.get(name)):
            return self.drawing_for(None, dict(own))
        examples = load_examples(self.folder)
        if examples is None and name == "examples":
            examples = draw_examples(saved_study(self.folder, self.manifest), self.manifest)
        winners = load_winners(self.folder, self.manifest, self.summaries.winners)
        drawings = Figures(Tables(self.summaries), examples or [], winners).all()
        known = drawings | dict.fromkeys(self.manifest.report.figures)
        _named(known, name := name or _first_figure(drawings), "figure")
        return drawings[name]

    def plot(
        self, name: str | None = None, *, x: str = "", lines: Words = (), panels: Words = (),
        value: Words = (), where: Mapping[str, Any] | None = None, title: str = "",
    ) -> Figure:  # fmt: skip
        """One of the report's figures by its name, or one made to order."""
        options = {"x": x, "lines": lines, "panels": panels, "value": value, "where": where}
        return self.drawing_for(name, options | {"title": title}).figure()

    def __repr__(self) -> str:
        return f"<Results of {self.manifest.name} in {self.folder}: {prose.size(self.manifest)}>"

    def _repr_html_(self) -> str:
        first = next(iter(Tables(self.summaries).all().values()), None)
        notes = [*([first.caption] if first else []), *prose.cautions(self.summaries)]
        return "".join(
            [
                f"<p><b>{html.escape(self.manifest.name)}</b>: {prose.size(self.manifest)}</p>",
                first.cells.to_html(index=False) if first else "",
                *(f"<p>{html.escape(note)}</p>" for note in notes),
            ]
        )


def saved_study(folder: Path, manifest: Manifest, plugins: Sequence[Any] = ()) -> Study:
    """The folder's study. Its copies of plug-ins are code, so they run only if they are named."""
    own = read_plugins(plugins)
    if manifest.plugins and not own.files():
        copies = " ".join(f"--plugin {path}" for path in saved_plugins(folder, manifest))
        raise StudyError(
            f"this study uses plug-ins. Read what is in {folder / 'plugins'} and, if you trust it, "
            f"add: {copies}"
        )
    absent = manifest.given.keys() - own.offered.keys()
    if needs := what_to_give(p for p in sorted(absent) if p.partition(".")[0] not in own.names):
        raise StudyError(f"this study {needs}")
    return load_study(folder / STUDY, plugins=own, stored=True)


def read_results(folder: Path) -> Results:
    """Nothing in the folder is written: tables that it lacks are built elsewhere, for a while."""
    scratch = Path(tempfile.gettempdir(), f"simstudy-{uuid.uuid4().hex}")
    try:
        manifest, tables_in = fullest_tables(folder, scratch)
    except BaseException:
        shutil.rmtree(scratch, ignore_errors=True)
        raise
    results = Results(folder, manifest, tables_in=tables_in)
    weakref.finalize(results, shutil.rmtree, scratch, ignore_errors=True)
    return results


def load(folder: PathLike) -> Results:
    """The results in a folder. Those of an unfinished study come with a warning."""
    results = read_results(Path(folder))
    if results.manifest.finished_share < 1:
        warnings.warn(f"{folder} is unfinished: these results are partial.", stacklevel=2)
    return results
