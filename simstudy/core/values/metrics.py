"""Dissimilarities between rows of values."""

from collections.abc import Sequence

import numpy as np

from simstudy.core.arrays import LAST_DIGITS, Bools, Floats, kernel
from simstudy.core.values.scales import Scale

SCIPY_NAMES = {"manhattan": "cityblock", "pearson": "correlation", "spearman": "correlation"}


def lacks_direction(rows: Floats, metric: str, others: Floats) -> Bools:
    """Whether each row is flat, for a correlation, or zero, for a cosine, beside the `others`."""
    if metric not in ("pearson", "spearman", "correlation", "cosine"):
        return np.zeros(len(rows), np.bool_)
    sizes = np.abs(rows).max(axis=1)
    extent = sizes if metric == "cosine" else np.ptp(rows, axis=1)
    return extent <= LAST_DIGITS * np.maximum(sizes, np.median(np.abs(others).max(axis=1)))


def dissimilarities(rows: Floats, others: Floats, metric: str) -> Floats:
    """NaN for a row that has none."""
    from scipy.spatial.distance import cdist

    distances = cdist(rows, others, SCIPY_NAMES.get(metric, metric))
    distances[lacks_direction(rows, metric, others)] = np.nan
    return distances


@kernel
def _mean_differences(columns: Floats) -> Floats:
    """Over the variables that both objects have, with each difference cut off at 1."""
    p, n = columns.shape
    means, counts = np.zeros((n, n)), np.empty(n)
    for i in range(n):
        sums, counts[:] = means[i], 0.0
        for v in range(p):
            own = columns[v, i]
            for j in range(n):
                difference = abs(columns[v, j] - own)
                known = not np.isnan(difference)
                sums[j] += min(difference, 1.0) if known else 0.0
                counts[j] += known
        for j in range(n):
            sums[j] = sums[j] / counts[j] if j != i else 0.0
    return means


def gower(values: Floats, scales: Sequence[Scale]) -> Floats:
    """The square matrix of Gower's dissimilarities; NaN for a pair with no variable in common."""
    lows, highs = np.fmin.reduce(values), np.fmax.reduce(values)
    varies = highs - lows > LAST_DIGITS * np.maximum(highs, -lows)
    # Unscaled, different levels are at least 1 apart, which the cut-off makes a mismatch.
    ranges = np.where([scale.kind == "nominal" for scale in scales], 1, highs - lows)
    return _mean_differences(((values - lows) / np.where(varies, ranges, np.inf)).T.copy())


@kernel
def prototype_costs(columns: Floats, centers: Floats, is_category: Bools, weight: float) -> Floats:
    """Squared differences plus `weight` for each mismatch, over known values. A row per center."""
    p, n = columns.shape
    squares, mismatches = np.zeros((len(centers), n)), np.zeros((len(centers), n))
    for c in range(len(centers)):
        for v in range(p):
            sums, most = (mismatches[c], 1.0) if is_category[v] else (squares[c], np.inf)
            for i in range(n):
                square = (columns[v, i] - centers[c, v]) ** 2
                sums[i] += min(square, most) if square > 0 else 0.0
    return squares + weight * mismatches
