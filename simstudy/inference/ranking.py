"""Means that can be ranked: over the same data sets, and with failures imputed or omitted."""

from dataclasses import replace
from typing import Any

import numpy as np

from simstudy.core.arrays import Bools, Floats, Ints
from simstudy.inference.common_ground import common_ground
from simstudy.inference.estimation import Averages, Estimate, Scope, Spread, Strata, ratio
from simstudy.inference.observations import ABSENT, FAILED, NOT_APPLICABLE, OK, REFUSED, Observed


class Ranking(Averages):
    """The competitors' means over the same data sets, so that they can be ranked.

    Only conditions in which every ranked competitor applies are used. There, a value that is not
    OK is a failure. It counts as the value that a `FailurePolicy` imputed, and is omitted if that
    is NaN.
    """

    def __init__(
        self, directions: Floats, failure_value: float | None = None, groups: Bools | None = None
    ) -> None:
        """With `failure_value`, every failure counts as it, and the values need no imputation."""
        super().__init__(groups)
        self.directions, self._failure_value = directions, failure_value
        """Per measure: 1 if larger is better, -1 if smaller is."""
        self.cell_counts: Any = 0
        """The successes and imputed failures, indexed [stratum, cell, measure, competitor]."""
        self.cell_totals: Any = 0.0
        self.cell_squares: Any = 0.0
        self.inapplicable_counts: Any = 0
        """The data sets to which no competitor applies, indexed [stratum, cell, measure]."""

    def _contested(self, observed: Observed) -> Observed:
        """Without the data sets that some competitor has yet to see, or that none could attempt.

        The values are NaN wherever they do not count.
        """
        values, status = observed
        is_seen = (status != ABSENT).all(axis=-1, where=self._members)
        is_refused = status == REFUSED
        usable = is_seen & ((status == OK) | (status == FAILED) | is_refused).any(axis=-1)
        status = np.where(is_refused, np.int8(NOT_APPLICABLE), status) * usable[..., None]
        if self._failure_value is not None:
            values = np.where(status == OK, values, self._failure_value)
        return Observed(np.where(status == ABSENT, np.nan, values), status)

    def tally(self, observed: Observed) -> None:
        values, status = contested = self._contested(observed)
        super().tally(contested)
        is_counted = ~np.isnan(values)
        values = np.where(is_counted, values, 0)
        self.cell_counts += is_counted.sum(axis=0)
        self.cell_totals += values.sum(axis=0)
        self.cell_squares += np.square(values).sum(axis=0)
        is_dropped = (observed.status == NOT_APPLICABLE) & (status == ABSENT)
        self.inapplicable_counts += is_dropped.all(axis=-1, where=self._members).sum(axis=0)

    def choose_scopes(self, scopes: list[Scope], every: Strata) -> None:
        super().choose_scopes(scopes, every)
        self.attempts = self.counts.sum(axis=0)
        self.cell_means = np.nan_to_num(ratio(self.cell_totals, self.cell_counts))
        self.omitted_counts: Ints = (self.attempts - self.cell_counts) * self.applies
        for spread in self._spreads:
            spread.common = common_ground(spread.part(self.applies) & self._members)

    def _sum_common(self, spread: Spread, array: Any) -> Any:
        """Sum `array` over the common cells, giving [stratum, measure, competitor or group]."""
        return self._summed(spread.part(array) * spread.common)

    def _compute_offsets(self, spread: Spread) -> Floats:
        """Return each cell's mean minus the mean of the scope and group that it belongs to."""
        totals, counts = (
            self._sum_common(spread, array).sum(axis=0)
            for array in (self.cell_totals, self.cell_counts)
        )
        means = np.nan_to_num(ratio(totals, counts))
        if self._groups is not None:
            means = means @ self._groups.T
        return spread.part(self.cell_means) - means

    def spread(self, observed: Observed) -> None:
        values, status = self._contested(observed)
        is_counted = ~np.isnan(values)
        residuals = np.moveaxis(np.where(is_counted, values - self.cell_means, 0), 0, 2)
        count_residuals = None
        if self.omitted_counts.any():
            # Omission makes the cells' weights random: the mean is a ratio, and is linearized.
            shares = np.nan_to_num(ratio(self.cell_counts, self.attempts))
            count_residuals = np.moveaxis(is_counted - shares * (status != ABSENT), 0, 2)
        for spread in self._spreads:
            terms = spread.part(residuals)
            if count_residuals is not None:
                offsets = self._compute_offsets(spread)[:, :, None]
                terms = terms + spread.part(count_residuals) * offsets
            summed = self._summed(terms * spread.common[:, :, None])
            spread.squares += np.square(summed).sum(axis=1)
            weighted = summed * np.sqrt(spread.weights)[:, None, None, None]
            for products, of in zip(spread.products, (~spread.real, spread.real)):
                products.add(weighted[of])

    def _estimate(self, spread: Spread) -> Estimate:
        counts = self._sum_common(spread, self.cell_counts)
        totals = self._sum_common(spread, self.cell_totals)
        failed = self._sum_common(spread, self.attempts - self.counts[0]).sum(axis=0)
        omitted = self._sum_common(spread, self.omitted_counts).sum(axis=0)
        refused = self._summed(spread.part(self.attempts) * ~spread.part(self.applies)).sum(axis=0)
        estimate = self._with_errors(spread, totals, counts, failed, refused)
        return replace(estimate, covariance=spread.covariance(totals, counts), omitted=omitted)

    def _used(self, spread: Spread) -> Bools:
        return spread.common

    def common_cells(self) -> tuple[Scope, Bools] | None:
        """The first scope with data, and the [stratum, cell, measure, competitor] it ranks on."""
        return next(iter(self.used()), None)
