"""Milligan's kinds of error."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from simstudy.core.arrays import Floats, Rng
from simstudy.core.errors import NotApplicable, Undefined
from simstudy.core.limits import MOST_VARIABLES
from simstudy.core.roles import Perturbation
from simstudy.core.values.data import Data, require_room_for_distances
from simstudy.core.values.sample import Sample
from simstudy.numerics.apportion import apportion
from simstudy.perturbations.base import FeatureChange
from simstudy.perturbations.geometry import geometry

MOST_REDRAWS = 100_000


def _named_level(value: Any) -> Any:
    return {"low": 1.0, "high": 2.0}.get(value.lower(), value) if isinstance(value, str) else value


Level = Annotated[
    float,
    BeforeValidator(_named_level),
    Field(ge=0, description="The error in cluster standard deviations; `low` is 1 and `high` 2."),
]


class Outliers(Perturbation):
    """Add objects drawn with three times a cluster's spread that fall outside its box.

    The box is the generator's or else the cluster's observed range. Outliers are not scored.
    """

    citation = "Milligan 1980"
    rounded_share = "fraction"

    fraction: float = Field(default=0.2, ge=0, le=1)
    """How many to add, as a share of the objects in clusters."""

    def count_units(self, sample: Sample) -> int:
        return sample.data.n - sample.outliers

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        features, clusters = sample.data.features, geometry(sample)
        if sample.data.has_response:
            raise NotApplicable("needs data without a response, since an outlier would have none")
        if sample.tree is not None and sample.labels is None:
            raise NotApplicable("needs true labels, since the true tree has no place for outliers")
        sizes = np.bincount(clusters.labels[clusters.labels >= 0])
        counts = apportion(round(self.fraction * self.count_units(sample)), sizes)
        homes = np.repeat(np.arange(len(sizes)), counts)
        added, waiting = np.empty((len(homes), features.shape[1])), np.arange(len(homes))
        if not clusters.deviations[homes].any(axis=1).all():
            raise Undefined("the clusters have no spread from which to draw outliers")
        for _ in range(MOST_REDRAWS):
            home = homes[waiting]
            added[waiting] = draws = rng.normal(
                clusters.centers[home], 3 * clusters.deviations[home]
            )
            outside = (draws < clusters.lows[home]) | (draws > clusters.highs[home])
            waiting = waiting[~(outside & (clusters.deviations[home] > 0)).any(axis=1)]
            if not len(waiting):
                break
        else:
            raise Undefined("could not draw an outlier beyond the range of its cluster")
        labels = None if sample.labels is None else np.append(sample.labels, [-1] * len(homes))
        data = Data(np.vstack([features, added]), variables=sample.data.variables)
        others = tuple(np.pad(o, (0, len(homes)), constant_values=-1) for o in sample.other_labels)
        cover = sample.cover and sample.cover.among(data.n, np.arange(len(features)))
        return replace(
            sample, data=data, labels=labels, other_labels=others, cover=cover, tree=None,
            held_out=None,
        )  # fmt: skip


class NoiseVariables(FeatureChange):
    """Add variables that are uniform over the clusters' range on the first variable."""

    citation = "Milligan 1980"

    count: int = Field(default=1, ge=0, le=MOST_VARIABLES)
    """How many to add."""

    def changed(self, sample: Sample, rng: Rng) -> Floats:
        clusters = geometry(sample)
        lows, highs = clusters.lows.min(axis=0), clusters.highs.max(axis=0)
        first = (highs > lows).argmax()
        noise = rng.uniform(lows[first], highs[first], (sample.data.n, self.count))
        return np.hstack([sample.data.features, noise])

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        noisy = super().apply(sample, rng)
        added = noisy.data.variables[sample.data.features.shape[1] :]
        return replace(noisy, noise_variables=sample.noise_variables + added)


class PerturbedCoordinates(FeatureChange):
    """Add normal error to each coordinate, in proportion to its cluster's standard deviation."""

    citation = "Milligan 1985"
    smooth_parameters = ("level",)

    level: Level = 1.0

    def changed(self, sample: Sample, rng: Rng) -> Floats:
        scale = self.level * geometry(sample).deviations_by_object()
        return rng.normal(sample.data.features, scale)


class PerturbedDistances(Perturbation):
    """Add normal error to each pair's difference on each variable. The features are withdrawn."""

    citation = "Milligan 1980"
    smooth_parameters = ("level",)

    level: Level = 1.0

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        features, n = sample.data.features, sample.data.n
        require_room_for_distances(n)
        halves = self.level / 2 * geometry(sample).deviations_by_object()
        distances = np.zeros((n, n))
        for i in range(1, n):
            errors = (halves[:i] + halves[i]) * rng.standard_normal(halves[:i].shape)
            differences = features[:i] - features[i] + errors
            distances[i, :i] = distances[:i, i] = np.sqrt(np.square(differences).sum(axis=1))
        return replace(
            sample, data=sample.data.with_distances(distances, "perturbed"), held_out=None
        )
