"""Data together with the truth about them, which only a score may see."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from simstudy.core.arrays import Floats, Ints
from simstudy.core.errors import NotApplicable
from simstudy.core.values.blocks import Blocks
from simstudy.core.values.cover import Cover
from simstudy.core.values.data import Data
from simstudy.core.values.labels import checked
from simstudy.core.values.tree import Tree

LOSES_LABELINGS = "needs data with one labeling, since it changes `labels` and not `other_labels`"
LOSES_COVER = "needs true clusters that do not overlap, since it does not carry `cover` along"


@dataclass(frozen=True)
class Parameters:
    """What a generator knows about its clusters. Each array has a row per cluster."""

    means: Floats
    covariances: Floats
    weights: Floats
    bounds: tuple[Floats, Floats] | None = None
    """The lowest and highest possible value of each variable, where there are such."""
    normal: bool = False
    """Whether the clusters are exactly normal with these means and covariances."""


@dataclass(frozen=True)
class Sample:
    """Data and the truth about them. Clusters are numbered from 0; -1 marks an outlier."""

    data: Data
    labels: Ints | None = None
    parameters: Parameters | None = None
    tree: Tree | None = None
    held_out: Sample | None = None
    """More objects from the same source, on which to judge predictions."""
    noise_variables: tuple[str, ...] = ()
    """The names of those that are known to say nothing about the clusters."""
    other_labels: tuple[Ints, ...] = ()
    """Labelings that are as valid as `labels`. A score is shown one labeling at a time."""
    cover: Cover | None = None
    """In place of `labels`, where the true clusters overlap."""
    blocks: Blocks | None = None
    """With `labels`, where the variables form clusters too."""
    true_k: int | None = field(default=None, init=False)
    outliers: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        if self.tree is not None and self.tree.n != self.data.n:
            raise ValueError(f"the true tree has {self.tree.n} objects and the data {self.data.n}")
        if self.labels is not None:
            labels, true_k, outliers = checked(self.labels, self.data.n)
            vars(self).update(labels=labels, true_k=true_k, outliers=outliers)
        if self.other_labels:
            if any(len(labels) != self.data.n for labels in self.other_labels):
                raise NotApplicable(LOSES_LABELINGS)
            others = (checked(labels, self.data.n).labels for labels in self.other_labels)
            vars(self).update(other_labels=tuple(others))
        if self.cover is not None:
            if self.labels is not None or self.other_labels:
                raise ValueError("give the true clusters as labels or as a cover, and not both")
            self.cover.require_objects(self.data.n)
            outliers = int(np.count_nonzero(~self.cover.members.any(axis=1)))
            vars(self).update(true_k=self.cover.k, outliers=outliers)
        if self.blocks is not None:
            if self.labels is None or self.other_labels:
                raise ValueError("true blocks need exactly one labeling of the objects")
            vars(self).update(blocks=self.blocks.beside(self.data, self.labels))

    @property
    def true_labels(self) -> Ints:
        """`labels`, for what cannot do without them."""
        if self.cover is not None:
            raise NotApplicable(
                "needs true clusters that do not overlap; omega scores those that do"
            )
        if self.labels is None:
            raise NotApplicable("needs true labels")
        return self.labels

    @property
    def label_lists(self) -> Ints:
        """The true clusters as a cover gives them, whether or not they overlap."""
        return self.true_labels[:, None] if self.cover is None else self.cover.label_lists

    def by_labeling(self) -> list[Sample]:
        """The sample with each of its labelings as the only one."""
        if not self.other_labels:
            return [self]
        first = replace(self, other_labels=())
        every = [first, *(replace(first, labels=o, parameters=None) for o in self.other_labels)]
        # One cluster, as a subsample may leave of a labeling, is recovered by every method.
        return [sample for sample in every if (sample.true_k or 0) > 1] or [first]

    @property
    def true_ks(self) -> list[int]:
        """The number of clusters in each labeling."""
        return [sample.true_k for sample in self.by_labeling() if sample.true_k]

    def succeeding(self, earlier: Sample) -> Sample:
        """This sample, made from the `earlier` one by code that may know of one labeling only."""
        if earlier.cover is not None and self.labels is None:
            rows = self.data.rows_within(earlier.data) if self.cover is earlier.cover else None
            if self.cover is None or (rows is not None and (rows != np.arange(len(rows))).any()):
                raise NotApplicable(LOSES_COVER)
        if not earlier.other_labels or self.labels is None or earlier.labels is None:
            return self
        if np.array_equal(self.labels, earlier.labels):
            return self if self.other_labels else replace(self, other_labels=earlier.other_labels)
        pairs = zip(self.other_labels, earlier.other_labels)
        if all(np.array_equal(*pair) for pair in pairs):
            raise NotApplicable(LOSES_LABELINGS)
        return self

    @property
    def has_truth(self) -> bool:
        """Whether there is anything to score against."""
        return bool(self.true_k) or self.tree is not None or self.data.has_response

    def with_features(self, change: Callable[[Sample], Floats | Data]) -> Sample:
        """Labels, tree and response stay true. The generator's parameters do not, and go."""
        data, held_out, whole = self.data, self.held_out, self
        if held_out is not None:
            # Held-out objects must be measured as the others are, so both are changed together.
            labels = None
            if self.labels is not None and held_out.labels is not None:
                labels = np.append(self.labels, held_out.labels)
            pooled = np.vstack([data.features, held_out.data.features])
            whole = Sample(Data(pooled, variables=data.variables), labels)
        new = change(whole)
        values, names = (new.features, new.variables) if isinstance(new, Data) else (new, None)
        if held_out is not None:
            held_out = Sample(held_out.data.with_features(values[data.n :], names), held_out.labels)
            values = values[: data.n]
        changed = data.with_features(values, names)
        return replace(self, data=changed, parameters=None, held_out=held_out)
