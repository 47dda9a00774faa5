"""What is kept of an analysis to assign rows: the scaling, the model and each cluster's reach."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, model_validator

from simstudy.analysis.options import MetricName, Scaling
from simstudy.core.arrays import Bools, Floats, Ints
from simstudy.core.component import Settings
from simstudy.core.values.class_model import ClassModel
from simstudy.core.values.models import (
    Centers,
    GowerMedoids,
    Mixture,
    Model,
    OnNumbers,
    Patches,
    Prototypes,
    Rescaling,
    most_probable,
)
from simstudy.core.values.scales import NUMERIC, Scale, are_numeric
from simstudy.numerics.neighbors import nearest

Vector = tuple[float, ...]
Matrix = tuple[Vector, ...]
Shapes = list[tuple[Any, tuple[int, ...]]]

FENCE = 3.0
FEWEST_FOR_OWN_REACH = 20
BORROWED_ROWS = 5
# As a share of the range, for a variable that is constant within a cluster.
LEAST_SPREAD = 0.002


class SavedScaling(Settings):
    by: Scaling
    origins: Vector
    divisors: tuple[PositiveFloat, ...]

    @property
    def rescaling(self) -> Rescaling:
        return Rescaling(np.array(self.origins), np.array(self.divisors))


class SavedScale(Settings):
    kind: Literal["numeric", "nominal", "ordered"]
    levels: tuple[str, ...] = ()
    unseen: tuple[str, ...] = ()
    """The listed levels that no row had. They only keep the others in their places."""

    @classmethod
    def of(cls, scale: Scale, values: Floats) -> Self:
        unseen = [level for place, level in enumerate(scale.levels) if place not in values]
        return cls(kind=scale.kind, levels=scale.levels, unseen=tuple(unseen))


class Assignment(NamedTuple):
    labels: Ints
    """From 0; -1 for a row that gives nothing to go by."""
    memberships: Floats
    """A column per cluster, as in `distances`."""
    distances: Floats
    far: Bools
    missing: Ints

    def of_own(self, table: Floats) -> Floats:
        """Each row's entry for its own cluster; NaN if it has none."""
        return np.where(self.labels < 0, np.nan, table[np.arange(len(table)), self.labels])


def _fence(distances: Floats) -> float:
    """Tukey's outer fence. Ties can make the quartiles meet, so the spread has a floor."""
    if not len(distances):
        return 0.0
    lower, median, upper = np.quantile(distances, [0.25, 0.5, 0.75])
    spread = upper - lower or np.abs(distances - median).mean()
    return float((upper + FENCE * spread) * (1 + 1e-9) + 1e-12 * distances.max())


def _spreads(rows: Floats, labels: Ints, centers: Floats) -> Floats:
    """Mean absolute deviations, which an outlier sways little. A small cluster borrows some."""
    deviations = np.abs(rows - centers[labels])
    parts = [deviations[labels == c] for c in range(len(centers))]
    pooled = BORROWED_ROWS * deviations.mean(axis=0)
    spreads = np.array([(own.sum(axis=0) + pooled) / (len(own) + BORROWED_ROWS) for own in parts])
    widths = np.ptp(rows, axis=0)
    return np.maximum(spreads, LEAST_SPREAD * np.where(widths > 0, widths, widths.max()))


def _remoteness(rows: Floats, centers: Any, spreads: Any) -> Floats:
    """In the spreads around a center, or around each row's own. A missing value adds nothing."""
    return np.sqrt(np.nansum(np.square((rows - centers) / spreads), axis=1))


def _least_reach(model: Model, rows: int) -> float:
    """Where most members are alike, a fence would leave out any row that differs in one level."""
    if isinstance(model, ClassModel):
        # A tenth as likely, beside the center, as one row is among all.
        return math.sqrt(2 * math.log(10 * rows))
    if isinstance(model, Prototypes):
        return math.sqrt(model.weight) * (1 + 1e-9)
    if isinstance(model, GowerMedoids) and not are_numeric(model.scales).all():
        return (1 + 1e-9) / len(model.scales)
    return 0.0


def _anchors(model: Model, rows: Floats, labels: Ints) -> tuple[Floats, Ints]:
    """The points around which the clusters' extent is measured, and the one of each row."""
    if not isinstance(model, Patches):
        return model.centers, labels
    return model.patches, nearest(model.patches, rows, [0])[1][:, 0]


