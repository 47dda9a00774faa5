"""Short rules for the clusters, from a shallow classification tree."""

import math
from collections.abc import Callable, Iterator
from decimal import ROUND_HALF_EVEN, Decimal
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from simstudy.core.arrays import Bools, Floats, Ints

FOLDS = 5
# A further rule must be right about this share of the rows, and two or more, to be worth reading.
LEAST_GAIN = 0.02
# Rules describe a cluster if each is this often right, and together they cover this much of it.
LEAST_PRECISION, LEAST_COVERAGE = 2 / 3, 0.5
FEWEST_OF_A_CLUSTER = 20


class Rule(NamedTuple):
    bounds: dict[int, tuple[float, float]]
    """For some variables, the interval (low, high] in which a row must lie."""
    cluster: int

    def covers(self, rows: Floats) -> Bools:
        inside = np.ones(len(rows), bool)
        for j, (low, high) in self.bounds.items():
            inside &= (rows[:, j] > low) & (rows[:, j] <= high)
        return inside

    def shortened(self, rows: Floats) -> Rule:
        """Without the bounds that keep none of these rows out."""
        rule, count = self, self.covers(rows).sum()
        for j, side in product(self.bounds, (0, 1)):
            low, high = rule.bounds[j]
            wider = (low, math.inf) if side else (-math.inf, high)
            if (trial := rule._replace(bounds=rule.bounds | {j: wider})).covers(
                rows
            ).sum() == count:
                rule = trial
        return rule._replace(bounds={j: b for j, b in rule.bounds.items() if np.isfinite(b).any()})

    def can_judge(self, rows: Floats) -> Bools:
        return np.asarray(~np.isnan(rows[:, list(self.bounds)]).any(axis=1))


def round_between(low: float, high: float) -> float:
    """A number with few digits near the middle of the gap, at least `low` and below `high`."""
    middle = Decimal(low / 2 + high / 2)
    for digits in range(-middle.adjusted() - 1, 18 - middle.adjusted()):
        value = float(middle.quantize(Decimal(1).scaleb(-digits), ROUND_HALF_EVEN))
        if low + (high - low) / 8 <= value <= high - (high - low) / 8 and value < high:
            return value + 0.0
    return low


def _grow(rows: Floats, labels: Ints, leaves: int, weights: str | None = None) -> list[Rule]:
    # The library works in single precision, which ranks survive and timestamps would not.
    ranks = np.array([np.unique(column, return_inverse=True)[1] for column in rows.T]).T
    grown = DecisionTreeClassifier(max_leaf_nodes=leaves, class_weight=weights, random_state=0)
    tree = grown.fit(ranks, labels).tree_

    def descend(node: int, held: Ints, bounds: dict[int, tuple[float, float]]) -> Iterator[Rule]:
        if tree.children_left[node] < 0:
            yield Rule(bounds, int(np.bincount(labels[held]).argmax()))
            return
        j = int(tree.feature[node])
        goes_left = ranks[held, j] <= tree.threshold[node]
        left, right = held[goes_left], held[~goes_left]
        cut = round_between(float(rows[left, j].max()), float(rows[right, j].min()))
        low, high = bounds.get(j, (-math.inf, math.inf))
        parts = [
            *descend(tree.children_left[node], left, bounds | {j: (low, cut)}),
            *descend(tree.children_right[node], right, bounds | {j: (cut, high)}),
        ]
        agree = len({rule.cluster for rule in parts}) == 1
        yield from [Rule(bounds, parts[0].cluster)] if agree else parts

    return list(descend(0, np.arange(len(rows)), {}))


def _hits(rules: list[Rule], rows: Floats, labels: Ints) -> int:
    """The rows that meet a rule of their own cluster, and none of another."""
    right, wrong = np.zeros((2, len(rows)), bool)
    for rule in rules:
        covered, is_own = rule.covers(rows), labels == rule.cluster
        right, wrong = right | (covered & is_own), wrong | (covered & ~is_own)
    return int((right & ~wrong).sum())


