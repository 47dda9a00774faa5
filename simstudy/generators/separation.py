"""Means placed at a chosen Mahalanobis distance, or value of Qiu and Joe's separation index."""

from collections.abc import Callable

import numpy as np
from scipy.special import stdtrit

from simstudy.core.arrays import Floats, Rng, kernel
from simstudy.core.errors import Undefined
from simstudy.generators.quadrature import make_gamma_points

TAIL = 0.025
"""The index compares the central 95% of two clusters, projected on a line."""
Z = 1.959963984540054
MOST_ATTEMPTS = 10_000


def whitened_pair(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """Variances and a map to coordinates in which `first` is diagonal and `second` the identity."""
    whitening = np.linalg.inv(np.linalg.cholesky(second))
    variances, axes = np.linalg.eigh(whitening @ first @ whitening.T)
    return variances, axes.T @ whitening


@kernel
def _best_ratio(variances: Floats, difference: Floats) -> tuple[float, float]:
    """Return the ratio of `_gap_over_spread`, and the first cluster's share t of the two sds."""
    # (s1 + s2)^2 is the least value of s1^2 / t + s2^2 / (1 - t), which makes the squared ratio
    # the largest value of a function that is concave in t.
    low, high, squared, t = 0.0, 1.0, 0.0, 0.5
    for _ in range(50):
        t, squared, slope = (low + high) / 2, 0.0, 0.0
        for j in range(len(variances)):
            spread = variances[j] / t + 1 / (1 - t)
            squared += difference[j] ** 2 / spread
            slope += (difference[j] / spread) ** 2 * (variances[j] / t**2 - 1 / (1 - t) ** 2)
        low, high = (t, high) if slope > 0 else (low, t)
    return np.sqrt(squared), t


def _gap_over_spread(difference: Floats, first: Floats, second: Floats) -> float:
    """The largest, over directions, of the gap between the means over the sum of the sds."""
    variances, transform = whitened_pair(first, second)
    return _best_ratio(variances, transform @ difference)[0]


def _mahalanobis(difference: Floats, first: Floats, second: Floats) -> float:
    return float(np.sqrt(difference @ np.linalg.solve((first + second) / 2, difference)))


def compute_t_quantile(degrees_of_freedom: float) -> float:
    """Return the upper `TAIL` quantile of Student's t, scaled to variance 1."""
    return float(stdtrit(degrees_of_freedom, 1 - TAIL) * np.sqrt(1 - 2 / degrees_of_freedom))


def separated_means(
    covariances: Floats, separation: float, rng: Rng, quantile: float = Z
) -> Floats:
    """For elliptical clusters, of which every projection has `TAIL` beyond `quantile` sds."""
    ratio = quantile * (1 + separation) / (1 - separation)
    return _placed(covariances, _gap_over_spread, ratio, rng)


def place_gamma_means(covariances: Floats, separation: float, rng: Rng, shape: float) -> Floats:
    """Return means at `separation` for clusters with independent gamma coordinates of `shape`.

    The index is of the clusters' own quantiles, on the line that has the largest gap between the
    means over the sum of the sds.
    """

    def compute_tails(direction: Floats, covariance: Floats) -> tuple[float, float]:
        """Return how far the projection's lower and upper quantiles lie from its mean."""
        loadings = direction @ np.linalg.cholesky(covariance)
        projection = loadings @ make_gamma_points(shape, len(loadings)) - shape * loadings.sum()
        lower, upper = np.quantile(projection, [TAIL, 1 - TAIL], method="hazen") / np.sqrt(shape)
        return -lower, upper

    def compute_relative_gap(difference: Floats, first: Floats, second: Floats) -> float:
        """Return the gap between the means over the one at which the index is `separation`."""
        variances, transform = whitened_pair(first, second)
        _, share = _best_ratio(variances, transform @ difference)
        direction = np.linalg.solve(first / share + second / (1 - share), difference)
        first_lower, first_upper = compute_tails(direction, first)
        second_lower, second_upper = compute_tails(direction, second)
        inner, outer = first_lower + second_upper, first_upper + second_lower
        if (required := (inner + separation * outer) / (1 - separation)) <= 0:
            raise Undefined(
                f"`separation` is {separation}, but these skewed clusters have a larger index "
                "even with equal means"
            )
        return float(direction @ difference / required)

    return _placed(covariances, compute_relative_gap, 1.0, rng)


def distant_means(covariances: Floats, distance: float, rng: Rng) -> Floats:
    return _placed(covariances, _mahalanobis, distance, rng)


def _placed(
    covariances: Floats, gap: Callable[[Floats, Floats, Floats], float], wanted: float, rng: Rng
) -> Floats:
    """Means at which every cluster has exactly the wanted gap to its nearest neighbor.

    Each is put at that gap from a random earlier one, in a random direction that brings it no
    nearer to any other.
    """
    k, p, _ = covariances.shape
    means = np.zeros((k, p))
    for new in range(1, k):
        own = covariances[new]
        for _ in range(MOST_ATTEMPTS):
            anchor, direction = rng.integers(new), rng.standard_normal((p,))
            step = wanted / gap(direction, own, covariances[anchor])
            means[new] = means[anchor] + step * direction
            if all(
                gap(means[new] - means[other], own, covariances[other]) >= wanted
                for other in range(new)
                if other != anchor
            ):
                break
        else:
            raise Undefined("found no room for another cluster at this separation")
    return means
