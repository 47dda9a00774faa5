"""The threshold test: modes of the sum of 1 - d / width over the objects within that width.

Here a wider kernel can have more modes, and the first width with few enough may be the only one for
some way. So every dissimilarity is tried as the width, in rising order.
"""

import math

import numpy as np

from simstudy.core.arrays import Floats, Ints, Rng, kernel
from simstudy.core.errors import NotApplicable
from simstudy.core.values.data import Data
from simstudy.numerics.coordinates import principal_coordinates
from simstudy.numerics.rounding import on_scale

# Time grows as the square of n on a line, and as its cube elsewhere.
MOST_OBJECTS = 2000
# Dissimilarities or densities that differ by a smaller share are equal but for rounding error.
TIED = 1e-9


@kernel
def _peaks_at(leads: Ints, i: int) -> int:
    """Whether the estimate peaks at the i-th value, or along a plateau from it to the next."""
    if leads[i] == 1 and i + 1 < len(leads):
        return int(leads[i + 1] == -1)
    return int(leads[i] == 0)


@kernel
def _first_on_line(n: int, widths: Floats, lower: Ints, upper: Ints, modes: int) -> float:
    """For sorted values, where the count changes only as the width passes a pair's distance.

    A value's lead is its neighbors above less its neighbors below. The slope of the estimate is the
    lead plus 1 just before the value and minus 1 just after, and between values it only rises.
    """
    leads, count, width = np.zeros(n, np.int64), n, 0.0
    for pair in range(len(widths)):
        if widths[pair] > width * (1 + TIED):
            if count <= modes:
                return width
            width = widths[pair]
        for i, change in ((lower[pair], 1), (upper[pair], -1)):
            for near in range(max(i - 1, 0), i + 1):
                count -= _peaks_at(leads, near)
            leads[i] += change
            for near in range(max(i - 1, 0), i + 1):
                count += _peaks_at(leads, near)
    return width if count <= modes else math.inf


@kernel
def _is_mode(distances: Floats, width: float, counts: Floats, sums: Floats, i: int) -> bool:
    """Whether no object within the width is denser. Of equals, the first counts."""
    own, slack, denser = counts[i] * width - sums[i], TIED * width, 0
    for j in range(len(counts)):
        lead = counts[j] * width - sums[j] - own
        ahead = (lead > slack) | ((lead >= -slack) & (j < i))
        denser += ahead & (distances[i, j] <= width + slack)
    return denser == 0


@kernel
def _has_more_modes(
    distances: Floats, width: float, counts: Floats, sums: Floats, order: Ints, modes: int
) -> bool:
    """The modes found move to the front of `order`, since they are likely to be modes again."""
    found = 0
    for place in range(len(order)):
        if _is_mode(distances, width, counts, sums, order[place]):
            order[found], order[place] = order[place], order[found]
            found += 1
            if found > modes:
                return True
    return False


@kernel
def _first_among_objects(
    distances: Floats, widths: Floats, lower: Ints, upper: Ints, modes: int
) -> float:
    n, width = len(distances), 0.0
    counts, sums, order = np.ones(n), np.zeros(n), np.arange(n)
    for pair in range(len(widths)):
        if widths[pair] > width * (1 + TIED):
            if not _has_more_modes(distances, width, counts, sums, order, modes):
                return width
            width = widths[pair]
        for i in (lower[pair], upper[pair]):
            counts[i] += 1
            sums[i] += widths[pair]
    return math.inf if _has_more_modes(distances, width, counts, sums, order, modes) else width


def critical_width(data: Data, modes: int, limit: float = math.inf) -> float:
    """The least dissimilarity at which there are at most `modes` modes; infinite beyond `limit`.

    One variable has the modes of a curve. Otherwise a mode is an object with no denser neighbor.
    """
    if data.n > MOST_OBJECTS:
        raise NotApplicable(
            f"the triangular kernel is limited to {MOST_OBJECTS:,} objects; "
            f"these data have {data.n:,}"
        )
    on_line = data.has_features and data.dimensions == 1
    distances = Data(np.sort(data.columns).T).distances if on_line else data.distances
    pairs = np.flatnonzero(np.triu(distances <= limit, 1))
    pairs = pairs[distances.take(pairs).argsort(kind="stable")]
    widths, (lower, upper) = distances.take(pairs), np.divmod(pairs, data.n)
    if on_line:
        return _first_on_line(data.n, widths, lower, upper, modes)
    return _first_among_objects(distances, widths, lower, upper, modes)


def straightened(data: Data) -> Data:
    """As one variable, if the objects lie on a line. Otherwise as they are."""
    if data.n > MOST_OBJECTS or (data.has_features and data.dimensions == 1):
        return data
    distances = data.distances
    along = distances[distances[0].argmax()]
    error = np.abs(np.abs(along - along[:, None]) - distances).max()
    return Data(along[:, None]) if error <= TIED * along.max() else data


def rounding_allowance(distances: Floats) -> float:
    """How much rounding may have added to a width, where only dissimilarities are known.

    It is the distance from a duplicated object to the next, averaged with 0 for the others.
    """
    duplicated = np.count_nonzero(distances == 0, axis=1) > 1
    if duplicated.any():
        distances = on_scale(distances.ravel()).reshape(distances.shape)
    nearest = np.where(distances > 0, distances, distances.max()).min(axis=1)
    return float((nearest * duplicated).mean())


def threshold_p_value(
    data: Data, modes: int, allowance: float, rescale: bool, resamples: int, rng: Rng
) -> float:
    """The share of resamples from the critical estimate that need as large a width.

    Dissimilarities alone give no place for a new object, so resamples are drawn in the principal
    coordinates. With `rescale`, each coordinate is shrunk to its variance in the data.
    """
    width = critical_width(data, modes)
    limit = (width - allowance) * (1 - TIED)
    if limit <= 0:
        return 1.0
    points = principal_coordinates(data)
    (n, p), exceeding = points.shape, 0
    noise_variance = width**2 * (p + 1) / ((p + 2) * (p + 3))
    shrink = 1 / np.sqrt(1 + rescale * noise_variance / points.var(axis=0, ddof=1))
    for _ in range(resamples):
        # The kernel's radius is width x Beta(p, 2), and its direction is uniform.
        noise = rng.standard_normal((n, p))
        noise *= (width * rng.beta(p, 2, n) / np.linalg.norm(noise, axis=1))[:, None]
        resample = Data((points[rng.integers(n, size=n)] + noise) * shrink)
        exceeding += critical_width(resample, modes, limit) > limit
    return (1 + exceeding) / (1 + resamples)
