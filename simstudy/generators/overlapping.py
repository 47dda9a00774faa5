"""Clusters that share some of their objects."""

from typing import Self

import numpy as np
from pydantic import Field, NonNegativeFloat, model_validator

from simstudy.core.arrays import Rng
from simstudy.core.limits import MOST_CLUSTERS, MOST_VALUES, Objects, Variables, require_room
from simstudy.core.roles import Generator
from simstudy.core.values.cover import Cover
from simstudy.core.values.data import Data
from simstudy.core.values.sample import Sample
from simstudy.generators.sizes import even_sizes, shuffled_labels


class OverlappingClusters(Generator):
    """Equal normal clusters in a row, with some objects that belong to two neighbors at once.

    Such an object is drawn about the point midway between the two centers. Every variable has
    standard deviation 1 about its object's center.
    """

    smooth_parameters = ("separation",)
    rounded_share = "shared"

    n: Objects = 60
    """The number of objects."""

    dimensions: Variables = 2
    """The number of variables. The row lies along the first, and the others are noise."""

    clusters: int = Field(default=3, ge=2, le=MOST_CLUSTERS)
    """The number of clusters."""

    shared: float = Field(default=0.1, ge=0, lt=1)
    """The share of objects that are in two clusters, spread evenly over the pairs of neighbors.
    If it rounds to no object, the truth is an ordinary partition."""

    separation: NonNegativeFloat = 12.0
    """The distance between neighboring centers."""

    def count_units(self, sample: Sample) -> int:
        return self.n

    @property
    def _in_two(self) -> int:
        return round(self.shared * self.n)

    @model_validator(mode="after")
    def _possible(self) -> Self:
        require_room(self.n, self.dimensions)
        if self.n * self.clusters > MOST_VALUES:
            raise ValueError(f"objects times clusters are over the limit of {MOST_VALUES:,}")
        if (alone := self.n - self._in_two) < self.clusters:
            raise ValueError(
                f"{alone} objects that are not shared cannot form {self.clusters} clusters"
            )
        return self

    def generate(self, rng: Rng) -> Sample:
        k, in_two = self.clusters, self._in_two
        sizes = np.append(even_sizes(self.n - in_two, k), even_sizes(in_two, k - 1))
        is_shared, first = np.divmod(shuffled_labels(sizes, rng), k)
        second = first + is_shared
        features = rng.standard_normal((self.n, self.dimensions))
        features[:, 0] += self.separation * (first + second) / 2
        data = Data(features)
        if not in_two:
            return Sample(data, first, noise_variables=data.variables[1:])
        cover = Cover((first[:, None] == np.arange(k)) | (second[:, None] == np.arange(k)))
        return Sample(data, cover=cover, noise_variables=data.variables[1:])
