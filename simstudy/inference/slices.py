"""Any value's means by any factors, with the standard errors and ties of the fixed summaries."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from simstudy.core.arrays import Bools, Ints
from simstudy.core.errors import StudyError
from simstudy.inference import frames
from simstudy.inference.balance import balanced
from simstudy.inference.design import Design, Group
from simstudy.inference.estimation import Averages, Feed
from simstudy.inference.failures import UNRANKED_KINDS, FailureRule
from simstudy.inference.omissions import (
    ONE_CLUSTER,
    Omission,
    OmissionFinder,
    find_unvaried,
    name_variants,
)
from simstudy.inference.quantities import SCORE_BY_K, comparing
from simstudy.inference.ranking import Ranking
from simstudy.study.presentation import Request
from simstudy.study.ranges import require_fixed_design
from simstudy.study.sections import SECTIONS
from simstudy.study.vocabulary import AT_CHOICE, SCORE, Axis, Query

MOST_MEANS = 100_000
_COMPETITOR = "_competitor"


@dataclass(frozen=True)
class Slice:
    query: Query
    frame: pd.DataFrame
    """A column per axis, and then the estimates."""
    compared: list[Axis]
    """Those between whose levels ties are marked, for each combination of the others."""
    averaged: list[Axis]
    """Those that vary within a mean."""
    omissions: list[str]
    """What is left out although no filter says so."""
    failure_rules: list[FailureRule]
    """For each row of `frame`."""
    omitted_counts: list[int]
    """For each row of `frame`, how many of its failures are not in its mean."""

    @property
    def is_ranked(self) -> bool:
        """Whether it follows the rules for rankings, and is not of plain means."""
        return self.query.kind not in UNRANKED_KINDS

    def order(self, axes: list[Axis]) -> Ints:
        """The frame's rows, by the levels of these axes."""
        return _order(self.frame, axes)


