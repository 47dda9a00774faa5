"""The tables that compare criteria."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from simstudy.inference.estimators import EDGES
from simstudy.report.failures import append_tag, describe_failures, format_cell, format_failures
from simstudy.report.formats import Table
from simstudy.report.layout import Layout, join_sentences
from simstudy.study.sections import SECTIONS


def criterion_tables(layout: Layout) -> Iterator[Table]:
    if layout.has("criteria_leaderboard"):
        title = "Hit rate by criterion"
        note = "The share of fits in which the true k was chosen."
        yield layout.ranking("criteria_leaderboard", "criteria", "hit rate", title, note)
        for section in filter(layout.several, ("methods", "perturbations")):
            noun = SECTIONS[section].noun
            frame = layout.summaries.of_score(f"criteria_by_{noun}")
            name, columns = f"criteria_by_{noun}", layout.names(frame, section)
            title, note = f"Hit rate by {noun}", layout.describe_omissions(name)
            yield layout.ranked_within(name, title, frame, "criteria", columns, note)
        frame, shares = (
            layout.summaries.of_score("choice_errors"),
            "Share of choices (standard error).",
        )
        cells = layout.wide(frame, "criteria", list(frame["error"]))
        caption = join_sentences(shares, describe_failures(frame))
        yield Table("choice_errors", "Chosen k minus true k", caption, cells)
        frame, ks = layout.summaries.of_score("edge_choices"), layout.design.manifest.ks
        ends = dict(zip(EDGES, (f"k.min = {ks[0]}", f"k.max = {ks[-1]}")))
        cells = layout.wide(frame, "criteria", [ends[edge] for edge in frame["edge"]])
        caption = join_sentences(
            shares, "A rule that never stops is counted at k.max.", describe_failures(frame)
        )
        yield Table("edge_choices", "Choices at the edge of the range", caption, cells)
        yield from layout.differences("criteria_differences", "criteria", "hit rate")
    if layout.has("criteria_by_recovery"):
        title = f"Recovery at the chosen k{layout.direction}"
        yield layout.ranking("criteria_by_recovery", "criteria", layout.score, title)
    if layout.has("criteria_by_nearest"):
        title = "Choices of the partition nearest the truth"
        note = (
            f"The share of fits in which no k in the range has a better {layout.score} than the "
            "chosen one, whether or not that is the true k (Arbelaitz et al. 2013)."
        )
        yield layout.ranking("criteria_by_nearest", "criteria", "share", title, note)
    if layout.has("false_discoveries"):
        title = "False discoveries on data without clusters"
        note = "A criterion that cannot answer k = 1 is always wrong here."
        yield layout.ranking("false_discoveries", "criteria", "share with k > 1", title, note)
    if layout.has("chosen_k"):
        frame = layout.summaries.of_score("chosen_k")
        fits = list(map(", ".join, zip(layout.conditions(frame), layout.names(frame, "methods"))))
        frame = frame.assign(fit=fits).sort_values("mean", ascending=False, kind="stable")
        modal = frame.drop_duplicates(["fit", "_criterion"]).sort_index()
        cells = layout.wide(modal, "criteria", list(modal["fit"]), cell=_modal_choice).set_index(
            "criterion"
        )
        cells = cells.T.rename_axis("fit").reset_index()
        caption = "The commonest choice, with its share of the replicates if they disagree."
        caption = join_sentences(caption, describe_failures(frame))
        yield Table("chosen_k", "Chosen k on data without labels", caption, cells)


def _modal_choice(row: Any) -> str:
    if np.isnan(row["mean"]):
        return format_cell(row)
    text = str(row["k"]) if row["mean"] == 1 else f"{row['k']} ({row['mean']:.0%})"
    return append_tag(text, format_failures(row))
