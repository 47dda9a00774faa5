"""The regions of `explore`, as sentences and tables."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from simstudy.core.wording import listed
from simstudy.inference.exploring.rules import FEWEST_POINTS
from simstudy.inference.summaries import Summaries
from simstudy.report.cells import NOTHING, number
from simstudy.report.formats import Table
from simstudy.report.layout import Layout, join_sentences

MOST_LEADS, MOST_METHODS = 8, 8
FEW_REPLICATES = 10 * FEWEST_POINTS
FRESH = "The rules were found on the even replicates, and these numbers are from the odd ones."

Row = dict[Any, Any]


def _span(row: Row, digits: int = 3) -> str:
    if pd.isna(row["lower"]):
        return NOTHING
    return f"{number(row['lower'], digits)} to {number(row['upper'], digits)}"


def _estimate(row: Row, column: str) -> str:
    """With two decimals, unless those would hide it."""
    is_fine = row["upper"] - row["lower"] < 0.02 or 0 < row["lower"] < 0.005
    digits = 3 if is_fine else 2
    return f"{number(row[column], digits)} ({_span(row, digits)})"


class Regions:
    def __init__(self, summaries: Summaries) -> None:
        self.summaries, self.design = summaries, summaries.design
        score = self.design.variants["scores"][summaries.first_score]
        self.score, self.larger_is_better = score.name, score.larger_is_better
        self.methods = self.design.names("methods")
        self.regions: list[Row] = summaries.get("regions").to_dict("records")
        self.leads: list[Row] = summaries.get("region_differences").to_dict("records")

    def _as_lead(self, row: Row) -> Row:
        if self.larger_is_better:
            return row
        return row | {
            "difference": -row["difference"],
            "lower": -row["upper"],
            "upper": -row["lower"],
        }

    def _lead_sentences(self) -> Iterator[str]:
        """Each method's widest lead and widest lag, lest one poor method take them all."""
        leads = [self._as_lead(row) for row in self.leads if row["confirmed"]]
        leads.sort(key=lambda row: -row["lower"])
        firsts = {
            (side, row[side]): place
            for side in ("_method", "other_method")
            for place, row in reversed(list(enumerate(leads)))
        }
        for row in (leads[place] for place in sorted(set(firsts.values()))[:MOST_LEADS]):
            yield (
                f"{row['_words'][0].upper()}{row['_words'][1:]}, {self.methods[row['_method']]} "
                f"leads {row['other_method']} in {self.score} by {_estimate(row, 'difference')}."
            )
        if not leads and self.methods[1:]:
            yield "No region was found in which one method surely leads another."

    def sentences(self) -> Iterator[str]:
        if not self.regions:
            return
        yield from self._lead_sentences()
        for method in self.summaries.order("methods")[:MOST_METHODS]:
            own = [r for r in self.regions if r["_method"] == method and pd.notna(r["lower"])]
            if own[1:]:
                worst, best = (f"{_estimate(r, 'mean')} {r['_words']}" for r in (own[0], own[-1]))
                yield f"The mean {self.score} of {self.methods[method]} is {worst}, and {best}."

    def cautions(self) -> Iterator[str]:
        yield f"The rankings and plain means hide the regions. {self.design.over_ranges}"
        if self.design.manifest.replicates < FEW_REPLICATES:
            yield f"With fewer than {FEW_REPLICATES} replicates, few regions can be found."
        if self.design.real_data_sets:
            yield "The intervals of regions hold for these real data, and say nothing about others."

    def _table(
        self, name: str, title: str, caption: str, rows: list[Row], stubs: dict[str, str]
    ) -> Table:
        """`stubs` gives the key in the rows for each heading."""
        rows = [row | {"method": self.methods[row["_method"]]} for row in rows]
        column = "difference" if "other_method" in stubs.values() else "mean"
        cells = {heading: [row[key] for row in rows] for heading, key in stubs.items()} | {
            column: [number(row[column]) for row in rows],
            "95% interval": list(map(_span, rows)),
            "n": [f"{row['n']:,}" for row in rows],
        }
        title += " (smaller is better)" * (not self.larger_is_better)
        caption = join_sentences(caption, Layout(self.summaries).describe_ranking("methods"))
        return Table(name, title, caption, pd.DataFrame(cells), len(stubs))

    def tables(self) -> Iterator[Table]:
        title, caption = f"Mean {self.score} by region", f"{FRESH} Each interval holds on its own."
        stubs = {"method": "method", "region": "region"}
        yield self._table("regions", title, caption, self.regions, stubs)
        title = f"Where one method leads another in {self.score}"
        caption = (
            f"{FRESH} Of {len(self.leads):,} leads that were put to the test, these held. The "
            "intervals are paired, and hold for all at once."
        )
        stubs = {"method": "method", "leads": "other_method", "region": "region"}
        confirmed = [row for row in self.leads if row["confirmed"]]
        yield self._table("region_differences", title, caption, confirmed, stubs)
        title, caption = f"Mean {self.score} along each factor", "Over all else, in all replicates."
        stubs = {"factor": "factor", "method": "method", "level": "level"}
        rows = self.summaries.get("effect_curves").to_dict("records")
        yield self._table("effect_curves", title, caption, rows, stubs)

    def methods_text(self) -> str:
        ranges = listed([each.in_words for each in self.design.manifest.ranges], None)
        return (
            f"Each replicate had its own point of a scrambled Sobol design over {ranges}. "
            f"Regression trees on {self.score} and on its paired differences were grown on half of "
            "the replicates, and their regions were estimated on the other half, with simultaneous "
            "(Šidák) 95% intervals for the differences."
        )
