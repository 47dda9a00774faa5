"""Whether a method finds the true outliers, and the variables that hold the clusters."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from simstudy.core.arrays import Bools, Rng
from simstudy.core.errors import NotApplicable
from simstudy.core.roles import Score, Scored
from simstudy.core.values.fit import Fit
from simstudy.core.values.partition import Partition
from simstudy.core.values.sample import Sample


class DetectionScore(Score):
    value_range = (0, 1)
    failure_value = 0
    measure: Literal["f1", "recall", "precision", "specificity"] = "f1"
    """The share of the true ones that are found (`recall`); of those found that are true
    (`precision`), which is 0 if none are found; the harmonic mean of the two (`f1`); or the share
    of the others that are left alone (`specificity`)."""

    @abstractmethod
    def true(self, sample: Sample) -> Bools: ...

    @abstractmethod
    def found(self, sample: Sample, partition: Partition) -> Bools: ...

    def _value(self, true: Bools, found: Bools) -> float:
        hits = (true & found).sum()
        part, whole = {
            "f1": (2 * hits, true.sum() + found.sum()),
            "recall": (hits, true.sum()),
            "precision": (hits, found.sum()),
            "specificity": ((~true & ~found).sum(), (~true).sum()),
        }[self.measure]
        return float(part / max(int(whole), 1))

    def score(self, sample: Sample, fit: Fit, ks: Sequence[int], rng: Rng) -> Iterator[Scored]:
        true = self.true(sample)
        if ks:
            yield Scored("at_k", ks, [self._value(true, self.found(sample, fit.at(k))) for k in ks])
        if fit.has_own:
            yield Scored("own", [fit.own.k], [self._value(true, self.found(sample, fit.own))])


class OutlierRecovery(DetectionScore):
    """How well the objects that a method calls noise match the true outliers."""

    def true(self, sample: Sample) -> Bools:
        if sample.true_k is None or not (sample.outliers or self.measure == "specificity"):
            raise NotApplicable("needs data with true outliers")
        return sample.label_lists[:, 0] < 0

    def found(self, sample: Sample, partition: Partition) -> Bools:
        return partition.labels < 0


class VariableRecovery(DetectionScore):
    """How well the variables that a method uses match those that are not known to be noise.

    A method that does not choose among the variables uses them all.
    """

    def true(self, sample: Sample) -> Bools:
        is_noise = np.isin(sample.data.variables, sample.noise_variables)
        if is_noise.all() or not is_noise.any():
            raise NotApplicable("needs data with both true variables and noise variables")
        return ~is_noise

    def found(self, sample: Sample, partition: Partition) -> Bools:
        used = partition.data.variables if partition.variables is None else partition.variables
        if not set(used) <= set(sample.data.variables):
            raise NotApplicable("needs a method that uses the variables, and not their components")
        return np.isin(sample.data.variables, used)