class Slicer:
    """Give its `feed` the windows, and then take the `result`."""

    def __init__(self, design: Design, request: Request) -> None:
        self.design = design
        require_fixed_design(design.manifest.ranges, design.manifest.target, request)
        self.query = query = design.vocabulary.query(
            request.by, request.value, request.where, design.first_usable_score
        )
        if design.has_ranging_k and any(axis.name == "true_k" for axis in query.named):
            raise StudyError(
                "the true k varies within a condition. Ask for `effect_curves` by name."
            )
        self.is_rate = query.kind.endswith("_rate")
        crossed = [
            section for section in ("tests", "criteria", "methods") if section in query.chosen
        ]
        self.section = next(filter(self._axes, crossed), crossed[0])
        self.groups = {s: self._groups(s) for s in ("data", "perturbations", *crossed)}
        self._omitted_nulls: list[int] = []
        self.groups["data"] = [
            (key, own) for key, strata in self.groups["data"] if (own := self._alike(strata))
        ]
        places, self.measures, directions = self._measures()
        if (
            len(places) * np.prod([len(own) for own in self.groups.values()], dtype=float)
            > MOST_MEANS
        ):
            raise StudyError(f"this is over the limit of {MOST_MEANS:,} means. Use fewer factors.")
        members = np.zeros((len(query.chosen[self.section]), len(self.groups[self.section])), bool)
        for column, (_, own) in enumerate(self.groups[self.section]):
            members[own, column] = True
        self.estimator, self.members = self._estimator(directions, members), members
        self.estimator.bounds = design.get_bounds(self.measures.get("_score"))
        cells = tuple(s for s in self.groups if s not in ("data", self.section))
        scopes = design.scopes(self.groups["data"], cells, *((s, self.groups[s]) for s in cells))
        self.sections = ["data", *cells, self.section]
        numbered = [replace(s, identity=s.identity | {"_scope": i}) for i, s in enumerate(scopes)]
        self.measures["_measure"] = list(range(len(places)))
        self._kind = SCORE_BY_K if "k" in query.chosen else query.kind
        quantity = design.failures.make_quantity(self._kind)
        self.feed: Feed = comparing(self.section, quantity, places), self.estimator, numbered

    def _axes(self, section: str) -> list[Axis]:
        return [axis for axis in self.query.axes if axis.section == section]

    def _groups(self, section: str) -> list[Group]:
        """Variants without a factor have no place in a table by it, unless they are named there."""
        axes, chosen = self._axes(section), self.query.chosen[section]
        if all(axis.name != SECTIONS[section].noun for axis in axes):
            for axis in axes:
                chosen = chosen & np.array([level is not None for level in axis.levels], bool)
        return self.design.grouped(axes, chosen)

    def _alike(self, strata: list[int]) -> list[int]:
        """Data with one cluster answer another question than the rest, and never share a mean."""
        true_k, kind = self.design.true_k[strata], self.query.kind
        kept: Bools = np.ones(len(strata), bool)
        if kind == "false_discovery_rate":
            kept = true_k == 1
        elif kind == "rejection_rate":
            modes = (self.design.modes[own, None] for _, own in self.groups["tests"])
            if any(np.ptp(np.where(true_k > 0, true_k <= own, 2)) for own in modes):
                raise StudyError(
                    "this would average a test's size with its power. Tell them apart by test "
                    "and true_k, or choose one with `where`."
                )
        elif kind != "time" and (true_k != 1).any():
            kept = true_k != 1
            self._omitted_nulls += [stratum for stratum, k in zip(strata, true_k) if k == 1]
        return [stratum for stratum, keeps in zip(strata, kept) if keeps]

    def _measures(self) -> tuple[list[int], dict[str, list[Any]], Any]:
        """Their places on the quantity's axis, the columns that name them, and which way is up."""
        chosen = {
            s: self.query.chosen[s] for s in ("scores", "k", "alpha") if s in self.query.chosen
        }
        every = list(product(*(range(len(own)) for own in chosen.values())))
        places = [i for i, at in enumerate(every) if all(c[p] for c, p in zip(chosen.values(), at))]
        positions = dict(zip(chosen, zip(*(every[place] for place in places))))
        columns = (
            {f"_{SECTIONS['scores'].noun}": list(positions["scores"])} if "scores" in chosen else {}
        )
        for section, own in positions.items():
            columns |= {axis.name: list(own) for axis in self._axes(section)}
        if self.query.kind in (SCORE, AT_CHOICE):
            return places, columns, self.design.directions[list(positions["scores"])]
        return places, columns, np.ones(len(places))

    def _estimator(self, directions: Any, members: Bools) -> Averages:
        if self.query.kind in UNRANKED_KINDS:
            return Averages(members)
        if self.query.kind == "false_discovery_rate":
            return Ranking(-directions, groups=members)
        return Ranking(directions, groups=members)

    def result(self) -> Slice:
        estimator, axes, compared = self.estimator, self.query.axes, []
        if isinstance(estimator, Ranking):
            frame = frames.ranked(estimator, _COMPETITOR, self.measures, self.is_rate)
            compared = self._axes(self.section) if len(self.groups[self.section]) > 1 else []
        else:
            frame = frames.with_intervals(estimator, _COMPETITOR, self.measures, self.is_rate)
        if frame.empty:
            raise StudyError("the study has no such values: there is nothing to average.")
        frame = self.design.within_range(frame)
        if self.query.kind == "time":
            frame["lower"] = frame["lower"].clip(lower=0)
        for axis in axes:
            if axis.section == self.section:
                firsts = [own[0] for _, own in self.groups[self.section]]
                frame[axis.name] = [axis.levels[firsts[group]] for group in frame[_COMPETITOR]]
            elif axis.name in self.measures:
                frame[axis.name] = [axis.levels[position] for position in frame[axis.name]]
        averaged, scopes = self._averaged(), [s.identity["_scope"] for s, _ in estimator.used()]
        is_even = balanced(self.design, estimator, self.sections, self.members, axes, averaged)
        at = np.searchsorted(scopes, frame["_scope"]), frame["_measure"], frame[_COMPETITOR]
        frame["balanced"] = is_even[at]
        counts = ["mean", "mcse", "lower", "upper", "n", "failed", "not_applicable", "balanced"]
        marks = ["rank", "tied_with_best"] if compared else []
        frame = frame.iloc[_order(frame, axes)].reset_index(drop=True)
        score_indices = frame["_score"] if "_score" in frame else [0] * len(frame)
        rules = [self.design.failures.get_rule(self._kind, index) for index in score_indices]
        omitted = frame["_omitted" if "_omitted" in frame else "failed"].tolist()
        frame = frame[[*(axis.name for axis in axes), *counts, *marks]]
        notes = list(self._scope_notes())
        return Slice(self.query, frame, compared, averaged, notes, rules, omitted)

    def _find_omissions(self) -> Iterator[Omission]:
        design, query = self.design, self.query
        for axis in self.query.axes:
            is_named = any(
                other.factor is None and other.name != "true_k"
                for other in self._axes(axis.section)
            )
            if axis.section in self.groups and not is_named:
                yield from find_unvaried(design, axis, query.chosen[axis.section])
        if self._omitted_nulls:
            yield Omission(name_variants(design, "data", self._omitted_nulls), ONE_CLUSTER)
        finder = OmissionFinder(
            design, self.estimator, self.feed[2], self.sections[1:], self.members.any(axis=1)
        )
        score_indices = self.measures.get("_score", [0])
        if self._kind == SCORE_BY_K:
            # A condition is omitted only if it has a value at none of the k.
            for score_index in dict.fromkeys(score_indices):
                measures = np.flatnonzero(np.equal(score_indices, score_index)).tolist()
                yield from finder.find(self._kind, measures, score_index)
        else:
            for measure, score_index in enumerate(score_indices):
                yield from finder.find(self._kind, measure, score_index)

    def _scope_notes(self) -> Iterator[str]:
        design, query = self.design, self.query
        yield from dict.fromkeys(omission.sentence for omission in self._find_omissions())
        strata = [stratum for _, own in self.groups["data"] for stratum in own]
        if design.over_ranges:
            yield design.over_ranges
        if (design.true_k[strata] == 1).all() and query.kind not in UNRANKED_KINDS:
            yield "These data have one cluster only."

    def _averaged(self) -> list[Axis]:
        def varies(axis: Axis) -> bool:
            groups = self.groups.get(axis.section, ())
            return any(len({axis.levels[position] for position in own}) > 1 for _, own in groups)

        every = [
            a for a in self.design.vocabulary.axes.values() if a.name != "true_k" and varies(a)
        ]
        whole = {a.section for a in every if a.factor is None and a.section != "data"}
        return [axis for axis in every if axis.factor is None or axis.section not in whole]


def _order(frame: pd.DataFrame, axes: list[Axis]) -> Ints:
    places = [axis.places(frame[axis.name].tolist()) for axis in axes]
    return np.lexsort([range(len(frame)), *places[::-1]])
