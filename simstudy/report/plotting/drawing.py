"""A figure that is drawn when it is needed, and its bytes as a file."""

import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from fontTools import subset
from matplotlib import rc_context, rcParams
from matplotlib.figure import Figure

from simstudy.report.plotting.fonts import choose_fonts
from simstudy.report.plotting.style import SETTINGS
from simstudy.runner.errands import Begin, at_once

INTERVALS = "Bars are 95% intervals."
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_DPI = {"png": 130}


@dataclass(frozen=True)
class Drawing:
    name: str
    caption: str
    _draw: Callable[[], Figure]

    def figure(self) -> Figure:
        with rc_context(SETTINGS):
            figure = self._draw()
            choose_fonts(figure)
        return figure


@contextmanager
def _without_layout_tables() -> Iterator[None]:
    """A PDF's glyphs are placed already. Embedding the rules for that takes a third of its time."""
    dropped = getattr(subset.Options, "_drop_tables_default", [])
    count = len(dropped)
    dropped += ["GDEF", "GPOS", "GSUB", "MATH", "kern"]
    try:
        yield
    finally:
        del dropped[count:]


def _files(figure: Figure, kinds: Sequence[str], settings: Any) -> tuple[list[bytes], str]:
    """A file of each kind, and the characters that no font has."""
    files = []
    # Matplotlib would warn of each glyph that it lacks, each time that it measures it.
    with rc_context(settings), warnings.catch_warnings(action="ignore", category=UserWarning):
        lacking, is_truetype = choose_fonts(figure)
        with rc_context({} if is_truetype else {"pdf.fonttype": 3}), _without_layout_tables():
            for kind in kinds:
                buffer = io.BytesIO()
                figure.savefig(buffer, format=kind, metadata=_UNDATED.get(kind), dpi=_DPI.get(kind))
                figure.set_layout_engine(None)
                files.append(buffer.getvalue())
    return files, lacking


def rendering(drawing: Drawing, kinds: Sequence[str], begin: Begin) -> Callable[[], list[bytes]]:
    """Make the figure, and `begin` its files. Calling the result waits for those.

    That warns if a kind other than SVG, whose text the browser draws, lacks a font for a name.
    """
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        figure = drawing.figure()
    # Another process does not know what the caller has set.
    settings = {key: rcParams[key] for key in rcParams if key != "backend"} | SETTINGS
    result = begin(partial(_files, figure, kinds, settings))

    def finished() -> list[bytes]:
        files, lacking = result()
        for kind in kinds:
            if lacking and kind != "svg":
                warnings.warn(
                    f"{drawing.name}.{kind} has boxes in place of {lacking[:12]!r}"
                    f"{' and more' * (len(lacking) > 12)}, which no installed font has. Install "
                    "one that does, such as a Noto font, and run the command again.",
                    stacklevel=2,
                )
        return files

    return finished


def rendered(drawing: Drawing, *kinds: str) -> list[bytes]:
    return rendering(drawing, kinds, at_once)()
