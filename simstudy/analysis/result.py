"""An analysis as its user holds it: to read, to draw, to save and to predict from."""

import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from simstudy import __version__
from simstudy.analysis.describing import findings
from simstudy.analysis.describing.facts import Facts
from simstudy.analysis.describing.printed import tables
from simstudy.analysis.input_rows import InputRows, Source
from simstudy.analysis.labeling import labeled_csv
from simstudy.analysis.options import Options
from simstudy.analysis.predicting import predict
from simstudy.analysis.saved import SAVED, Saved, as_json, new_folder
from simstudy.core.errors import StudyError, suggestion
from simstudy.core.files import write_atomically
from simstudy.core.wording import Interface, counted, speaking
from simstudy.report.formats import Table, as_csv
from simstudy.report.page.render import (
    Block,
    Caution,
    Folded,
    as_notebook_html,
    saved_image,
    write_page,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LABELS = "labels.csv"
FRAMES = (
    *("sizes", "profiles", "scatter", "defining", "rules", "stability", "structure", "choices"),
    *("curves", "agreement", "known", "shapes", "shares"),
)
ASSIGNED_BY = {
    "centroid": "the nearest centroid",
    "median": "the nearest median",
    "medoid": "the nearest medoid",
    "patch": "the nearest of the small patches that cover the clusters",
    "prototype": "the nearest prototype",
    "class": "the most probable latent class",
    "mixture": "the most probable component of the mixture",
}


def write_frames(folder: Path, frames: dict[str, pd.DataFrame]) -> None:
    for name, frame in frames.items():
        if not frame.empty:
            flat = frame.reset_index(drop=frame.index.names == [None])
            write_atomically(folder / "tables" / f"{name}.csv", as_csv(flat))


class Analysis(Facts):
    """The clusters of one table. Its frames are computed when they are first asked for."""

    def __init__(self, rows: InputRows, options: Options, interface: Interface = "python") -> None:
        super().__init__(rows, options)
        self._interface = interface
        self.saved = Saved(model=self.clustering.model, missing=options.missing)
        self.folder: Path | None = None

    def _said(self, say: Callable[[Facts], list[str]]) -> list[str]:
        with speaking(self._interface):
            return say(self)

    @property
    def notes(self) -> list[str]:
        """What was read, set aside, scaled and sampled."""
        return self._said(findings.notes)

    @cached_property
    def findings(self) -> list[str]:
        return self._said(findings.findings)

    @cached_property
    def cautions(self) -> list[str]:
        return self._said(findings.cautions)

    @cached_property
    def tables(self) -> dict[str, Table]:
        """The report's tables, as they are printed."""
        return tables(self)

    def plot(self, name: str = "principal_components") -> Figure:
        """One of the report's figures."""
        from simstudy.analysis.describing.figures import figures

        drawings = figures(self)
        if name not in drawings:
            raise StudyError(f"this analysis has no figure '{name}'. {suggestion(name, drawings)}")
        return drawings[name].figure()

    def predict(self, data: Source, **reading: Any) -> pd.DataFrame:
        """New rows with their clusters; see `simstudy.predict`."""
        return predict(self, data, **reading)

    def save(self, out: str | os.PathLike[str] | None = None) -> Path:
        """Write the labels, the saved analysis and the report into a new or empty folder."""
        name = self.rows.grid.source if self.rows.frame is None else None
        with speaking(self._interface), new_folder(out, name, "analysis") as folder:
            self.write(folder)
        return folder

    def _sections(self, folder: Path) -> dict[str, list[Block]]:
        from simstudy.analysis.describing.figures import figures

        table = self.tables.get
        figure = {name: saved_image(folder, d) for name, d in figures(self).items()}.get
        problems = [f"{who}: {why}" for who, why in self.panel.problems.items()]
        return {
            "Findings": [self.findings, *map(Caution, self.cautions), table("clusters")],
            "The data": [self.notes],
            "Is there any structure?": [
                self.findings[0],
                figure("principal_components"),
                figure("structure"),
            ],
            "Where methods and criteria disagree": [
                *(table("choices"), figure("curves"), table("agreement"), figure("dendrogram")),
                Folded("Why some cells are empty", problems) if problems else None,
            ],
            "What the clusters are like": [
                *(figure("profiles"), table("profiles"), table("quartiles")),
                *(figure("shares"), table("shares"), table("defining")),
                *(table("rules"), table("scatter"), figure("discriminants")),
            ],
            "How far to trust them": [table("stability"), figure("silhouettes"), table("known")],
            "Files": [
                f"{LABELS} has every input row with its cluster. {SAVED} lets simstudy predict "
                f"assign new rows, by {ASSIGNED_BY[self.saved.model.rule]}. The folder tables/ "
                "has the numbers in full, and figures/ has each figure as SVG."
            ],
        }

    def write(self, folder: Path) -> None:
        """Into a folder that is already claimed. The saved analysis is last, and marks it whole."""
        source, sections = self.rows.grid.source, self._sections(folder)
        subtitle = (
            f"{counted(len(self.rows.values), 'row')}, {counted(len(self.variables), 'variable')}; "
            f"simstudy {__version__}, seed {self.options.seed}"
        )
        write_page(folder, f"Clusters in {source}", subtitle, sections, "tables")
        write_frames(folder, {name: getattr(self, name) for name in FRAMES})
        write_atomically(folder / LABELS, labeled_csv(self.rows, self.clustering.assignment))
        record = {
            "source": source,
            "sha256": self.rows.sha256,
            "sizes": self.sizes["rows"].tolist(),
            "options": self.options.record(),
        }
        write_atomically(folder / SAVED, as_json(self.saved, record).encode(errors="replace"))
        self.folder = folder

    def __repr__(self) -> str:
        clusters, method = counted(self.k, "cluster"), self.clustering.method.use
        return f"<Analysis of {self.rows.grid.source}: {clusters} by {method}>"

    def __str__(self) -> str:
        return "\n".join([*self.notes, *self.findings, *self.cautions])

    def _repr_html_(self) -> str:
        return as_notebook_html(str(self).split("\n"), self.tables["clusters"])
