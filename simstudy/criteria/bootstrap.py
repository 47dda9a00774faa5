"""The parametric bootstrap test of k components against k + 1."""

import math
from collections.abc import Iterable, Iterator
from itertools import count, islice, pairwise
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from simstudy.core.arrays import Rng
from simstudy.core.errors import NotApplicable, Undefined
from simstudy.core.limits import Fits
from simstudy.core.roles import Choice, Criterion
from simstudy.core.values.data import Data
from simstudy.core.values.fit import Fit
from simstudy.core.values.models import Model
from simstudy.criteria.likelihood import find_unsolved_ks

# Sampling stops when the chance that all the samples would reject is this high, or this share of
# the level. That chance is a martingale, so the level falls by at most 5% and rises by at most 2%.
SURE, HOPELESS = 0.98, 0.05
# It also stops when so many lie farther below the observed statistic than their own range.
FEWEST_FAR_BELOW = 19
# By how many the samples with a collapsed fit may outnumber the others.
SPARE_COLLAPSES = 20


class Verdict(NamedTuple):
    rejects: bool
    p_value: float
    """From the samples that were drawn."""


def _allowed(samples: int, alpha: float) -> int:
    """The most samples that may reach the observed statistic, if the p-value is to be `alpha`."""
    return math.floor(alpha * (samples + 1) + 1e-9) - 1


def chance_of_rejection(reached: int, drawn: int, samples: int, alpha: float) -> float:
    """With all the samples, given that so many of those drawn have reached the observed statistic.

    Under the null hypothesis its rank is uniform, so the number still to come is beta-binomial.
    """
    from scipy.special import betaln

    left = samples - drawn
    more = np.arange(min(_allowed(samples, alpha) - reached, left) + 1)
    a, b = reached + 1, drawn - reached + 1
    ways = -math.log(left + 1) - betaln(more + 1, left - more + 1)
    return float(np.exp(ways + betaln(a + more, b + left - more) - betaln(a, b)).sum())


def monte_carlo_test(
    observed: float, simulated: Iterable[float], samples: int, alpha: float, stop_early: bool
) -> Verdict:
    """Whether the statistic is too large. It draws no more of `simulated` than it needs."""
    reached, least, largest, p_value = 0, math.inf, -math.inf, 1.0
    for drawn, value in enumerate(islice(simulated, samples), start=1):
        # Discrete data give ties, which rounding must not break.
        reached += value >= observed - 1e-6
        least, largest = min(least, value), max(largest, value)
        p_value = (reached + 1) / (drawn + 1)
        if stop_early:
            chance = chance_of_rejection(reached, drawn, samples, alpha)
            is_far = drawn >= FEWEST_FAR_BELOW and observed - largest > largest - least
            if (is_far or chance >= SURE) if p_value <= alpha else chance <= HOPELESS * alpha:
                break
    return Verdict(p_value <= alpha, p_value)


def drawn_like(data: Data, model: Model, rng: Rng) -> Data:
    """A sample from the model, with the data's size, scales, gaps and constant variables."""
    real, values = data.values, model.draw(data.n, rng)
    # A model gives a constant variable some spread, only so that it can place new rows.
    constant = np.fmin.reduce(real) == np.fmax.reduce(real)
    return data.with_values(np.where(np.isnan(real) | constant, real, values))


def _merit(fit: Fit, k: int) -> float:
    """NaN after a collapse. Under one model its gain is the likelihood ratio less a constant.

    It is BIC, which stays fair where the method picks another covariance model at each k.
    """
    if find_unsolved_ks(fit, [k]):
        return math.nan
    data, likelihood = fit.at(k).data, fit.at(k).likelihood
    if likelihood is None:
        raise NotApplicable("needs a method with a likelihood")
    if data.has_categories:
        # Samples lose rare levels, and each parameter lost takes about 1 from the ratio, not log n.
        return 2 * likelihood.log_likelihood - likelihood.parameters
    return likelihood.bic(data.n)


def _simulated_gains(fit: Fit, k: int, larger: int, rng: Rng) -> Iterator[float]:
    """Each sample gets the search that the data got: a weaker one would make the test reject."""
    model, spare = fit.at(k).whole_model, SPARE_COLLAPSES
    numbers = count()
    while spare:
        sample = drawn_like(fit.data, model, rng)
        refit = fit.refit_last_step(sample, f"bootstrap_at_{k}", next(numbers))
        gain = _merit(refit, larger) - _merit(refit, k)
        # The data are tested only where neither fit collapsed, so only such samples are like them.
        spare += -1 if math.isnan(gain) else 1
        if not math.isnan(gain):
            yield gain
    raise Undefined(f"most bootstrap samples collapse with {k} or {larger} components")


class BootstrapLrt(Criterion):
    """The first k that a likelihood ratio test does not reject in favor of k + 1.

    The ratio is compared with those of samples from the fit at k, each fitted by the same method.
    The curve holds the p-values. It needs a method that fits a distribution by its likelihood.
    """

    citation = "McLachlan 1987"

    alpha: float = Field(default=0.05, gt=0, lt=1)
    """The level of each test."""

    samples: Fits = 999
    """The most bootstrap samples in one test."""

    stop_early: bool = True
    """Stop drawing once the verdict is all but certain. The p-values are then rough."""

    @model_validator(mode="after")
    def _can_reject(self) -> Self:
        if _allowed(self.samples, self.alpha) < 0:
            least = math.ceil(1 / self.alpha - 1)
            raise ValueError(f"a test at alpha = {self.alpha} needs at least {least:,} samples")
        return self

    def choose(self, fit: Fit, ks: range, rng: Rng) -> Choice:
        merits = {k: merit for k in ks if not math.isnan(merit := _merit(fit, k))}
        if not merits:
            raise Undefined("the mixture is singular at every k in the range")
        p_values = np.full(len(ks), np.nan)
        for k, larger in pairwise(merits):
            gain, gains = merits[larger] - merits[k], _simulated_gains(fit, k, larger, rng)
            verdict = monte_carlo_test(gain, gains, self.samples, self.alpha, self.stop_early)
            p_values[k - ks.start] = verdict.p_value
            if not verdict.rejects:
                return Choice(k, ks, p_values)
        return Choice(max(merits), ks, p_values)
