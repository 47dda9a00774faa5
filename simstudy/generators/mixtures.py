"""Mixtures with a chosen separation or overlap, or with parameters given outright."""

from itertools import compress
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from simstudy.core.arrays import Bools, Floats, Rng
from simstudy.core.component import without_idle
from simstudy.core.errors import Undefined
from simstudy.core.limits import Clusters, Objects, Variables, require_room
from simstudy.core.roles import Generator
from simstudy.core.values.data import Data
from simstudy.core.values.sample import Parameters, Sample
from simstudy.generators.overlap import (
    HeavyTailedOverlaps,
    NormalOverlaps,
    Overlaps,
    SkewedOverlaps,
)
from simstudy.generators.quadrature import MAX_DIMENSIONS
from simstudy.generators.separation import (
    compute_t_quantile,
    distant_means,
    place_gamma_means,
    separated_means,
)
from simstudy.generators.sizes import (
    agreed_count,
    drawn_labels,
    require_filled,
    require_objects,
    shares_of,
)

Vector = tuple[float, ...]
Matrix = tuple[Vector, ...]

DEFAULT_SEPARATION = 0.21
MOST_ATTEMPTS = 100
MIN_HEAVY_TAILED_OVERLAP, MIN_SKEWED_OVERLAP = 0.001, 0.01
"""Below these, too few quasi-random points are misclassified to calibrate on."""


def _random_covariance(p: int, ratio: float, rng: Rng) -> Floats:
    rotation = np.linalg.qr(rng.standard_normal((p, p))).Q
    matrix = rotation * rng.uniform(1, ratio, p) @ rotation.T
    return (matrix + matrix.T) / 2


def _array(values: Any, name: str) -> Floats:
    try:
        return np.array(values, float)
    except ValueError:
        raise ValueError(f"the rows of '{name}' differ in length") from None


def _is_noise(truth: Parameters) -> Bools:
    """The variables that are alike in all clusters, and uncorrelated with those that are not."""
    means, covariances = truth.means, truth.covariances
    alike = (means == means[0]).all(axis=0) & (covariances == covariances[0]).all(axis=(0, 1))
    return alike & ~covariances[0][~alike].any(axis=0)


