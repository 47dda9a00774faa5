"""A method's recovery at several cuts, all on the same data sets."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from simstudy.inference.design import Design
from simstudy.inference.observations import (
    ABSENT,
    FAILED,
    NO_DATA,
    NOT_APPLICABLE,
    OK,
    Observed,
    Window,
)
from simstudy.inference.quantities import of_methods

CUTS = ("true_k", "true_k_plus_outliers", "best_k", "own")
_TRUE_K, _PLUS_OUTLIERS = 0, 1


def _stack_cuts(window: Window) -> Observed:
    """Return arrays indexed [replicate, data, perturbation, method, score, cut]."""
    parts = [window.recovery_at_cut(cut) for cut in CUTS]
    return Observed(*(np.stack(arrays, axis=-1) for arrays in zip(*parts)))


class CutComparison:
    """Call `find_available` once, and then use `read` as a `Quantity`."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self._is_available: Any = False
        """Whether the data entry has a value, indexed [data, perturbation, method, score, cut]."""

    def find_available(self, windows: Iterable[Window]) -> None:
        manifest = self._design.manifest
        if manifest.target or not (manifest.variants["methods"] and manifest.variants["scores"]):
            return
        for window in windows:
            self._is_available |= (_stack_cuts(window).status == OK).any(axis=0)
        for _, strata in self._design.by_entry() if np.ndim(self._is_available) else ():
            self._is_available[strata] = self._is_available[strata].any(axis=0)

    def read(self, window: Window) -> Observed:
        """A data set that lacks one of a method's available cuts is omitted from all of them."""
        values, status = _stack_cuts(window)
        # With no outliers, the true k plus the number of outliers is the true k.
        is_true_k = self._is_available[..., _PLUS_OUTLIERS] & ~window.has_outliers[..., None, None]
        for array in (values, status):
            np.copyto(array[..., _PLUS_OUTLIERS], array[..., _TRUE_K], where=is_true_k)

        def has_status(kind: int) -> Any:
            return ((status == kind) & self._is_available).any(axis=-1, keepdims=True)

        is_complete = ((status == OK) | ~self._is_available).all(axis=-1, keepdims=True)
        kinds = [NO_DATA, FAILED, NOT_APPLICABLE]
        conditions = [is_complete, *map(has_status, kinds), has_status(OK)]
        shared = np.select(conditions, [OK, *kinds, NOT_APPLICABLE], ABSENT)
        status = np.where(self._is_available, shared, status).astype(np.int8)
        return of_methods(Observed(values, status))
