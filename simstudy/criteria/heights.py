"""Rules that read the heights of a dendrogram's merges."""

import numpy as np

from simstudy.core.arrays import Rng
from simstudy.core.errors import Undefined
from simstudy.core.roles import Choice, Criterion
from simstudy.core.values.fit import Fit
from simstudy.criteria import selection
from simstudy.criteria.base import candidates, following
from simstudy.numerics.rounding import is_constant


class Mojena(Criterion):
    """The standardized height of the merge from k clusters to k - 1. Stop before a high one."""

    citation = "Mojena 1977"

    threshold: float = 1.25
    """Standard deviations above the mean height; 1.25 is Milligan and Cooper's."""

    def choose(self, fit: Fit, ks: range, rng: Rng) -> Choice:
        heights, defined = fit.tree.heights, candidates(ks, 2)
        if len(heights) < 2 or is_constant(heights, 0):
            raise Undefined("all the merges have the same height")
        scores = (heights - heights.mean()) / heights.std(ddof=1)
        real = np.append(scores > self.threshold, False)[ks.start - 1 :]
        k = selection.scan(range(ks.start, fit.data.n + 1), real, "bottom_up")
        return Choice(min(k, ks[-1]), defined, scores[np.array(defined) - 2])


class StepSize(Criterion):
    """The height of the merge from k clusters to k - 1, less that of the merge before it."""

    citation = "Johnson 1967"

    def choose(self, fit: Fit, ks: range, rng: Rng) -> Choice:
        defined, heights = candidates(ks, 2), fit.tree.heights
        steps = selection.beyond_rounding(heights - following(heights), heights)
        steps = steps[np.array(defined) - 2]
        return Choice(selection.best(defined, steps), defined, steps)