class NormalMixture(Generator):
    """Normal clusters. Means follow from `separation`, `distance` or `overlap`, or are given."""

    citation = "Qiu and Joe 2006; Maitra and Melnykov 2010"
    normal: ClassVar[bool] = True
    smooth_parameters: ClassVar[tuple[str, ...]] = (
        "separation",
        "distance",
        "overlap",
        "eigenvalue_ratio",
    )

    n: Objects = 100
    """The number of objects."""

    clusters: Clusters | None = None
    """The number of clusters: as many as the means, covariances or weights given, or else 3."""

    dimensions: Variables | None = None
    """The number of variables: as in the means or covariances given, or else 2."""

    separation: float | None = Field(default=None, gt=-1, lt=1)
    """Each cluster's Qiu-Joe index with its nearest neighbor: 0.01 is close, 0.21 separated and
    0.34 well separated. It is 0.21 unless `distance`, `overlap` or `means` is given."""

    distance: float | None = Field(default=None, gt=0, le=1e6)
    """The Mahalanobis distance from each cluster's mean to its nearest neighbor's, under the
    average of their two covariances."""

    overlap: float | None = Field(default=None, ge=1e-5, lt=1)
    """The Maitra-Melnykov overlap to reach: a pair's two misclassification rates, added."""

    overlap_of: Literal["average", "maximum"] = "average"
    """Whether `overlap` is the average or the maximum over pairs of clusters."""

    covariance: Literal["spherical", "general"] = "spherical"
    """Identity matrices, or a random rotation and random eigenvalues for each cluster."""

    eigenvalue_ratio: float = Field(default=10.0, ge=1, le=1e8)
    """The eigenvalues of a general covariance are uniform between 1 and this."""

    weights: tuple[PositiveFloat, ...] | None = None
    """The relative size of each cluster; equal by default."""

    sizes: Literal["fixed", "random"] = "fixed"
    """Sizes as near the weights as can be, or multinomial, in which case some may be zero."""

    means: Matrix | None = None
    """A row for each cluster."""

    covariances: tuple[Matrix, ...] | tuple[PositiveFloat, ...] | None = None
    """A matrix, or one variance, for each cluster."""

    @classmethod
    def stated_parameters(cls, values: dict[str, Any]) -> dict[str, Any]:
        given = values["covariances"] is not None
        plain = given or values["covariance"] != "general"
        idle = {"covariance": given, "eigenvalue_ratio": plain}
        return without_idle(values, **idle, overlap_of=values["overlap"] is None)

    @property
    def k(self) -> int:
        lists = {"means": self.means, "covariances": self.covariances, "weights": self.weights}
        counts = {key: len(values) for key, values in lists.items() if values is not None}
        return agreed_count("clusters", 3, clusters=self.clusters, **counts)

    @property
    def p(self) -> int:
        lists = {"means": self.means, "covariances": self.covariances}
        arrays = {key: _array(values, key) for key, values in lists.items() if values}
        counts = {key: array.shape[-1] for key, array in arrays.items() if array.ndim > 1}
        return agreed_count("dimensions", 2, dimensions=self.dimensions, **counts)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        ways = ("separation", "distance", "overlap", "means")
        placing = [key for key in ways if getattr(self, key) is not None]
        if len(placing) > 1:
            raise ValueError(f"'{placing[0]}' and '{placing[1]}' both place the means; give one")
        if self.covariances is not None and self.covariance == "general":
            raise ValueError("'covariance: general' draws the covariances, so none can be given")
        require_objects(self.n, self.k)
        require_room(self.n, self.p, self.k)
        if self.sizes == "fixed":
            require_filled(self.n, shares_of(self.weights, self.k))
        for number, matrix in enumerate(self._given_covariances(), start=1):
            symmetric = matrix.shape == (self.p, self.p) and np.allclose(matrix, matrix.T, atol=0)
            if not symmetric or np.linalg.eigvalsh(matrix)[0] <= 0:
                raise ValueError(f"covariance {number} is not symmetric and positive definite")
        return self

    def _given_covariances(self) -> Floats:
        given = np.array(self.covariances or [1.0] * self.k, float)
        identity = np.eye(self.p)
        return given[:, None, None] * identity if given.ndim == 1 else given

    def _covariances(self, rng: Rng) -> Floats:
        if self.covariance == "spherical":
            return self._given_covariances()
        p = self.p
        return np.array([_random_covariance(p, self.eigenvalue_ratio, rng) for _ in range(self.k)])

    def _means(self, covariances: Floats, rng: Rng) -> Floats | None:
        if self.means is not None:
            return np.array(self.means)
        if self.distance is not None:
            return distant_means(covariances, self.distance, rng)
        if self.overlap is None or self.k == 1:
            separation = DEFAULT_SEPARATION if self.separation is None else self.separation
            return self.place_means(covariances, separation, rng)
        means = rng.random(covariances.shape[:2]) * np.sqrt(covariances.max())
        overlaps = self.make_overlaps(means, covariances, shares_of(self.weights, self.k))
        scale = overlaps.find_scale(self.overlap, self.overlap_of == "maximum")
        return None if scale is None else scale * means

    def place_means(self, covariances: Floats, separation: float, rng: Rng) -> Floats:
        """Return means at which clusters of this distribution have the index `separation`."""
        return separated_means(covariances, separation, rng)

    def make_overlaps(self, means: Floats, covariances: Floats, weights: Floats) -> Overlaps:
        """Return the overlaps of clusters of this distribution."""
        return NormalOverlaps(means, covariances, weights)

    def _require_calibration(self, min_overlap: float, needs_points: bool) -> None:
        """Refuse a placement of the means that quasi-random points cannot calibrate."""
        if self.k == 1:
            return
        if self.overlap is not None and self.overlap < min_overlap:
            raise ValueError(
                f"'overlap' must be at least {min_overlap} for {self.use}; got {self.overlap}"
            )
        if needs_points and self.p > MAX_DIMENSIONS:
            key = "separation" if self.overlap is None else "overlap"
            raise ValueError(
                f"'{key}' of {self.use} needs at most {MAX_DIMENSIONS} dimensions; got {self.p}. "
                "Give 'distance' or 'means'"
            )

    def parameters(self, rng: Rng) -> Parameters:
        for _ in range(MOST_ATTEMPTS):
            covariances = self._covariances(rng)
            if (means := self._means(covariances, rng)) is not None:
                return Parameters(
                    means, covariances, shares_of(self.weights, self.k), normal=self.normal
                )
        raise Undefined(f"clusters this unlike in shape cannot overlap by {self.overlap}")

    def standard_draws(self, n: int, p: int, rng: Rng) -> Floats:
        """Rows with mean zero and identity covariance."""
        return rng.standard_normal((n, p))

    def generate(self, rng: Rng) -> Sample:
        truth = self.parameters(rng)
        labels = drawn_labels(self.n, truth.weights, self.sizes, rng)
        features = self.standard_draws(self.n, truth.means.shape[1], rng)
        for cluster, root in enumerate(np.linalg.cholesky(truth.covariances)):
            rows = labels == cluster
            features[rows] = truth.means[cluster] + features[rows] @ root.T
        data = Data(features)
        idle = () if self.means is None else compress(data.variables, _is_noise(truth))
        return Sample(data, labels, truth, noise_variables=tuple(idle))


