"""95% intervals for means, and simultaneous ones for all the differences between them."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from simstudy.core.arrays import Bools, Floats, Ints
from simstudy.inference.estimation import Estimate

LEVEL = 0.95
MOST_FREEDOM = 10_000
PAIRS_AT_ONCE = 50_000


def compute_margin(quantile: Floats, mcse: Floats, rare_shift: Floats) -> Floats:
    """Return Student's margin, had one more data set moved the mean by `rare_shift`.

    After n equal values at a bound this is about 3 / n of the range, as in the rule of three.
    """
    return rare_shift + quantile * np.hypot(mcse, rare_shift)


def mean_interval(estimate: Estimate) -> tuple[Floats, Floats]:
    """Student's, with each end widened for a rare value where most values are equal."""
    quantile = stdtrit(estimate.freedom, (1 + LEVEL) / 2)
    return (
        estimate.mean - compute_margin(quantile, estimate.mcse, estimate.rare_decrease),
        estimate.mean + compute_margin(quantile, estimate.mcse, estimate.rare_increase),
    )


def rate_interval(estimate: Estimate) -> tuple[Floats, Floats]:
    """Wilson's, at the size of a simple sample that would have the same standard error."""
    rate, t = estimate.mean, stdtrit(estimate.freedom, (1 + LEVEL) / 2)
    with np.errstate(all="ignore"):
        n = np.where(
            estimate.mcse == 0, estimate.base_data_sets, rate * (1 - rate) / estimate.mcse**2
        )
        center = (rate + t**2 / (2 * n)) / (1 + t**2 / n)
        margin = t * np.sqrt(rate * (1 - rate) / n + t**2 / (4 * n**2)) / (1 + t**2 / n)
    return np.clip(center - margin, 0, 1), np.clip(center + margin, 0, 1)


class Differences(NamedTuple):
    """Indexed [measure, competitor, other]: the competitor's mean less the other's."""

    difference: Floats
    mcse: Floats
    margin: Floats
    fails_more: Bools
    """Whether the means are equal and the competitor failed more often, which breaks the tie."""

    def ranks(self, directions: Floats) -> Ints:
        behind = -directions[:, None, None] * self.difference > 1e-12
        return 1 + (behind | self.fails_more).sum(axis=2)

    def tied_with_best(self, directions: Floats) -> Bools:
        """The ranked competitors that no other beats by more than the margin."""
        behind = -directions[:, None, None] * self.difference > self.margin + 1e-12
        behind |= self.fails_more
        return ~behind.any(axis=2) & ~np.isnan(self.difference.diagonal(axis1=1, axis2=2))


def simultaneous_level(intervals: Any) -> Any:
    """Šidák's: the level of each, so that they all hold together at `LEVEL`."""
    return LEVEL ** (1 / np.maximum(intervals, 1))


def is_steady_by_chance(difference: Any, mcse: Any, units: Any, level: Any) -> Any:
    """A difference that never varies has no standard error to go by, only the sign test."""
    return (mcse == 0) & (abs(difference) > 1e-12) & (0.5 ** (units - 1.0) > 1 - level)


def _pair_sums(values: Floats) -> Floats:
    return values[:, :, None] + values[:, None, :]


def _paired_freedom(variance: Floats, freedom: Floats) -> Floats:
    """Each side's count as much as its variance does. Sharing data sets, they never add up."""
    most = np.maximum(freedom[:, :, None], freedom[:, None, :])
    with np.errstate(all="ignore"):
        share = variance / np.fmax.reduce(variance, axis=1, keepdims=True)
        combined = _pair_sums(share) ** 2 / _pair_sums(share**2 / freedom)
    return np.fmin(combined, most)


def _quantiles(freedom: Floats, levels: Floats) -> Floats:
    """Student's, at a level per measure. It is slow, and whole degrees, rounded down, are few."""
    degrees = np.minimum(np.fmax(freedom + 1e-9, 0), MOST_FREEDOM).astype(np.int64)
    distinct, places = np.unique(levels, return_inverse=True)
    is_needed = np.zeros((len(distinct), degrees.max() + 1), bool)
    is_needed[places[:, None, None], degrees] = True
    table, (rows, columns) = np.empty(is_needed.shape), np.nonzero(is_needed)
    table[rows, columns] = stdtrit(columns, (1 + distinct[rows]) / 2)
    return table[places[:, None, None], degrees]


def differences(estimate: Estimate) -> Differences:
    """Paired, with Šidák's correction over all the pairs of ranked competitors."""
    assert estimate.covariance is not None
    covariance = estimate.covariance(np.arange(len(estimate.n)))
    variance = covariance.diagonal(axis1=1, axis2=2)
    both = _pair_sums(variance)
    paired = both - 2 * covariance
    mcse = np.sqrt(np.where(paired <= 1e-12 * both + 1e-26, 0, paired))
    ranked = (estimate.n > 0).sum(axis=1)
    level = simultaneous_level(ranked * (ranked - 1) / 2)
    quantiles = _quantiles(_paired_freedom(variance, estimate.freedom), level)
    difference = estimate.mean[:, :, None] - estimate.mean[:, None, :]
    if estimate.all_real:
        units = estimate.base_data_sets[:, :, None]
        mcse[is_steady_by_chance(difference, mcse, units, level[:, None, None])] = np.nan
    fails_more = estimate.failed[:, :, None] > estimate.failed[:, None, :]
    shifts = np.maximum(estimate.rare_decrease, estimate.rare_increase)
    margin = compute_margin(quantiles, mcse, np.maximum(shifts[:, :, None], shifts[:, None, :]))
    return Differences(difference, mcse, margin, fails_more & (abs(difference) <= 1e-12))


def ranks_and_ties(estimate: Estimate, directions: Floats) -> tuple[Floats, Bools]:
    """Each competitor's rank, or NaN, and whether it is tied with the best.

    `directions` repeat along the measures, which are taken a few at a time to bound the memory.
    """
    ranks, tied = np.full(estimate.n.shape, np.nan), np.zeros(estimate.n.shape, bool)
    contested = np.flatnonzero(estimate.n.any(axis=1))
    step = max(PAIRS_AT_ONCE // estimate.n.shape[1] ** 2, 1)
    for start in range(0, len(contested), step):
        measures = contested[start : start + step]
        pairs, own = differences(estimate.of(measures)), directions[measures % len(directions)]
        ranks[measures], tied[measures] = pairs.ranks(own), pairs.tied_with_best(own)
    return np.where(estimate.n > 0, ranks, np.nan), tied


def with_one_more(n: Any, total: Any, squares: Any, result: Any) -> tuple[Floats, Floats]:
    """The mean and standard error of n results, given as sums, and of one more.

    A score that is nearly always 1 looks certain until its first bad result. With the most
    contrary result added, as Agresti and Coull add to a rate, a small sample does not.
    """
    mean = (total + result) / (n + 1)
    scatter = np.maximum(squares + result**2 - (n + 1) * mean**2, 0)
    return mean, np.sqrt(scatter / (np.maximum(n, 1) * (n + 1)))


def cautious_interval(
    n: Any, mean: Any, scatter: Any, extremes: tuple[Any, Any], level: Any = LEVEL
) -> tuple[Floats, Floats]:
    """Student's, with each end taken as if there were one more result at that extreme.

    `scatter` is the sum of squares about the mean. A single result gives no interval.
    """
    quantile = np.where(np.greater(n, 1), stdtrit(n, (1 + level) / 2), np.nan)
    (down, below), (up, above) = (with_one_more(n, 0, scatter, end - mean) for end in extremes)
    return mean + down - quantile * below, mean + up + quantile * above
