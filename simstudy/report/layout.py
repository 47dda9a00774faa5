"""The shapes of table that methods and criteria share, and the words for what they show."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from simstudy.core.wording import listed
from simstudy.inference.summaries import BOARDS, Summaries
from simstudy.report.cells import IN_CELLS, NOTHING, crossed, estimate, figure_of, number, star_note
from simstudy.report.failures import describe_failures, format_cell, summarize_failures
from simstudy.report.formats import Table
from simstudy.store.parquet import position_column
from simstudy.study.sections import SECTIONS

RECORD = "wins–ties–losses"
MOST_IN_ALL_PAIRS = 100


def join_sentences(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def best_first(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.sort_values("rank", kind="stable")


def where_cut(summaries: Summaries, k: str = "k") -> str:
    """Which partitions the first score judges. Empty if it judges no cuts."""
    true, best = f"the true {k}", f"each method's best {k} in range"
    if summaries.is_at_true_k and summaries.is_at_best_k:
        return f"{true} or, without labels, {best}"
    return true if summaries.is_at_true_k else best * summaries.is_at_best_k


def _record(row: Any) -> str:
    return NOTHING if pd.isna(row["wins"]) else f"{row['wins']}–{row['ties']}–{row['losses']}"


def not_told_k(summaries: Summaries) -> str:
    if (recovery := summaries.get("recovery")).empty:
        return ""
    told = recovery[(recovery["solution"] == "at_k") & (recovery["n"] > 0)]["_score"]
    own = recovery[(recovery["solution"] == "own") & recovery["_score"].isin(told)]
    names = listed([summaries.design.names("methods")[i] for i in own["_method"].unique()])
    return names and f"Scored at their own choice of k, while others are told the true k: {names}."


class Layout:
    """Tables that show one score show the study's first."""

    def __init__(self, summaries: Summaries) -> None:
        self.summaries, self.design = summaries, summaries.design
        self.order = summaries.order
        shown = self.design.variants["scores"][summaries.first_score :][:1]
        self.score = "".join(variant.name for variant in shown)
        self.smaller_is_better = any(not variant.larger_is_better for variant in shown)
        self.merit = (
            "Recovery" if all(variant.needs_truth for variant in shown) else "Internal index"
        )
        self.direction = " (smaller is better)" * self.smaller_is_better
        self.where = f" at {cut}" if (cut := where_cut(summaries)) else ""

    def names(self, frame: pd.DataFrame, section: str) -> list[str]:
        names = self.design.names(section)
        return [names[position] for position in frame[position_column(section)]]

    def ranking(self, name: str, section: str, measure: str, title: str, note: str = "") -> Table:
        frame = best_first(self.summaries.of_score(name))
        rows = frame.to_dict("records")
        cells = {
            "rank": [NOTHING if pd.isna(row["rank"]) else str(row["rank"]) for row in rows],
            SECTIONS[section].noun: self.names(frame, section),
            measure: list(map(format_cell, rows)),
            "95% interval": [
                NOTHING
                if pd.isna(r["lower"])
                else f"{figure_of(r, 'lower')} to {figure_of(r, 'upper')}"
                for r in rows
            ],
            "n": [f"{row['n']:,}" for row in rows],
            "failed": [f"{row['failed']:,}" for row in rows],
        }
        if "mean_rank" in frame:
            cells["mean rank"] = [number(row["mean_rank"], 2) for row in rows]
            cells[RECORD] = list(map(_record, rows))
            note += (
                " Ranks are within each file. A win is a file on which the method alone is best, "
                "and a tie one on which it shares the first place."
            )
        caption = join_sentences(note, self.key(frame), self.describe_omissions(name))
        return Table(name, title, caption, pd.DataFrame(cells), 2)

    def describe_omissions(self, summary_name: str, factor: str = "") -> str:
        """Return the sentences that name what a ranking omits, for one `factor` if it has any."""
        omissions = self.summaries.omissions.get((summary_name, factor), ())
        return join_sentences(*(omission.sentence for omission in omissions))

    def describe_ranking(self, section: str) -> str:
        """Return the failures and omissions of the overall ranking, for tables derived from it."""
        if (board := self.summaries.of_score(BOARDS[section])).empty:
            return ""
        failures = summarize_failures(board, self.names(board, section))
        return join_sentences(failures, self.describe_omissions(BOARDS[section]))

    def wide(
        self, frame: pd.DataFrame, section: str, columns: Sequence[str], stubs: Sequence[str] = (),
        cell: Callable[[Any], str] = format_cell,
    ) -> pd.DataFrame:  # fmt: skip
        """A row per method or criterion, within each of `stubs` if given, and a column per name."""
        groups = list(stubs) or [""] * len(frame)
        keys = {"": groups, SECTIONS[section].noun: self.names(frame, section)}
        cells = crossed(keys, columns, list(map(cell, frame.to_dict("records"))))
        best = pd.Index([self.design.names(section)[p] for p in self.order(section)])
        order = np.lexsort([best.get_indexer(cells.iloc[:, 1]), pd.factorize(cells.iloc[:, 0])[0]])
        return cells.iloc[order, 0 if stubs else 1 :].reset_index(drop=True)

    def key(self, frame: pd.DataFrame, *rankings: Sequence[Any]) -> str:
        """What cells mean. Rows that agree in all the `rankings` were ranked together."""
        if "rank" in frame:
            merits = -frame["rank"]
        else:
            merits = frame["mean"] * self.design.directions[frame["_score"]]
        keys = list(map(str, zip(*rankings))) or [""] * len(frame)
        return join_sentences(IN_CELLS, star_note(frame, merits, keys), describe_failures(frame))

    def ranked_within(
        self,
        name: str,
        title: str,
        frame: pd.DataFrame,
        section: str,
        columns: Sequence[str],
        note: str,
    ) -> Table:
        caption = join_sentences(self.key(frame, columns), note)
        return Table(name, title, caption, self.wide(frame, section, columns))

    def has(self, name: str) -> bool:
        return name in self.summaries.frames

    def several(self, section: str) -> bool:
        return len(self.design.variants[section]) > 1

    def conditions(self, frame: pd.DataFrame) -> list[str]:
        """Each row's data entry and perturbation, as far as either is needed."""
        data = frame["data"] if frame["data"].nunique() > 1 else [None] * len(frame)
        pairs = zip(data, self.names(frame, "perturbations"))
        return [
            p if d is None else f"{d}, {p}" if self.several("perturbations") else d
            for d, p in pairs
        ]

    def file_names(self) -> list[str]:
        """For each data variant: its file's name, if that is enough to tell it from the others."""
        variants = self.design.variants["data"]
        uses = Counter(variant.file for variant in variants)
        return [v.file if v.file and uses[v.file] == 1 else v.name for v in variants]

    def differences(self, name: str, section: str, measure: str) -> Iterator[Table]:
        if self.has(name):
            noun, names = SECTIONS[section].noun, self.design.names(section)
            order = [names[p] for p in self.order(section)]
            pair = [f"first_{noun}", f"second_{noun}"]
            frame = self.summaries.of_score(name)
            if is_long := len(order) > MOST_IN_ALL_PAIRS:
                frame = frame[(frame[pair] == order[0]).any(axis=1)]
            frame = frame.sort_values(pair, key=lambda column: column.map(order.index))
            cells = pd.DataFrame(
                {
                    noun: row[pair[0]],
                    "compared with": row[pair[1]],
                    "difference": estimate({"mean": row["difference"], "mcse": row["mcse"]}),
                    "interval": NOTHING
                    if pd.isna(row["lower"])
                    else f"{number(row['lower'])} to {number(row['upper'])}",
                    "distinct": "yes" if row["distinct"] else "no",
                    **({RECORD: _record(row)} if "wins" in row else {}),
                }
                for row in frame.to_dict("records")
            )
            caption = "On the same data sets. The intervals hold together at 95%."
            caption += " Wins, ties and losses count files." * ("wins" in frame)
            caption += f" Only the pairs with the best; summary/{name}.csv has all." * is_long
            caption = join_sentences(caption, self.describe_ranking(section))
            yield Table(name, f"Paired differences in {measure}", caption, cells, 2)
