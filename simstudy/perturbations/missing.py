"""Deleting values, by each of Rubin's three mechanisms."""

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from simstudy.core.arrays import Floats, Rng
from simstudy.core.errors import NotApplicable, Undefined
from simstudy.core.roles import Perturbation
from simstudy.core.values.sample import Sample

# How far the log odds of deletion rise from a variable's lowest rank to its highest.
RISE = 4.0


def _standings(values: Floats) -> Floats:
    """Each value's mid-rank in its variable, between -1/2 and 1/2. A gap has 0."""
    from scipy.stats import rankdata

    ranks = rankdata(values, axis=0, nan_policy="omit")
    return np.nan_to_num((ranks - 0.5) / np.isfinite(ranks).sum(axis=0) - 0.5)


class Missing(Perturbation):
    """Delete a share of the values, numbers and categories alike. Each object keeps at least one.

    The count is fixed and at least 1, so that no replicate is complete by chance.
    """

    citation = "Rubin 1976"
    rounded_share = "fraction"

    fraction: float = Field(default=0.1, ge=0, lt=1)
    """The share of the table's cells to empty, beyond any that are empty already."""

    mechanism: Literal["completely_at_random", "at_random", "not_at_random"] = (
        "completely_at_random"
    )
    """What makes a value more likely to go: nothing; a high rank on one variable, which is drawn
    for each data set and loses no values; or its own high rank. The log odds rise by 4 from the
    lowest rank to the highest."""

    def count_units(self, sample: Sample) -> int:
        return sample.data.values.size

    def _risks(self, values: Floats, rng: Rng) -> Floats:
        """The highest go. With logistic noise, that is a logistic model with a fixed total."""
        risks = rng.logistic(size=values.shape)
        if self.mechanism == "not_at_random":
            risks += RISE * _standings(values)
        elif self.mechanism == "at_random":
            standings = _standings(values)
            if not standings.any():
                raise Undefined("no variable varies, so deletion can depend on none")
            cause = rng.choice(np.flatnonzero(standings.any(axis=0)))
            risks += RISE * standings[:, [cause]]
            risks[:, cause] = -np.inf
        return risks

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        values = sample.data.values.copy()
        if not self.fraction:
            return sample
        n, p = values.shape
        if self.fraction > (p - 1) / p:
            raise NotApplicable(
                f"needs more variables than {p} to delete {self.fraction:g} of the values "
                "and leave each object one"
            )
        risks = np.where(np.isnan(values), np.inf, self._risks(values, rng))
        risks[np.arange(n), risks.argmin(axis=1)] = -np.inf
        cells, count = np.flatnonzero(np.isfinite(risks)), max(round(self.fraction * n * p), 1)
        if len(cells) < count:
            raise Undefined(f"only {len(cells)} values can still be deleted, and not {count}")
        values.flat[cells[np.argpartition(-risks.flat[cells], count - 1)[:count]]] = np.nan
        return replace(sample, data=sample.data.with_values(values), held_out=None)
