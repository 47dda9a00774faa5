"""The comparison of two studies as a table, and what its reader must know."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pandas as pd

from simstudy.core.wording import counted, listed
from simstudy.inference.failures import FailurePolicy
from simstudy.inference.two_studies import Contrasts
from simstudy.report.cells import NOTHING, estimate, figure_of
from simstudy.report.failures import describe_rule
from simstudy.report.formats import Table
from simstudy.report.prose import FEW_REPLICATES
from simstudy.store.matching import Matching
from simstudy.study.vocabulary import SCORE

SIDES = ("first", "second")
CAPTION = (
    "Means over the conditions that both studies have, and the second less the first (standard "
    "error). The 95% intervals hold for all rows at once."
)


def _verdict(row: Any) -> str:
    if row["identical"]:
        return "identical"
    if row["distinct"]:
        return "higher" if row["difference"] > 0 else "lower"
    return "cannot tell" if pd.isna(row["lower"]) else "not distinct"


def _cells(row: Any) -> dict[str, str]:
    change = {**row, "mean": row["difference"]}
    ends = " to ".join(figure_of(change, end) for end in ("lower", "upper"))
    is_loss = row["role"] == "method" and not row["larger_is_better"]
    return {
        "name": row["name"],
        "measure": row["measure"] + " (smaller is better)" * is_loss,
        **{side: figure_of({"mean": row[side], "mcse": row[f"{side}_mcse"]}) for side in SIDES},
        "difference": "0" if row["identical"] else estimate(change),
        "interval": NOTHING if pd.isna(row["lower"]) else ends,
        "second is": _verdict(row),
        "failed": f"{row['first_failed']:,} / {row['second_failed']:,}",
    }


def results_table(frame: pd.DataFrame) -> Table:
    cells = pd.DataFrame(map(_cells, frame.to_dict("records")))
    if len(frame) and not frame[["first_failed", "second_failed"]].to_numpy().any():
        cells = cells.drop(columns="failed")
    return Table("comparison", "Results", CAPTION, cells, stubs=2)


def conclusion(matching: Matching, frame: pd.DataFrame) -> str:
    if frame.empty:
        lacking = [s for s in ("data", "perturbations") if not matching.pairs[s]]
        reason = f"no {listed(lacking, last='or')} in common" if lacking else ""
        reason = reason or "no score, hit rate or rejection rate on a common condition"
        return f"Nothing can be compared: the studies have {reason}."
    if frame["identical"].all():
        return "All the results that can be compared are identical."
    verdicts = pd.Series(map(_verdict, frame.to_dict("records"))).value_counts()
    words = {"cannot tell": "without a standard error"}
    counts = [f"{count:,} {words.get(str(word), word)}" for word, count in verdicts.items()]
    return f"Of {counted(len(frame), 'mean')} in the second study: {listed(counts)}."


def _pairing(found: Contrasts) -> Iterator[str]:
    sets = found.data_sets
    if sets.same:
        yield f"Paired on {counted(sets.same, 'data set')} that the studies share."
    if sets.altered:
        yield (
            f"In {counted(sets.altered, 'pair')} the data differ, though they come from the same "
            "random numbers or real data. These are compared as pairs."
        )
    if sets.undecided:
        yield (
            f"Paired on {counted(sets.undecided, 'data set')} from the same random numbers or real "
            "data, which were stored without the checksum that shows whether they are the same."
        )
    if sets.independent.any():
        first, second = sets.independent
        yield (
            f"Unpaired on {counted(first, 'data set')} of the first study and {second:,} of the "
            "second, which come from different random numbers."
        )
    for side, count in zip(SIDES, sets.surplus):
        if count:
            yield (
                f"Left out of the pairs: {counted(count, 'data set')} that only the {side} study "
                "has. So its means here can differ from those in its report."
            )
    if found.real_data_sets > 1:
        yield f"On real data, standard errors are across the {found.real_data_sets} data sets."
    elif found.real_data_sets:
        yield (
            "On the real data set, standard errors reflect only the methods' own randomness and "
            "any random perturbation, and say nothing about other data."
        )


def _gaps(gaps: pd.DataFrame) -> Iterator[str]:
    for (role, lost, cells), own in gaps.groupby(["role", "lost", "cells"], sort=False):
        rows = [
            f"{name} ({', '.join(each['measure'])})"
            for name, each in own.groupby("name", sort=False)
        ]
        noun = "combinations of condition and method" if role == "criterion" else "conditions"
        yield (
            f"Left out for {listed(rows)}: {lost} of {cells} {noun}, where in one study or both "
            "it does not apply or has no result."
        )


def _describe_failure_rules(matching: Matching) -> Iterator[str]:
    sides, has_omissions = defaultdict(list), False
    for side, manifest in enumerate(matching.manifests):
        policy, scores = FailurePolicy(manifest), manifest.variants["scores"]
        rules = {
            scores[i].name: policy.get_rule(SCORE, i) for i in matching.positions("scores", side)
        }
        if matching.pairs["criteria"]:
            rules["the hit rate"] = policy.get_rule("hit_rate")
            rules["false discoveries"] = policy.get_rule("false_discovery_rate")
        for name, rule in rules.items():
            sides[f"{name}, a failure {describe_rule(rule)}."].append(SIDES[side])
            has_omissions |= rule.value is None
    for text, names in sides.items():
        yield f"For {text}" if names[1:] else f"In the {names[0]} study, for {text}"
    if has_omissions:
        yield "Where the studies are paired, an omitted failure is omitted from both."
    if matching.pairs["tests"]:
        yield "A failed test counts as the wrong decision."


def notes(matching: Matching, found: Contrasts) -> Iterator[str]:
    frame = found.frame
    for side, manifest in enumerate(matching.manifests):
        if manifest.finished_share < 1:
            yield f"The {SIDES[side]} study is unfinished: its results are partial."
        if names := matching.unmatched(side):
            yield f"Left out, since only the {SIDES[side]} study has them: {listed(names)}."
    yield from _gaps(found.gaps)
    if frame.empty:
        return
    if matching.pairs["criteria"] and "criterion" not in {*frame["role"], *found.gaps["role"]}:
        yield "The criteria are left out: they need a common method, and data with a true k."
    if changed := [n for s in ("data", "perturbations", "scores") for n in matching.changed(s)]:
        yield f"The differences include the effect of the changes to {listed(changed)}."
    if matching.manifests[0].ranges:
        yield f"The means are also over the ranges: both are {matching.manifests[0].question}."
    yield from _pairing(found)
    if frame[["first_failed", "second_failed"]].to_numpy().any():
        yield "`failed` counts the failures of the first study and of the second."
        yield from _describe_failure_rules(matching)
    few = min(manifest.replicates for manifest in matching.manifests) < FEW_REPLICATES
    if few and found.real_data_sets < 2 and not frame["identical"].all():
        yield "With so few replicates, the intervals of a skewed score can be too short."
