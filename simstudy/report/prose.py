"""A study's size, cautions and failures, in sentences."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from textwrap import shorten
from typing import Any

from simstudy.core.wording import counted, listed
from simstudy.inference.problems import who
from simstudy.inference.summaries import BOARDS, Summaries
from simstudy.report.failures import summarize_failures
from simstudy.report.layout import not_told_k
from simstudy.report.questions.answers import answers
from simstudy.store.manifest import Manifest
from simstudy.store.parquet import position_column
from simstudy.store.shard_rows import WARNING
from simstudy.study.sections import CAUTIONS

FEW_REPLICATES = 10
LONGEST_QUOTED = 200
NUMBER = "number of clusters"


def uses_cuts(manifest: Manifest) -> bool:
    """Whether the range of k matters, as it does not where only whole trees are scored."""
    scores = manifest.variants["scores"]
    return bool(manifest.variants["criteria"]) or not scores or any(s.depends_on_k for s in scores)


def size(manifest: Manifest) -> str:
    variants = manifest.variants
    parts = [counted(len(variants["methods"]), "method")] if variants["methods"] else []
    if parts and uses_cuts(manifest):
        parts.append(counted(len(variants["criteria"]), "criterion", "criteria"))
        parts.append(
            f"k = {manifest.k_min}" + f" to {manifest.k_max}" * (manifest.k_max > manifest.k_min)
        )
    if variants["tests"]:
        parts.append(counted(len(variants["tests"]), "test"))
    most = manifest.conditions * manifest.replicates
    # A search stops where it has nothing left to learn.
    count = manifest.data_sets if manifest.batches else most
    up_to = "up to " * bool(count < most or (manifest.target and not manifest.batches))
    return (
        f"{counted(manifest.conditions, 'condition')} × {up_to}"
        f"{counted(manifest.replicates, 'replicate')} = {counted(count, 'data set')}; "
    ) + ", ".join(parts)


def _unscored(summaries: Summaries) -> Iterator[str]:
    design, problems = summaries.design, summaries.get("problems")
    # Data that could never be generated are not known to lack anything.
    broken = set() if problems.empty else set(problems[problems["method"].isna()]["component"])
    pairs = list(zip(design.variants["data"], design.has_truth))
    labeled = {v.label for v, truth in pairs if truth}
    bare = dict.fromkeys(
        v.name if v.file and v.label in labeled else v.label
        for v, truth in pairs
        if not truth and v.label not in broken
    )
    scores = [score.name for score in design.variants["scores"] if score.needs_truth]
    if bare and design.variants["methods"] and scores:
        yield (
            f"{listed(scores)} cannot apply to {listed(list(bare), last='or')}, for want of true "
            "labels, a tree or a response. In a file, `labels` names the column of true labels."
        )


def conventions(summaries: Summaries) -> Iterator[str]:
    """How data are scored that have several labelings, or none."""
    design, ks = summaries.design, summaries.design.manifest.ks
    if design.labelings:
        yield (
            f"Several reference labelings exist for {counted(len(design.labelings), 'data set')}. "
            "Each is scored at its own k and without its noise, and the best counts."
            + " A choice of any of their k is a hit."
            * bool(design.variants["criteria"])
        )
    if "best_k" in set(summaries.get("recovery").get("solution", ())):
        yield (
            "Without labels there is no true k, so an internal index is taken at the k from "
            f"{ks[0]} to {ks[-1]} where it is best for each method, or for the own solution of a "
            "method that takes no k. It favors the methods that seek its kind of cluster."
        )


def _describe_failures(summaries: Summaries) -> Iterator[str]:
    """Yield the counts and rules of the overall rankings, once for the scores that share them."""
    design, measures = summaries.design, defaultdict(list)
    boards = [
        (name, "methods", summaries.of_score("leaderboard", index))
        for index, name in enumerate(design.names("scores"))
    ]
    for measure, section, board in [
        *boards,
        ("hit rate", "criteria", summaries.get(BOARDS["criteria"])),
    ]:
        if len(board):
            names = [design.names(section)[index] for index in board[position_column(section)]]
            measures[summarize_failures(board, names)].append(measure)
    for text, names in measures.items():
        if text:
            yield f"In rankings by {listed(names)}: {text[0].lower()}{text[1:]}"


def cautions(summaries: Summaries) -> list[str]:
    """What a reader must know before trusting the rankings."""
    design, notes = summaries.design, []
    manifest = design.manifest
    if manifest.finished_share < 1:
        notes.append(f"{manifest.partial_note} {manifest.how_to_finish}")
    notes += [
        f"report.{kind}.{name} could not be made: {reason}"
        for (kind, name), reason in summaries.unmet.items()
    ]
    notes += [note for each in answers(summaries) for note in each.cautions()]
    if design.about_real_data:
        notes.append(design.about_real_data)
    if design.real_data_sets > 1 and not manifest.target and (design.strata.sources >= 0).all():
        if design.real_data_sets < FEW_REPLICATES:
            notes.append("With so few real data sets, the standard errors are rough.")
    elif manifest.replicates == 1:
        notes.append("One replicate gives no standard errors, so nothing can be told apart.")
    elif manifest.replicates < FEW_REPLICATES:
        notes.append(f"With {manifest.replicates} replicates, the standard errors are rough.")
    notes += [*_unscored(summaries), *conventions(summaries)]
    if summaries.left_out:
        notes.append(
            "The overall ranking of methods uses only the conditions in which all ranked methods "
            f"apply. It leaves out {listed(summaries.left_out)}."
        )
    for section, name in BOARDS.items():
        if not (frame := summaries.of_score(name)).empty:
            every = design.names(section)
            unranked = [
                every[p] for p in frame[frame["n"] + frame["failed"] == 0][position_column(section)]
            ]
            if unranked:
                notes.append(f"Not ranked overall, for applying too seldom: {listed(unranked)}.")
            narrowed = frame[(frame["n"] > 0) & (frame["not_applicable"] > 0)]
            if section == "criteria" and len(narrowed):
                limited = listed([every[p] for p in narrowed["_criterion"]])
                notes.append(
                    "The overall ranking of criteria uses only the fits to which all apply. It "
                    f"leaves out those that {limited} cannot judge."
                )
    notes += _describe_failures(summaries)
    notes += filter(None, [not_told_k(summaries)])
    notes += [
        f"In {counted(count, 'data set')}, {CAUTIONS[name]} ({name} in the details)."
        for name, count in summaries.doubtful.items()
        if count
    ]
    true_ks = (design.labelings.get(d, {int(k)}) - {0} for d, k in enumerate(design.true_k))
    outside = sorted({k for ks in true_ks if ks.isdisjoint(manifest.ks) for k in ks})
    if outside and manifest.variants["criteria"]:
        notes.append(
            f"A true k of {listed(list(map(str, outside)))} is out of range, so it is never hit."
        )
    if manifest.precision and summaries.largest_error > manifest.precision:
        notes.append(
            f"The precision of {manifest.precision:g} is not reached: the largest standard error "
            f"is {summaries.largest_error:.2g}, allowing for a rare value after a run of equal "
            "ones. Raise `replicates`."
        )
    return notes


def failure_count(summaries: Summaries) -> str:
    counts: Counter[str] = Counter()
    for row in summaries.get("problems").to_dict("records"):
        counts[row["status"]] += row["count"]
    refused = f"; {counts['not_applicable']:,} not applicable" if counts["not_applicable"] else ""
    kinds = [rows[0] for rows in _messages_by_kind(summaries, WARNING)]
    warned = sum(row["data_sets"] for row in kinds)
    doubts = f"; {counted(warned, 'result')} with warnings" if warned else ""
    return f"{counted(counts['failed'], 'failure')}{doubts}{refused}."


def _messages_by_kind(summaries: Summaries, status: str) -> list[list[dict[str, Any]]]:
    rows = [row for row in summaries.get("messages").to_dict("records") if row["status"] == status]
    return [list(kind) for _, kind in groupby(rows, who)]


def commonest_messages(summaries: Summaries, most: int = 5) -> list[str]:
    """A line for each of the components that failed most often, and of those that warned."""

    def quoted(row: dict[str, Any]) -> str:
        return f'"{shorten(row["message"], LONGEST_QUOTED, placeholder="...")}" ({row["count"]:,})'

    lines = []
    for status, verb in (("failed", "failed"), (WARNING, "warned")):
        kinds = _messages_by_kind(summaries, status)
        for rows in kinds[:most]:
            where = counted(rows[0]["data_sets"], "data set")
            lines.append(f"{who(rows[0])} {verb} on {where}: {'; '.join(map(quoted, rows))}")
        if kinds[most:]:
            lines.append(f"{len(kinds) - most:,} more {verb}: see summary/messages.csv.")
    return lines
