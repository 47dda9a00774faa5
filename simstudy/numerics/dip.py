"""The dip: how far a sample is from the nearest unimodal distribution (Hartigan and Hartigan 1985).

Draw the empirical distribution function in counts. At the i-th sorted value it steps from i up
to i + 1, so its convex minorant rests on the points (x[i], i), and its concave majorant on the same
points raised by 1.
"""

import numpy as np

from simstudy.core.arrays import Floats, Ints, Rng, kernel


@kernel
def _hull(x: Floats, low: int, high: int, side: float, corners: Ints, heights: Floats) -> int:
    """The lower (side 1) or upper (side -1) hull of the points from `low` to `high`.

    Fills in its corners and its height at each point, and returns the number of corners.
    """
    count = 0
    for i in range(low, high + 1):
        while count > 1:
            a, b = corners[count - 2], corners[count - 1]
            if side * ((x[b] - x[a]) * (i - b) - (x[i] - x[b]) * (b - a)) > 0:
                break
            count -= 1
        corners[count] = i
        count += 1
    for corner in range(count - 1):
        a, b = corners[corner], corners[corner + 1]
        slope = (b - a) / (x[b] - x[a]) if x[b] > x[a] else 0.0
        for i in range(a, b + 1):
            heights[i] = a + (x[i] - x[a]) * slope if slope else i
    return count


@kernel
def dips(samples: Floats) -> Floats:
    """The dip of each row, which must be sorted."""
    rows, n = samples.shape
    result = np.empty(rows)
    lower, upper = np.empty(n, np.int64), np.empty(n, np.int64)
    below, above = np.empty(n), np.empty(n)
    for row in range(rows):
        x = samples[row]
        # The mode lies between `low` and `high`. `misfit` is the widest band needed outside them.
        low, high, misfit = 0, n - 1, 0.0
        while x[low] < x[high]:
            lowers = _hull(x, low, high, 1.0, lower, below)
            uppers = _hull(x, low, high, -1.0, upper, above)
            widest, at = 0.0, low
            for corner in range(lowers + uppers):
                i = lower[corner] if corner < lowers else upper[corner - lowers]
                if above[i] - below[i] > widest:
                    widest, at = above[i] - below[i], i
            if widest <= misfit:
                break
            # Narrow to the corners that enclose the widest gap between the hulls.
            new_low, new_high = low, high
            for corner in range(lowers):
                new_low = lower[corner] if lower[corner] <= at else new_low
            for corner in range(uppers - 1, -1, -1):
                new_high = upper[corner] if upper[corner] >= at else new_high
            for i in range(low, new_low):
                misfit = max(misfit, i - below[i])
            for i in range(new_high, high):
                misfit = max(misfit, above[i] - i)
            if new_low == low and new_high == high:
                break
            low, high = new_low, new_high
        result[row] = (misfit + 1) / (2 * n)
    return result


def dip(values: Floats) -> float:
    return float(dips(np.sort(values)[None])[0])


def dip_p_value(values: Floats, resamples: int, rng: Rng) -> float:
    """The share of uniform samples with as large a dip, the data being counted as one of them."""
    n, observed, exceeding = len(values), dip(values), 0
    block = max(200_000 // n, 1)
    for start in range(0, resamples, block):
        # Sums of exponentials are sorted uniforms but for their scale, which the dip ignores.
        uniforms = rng.standard_exponential((min(block, resamples - start), n)).cumsum(axis=1)
        exceeding += int(np.count_nonzero(dips(uniforms) >= observed * (1 - 1e-9)))
    return (1 + exceeding) / (1 + resamples)
