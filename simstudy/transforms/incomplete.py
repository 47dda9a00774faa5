"""Making incomplete data complete: by filling the gaps, or by leaving out their objects."""

import warnings
from typing import Any, Literal

import numpy as np

from simstudy.core.arrays import Floats, Ints, Rng
from simstudy.core.component import without_idle
from simstudy.core.errors import NotApplicable, Undefined
from simstudy.core.limits import Fits, Objects, require_room
from simstudy.core.roles import Transform
from simstudy.core.values.data import Data
from simstudy.core.values.scales import Scale
from simstudy.numerics.rounding import is_constant


class _Number:
    """A variable as a column of unit variance, so that its units have no say."""

    def __init__(self, values: Floats) -> None:
        self._origin, self._unit = np.nanmean(values), np.nanstd(values)
        self.columns = ((values - self._origin) / self._unit)[:, None]

    def decoded(self, columns: Floats) -> Floats:
        return self._origin + self._unit * columns[:, 0]


class _Category:
    """A variable as indicators of its levels, whose estimates are then the levels' shares."""

    def __init__(self, values: Floats, without_first: bool) -> None:
        self._levels = np.unique(values[~np.isnan(values)])
        require_room(len(values), len(self._levels))
        shown = self._levels[1:] if without_first else self._levels
        self.columns = np.where(np.isnan(values)[:, None], np.nan, values[:, None] == shown)

    def decoded(self, columns: Floats) -> Floats:
        if columns.shape[1] < len(self._levels):
            columns = np.column_stack([1 - columns.sum(axis=1), columns])
        return self._levels[columns.argmax(axis=1)]


class Impute(Transform):
    """Fill each gap with one estimate, by scikit-learn. A category gets its likeliest level."""

    by: Literal["mean", "nearest_neighbors", "iterative"] = "mean"
    """The variable's mean; its mean among the nearest objects that have it, on the standardized
    variables; or its linear regression on the others, each variable in turn."""

    neighbors: Objects = 5
    """How many, for `nearest_neighbors`."""

    rounds: Fits = 10
    """The most passes over the variables, for `iterative`."""

    donors: Objects | None = None
    """In larger data, learn from only so many objects, drawn at random, to save time."""

    matched: bool = False
    """Replace a number's estimate by the nearest of its variable's observed values, so that ratings
    stay on their scale."""

    @classmethod
    def stated_parameters(cls, values: dict[str, Any]) -> dict[str, Any]:
        by = values["by"]
        unused = {name: not values.get(name) for name in ("donors", "matched") if name in values}
        return without_idle(
            values, neighbors=by != "nearest_neighbors", rounds=by != "iterative", **unused
        )

    def _coded(self, values: Floats, scale: Scale) -> _Number | _Category:
        # Among a full set of indicators, a regression would only give each back from the others.
        return _Category(values, self.by == "iterative") if scale.is_category else _Number(values)

    def _filled(self, table: Floats, rng: Rng) -> Floats:
        from sklearn import impute
        from sklearn.exceptions import ConvergenceWarning

        if self.by == "mean":
            imputer = impute.SimpleImputer()
        elif self.by == "nearest_neighbors":
            imputer = impute.KNNImputer(n_neighbors=self.neighbors)
        else:
            imputer = impute.IterativeImputer(
                max_iter=self.rounds, skip_complete=True, random_state=0
            )
        # Chained regressions need not converge: `rounds` is a part of the method.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            if self.donors is None or self.donors >= len(table):
                return np.asarray(imputer.fit_transform(table))
            imputer.set_params(keep_empty_features=True)
            imputer.fit(table[rng.choice(len(table), self.donors, replace=False)])
            return np.asarray(imputer.transform(table))

    def transform(self, data: Data, rng: Rng) -> Data:
        values, gaps = data.values, np.isnan(data.values)
        if not gaps.any():
            return data if data.has_features else data.with_values(values)
        data.require_every_variable()
        estimates = np.tile(np.nanmin(values, axis=0), (data.n, 1))
        # A constant variable would make neighbors of objects that share no other.
        if len(varying := np.flatnonzero(~is_constant(values, 0))):
            codes = [self._coded(values[:, j], data.scales[j]) for j in varying]
            filled = self._filled(np.hstack([code.columns for code in codes]), rng)
            ends = np.cumsum([code.columns.shape[1] for code in codes])
            for j, code, part in zip(varying, codes, np.hsplit(filled, ends[:-1])):
                estimates[:, j] = code.decoded(part)
                if self.matched:
                    known = np.unique(values[~gaps[:, j], j])
                    borders = known[:-1] / 2 + known[1:] / 2
                    estimates[:, j] = known[borders.searchsorted(estimates[:, j])]
        return data.with_values(np.where(gaps, estimates, values))


# Under this filling, data without clusters seldom seem to have some, if `mostly_known` are filled.
FROM_NEIGHBORS = Impute(by="nearest_neighbors", donors=2000, matched=True)


class CompleteCases(Transform):
    """Cluster only the objects that have every value. Scores count the others as noise.

    It is a step of a `pipeline`. As a perturbation it would drop objects from the score as well.
    """

    def kept(self, data: Data) -> Ints:
        rows = np.flatnonzero(~np.isnan(data.values).any(axis=1))
        if len(rows) < min(data.n, 2):
            raise Undefined(f"{len(rows)} of the {data.n} objects are complete, which is too few")
        return rows

    def transform(self, data: Data, rng: Rng) -> Data:
        if np.isnan(data.values).any():
            raise NotApplicable("needs to be a step of a pipeline, which scores what it drops")
        return data if data.has_features else data.with_values(data.values)
