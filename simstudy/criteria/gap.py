"""The gap statistic."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat

from simstudy.core.arrays import Floats, Rng
from simstudy.core.errors import Undefined
from simstudy.core.limits import MOST_FITS
from simstudy.core.roles import Choice, Criterion
from simstudy.core.sharing import shared
from simstudy.core.values.data import Data
from simstudy.core.values.fit import Fit
from simstudy.criteria import selection
from simstudy.numerics.coordinates import principal_axes

MOST_KEPT_BYTES = 30_000_000


def _uniform_like(data: Data, box: str, count: int, rng: Rng) -> Iterator[Data]:
    rows, axes = data.columns.T, np.eye(data.dimensions)
    if box == "principal_axes":
        axes = principal_axes(rows)[1]
    turned = rows @ axes.T
    # A row for each object, since NumPy is slow to repeat a short one.
    low, width = np.tile([[turned.min(axis=0)], [np.ptp(turned, axis=0)]], (data.n, 1))
    # Turned back, because a method such as a diagonal mixture depends on the axes.
    return (Data((low + width * rng.random(turned.shape)) @ axes) for _ in range(count))


@shared
def _kept(data: Data) -> dict[Hashable, tuple[list[Data], Any]]:
    return {}


class Gap(Criterion):
    """How far log tr W falls below its mean over uniform data clustered by the same method.

    It chooses the smallest k with gap(k) >= gap(k + 1) - s(k + 1), or else the largest k.
    """

    citation = "Tibshirani, Walther and Hastie 2001"

    references: int = Field(default=20, ge=2, le=MOST_FITS)
    """The number of uniform reference data sets."""

    box: Literal["principal_axes", "variables"] = "principal_axes"
    """What the box around the data is aligned with."""

    standard_errors: NonNegativeFloat = 1.0
    """The multiple of s in the rule."""

    def reference_log_w(self, fit: Fit, ks: range, rng: Rng) -> Floats:
        """A row per reference data set and a column per k."""
        references = enumerate(self._drawn(fit.data, rng))
        refits = (fit.refit_last_step(data, "reference", number) for number, data in references)
        return np.log([refit.within_ss(ks) for refit in refits])

    def _drawn(self, data: Data, rng: Rng) -> Iterable[Data]:
        """Small ones are kept for the next method, which would draw the same."""
        if self.references * data.working_bytes > MOST_KEPT_BYTES:
            return _uniform_like(data, self.box, self.references, rng)
        kept, key = _kept(data), (self.box, self.references, str(rng.bit_generator.state))
        if key not in kept:
            kept.clear()
            drawn = list(_uniform_like(data, self.box, self.references, rng))
            kept[key] = drawn, rng.bit_generator.state
        drawn, rng.bit_generator.state = kept[key]
        return drawn

    def choose(self, fit: Fit, ks: range, rng: Rng) -> Choice:
        within = fit.cuts(ks).within_ss
        if fit.data.total_ss == 0:
            raise Undefined("all the objects are identical")
        with np.errstate(all="ignore"):
            null = self.reference_log_w(fit, ks, rng)
            gaps = null.mean(axis=0) - np.log(within)
            s = null.std(axis=0) * np.sqrt(1 + 1 / self.references)
            more = gaps[:-1] < gaps[1:] - self.standard_errors * s[1:]
        return Choice(selection.scan(ks, more, "top_down"), ks, gaps)
