"""One method's results along the range, and on which side of the target they surely are."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import bdtr, bdtrc, ndtri, stdtr

from simstudy.core.arrays import Floats, Ints
from simstudy.inference.intervals import cautious_interval, with_one_more
from simstudy.inference.rare_values import widen_if_equal
from simstudy.study.ranges import ParameterRange, Target

# Beyond this many standard errors nothing more is learned, and the normal quantile is infinite.
_SUREST = 8.0
MOST_LENGTHS = 80


def _runs(count: int) -> tuple[Ints, Ints]:
    """Of every length, or of some where many curves have left too many values for that."""
    lengths = np.arange(1, count + 1)
    if count > MOST_LENGTHS:
        lengths = np.unique(np.geomspace(1, count, MOST_LENGTHS).round().astype(np.int64))
    first, places = np.nonzero(np.arange(count)[:, None] + lengths <= count)
    return first, first + lengths[places] - 1


@dataclass(frozen=True)
class Curve:
    """The arrays have an item for each value of the parameter that was tried, in rising order."""

    along: ParameterRange
    target: Target
    values: Floats
    n: Ints
    means: Floats
    squares: Floats
    """Of the results about their mean."""
    extremes: tuple[float, float]
    """The least and the greatest single result."""

    @classmethod
    def of(cls, along: ParameterRange, target: Target, values: Floats, results: Floats) -> Self:
        """From one value and one result for each data set."""
        distinct, places, n = np.unique(values, return_inverse=True, return_counts=True)
        means = np.bincount(places, results, len(n)) / n
        squares = np.bincount(places, np.square(results - means[places]), len(n)).astype(float)
        extremes = results.min(initial=np.inf), results.max(initial=-np.inf)
        return cls(along, target, distinct, n, means, squares, extremes)

    def pooled(self, groups: Floats) -> Self:
        """With one item for each group of values, at their mean position."""
        places = np.unique(groups, return_inverse=True)[1]

        def total(of: Floats | Ints) -> Floats:
            return np.bincount(places, of).astype(float)

        n = total(self.n)
        means, positions = (total(self.n * each) / n for each in (self.means, self.positions))
        squares = total(self.squares + self.n * np.square(self.means - means[places]))
        values = self.along.exactly_at(positions)
        return replace(self, values=values, n=n.astype(np.int64), means=means, squares=squares)

    @property
    def intervals(self) -> tuple[Floats, Floats]:
        """Of each value's mean."""
        extremes = (0.0, 1.0) if self.target.is_rate else self.possible_extremes
        lower, upper = cautious_interval(self.n, self.means, self.squares, extremes)
        low, high = np.array(self.target.bounds, float)
        return np.where(lower < low, low, lower), np.where(upper > high, high, upper)

    @cached_property
    def positions(self) -> Floats:
        return self.along.positions(self.values)

    @cached_property
    def excess(self) -> Floats:
        return self.means - self.target.level

    @cached_property
    def runs(self) -> tuple[Ints, Ints, Floats]:
        """Runs of neighboring values: each one's first, its last, and its `_sureness`.

        If a run's mean is above the target, so is the curve somewhere in it, whatever its shape.
        """
        first, last = _runs(len(self.n))
        terms = self.n, self.n * self.excess, self.squares + self.n * self.excess**2
        sums = (np.append(0, np.cumsum(term)) for term in terms)
        n, total, squares = (own[last + 1] - own[first] for own in sums)
        return first, last, self._sureness(n, total, squares, self.extremes)

    @cached_property
    def sureness(self) -> Floats:
        """Of each value on its own."""
        first, last, sureness = self.runs
        return sureness[first == last]

    @property
    def possible_extremes(self) -> tuple[float, float]:
        """The score's bounds where it declares them, and else the extremes of the results."""
        (low, high), (least, greatest) = self.target.bounds, widen_if_equal(*self.extremes)
        if low is not None:  # An index that is corrected for chance is seldom much below 0.
            least = min(self.extremes[0], max(low, 0) if self.target.level > 0 else low)
        return least, greatest if high is None else high

    @cached_property
    def sureness_at_worst(self) -> Floats:
        """The same, allowing for a result at the score's bound although none was seen.

        A curve that seems never to cross may do so through bad results that are rare.
        """
        total, extremes = self.n * self.excess, self.possible_extremes
        return self._sureness(self.n, total, self.squares + total * self.excess, extremes)

    def _sureness(
        self, n: Ints, total: Floats, squares: Floats, extremes: tuple[float, float]
    ) -> Floats:
        """How surely a mean is above the target, or if negative below it, as a normal deviate.

        `total` and `squares` are sums of the results less the target.
        """
        level, is_above = self.target.level, total > 0
        if self.target.is_rate:
            hits = np.rint(total + n * level).astype(np.int64)
            chance: Any = np.where(is_above, bdtrc(hits - 1, n, level), bdtr(hits, n, level))
        else:
            contrary = np.where(is_above, *extremes) - level
            mean, error = with_one_more(n, total, squares, contrary)
            with np.errstate(all="ignore"):
                chance = stdtr(n, np.nan_to_num(np.where(is_above, -mean, mean) / error))
            chance = np.where(n > 1, chance, 1)
        return np.sign(total) * np.clip(-ndtri(chance), 0, _SUREST)
