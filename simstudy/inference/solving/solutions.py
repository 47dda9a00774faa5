"""The curves of a study with `solve`, and its summaries."""

from collections.abc import Iterator
from itertools import groupby, product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simstudy.core.arrays import Floats
from simstudy.core.wording import listed
from simstudy.inference.observations import FAILED, NO_DATA, NOT_APPLICABLE, OK
from simstudy.inference.per_data_set import read_per_data_set
from simstudy.inference.solving import crossing as crossings
from simstudy.inference.solving.curve import Curve
from simstudy.store.manifest import Manifest
from simstudy.store.parquet import position_column
from simstudy.study.ranges import ParameterRange
from simstudy.study.vocabulary import ALPHA, ALPHAS, VARIES_OVER

POOLS_PER_STEP, SMALLEST_POOL = 3, 30

Place = tuple[int, ...]


def _measure(manifest: Manifest) -> int:
    assert manifest.target is not None
    if manifest.target.score:
        return manifest.ids()["scores"].index(manifest.target.score)
    return ALPHAS.index(ALPHA) if "alpha" in VARIES_OVER[manifest.target.kind] else 0


class Curves:
    """A curve for each condition and method, and for each criterion or test."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        assert manifest.target is not None
        self.along, self.target = manifest.ranges[0], manifest.target
        self.results = read_per_data_set(folder, manifest, self.target.kind, _measure(manifest))
        self.conditions = list(product(*map(range, self.results.values.shape[1:3])))

    def get_range(self, condition: Place) -> ParameterRange:
        return self.along.select_condition(*condition)

    def values_tried(self, condition: Place) -> Floats:
        return self.results.points[:, condition[0], condition[1], 0]

    def of(self, condition: Place, replicates: int | None = None) -> dict[Place, Curve]:
        """From so many of the condition's first replicates, by method and criterion or test."""
        (data, perturbation), target = condition, self.target
        values = self.results.values[:replicates, data, perturbation]
        status = self.results.status[:replicates, data, perturbation]
        results = self.results.impute_failures(values, status)
        # A curve of failures alone would be one of a value that was never measured.
        counts = ~np.isnan(results) & (status == OK).any(axis=0)
        tried = self.values_tried(condition)[:replicates]
        return {
            (m, c): Curve.of(self.get_range(condition), target, tried[own], results[own, m, c])
            for m, c in product(*map(range, values.shape[1:]))
            for own in [counts[:, m, c]]
        }

    def _each(self) -> Iterator[tuple[dict[str, int], Curve, Any]]:
        """With the columns of positions that name it, and the statuses of its data sets."""
        over = VARIES_OVER[self.target.kind]
        axes = {"methods": 0, "criteria": 1, "tests": 1}
        for data, perturbation in self.conditions:
            for who, curve in self.of((data, perturbation)).items():
                names = {"data": data, "perturbations": perturbation}
                names |= {section: who[axis] for section, axis in axes.items() if section in over}
                columns = {position_column(section): place for section, place in names.items()}
                yield columns, curve, self.results.status[:, data, perturbation, who[0], who[1]]

    def frames(self) -> dict[str, pd.DataFrame]:
        solutions, points, pooled = [], [], []
        for columns, curve, status in self._each():
            counts = {
                "n": curve.n.sum(),
                "failed": np.isin(status, (FAILED, NO_DATA)).sum(),
                "not_applicable": (status == NOT_APPLICABLE).sum(),
            }
            solutions.append(columns | _solution(curve) | counts)
            points.append(pd.DataFrame(columns | _means(curve)))
            pooled.append(_means(_pooled(curve)))
        return {
            "solutions": pd.DataFrame(solutions).assign(_pooled=pooled),
            "solution_curves": pd.concat(points, ignore_index=True),
        }


def _pooled(curve: Curve) -> Curve:
    """For drawing. Close values are joined, and those with few data sets go to a surveyed one."""
    steps = np.round(curve.positions * POOLS_PER_STEP * crossings.SURVEY_STEPS).astype(np.int64)
    is_small = np.bincount(steps, curve.n)[steps] < SMALLEST_POOL
    return curve.pooled(
        np.where(is_small, POOLS_PER_STEP * np.round(steps / POOLS_PER_STEP), steps)
    )


def _means(curve: Curve) -> dict[str, Any]:
    lower, upper = curve.intervals
    means = {"value": curve.values, "mean": curve.means, "lower": lower, "upper": upper}
    return means | {"n": curve.n}


def _note(curve: Curve, found: crossings.Crossing) -> str:
    """What the curve does, beyond its status."""
    surveyed, text = crossings.surveyed(curve.along), curve.along.text

    def at(values: Any) -> str:
        """Surveyed values, with neighbors joined."""
        chosen = groupby(zip(np.isin(surveyed, values), surveyed), key=lambda pair: pair[0])
        runs = ([text(value) for _, value in run] for is_chosen, run in chosen if is_chosen)
        return listed([" to ".join(dict.fromkeys([run[0], run[-1]])) for run in runs], None)

    notes = {}
    if found.status == crossings.SEVERAL:
        spans = [f"between {text(low)} and {text(high)}" for low, high in crossings.spans(curve)]
        notes["crosses"] = ", and ".join(spans)
    if found.status == crossings.UNCLEAR:
        merits = crossings.sides(curve) * (1 if curve.target.larger_is_better else -1)
        notes["falls short at"] = at(surveyed[merits < 0])
        notes["meets the target at"] = at(surveyed[merits > 0])
        notes["is too near to tell at"] = at(np.intersect1d(surveyed[merits == 0], curve.values))
    notes["may cross again at"] = at(crossings.contrary(curve, found, crossings.SUSPICIOUS))
    if len(curve.n):
        notes["has no results at"] = at(np.setdiff1d(surveyed, curve.values))
    return "; ".join(f"{verb} {where}" for verb, where in notes.items() if where)


def _solution(curve: Curve) -> dict[str, Any]:
    found = crossings.crossing(curve)
    is_found = found.status == crossings.FOUND
    return {
        "parameter": curve.along.path,
        "target": curve.target.word,
        "level": curve.target.level,
        **dict(zip(("value", "lower", "upper"), crossings.answer(curve, found))),
        "status": found.status,
        "met": ("above" if crossings.is_met_above(curve, found) else "below") * is_found,
        "interval": ("fitted" if found.is_fitted else "bracket") * is_found,
        "note": _note(curve, found),
    }
