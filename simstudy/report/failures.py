"""Failure counts and rules as text: a tag in each cell, and a sentence in the caption.

The tag is in the cell because CSV has no caption, and a LaTeX table's is only a comment.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from simstudy.core.wording import listed
from simstudy.inference.failures import OMIT, FailureRule
from simstudy.report.cells import estimate
from simstudy.report.formats import BEST

NOT_RANKED = "A mean that omits failures is not ranked, and is never marked best."


def format_rule(rule: FailureRule) -> str:
    """Return the short form of `rule`, for a cell."""
    if rule.fallback:
        return f"as {rule.fallback}"
    if rule.worst_direction:
        return "as own worst"
    return "omitted" if rule.value is None else f"as {rule.value:g}"


def describe_rule(rule: FailureRule) -> str:
    """Return `rule` as a predicate of "a failure"."""
    last_resort = "is omitted" if rule.value is None else f"counts as {rule.value:g}"
    if rule.fallback:
        return (
            f"counts as the result of {rule.fallback} on the same data set if the fit failed and "
            f"{rule.fallback} has one, and otherwise {last_resort}"
        )
    if rule.worst_direction:
        limit = "" if rule.value is None else f", and as {rule.value:g} at best"
        return f"counts as the same method's worst value in the study{limit}"
    return last_resort


def count_own_failures(rows: Any) -> Any:
    """Return `failed` of a row or a frame, without the failures of generators and perturbations."""
    return rows["failed"] - rows.get("_missing_data", 0)


def format_failures(row: Any) -> str:
    """Return the counts and the rule of a summary's `row`, or "" if it has no failure."""
    tags = []
    if count := count_own_failures(row):
        tags.append(_format_count_and_rule(row, count))
    if count := row.get("_missing_data", 0):
        tags.append(f"{count:,} without data")
    return "; ".join(tags)


def _format_count_and_rule(row: Any, count: int) -> str:
    rule, omitted_count = row.get("_failure_rule", OMIT), row.get("_omitted", count)
    if omitted_count == count:
        return f"{count:,} failed, omitted"
    if omitted_count:
        imputed = f"{count - omitted_count:,} {format_rule(rule)}"
        return f"{count:,} failed, {imputed}, {omitted_count:,} omitted"
    return f"{count:,} failed, {format_rule(rule)}"


def append_tag(text: str, tag: str) -> str:
    """Return a cell's `text` with `tag` in brackets, before the `BEST` that may end it."""
    if not tag:
        return text
    number = text.removesuffix(BEST)
    return f"{number} [{tag}]{text.removeprefix(number)}"


def format_cell(row: Any) -> str:
    """Return the mean of a summary's `row` with its standard error and its failures."""
    if pd.isna(row["mean"]) and row["failed"]:
        return format_failures(row).replace(", omitted", "")
    return append_tag(estimate(row), format_failures(row))


def describe_rules(rules: Iterable[FailureRule]) -> str:
    predicates = list(dict.fromkeys(map(describe_rule, rules)))
    if predicates[1:]:
        return f"By its score, a failure {listed(predicates, None, 'or')}."
    return f"A failure {predicates[0]}." if predicates else ""


def describe_failures(frame: pd.DataFrame) -> str:
    """Return the rules for the failures in a summary, or "" if it has none."""
    failed = frame[frame["failed"] > 0] if len(frame) else frame
    if failed.empty:
        return ""
    if "_failure_rule" not in failed:
        sentence = "A failure is omitted from these means."
        if (count_own_failures(failed) < failed["failed"]).any():
            sentence += ' "Without data" counts failures of the generator or perturbation.'
        return sentence
    sentence = describe_rules(failed["_failure_rule"])
    if "rank" in failed and failed["_omitted"].any():
        return f"{sentence} {NOT_RANKED}"
    return sentence


def summarize_counts(frame: pd.DataFrame, names: Sequence[str]) -> str:
    """Return the failure counts of the rows of `frame`, which `names` names, or "" if all are 0."""
    counts = [f"{name} ({count:,})" for name, count in zip(names, frame["failed"]) if count]
    return f"Failures of {listed(counts)}." if counts else ""


def summarize_failures(frame: pd.DataFrame, names: Sequence[str]) -> str:
    """Return the counts and the rule, for a table or figure that has no tags."""
    return f"{summarize_counts(frame, names)} {describe_failures(frame)}".strip()
