"""Which quantity each summary estimates, over which conditions."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from simstudy.core.arrays import Floats
from simstudy.inference import frames
from simstudy.inference.cuts import CUTS, CutComparison
from simstudy.inference.design import Design
from simstudy.inference.effects import effects
from simstudy.inference.estimation import Averages, Feed, Scope, estimate_all
from simstudy.inference.observations import (
    Observed,
    Window,
)
from simstudy.inference.omissions import Omission, OmissionFinder, find_unranked_data, find_unvaried
from simstudy.inference.quantities import (
    SCORE_BY_K,
    Quantity,
    comparing,
    indicators,
    of_methods,
    quantities,
)
from simstudy.inference.ranking import Ranking
from simstudy.runner.threads import one_thread
from simstudy.study.vocabulary import ALPHAS, AT_CHOICE, SCORE

ERRORS = ("-3 or less", "-2", "-1", "0", "+1", "+2", "+3 or more")
EDGES = ("k.min", "k.max")
_COMPETING = {"_method": "methods", "method": "methods", "_criterion": "criteria", "_test": "tests"}
OF_METHODS, OF_CRITERIA = ("perturbations",), ("perturbations", "methods")


class Estimators:
    """The estimators to feed, each with the frames that are made from it afterward."""

    def __init__(self, design: Design, ks_chosen: list[int]) -> None:
        self.design, self.ks_chosen = design, ks_chosen
        self.feeds: dict[str, list[Feed]] = {}
        self.makers: dict[str, Callable[[], pd.DataFrame]] = {}
        self.scores = {"_score": range(len(design.variants["scores"]))}
        self.directions, self.values = design.directions, quantities(design.directions)
        self.cuts = CutComparison(design)
        self._rankings: dict[str, tuple[str, str, Ranking, list[Scope]]] = {}
        self.overall: Ranking | None = None
        self.of_criteria: Ranking | None = None
        # A mean over the values that a search chose would describe the search.
        if not design.manifest.target:
            self.add_means()

    def add_means(self) -> None:
        design = self.design
        has_scores = design.variants["methods"] and design.variants["scores"]
        self.overall = self.add_recovery() if has_scores else None
        self.add_tests()
        self.of_criteria = self.add_criteria() if design.variants["criteria"] else None
        everything = design.scopes([({}, list(range(len(design.true_k))))], OF_METHODS)
        if design.variants["methods"]:
            self.available("timings", self.values["time"], everything, "_method", {})

    def make(
        self, names: Collection[str], first: Iterable[Window], second: Iterable[Window]
    ) -> dict[str, pd.DataFrame]:
        feeds = [feed for name in names for feed in self.feeds.get(name, ())]
        with one_thread():
            estimate_all(feeds, first, second, self.design.strata)
            return {name: make() for name, make in self.makers.items() if name in names}

    def available(
        self,
        name: str,
        quantity: Quantity,
        scopes: Iterable[Scope],
        competitor: str,
        measures: frames.Measures,
        kind: str | None = None,
    ) -> None:
        """Add plain means. With `kind`, a ranking by that kind's failure rules marks the best."""
        if scopes := list(scopes):
            section, averages, ranking = _COMPETING[competitor], Averages(), None
            self.feeds[name] = [(comparing(section, quantity), averages, scopes)]
            if kind:
                ranking = Ranking(self._get_directions(kind, measures))
                imputed = self.design.failures.make_quantity(kind, quantity)
                self.feeds[name].append((comparing(section, imputed), ranking, scopes))
            for _, estimator, _ in self.feeds[name]:
                estimator.bounds = self.design.get_bounds(measures.get("_score"))
            self.makers[name] = lambda: frames.available(averages, competitor, measures, ranking)

    def _get_directions(self, kind: str, measures: frames.Measures) -> Floats:
        if "_score" in measures:
            return self.directions[list(measures["_score"])]
        return np.array([-1.0 if kind == "false_discovery_rate" else 1.0])

    def ranked(
        self,
        name: str,
        kind: str,
        scopes: Iterable[Scope],
        competitor: str,
        measures: frames.Measures,
    ) -> Ranking | None:
        if not (scopes := list(scopes)):
            return None
        policy, ranking = self.design.failures, Ranking(self._get_directions(kind, measures))
        quantity = comparing(_COMPETING[competitor], policy.make_quantity(kind))
        columns = {**measures, "_failure_rule": policy.list_rules(kind)}
        self.feeds[name] = [(quantity, ranking, scopes)]
        self.makers[name] = lambda: frames.ranked(ranking, competitor, columns, rates=not measures)
        if kind != SCORE_BY_K:
            self._rankings[name] = kind, _COMPETING[competitor], ranking, scopes
        ranking.bounds = self.design.get_bounds(measures.get("_score"))
        return ranking

    def find_omissions(self, score_index: int) -> dict[tuple[str, str], list[Omission]]:
        """Return what each ranking omits for one score, by the ranking's name and its factor."""
        return {
            (name, factor): self._find_omissions(name, list(group), score_index)
            for name, (*_, scopes) in self._rankings.items()
            for factor, group in groupby(scopes, lambda scope: scope.identity.get("factor", ""))
        }

    def find_leaderboard_omissions(self) -> list[list[Omission]]:
        """Return what the leaderboard omits for each score."""
        if "leaderboard" not in self._rankings:
            return []
        *_, scopes = self._rankings["leaderboard"]
        return [self._find_omissions("leaderboard", scopes, i) for i in self.scores["_score"]]

    def _find_omissions(self, name: str, scopes: list[Scope], score_index: int) -> list[Omission]:
        design, (kind, section, ranking, _) = self.design, self._rankings[name]
        sections = [*(OF_METHODS if section == "methods" else OF_CRITERIA), section]
        omissions = find_unranked_data(design, kind, score_index)
        for axis in design.vocabulary.axes.values():
            column = design.factor_columns.get(axis.factor)
            if axis.section == "data" and column and column == scopes[0].identity.get("factor"):
                omissions += find_unvaried(design, axis, design.structured)
        measure = score_index if kind in (SCORE, AT_CHOICE) else 0
        finder = OmissionFinder(design, ranking, scopes, sections)
        return omissions + finder.find(kind, measure, score_index)

    def add_recovery(self) -> Ranking | None:
        design, scores = self.design, self.scores
        clustered, entries = design.pooled(design.structured), design.by_entry()
        recovery = self.values[SCORE]

        def over(groups: Any, *apart: str) -> Iterable[Scope]:
            return design.scopes(groups, OF_METHODS, *apart)

        def rank(name: str, scopes: Iterable[Scope]) -> Ranking | None:
            return self.ranked(name, SCORE, scopes, "_method", scores)

        def crossed(name: str, values: Any) -> frames.Measures:
            positions = np.repeat(scores["_score"], len(values))
            return {"_score": list(positions), name: list(values) * len(self.directions)}

        by_entry = list(over(entries, "perturbations"))
        self.available("recovery", recovery, by_entry, "_method", scores, SCORE)
        by_variant = over(design.by_variant(), "perturbations")
        self.available("recovery_by_condition", recovery, by_variant, "_method", scores, SCORE)
        cuts = crossed("cut", CUTS)
        self.available("recovery_by_cut", self.cuts.read, by_entry, "_method", cuts, SCORE)
        by_k = crossed("k", design.manifest.ks)
        self.ranked("recovery_by_k", SCORE_BY_K, over(design.by_true_k()), "_method", by_k)
        self.ranked("leaderboard_by_k", SCORE_BY_K, over(clustered), "_method", by_k)
        self.add_oracle(by_entry)
        rank("leaderboard_by_perturbation", over(clustered, "perturbations"))
        rank("leaderboard_by_factor", over(design.by_level()))
        if overall := rank("leaderboard", over(clustered)):
            names = design.names("methods")
            self.makers["differences"] = lambda: frames.paired(overall, "method", names, scores)
            # Shares of the variance would pass over the ranges, which may have the largest.
            if not design.manifest.ranges:
                self.makers["effects"] = lambda: effects(design, overall)
        if rank("by_file", over(design.by_file())):
            # One file has no spread to tell methods apart by.
            ranked, unfounded = self.makers["by_file"], ["lower", "upper", "tied_with_best"]
            self.makers["by_file"] = lambda: ranked().drop(columns=unfounded, errors="ignore")
        return overall

    def add_oracle(self, scopes: list[Scope]) -> None:
        """The truth picks among an entry's variants, so this is kept out of every ranking."""
        labels = [variant.label for variant in self.design.variants["methods"]]
        varied = [label for label, count in Counter(labels).items() if count > 1]
        groups = [[i for i, own in enumerate(labels) if own == label] for label in varied]

        def best(window: Window) -> Observed:
            parts = [window.best_of(group, self.directions) for group in groups]
            return of_methods(Observed(*(np.stack(arrays, axis=3) for arrays in zip(*parts))))

        def named() -> pd.DataFrame:
            frame = numbered()
            return frame if frame.empty else frame.assign(method=np.take(varied, frame["method"]))

        self.available("oracle", best, scopes if varied else (), "method", self.scores)
        if "oracle" in self.makers:
            numbered, self.makers["oracle"] = self.makers["oracle"], named

    def judged_methods(self) -> list[str]:
        if self.of_criteria is None or not (cells := self.of_criteria.common_cells()):
            return []
        names, used = self.design.names("methods"), cells[1]
        by_method = used.any(axis=(0, 2, 3)).reshape(-1, len(names)).any(axis=0)
        return [name for name, judged in zip(names, np.asarray(by_method)) if judged]

    def add_tests(self) -> None:
        if self.design.variants["tests"]:
            scopes = self.design.scopes(self.design.by_variant(), OF_METHODS, "perturbations")
            self.available(
                "rejections", self.values["rejection_rate"], scopes, "_test", {"alpha": ALPHAS}
            )

    def add_criteria(self) -> Ranking | None:
        design, ks = self.design, self.design.manifest.ks
        clustered, entries = design.pooled(design.true_k > 1), design.by_entry()

        def over(groups: Any, *apart: str) -> Iterable[Scope]:
            return design.scopes(groups, OF_CRITERIA, *apart)

        def rank(name: str, scopes: Iterable[Scope]) -> Ranking | None:
            return self.ranked(name, "hit_rate", scopes, "_criterion", {})

        def errors(window: Window) -> Observed:
            steps = np.arange(-3, 4)[:, None]
            return indicators(window.choice_errors, lambda error: error.clip(-3, 3) == steps)

        def edges(window: Window) -> Observed:
            return indicators(window.choices, lambda k: k == np.array([[ks[0]], [ks[-1]]]))

        def chosen(window: Window) -> Observed:
            return indicators(window.choices, lambda k: k == np.array(self.ks_chosen)[:, None])

        hits, at_choice = self.values["hit_rate"], self.values[AT_CHOICE]
        nearest = self.values["nearest_rate"]
        in_detail = list(over(entries, *OF_CRITERIA))
        self.available("hit_rate", hits, in_detail, "_criterion", {}, "hit_rate")
        rank("criteria_by_method", over(clustered, "methods"))
        rank("criteria_by_perturbation", over(clustered, "perturbations"))
        rank("criteria_by_factor", over(design.by_level()))
        if overall := rank("criteria_leaderboard", over(clustered)):
            names = design.names("criteria")
            self.makers["criteria_differences"] = lambda: frames.paired(
                overall, "criterion", names, {}
            )
        self.available("choice_errors", errors, over(clustered), "_criterion", {"error": ERRORS})
        self.available("edge_choices", edges, over(clustered), "_criterion", {"edge": EDGES})
        nulls = over(design.pooled(design.true_k == 1))
        self.ranked("false_discoveries", "false_discovery_rate", nulls, "_criterion", {})
        unlabeled = [group for group in entries if not design.true_k[group[1]].any()]
        every_k = {"k": self.ks_chosen}
        self.available("chosen_k", chosen, over(unlabeled, *OF_CRITERIA), "_criterion", every_k)
        if len(self.directions):
            scores = self.scores
            self.available(
                "recovery_at_choice", at_choice, in_detail, "_criterion", scores, AT_CHOICE
            )
            self.ranked("criteria_by_recovery", AT_CHOICE, over(clustered), "_criterion", scores)
            self.available("nearest_rate", nearest, in_detail, "_criterion", {}, "nearest_rate")
            self.ranked("criteria_by_nearest", "nearest_rate", over(clustered), "_criterion", {})
        return overall
