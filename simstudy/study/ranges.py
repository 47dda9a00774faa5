"""What `solve` and `explore` leave open: parameters that range, and the target to be reached."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.core.errors import StudyError
from simstudy.core.paths import fold
from simstudy.study.presentation import Request

DIGITS = 4
"""A real value is rounded to so many digits of its range, so that it can be read and typed."""
USUAL_REPLICATES = 1000


@dataclass(frozen=True)
class ParameterRange:
    """A parameter of one entry that takes its own value in each replicate."""

    section: str
    label: str
    parameter: str
    """With the way to it, if it is of a component within the entry."""
    low: float
    high: float
    is_whole: bool
    is_log: bool
    column: str = ""
    step: float | None = None
    """The spacing of the real values that give distinct data, such as 1 / n for a share of n
    objects. It is 0 if the parameter acts smoothly, and None if it may act in unknown steps."""
    steps_by_condition: tuple[tuple[float | None, ...], ...] = ()
    """With `solve`, the `step` of each condition, indexed [data][perturbation]."""

    def select_condition(self, data_index: int, perturbation_index: int) -> Self:
        """Return the range with the `step` of that condition."""
        if not self.steps_by_condition:
            return self
        return replace(self, step=self.steps_by_condition[data_index][perturbation_index])

    @property
    def spacing(self) -> float:
        """Between the values that can occur; 0 if they are not known to be discrete."""
        return 1.0 if self.is_whole else self.step or 0.0

    def count_steps(self, values: Any) -> Floats:
        """Return the number of steps of `spacing` from 0 to each of `values`, rounded."""
        return np.rint(np.multiply(values, round(1 / self.spacing)))

    def get_step_values(self, step_counts: Any) -> Floats:
        """Return the value in the range that stands for each of `step_counts`."""
        decimals = DIGITS - 2 - math.floor(math.log10(self.spacing))
        values = np.round(np.multiply(step_counts, self.spacing), decimals)
        return np.clip(values, self.low, self.high) + 0.0

    @property
    def path(self) -> str:
        return f"{self.section}.{self.label}.{self.parameter}"

    def typed(self, value: float) -> int | float:
        return round(value) if self.is_whole else float(value)

    def text(self, value: float) -> str:
        return f"{value:,.0f}" if self.is_whole else f"{value:z.{DIGITS + 6}g}"

    @property
    def extent(self) -> str:
        return f"{self.text(self.low)} to {self.text(self.high)}"

    @property
    def in_words(self) -> str:
        kind = " in whole numbers" * self.is_whole + " on a logarithmic scale" * self.is_log
        return f"{self.path} from {self.extent}{kind}"

    def spelled_out(self) -> dict[str, Any]:
        ends = [self.typed(self.low), self.typed(self.high)]
        return {"between": ends, "scale": "log" if self.is_log else "linear"}

    def positions(self, values: Any) -> Floats:
        """On its scale, from 0 at the low end to 1 at the high one."""
        if self.is_log:
            return np.log(np.divide(values, self.low)) / math.log(self.high / self.low)
        return np.subtract(values, self.low) / (self.high - self.low)

    def exactly_at(self, positions: Any) -> Floats:
        if self.is_log:
            return self.low * np.power(self.high / self.low, positions)
        return self.low + (self.high - self.low) * np.asarray(positions, float)

    def nearest(self, positions: Any) -> Floats:
        """The values that a replicate can have."""
        if self.spacing:
            exact = np.where(np.equal(positions, 1), self.high, self.exactly_at(positions))
            return self.get_step_values(self.count_steps(exact))

        def rounded(value: float) -> float:
            width = min(value if self.is_log else math.inf, self.high - self.low)
            return round(value, DIGITS - 1 - math.floor(math.log10(width)))

        values = np.array([rounded(value) for value in self.exactly_at(positions).tolist()])
        values[np.asarray(positions) <= 0], values[np.asarray(positions) >= 1] = self.low, self.high
        return np.clip(values, self.low, self.high) + 0.0

    def quantiles(self, shares: Any) -> Floats:
        """Of the even distribution on its scale, in which the whole ends have full shares too."""
        if not self.is_whole:
            return self.nearest(shares)
        low, beyond, shares = self.low, self.high + 1, np.asarray(shares)
        values = low * (beyond / low) ** shares if self.is_log else low + (beyond - low) * shares
        return np.minimum(np.floor(values), self.high)


@dataclass(frozen=True)
class Target:
    word: str
    """The value as the study names it, such as `hit_rate` or a score."""
    level: float
    kind: str
    """A key of the vocabulary's `VARIES_OVER`."""
    score: str | None
    """The id of the score that the value is of."""
    larger_is_better: bool
    bounds: tuple[float | None, float | None]

    @property
    def is_rate(self) -> bool:
        return self.score is None


def require_fixed_design(
    ranges: Sequence[ParameterRange], target: Target | None, request: Request
) -> None:
    """Refuse the means that a study with ranges cannot give."""
    if target:
        raise StudyError(
            f"`solve` chose its values of {ranges[0].column} by their results, so a mean over them "
            "describes the search and not the methods. Ask for `solutions` or `solution_curves` "
            "by name, or run the study with `vary` in place of `solve`."
        )
    words = {fold(word) for word in (*request.by, *request.where)}
    for each in (each for each in ranges if words & {fold(each.column), fold(each.path)}):
        raise StudyError(
            f"{each.column} is explored over a range, and has no levels. Ask for `effect_curves` "
            "by name, or group the frames by it in Python."
        )
