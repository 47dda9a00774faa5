"""One value of every data set, beside the point of the ranges at which that was drawn."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from simstudy.core.arrays import Floats, Ints
from simstudy.inference.failures import FailurePolicy, FailureRule, compute_worst, select_worse
from simstudy.inference.observations import (
    FAILED,
    NOT_APPLICABLE,
    OK,
    REFUSED,
    Observed,
    Statuses,
    Windows,
)
from simstudy.store.manifest import Manifest
from simstudy.study.vocabulary import SCORE


@dataclass(frozen=True)
class PerDataSet:
    """Indexed [replicate, data, perturbation], and then as each field says."""

    points: Floats
    """By range."""
    values: Floats
    """By method, and by criterion or test. An axis that the value lacks has length one.

    Read them through `impute_failures`.
    """
    status: Statuses
    """As `values`."""
    true_k: Ints
    scored_ks: Ints
    """Of a score: by method, the partition that it judged, as in `Window.recovered_ks`."""
    failure_rule: FailureRule

    def impute_failures(self, values: Floats, status: Statuses) -> Floats:
        """Return a slice of `values` with failures as in rankings, and NaN where nothing counts.

        The first axis of `values` and `status` is the replicates. A criterion inherits the failures
        of fits that it could never have judged, and those are none of its own.
        """
        if direction := self.failure_rule.worst_direction:
            # The slice's own worst, so that a search does not depend on its later rounds.
            worst = compute_worst(
                Observed(values, status), direction, tuple(range(values.ndim - 2))
            )
            values = np.where(status == OK, values, select_worse(values, worst, direction))
        applies = (status == OK).any(axis=0) | ~(status == NOT_APPLICABLE).any(axis=0)
        return np.where((status == OK) | ((status == FAILED) & applies), values, np.nan)


def read_per_data_set(folder: Path, manifest: Manifest, kind: str, measure: int) -> PerDataSet:
    """`measure` is the position of a score or of a level of significance, if the kind has one."""
    policy, parts = FailurePolicy(manifest), []
    quantity = policy.make_quantity(kind)
    for window in Windows(folder, manifest):
        values, status = (part[..., measure, :].copy() for part in quantity(window))
        status[status == REFUSED] = NOT_APPLICABLE
        ks = window.recovered_ks[..., measure].copy() if kind == SCORE else np.empty(0, np.int64)
        parts.append((values, status, window.true_k, ks))
    arrays: list[Any] = [np.concatenate(each) for each in zip(*parts)]
    values, status, true_k, ks = arrays
    if kind == "rejection_rate":
        values[status != OK] = 0
    rule = policy.get_rule(kind, measure)
    return PerDataSet(manifest.points(range(manifest.replicates)), values, status, true_k, ks, rule)
