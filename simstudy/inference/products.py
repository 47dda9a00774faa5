"""Sums of products of residuals, from which the covariances of competitors' means come."""

from typing import Any

import numpy as np

from simstudy.core.arrays import Floats, Ints


def multiplied(rows: Floats) -> Floats:
    """From [row, measure, competitor] to [measure, competitor, competitor]."""
    by_measure = np.moveaxis(rows, 0, 1)
    return by_measure.mT @ by_measure


class Products:
    """Residuals are kept as they are while they take less room than their products."""

    def __init__(self) -> None:
        self._sums: Floats | None = None
        self._waiting: list[Floats] = []
        self._rows = 0

    def add(self, residuals: Floats) -> None:
        """Their last two axes are the measure and the competitor."""
        self._waiting.append(residuals.reshape(-1, *residuals.shape[-2:]))
        self._rows += len(self._waiting[-1])
        if self._rows >= residuals.shape[-1]:
            self._sums, self._waiting, self._rows = self.of(slice(None)), [], 0

    def of(self, measures: Ints | slice) -> Any:
        """Indexed [measure, competitor, competitor]; zero if nothing was added."""
        sums = 0.0 if self._sums is None else self._sums[measures]
        if not self._rows:
            return sums
        return sums + multiplied(np.concatenate([rows[:, measures] for rows in self._waiting]))
