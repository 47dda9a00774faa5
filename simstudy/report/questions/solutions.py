"""The answers of `solve`, as sentences and tables."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from simstudy.core.wording import counted
from simstudy.inference.solving import crossing
from simstudy.inference.summaries import Summaries
from simstudy.report.cells import NOTHING, number
from simstudy.report.failures import describe_rule
from simstudy.report.formats import Table
from simstudy.report.requested import value_name
from simstudy.store.parquet import position_column
from simstudy.study.sections import SECTIONS
from simstudy.study.vocabulary import ALPHA, VARIES_OVER

MOST_SENTENCES = 12
DOUBTED = "†"
WIDE = 0.2
STATUSES = {
    crossing.FOUND: "found",
    crossing.NEVER: "never reached",
    crossing.THROUGHOUT: "met throughout",
    crossing.SEVERAL: "crossed more than once",
    crossing.UNCLEAR: "unclear",
    crossing.NO_RESULTS: "no results",
}

Row = dict[Any, Any]


class Solutions:
    def __init__(self, summaries: Summaries) -> None:
        self.summaries, self.design = summaries, summaries.design
        manifest = self.design.manifest
        assert manifest.target is not None
        self.target, self.along = manifest.target, manifest.ranges[0]
        self.parameter = str(self.design.vocabulary.shown(self.along.column))
        scores = [v.name for v in self.design.variants["scores"] if v.id == self.target.score]
        self.value = value_name(self.target.kind, scores)
        over = VARIES_OVER[self.target.kind]
        self.rows: list[Row] = summaries.get("solutions").to_dict("records")
        self.competing = [s for s in ("methods", "criteria", "tests") if s in over]
        self.crossed = [s for s in ("data", "perturbations") if self.design.variants[s][1:]]

    @property
    def goal(self) -> str:
        mean = "" if self.target.is_rate else "mean "
        at_level = f" at the {ALPHA:.0%} level" * ("tests" in self.competing)
        side = "at least" if self.target.larger_is_better else "at most"
        return f"a {mean}{self.value}{at_level} of {side} {self.target.level:g}"

    def name(self, row: Row, section: str) -> str:
        return self.design.names(section)[row[position_column(section)]]

    def who(self, row: Row) -> str:
        return " on ".join(self.name(row, section) for section in reversed(self.competing))

    def where(self, row: Row) -> str:
        words = {"data": "for", "perturbations": "under"}
        return " ".join(f"{words[section]} {self.name(row, section)}" for section in self.crossed)

    def figures(self, row: Row) -> tuple[str, str, str]:
        """The value and its interval, with two digits of the interval's width."""
        numbers = row["value"], row["lower"], row["upper"]
        if self.along.is_whole:
            value, lower, upper = map(self.along.text, numbers)
        else:
            # A step at an end of the range can be cut to a single value.
            width = row["upper"] - row["lower"] or self.along.high - self.along.low
            digits = max(0, 1 - math.floor(math.log10(width)))
            value, lower, upper = (f"{each:z,.{digits}f}" for each in numbers)
        return value, lower, upper

    def _verdict(self, row: Row) -> str:
        status, whole = row["status"], f"{self.parameter} from {self.along.extent}"
        if status == crossing.FOUND:
            value, lower, upper = self.figures(row)
            side = "or more" if row["met"] == "above" else "or less"
            return (
                f"has {self.goal} with {self.parameter} = {value} {side} (95% interval {lower} to "
                f"{upper})"
            )
        return {
            crossing.NEVER: f"never reaches {self.goal} with {whole}",
            crossing.THROUGHOUT: f"has {self.goal} throughout, with {whole}",
            crossing.SEVERAL: f"has {self.goal} in only parts of the range",
            crossing.UNCLEAR: f"has no clear {self.parameter} that gives {self.goal}",
            crossing.NO_RESULTS: f"has no {self.value} to solve for",
        }[status]

    def sentences(self) -> Iterator[str]:
        for row in self.rows[:MOST_SENTENCES]:
            where = self.where(row)
            opening = f"{where[0].upper()}{where[1:]}, " if where else ""
            note = row["note"] and f" Its curve {row['note']}."
            yield f"{opening}{self.who(row)} {self._verdict(row)}.{note}"
        if rest := self.rows[MOST_SENTENCES:]:
            yield f"The table of solutions has the other {counted(len(rest), 'answer')}."

    def cautions(self) -> Iterator[str]:
        if unclear := sum(row["status"] == crossing.UNCLEAR for row in self.rows):
            verb = "is" if unclear == 1 else "are"
            yield (
                f"{counted(unclear, 'answer')} {verb} unclear, since a curve is not surely on "
                "both sides of the target, nor surely on one. Raise `replicates`, or widen the "
                "range."
            )
        ends = ([r["lower"], r["upper"]] for r in self.rows if r["status"] == crossing.FOUND)
        if wide := sum(np.ptp(self.along.positions(pair)) > WIDE for pair in ends):
            yield (
                f"In {counted(int(wide), 'answer')} the interval takes over {WIDE:.0%} of the "
                "range, so the value says little. Raise `replicates`."
            )
        if note := self._describe_failures():
            yield note

    def _describe_failures(self) -> str:
        if not any(row["failed"] for row in self.rows):
            return ""
        score_ids = self.design.manifest.ids()["scores"]
        index = score_ids.index(self.target.score) if self.target.score else 0
        rule = describe_rule(self.design.failures.get_rule(self.target.kind, index))
        if "tests" in self.competing:
            rule = "counts as no rejection"
        return f"In the curves a failure {rule}. A data set that could not be made is left out."

    def _stubs(self, rows: list[Row]) -> dict[str, list[str]]:
        sections = [*self.crossed, *self.competing]
        return {SECTIONS[s].noun: [self.name(row, s) for row in rows] for s in sections}

    def _answers(self) -> Table:
        def cells(row: Row) -> list[str]:
            if row["status"] != crossing.FOUND:
                return [STATUSES[row["status"]], NOTHING]
            value, lower, upper = self.figures(row)
            side, mark = "more" if row["met"] == "above" else "less", DOUBTED * bool(row["note"])
            return [f"{value} or {side}{mark}", f"{lower} to {upper}"]

        stubs = self._stubs(self.rows)
        headings = ["answer", "95% interval", "data sets", "failed"]
        lines = [[*cells(row), f"{row['n']:,}", f"{row['failed']:,}"] for row in self.rows]
        frame = pd.DataFrame(stubs).join(pd.DataFrame(lines, columns=headings))
        has_doubts = any(row["note"] and row["status"] == crossing.FOUND for row in self.rows)
        doubts = f" {DOUBTED} has a reservation, in summary/solutions.csv." * has_doubts
        caption = (
            f"Searched with {self.parameter} from {self.along.extent}. Each interval holds on its "
            f"own, and not for all rows at once.{doubts} {self.design.about_real_data}"
        )
        caption = f"{caption.strip()} {self._describe_failures()}"
        title = f"The {self.parameter} that gives {self.goal}"
        return Table("solutions", title, caption.strip(), frame, len(stubs))

    def _curves(self) -> Table:
        rows = self.summaries.get("solution_curves").to_dict("records")
        stubs = self._stubs(rows) | {"at": [self.along.text(row["value"]) for row in rows]}
        cells = stubs | {
            "mean": [number(row["mean"]) for row in rows],
            "95% interval": [
                NOTHING if pd.isna(r["lower"]) else f"{number(r['lower'])} to {number(r['upper'])}"
                for r in rows
            ],
            "data sets": [f"{row['n']:,}" for row in rows],
        }
        caption = "The search chose these values by their results, so do not average over them."
        if note := self._describe_failures():
            caption += f" Failures: {sum(row['failed'] for row in self.rows):,}. {note}"
        title = f"The {self.value} at each {self.parameter} that was tried"
        return Table("solution_curves", title, caption, pd.DataFrame(cells), len(stubs))

    def tables(self) -> list[Table]:
        return [self._answers(), self._curves()]

    def methods_text(self) -> str:
        return (
            f"We sought the value of {self.along.in_words} at which there is {self.goal}. After a "
            f"survey of {len(crossing.surveyed(self.along))} evenly spaced values, each round of "
            "independent data sets was placed near the estimated crossings. A crossing is reported "
            "only where the curve was shown to lie on both sides of the target. Its 95% interval "
            "inverts a local quadratic fit (Fieller's method, widened to allow for the adaptive "
            "design) or, where the curve may move in steps or no such fit holds, spans the nearest "
            "values shown to lie on either side."
        )
