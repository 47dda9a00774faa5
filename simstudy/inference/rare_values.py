"""An allowance for rare values that a run of equal values has not shown yet.

A score that is 1 in each of 30 data sets has a sample variance of 0, although a tenth of all data
sets may score 0. So a cell whose values mostly repeat is treated as if one more data set had a
distant value, as Agresti and Coull add to a rate. A cell whose values vary gets no allowance.
"""

from typing import Any

import numpy as np

from simstudy.core.arrays import Bools, Floats

TIE_TOLERANCE = 1e-12
MIN_TIE_SHARE, FULL_TIE_SHARE = 0.2, 0.4
"""Between these shares of consecutive replicates that tie, the allowance grows from none to all."""


def widen_if_equal(minimum: float, maximum: float) -> tuple[float, float]:
    """Return the extremes of some results, moved apart by their scale if all results are equal."""
    if abs(maximum - minimum) > TIE_TOLERANCE * abs(maximum) or minimum > maximum:
        return minimum, maximum
    scale = max(abs(maximum), 1)
    return minimum - scale, maximum + scale


class TieTally:
    """Counts, in each cell, the consecutive replicates with equal values."""

    def __init__(self) -> None:
        self._tie_count: Any = 0
        self._pair_count: Any = 0
        self._max_magnitude: Any = 0.0
        self._last_values: Any = np.nan

    def add(self, values: Floats, is_valid: Bools) -> None:
        """Add the next replicates, which are along the first axis."""
        values = np.where(is_valid, values, np.nan)
        magnitudes = np.abs(values)
        changes = np.abs(np.diff(values, axis=0, prepend=self._last_values))
        self._tie_count += (changes <= TIE_TOLERANCE * magnitudes).sum(axis=0)
        self._pair_count += np.isfinite(changes).sum(axis=0)
        self._max_magnitude = np.fmax(self._max_magnitude, np.fmax.reduce(magnitudes))
        self._last_values = values[-1:].copy()

    def compute_squared_deviations(self, means: Floats, bounds: Floats) -> tuple[Floats, Floats]:
        """Return the weighted squared distances from `means` to a rare value below, and above.

        `means` is indexed [..., measure, competitor]. `bounds` is indexed [measure, end], with NaN
        where a score declares none. A distance ends at the bound, and is at most the score's scale:
        the largest magnitude among 1, the bounds and the cell's values. So an adjusted Rand index
        of 1 may fall to 0, and not to its bound of -0.5.
        """
        tie_shares = self._tie_count / np.maximum(self._pair_count, 1)
        weights = np.interp(tie_shares, [MIN_TIE_SHARE, FULL_TIE_SHARE], [0, 1])
        low, high = bounds[:, :1], bounds[:, 1:]
        scales = np.fmax(np.fmax(self._max_magnitude, 1), np.fmax(np.abs(low), np.abs(high)))
        below, above = np.fmin(means - low, scales), np.fmin(high - means, scales)
        return weights * below**2, weights * above**2
