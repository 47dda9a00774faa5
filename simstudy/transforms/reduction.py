"""Fewer variables, each of which combines the old."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from pydantic import Field

from simstudy.core.arrays import Floats, Rng
from simstudy.core.limits import Variables
from simstudy.core.roles import Transform
from simstudy.core.values.data import Data
from simstudy.numerics.coordinates import principal_axes, principal_spectrum

Components = Annotated[
    Variables | Annotated[float, Field(gt=0, lt=1)],
    Field(
        description="How many to keep, or fewer if the data span fewer; below 1, the share of the "
        "variance that they must hold."
    ),
]


def _count(variances: Floats, wanted: float) -> int:
    """`variances` fall from the first to the last."""
    short = variances.cumsum() < wanted * variances.sum() * (1 - 1e-12)
    count = int(wanted if wanted >= 1 else 1 + short.sum())
    return min(count, int((variances > 1e-24 * variances[0]).sum()))


class Pca(Transform):
    """The first principal components. The variables are centered, and not rescaled."""

    citation = "Hotelling 1933"

    components: Components = 2

    whiten: bool = False
    """Give each component variance 1."""

    def learn(self, features: Floats) -> Callable[[Floats], Floats]:
        origin = features[0] + (features - features[0]).mean(axis=0)
        lengths, axes = principal_axes(features - origin)
        if not lengths.any():
            return lambda rows: np.zeros((len(rows), 1))
        count = _count(lengths**2, self.components)
        scales = np.sqrt(len(features) - 1) / lengths[:count] if self.whiten else 1
        return lambda rows: (rows - origin) @ axes[:count].T * scales

    def transform(self, data: Data, rng: Rng) -> Data:
        return data.with_components(self.learn(data.features)(data.features))


class ClassicalScaling(Transform):
    """Coordinates whose distances are near the dissimilarities, as from R's `cmdscale`.

    After a `metric`, it lets a method that needs features work on that metric.
    """

    citation = "Torgerson 1952; Gower 1966"

    components: Components = 2

    def transform(self, data: Data, rng: Rng) -> Data:
        values, vectors, _ = principal_spectrum(data)
        if not len(values):
            return data.with_components(np.zeros((data.n, 1)))
        count = _count(values, self.components)
        return data.with_components(vectors[:, :count] * np.sqrt(values[:count]))
