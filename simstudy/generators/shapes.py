"""Clusters that are not convex."""

from typing import Literal, Self

import numpy as np
from pydantic import NonNegativeFloat, model_validator

from simstudy.core.arrays import Rng
from simstudy.core.limits import Clusters, Objects
from simstudy.core.roles import Generator
from simstudy.core.values.data import Data
from simstudy.core.values.sample import Sample
from simstudy.generators.sizes import even_sizes, require_objects, shuffled_labels


class Shapes(Generator):
    """Equal clusters along curves in the plane, neighbors half a unit apart, with normal noise."""

    n: Objects = 200
    """The number of objects."""

    clusters: Clusters = 2
    """The number of curves."""

    shape: Literal["moons", "rings", "spirals"] = "moons"
    """Interlocking half circles, concentric circles, or arms of one turn."""

    noise: NonNegativeFloat = 0.05
    """The standard deviation added to each coordinate."""

    @model_validator(mode="after")
    def _enough_objects(self) -> Self:
        require_objects(self.n, self.clusters)
        return self

    def generate(self, rng: Rng) -> Sample:
        k = self.clusters
        labels, along = shuffled_labels(even_sizes(self.n, k), rng), rng.random(self.n)
        if self.shape == "moons":
            pair, flipped = np.divmod(labels, 2)
            arc = np.exp(1j * np.pi * (along + flipped))
            points = arc + flipped * (1 + 0.5j) + 3.5 * pair
        elif self.shape == "rings":
            points = 0.5 * (labels + 1) * np.exp(2j * np.pi * along)
        else:
            # The square root spreads the objects evenly along the arm.
            turns = np.sqrt(0.25**2 + along * (1.25**2 - 0.25**2))
            points = np.multiply(0.5 * k * turns, np.exp(2j * np.pi * (turns + labels / k)))
        features = np.column_stack([points.real, points.imag])
        return Sample(Data(features + self.noise * rng.standard_normal(features.shape)), labels)
