"""The modes of a Gaussian kernel estimate, and tests from the bandwidth that merges them."""

import math
from collections.abc import Iterator

import numpy as np

from simstudy.core.arrays import Floats, Ints, Rng, kernel

Interval = tuple[float, float]
EVERYWHERE: Interval = (-math.inf, math.inf)

# In bandwidths. A mode lies within 1 of an object, and beyond this the kernel is under 1e-10.
REACH = 7.0
# Grid points per bandwidth. The coarse grid misses only modes within 0.1% of their critical
# bandwidth, and the fine one within 0.002%.
COARSE, FINE = 16, 128


@kernel
def _modes_of_run(z: Floats, start: float, step: float, low: float, high: float) -> int:
    """Falls of the slope through zero between `low` and `high`, for a bandwidth of 1."""
    slopes = np.zeros(int((z[-1] - start + 1) / step) + 3)
    shrink = math.exp(-step * step)
    for value in z:
        first = max(int((value - REACH - start) / step), 0)
        last = min(int((value + REACH - start) / step) + 1, len(slopes))
        offset = value - start - first * step
        # On an even grid each kernel value follows from the last by two products.
        weight, ratio = math.exp(-offset * offset / 2), math.exp(offset * step - step * step / 2)
        for point in range(first, last):
            slopes[np.uint64(point)] += offset * weight
            offset, weight, ratio = offset - step, weight * ratio, ratio * shrink
    modes, rising = 0, True
    for point in range(len(slopes)):
        # Where the estimate is flat, as over evenly spaced values, the sign is only error.
        if abs(slopes[point]) > 1e-9 * len(z):
            modes += rising and slopes[point] < 0 and low <= start + point * step <= high
            rising = slopes[point] > 0
    return modes


@kernel
def count_modes(samples: Floats, bandwidths: Floats, interval: Interval, grid: int) -> Ints:
    """The modes within the interval for each row, which must be sorted, at its own bandwidth."""
    rows, n = samples.shape
    modes, z = np.zeros(rows, np.int64), np.empty(n)
    for row in range(rows):
        x, h, first = samples[row], bandwidths[row], 0
        # Runs that are out of each other's reach get a grid each, so an outlier costs nothing.
        for i in range(n):
            z[i] = (x[i] - x[first]) / h
            if i == n - 1 or x[i + 1] - x[i] > (REACH + 1) * h:
                low, high = (interval[0] - x[first]) / h, (interval[1] - x[first]) / h
                modes[row] += _modes_of_run(z[first : i + 1], -1.0, 1 / grid, low, high)
                first = i + 1
    return modes


def critical_bandwidth(values: Floats, modes: int, interval: Interval = EVERYWHERE) -> float:
    """The least bandwidth that leaves at most `modes` modes; 0 if no bandwidth gives more."""
    x = np.sort(values)[None]
    distinct = np.unique(x)
    if np.count_nonzero((distinct >= interval[0]) & (distinct <= interval[1])) <= modes:
        return 0.0

    def too_many(bandwidth: float, grid: int) -> bool:
        return bool(count_modes(x, np.array([bandwidth]), interval, grid)[0] > modes)

    # The count never rises with a Gaussian kernel's bandwidth (Silverman 1981), so bisect.
    low, least = float(np.ptp(x)), np.diff(distinct).min() / 10
    while not too_many(low := low / 2, COARSE):
        if low < least:
            return 0.0
    high = 2.02 * low
    while high > low * (1 + 1e-6):
        middle = (low + high) / 2
        low, high = (middle, high) if too_many(middle, FINE) else (low, middle)
    return high


def _smoothed_bootstrap(x: Floats, bandwidth: float, resamples: int, rng: Rng) -> Iterator[Floats]:
    """Sorted samples from the kernel estimate, a block of rows at a time."""
    block = max(200_000 // len(x), 1)
    for start in range(0, resamples, block):
        shape = (min(block, resamples - start), len(x))
        yield np.sort(rng.choice(x, shape) + bandwidth * rng.standard_normal(shape), axis=1)


def silverman_p_value(
    values: Floats, modes: int, critical: float, resamples: int, rng: Rng, rescale: bool = True
) -> float:
    """The share of resamples, shrunk to the data's variance if asked, that need more smoothing."""
    if critical == 0:
        return 1.0
    # Widening the kernel is the same as shrinking the sample.
    widened = critical * math.sqrt(1 + rescale * critical**2 / values.var(ddof=1))
    exceeding = 0
    for samples in _smoothed_bootstrap(values, critical, resamples, rng):
        counts = count_modes(samples, np.full(len(samples), widened), EVERYWHERE, COARSE)
        exceeding += int(np.count_nonzero(counts > modes))
    return (1 + exceeding) / (1 + resamples)


def hall_york_factor(alpha: Floats) -> Floats:
    """Their approximate factor on the critical bandwidth that gives a test of size alpha."""
    numerator = np.polyval([0.94029, -1.59914, 0.17695, 0.48971], alpha)
    return numerator / np.polyval([1, -1.77793, 0.36162, 0.42423], alpha)


def hall_york_p_value(
    values: Floats, critical: float, interval: Interval, resamples: int, rng: Rng
) -> float:
    """The least alpha such that at most that share of resamples exceed factor(alpha) x critical."""
    if critical == 0:
        return 1.0
    levels = np.arange(1, resamples + 2) / (resamples + 1)
    bandwidths = critical * hall_york_factor(levels)
    newly_exceeding = np.zeros(len(levels) + 1, np.int64)
    for samples in _smoothed_bootstrap(values, critical, resamples, rng):
        # The factor falls as alpha rises. Find the first level at which each resample exceeds it,
        # trying the two ends first, which settle most.
        low, high = np.zeros(len(samples), np.int64), np.full(len(samples), len(levels))
        while len(rows := np.flatnonzero(low < high)):
            a, b = low[rows], high[rows]
            tried = np.where(b == len(levels), b - 1, np.where(a == 0, 0, (a + b) // 2))
            exceeds = count_modes(samples[rows], bandwidths[tried], interval, COARSE) > 1
            low[rows], high[rows] = np.where(exceeds, a, tried + 1), np.where(exceeds, tried, b)
        newly_exceeding += np.bincount(low, minlength=len(levels) + 1)
    rejects = newly_exceeding.cumsum()[:-1] <= np.arange(len(levels))
    return float(levels[rejects.argmax()])
