"""The tables that compare methods."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pandas as pd

from simstudy.core.wording import listed
from simstudy.inference.files import best_rows
from simstudy.inference.omissions import ONE_CLUSTER, Omission, name_variants
from simstudy.report.cells import MEANS, NOTHING, estimate, figure_of
from simstudy.report.failures import (
    append_tag,
    count_own_failures,
    describe_failures,
    format_cell,
    format_failures,
)
from simstudy.report.formats import BEST, Table
from simstudy.report.layout import Layout, join_sentences, not_told_k

WORST_SHOWN = 3


def method_tables(layout: Layout) -> Iterator[Table]:
    if not layout.has("leaderboard"):
        return
    board, score = layout.summaries.get("leaderboard"), layout.score
    title = f"{layout.merit}{layout.where}: {score}{layout.direction}"
    yield layout.ranking("leaderboard", "methods", score, title, not_told_k(layout.summaries))
    if layout.several("scores") and not layout.several("methods"):
        yield _scores_by_condition(layout)
    elif layout.several("scores"):
        is_recovery = all(variant.needs_truth for variant in layout.design.variants["scores"])
        title = ("Recovery by each score" if is_recovery else "Each score") + _smaller(layout)
        columns, note = layout.names(board, "scores"), _describe_omissions_by_score(layout)
        yield layout.ranked_within("scores", title, board, "methods", columns, note)
    frame = layout.summaries.of_score("leaderboard_by_perturbation")
    title, columns = (
        f"{layout.merit} by perturbation: {score}",
        layout.names(frame, "perturbations"),
    )
    note = layout.describe_omissions("leaderboard_by_perturbation")
    yield layout.ranked_within(
        "by_perturbation", title + layout.direction, frame, "methods", columns, note
    )
    yield from _worst_conditions(layout)
    if layout.summaries.is_at_true_k and layout.has("recovery_by_cut"):
        yield _make_cut_table(layout)
    yield from layout.differences("differences", "methods", score)
    if layout.has("oracle"):
        yield _oracle(layout)
    if len(layout.summaries.of_score("by_file")):
        yield _by_file(layout)


def _describe_omissions_by_score(layout: Layout) -> str:
    score_names = defaultdict(list)
    for name, omissions in zip(layout.design.names("scores"), layout.summaries.omissions_by_score):
        for omission in omissions:
            score_names[omission.sentence].append(name)
    score_count = len(layout.design.variants["scores"])
    return join_sentences(
        *(
            text
            if len(names) == score_count
            else f"{text.removesuffix('.')} (for {listed(names)})."
            for text, names in score_names.items()
        )
    )


def _describe_omitted_nulls(layout: Layout) -> str:
    indices = [index for index, k in enumerate(layout.design.true_k) if k == 1]
    names = name_variants(layout.design, "data", indices)
    return Omission(names, ONE_CLUSTER).sentence if names else ""


def _format_plain_cell(row: Any) -> str:
    """Return a plain mean, tagged with the count of each kind of data set that it omits."""
    if not (row["n"] and row["not_applicable"]):
        return format_cell(row)
    tags = [format_failures(row), f"{row['not_applicable']:,} n/a"]
    return append_tag(estimate(row), "; ".join(filter(None, tags)))


def _make_cut_table(layout: Layout) -> Table:
    frame = layout.summaries.of_score("recovery_by_cut")
    frame = frame[frame["has_clusters"]]
    # These are plain means, and one that omits failures is never marked best.
    frame = frame.assign(tied_with_best=frame["tied_with_best"] & (count_own_failures(frame) == 0))
    conditions = layout.conditions(frame)
    caption = join_sentences(
        "The best k is chosen knowing the truth, so no criterion can do better.",
        "The means in a row are over the same data sets.",
        layout.key(frame, frame["cut"], conditions),
    )
    if (frame["not_applicable"] * frame["n"]).any():
        caption += " n/a counts the data sets omitted because the method or a cut does not apply."
    caption = join_sentences(caption, _describe_omitted_nulls(layout))
    cells = layout.wide(frame, "methods", list(frame["cut"]), conditions, _format_plain_cell)
    title = f"{layout.merit} by where the cut is made: {layout.score}"
    return Table("by_cut", title, caption, cells, 2)


def _smaller(layout: Layout) -> str:
    names = [v.name for v in layout.design.variants["scores"] if not v.larger_is_better]
    return f" (smaller is better for {listed(names)})" * bool(names)


def _worst_conditions(layout: Layout) -> Iterator[Table]:
    frame = layout.summaries.of_score("recovery_by_condition")
    frame = frame[layout.design.structured[frame["_data"]] & (frame["n"] + frame["failed"] > 0)]
    if len(frame) <= WORST_SHOWN * frame["_method"].nunique():
        return
    frame = frame.sort_values(
        "mean", ascending=not layout.smaller_is_better, na_position="first", kind="stable"
    )
    worst = frame.groupby("_method").head(WORST_SHOWN).assign(tied_with_best=False)
    places = pd.Index(layout.order("methods")).get_indexer(worst["_method"])
    worst, files = worst.iloc[places.argsort(kind="stable")], layout.file_names()
    cells = {"method": layout.names(worst, "methods"), "data": [files[d] for d in worst["_data"]]}
    if layout.several("perturbations"):
        cells["perturbation"] = layout.names(worst, "perturbations")
    means = pd.DataFrame({layout.score: list(map(_format_plain_cell, worst.to_dict("records")))})
    caption = (
        "Mean (standard error) of the fits that succeeded. The worst of many means is partly "
        "bad luck, so each is likely to be a little better on new data."
    )
    caption = join_sentences(caption, describe_failures(worst))
    title = f"Each method's worst conditions by {layout.score}{layout.direction}"
    table = pd.concat([pd.DataFrame(cells), means], axis=1)
    yield Table("worst_conditions", title, caption, table, len(cells))


def _by_file(layout: Layout) -> Table:
    frame, names = layout.summaries.of_score("by_file"), layout.design.names("methods")
    files, order = layout.file_names(), layout.order("methods")
    best = best_rows(frame).groupby("_data")["_method"].agg(set)
    lines = []
    for data, part in frame.groupby("_data"):
        won = [method for method in order if method in best.get(data, ())]
        means = {r["_method"]: _file_mean(r, r["_method"] in won) for r in part.to_dict("records")}
        winner = listed([names[method] for method in won], 3) or NOTHING
        lines.append([files[data], winner, *(means.get(method, NOTHING) for method in order)])
    cells = pd.DataFrame(lines, columns=["file", "winner", *(names[m] for m in order)])
    caption = join_sentences(
        "The mean over replicates and perturbations.",
        f"{BEST} marks the best mean on the file, and is no test.",
        describe_failures(frame),
        layout.describe_omissions("by_file"),
    )
    title = f"Each file's winner by {layout.score}{layout.direction}"
    return Table("by_file", title, caption, cells, 2)


def _oracle(layout: Layout) -> Table:
    frame = layout.summaries.of_score("oracle")
    frame = frame[frame["has_clusters"]]
    cells = pd.DataFrame({"method": frame["method"], "condition": layout.conditions(frame)})
    cells["oracle"] = list(map(_format_plain_cell, frame.to_dict("records")))
    caption = (
        "On each data set, the best of an entry's variants, chosen knowing the truth. No user "
        f"could choose so, and it is not comparable with the rankings. {MEANS}"
    )
    caption = join_sentences(caption, describe_failures(frame), _describe_omitted_nulls(layout))
    cells = cells.sort_values("method", kind="stable").reset_index(drop=True)
    return Table("oracle", f"Oracle: the best variant by {layout.score}", caption, cells, 2)


def _scores_by_condition(layout: Layout) -> Table:
    """With one method there is nothing to rank, and the scores are what there is to compare."""
    frame = layout.summaries.get("recovery_by_condition").assign(tied_with_best=False)
    conditions = layout.names(frame, "data")
    if layout.several("perturbations"):
        conditions = list(map(", ".join, zip(conditions, layout.names(frame, "perturbations"))))
    cells = layout.wide(
        frame, "methods", layout.names(frame, "scores"), conditions, _format_plain_cell
    )
    cells = cells.iloc[:, [0, *range(2, cells.shape[1])]].rename(columns={"": "condition"})
    caption = join_sentences(MEANS, describe_failures(frame))
    return Table("scores", f"Each score by condition{_smaller(layout)}", caption, cells)


def _file_mean(row: Any, is_best: bool) -> str:
    if not row["n"]:
        return format_cell(row)
    return append_tag(figure_of(row) + BEST * is_best, format_failures(row))
