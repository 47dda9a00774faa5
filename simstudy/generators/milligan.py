"""Milligan's generator of well-separated clusters."""

from functools import lru_cache
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from simstudy.core.arrays import Floats, Ints, Rng, read_only
from simstudy.core.limits import Clusters, Objects, Variables, require_room
from simstudy.core.roles import Generator
from simstudy.core.values.data import Data
from simstudy.core.values.sample import Parameters, Sample
from simstudy.generators.sizes import even_sizes, require_objects, shuffled_labels

TRUNCATION = 1.5


def _truncated_normal(shape: tuple[int, int], rng: Rng) -> Floats:
    draws = rng.standard_normal(shape).ravel()
    outside = (np.abs(draws) > TRUNCATION).nonzero()[0]
    while len(outside):
        draws[outside] = again = rng.standard_normal(len(outside))
        outside = outside[np.abs(again) > TRUNCATION]
    return draws.reshape(shape)


@lru_cache(maxsize=256)
def _sizes(n: int, k: int, kind: str) -> Ints:
    base = 50 if k <= 5 else n
    sizes = even_sizes(base, k)
    if kind != "equal" and k > 1:
        first = round(base * (0.1 if kind == "ten_percent" else 0.6))
        sizes = np.append(first, even_sizes(base - first, k - 1))
    sizes = np.rint(sizes * n / base).astype(np.int64)
    sizes[-1] += n - sizes.sum()
    return read_only(sizes)


class Milligan(Generator):
    """Truncated normal clusters in boxes that do not overlap on the first variable."""

    citation = "Milligan 1985"

    n: Objects = 50
    """The number of objects."""

    clusters: Clusters = 3
    """The true number of clusters."""

    dimensions: Variables = 4
    """The number of variables."""

    sizes: Literal["equal", "ten_percent", "sixty_percent"] = "equal"
    """Equal clusters, or one with 10% or 60% of the objects. Up to five clusters, the sizes are
    Milligan's for 50 objects, scaled to n."""

    @model_validator(mode="after")
    def _no_empty_cluster(self) -> Self:
        require_objects(self.n, self.clusters)
        require_room(self.n, self.dimensions, self.clusters)
        if _sizes(self.n, self.clusters, self.sizes).min() < 1:
            raise ValueError(f"n = {self.n} leaves a cluster empty with {self.sizes} sizes")
        return self

    def generate(self, rng: Rng) -> Sample:
        k, p = self.clusters, self.dimensions
        lengths = rng.uniform(10, 40, (k, p))
        deviations = lengths / (2 * TRUNCATION)
        gaps = rng.uniform(0.25, 0.75, k - 1) * (deviations[:-1, 0] + deviations[1:, 0])
        lows = np.zeros((k, p))
        lows[1:, 0] = (lengths[:-1, 0] + gaps).cumsum()
        lows[:, 1:] = rng.uniform(0, 0.67 * (lows[-1, 0] + lengths[-1, 0]), (k, p - 1))
        means = lows + lengths / 2

        sizes = rng.permutation(_sizes(self.n, k, self.sizes))
        labels = shuffled_labels(sizes, rng)
        errors = deviations.take(labels, axis=0) * _truncated_normal((self.n, p), rng)
        covariances = deviations[:, :, None] ** 2 * np.eye(p)
        parameters = Parameters(means, covariances, sizes / self.n, (lows, lows + lengths))
        return Sample(Data(means.take(labels, axis=0) + errors), labels, parameters)
