"""What a method may see: features, records, dissimilarities or sequences, and never the truth."""

import math
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simstudy.core.arrays import Bools, Floats, Ints, read_only
from simstudy.core.errors import NotApplicable, Undefined
from simstudy.core.sharing import shared, shared_getter
from simstudy.core.values import dna, euclidean, variation
from simstudy.core.values.fingerprint import compute_fingerprint
from simstudy.core.values.scales import NUMERIC, Scale

MOST_OBJECTS_WITH_DISTANCES = 20_000
# Beyond this, whatever can work from the features does not ask for the matrix of distances.
MOST_OBJECTS_FOR_SHARED_MATRIX = 2000


def require_room_for_distances(n: int) -> None:
    if n > MOST_OBJECTS_WITH_DISTANCES:
        raise NotApplicable(
            f"needs all pairwise distances, which are limited to {MOST_OBJECTS_WITH_DISTANCES:,} "
            f"objects; these data have {n:,}"
        )


def _finite_matrix(values: ArrayLike, name: str) -> Floats:
    matrix = np.array(values, dtype=np.float64, order="C")
    if matrix.ndim != 2 or matrix.size == 0:
        raise ValueError(f"{name} must be a matrix with a row per object, not {matrix.shape}")
    if np.count_nonzero(np.isfinite(matrix)) < matrix.size:
        raise Undefined(f"the {name} are not all finite")
    return read_only(matrix)


