"""What a study looks like in MLflow: a run per method, criterion and test, and saved views."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import pandas as pd

from simstudy.inference.summaries import Summaries
from simstudy.report.findings import subjects
from simstudy.report.plotting.style import color
from simstudy.store.manifest import Manifest, VariantRecord
from simstudy.study.vocabulary import ALPHA
from simstudy.tracking.views import CHARTS, View

OURS = "simstudy.run"
KEY = "mlflow.simstudy.key"
SUMMARY = "summary"
KINDS = {"methods": "method", "criteria": "criterion", "tests": "test"}
TIME = "cpu_ms_per_fit"
SOLUTION = ("solution", "solution_lower", "solution_upper")
_RATES = {"size": "size", "power": "power", "": "rejection_rate"}


@dataclass
class Run:
    key: str
    """What it is known by when the study is logged again."""
    name: str
    tags: dict[str, str]
    parameters: dict[str, str]
    metrics: dict[tuple[str, int], float] = field(default_factory=dict)
    """By key and step. NaN where there is no value."""

    def measure(self, key: str, value: float, step: int = 0) -> None:
        rounded = float(f"{value:.6g}") if abs(value) < 1 else round(float(value), 6)
        self.metrics[key, step] = rounded if math.isfinite(value) else math.nan

    @property
    def measured(self) -> set[str]:
        return {key for (key, _), value in self.metrics.items() if math.isfinite(value)}

    @property
    def milliseconds(self) -> int:
        """What MLflow shows as its duration: a method's time per fit, and otherwise 0."""
        return round(self.metrics[TIME, 0]) if TIME in self.measured else 0


def _key(variant: VariantRecord, kind: str) -> str:
    return f"{kind} {variant.id}"


def run_keys(manifest: Manifest) -> list[str]:
    keys = [_key(v, kind) for section, kind in KINDS.items() for v in manifest.variants[section]]
    return [*keys, SUMMARY]


def safe_keys(names: list[str], longest: int = 80) -> list[str]:
    """Distinct names in the few characters that MLflow allows."""
    keys: list[str] = []
    for name in names:
        key = stem = re.sub(r"[^\w.-]+", "_", name).strip("_.")[:longest] or "unnamed"
        while key in keys:
            key = f"{stem}_{len(keys)}" if key == stem else f"{key}_"
        keys.append(key)
    return keys


def _run(variant: VariantRecord, name: str, kind: str, position: int) -> Run:
    values = variant.levels | variant.parameters
    texts = (value if isinstance(value, str) else json.dumps(value) for value in values.values())
    parameters = {kind: variant.label} | dict(
        zip(safe_keys(list(values)), (t[:6000] for t in texts))
    )
    tags = {"kind": kind, "mlflow.runColor": color(position)}
    return Run(_key(variant, kind), name, tags, parameters)


def _logged(runs: list[Run], keys: list[str]) -> list[str]:
    measured = {key for run in runs for key in run.measured}
    return [key for key in keys if key in measured]


