"""The values that summaries average, and how they are laid out for the estimators."""

from collections.abc import Callable
from typing import Any

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.inference.observations import Observed, Window
from simstudy.study.vocabulary import ALPHAS, AT_CHOICE, SCORE

SCORE_BY_K = "score_by_k"

Quantity = Callable[[Window], Observed]
"""Indexed [replicate, data, perturbation, method, measure, criterion or test].

An axis that the value does not depend on has length one.
"""


def of_methods(observed: Observed) -> Observed:
    """From [..., method, measures...]."""
    return observed.rearranged(lambda a: a.reshape(*a.shape[:4], -1, 1))


def indicators(observed: Observed, test: Callable[[Any], Any]) -> Observed:
    """A measure for each row that `test` makes of the criteria's values."""
    values, status = observed.values[..., None, :], observed.status[..., None, :]
    return Observed(test(values).astype(float), status).rearranged(np.asarray)


def _rejections(window: Window) -> Observed:
    levels = np.array(ALPHAS)[:, None] * (1 + 1e-12)
    rejected = indicators(window.p_values, lambda p_value: p_value <= levels)
    return rejected.rearranged(lambda a: a[:, :, :, None])


def quantities(directions: Floats) -> dict[str, Quantity]:
    """For each kind of value. `directions` are the scores'."""
    return {
        SCORE: lambda window: of_methods(window.recovery),
        SCORE_BY_K: lambda window: of_methods(window.recovery_by_k),
        AT_CHOICE: lambda window: window.recovery_at_choice,
        "hit_rate": lambda window: indicators(window.hits, np.asarray),
        "nearest_rate": lambda window: indicators(
            window.nearest_choices(directions[0]), np.asarray
        ),
        "false_discovery_rate": lambda window: indicators(window.choice_errors, lambda e: e > 0),
        "rejection_rate": _rejections,
        "time": lambda window: of_methods(window.seconds),
    }


def comparing(section: str, quantity: Quantity, measures: Any = slice(None)) -> Quantity:
    """As [replicate, stratum, cell, measure, competitor], with this section's variants competing.

    The cells are the perturbations, by the variants of the other section.
    """

    def arranged(array: Any) -> Any:
        array = (array.swapaxes(3, 5) if section == "methods" else array)[..., measures, :]
        return array.reshape(*array.shape[:2], -1, *array.shape[4:])

    return lambda window: quantity(window).rearranged(arranged)