def _describing(rules: list[Rule], rows: Floats, members: Bools) -> list[Rule]:
    """Those of one cluster's rules that are precise, if they cover enough of it."""
    precise = [rule for rule in rules if members[rule.covers(rows)].mean() >= LEAST_PRECISION]
    covered = sum(members[rule.covers(rows)].sum() for rule in precise)
    return precise if covered >= LEAST_COVERAGE * members.sum() else []


def grow_rules(rows: Floats, labels: Ints, k: int) -> list[Rule]:
    """Of trees with k to 2k + 1 leaves, the most accurate after a charge for each rule.

    A cluster that it does not describe gets a tree of its own, against all the others.
    """
    sets = [_grow(rows, labels, leaves) for leaves in range(k, 2 * k + 2, k // 8 + 1)]
    charge = max(min(LEAST_GAIN, 0.25 / k) * len(rows), 1.5)

    def merit(rules: list[Rule]) -> float:
        return _hits(rules, rows, labels) - charge * max(len(rules), k)

    best, kept = max(sets, key=merit), []
    for cluster in np.unique(labels).tolist():
        members = labels == cluster
        own = _describing([rule for rule in best if rule.cluster == cluster], rows, members)
        if not own:
            alone = _grow(rows, members.astype(np.int64), 6, "balanced")
            own = _describing([Rule(r.bounds, cluster) for r in alone if r.cluster], rows, members)
        kept += own
    return kept


class RuleSet(NamedTuple):
    table: pd.DataFrame
    accuracy: float
    """The share of the rows that the rules, as printed, put in their own cluster."""
    held_out_accuracy: float
    judged: int
    """The rows behind `accuracy`: those that have what their own cluster's rules ask."""
    undescribed: list[int]
    """The clusters, from 1, that no short rule describes."""


def _record(rules: list[Rule], rows: Floats, labels: Ints) -> tuple[int, int]:
    """The hits among the rows that have what their own cluster's rules ask, and those rows."""
    judged = np.ones(len(rows), bool)
    for rule in rules:
        judged &= rule.can_judge(rows) | (labels != rule.cluster)
    return _hits(rules, rows[judged], labels[judged]), int(judged.sum())


def _share(part: int, whole: int) -> float:
    return part / whole if whole else math.nan


def describe_by_rules(
    rows: Floats, filled: Floats, labels: Ints, grown_on: int,
    in_words: Callable[[dict[int, tuple[float, float]]], str],
) -> RuleSet:  # fmt: skip
    """The rows are in random order. Rules are judged on all of them, with their gaps, and grown
    without gaps on the first `grown_on` and enough of each small cluster."""
    place_in_cluster = pd.Series(labels).groupby(labels).cumcount().to_numpy()
    used = (np.arange(len(rows)) < grown_on) | (place_in_cluster < FEWEST_OF_A_CLUSTER)
    k, x, y = int(labels.max()) + 1, filled[used], labels[used]
    rules = [rule.shortened(filled) for rule in grow_rules(x, y, k)]
    records = []
    for rule in rules:
        covered, own = labels[rule.covers(rows)], labels[rule.can_judge(rows)] == rule.cluster
        right = int((covered == rule.cluster).sum())
        shares = _share(right, len(covered)), _share(right, own.sum())
        records.append((rule.cluster + 1, in_words(rule.bounds), len(covered), *shares))
    folds = (np.arange(len(x)) % FOLDS == fold for fold in range(FOLDS))
    held_out = [_record(grow_rules(x[~out], y[~out], k), rows[used][out], y[out]) for out in folds]
    table = pd.DataFrame(records, columns=["cluster", "rule", "rows", "precision", "coverage"])
    undescribed = sorted(set(range(1, k + 1)) - set(table["cluster"]))
    hits, judged = _record(rules, rows, labels)
    accuracies = _share(hits, judged), _share(*map(sum, zip(*held_out)))
    return RuleSet(table, *accuracies, judged, undescribed)
