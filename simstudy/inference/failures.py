"""What a failure counts as in a ranked mean. No rule reads a method that the study did not name."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.inference.observations import (
    FAILED,
    NOT_APPLICABLE,
    OK,
    REFUSED,
    Observed,
    Statuses,
    Window,
)
from simstudy.inference.quantities import SCORE_BY_K, Quantity, quantities
from simstudy.store.manifest import Manifest, VariantRecord
from simstudy.study.failures import Fallback
from simstudy.study.vocabulary import AT_CHOICE, SCORE

WRONG_ANSWERS = {"hit_rate": 0.0, "nearest_rate": 0.0, "false_discovery_rate": 1.0}
"""For each rate of a criterion, the value of a wrong choice of k."""
UNRANKED_KINDS = ("rejection_rate", "time")


@dataclass(frozen=True)
class FailureRule:
    """The rule for one score or rate. Of its fields, the first that gives a value applies."""

    fallback: str | None = None
    """The display name of the method whose value replaces that of a failed fit."""
    worst_direction: float = 0.0
    """If not 0, the method's own worst value is used; 1 where larger is better, otherwise -1."""
    value: float | None = None
    """None omits the failure. With `worst_direction`, it is the most that a failure can earn."""

    @property
    def imputes(self) -> bool:
        return bool(self.fallback or self.worst_direction or self.value is not None)


OMIT = FailureRule()


def compute_worst(observed: Observed, directions: Any, axis: Any) -> Floats:
    """Return the worst successful value along `axis`, or NaN where there is no success."""
    merits = np.where(observed.status == OK, directions * observed.values, np.nan)
    return directions * np.fmin.reduce(merits, axis=axis, initial=np.nan)


def select_worse(first: Any, second: Any, directions: Any) -> Floats:
    """Return the worse of two values by `directions`, ignoring NaN."""
    return directions * np.fmin(directions * first, directions * second)


class FailurePolicy:
    """A study's rules. With `failures: worst`, call `find_worst_values` before `impute`."""

    def __init__(self, manifest: Manifest, method_names: list[str] | None = None) -> None:
        """`method_names` are the display names of the method variants, if they have any."""
        self._setting, self._scores = manifest.failures, manifest.variants["scores"]
        self._directions = np.where([v.larger_is_better for v in self._scores], 1.0, -1)
        self._quantities, self._k_count = quantities(self._directions), len(manifest.ks)
        self._has_criteria = bool(manifest.variants["criteria"])
        self._worst_values: dict[str, Floats] = {}
        self._fallback_index: int | None = None
        self._fallback_name: str | None = None
        if isinstance(self._setting, Fallback):
            methods = manifest.variants["methods"]
            names = [method.name for method in methods]
            index = self._setting.find_method_index([method.label for method in methods], names)
            self._fallback_index, self._fallback_name = index, (method_names or names)[index]

    def get_rule(self, kind: str, score_index: int = 0) -> FailureRule:
        """Return the rule for a `kind` of value. Times and tests' rates omit their failures."""
        if self._setting == "omit" or kind in UNRANKED_KINDS:
            return OMIT
        if kind in WRONG_ANSWERS:
            return FailureRule(self._fallback_name, value=WRONG_ANSWERS[kind])
        score = self._scores[score_index]
        if self._setting == "worst":
            return _make_worst_rule(score)
        return FailureRule(self._fallback_name, value=score.failure_value)

    def list_rules(self, kind: str, measure_count: int | None = None) -> list[FailureRule]:
        """Return a rule per measure. `measure_count` is for a quantity with several per score."""
        if kind not in (SCORE, SCORE_BY_K, AT_CHOICE):
            return [self.get_rule(kind)] * (measure_count or 1)
        repeats = self._k_count if kind == SCORE_BY_K else 1
        if measure_count:
            repeats = measure_count // len(self._scores)
        return [self.get_rule(kind, i) for i in range(len(self._scores)) for _ in range(repeats)]

    def find_worst_values(self, windows: Iterable[Window]) -> None:
        """Record each method's worst values. `windows` is read only if a rule needs them."""
        if not any(rule.worst_direction for rule in self.list_rules(SCORE)):
            return
        kinds = (SCORE, SCORE_BY_K, AT_CHOICE) if self._has_criteria else (SCORE, SCORE_BY_K)
        for window in windows:
            for kind in kinds:
                directions = _to_column(rule.worst_direction for rule in self.list_rules(kind))
                worst = compute_worst(self._quantities[kind](window), directions, (0, 1, 2))
                earlier = self._worst_values.get(kind, np.nan)
                self._worst_values[kind] = select_worse(earlier, worst, directions)

    def impute(self, kind: str, window: Window, observed: Observed) -> Observed:
        """Return a `Quantity`'s values with the imputed value, or NaN, wherever it is not OK."""
        values, status = observed
        if not ((status == FAILED) | (status == NOT_APPLICABLE)).any():
            return Observed(np.where(status == OK, values, np.nan), status)
        rules = self.list_rules(kind, values.shape[4])
        imputed = _to_column(rule.value for rule in rules)
        if (worst := self._worst_values.get(kind)) is not None:
            directions = _to_column(rule.worst_direction for rule in rules)
            worst = worst.repeat(len(rules) // worst.shape[1], axis=1)
            imputed = np.where(directions != 0, select_worse(imputed, worst, directions), imputed)
        fit_status: Statuses = window.fit_status[..., None, None]
        if (index := self._fallback_index) is not None and rules[0].fallback:
            has_fallback = np.isin(fit_status, (FAILED, REFUSED)) & (status[:, :, :, [index]] == OK)
            imputed = np.where(has_fallback, values[:, :, :, [index]], imputed)
        if kind in (SCORE, SCORE_BY_K):
            # Only a method's own refusal is imputed; a score's refusal is not the method's fault.
            is_refused = (status == NOT_APPLICABLE) & (fit_status == REFUSED)
            status = np.where(is_refused, REFUSED, status).astype(np.int8)
            imputed = np.where(status == NOT_APPLICABLE, np.nan, imputed)
        return Observed(np.where(status == OK, values, imputed), status)

    def make_quantity(self, kind: str, source: Quantity | None = None) -> Quantity:
        """Return the imputed quantity of this `kind`, or `source` imputed by that kind's rules."""
        read = source or self._quantities[kind]
        if kind in UNRANKED_KINDS:
            return read
        return lambda window: self.impute(kind, window, read(window))


def _make_worst_rule(score: VariantRecord) -> FailureRule:
    bound = score.value_range[0 if score.larger_is_better else 1]
    if bound is not None:
        return FailureRule(value=bound)
    direction = 1.0 if score.larger_is_better else -1.0
    return FailureRule(worst_direction=direction, value=score.failure_value)


def _to_column(values: Iterable[float | None]) -> Floats:
    """Return an array indexed [measure, 1], with NaN for None."""
    return np.array(list(values), float)[:, None]
