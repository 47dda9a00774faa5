"""Maitra and Melnykov's overlap: the two misclassification probabilities of a pair, added.

An object is misclassified if the other cluster has the larger weighted density at it.
"""

import cmath
import math
from abc import ABC, abstractmethod
from functools import cache
from itertools import permutations
from typing import ClassVar

import numpy as np
from scipy.special import ndtr

from simstudy.core.arrays import Floats, kernel
from simstudy.generators.quadrature import make_gamma_points, make_t_points
from simstudy.generators.separation import whitened_pair

MOST_TERMS = 20_000


@kernel
def _probability_negative(squares: Floats, lines: Floats, constant: float) -> float:
    """P(sum of squares * w^2 + lines * w + constant < 0) for standard normal w.

    Inverts the characteristic function by the midpoint rule, as Davies (1973) does, with a smooth
    taper for the few dimensions in which it decays slowly.
    """
    mean, variance, heaviest = constant, 0.0, 0.0
    for j in range(len(squares)):
        mean += squares[j]
        variance += 2 * squares[j] ** 2 + lines[j] ** 2
        heaviest = max(heaviest, abs(squares[j]))
    reach = 8 * math.sqrt(variance) + 40 * heaviest
    if abs(mean) >= reach:
        return 0.5 if mean == 0 else 1.0 * (mean < 0)
    step, total = 2 * math.pi / (abs(mean) + reach), 0.0
    for term in range(MOST_TERMS):
        t = (term + 0.5) * step
        exponent = complex(-30 * (term / MOST_TERMS) ** 8, t * constant)
        for j in range(len(squares)):
            factor = complex(1, -2 * squares[j] * t)
            exponent -= 0.5 * (cmath.log(factor) + (lines[j] * t) ** 2 / factor)
        size = math.exp(exponent.real) / (term + 0.5)
        total += size * math.sin(exponent.imag)
        if size < 1e-10:
            break
    return min(max(0.5 - total / math.pi, 0.0), 1.0)


class Overlaps(ABC):
    """The pairwise overlaps of a mixture, as its means are moved apart or together."""

    min_log_scale: ClassVar[float] = -6
    log_scale_tolerance: ClassVar[float] = 1e-12

    def __init__(self, means: Floats, covariances: Floats, weights: Floats) -> None:
        self.means, self.covariances, self.weights = means, covariances, weights
        self.k = len(means)

    @abstractmethod
    def compute_error_rate(self, source: int, other: int, scale: float) -> float:
        """Return the probability that an object of cluster `source` is assigned to `other`."""

    def compute_overlap(self, scale: float, of_maximum: bool) -> float:
        """Return the maximum or mean overlap of the pairs, with the means times `scale`."""
        errors = np.zeros((self.k, self.k))
        for source, other in permutations(range(self.k), 2):
            errors[source, other] = self.compute_error_rate(source, other, scale)
        overlaps = (errors + errors.T)[np.triu_indices(self.k, 1)]
        return float(overlaps.max() if of_maximum else overlaps.mean())

    def find_scale(self, target: float, of_maximum: bool) -> float | None:
        """Return the scale at which the overlap is `target`, or None if there is none."""
        from scipy.optimize import brentq

        @cache
        def compute_excess(log_scale: float) -> float:
            return self.compute_overlap(math.exp(log_scale), of_maximum) - target

        low = high = 2.0
        while compute_excess(high) > 0:
            low, high = high, high + 1
        while compute_excess(low) < 0:
            low, high = low - 1, low
            if low < self.min_log_scale:
                return None
        return math.exp(brentq(compute_excess, low, high, xtol=self.log_scale_tolerance))

    def map_coordinates(self, source: int, other: int) -> tuple[Floats, Floats, float]:
        """Return the matrix and shift from `source`'s standard coordinates to `other`'s.

        The third value is the log ratio of `other`'s weight over volume to `source`'s. Cholesky
        factors, unlike eigenvectors, are continuous in the covariances.
        """
        source_root, other_root = np.linalg.cholesky(self.covariances[[source, other]])
        matrix = np.linalg.solve(other_root, source_root)
        shift = np.linalg.solve(other_root, self.means[source] - self.means[other])
        log_odds = math.log(self.weights[other] / self.weights[source])
        return matrix, shift, log_odds + np.log(matrix.diagonal()).sum()


class NormalOverlaps(Overlaps):
    """Of normal clusters, by Davies's method."""

    log_scale_tolerance = 1e-7

    def __init__(self, means: Floats, covariances: Floats, weights: Floats) -> None:
        super().__init__(means, covariances, weights)
        self._pairs = {}
        for own, other in permutations(range(self.k), 2):
            variances, transform = whitened_pair(covariances[own], covariances[other])
            odds = np.log(variances).sum() + 2 * np.log(weights[other] / weights[own])
            self._pairs[own, other] = variances, transform @ (means[own] - means[other]), odds

    def compute_error_rate(self, source: int, other: int, scale: float) -> float:
        variances, difference, odds = self._pairs[source, other]
        shift = scale * difference
        return _probability_negative(
            variances - 1, 2 * np.sqrt(variances) * shift, shift @ shift - odds
        )


