"""Measurements that are recorded only as categories."""

from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from simstudy.core.arrays import LAST_DIGITS, Floats, Ints, Rng
from simstudy.core.component import without_idle
from simstudy.core.errors import NotApplicable
from simstudy.core.limits import Variables
from simstudy.core.roles import Perturbation
from simstudy.core.values.data import Data
from simstudy.core.values.sample import Sample
from simstudy.core.values.scales import Scale
from simstudy.numerics.rounding import is_constant, tie_starts

MOST_LEVELS = 1000


def equal_counts(values: Floats, levels: int) -> Ints:
    """Each value's interval, by its middle rank, so that ties stay together."""
    order = values.argsort()
    starts = tie_starts(values[order])
    counts = np.diff(starts, append=len(values))
    codes = np.empty(len(values), np.int64)
    codes[order] = np.repeat(levels * (2 * starts + counts) // (2 * len(values)), counts)
    return codes


def equal_widths(values: Floats, levels: int) -> Ints:
    """Each value's interval. One on a boundary goes to the upper."""
    if is_constant(values, 0):
        return np.zeros(len(values), np.int64)
    places = levels * ((values - values.min()) / np.ptp(values) + LAST_DIGITS)
    return np.minimum(places.astype(np.int64), levels - 1)


class Discretize(Perturbation):
    """Cut numeric variables into intervals, and keep only which interval each value is in."""

    rounded_share = "fraction"

    to: Literal["likert", "binary", "nominal"] = "likert"
    """An ordered variable; one with two levels; or one whose levels are shuffled and unordered."""

    levels: int = Field(default=5, ge=2, le=MOST_LEVELS)
    """Of a `likert` or `nominal` variable."""

    intervals: Literal["equal_counts", "equal_widths"] = "equal_counts"
    """Cut at the quantiles of each data set, or divide its range evenly."""

    fraction: float = Field(default=0.5, ge=0, le=1)
    """The share of the numeric variables to cut, drawn at random: at least one, unless it is 0."""

    variables: tuple[Variables, ...] | None = Field(default=None, min_length=1)
    """Which to cut, by their numbers from 1, in place of `fraction`."""

    @classmethod
    def stated_parameters(cls, values: dict[str, Any]) -> dict[str, Any]:
        listed = values["variables"] is not None
        return without_idle(values, levels=values["to"] == "binary", fraction=listed)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        chosen = self.settings(defaults=False)
        if "variables" in chosen and "fraction" in chosen:
            raise ValueError("'variables' and 'fraction' both choose the variables; give one")
        if self.to == "binary" and chosen.get("levels", 2) != 2:
            raise ValueError(f"a binary variable cannot have {self.levels} levels")
        return self

    def count_units(self, sample: Sample) -> int:
        return sum(not scale.is_category for scale in sample.data.scales)

    def _chosen(self, data: Data, rng: Rng) -> list[int]:
        numeric = [j for j, scale in enumerate(data.scales) if not scale.is_category]
        if self.variables is None:
            if self.fraction and not numeric:
                raise NotApplicable("needs a numeric variable, and these data have none")
            count = max(int(self.fraction * len(numeric) + 0.5 + 1e-9), int(self.fraction > 0))
            return [numeric[place] for place in rng.permutation(len(numeric))[:count]]
        if lacking := set(self.variables) - {j + 1 for j in numeric}:
            raise NotApplicable(f"needs a numeric variable {min(lacking)}, which these data lack")
        return sorted({number - 1 for number in self.variables})

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        if not (chosen := self._chosen(sample.data, rng)):
            return sample
        values, scales = sample.data.values.copy(), list(sample.data.scales)
        levels = 2 if self.to == "binary" else self.levels
        cut = equal_counts if self.intervals == "equal_counts" else equal_widths
        scale = Scale.numbered("ordered" if self.to == "likert" else "nominal", levels)
        for j in chosen:
            codes = rng.permutation(levels) if self.to == "nominal" else np.arange(levels)
            if (known := ~np.isnan(values[:, j])).any():
                values[known, j] = codes[cut(values[known, j], levels)]
            scales[j] = scale
        data = sample.data.with_values(values, scales)
        return replace(sample, data=data, parameters=None, held_out=None)
