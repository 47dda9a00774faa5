"""Means with Monte Carlo standard errors, in two passes over the replicates.

A quantity is an array indexed [replicate, stratum, cell, measure, competitor]. A stratum is a data
variant: fixed by design, so the spread between strata is not error. The cells of one replicate and
stratum come from one base data set, so they are added up before any variance is taken. Competitors
(methods or criteria) are compared with each other within each measure.

Real data are different, since a replicate only repeats them. Where a mean is over several real data
sets, they form one more stratum, in which each of them counts as a single replicate.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from simstudy.core.arrays import Bools, Floats, Ints
from simstudy.inference.observations import (
    ABSENT,
    FAILED,
    NO_DATA,
    NOT_APPLICABLE,
    OK,
    Observed,
    Window,
)
from simstudy.inference.products import Products, multiplied
from simstudy.inference.rare_values import TieTally


@dataclass(frozen=True)
class Scope:
    """The part of the design that one group of rows in a summary averages over."""

    identity: dict[str, Any]
    strata: Ints
    cells: Ints


class Strata(NamedTuple):
    """What the data variants have in common."""

    twins: Ints
    """Those with the same number hold the very same data."""
    sources: Ints
    """Those with the same number come from one real data set; -1 if they are simulated."""
    unvarying: Bools
    """Whether every replicate is the same, under each of the perturbations."""


@dataclass(frozen=True)
class Estimate:
    """Arrays indexed [measure, competitor]."""

    mean: Floats
    mcse: Floats
    n: Ints
    failed: Ints
    not_applicable: Ints
    freedom: Floats
    """Effective degrees of freedom."""
    base_data_sets: Ints
    """How many independent ones are behind the mean."""
    simulation_error: Floats
    """The part of `mcse` that more replicates would remove, or a rare value's effect if larger."""
    all_real: bool
    rare_decrease: Floats
    rare_increase: Floats
    """How far one more data set with a rare value would move the mean: see `rare_values`."""
    covariance: Callable[[Ints], Floats] | None = None
    """Of these measures' means, indexed [measure, competitor, competitor]. All may not fit."""
    omitted: Any = 0
    """Of a ranking: how many of the `failed` are not in `n`, since no value was imputed."""
    missing_data: Any = 0
    """Of plain means: how many of the `failed` are failures of the generator or perturbation."""

    def mask_incomplete(self) -> Estimate:
        """Return a copy without the means that omit failures, which cannot be ranked."""
        is_complete = self.omitted == 0
        return replace(self, mean=np.where(is_complete, self.mean, np.nan), n=self.n * is_complete)

    def of(self, measures: Ints) -> Estimate:
        arrays: dict[str, Any] = {
            name: own[measures] for name, own in vars(self).items() if isinstance(own, np.ndarray)
        }
        if covariance := self.covariance:
            arrays["covariance"] = lambda among: covariance(measures[among])
        return replace(self, **arrays)


def ratio(numerator: Any, denominator: Any) -> Floats:
    with np.errstate(all="ignore"):
        return np.where(denominator > 0, numerator / denominator, np.nan)


@dataclass
class Spread:
    """Sums of squared residuals for scopes with the same strata and the same number of cells.

    Measures never mix, so the scopes' measures are laid end to end and worked on as one scope's.
    """

    scopes: list[Scope]
    weights: Floats
    """Per stratum: n / (n - 1), times the number of times that the same data are in the scope."""
    sources: Bools
    """A row per real data set, which marks its strata."""
    unvarying: Bools
    squares: Any = 0.0
    products: tuple[Products, Products] = field(default_factory=lambda: (Products(), Products()))
    """Of the simulated strata, and of the real ones."""
    common: Any = None

    @property
    def strata(self) -> Ints:
        return self.scopes[0].strata

    @cached_property
    def _cells(self) -> Ints:
        return np.array([scope.cells for scope in self.scopes]).T

    def part(self, array: Any) -> Any:
        """The scopes' share of an array indexed [stratum, cell, ..., measure, competitor]."""
        taken = np.moveaxis(array[self.strata[:, None, None], self._cells], 2, -3)
        return taken.reshape(*taken.shape[:-3], -1, taken.shape[-1])

    @cached_property
    def real(self) -> Bools:
        return np.asarray(self.sources.any(axis=0))

    def across_sources(self, totals: Floats, counts: Ints) -> tuple[Floats, Ints]:
        """Residuals whose squares add up to the real data sets' variance; and how many count.

        Their spread is that of their own means, so that none can shrink it by weighing more.
        """
        sizes = np.tensordot(self.sources, counts, 1)
        means = np.nan_to_num(ratio(np.tensordot(self.sources, totals, 1), sizes))
        number = (sizes > 0).sum(axis=0)
        residuals = (means - means.sum(axis=0) / np.maximum(number, 1)) * (sizes > 0)
        return residuals * np.sqrt(np.square(sizes).sum(axis=0) / np.maximum(number - 1, 1)), number

    def covariance(self, totals: Floats, counts: Ints) -> Callable[[Ints], Floats]:
        def of(measures: Ints) -> Floats:
            simulated, real = (products.of(measures) for products in self.products)
            if self.real.any():
                residuals, number = self.across_sources(totals[:, measures], counts[:, measures])
                real = np.where(number[:, :, None] > 1, multiplied(residuals), real)
            n = counts[:, measures].sum(axis=0)
            covariance = ratio(simulated + real, n[:, :, None] * n[:, None, :])
            covariance[n == 1] = np.nan
            return covariance

        return of


