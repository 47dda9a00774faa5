"""The summaries as tables for reading."""

import re
from collections.abc import Iterator
from dataclasses import replace

from simstudy.core.sharing import shared
from simstudy.inference.summaries import Summaries
from simstudy.report.cells import crossed, number
from simstudy.report.criterion_tables import criterion_tables
from simstudy.report.failures import describe_failures, format_cell
from simstudy.report.formats import Table
from simstudy.report.layout import Layout, join_sentences
from simstudy.report.method_tables import method_tables
from simstudy.report.questions.answers import answers
from simstudy.report.requested import requested_table
from simstudy.study.vocabulary import ALPHA


class Tables(Layout):
    def all(self) -> dict[str, Table]:
        asked = [table for each in answers(self.summaries) for table in each.tables()]
        tables = [
            *method_tables(self),
            *criterion_tables(self),
            *self.by_factor("methods"),
            *self.by_factor("criteria"),
            *self._others(),
        ]
        return {t.name: t for t in [*asked, *map(self._qualified, tables)] if len(t.cells)}

    def requested(self) -> dict[str, Table]:
        """Those that the study lists."""
        parts = self.summaries.slices
        return {
            name: requested_table(name, self.design, request, parts["tables", name])
            for name, request in self.design.manifest.report.tables.items()
            if ("tables", name) in parts
        }

    def _qualified(self, table: Table) -> Table:
        has_errors = table.name not in ("by_file", "chosen_k", "effects", "timings")
        notes = [self.design.over_ranges, self.design.about_real_data * has_errors]
        return replace(table, caption=" ".join([table.caption, *filter(None, notes)]))

    def by_factor(self, section: str) -> Iterator[Table]:
        stem = "leaderboard" if section == "methods" else "criteria"
        frame = self.summaries.of_score(f"{stem}_by_factor")
        taken = {"method", "perturbation", "recovery", "nearest"}
        for factor, part in frame.groupby("factor", sort=False) if len(frame) else ():
            word = re.sub(r"\W+", "_", factor).strip("_")[:60] or "factor"
            while word.casefold() in taken:
                word += "_factor"
            taken.add(word.casefold())
            shown = self.design.vocabulary.shown(factor)
            columns = [
                level if factor == "data" else f"{shown} = {level}" for level in part["level"]
            ]
            title = f"{self.merit} by {shown}: {self.score}{self.direction}"
            title = title if section == "methods" else f"Hit rate by {shown}"
            note = self.describe_omissions(f"{stem}_by_factor", factor)
            yield self.ranked_within(f"{stem}_by_{word}", title, part, section, columns, note)

    def _others(self) -> Iterator[Table]:
        if self.has("rejections"):
            frame = self.summaries.of_score("rejections")
            frame = frame[frame["alpha"] == ALPHA]
            keys = {"data": self.names(frame, "data")}
            if self.several("perturbations"):
                keys["perturbation"] = self.names(frame, "perturbations")
            rates = [
                f"{format_cell(row)} {row['measures'] * bool(row['n'])}".strip()
                for row in frame.to_dict("records")
            ]
            caption = (
                "Share of data sets (standard error). It is the test's size where the true "
                "clusters are no more than the modes allowed, and otherwise its power. Clusters "
                "that overlap enough can have just one mode."
            )
            caption = join_sentences(caption, describe_failures(frame))
            cells = crossed(keys, self.names(frame, "tests"), rates)
            yield Table("rejections", "Rejections at the 5% level", caption, cells, len(keys))
        if self.has("effects"):
            frame = self.summaries.of_score("effects")
            numbers = frame[["eta_squared", "range"]].map(number)
            cells = frame[["data", "effect"]].join(numbers)
            cells = cells.rename(columns={"eta_squared": "share of variance"})
            caption = (
                "Eta squared, of the variance over single fits. The range is the spread of the "
                "effect's levels, in units of the score."
            )
            caption = join_sentences(caption, self.describe_ranking("methods"))
            yield Table("effects", f"Which factors matter for {self.score}", caption, cells, 2)
        if not (frame := self.summaries.timings).empty:
            milliseconds = frame.assign(mean=frame["mean"] * 1000, mcse=frame["mcse"] * 1000)
            cells = self.wide(milliseconds, "methods", ["CPU ms per fit"] * len(frame))
            caption = (
                "What each method would take alone for all k, with its distances and without the "
                "criteria. Times depend on the machine, and are not part of what is reproduced."
            )
            caption = join_sentences(caption, describe_failures(frame))
            yield Table("timings", "Time per fit", caption, cells)


@shared
def usual_tables(summaries: Summaries) -> dict[str, Table]:
    """Made once for the terminal and the report."""
    return Tables(summaries).all()
