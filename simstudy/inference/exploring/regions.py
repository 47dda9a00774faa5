"""Rules for each method's score and each pair's difference, estimated on fresh data sets."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simstudy.core.arrays import Bools, Floats
from simstudy.inference.exploring.factors import Explored
from simstudy.inference.exploring.points import ESTIMATING, FINDING
from simstudy.inference.exploring.rules import Rule, find_rules
from simstudy.inference.intervals import LEVEL, cautious_interval, simultaneous_level
from simstudy.inference.rare_values import widen_if_equal

SUGGESTIVE = 0.8
"""A lead is put to the test if the first half shows it at this level."""


class RegionMean(NamedTuple):
    mean: float
    lower: float
    upper: float
    n: int


def region_mean(results: Floats, inside: Bools, level: float = LEVEL) -> RegionMean:
    """Both arrays are indexed [replicate, condition].

    The data sets of a replicate share their point, and perhaps their base, so they are one unit.
    """
    inside = inside & ~np.isnan(results)
    if not (n := int(inside.sum())):
        return RegionMean(np.nan, np.nan, np.nan, 0)
    counts, totals = inside.sum(axis=1), np.where(inside, results, 0).sum(axis=1)
    mean, units = totals.sum() / n, np.count_nonzero(counts)
    scatter = np.square((totals - mean * counts) * units / n).sum()
    extremes = widen_if_equal(np.nanmin(results), np.nanmax(results))
    lower, upper = cautious_interval(units, mean, scatter, extremes, level)
    return RegionMean(float(mean), float(lower), float(upper), n)


def _in_half(half: slice, rule: Rule, shape: tuple[int, ...]) -> Bools:
    inside = np.zeros(shape, bool)
    inside[half] = rule.holds(shape)[half]
    return inside


def _first_half(results: Floats) -> Floats:
    return np.where(_in_half(FINDING, Rule(), results.shape), results, np.nan)


def _named(rule: Rule) -> dict[str, str]:
    return {"region": rule.text, "_words": rule.in_words}


def regions(results: Floats, factors: Sequence[Explored], direction: float) -> pd.DataFrame:
    """`results` is indexed [replicate, condition, method].

    A method's regions go from its worst to its best, as the first half has them.
    """
    rows = []
    for method, own in enumerate(np.moveaxis(results, 2, 0)):
        if np.isnan(own).all():
            continue
        seen = _first_half(own)
        rules = find_rules(seen, factors)
        merits = [direction * region_mean(seen, rule.holds(own.shape)).mean for rule in rules]
        for rule in (rules[place] for place in np.argsort(merits, kind="stable")):
            fresh = region_mean(own, _in_half(ESTIMATING, rule, own.shape))
            rows.append({"_method": method, **_named(rule), **fresh._asdict()})
    return pd.DataFrame(rows)


def _suggested(
    results: Floats, factors: Sequence[Explored], direction: float
) -> Iterator[tuple[int, int, Rule]]:
    """The leads that the first half suggests: of which method, over which, and where."""
    for first, second in combinations(range(results.shape[2]), 2):
        seen = _first_half(direction * (results[..., first] - results[..., second]))
        for rule in find_rules(seen, factors):
            _, lower, upper, _ = region_mean(seen, rule.holds(seen.shape), SUGGESTIVE)
            if lower > 1e-12 or upper < -1e-12:
                yield (first, second, rule) if lower > 0 else (second, first, rule)


def region_differences(
    results: Floats, factors: Sequence[Explored], direction: float, names: Sequence[str]
) -> pd.DataFrame:
    """Each suggested lead on the fresh half, with intervals that hold for all of them at once."""
    leads = list(_suggested(results, factors, direction))
    level, rows = float(simultaneous_level(len(leads))), list[dict[str, Any]]()
    for leader, other, rule in sorted(leads, key=lambda lead: lead[:2]):
        differences = results[..., leader] - results[..., other]
        fresh = region_mean(differences, _in_half(ESTIMATING, rule, differences.shape), level)
        nearest = fresh.lower if direction > 0 else -fresh.upper
        rows.append(
            {"_method": leader, "other_method": names[other], **_named(rule)}
            | dict(zip(("difference", "lower", "upper", "n"), fresh))
            | {"confirmed": bool(nearest > 1e-12)}
        )
    return pd.DataFrame(rows)
