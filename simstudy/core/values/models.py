"""What a method has learned of its clusters: plain numbers that can place new rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, Self

import numpy as np

from simstudy.core.arrays import Bools, Floats, Ints, Rng
from simstudy.core.errors import NotApplicable
from simstudy.core.values.data import Data
from simstudy.core.values.metrics import dissimilarities, prototype_costs
from simstudy.core.values.scales import Scale, are_numeric

UNASSIGNED = -1


def _patterns(rows: Floats) -> Iterator[tuple[Ints, Bools]]:
    """The rows that share a set of present variables, and that set."""
    present = ~np.isnan(rows)
    if present.all():
        yield np.arange(len(rows)), present[0]
        return
    kinds, kind, counts = np.unique(present, axis=0, return_inverse=True, return_counts=True)
    groups = np.split(kind.argsort(kind="stable"), counts.cumsum()[:-1])
    yield from ((group, columns) for group, columns in zip(groups, kinds) if columns.any())


def most_probable(memberships: Floats) -> Ints:
    return np.where(np.isnan(memberships).any(axis=1), UNASSIGNED, memberships.argmax(axis=1))


def _fuzzy_memberships(distances: Floats, exponent: float) -> Floats:
    nearest = distances.min(axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):
        ratios = np.where(distances == nearest, 1.0, nearest / distances)
    closeness = ratios ** (2 / (exponent - 1))
    return closeness / closeness.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Model(ABC):
    centers: Floats
    """A row per cluster."""

    @abstractmethod
    def _measure(self, rows: Floats, variables: Bools) -> tuple[Floats, Floats]: ...

    def measure(self, rows: Floats) -> tuple[Floats, Floats]:
        """Each row's distances and memberships, over the variables in which it is not NaN."""
        distances, memberships = np.full((2, len(rows), len(self.centers)), np.nan)
        for group, variables in _patterns(rows):
            part = rows[np.ix_(group, np.flatnonzero(variables))]
            distances[group], memberships[group] = self._measure(part, variables)
        return distances, memberships

    def predict(self, rows: Floats) -> Ints:
        return most_probable(self.measure(rows)[1])

    def draw(self, n: int, rng: Rng) -> Floats:
        """New objects from the fitted distribution, laid out like a data set's `values`."""
        raise NotApplicable("needs a method that fits a distribution")

    def _arrays(self) -> dict[str, Floats]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}

    def of(self, clusters: Ints) -> Self:
        return replace(self, **{name: part[clusters] for name, part in self._arrays().items()})

    def as_plain(self) -> dict[str, Any]:
        return {name: part.tolist() for name, part in self._arrays().items()}


@dataclass(frozen=True, eq=False)
class Centers(Model):
    """A row goes to the nearest. Memberships are those of fuzzy c-means."""

    rule: Literal["centroid", "median", "medoid"] = "centroid"
    metric: str = "euclidean"
    exponent: float = 2.0

    def as_plain(self) -> dict[str, Any]:
        return super().as_plain() | {
            "rule": self.rule,
            "metric": self.metric,
            "exponent": self.exponent,
        }

    def _measure(self, rows: Floats, variables: Bools) -> tuple[Floats, Floats]:
        distances = dissimilarities(rows, self.centers[:, variables], self.metric)
        return distances, _fuzzy_memberships(distances, self.exponent)


@dataclass(frozen=True, eq=False)
class Prototypes(Model):
    """Means of numbers and modes of categories. Memberships are those of `Centers`.

    A squared distance is that of the numbers, plus `weight` for each category that differs.
    """

    is_category: tuple[bool, ...]
    weight: float

    def as_plain(self) -> dict[str, Any]:
        return super().as_plain() | {"rule": "prototype", "mismatch": self.weight}

    def _measure(self, rows: Floats, variables: Bools) -> tuple[Floats, Floats]:
        columns, centers = np.array(rows.T, float, order="C"), self.centers[:, variables].copy()
        is_category = np.array(self.is_category)[variables]
        distances = np.sqrt(prototype_costs(columns, centers, is_category, self.weight).T)
        return distances, _fuzzy_memberships(distances, 2.0)


@dataclass(frozen=True, eq=False)
class GowerMedoids(Model):
    """A row goes to the nearest by Gower's dissimilarity. Memberships are those of `Centers`."""

    scales: tuple[Scale, ...]
    ranges: tuple[float, ...]
    """Of the rows that were clustered; 0 for a constant. A new row may differ by more."""

    def as_plain(self) -> dict[str, Any]:
        return super().as_plain() | {"rule": "medoid", "metric": "gower", "ranges": self.ranges}

    def _measure(self, rows: Floats, variables: Bools) -> tuple[Floats, Floats]:
        ranges = np.array([width or np.inf for width in self.ranges])[variables]
        is_nominal = np.array([scale.kind == "nominal" for scale in self.scales])[variables]
        distances = np.column_stack(
            [
                np.where(is_nominal, rows != center, np.abs(rows - center) / ranges).mean(axis=1)
                for center in self.centers[:, variables]
            ]
        )
        return distances, _fuzzy_memberships(distances, 2.0)