class Averages:
    """Each competitor's mean over the data sets on which it has a value."""

    def __init__(self, groups: Bools | None = None) -> None:
        """With `groups`, indexed [competitor, group], there is one mean over each one's members."""
        self._groups = None if groups is None else groups.astype(np.int64)
        self._members: Any = True if groups is None else groups.any(axis=1)
        self.counts: Any = 0
        """Indexed [status - 1, stratum, cell, measure, competitor]."""
        self.total: Any = 0.0
        self.missing_data_counts: Any = 0
        self.units: Any = 0
        self._spreads: list[Spread] = []
        self.bounds: Floats = np.full((1, 2), np.nan)
        """The range of the values, indexed [measure, end]. One row serves all measures."""
        self._ties = TieTally()

    def tally(self, observed: Observed) -> None:
        """The first pass."""
        values, status = observed
        kinds = (status == OK, (status == FAILED) | (status == NO_DATA), status == NOT_APPLICABLE)
        self.counts += np.array([kind.sum(axis=0) for kind in kinds])
        self.missing_data_counts += (status == NO_DATA).sum(axis=0)
        self.total += np.where(status == OK, values, 0).sum(axis=0)
        self.units += self._present(observed).sum(axis=0)
        self._ties.add(values, kinds[0])

    def _summed(self, part: Any) -> Any:
        """Over the cells, and the members of each group."""
        total = part.sum(axis=1)
        return total if self._groups is None else total @ self._groups

    @cached_property
    def applies(self) -> Any:
        """After the first pass. A criterion inherits failures, even where it could never apply."""
        succeeded, failed, refused = self.counts > 0
        return succeeded | (failed & ~refused)

    def _present(self, observed: Observed) -> Bools:
        return (observed.status != ABSENT).any(axis=(2, 3, 4))

    def choose_scopes(self, scopes: list[Scope], every: Strata) -> None:
        """Between the passes."""
        for _, (first, *rest) in groupby(scopes, lambda s: (s.strata.tolist(), len(s.cells))):
            strata = first.strata[self.units[first.strata] > 0]
            if len(strata):
                n, kin, sources = self.units[strata], every.twins[strata], every.sources[strata]
                weights = ratio(n, n - 1) * np.bincount(kin)[kin]
                marks = np.unique(sources[sources >= 0])[:, None] == sources
                seen = [Scope(scope.identity, strata, scope.cells) for scope in (first, *rest)]
                self._spreads.append(Spread(seen, weights, marks, every.unvarying[strata]))

    def spread(self, observed: Observed) -> None:
        """The second pass."""
        ok, present = observed.status == OK, self._present(observed)
        values, counted = (np.moveaxis(a, 0, 2) for a in (np.where(ok, observed.values, 0), ok))
        for spread in self._spreads:
            total, count, sums, sizes = (
                self._summed(spread.part(a)) for a in (self.total, self.counts[0], values, counted)
            )
            mean = np.nan_to_num(ratio(total.sum(axis=0), count.sum(axis=0)))
            # A mean over the successes is a ratio of two sums, and this is its linear part.
            linear = sums - mean * sizes
            center = (total - mean * count) / self.units[spread.strata, None, None]
            residuals = (linear - center[:, None]) * present.T[spread.strata, :, None, None]
            spread.squares += np.square(residuals).sum(axis=1)

    def used(self) -> list[tuple[Scope, Bools]]:
        """For each estimate, the [stratum, cell, measure, competitor] that went into it."""
        return [
            pair
            for spread in self._spreads
            for pair in zip(spread.scopes, np.split(self._used(spread), len(spread.scopes), axis=2))
        ]

    def _used(self, spread: Spread) -> Bools:
        return spread.part(self.counts[0]) > 0

    def joined_estimates(self) -> Iterator[tuple[list[Scope], Estimate]]:
        """One for several scopes at a time, with their measures end to end."""
        return ((spread.scopes, self._estimate(spread)) for spread in self._spreads)

    def estimates(self) -> list[tuple[Scope, Estimate]]:
        return [
            (scope, estimate.of(own))
            for scopes, estimate in self.joined_estimates()
            for scope, own in zip(scopes, np.arange(len(estimate.n)).reshape(len(scopes), -1))
        ]

    def _estimate(self, spread: Spread) -> Estimate:
        counts, failed, refused = (self._summed(spread.part(each)) for each in self.counts)
        totals = self._summed(spread.part(self.total))
        estimate = self._with_errors(spread, totals, counts, failed.sum(0), refused.sum(0))
        missing_data = self._summed(spread.part(self.missing_data_counts)).sum(axis=0)
        return replace(estimate, missing_data=missing_data)

    @cached_property
    def _rare_squares(self) -> list[Floats]:
        """After the first pass: each cell's squared distances to a rare value, times its count."""
        means = ratio(self.total, self.counts[0])
        squares = self._ties.compute_squared_deviations(means, self.bounds)
        return [self.counts[0] * each for each in squares]

    def _with_errors(
        self, spread: Spread, totals: Floats, counts: Ints, failed: Ints, refused: Ints
    ) -> Estimate:
        """`totals` and `counts` have a row per stratum."""
        n, units, real = counts.sum(axis=0), self.units[spread.strata], spread.real
        mean = ratio(totals.sum(axis=0), n)
        terms, degrees = spread.weights[:, None, None] * spread.squares, units[:, None, None] - 1
        simulation_error = ratio(np.sqrt(terms.sum(axis=0)), n)
        base = np.full(n.shape, units[~real].sum())
        used, unit_count = self._used(spread), np.minimum(units.sum(), n)
        rare = np.array([self._summed(spread.part(each) * used) for each in self._rare_squares])
        rare_shift = np.sqrt(ratio(rare.sum(axis=1), n)) / (unit_count + 1)
        simulation_error = np.fmax(simulation_error, rare_shift.max(axis=0))
        if real.any():
            residuals, number = spread.across_sources(totals, counts)
            replaced = real[:, None, None] & (number > 1)
            across = np.square(residuals).sum(axis=0)
            terms = np.array([*np.where(replaced, 0, terms), across])
            degrees = np.array([*np.where(replaced, 0, degrees), np.maximum(number - 1, 0)])
            alone = max(units[real & ~spread.unvarying].sum(), 1)
            base += np.where(number == 1, alone, number)
            # Across real data sets, equal replicates are no run of ties, but equal means are.
            rare *= ~replaced | (across <= 1e-26 * np.square(totals.sum(axis=0)))
            unit_count = np.where(number > 1, base, unit_count)
            rare_shift = np.sqrt(ratio(rare.sum(axis=1), n)) / (unit_count + 1)
        variance, most = terms.sum(axis=0), degrees.sum(axis=0)
        mcse = ratio(np.sqrt(variance), n)
        constant = (mcse < 1e-13 * np.abs(mean)) | (mcse == 0)
        # Welch's form: the plain one is far too small when each stratum has few replicates.
        freedom = ratio(variance**2, (terms**2 / (degrees + 2)).sum(axis=0)) - 2
        mcse, freedom = (
            np.where(constant, 0, mcse),
            np.where(constant, most, np.minimum(freedom, most)),
        )
        mcse[n == 1] = np.nan
        all_real = bool(real.all())
        return Estimate(
            mean, mcse, n, failed, refused, freedom, base, simulation_error, all_real, *rare_shift
        )


Feed = tuple[Callable[[Window], Observed], Averages, list[Scope]]


def estimate_all(
    feeds: Sequence[Feed], first: Iterable[Window], second: Iterable[Window], strata: Strata
) -> None:
    """Give each estimator its quantity, in two passes over the same windows."""
    for window in first:
        for quantity, estimator, _ in feeds:
            estimator.tally(quantity(window))
    for _, estimator, scopes in feeds:
        estimator.choose_scopes(scopes, strata)
    for window in second:
        for quantity, estimator, _ in feeds:
            estimator.spread(quantity(window))