class Data:
    """Objects to classify. `Data(...)` gives the kind that fits its arguments.

    Each kind holds one representation, since a method that read the features would miss what was
    done to the dissimilarities. What a kind cannot supply is not applicable.
    """

    has_features = has_values = has_sequences = False
    _drawn_from: tuple[tuple[NDArray[Any], Ints], ...] = ()

    def __new__(cls, features: Any = None, **given: Any) -> Data:
        if cls is not Data:
            return super().__new__(cls)
        distances, sequences = given.get("distances"), given.get("sequences")
        if (features is not None) + (distances is not None) + (sequences is not None) != 1:
            raise ValueError("give either features, distances or sequences")
        if features is None:
            return super().__new__(Sequences if distances is None else Dissimilarities)
        if (scales := given.get("scales")) is not None:
            has_gaps = np.isnan(np.asarray(features, np.float64)).any()
            if has_gaps or any(scale.is_category for scale in scales):
                return super().__new__(Records)
        return super().__new__(Features)

    def __init__(
        self, features: ArrayLike | None = None, *, distances: ArrayLike | None = None,
        metric: str = "given", sequences: Sequence[str] | dna.Bases | None = None,
        response: ArrayLike | None = None, names: Sequence[str] | None = None,
        variables: Sequence[str] = (), scales: Sequence[Scale] | None = None,
    ) -> None:  # fmt: skip
        """Only with `scales`, one for each variable, may features be categories or missing."""
        self._scales = None if scales is None else tuple(scales)
        given = next(values for values in (features, distances, sequences) if values is not None)
        self._values, self._metric, self._variables = self._checked(given), metric, tuple(variables)
        self.n = len(self._values)
        if response is not None and np.shape(response) != (self.n,):
            raise ValueError(f"expected a response of {self.n} values, one per object")
        if names is not None and len(names) != self.n:
            raise ValueError(f"expected {self.n} names, one per object, but got {len(names)}")
        self._names = None if names is None else tuple(names)
        self._response = (
            None if response is None else _finite_matrix(np.atleast_2d(response), "responses")[0]
        )

    def _checked(self, values: Any) -> NDArray[Any]:
        raise NotImplementedError

    def lacks(self, wanted: str) -> NotApplicable:
        return NotApplicable(f"needs {wanted}, and these data are {type(self).__name__.lower()}")

    def _computed_distances(self) -> Floats:
        raise NotImplementedError

    @property
    def features(self) -> Floats:
        raise self.lacks("features")

    @property
    def values(self) -> Floats:
        """A row per object, in which NaN is missing and a category is its level's position."""
        if not self.has_values:
            raise self.lacks("variables")
        return self._values

    @property
    def scales(self) -> tuple[Scale, ...]:
        """One for each column of `values`."""
        count = self.values.shape[1]
        return self._scales or (NUMERIC,) * count

    @property
    def has_categories(self) -> bool:
        return any(scale.is_category for scale in self._scales or ())

    def of_variables(self, chosen: Bools) -> Data:
        """The same objects on some of the variables."""
        scales, names = list(compress(self.scales, chosen)), list(compress(self.variables, chosen))
        return self.with_values(self.values[:, chosen], scales, names)

    def require_every_variable(self) -> None:
        if (empty := np.isnan(self.values).all(axis=0)).any():
            raise Undefined(f"variable {self.variables[empty.argmax()]} has no values")

    @property
    def sequences(self) -> dna.Bases:
        raise self.lacks("sequences")

    @property
    @shared_getter
    def distances(self) -> Floats:
        """The square matrix of dissimilarities."""
        require_room_for_distances(self.n)
        return read_only(self._computed_distances())

    @property
    def spares_matrix(self) -> bool:
        """Whether distances are better computed where they are needed than kept in `distances`."""
        return self.has_features and self.n > MOST_OBJECTS_FOR_SHARED_MATRIX

    @property
    def working_bytes(self) -> int:
        """What methods may build on it: a square of distances, their order, and some copies."""
        squares = self.n**2 * (self.n <= MOST_OBJECTS_WITH_DISTANCES)
        return 18 * squares + 80 * self._values.size * self.has_values

    def pair_distances(self, zeros: int = 0) -> Floats:
        """A new array of the dissimilarities above the diagonal, row by row, and then `zeros`."""
        require_room_for_distances(self.n)
        # NumPy, unlike Numba, asks for huge pages, which halve the time of a linkage at 10,000.
        pairs = np.empty((count := self.n * (self.n - 1) // 2) + zeros)
        pairs[count:] = 0
        if self.has_features:
            euclidean.fill(self._values, False, pairs[:count])
        else:
            euclidean.copy_pairs(self.distances, pairs)
        return pairs

    @property
    def has_response(self) -> bool:
        return self._response is not None

    @property
    def response(self) -> Floats:
        if self._response is None:
            raise NotApplicable("needs a response, and these data have none")
        return self._response

    @property
    def names(self) -> tuple[str, ...]:
        """Of the objects; their row numbers from 1 unless they were given."""
        return self._names or tuple(str(i + 1) for i in range(self.n))

    @property
    def variables(self) -> tuple[str, ...]:
        """The names of the features; x1, x2, ... for those that were given none."""
        given, count = self._variables, self.values.shape[1]
        spare = (f"x{j + 1}" for j in range(len(given), count + len(given)))
        return (*given, *(name for name in spare if name not in given))[:count]

    @property
    @shared_getter
    def varying(self) -> Bools:
        """The variables in `columns`. A constant one would make every covariance singular."""
        return variation.varying(self.features)

    @property
    @shared_getter
    def columns(self) -> Floats:
        """The centered features with a variable per row, as the kernels want them."""
        columns = variation.offsets(self.features, self.varying)
        return read_only(columns - columns.sum(axis=1, keepdims=True) / self.n)

    def from_columns(self, points: Floats) -> Floats:
        """Points in the space of `columns`, a row each, as rows of features."""
        rows = np.tile(self.features.mean(axis=0), (len(points), 1))
        rows[:, self.varying] += points
        return rows

    @property
    def dimensions(self) -> int:
        """The number of variables that vary."""
        return len(self.columns)

    @property
    @shared_getter
    def total_scatter(self) -> Floats:
        """T, over the variables in `columns`."""
        return read_only(self.columns @ self.columns.T)

    @property
    @shared_getter
    def total_ss(self) -> float:
        return float(np.square(self.columns).sum())

    def details(self) -> dict[str, float]:
        """What every fit to these data should record of them."""
        return {}

    @shared
    def distinct_objects(self, enough: int) -> int:
        """How many objects differ by more than their last digits, counted up to `enough`."""
        return variation.count_distinct(self._comparable_rows(), enough)

    def _comparable_rows(self) -> Floats:
        return np.asarray(self._values, np.float64)

    def _rows(self, rows: Ints) -> NDArray[Any]:
        return self._values[rows]

    def subset(self, rows: Ints) -> Data:
        part = type(self)(
            self._rows(rows),
            metric=self._metric,
            response=None if self._response is None else self._response[rows],
            names=None if self._names is None else [self._names[row] for row in rows],
            variables=self._variables,
            scales=self._scales,
        )
        earlier = ((values, places[rows]) for values, places in self._drawn_from)
        part._drawn_from = (self._values, np.asarray(rows)), *earlier
        return part

    def rows_within(self, whole: Data) -> Ints | None:
        """Which objects of `whole` these are, if they are `whole` or came from its `subset`."""
        if self._values is whole._values:
            return np.arange(self.n)
        return next((rows for values, rows in self._drawn_from if values is whole._values), None)

    def with_features(self, features: ArrayLike, variables: Sequence[str] | None = None) -> Data:
        """The same objects with other values. Unless renamed, the variables can only grow."""
        variables = self._variables if variables is None else variables
        return Data(features, response=self._response, names=self._names, variables=variables)

    def with_values(
        self, values: ArrayLike, scales: Sequence[Scale] | None = None,
        variables: Sequence[str] | None = None,
    ) -> Data:  # fmt: skip
        """The same objects, as features if these are complete numbers and otherwise as records."""
        return Data(
            values, scales=self.scales if scales is None else scales, response=self._response,
            names=self._names, variables=self._variables if variables is None else variables,
        )  # fmt: skip

    def with_components(self, components: Floats) -> Data:
        """The same objects in new variables, each of which may draw on all the old."""
        names = [f"component_{j + 1}" for j in range(components.shape[1])]
        return self.with_features(components, names)

    def with_distances(self, distances: ArrayLike, metric: str) -> Data:
        """The same objects, known only by these dissimilarities."""
        return Data(
            distances=distances, metric=metric, response=self._response, names=self._names,
            variables=self.variables if self.has_values else self._variables,
        )  # fmt: skip

    def with_names(self, names: Sequence[str]) -> Data:
        data = copy(self)
        data._names = tuple(names)
        return data

    def fingerprint(self) -> str:
        arrays = [self._values] if self._response is None else [self._values, self._response]
        return compute_fingerprint(arrays, str(self._scales) if isinstance(self, Records) else "")


class Features(Data):
    """A row of measurements for each object. Distances are Euclidean."""

    has_features = has_values = True

    def _checked(self, values: Any) -> Floats:
        return _finite_matrix(values, "features")

    @property
    def features(self) -> Floats:
        return self._values

    def _computed_distances(self) -> Floats:
        distances = np.empty((self.n, self.n))
        euclidean.fill(self._values, True, distances.reshape(-1))
        return distances


class Records(Data):
    """Variables of which some are categories or have gaps. They have no features or distances."""

    has_values = True

    def _checked(self, values: Any) -> Floats:
        matrix = np.array(values, dtype=np.float64, order="C")
        gaps = np.isnan(matrix)
        known = _finite_matrix(np.where(gaps, 0, matrix), "values")
        if len(self._scales or ()) != matrix.shape[1]:
            raise ValueError(f"expected {matrix.shape[1]} scales, one per variable")
        for j, scale in enumerate(self._scales or ()):
            if scale.is_category and not np.isin(known[:, j], range(len(scale.levels))).all():
                raise ValueError(f"variable {j + 1} must hold positions among its levels, from 0")
        # There are many NaNs, and a fingerprint must not tell them apart.
        matrix[gaps] = np.nan
        return read_only(matrix)

    def lacks(self, wanted: str) -> NotApplicable:
        has = ["categories"] * self.has_categories
        has += ["missing values"] * bool(np.isnan(self._values).any() or not has)
        wanted = "complete numbers" if wanted == "features" else wanted
        return NotApplicable(f"needs {wanted}, and these data have {' and '.join(has)}")

    def _computed_distances(self) -> Floats:
        raise self.lacks("a dissimilarity such as gower's")

    def _comparable_rows(self) -> Floats:
        return np.hstack([np.nan_to_num(self._values), np.isnan(self._values)])


class Dissimilarities(Data):
    """A square matrix, without the values that it was computed from."""

    def _checked(self, values: Any) -> Floats:
        matrix = _finite_matrix(values, "dissimilarities")
        if not np.array_equal(matrix, matrix.T):
            raise ValueError("dissimilarities must be square and symmetric")
        return matrix

    @property
    def distances(self) -> Floats:
        return self._values

    def lacks(self, wanted: str) -> NotApplicable:
        return NotApplicable(f"needs {wanted}, and these data are {self._metric} dissimilarities")

    @property
    def variables(self) -> tuple[str, ...]:
        """Those that the dissimilarities were computed from."""
        if not self._variables:
            raise self.lacks("variables")
        return self._variables

    def _rows(self, rows: Ints) -> Floats:
        return self._values[np.ix_(rows, rows)]


class SequenceDistances(Dissimilarities):
    """Corrected distances, of which those too large to estimate are at a ceiling."""

    ceiling = math.inf

    def details(self) -> dict[str, float]:
        pairs = int(np.count_nonzero(self._values >= self.ceiling)) // 2
        return {"saturated_pairs": pairs} if pairs else {}

    def subset(self, rows: Ints) -> Data:
        vars(part := super().subset(rows)).update(ceiling=self.ceiling)
        return part


class Sequences(Data):
    """Aligned DNA. Distances are JC69, with pairwise deletion."""

    has_sequences = True

    def _checked(self, values: Any) -> dna.Bases:
        return dna.as_bases(values)

    @property
    def sequences(self) -> dna.Bases:
        return self._values

    @shared
    def as_distances(self, model: dna.Model | None, complete: bool) -> SequenceDistances:
        """Corrected under the model, if any; over the `complete` sites, or else each pair's."""
        require_room_for_distances(self.n)
        bases = self._values
        if complete and not (bases := bases.compress(dna.is_known(bases).all(axis=0), axis=1)).size:
            raise Undefined("no site is known in every sequence")
        distances, ceiling = dna.shares_differing(bases, self.names), math.inf
        if model is not None:
            frequencies = dna.base_frequencies(self._values, model)
            distances, ceiling = dna.corrected_distances(distances, frequencies, bases.shape[1])
        metric = model or "uncorrected"
        data = SequenceDistances(
            distances, metric=metric, response=self._response, names=self._names
        )
        data.ceiling = ceiling
        return data

    def _computed_distances(self) -> Floats:
        return self.as_distances("JC69", False).distances

    def details(self) -> dict[str, float]:
        with suppress(Undefined, NotApplicable):
            return self.as_distances("JC69", False).details()
        return {}
