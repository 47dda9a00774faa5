"""One classification of the objects."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from simstudy.core.arrays import Floats, Ints, read_only
from simstudy.core.errors import NotApplicable
from simstudy.core.values.blocks import Blocks
from simstudy.core.values.data import Data, require_room_for_distances
from simstudy.core.values.labels import checked, clusters_by_row
from simstudy.core.values.models import Centers, Model


@dataclass(frozen=True)
class Likelihood:
    """A maximized log-likelihood, NaN where the model collapsed, and its free parameters."""

    log_likelihood: float
    parameters: int

    def bic(self, n: int) -> float:
        return 2 * self.log_likelihood - self.parameters * math.log(n)


@dataclass(frozen=True, eq=False)
class Partition:
    """A label per object, -1 for noise. It may hold fewer clusters than were asked for."""

    data: Data
    labels: Ints
    details: Mapping[str, float] = field(default_factory=dict)
    """What the method optimized, for the `details` table."""
    likelihood: Likelihood | None = None
    memberships: Floats | None = None
    """A row per object and a column per label."""
    fitted: Model | Callable[[], Model] | None = None
    """The method's model, with a row per label; or what makes it, if that takes time."""
    exemplars: Ints | None = None
    """The object that stands for each label, where the method chose such."""
    centers: Floats | None = None
    """The estimated mean for each label, where the memberships do not imply it."""
    draws: NDArray[np.int16] | None = None
    """Partitions drawn from a posterior distribution, a row of labels each."""
    variables: Sequence[str] | None = None
    """The names of those that it rests on, where the method chose among them."""
    pulls: Floats | None = None
    """Laid out like `memberships`: each object's weight in the `centers`, unless it is 0 or 1."""
    blocks: Blocks | None = None
    """Where the method clusters the variables too."""
    k: int = field(init=False)
    """The number of clusters that it holds."""
    coverage: float = field(init=False)
    """The share of objects that are not noise."""

    def __post_init__(self) -> None:
        n = self.data.n
        labels, k, noise = checked(self.labels, n)
        vars(self).update(labels=labels, k=k, coverage=(n - noise) / n)
        if self.blocks is not None:
            vars(self).update(blocks=self.blocks.beside(self.data, labels))

    @classmethod
    def of_rows(cls, data: Data, labels: Ints, fields: Iterable[dict[str, Any]]) -> list[Self]:
        """From a kernel's rows of labels, without noise, and each one's `details` and other fields.

        The constructor's checks would take as long as a small fit.
        """
        partitions, counts = [], clusters_by_row(read_only(labels)).tolist()
        for row, k, own in zip(labels, counts, fields):
            partitions.append(partition := object.__new__(cls))
            partition.__dict__.update(own, data=data, labels=row, k=k, coverage=1.0)
        return partitions

    @property
    def label_lists(self) -> Ints:
        """As a cover gives them."""
        return self.labels[:, None]

    def lacks_one_for_noise(self, k: int) -> bool:
        """As when labels are counted from one too low, so that a whole cluster reads as noise."""
        return self.k == k - 1 and self.coverage < 1

    def on(self, data: Data) -> Partition:
        """The same objects as `data` presents them, without what holds only in its own space."""
        if data is self.data:
            return self
        if data.fingerprint() == self.data.fingerprint():
            return replace(self, data=data)
        used = self.variables
        with suppress(NotApplicable):
            used = self.data.variables if used is None else used
        centers = None
        if self.centers is not None and data.has_features:
            pulls = self.labels[:, None] == self.clusters if self.pulls is None else self.pulls
            centers = pulls.T @ data.features / pulls.sum(axis=0)[:, None]
        return replace(
            self, data=data, likelihood=None, fitted=None, centers=centers, variables=used
        )

    @cached_property
    def clusters(self) -> Ints:
        """The labels in use, noise aside."""
        return np.flatnonzero(np.bincount(self.labels + 1)[1:])

    @cached_property
    def centroids(self) -> Floats:
        """A row for each of `clusters`."""
        features = self.data.features
        return read_only(np.array([features[self.labels == c].mean(axis=0) for c in self.clusters]))

    @cached_property
    def means(self) -> Floats:
        """The method's estimates of the clusters' means, a row each.

        A mixture has one for each component, even if that is no object's most probable one.
        """
        if self.centers is not None:
            return self.centers
        if self.memberships is None:
            return self.centroids
        sizes = self.memberships.sum(axis=0)
        held = sizes > 1e-6
        return read_only(self.memberships.T[held] @ self.data.features / sizes[held, None])

    @cached_property
    def medoids(self) -> Ints:
        """For each of `clusters`, its exemplar or else its most central object."""
        if self.exemplars is not None:
            return self.exemplars[self.clusters]
        members = (np.flatnonzero(self.labels == c) for c in self.clusters)
        distances = self.data.distances
        return np.array([own[distances[np.ix_(own, own)].sum(axis=1).argmin()] for own in members])

    @cached_property
    def whole_model(self) -> Model:
        """The method's own, with even the components that are no object's most probable one."""
        if self.fitted is None:
            raise NotApplicable("needs a method that gives its model")
        return self.fitted() if callable(self.fitted) else self.fitted

    @cached_property
    def model(self) -> Model:
        """What places new rows, with a row for each of `clusters`: by default, the nearest mean."""
        if self.fitted is not None:
            return self.whole_model.of(self.clusters)
        if self.exemplars is not None:
            return Centers(self.data.features[self.medoids], "medoid")
        if self.memberships is None:
            return Centers(self.centroids)
        weights = self.memberships[:, self.clusters]
        return Centers(weights.T @ self.data.features / weights.sum(axis=0)[:, None])

    @property
    def entropy(self) -> float | None:
        """Relative entropy: 1 if every membership is certain, 0 if all are equal. Noise aside."""
        if self.memberships is None or self.memberships.shape[1] < 2 or not self.coverage:
            return None
        shares = self.memberships[self.labels >= 0] if self.coverage < 1 else self.memberships
        flat = shares.ravel("K")
        total = flat @ np.log(np.maximum(flat, 1e-300))
        return 1 + float(total) / (len(shares) * math.log(shares.shape[1]))

    @cached_property
    def co_clustering(self) -> Floats:
        """For each pair of objects, the posterior probability that they share a cluster."""
        if self.draws is None:
            raise NotApplicable("needs a method that samples partitions")
        require_room_for_distances(self.data.n)
        together = np.zeros((self.data.n, self.data.n))
        for label in range(self.draws.max() + 1):
            members = (self.draws == label).astype(float)
            together += members.T @ members
        return read_only(together / len(self.draws))
