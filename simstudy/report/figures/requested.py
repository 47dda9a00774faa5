"""The figures that a user asks for: lines against a factor, in panels."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simstudy.core.arrays import Floats
from simstudy.core.errors import StudyError
from simstudy.core.wording import listed
from simstudy.inference.design import Design
from simstudy.inference.slices import Slice
from simstudy.report.failures import summarize_counts
from simstudy.report.plotting import plots
from simstudy.report.plotting.drawing import INTERVALS, Drawing
from simstudy.report.plotting.labels import short_but_distinct
from simstudy.report.plotting.style import COLORS
from simstudy.report.requested import Wording
from simstudy.study.presentation import FigureRequest
from simstudy.study.vocabulary import Axis

MOST_PANELS, MOST_LEVELS = 36, 60


def _numbered(words: Wording, axes: list[Axis]) -> tuple[np.ndarray, list[str]]:
    """Each row's place among the combinations of these axes, and their labels."""
    labels = words.labels(axes)
    distinct = list(dict.fromkeys(labels[row] for row in words.part.order(axes)))
    return pd.Index(distinct).get_indexer(labels), distinct


def _scale(axes: Axes, levels: list[Any], names: list[str]) -> Floats:
    """Where the levels stand. Numbers keep their distances, unless that would crowd them."""
    places = np.arange(len(levels), dtype=float)
    if len(levels) > 1 and all(type(level) in (int, float) for level in levels):
        values = np.array(levels, float)
        if np.diff(values).min() >= np.ptp(values) / max(14, 2 * len(values)):
            places = values
        elif values[0] > 0 and np.diff(np.log(values)).min() >= np.ptp(np.log(values)) / 14:
            places = np.log(values)
    slanted = sum(map(len, names)) > 24
    step = -(-len(names) // 14) if slanted and type(levels[0]) in (int, float) else 1
    style: dict[str, Any] = {"rotation": 35, "ha": "right"} if slanted else {}
    axes.set_xticks(places[::step], short_but_distinct(names, 26)[::step], **style)
    return places


def _draw(words: Wording, x: list[Axis], lines: list[Axis], panels: list[Axis]) -> Figure:
    (line, legend), (panel, titles) = _numbered(words, lines), _numbered(words, panels)
    place, labels = _numbered(words, x)
    firsts = [int(np.argmax(place == each)) for each in range(len(labels))]
    levels = words.frame[x[0].name].iloc[firsts].tolist() if len(x) == 1 else labels
    names = [words.levels(x[0])[row] for row in firsts] if len(x) == 1 else labels
    # A method has the color that it has in every other figure.
    methods = words.design.names("methods")
    are_methods = set(legend) <= set(methods) and len(methods) <= len(COLORS)
    styles = [methods.index(name) for name in legend] if are_methods else list(range(len(legend)))
    frame = words.frame.assign(_method=np.take(styles, line))
    shares_scale = all(axis.section != "scores" for axis in panels)
    figure, every = plots.panels(len(titles), 3, 3, 0.5, sharey=shares_scale)
    for number, axes in enumerate(every):
        at, own = _scale(axes, levels, names), panel == number
        dodge = min(0.025, 0.3 / len(legend)) * (np.diff(at).min() if len(at) > 1 else 1)
        rising = np.flatnonzero(own)[place[own].argsort(kind="stable")]
        plots.lines(axes, frame.iloc[rising], at[place[rising]], dodge)
        axes.set_xlabel(", ".join(map(words.heading, x)))
    plots.set_titles(every, titles)
    figure.supylabel(plots.upright(words.value, 3), fontsize="medium")
    if lines:
        plots.method_legend(figure, legend, styles)
    return figure


def requested_figure(name: str, design: Design, request: FigureRequest, part: Slice) -> Drawing:
    words = Wording(design, part)
    x, lines, panels = map(words.meant, ((request.x,), request.lines, request.panels))
    (panels if lines else lines).extend(words.implied)
    for axes, most, what in (
        (lines, len(COLORS), "lines"),
        (panels, MOST_PANELS, "panels"),
        (x, 10 * MOST_LEVELS if x[0].name == "k" else MOST_LEVELS, "levels along x"),
    ):
        if (count := len(set(words.labels(axes)))) > most:
            raise StudyError(f"{count:,} {what} are over the limit of {most}. Choose with `where`.")
    caption = " ".join([f"{words.title(request.title).rstrip('.')}.", INTERVALS, *words.notes()])
    if failures := summarize_counts(words.frame, words.labels(part.query.axes)):
        caption += f" {failures}"
    uneven = [
        n for n, even in zip(words.labels(part.query.axes), part.frame["balanced"]) if not even
    ]
    if uneven:
        caption += f" The mean at each of {listed([f'({n})' for n in uneven], 3)} {words.imbalance}"
    return Drawing(name, caption, partial(_draw, words, x, lines, panels))
