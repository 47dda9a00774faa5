"""The figures of a report. Those that show one score show the study's first."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from rich.cells import cell_len

from simstudy.inference.estimators import ERRORS
from simstudy.inference.intervals import LEVEL
from simstudy.report.figures.examples import example_caption, example_figure
from simstudy.report.figures.files import PER_SHEET, critical_difference_figure, winners_figure
from simstudy.report.layout import best_first, join_sentences
from simstudy.report.plotting import plots
from simstudy.report.plotting.drawing import INTERVALS, Drawing
from simstudy.report.plotting.labels import short_but_distinct
from simstudy.report.plotting.style import COLORS, MOST_LINES, color
from simstudy.report.questions.answers import answers
from simstudy.report.questions.region_figures import region_drawings
from simstudy.report.questions.solution_figures import solution_drawings
from simstudy.report.questions.solutions import Solutions
from simstudy.report.tables import Tables
from simstudy.runner.winners import MOST_PICTURES, MOST_POINTS, Picture, ShownFit
from simstudy.study.model import show

MOST_HEAT_MAP_ROWS = 48
MOST_PANELS = 9


class Figures:
    def __init__(
        self, tables: Tables, examples: list[dict[str, Any]], winners: dict[ShownFit, Picture]
    ) -> None:
        self.tables, self.examples, self.winners = tables, examples, winners
        self.summaries, self.design = tables.summaries, tables.design
        self.methods = self.design.names("methods")

    def _frame(self, name: str) -> pd.DataFrame:
        frame = self.summaries.of_score(name)
        return frame if frame.empty else frame[frame["n"] > 0]

    def all(self) -> dict[str, Drawing]:
        drawings = list(self._drawings())
        if note := self.design.over_ranges:
            drawings = [
                each if each.name == "examples" else replace(each, caption=f"{each.caption} {note}")
                for each in drawings
            ]
        return {drawing.name: drawing for drawing in [*self._answers(), *drawings]}

    def _answers(self) -> Iterator[Drawing]:
        for each in answers(self.summaries):
            if isinstance(each, Solutions):
                yield from solution_drawings(each)
            else:
                yield from region_drawings(each, self.winners)

    def _drawings(self) -> Iterator[Drawing]:
        score = self.tables.score
        filled = f"{INTERVALS} A filled point cannot be told from the best."
        filled = f"{filled} {self.design.about_real_data}".strip()
        if len(self._frame("leaderboard")) and self._frame("recovery")["n"].any():
            draw = partial(self._ranking, "leaderboard", "methods", score)
            caption = f"Mean {score}{self.tables.where}{self.tables.direction}. {filled}"
            caption = join_sentences(caption, self.tables.describe_ranking("methods"))
            yield Drawing("leaderboard", caption, draw)
            caption = (
                f"Mean {score} of the fits that succeeded. Darker is better; gray has no value."
            )
            yield Drawing("conditions", caption, self._heat_map)
            if series := self._series():
                caption = f"Mean {score} of the fits that succeeded, by data entry. {INTERVALS}"
                yield Drawing("factors", caption, partial(self._profiles, series, by_k=False))
            elif len(self._frame("leaderboard_by_factor")) or self.design.manifest.conditions > len(
                self.design.true_k
            ):
                yield Drawing(
                    "factors", f"Mean {score} at each level, over all else.", self._by_factor
                )
            # Few files of a collection share a true k, so that their intervals would say nothing.
            has_curves = len(self.design.manifest.ks) > 1 and not self.design.is_file.any()
            if has_curves and len(self._frame("recovery_by_k")):
                yield Drawing(
                    "by_k", f"Mean {score} against the number of clusters asked for.", self._by_k
                )
        yield from self._of_files()
        if len(self._frame("criteria_leaderboard")):
            draw = partial(self._ranking, "criteria_leaderboard", "criteria", "hit rate")
            note = self.tables.describe_ranking("criteria")
            caption = join_sentences("How often the true k is chosen.", filled, note)
            yield Drawing("criteria_leaderboard", caption, draw)
            caption = "The share of each criterion's choices by chosen k minus true k."
            yield Drawing("choice_errors", caption, self._choice_errors)
        if self.examples:
            examples = list(map(self._with_display_names, self.examples))
            yield Drawing("examples", example_caption(examples), partial(example_figure, examples))

    def _with_display_names(self, example: dict[str, Any]) -> dict[str, Any]:
        example, stored = dict(example), self.design.manifest.variants
        for key, section in (("data", "data"), ("perturbation", "perturbations")):
            names = dict(zip((v.name for v in stored[section]), self.design.names(section)))
            if key in example:
                example[key] = names.get(example[key], example[key])
        return example

    def _of_files(self) -> Iterator[Drawing]:
        score = self.tables.score
        for test in self.summaries.of_score("rank_tests").to_dict("records"):
            board = self._frame("leaderboard").dropna(subset="mean_rank")
            board = board.sort_values("mean_rank", kind="stable")
            differ = test["p_value"] <= 1 - LEVEL
            caption = (
                f"Mean ranks by {score} over {test['files']:,} files. A black bar joins methods "
                "that cannot be told apart at the 5% level, by Friedman's test "
                f"(p = {test['p_value']:.2g}) and then Nemenyi's critical difference."
            )
            draw = partial(
                critical_difference_figure, board["mean_rank"].to_numpy(),
                self.tables.names(board, "methods"), list(map(color, board["_method"])),
                test["critical_difference"], differ,
            )  # fmt: skip
            yield Drawing("critical_difference", caption, draw)
        files = short_but_distinct(self.tables.file_names(), 20)
        methods = short_but_distinct(self.methods, 14)
        best = (w for w in self.summaries.best_on_files if w in self.winners)
        pictures = [(files[w.data], methods[w.method], self.winners[w]) for w in best]
        for sheet, start in enumerate(range(0, len(pictures), PER_SHEET), start=1):
            part = pictures[start : start + PER_SHEET]
            caption = (
                f"The clusters of each file's winner by {score}, or of the best overall among "
                f"several: {start + 1} to {start + len(part)} of {self.design.is_file.sum():,} "
                f"files. Each has up to {MOST_POINTS:,} objects of the first replicate, in the two "
                "dimensions that show most. Crosses are noise, and colors repeat after "
                f"{len(COLORS)} clusters."
            )
            if start + len(part) == MOST_PICTURES:
                caption += " No more are drawn; `simstudy replay` draws any fit."
            yield Drawing(f"winners_{sheet}", caption, partial(winners_figure, part))

    def _ranking(self, name: str, section: str, measure: str) -> Figure:
        frame = best_first(self._frame(name))
        colors = (
            list(map(color, frame["_method"])) if section == "methods" else ["#444444"] * len(frame)
        )
        # Those that are not ranked must not fit a label either.
        names = short_but_distinct(
            [*self.tables.names(frame, section), *self.design.names(section)]
        )
        return plots.ranking(frame, names[: len(frame)], colors, measure)

    def _method_matrix(
        self, figure: Figure, frame: pd.DataFrame, rows: list[str], shown: list[str]
    ) -> Axes:
        """A heat map of the means by method. `rows` names each one's row; `shown` labels them."""
        table = frame.assign(row=rows).pivot_table("mean", "row", "_method", dropna=False)
        order = self.tables.order("methods")
        values = table.reindex(index=list(dict.fromkeys(rows)), columns=order).to_numpy(float)
        axes, limits = figure.subplots(), (np.nanmin(values), np.nanmax(values))
        columns = [self.methods[position] for position in order]
        mesh = plots.matrix(axes, values, shown, columns, limits, self.tables.smaller_is_better)
        plots.color_bar(axes, mesh, self.tables.score)
        return axes

    def _heat_map(self) -> Figure:
        frame = self._frame("recovery_by_condition")
        frame = frame[self.design.structured[frame["_data"]]]
        variants, names = self.design.variants["data"], self.design.names("perturbations")
        one_entry = frame["data"].nunique() == 1
        data = [
            v.name.removeprefix(f"{v.label} (").removesuffix(")")
            if one_entry and v.name.startswith(f"{v.label} (")
            else v.name
            for v in variants
        ]
        if self.design.is_file.all():
            data = self.tables.file_names()
        frame = frame.sort_values(["_perturbation", "_data"], kind="stable")
        pairs = list(zip(frame["_perturbation"], frame["_data"]))
        rows = [f"{names[p]}: {data[d]}" if len(names) > 1 else data[d] for p, d in pairs]
        distinct = list(dict.fromkeys(rows))
        figure = plots.new_figure(min(0.2 * len(distinct), 10) + 1.5)
        crowded = len(distinct) > MOST_HEAT_MAP_ROWS
        axes = self._method_matrix(figure, frame, rows, [] if crowded else distinct)
        if crowded:
            # Too many rows to name: name the bands, by perturbation or else by data entry.
            bands = [
                names[p] if len(names) > 1 else variants[d].label for p, d in dict.fromkeys(pairs)
            ]
            starts = [i for i, band in enumerate(bands) if i == 0 or band != bands[i - 1]]
            middles = (np.array(starts) + np.array([*starts[1:], len(bands)]) - 1) / 2
            step = -(-len(starts) // MOST_HEAT_MAP_ROWS)
            axes.set_yticks(
                middles[::step], short_but_distinct(bands[i] for i in starts)[::step], fontsize=8
            )
            borders, right = np.array(starts[1:]) - 0.5, len(self.methods) - 0.5
            axes.hlines(borders, -0.5, right, color="white", linewidth=1.5 / step)
            axes.set_ylabel(f"{len(distinct):,} conditions, in the study's order within each band")
        return figure

    def _profiles(self, parts: dict[str, tuple[pd.DataFrame, list[str]]], by_k: bool) -> Figure:
        """A panel per part: lines if the methods are few enough to tell apart, else a heat map."""
        shown = dict(list(parts.items())[:MOST_PANELS])
        if len(self.methods) > MOST_LINES:
            figure = self._profile_matrices(shown)
        else:
            figure = self._profile_lines(shown, list(parts), by_k)
        if len(shown) < len(parts):
            figure.suptitle(f"The first {len(shown)} of {len(parts)} parts", fontsize=9)
        return figure

    def _profile_lines(
        self, parts: dict[str, tuple[pd.DataFrame, list[str]]], titles: list[str], by_k: bool
    ) -> Figure:
        figure, panels = plots.panels(
            len(parts), 2.5 if by_k else 3, 4 if by_k else 3, 0.5, sharey=True
        )
        for axes, (frame, levels) in zip(panels, parts.values()):
            distinct = list(dict.fromkeys(levels))
            if by_k:
                plots.lines(axes, frame, frame["k"].to_numpy())
                axes.axvline(frame["true_k"].iloc[0], color="#999999", linestyle=":", zorder=0)
                axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
                axes.set_xlabel("k")
            else:
                plots.lines(axes, frame, np.array(list(map(distinct.index, levels))), 0.025)
                slanted = sum(map(cell_len, distinct)) > 24
                style: dict[str, Any] = {"rotation": 35, "ha": "right"} if slanted else {}
                step = -(-len(distinct) // 14)
                axes.set_xticks(
                    range(0, len(distinct), step), short_but_distinct(distinct, 26)[::step], **style
                )
        plots.set_titles(panels, titles)
        panels[0].set_ylabel(plots.upright(self.tables.score, 1.7))
        plots.method_legend(figure, self.methods)
        return figure

    def _profile_matrices(self, parts: dict[str, tuple[pd.DataFrame, list[str]]]) -> Figure:
        frame = pd.concat([part for part, _ in parts.values()])
        rows = [f"{title}: {level}" for title, (_, levels) in parts.items() for level in levels]
        distinct = list(dict.fromkeys(rows))
        step = -(-len(distinct) // 80)
        shown = [row * (i % step == 0) for i, row in enumerate(short_but_distinct(distinct, 59))]
        figure = plots.new_figure(0.17 * len(distinct) / step + 1.6)
        axes = self._method_matrix(figure, frame, rows, shown)
        ends = np.cumsum([len(set(levels)) for _, levels in parts.values()])[:-1]
        axes.hlines(ends - 0.5, -0.5, len(self.methods) - 0.5, color="white", linewidth=3)
        return figure

    def _series(self) -> dict[str, tuple[pd.DataFrame, list[str]]]:
        """Several entries that each vary one factor, whose trends would be lost in their mean."""
        variants, frame = self.design.variants["data"], self._frame("recovery_by_condition")
        is_simple = all(len(v.levels) == 1 for v in variants) and self.design.structured.all()
        is_simple = is_simple and not self.design.is_file.any()
        if not is_simple or frame["data"].nunique() < 2 or frame["_perturbation"].any():
            return {}
        frame = frame.rename(columns={"_lower": "lower", "_upper": "upper"})
        series, shown = {}, self.design.vocabulary.shown
        for label, part in frame.groupby("data", sort=False):
            pairs = [next(iter(variants[d].levels.items())) for d in part["_data"]]
            series[f"{label}, by {shown(pairs[0][0])}"] = (
                part,
                [show(shown(v, key)) for key, v in pairs],
            )
        return series

    def _by_factor(self) -> Figure:
        parts = {}
        if len(self.design.variants["perturbations"]) > 1:
            frame = self._frame("leaderboard_by_perturbation")
            parts["perturbation"] = frame, self.tables.names(frame, "perturbations")
        if len(frame := self._frame("leaderboard_by_factor")):
            for name, part in frame.groupby("factor", sort=False):
                parts[self.design.vocabulary.shown(name)] = part, list(part["level"])
        return self._profiles(parts, by_k=False)

    def _by_k(self) -> Figure:
        groups = self._frame("recovery_by_k").groupby("true_k")
        parts = {f"true k = {k}": (part, [f"k = {k}" for k in part["k"]]) for k, part in groups}
        return self._profiles(parts, by_k=True)

    def _choice_errors(self) -> Figure:
        table = self._frame("choice_errors").pivot_table("mean", "_criterion", "error")
        order = [position for position in self.tables.order("criteria") if position in table.index]
        names = [self.design.names("criteria")[position] for position in order]
        figure = plots.new_figure(0.22 * len(order) + 0.7, 0.8 * plots.WIDTH)
        values = table.reindex(index=order, columns=ERRORS).to_numpy(float)
        plots.matrix(
            figure.subplots(), values, names, ["≤ −3", "−2", "−1", "0", "+1", "+2", "≥ +3"], (0, 1)
        )
        return figure
