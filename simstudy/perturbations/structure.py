"""Perturbations that add no error: none at all, several in turn, or fewer objects."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from simstudy.core.arrays import Rng
from simstudy.core.roles import Perturbation
from simstudy.core.values.sample import Sample
from simstudy.numerics.apportion import apportion


class Unperturbed(Perturbation):
    """Leave the data as they are."""

    @classmethod
    def catalog_name(cls) -> str:
        return "none"

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sample


class Chain(Perturbation):
    """Apply several perturbations in order."""

    steps: tuple[Perturbation, ...] = Field(min_length=1)
    """For example `[outliers, {use: standardize, by: range}]`."""

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        for step in self.steps:
            sample = step.apply(sample, rng).succeeding(sample)
        return sample


class Subsample(Perturbation):
    """Keep a random part of the objects, so that a real data set has real replicates."""

    rounded_share = "fraction"

    fraction: float = Field(default=0.8, gt=0, le=1)
    """The share to keep, drawn without replacement."""

    stratified: bool = True
    """Keep that share of each true cluster, and at least one of its objects."""

    def count_units(self, sample: Sample) -> int:
        return sample.data.n

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        n, labels = sample.data.n, sample.labels
        strata = labels + 1 if labels is not None and self.stratified else np.zeros(n, np.int64)
        if self.stratified and sample.other_labels:
            strata = np.unique([strata, *sample.other_labels], axis=1, return_inverse=True)[
                1
            ].ravel()
        if self.stratified and sample.cover is not None:
            strata = np.unique(sample.label_lists, axis=0, return_inverse=True)[1].ravel()
        sizes = np.bincount(strata)
        quotas = np.maximum(apportion(round(self.fraction * n), sizes), sizes > 0)
        drawn = [
            rng.choice(np.flatnonzero(strata == stratum), quota, replace=False)
            for stratum, quota in enumerate(quotas)
        ]
        rows = rng.permutation(np.concatenate(drawn))
        kept = None if labels is None else labels[rows]
        tree = None if sample.tree is None else sample.tree.subset(rows)
        data, others = sample.data.subset(rows), tuple(o[rows] for o in sample.other_labels)
        cover = sample.cover and sample.cover.subset(rows)
        return replace(sample, data=data, labels=kept, other_labels=others, cover=cover, tree=tree)