class SavedModel(Settings):
    """Centers and covariances are in scaled units, a row or matrix per cluster."""

    variables: tuple[str, ...]
    scales: tuple[SavedScale, ...] | None = None
    """Only if some variables are categories."""
    scaling: SavedScaling
    metric: MetricName
    rule: Literal["centroid", "median", "medoid", "mixture", "patch", "class", "prototype"]
    centers: Matrix
    patches: Matrix | None = None
    owners: tuple[NonNegativeInt, ...] | None = None
    """The cluster of each patch. Spreads and reaches are then those of the patches."""
    weights: tuple[PositiveFloat, ...] | None = None
    covariances: tuple[Matrix, ...] | None = None
    degrees_of_freedom: PositiveFloat | None = None
    exponent: float = Field(default=2.0, gt=1)
    variances: tuple[tuple[NonNegativeFloat, ...], ...] | None = None
    probabilities: tuple[tuple[NonNegativeFloat, ...], ...] | None = None
    """A row per latent class, with the levels of all the categories side by side."""
    mismatch: PositiveFloat | None = None
    """What a category adds to the squared distance from a prototype with another level."""
    ranges: tuple[NonNegativeFloat, ...] | None = None
    """By which Gower's dissimilarity divides."""
    spreads: tuple[tuple[PositiveFloat, ...], ...] | None = None
    """Each variable's typical deviation within each cluster."""
    reaches: tuple[NonNegativeFloat, ...]
    """The remoteness from each center beyond which a row is far from that cluster."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        scales, every = self.scales_in_full, (len(self.variables),)
        if any(scale.is_category != bool(scale.levels) for scale in scales):
            raise ValueError("its levels do not agree with its kinds of variable")
        k, p = len(self.centers), int(self.measured.sum())
        anchors = len(self.patches or self.centers)
        shapes: Shapes = [
            (self.measured, every),
            (self.scaling.origins, every),
            (self.scaling.divisors, every),
            (self.centers, (k, p)),
            (self.spreads or self.centers, (anchors, p)),
            (self.reaches, (anchors,)),
        ]
        if self.rule == "patch" or self.patches is not None:
            shapes += [(self.patches or (), (anchors, p)), (self.owners or (), (anchors,))]
            if self.rule != "patch" or not self.spreads or set(self.owners or ()) != set(range(k)):
                raise ValueError("its patches do not agree with its clusters")
        mixture: Shapes = [(self.weights or (), (k,)), (self.covariances or (), (k, p, p))]
        classes: Shapes = [(self.weights or (), (k,)), (self.variances or (), (k, p))]
        if levels := sum(len(scale.levels) for scale in scales):
            classes.append((self.probabilities or (), (k, levels)))
        shapes += {"mixture": mixture, "class": classes}.get(self.rule, [])
        shapes += [(self.ranges or (), (p,))] * (self.metric == "gower")
        if self.rule == "prototype" and self.mismatch is None:
            raise ValueError("its prototypes have no cost of a mismatch")
        for values, shape in shapes:
            if np.shape(values) != shape or 0 in shape:
                raise ValueError("its arrays do not agree in size")
        if self.covariances is not None:
            np.linalg.cholesky(np.array(self.covariances))
        return self

    @property
    def k(self) -> int:
        return len(self.centers)

    @property
    def scales_in_full(self) -> tuple[Scale, ...]:
        if self.scales is None:
            return (NUMERIC,) * len(self.variables)
        return tuple(Scale(scale.kind, scale.levels) for scale in self.scales)

    @property
    def measured(self) -> Bools:
        """The variables of the arrays. A rule that is for numbers passes over any categories."""
        takes_all = self.rule in ("class", "prototype") or self.metric == "gower"
        return are_numeric(self.scales_in_full) | takes_all

    @property
    def reads(self) -> Bools:
        """The variables that place a row."""
        return model.reads if isinstance(model := self.fitted, ClassModel) else self.measured

    @property
    def fitted(self) -> Model:
        """Of the `measured` variables."""
        centers, scales = np.array(self.centers), self.scales_in_full
        if self.rule == "class":
            parts = self.weights, self.variances, self.probabilities or [()] * self.k
            weights, variances, probabilities = map(np.array, parts)
            return ClassModel(centers, weights, variances, probabilities, scales)
        if self.rule == "prototype":
            return Prototypes(centers, tuple(~are_numeric(scales)), self.mismatch or 1)
        if self.metric == "gower":
            return GowerMedoids(centers, scales, self.ranges or ())
        if self.rule == "mixture":
            weights, covariances = np.array(self.weights), np.array(self.covariances)
            return Mixture(
                centers, weights, covariances, degrees_of_freedom=self.degrees_of_freedom
            )
        if self.rule == "patch":
            return Patches(centers, np.array(self.patches), np.array(self.owners))
        return Centers(centers, self.rule, self.metric, self.exponent)

    @classmethod
    def of(
        cls, model: Model, variables: Sequence[str], scales: Sequence[SavedScale],
        scaling: SavedScaling, rows: Floats, labels: Ints,
    ) -> Self:  # fmt: skip
        """The complete, scaled `rows` show how far each cluster extends."""
        if isinstance(model, OnNumbers):
            rows, model = rows[:, are_numeric(model.scales)], model.inner
        parts = {"metric": "euclidean"} | model.as_plain()
        if any(scale.levels for scale in scales):
            parts["scales"] = scales
        anchors, anchor = _anchors(model, rows, labels)
        if not isinstance(model, Centers | Patches) or parts["metric"] in ("cosine", "pearson"):
            own = model.measure(rows)[0][np.arange(len(rows)), labels]
        else:
            spreads = _spreads(rows, anchor, anchors)
            own = _remoteness(rows, anchors[anchor], spreads[anchor])
            parts["spreads"] = spreads.tolist()
        pooled, by_cluster = _fence(own), (own[anchor == c] for c in range(len(anchors)))
        reaches = [max(_fence(d), pooled * (len(d) < FEWEST_FOR_OWN_REACH)) for d in by_cluster]
        reaches = [max(reach, _least_reach(model, len(rows))) for reach in reaches]
        return cls(variables=variables, scaling=scaling, reaches=reaches, **parts)

    def assign(self, values: Floats) -> Assignment:
        """`values` are in the original units, with NaN for a missing one."""
        with np.errstate(over="ignore", invalid="ignore"):
            scaled = self.scaling.rescaling(values)[:, self.measured]
            distances, memberships = self.fitted.measure(scaled)
            around, apart = zip(self.patches or self.centers, self.spreads or ()), distances.T
            if self.metric == "gower":
                # It is a mean over the values present, which a gap would make weigh more.
                apart = apart * np.mean(~np.isnan(scaled), axis=1)
            remoteness = (_remoteness(scaled, *a) for a in around) if self.spreads else apart
            far = np.ones(len(values), bool)
            for own, reach in zip(remoteness, self.reaches):
                far &= own > reach
        missing = np.isnan(values).sum(axis=1)
        return Assignment(most_probable(memberships), memberships, distances, far, missing)
