"""Criteria that count modes. Each curve holds p-values."""

import math
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from simstudy.core.arrays import Floats, Rng
from simstudy.core.limits import Steps
from simstudy.core.roles import Choice, Criterion
from simstudy.core.seeding import Seed
from simstudy.core.sharing import shared
from simstudy.core.values.data import Data
from simstudy.core.values.fit import Fit
from simstudy.numerics.bandwidth import critical_bandwidth, silverman_p_value
from simstudy.numerics.dip import dip_p_value
from simstudy.numerics.projection import Projection, Ties, project


class ModeCount(Criterion):
    alpha: float = Field(default=0.05, gt=0, lt=1)
    """The level of each test."""

    resamples: Steps = 999
    """Resamples behind each p-value."""

    projection: Projection = "principal_component"
    ties: Ties = "spread"

    @model_validator(mode="after")
    def _can_reject(self) -> Self:
        if (self.resamples + 1) * self.alpha < 1:
            raise ValueError(f"{self.resamples} resamples can never reject at level {self.alpha}")
        return self


class Dip(ModeCount):
    """The least k at which the dip test finds every one of the method's clusters unimodal.

    Each cluster has its own projection. The p-value of k is the least of its clusters', times
    their number. If every k is rejected, the largest is chosen.
    """

    citation = "Hartigan and Hartigan 1985"

    def choose(self, fit: Fit, ks: range, rng: Rng) -> Choice:
        features = fit.data.features

        def p_value(k: int) -> float:
            labels = fit.cuts([k]).labels[0]
            # Fewer than four objects always have the least possible dip.
            clusters, least = np.flatnonzero(np.bincount(labels) >= 4), 1.0
            for cluster in clusters:
                line = project(features, self.projection, self.ties, rng, labels == cluster)
                # More resamples, so that the corrected p-value can still reach the level.
                p = dip_p_value(line.spread, self.resamples * len(clusters), rng)
                least = min(least, len(clusters) * p)
            return least

        curve = np.full(len(ks), np.nan)
        for place, k in enumerate(ks):
            curve[place] = p_value(k)
            if curve[place] > self.alpha:
                break
        return Choice(k, ks, curve)


@shared
def _silverman(data: Data, rule: Silverman, ks: range, seed: Seed) -> Floats:
    values = project(data.features, rule.projection, rule.ties, seed.rng()).spread
    # Enough resamples that a p-value can reach the corrected level.
    resamples = max(rule.resamples, math.ceil(len(ks) / rule.alpha))
    return np.array(
        [
            silverman_p_value(
                values, k, critical_bandwidth(values, k), resamples, seed.child(k).rng()
            )
            for k in ks
        ]
    )


class Silverman(ModeCount):
    """The least number of modes that Silverman's test does not reject.

    A row of many modes can pass for one, so a number also counts as rejected when a larger one is,
    at `alpha` over the number of tests. It reads the data alone, so that every method gets the same
    k. Clusters that coincide in the projection count as one.
    """

    citation = "Silverman 1981"

    def choose(self, fit: Fit, ks: range, rng: Rng) -> Choice:
        p_values = _silverman(fit.data, self, ks, Seed(str(rng.integers(2**62))))
        least_from_here = np.minimum.accumulate(p_values[::-1])[::-1]
        accepted = (p_values > self.alpha) & (least_from_here > self.alpha / len(ks))
        return Choice(ks[int(accepted.argmax())] if accepted.any() else ks[-1], ks, p_values)