class Layout:
    """Runs bear display names. Keys and parameters are the study's own, which do not change."""

    def __init__(self, summaries: Summaries) -> None:
        self._summaries, design = summaries, summaries.design
        variants = design.manifest.variants
        self._own_names = {section: [v.name for v in variants[section]] for section in variants}
        self._scores = safe_keys(self._own_names["scores"])
        self._criteria = safe_keys(self._own_names["criteria"])
        self._perturbations = safe_keys(self._own_names["perturbations"])
        self.methods, self.criteria, self.tests = (
            [
                _run(variant, name, kind, position)
                for position, (variant, name) in enumerate(zip(variants[s], design.names(s)))
            ]
            for s, kind in KINDS.items()
        )

        for score, key in enumerate(self._scores):
            self._add("leaderboard", key, score)
            self._add("leaderboard_by_perturbation", key, score)
            self._add("criteria_by_recovery", f"{key}_at_choice", score)
            for run, row in self._rows("leaderboard_by_k", score):
                run.measure(f"curves/{key}_by_k", row["mean"], row["k"])
        self._add("criteria_leaderboard", "hit_rate")
        self._add("criteria_by_perturbation", "hit_rate")
        self._add("false_discoveries", "false_discovery_rate")
        for run, row in [*self._rows("leaderboard"), *self._rows("criteria_leaderboard")]:
            for count in ("n", "failed", "tied_with_best"):
                run.measure(count, row[count])
        for row in summaries.timings.to_dict("records"):
            self.methods[row["_method"]].measure(TIME, 1000 * row["mean"])
            self.methods[row["_method"]].measure(f"{TIME}_mcse", 1000 * row["mcse"])
        self._conditions = self._condition_keys() if self.tests or design.manifest.target else {}
        for row in summaries.get("solutions").to_dict("records"):
            self._add_solution(row)
        if not (rejections := summaries.get("rejections")).empty:
            for position, rows in rejections[rejections["alpha"] == ALPHA].groupby("_test"):
                self._add_test(self.tests[position], rows)

    def summary(self, is_editable: bool) -> Run:
        """`replicates` grows, so it is a parameter only in a store where those can be edited."""
        manifest = self._summaries.design.manifest
        fixed = manifest.model_dump(include={"seed", "k_min", "k_max"}) | manifest.libraries
        fixed |= {"question": manifest.question[:6000]} if manifest.ranges else {}
        growing = {"replicates": str(manifest.replicates)}
        parameters = {key: str(value) for key, value in fixed.items()}
        parameters |= growing if is_editable else {}
        return Run(SUMMARY, SUMMARY, {"kind": SUMMARY} | growing, parameters)

    def _rows(self, name: str, score: int = 0) -> Iterator[tuple[Run, dict[str, Any]]]:
        """A summary's rows, each with the run of its method or criterion."""
        for row in self._summaries.of_score(name, score).to_dict("records"):
            if "_criterion" in row:
                yield self.criteria[row["_criterion"]], row
            else:
                yield self.methods[row["_method"]], row

    def _add(self, name: str, key: str, score: int = 0) -> None:
        for run, row in self._rows(name, score):
            part = f"/{self._perturbations[row['_perturbation']]}" if "_perturbation" in row else ""
            # The suffix keeps a metric from being the folder of others, which a file store forbids.
            group = "_by" * bool(part)
            run.measure(f"{key}{group}{part}", row["mean"])
            run.measure(f"{key}_mcse{group}{part}", row["mcse"])

    def _condition_keys(self) -> dict[tuple[int, ...], str]:
        """By the positions of the data and the perturbation."""
        data, perturbations = self._own_names["data"], self._own_names["perturbations"]
        pairs = product(data, perturbations if len(perturbations) > 1 else [""])
        keys = safe_keys([" ".join(pair) for pair in pairs], longest=200)
        return dict(zip(product(range(len(data)), range(len(perturbations))), keys))

    def _add_solution(self, row: dict[str, Any]) -> None:
        """On the run of its test or method, by what else tells its curve from the others."""
        run = self.tests[row["_test"]] if "_test" in row else self.methods[row["_method"]]
        parts = [self._criteria[row["_criterion"]]] if "_criterion" in row else []
        parts += [self._conditions[row["_data"], row["_perturbation"]]] * (
            len(self._conditions) > 1
        )
        by = f"_by/{'.'.join(parts)[:220]}" if parts else ""
        for key, column in zip(SOLUTION, ("value", "lower", "upper")):
            run.measure(key + by, row[column])
        run.tags[f"status{by}"] = row["status"]

    def _of_solutions(self, kind: str, runs: list[Run]) -> View | None:
        measured = dict.fromkeys(key for run in runs for key, _ in run.metrics)
        keys = _logged(runs, [key for key in measured if key.startswith(SOLUTION)])
        values = [key for key in keys if not key.startswith(SOLUTION[1:])]
        # The first is shown with its interval. A view has room for only some of the rest.
        return View(kind, keys[: len(SOLUTION)], values[:1], values[1:]) if keys else None

    def _add_test(self, run: Run, rows: pd.DataFrame) -> None:
        """Sizes and powers are not averaged: a good mean size can hide one far over the level."""
        for row in rows.to_dict("records"):
            rate = _RATES[row["measures"]]
            condition = self._conditions[row["_data"], row["_perturbation"]]
            run.measure(f"{rate}_by/{condition}", row["mean"])
            run.measure(f"{rate}_mcse_by/{condition}", row["mcse"])
        for measure, rates in rows.groupby("measures")["mean"]:
            run.measure(f"{_RATES[measure]}_min", rates.min())
            run.measure(f"{_RATES[measure]}_max", rates.max())
        for count in ("n", "failed"):
            run.measure(count, rows[count].sum())

    def _leaderboard(
        self, kind: str, runs: list[Run], key: str, other: str, larger_is_better: bool
    ) -> View | None:
        """Ranked by `key`, or if that has no values by `other`, of which less is better."""
        if not (bars := _logged(runs, [key, other])):
            return None
        columns = _logged(runs, [key, f"{key}_mcse", "tied_with_best", "failed", other])
        parts = [f"{key}_by/{name}" for name in self._perturbations if len(self._perturbations) > 1]
        return View(
            kind,
            list(dict.fromkeys([bars[0], *columns])),
            bars,
            _logged(runs, parts),
            ascending=bars[0] == other or not larger_is_better,
            curves=_logged(runs, [f"curves/{key}_by_k"]),
        )

    def _of_methods(self) -> View | None:
        if not self._scores:
            return None
        score = self._summaries.first_score
        # With no score, a leaderboard would rank the methods by their speed.
        if not _logged(self.methods, [key := self._scores[score]]):
            return None
        larger_is_better = self._summaries.design.variants["scores"][score].larger_is_better
        return self._leaderboard("method", self.methods, key, TIME, larger_is_better)

    def _of_tests(self) -> View | None:
        rates = _RATES.values()
        ends = _logged(self.tests, [f"{rate}_{end}" for rate in rates for end in ("min", "max")])
        parts = [f"{rate}_by/{name}" for rate in rates for name in self._conditions.values()]
        return View("test", [*ends, "failed"], ends, _logged(self.tests, parts)) if ends else None

    def views(self) -> dict[str, View]:
        """The first is the study's subject, and the charts are of it."""
        made = {
            "methods": self._of_methods(),
            "criteria": self._leaderboard(
                "criterion", self.criteria, "hit_rate", "false_discovery_rate", True
            ),
            "tests": self._of_tests(),
        }
        if self._summaries.design.manifest.target:
            made["methods"] = self._of_solutions("method", self.methods)
            made["tests"] = self._of_solutions("test", self.tests)
        found = {key: view for key in subjects(self._summaries) if (view := made[key])}
        if not found:
            return {}
        subject = next(iter(found))
        return {subject: found[subject], CHARTS: found[subject]} | found