class HeavyTailedMixture(NormalMixture):
    """Multivariate t clusters, whose `separation` and `overlap` are those of the t distribution."""

    normal = False
    smooth_parameters = (*NormalMixture.smooth_parameters, "degrees_of_freedom")

    degrees_of_freedom: float = Field(default=4.0, gt=2)
    """Fewer make heavier tails."""

    @model_validator(mode="after")
    def _check_calibration(self) -> Self:
        self._require_calibration(MIN_HEAVY_TAILED_OVERLAP, self.overlap is not None)
        return self

    def place_means(self, covariances: Floats, separation: float, rng: Rng) -> Floats:
        quantile = compute_t_quantile(self.degrees_of_freedom)
        return separated_means(covariances, separation, rng, quantile)

    def make_overlaps(self, means: Floats, covariances: Floats, weights: Floats) -> Overlaps:
        return HeavyTailedOverlaps(means, covariances, weights, self.degrees_of_freedom)

    def standard_draws(self, n: int, p: int, rng: Rng) -> Floats:
        divisors = rng.chisquare(self.degrees_of_freedom, (n, 1)) / (self.degrees_of_freedom - 2)
        return rng.standard_normal((n, p)) / np.sqrt(divisors)


class SkewedMixture(NormalMixture):
    """Gamma clusters, whose `separation` and `overlap` are those of the gamma distribution."""

    normal = False
    smooth_parameters = (*NormalMixture.smooth_parameters, "skewness")

    skewness: float = Field(default=2.0, ge=0.01, le=20)
    """Of each independent coordinate, before the covariance is applied; 2 is the exponential."""

    @property
    def _shape(self) -> float:
        return 4 / self.skewness**2

    @model_validator(mode="after")
    def _check_calibration(self) -> Self:
        needs_points = self.distance is None and self.means is None
        self._require_calibration(MIN_SKEWED_OVERLAP, needs_points)
        return self

    def place_means(self, covariances: Floats, separation: float, rng: Rng) -> Floats:
        return place_gamma_means(covariances, separation, rng, self._shape)

    def make_overlaps(self, means: Floats, covariances: Floats, weights: Floats) -> Overlaps:
        return SkewedOverlaps(means, covariances, weights, self._shape)

    def standard_draws(self, n: int, p: int, rng: Rng) -> Floats:
        shape = self._shape
        return (rng.standard_gamma(shape, (n, p)) - shape) / np.sqrt(shape)
