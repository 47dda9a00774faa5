"""Fresh data that resemble a given data set, with its clusters or without them."""

from typing import Any, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, model_validator

from simstudy.core.arrays import Bools, Floats, Ints, Rng
from simstudy.core.component import without_idle
from simstudy.core.errors import NotApplicable, Undefined
from simstudy.core.limits import Objects
from simstudy.core.roles import Generator
from simstudy.core.values.data import Data
from simstudy.core.values.sample import Sample
from simstudy.core.values.scales import are_numeric
from simstudy.generators.real import Bundled
from simstudy.generators.sizes import shuffled_labels
from simstudy.numerics.apportion import apportion
from simstudy.numerics.coordinates import principal_axes
from simstudy.numerics.neighbors import nearest
from simstudy.numerics.unclustered import SinglePeak


def _factor_covariance(offsets: Floats) -> Floats:
    """Return an R with R'R equal to `offsets.T @ offsets` that does not depend on LAPACK."""
    root = np.linalg.qr(offsets).R
    pivots = root.diagonal()
    # After a collinear variable, rounding decides the rest of the triangular factor.
    if (np.abs(pivots) < 1e-7 * np.linalg.norm(offsets, axis=0)[: len(pivots)])[:-1].any():
        lengths, axes = principal_axes(offsets)
        return lengths[:, None] * axes
    return root * np.where(pivots < 0, -1, 1)[:, None]


def smoothed_bootstrap(
    members: Floats, n: int, smoothing: float | None, rng: Rng
) -> tuple[Floats, Ints]:
    """Draws with the members' mean and covariance, whatever the smoothing; and their origins."""
    m, p = members.shape
    width = (4 / ((p + 2) * m)) ** (1 / (p + 4)) if smoothing is None else smoothing
    mean = members.mean(axis=0)
    root = _factor_covariance((members - mean) / np.sqrt(m))
    noise = rng.standard_normal((n, len(root))) @ root
    drawn = rng.integers(m, size=n)
    return mean + (members[drawn] - mean + width * noise) / np.hypot(1, width), drawn


def local_bootstrap(members: Floats, n: int, neighbors: int, rng: Rng) -> tuple[Floats, Ints]:
    """Each draw is normal, with the mean and covariance of a member's nearest neighbors.

    Members take turns, since drawing them at random would add dips and lumps to the density.
    """
    turns = rng.permutation(np.resize(rng.permutation(len(members)), n))
    near = members[nearest(members, members[turns], range(min(neighbors, len(members))))[1]]
    weights = rng.standard_normal(near.shape[:2]) / np.sqrt(near.shape[1])
    means = near.mean(axis=1)
    return means + np.einsum("ij,ijk->ik", weights, near - means[:, None]), turns


def _complete_values(data: Data) -> Floats:
    if np.isnan(data.values).any():
        raise data.lacks("a source without gaps")
    return data.values


class Imitation(Generator):
    source: Generator = Bundled()
    """The data to imitate, as in `{use: file, path: rows.csv, labels: group}`."""

    n: Objects | None = None
    """The number of objects; by default as many as the source has."""


class ResampledClusters(Imitation):
    """Each of the source's labeled clusters, resampled with noise shaped like the cluster.

    Clusters keep their shares, means and covariances. The source's outliers are left out.
    Categories are resampled without noise.
    """

    smoothing: NonNegativeFloat | None = Field(default=None, le=100)
    """The noise, in the cluster's standard deviations: 0 repeats the objects, and 100 gives normal
    clusters. By default, the bandwidth that would be best for a normal cluster of that size."""

    neighbors: int | None = Field(default=None, ge=3, le=100)
    """In place of `smoothing`, shape the noise like so many neighbors of each object. That keeps
    rings and curves."""

    independent: bool = False
    """Draw each variable on its own within a cluster, as a latent class model assumes."""

    @classmethod
    def stated_parameters(cls, values: dict[str, Any]) -> dict[str, Any]:
        return without_idle(values, independent=not values.get("independent"))

    @model_validator(mode="after")
    def _one_kind_of_noise(self) -> Self:
        if self.neighbors and self.smoothing is not None:
            raise ValueError("give 'smoothing' or 'neighbors', not both")
        return self

    def _drawn(self, members: Floats, numeric: Bools, n: int, rng: Rng) -> Floats:
        if self.independent and len(numeric) > 1:
            each = (self._drawn(members[:, [j]], numeric[[j]], n, rng) for j in range(len(numeric)))
            return np.hstack(list(each))
        if not numeric.any():
            return members[rng.integers(len(members), size=n)]
        own = np.ascontiguousarray(members[:, numeric])
        numbers, drawn = (
            local_bootstrap(own, n, self.neighbors, rng)
            if self.neighbors
            else smoothed_bootstrap(own, n, self.smoothing, rng)
        )
        rows = members[drawn]
        rows[:, numeric] = numbers
        return rows

    def generate(self, rng: Rng) -> Sample:
        given = self.source.generate(rng)
        if given.labels is None or not given.has_truth:
            raise NotApplicable("needs a source with labels, one for each object")
        rows, held, scales = _complete_values(given.data), given.labels, given.data.scales
        clusters, counts = np.unique(held[held >= 0], return_counts=True)
        sizes = apportion(self.n or given.data.n, counts / counts.sum())
        if sizes.min() < 1:
            raise Undefined(f"n = {self.n} leaves one of the source's clusters empty")
        labels = shuffled_labels(sizes, rng)
        values, numeric = np.empty((len(labels), rows.shape[1])), are_numeric(scales)
        for place, cluster in enumerate(clusters):
            values[labels == place] = self._drawn(rows[held == cluster], numeric, sizes[place], rng)
        return Sample(Data(values, scales=scales, variables=given.data.variables), labels)


class Unclustered(Imitation):
    """One cluster with the source's skew, tails and rank correlations.

    The valleys of each variable are filled in, and a normal copula joins the variables. A category
    keeps its shares, and is independent of every other variable.
    """

    def generate(self, rng: Rng) -> Sample:
        data = self.source.generate(rng).data
        rows, numeric = _complete_values(data), are_numeric(data.scales)
        varies, n = numeric & (np.ptp(rows, axis=0) > 0), self.n or len(rows)
        values = np.tile(rows[0], (n, 1))
        if varies.any():
            values[:, varies] = SinglePeak(rows.T[varies]).draw(n, rng)
        for j in np.flatnonzero(~numeric):
            values[:, j] = rng.choice(rows[:, j], n)
        return Sample(
            Data(values, scales=data.scales, variables=data.variables), np.zeros(n, np.int64)
        )
