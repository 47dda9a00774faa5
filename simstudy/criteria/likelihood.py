"""Penalized likelihoods of normal mixtures, for methods with and without a likelihood."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from typing import ClassVar, NamedTuple

import numpy as np

from simstudy.core.arrays import Floats, Rng, read_only
from simstudy.core.errors import NotApplicable, Undefined
from simstudy.core.roles import Choice, Choices, Criterion
from simstudy.core.sharing import shared
from simstudy.core.values.cuts import Cuts
from simstudy.core.values.fit import Fit
from simstudy.core.values.partition import Partition
from simstudy.core.values.rivals import Rivals
from simstudy.criteria import selection
from simstudy.criteria.noise import require_equal_noise, without_noise
from simstudy.numerics.em import first_steps
from simstudy.numerics.gaussian import CovarianceModel, OneOrMoreModels, free_parameters


class Mixtures(NamedTuple):
    """A row per k and a column per covariance model."""

    log_likelihood: Floats
    parameters: Floats
    log_memberships: Floats
    """The sum over objects of the log probability of their own cluster."""


def find_unsolved_ks(fit: Fit, ks: Sequence[int]) -> set[int]:
    """Return the k at which the method raised `Undefined`, as R's `Mclust` does by returning NULL.

    Subclasses of `Undefined` report errors and crashes, which a criterion must not skip.
    """
    return {k for k, error in fit.failures(ks).items() if type(error) is Undefined}


def _sum_log_memberships(partition: Partition) -> float:
    """Sum each object's log probability of its most probable component, noise included."""
    if (memberships := partition.memberships) is not None:
        noise_probabilities = 1 - memberships.sum(axis=1)
        return float(np.log(np.maximum(memberships.max(axis=1), noise_probabilities)).sum())
    if partition.k == 1 and partition.coverage == 1:
        return 0.0
    raise NotApplicable("needs memberships beside the method's likelihood (`z` in R)")


def _as_fitted(partition: Partition, with_certainty: bool) -> tuple[float, float, float]:
    assert partition.likelihood is not None
    certainty = np.nan
    if with_certainty and not math.isnan(partition.likelihood.log_likelihood):
        certainty = _sum_log_memberships(partition)
    return partition.likelihood.log_likelihood, partition.likelihood.parameters, certainty


@lru_cache(maxsize=256)
def _parameter_counts(models: tuple[CovarianceModel, ...], p: int, most: int) -> Floats:
    ks = range(most + 1)
    return read_only(np.array([[free_parameters(m, k, p) for m in models] for k in ks], float))


@shared
def _first_steps(cuts: Cuts, models: tuple[CovarianceModel, ...]) -> Mixtures:
    data = cuts.data
    likelihoods, log_memberships = first_steps(data.columns, cuts.labels, cuts.counts, models)
    parameters = _parameter_counts(models, data.dimensions, max(cuts.counts.tolist()))
    return Mixtures(likelihoods, parameters[cuts.counts], log_memberships)