def _integrate_quadratic(square: float, half_slopes: Floats, constants: Floats) -> Floats:
    """Return P(square * w^2 + 2 * half_slopes * w + constants < 0) for standard normal w."""
    discriminants = half_slopes**2 - square * constants
    # With the sign of w chosen to make the slope positive, neither root suffers cancellation.
    pivots = -(np.abs(half_slopes) + np.sqrt(np.maximum(discriminants, 0)))
    with np.errstate(divide="ignore", invalid="ignore"):
        near, far = ndtr(constants / pivots), ndtr(pivots / square)
    probabilities = near - far if square >= 0 else near + 1 - far
    return np.where(discriminants > 0, probabilities, square < 0)


class HeavyTailedOverlaps(Overlaps):
    """Of multivariate t clusters.

    Given the chi-squared divisor, the boundary is a quadric in normal coordinates. The coordinate
    that points at the other cluster is integrated exactly, and the rest over quasi-random points.
    """

    def __init__(
        self, means: Floats, covariances: Floats, weights: Floats, degrees_of_freedom: float
    ) -> None:
        super().__init__(means, covariances, weights)
        self.degrees_of_freedom = degrees_of_freedom

    def compute_error_rate(self, source: int, other: int, scale: float) -> float:
        matrix, shift, log_odds = self.map_coordinates(source, other)
        degrees = self.degrees_of_freedom
        normals, chi_squares = make_t_points(degrees, len(shift))
        axis = matrix.T @ shift / np.linalg.norm(matrix.T @ shift)
        residuals = normals - np.outer(axis, axis @ normals)
        mapped = matrix @ residuals + np.outer(scale * shift, np.sqrt(chi_squares / (degrees - 2)))
        mapped_axis = matrix @ axis
        # An error is: chi_squares + |other's coordinates|^2 < ratio * (chi_squares + |normals|^2).
        ratio = math.exp(2 * log_odds / (degrees + len(shift)))
        constants = np.square(mapped).sum(axis=0) + chi_squares
        constants -= ratio * (np.square(residuals).sum(axis=0) + chi_squares)
        square = float(mapped_axis @ mapped_axis) - ratio
        return float(_integrate_quadratic(square, mapped_axis @ mapped, constants).mean())


@kernel
def _count_gamma_errors(
    points: Floats, log_kernels: Floats, changes: Floats, shape: float, ramp_width: float
) -> float:
    """Count the `points` at which another gamma cluster has the larger weighted density.

    `points + changes` are their coordinates in that cluster, and `log_kernels` are their own log
    densities less the log odds. A point within a relative `ramp_width` of the decision boundary or
    of the edge of the support counts in part, which makes the count continuous.
    """
    total = 0.0
    for index in range(points.shape[1]):
        share, log_ratio = 1.0, -log_kernels[index]
        for j in range(points.shape[0]):
            change = changes[j, index]
            moved = points[j, index] + change
            if moved < ramp_width * abs(change):
                share *= max(0.5 + 0.5 * moved / (ramp_width * abs(change)), 0.0)
                if share == 0:
                    break
            log_ratio += (shape - 1) * math.log(max(abs(moved), 1e-300)) - abs(moved)
        total += share * min(max(0.5 + 0.5 * log_ratio / ramp_width, 0.0), 1.0)
    return total


class SkewedOverlaps(Overlaps):
    """Of clusters with independent gamma coordinates, over quasi-random points."""

    min_log_scale = -14
    RAMP_WIDTH, CHECK_RAMP_WIDTH = 0.02, 1e-6
    MAX_RELATIVE_ERROR = 0.02

    def __init__(
        self,
        means: Floats,
        covariances: Floats,
        weights: Floats,
        shape: float,
        ramp_width: float = RAMP_WIDTH,
    ) -> None:
        super().__init__(means, covariances, weights)
        self.shape, self.ramp_width = shape, ramp_width
        self._points = points = make_gamma_points(shape, means.shape[1])
        self._log_kernels = ((shape - 1) * np.log(points) - points).sum(axis=0)

    def compute_error_rate(self, source: int, other: int, scale: float) -> float:
        matrix, shift, log_odds = self.map_coordinates(source, other)
        points, shape = self._points, self.shape
        changes = (matrix - np.eye(len(shift))) @ (points - shape)
        changes += scale * math.sqrt(shape) * shift[:, None]
        log_kernels = self._log_kernels - log_odds
        count = _count_gamma_errors(points, log_kernels, changes, shape, self.ramp_width)
        return count / len(log_kernels)

    def find_scale(self, target: float, of_maximum: bool) -> float | None:
        """Also return None where the overlap jumps past `target`, as that of exponentials can."""
        if self.compute_overlap(math.exp(self.min_log_scale), of_maximum) < target:
            return None
        if (scale := super().find_scale(target, of_maximum)) is None:
            return None
        unsmoothed = SkewedOverlaps(
            self.means, self.covariances, self.weights, self.shape, self.CHECK_RAMP_WIDTH
        )
        error = abs(unsmoothed.compute_overlap(scale, of_maximum) / target - 1)
        return scale if error <= self.MAX_RELATIVE_ERROR else None
