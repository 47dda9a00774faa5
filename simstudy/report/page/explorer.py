"""The part of the report in which the reader chooses a table: what its script is given."""

import shlex
from pathlib import Path
from typing import Any

import numpy as np

from simstudy.core.wording import listed
from simstudy.inference.design import Design
from simstudy.inference.omissions import ONE_CLUSTER, explain_absence, explain_inapplicable
from simstudy.inference.tallies import Cells, Tallies, Tally, Value
from simstudy.report.cells import NOTHING, estimate
from simstudy.report.failures import describe_rules, format_rule
from simstudy.report.page.render import Explorer
from simstudy.report.requested import cut_note, value_name
from simstudy.study.model import show
from simstudy.study.sections import SECTIONS
from simstudy.study.vocabulary import ALPHAS, AT_CHOICE, CONDITION, SCORE, Axis

MOST_CHOICES = 500
"""A factor with more levels is not offered as a filter."""


def _option(name: str, text: str) -> str:
    return f"--{name}={shlex.quote(text)}"


def _levels(axis: Axis) -> dict[str, Any]:
    """Their names in order, and each variant's place among them."""
    places = axis.places(axis.levels)
    levels = (level for _, level in sorted(dict(zip(places, axis.levels)).items()))
    return {"names": [None if v is None else show(v) for v in levels], "places": places}


def _axis(design: Design, axis: Axis) -> dict[str, Any]:
    words, levels = design.vocabulary, _levels(axis)
    is_own = axis.name == SECTIONS[axis.section].noun
    names = [name for name in levels["names"] if name is not None]
    return levels | {
        "heading": words.heading(axis),
        "section": axis.section,
        "isOwn": is_own,
        # Beside one of its factors, a variant's name does not repeat that factor.
        "beside": {
            other.name: _levels(words.own_axis(axis.section, {other.factor}))
            for other in words.axes.values()
            if is_own and other.factor and other.section == axis.section != "data"
        },
        "filters": [
            {
                "name": name,
                "variants": np.flatnonzero(axis.matching(name.strip())).tolist(),
                "option": _option("where", f"{axis.name}={name}"),
            }
            for name in (names if 1 < len(levels["names"]) <= MOST_CHOICES else ())
        ],
    }


def _title(design: Design, value: Value) -> str:
    is_scored = value.kind in (SCORE, AT_CHOICE)
    name = value_name(value.kind, [design.names("scores")[value.measure]] if is_scored else [])
    return (
        f"{name} at the {ALPHAS[value.measure]:.0%} level"
        if value.kind == "rejection_rate"
        else name
    )


def _cells(cells: Cells, unit: int) -> dict[str, Any]:
    total, mcse, n, failed, omitted, refused = (array.ravel() for array in cells)
    total, mcse = total * unit, mcse * unit

    def counts(array: Any) -> Any:
        return array.tolist() if np.ptp(array) else int(array[0])

    return {
        "total": [int(x) if x % 1 == 0 else float(f"{x:.10g}") for x in total.tolist()],
        "alone": [
            estimate({"mean": own / count, "mcse": error}) if count else ""
            for own, error, count in zip(total.tolist(), mcse.tolist(), n.tolist())
        ],
        "n": counts(n),
        "failed": counts(failed),
        "omitted": counts(omitted),
        "notApplicable": counts(refused),
    }


def _value(design: Design, tally: Tally) -> dict[str, Any]:
    value, is_time = tally.value, tally.value.kind == "time"
    *others, usual = value.competing

    def differs(section: str) -> bool:
        pairs = zip(tally.cells[section], tally.cells[usual])
        return not all(np.array_equal(*pair, equal_nan=True) for pair in pairs)

    rule = design.failures.get_rule(value.kind, value.measure)
    reasons = [
        explain_inapplicable(design, value.kind, value.measure)
        if is_inapplicable
        else explain_absence(design, value.kind, value.measure, index)
        for index, is_inapplicable in enumerate(tally.is_inapplicable)
    ]
    distinct_reasons = list(dict.fromkeys(reasons))
    options = [_option("value", value.word)] if value.word else []
    return {
        "title": _title(design, value),
        "kind": value.kind,
        "options": options + [_option("where", "=".join(pair)) for pair in value.where.items()],
        "competing": value.competing,
        "isRanked": tally.direction != 0,
        "direction": -1 if is_time else tally.direction,
        "failureTag": format_rule(rule),
        "failureNote": describe_rules([rule]),
        "absenceReasons": distinct_reasons,
        "absenceIndices": list(map(distinct_reasons.index, reasons)),
        "isIncomplete": tally.is_incomplete,
        "note": cut_note(design, [design.variants["scores"][value.measure]])
        if value.kind == SCORE
        else "",
        "cells": {
            section: _cells(tally.cells[section], 1000 if is_time else 1)
            for section in [usual, *filter(differs, others)]
        },
    }


def _content(design: Design, tallies: list[Tally], subjects: list[str]) -> dict[str, Any]:
    words = design.vocabulary
    axes = [axis for axis in words.axes.values() if axis.section in SECTIONS]
    axes = [axis for axis in axes if axis.section != "scores" and set(axis.levels) != {None}]
    condition = words.query([CONDITION], (), {}).names[CONDITION]
    parts = {CONDITION: condition} | {
        axis.name: [axis.name]
        for axis in axes
        if len(set(axis.levels)) > 1 or axis.section in subjects
    }
    leads = [subjects.index(tally.value.competing[-1]) for tally in tallies]
    return {
        "sizes": {section: len(variants) for section, variants in design.variants.items()},
        "variants": {
            section: [[variant.label, variant.name] for variant in variants]
            for section, variants in design.variants.items()
        },
        "missingData": design.missing_data_counts.tolist(),
        "oneCluster": ONE_CLUSTER,
        "trueK": design.true_k.tolist(),
        "modes": design.modes.tolist(),
        "axes": {axis.name: _axis(design, axis) for axis in axes},
        "sides": [
            {
                "name": words.heading(words.axes[word]) if word in words.axes else word,
                "axes": own,
                "word": shlex.quote(word),
            }
            for word, own in parts.items()
        ],
        "values": [_value(design, tally) for tally in tallies],
        "opening": leads.index(min(leads)),
        "nothing": NOTHING,
        "notes": [design.over_ranges, design.about_real_data, design.manifest.partial_note],
    }


def explorer(design: Design, tallies: Tallies, subjects: list[str]) -> list[Explorer | str]:
    """It opens on a value of the first of the `subjects` that has one."""
    blocks: list[Explorer | str] = []
    if tallies.kept:
        script = Path(__file__).with_suffix(".js").read_text("utf-8")
        blocks.append(Explorer(_content(design, tallies.kept, subjects), script))
    if titles := [_title(design, value) for value in tallies.left_out]:
        blocks.append(
            f"This page has no room for each condition's {listed(titles)}. "
            "`simstudy table` gives any value by any factors."
        )
    return blocks
