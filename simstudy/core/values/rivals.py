"""Several methods' fits to one data set, which a criterion or a score can judge in one step."""

from collections.abc import Callable, Sequence

import numpy as np

from simstudy.core.arrays import Floats, Ints
from simstudy.core.sharing import shared
from simstudy.core.values.cuts import Cuts, without_repeats
from simstudy.core.values.data import Data
from simstudy.core.values.fit import Fit
from simstudy.core.values.partition import Partition


def is_plain(fit: Fit, data: Data, ks: Sequence[int]) -> bool:
    """Whether it just parts all the objects of `data` at each k, as a rival must."""
    if fit.data is not data or fit.kept is not None or fit.has_own or not ks:
        return False
    solutions = () if fit.is_nested else map(fit.solution, ks)
    return all(type(each) is Partition and each.coverage == 1 for each in solutions)


class Rivals:
    """Each of the `fits` is plain at `ks`. Asking for any other k could set a method to work."""

    def __init__(self, fits: Sequence[Fit], ks: Sequence[int]) -> None:
        self.fits, self.ks, self.data = fits, ks, fits[0].data

    @shared
    def among(self, *places: int) -> Rivals:
        whole = len(places) == len(self.fits)
        return self if whole else Rivals([self.fits[place] for place in places], self.ks)

    @shared
    def _different(self, ks: tuple[int, ...]) -> tuple[Cuts, Ints]:
        """Each partition once, and its row for each fit and k."""
        each = [fit.cuts(ks) for fit in self.fits]
        labels, counts, rows = without_repeats(
            np.concatenate([cuts.labels for cuts in each]),
            np.concatenate([cuts.counts for cuts in each]),
        )
        return Cuts(self.data, counts, labels, counts), rows.reshape(len(each), -1)

    def counts(self, ks: Sequence[int]) -> Ints:
        """The numbers of clusters, with a row for each fit."""
        cuts, rows = self._different(tuple(ks))
        return cuts.counts[rows]

    def measured(
        self, ks: Sequence[int], measure: Callable[[Cuts], Floats], by_partition: bool
    ) -> Floats:
        """`measure(fit.cuts(ks))`, with a row for each fit.

        If a value depends on its own partition alone, to the last digit, one call serves them all.
        """
        if not by_partition:
            return np.array([measure(fit.cuts(ks)) for fit in self.fits])
        cuts, rows = self._different(tuple(ks))
        return measure(cuts)[rows]