@dataclass(frozen=True, eq=False)
class OnNumbers(Model):
    """Another model, of the numeric variables alone. The centers are NaN for a category."""

    inner: Model
    scales: tuple[Scale, ...]

    @classmethod
    def around(cls, inner: Model, scales: tuple[Scale, ...]) -> Self:
        centers = np.full((len(inner.centers), len(scales)), np.nan)
        centers[:, are_numeric(scales)] = inner.centers
        return cls(centers, inner, scales)

    def of(self, clusters: Ints) -> Self:
        return self.around(self.inner.of(clusters), self.scales)

    def _measure(self, rows: Floats, variables: Bools) -> tuple[Floats, Floats]:
        every = np.full((len(rows), len(variables)), np.nan)
        every[:, variables] = rows
        return self.inner.measure(every[:, are_numeric(self.scales)])


@dataclass(frozen=True, eq=False)
class Patches(Model):
    """Clusters of any shape, each covered by small patches. A row goes to the nearest patch.

    Memberships are those of `Centers`, with each cluster's nearest patch for its center.
    """

    patches: Floats
    """The mean of each patch."""
    owners: Ints
    """The cluster of each patch."""

    def as_plain(self) -> dict[str, Any]:
        return super().as_plain() | {"rule": "patch"}

    def of(self, clusters: Ints) -> Self:
        kept, owners = np.nonzero(self.owners[:, None] == clusters)
        centers, patches = self.centers[clusters], self.patches[kept]
        return replace(self, centers=centers, patches=patches, owners=owners)

    def _measure(self, rows: Floats, variables: Bools) -> tuple[Floats, Floats]:
        from scipy.spatial import KDTree

        patches, distances = (
            self.patches[:, variables],
            np.full((len(rows), len(self.centers)), np.nan),
        )
        finite = np.isfinite(rows).all(axis=1)
        for cluster, column in enumerate(distances.T):
            column[finite] = KDTree(patches[self.owners == cluster]).query(rows[finite])[0]
        return distances, _fuzzy_memberships(distances, 2.0)


@dataclass(frozen=True, eq=False)
class Mixture(Model):
    """Normal or t components. Distances are Mahalanobis's; memberships are probabilities."""

    weights: Floats
    covariances: Floats
    constraint: str = "VVV"
    """The covariance model that was fitted, in mclust's notation."""
    degrees_of_freedom: float | None = None
    """Of t components, whose `covariances` are then their scale matrices."""

    def as_plain(self) -> dict[str, Any]:
        return super().as_plain() | {
            "rule": "mixture",
            "degrees_of_freedom": self.degrees_of_freedom,
        }

    @classmethod
    def of_columns(
        cls, data: Data, weights: Floats, means: Floats, covariances: Floats, constraint: str
    ) -> Self:
        """From parameters in the space of `data.columns`. A constant variable favors no cluster."""
        k, varying = len(weights), np.flatnonzero(data.varying)
        full = np.tile(np.eye(len(data.varying)) * covariances.max(), (k, 1, 1))
        full[:, varying[:, None], varying] = (covariances + covariances.mT) / 2
        return cls(data.from_columns(means), weights, full, constraint)

    def draw(self, n: int, rng: Rng) -> Floats:
        components = rng.choice(len(self.weights), n, p=self.weights / self.weights.sum())
        rows = rng.standard_normal((n, self.centers.shape[1]))
        if (freedom := self.degrees_of_freedom) is not None:
            rows /= np.sqrt(rng.chisquare(freedom, (n, 1)) / freedom)
        for c, root in enumerate(np.linalg.cholesky(self.covariances)):
            own = components == c
            rows[own] = self.centers[c] + rows[own] @ root.T
        return rows

    def _measure(self, rows: Floats, variables: Bools) -> tuple[Floats, Floats]:
        from scipy.linalg import solve_triangular
        from scipy.special import softmax

        roots = np.linalg.cholesky(self.covariances[:, variables][:, :, variables])
        squares = np.empty((len(rows), len(roots)))
        for c, (root, center) in enumerate(zip(roots, self.centers[:, variables])):
            standardized = solve_triangular(root, (rows - center).T, lower=True, check_finite=False)
            squares[:, c] = np.square(standardized).sum(axis=0)
        logs = np.log(self.weights) - np.log(roots.diagonal(axis1=1, axis2=2)).sum(axis=1)
        freedom, p = self.degrees_of_freedom, rows.shape[1]
        falls = squares if freedom is None else (freedom + p) * np.log1p(squares / freedom)
        return np.sqrt(squares), softmax(logs - falls / 2, axis=1)


@dataclass(frozen=True, eq=False)
class Rescaling:
    origins: Floats
    divisors: Floats

    def __call__(self, rows: Floats) -> Floats:
        return (rows - self.origins) / self.divisors

    def undone(self, rows: Floats) -> Floats:
        return rows * self.divisors + self.origins
