"""The tables that a user asks for, and the words that say what any such slice holds."""

from typing import Any

import pandas as pd

from simstudy.core.wording import listed
from simstudy.inference.design import Design
from simstudy.inference.slices import Slice
from simstudy.report.cells import MEANS, NOTHING, crossed, star_note
from simstudy.report.failures import describe_failures, format_cell
from simstudy.report.formats import BEST, Table
from simstudy.store.manifest import VariantRecord
from simstudy.study.model import show
from simstudy.study.presentation import TableRequest
from simstudy.study.sections import SECTIONS
from simstudy.study.vocabulary import ALPHAS, AT_CHOICE, SCORE, Axis

UNEVEN = "†"
_VALUES = {
    "hit_rate": "hit rate",
    "nearest_rate": "nearest rate",
    "false_discovery_rate": "false discovery rate",
    "rejection_rate": "rejection rate",
    "time": "CPU ms per fit",
}


def cut_note(design: Design, scores: list[VariantRecord]) -> str:
    is_cut = design.true_k.any() and any(score.depends_on_k for score in scores)
    return "At the true k, where a method can be given one." * bool(is_cut)


def value_name(kind: str, scores: list[str]) -> str:
    if kind in _VALUES:
        return _VALUES[kind]
    name = scores[0] if len(scores) == 1 else "score"
    return name + " at the chosen k" * (kind == AT_CHOICE)


class Wording:
    def __init__(self, design: Design, part: Slice) -> None:
        self.design, self.part, self.query = design, part, part.query
        self.axes = {axis.name: axis for axis in part.query.axes}
        chosen = self.query.chosen.get("scores", ())
        self.scores = [score for score, counts in zip(design.variants["scores"], chosen) if counts]
        self.frame = part.frame.assign(
            _failure_rule=part.failure_rules, _omitted=part.omitted_counts
        )
        if self.query.kind == "time":
            self.frame[["mean", "mcse", "lower", "upper"]] *= 1000

    def meant(self, words: tuple[str, ...]) -> list[Axis]:
        return [self.axes[name] for word in words for name in self.query.names[word]]

    @property
    def implied(self) -> list[Axis]:
        """Those that were not asked for, but cannot be averaged over."""
        asked = {name for names in self.query.names.values() for name in names}
        return [axis for axis in self.query.axes if axis.name not in asked]

    def heading(self, axis: Axis) -> str:
        return self.design.vocabulary.heading(axis)

    def levels(self, axis: Axis) -> list[str]:
        return [
            NOTHING if pd.isna(level) else show(level) for level in self.frame[axis.name].tolist()
        ]

    def labels(self, axes: list[Axis]) -> list[str]:
        """Each row's levels, with the names of their factors."""

        def label(axis: Axis, level: str) -> str:
            is_name = axis.section in SECTIONS and axis.name == SECTIONS[axis.section].noun
            return level if is_name else f"{self.heading(axis)} = {level}"

        parts = [[label(a, v) * (v != NOTHING) for v in self.levels(a)] for a in axes]
        return [", ".join(filter(None, own)) for own in zip(*parts)] or [""] * len(self.frame)

    @property
    def value(self) -> str:
        return value_name(self.query.kind, [score.name for score in self.scores])

    def title(self, given: str) -> str:
        by = listed([self.heading(axis) for axis in self.query.axes if axis.name != "score"], None)
        mean = "Each mean" if self.scores[1:] else "Mean"
        value = f"{mean} {self.value}" if self.scores else self.value[0].upper() + self.value[1:]
        return given or value + f" by {by}" * bool(by)

    @property
    def imbalance(self) -> str:
        over = listed(list(map(self.heading, self.part.averaged)), None)
        text = (
            f"lacks some of the combinations of {over} that other means have, and so is not "
            "comparable with them. Narrow the choice with `where`."
        )
        return text * (not self.frame["balanced"].all())

    def notes(self) -> list[str]:
        """All that a reader needs in order to know what was averaged."""
        design, part, query, frame = self.design, self.part, self.query, self.frame
        notes = [f"Only for {'; '.join(query.filters)}."] if query.filters else []
        if part.averaged:
            notes.append(f"Averaged over {listed(list(map(self.heading, part.averaged)), None)}.")
        if query.kind == SCORE and "k" not in query.chosen:
            notes += [cut_note(design, self.scores)]
        if "alpha" in query.chosen and "alpha" not in self.axes:
            notes.append(f"At the {ALPHAS[query.chosen['alpha'].argmax()]:.0%} level.")
        if smaller := [score.name for score in self.scores if not score.larger_is_better]:
            notes.append(f"Smaller is better for {listed(smaller)}.")
        notes += part.omissions
        notes.append(describe_failures(frame))
        if part.is_ranked and frame["not_applicable"].any():
            notes.append(
                "Fits are left out wherever one of those compared or averaged does not apply, "
                "unless that one applies so seldom that it is left out itself (n/a)."
            )
        return list(filter(None, [*notes, design.about_real_data, design.manifest.partial_note]))


def _marks(words: Wording) -> list[str]:
    part = words.part
    marks = [f"{UNEVEN} {words.imbalance}"] * bool(words.imbalance)
    if not part.compared:
        return marks
    others = [axis for axis in part.query.axes if axis not in part.compared]
    within = f" for the same {listed(list(map(words.heading, others)), None)}" * bool(others)
    noun = SECTIONS[part.compared[0].section].noun
    return [
        f"{BEST} cannot be told from the best {noun}{within} (95% simultaneous paired intervals).",
        star_note(words.frame, -words.frame["rank"], words.labels(others)),
        *marks,
    ]


def requested_table(name: str, design: Design, request: TableRequest, part: Slice) -> Table:
    words = Wording(design, part)
    rows, columns = words.meant(request.rows), words.meant(request.columns)
    (rows if columns else columns).extend(words.implied)
    stubs: dict[str, Any] = {words.heading(axis): words.levels(axis) for axis in rows}
    headings = words.labels(columns) if columns else [words.value] * len(words.frame)
    cells = [UNEVEN * (not r["balanced"]) + format_cell(r) for r in words.frame.to_dict("records")]
    table = crossed(stubs, headings, cells)
    # A level that the first rows lack must still take its place among the columns.
    order = dict.fromkeys(headings[row] for row in part.order(columns))
    caption = " ".join(filter(None, [MEANS, *_marks(words), *words.notes()]))
    places = [
        *range(len(stubs)),
        *(len(stubs) + [*dict.fromkeys(headings)].index(h) for h in order),
    ]
    return Table(name, words.title(request.title), caption, table.iloc[:, places], len(stubs))
