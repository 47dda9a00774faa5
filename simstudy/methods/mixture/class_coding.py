"""A data set as the patterns that latent class EM works on, and its parameters as a model."""

import math

import numpy as np

from simstudy.core.arrays import Bools, Floats, Ints
from simstudy.core.errors import NotApplicable
from simstudy.core.limits import MOST_VALUES
from simstudy.core.values.class_model import ClassModel
from simstudy.core.values.data import Data
from simstudy.core.values.models import Mixture, Model
from simstudy.core.values.scales import are_numeric
from simstudy.methods.mixture.class_em import Patterns


def _distinct_rows(values: Floats, is_numeric: Bools) -> tuple[Floats, Ints, Ints]:
    """The distinct rows as columns, the one that each object has, and their counts."""
    codes = values + 0.0
    # The order of the rows decides the random starts, and so must not depend on a last digit.
    for column in np.flatnonzero(is_numeric):
        codes[:, column] = np.unique(values[:, column], return_inverse=True)[1]
    # Rows are compared as bytes, under which one NaN equals another.
    keys = codes.view(f"V{codes[0].nbytes}").ravel()
    _, first, which, counts = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    return values[first].T, which, counts


class Coding:
    """Constants, and levels that nobody has, are left out: they have no parameters."""

    def __init__(self, data: Data) -> None:
        self._data = data
        columns, self.pattern_of, counts = _distinct_rows(data.values, are_numeric(data.scales))
        self._lowest = np.fmin.reduce(columns, axis=1)
        is_category = ~are_numeric(data.scales)
        self._numeric = ~is_category & (np.fmax.reduce(columns, axis=1) > self._lowest)
        self.is_degenerate = not is_category.any() and not self._numeric.any()
        """Numbers that are all constant have an unbounded likelihood."""

        seen = {j: np.unique(columns[j][columns[j] >= 0]) for j in np.flatnonzero(is_category)}
        self._levels = {j: levels.astype(int) for j, levels in seen.items() if len(levels)}
        bounds = np.cumsum([0, *map(len, self._levels.values())])
        if bounds[-1] * len(counts) > MOST_VALUES:
            raise NotApplicable(f"needs categories with fewer levels than these {bounds[-1]:,}")
        indicators = np.empty((bounds[-1], len(counts)))
        for first, (j, levels) in zip(bounds, self._levels.items()):
            indicators[first : first + len(levels)] = columns[j] == levels[:, None]

        numbers = columns[self._numeric] - self._lowest[self._numeric, None]
        present = ~np.isnan(numbers)
        numbers[~present], observed = 0, (present * counts).sum(axis=1)
        means = (numbers * counts).sum(axis=1) / observed
        numbers = (numbers - means[:, None]) * present
        self._means = self._lowest[self._numeric] + means
        self._spreads = np.sqrt((numbers**2 * counts).sum(axis=1) / observed)
        self.log_jacobian = -float((observed * np.log(self._spreads)).sum())
        """What turns the log-likelihood of the standardized numbers into that of the data."""
        numbers = np.ascontiguousarray(numbers / self._spreads[:, None])
        self.patterns = Patterns(
            counts.astype(float), indicators, bounds, numbers, np.ascontiguousarray(present, float)
        )

    def free_parameters(self, k: int) -> int:
        of_items = sum(len(levels) - 1 for levels in self._levels.values())
        return k - 1 + k * (of_items + 2 * len(self._means))

    def has_too_few_cells(self, k: int) -> bool:
        """Whether the table of all possible answers has fewer free cells than the model."""
        cells = math.prod(map(len, self._levels.values()))
        return not self._numeric.any() and self.free_parameters(k) >= cells

    def model(self, parameters: Floats) -> Model:
        data, k, bounds = self._data, len(parameters), self.patterns.bounds
        weights, moments = parameters[:, 0], parameters[:, 1 + bounds[-1] :]
        means, variances = np.split(moments, 2, axis=1)
        centers, full = np.tile(self._lowest, (k, 1)), np.zeros((k, len(self._lowest)))
        centers[:, self._numeric] = self._means + self._spreads * means
        full[:, self._numeric] = self._spreads**2 * variances
        if data.has_features:
            # Whatever reads a normal mixture can then read this one. A constant favors no class.
            full[:, ~self._numeric] = full.max() or 1.0
            return Mixture(centers, weights, full[:, None] * np.eye(full.shape[1]), "VVI")
        items = [np.zeros((k, len(scale.levels))) for scale in data.scales]
        for first, (j, levels) in zip(1 + bounds, self._levels.items()):
            items[j][:, levels] = parameters[:, first : first + len(levels)]
            centers[:, j] = items[j].argmax(axis=1)
        return ClassModel(centers, weights, full, np.hstack(items), data.scales)