class InformationCriterion(Criterion):
    """A k at which every model is singular is passed over."""

    sign: ClassVar[int] = 1
    """1 if larger is better, -1 if smaller is."""
    reads_memberships: ClassVar[bool] = False

    covariance: OneOrMoreModels = ("EII", "VII", "EEI", "VVI", "EEE")
    """For a method without a likelihood: the mixtures to fit by one M-step from its partition.
    The best counts. A method with a likelihood is judged by its own."""

    @abstractmethod
    def statistic(self, mixtures: Mixtures, n: int) -> Floats: ...

    def _of_best_model(self, mixtures: Mixtures, n: int) -> Floats:
        values = self.statistic(mixtures, n)
        return np.fmax.reduce(values if self.sign > 0 else -values, axis=1)

    def _own_merits(self, partitions: Sequence[Partition]) -> Floats | None:
        if not partitions or any(partition.likelihood is None for partition in partitions):
            return None
        fitted = [_as_fitted(partition, self.reads_memberships) for partition in partitions]
        return self._of_best_model(Mixtures(*np.array(fitted).T[:, :, None]), partitions[0].data.n)

    def _own_curve(self, fit: Fit, ks: range) -> Floats | None:
        if fit.is_nested:
            return None
        is_solved = np.isin(ks, list(find_unsolved_ks(fit, ks)), invert=True)
        solved_ks = [k for k, solved in zip(ks, is_solved) if solved]
        if (merits := self._own_merits(fit.partitions(solved_ks))) is None:
            return None
        curve = np.full(len(ks), np.nan)
        curve[is_solved] = merits
        return curve

    def _merits_after_a_step(self, cuts: Cuts) -> Floats:
        models = (self.covariance,) if isinstance(self.covariance, str) else self.covariance
        return self._of_best_model(_first_steps(cuts, models), cuts.data.n)

    def merits(self, partitions: Sequence[Partition]) -> Floats:
        if (own := self._own_merits(partitions)) is not None:
            return own
        require_equal_noise(self.use, partitions)
        labels, ks = np.array([each.labels for each in partitions]), [p.k for p in partitions]
        return self._merits_after_a_step(Cuts(partitions[0].data, ks, labels))

    def choose(self, fit: Fit, ks: range, rng: Rng) -> Choice:
        if (merit := self._own_curve(fit, ks)) is None:
            merit = self._merits_after_a_step(without_noise(fit, ks).cuts(ks))
        k = selection.best(ks, merit, "the mixture is singular")
        return Choice(k, ks, merit if self.sign > 0 else -merit)

    def choose_each(self, rivals: Rivals, ks: range) -> Choices:
        own = [self._own_curve(fit, ks) for fit in rivals.fits]
        lacking = [place for place, curve in enumerate(own) if curve is None]
        if lacking:
            others = rivals.among(*lacking).measured(ks, self._merits_after_a_step, True)
            for place, curve in zip(lacking, others):
                own[place] = curve
        merits = np.array(own)
        return Choices(selection.best_by_row(ks, merits), ks, merits if self.sign > 0 else -merits)


class Bic(InformationCriterion):
    """2 log L - parameters x log n, as in mclust. Larger is better."""

    citation = "Schwarz 1978"

    def statistic(self, mixtures: Mixtures, n: int) -> Floats:
        return 2 * mixtures.log_likelihood - mixtures.parameters * math.log(n)


class Aic(InformationCriterion):
    """2 x parameters - 2 log L. Smaller is better."""

    citation = "Akaike 1974"
    sign = -1

    def statistic(self, mixtures: Mixtures, n: int) -> Floats:
        return 2 * mixtures.parameters - 2 * mixtures.log_likelihood


class Icl(Bic):
    """BIC plus twice the log probability of the assignments, as in mclust. Larger is better."""

    citation = "Biernacki, Celeux and Govaert 2000"
    reads_memberships = True

    def statistic(self, mixtures: Mixtures, n: int) -> Floats:
        return super().statistic(mixtures, n) + 2 * mixtures.log_memberships


class AdjustedBic(InformationCriterion):
    """BIC with (n + 2) / 24 in place of n. Larger is better, as for `bic`. It needs n above 22."""

    citation = "Sclove 1987"

    def statistic(self, mixtures: Mixtures, n: int) -> Floats:
        if n <= 22:
            raise Undefined("with 22 objects or fewer, the adjusted BIC has no penalty")
        return 2 * mixtures.log_likelihood - mixtures.parameters * math.log((n + 2) / 24)


class ConsistentAic(InformationCriterion):
    """Parameters x (log n + 1) - 2 log L. Smaller is better, as for `aic`."""

    citation = "Bozdogan 1987"
    sign = -1

    def statistic(self, mixtures: Mixtures, n: int) -> Floats:
        return mixtures.parameters * (math.log(n) + 1) - 2 * mixtures.log_likelihood
