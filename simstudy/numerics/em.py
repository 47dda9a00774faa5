"""EM under any of the 14 covariance models, with soft or hard memberships.

The loop here calls one kernel per step. Soft EM under the six plainest models, where a step can
take less time than a call, goes to the same loop compiled whole.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from simstudy.core import lanes
from simstudy.core.arrays import Floats, Ints, read_only
from simstudy.core.values.labels import clusters_by_row
from simstudy.numerics import em_kernels, gaussian
from simstudy.numerics.covariances import ConstrainedCovariances
from simstudy.numerics.em_kernels import CONVERGED, LOG_LIKELIHOOD
from simstudy.numerics.gaussian import MODELS, CovarianceModel


class Moments(NamedTuple):
    """What an E-step is computed from: one of `MODELS`, and each component's statistics."""

    model: CovarianceModel
    sizes: Floats
    means: Floats
    scatter: Floats

    def parameters(self, columns: Floats) -> tuple[Floats, Floats, Floats]:
        """Weights, means and covariances."""
        n, variances = columns.shape[1], gaussian.total_variances(columns)
        code, scatter = MODELS.index(self.model), np.ascontiguousarray(self.scatter)
        roots, _ = gaussian.covariance_roots(code, n, self.sizes, scatter, variances)
        return self.sizes / n, self.means, roots @ roots.mT


class FittedMixture(NamedTuple):
    memberships: Floats
    """A row per component."""
    log_likelihood: float
    """Of the mixture; NaN if a component collapsed."""
    objective: float
    """What was maximized: the above, or the classification log-likelihood."""
    converged: bool
    moments: Moments
    labels: Ints
    """Each object's most probable component."""


class Start(NamedTuple):
    labels: Ints
    model: CovarianceModel


MOST_VARIABLES_IN_SQUARES = 50
# Runs that share their arrays are held for as long as any of them is.
MOST_SHARED_NUMBERS = 500_000


class Stop(NamedTuple):
    """When EM ends. The rule is about differences, and so does not depend on the units."""

    gain: float
    """In the log-likelihood."""
    most_iterations: int
    extrapolate: bool = False
    """Whether the gain is that of all the steps to come, and not only of the last."""


def indicators(labels: Ints) -> Floats:
    """Hard memberships, with a row for each label in use."""
    return (labels == np.flatnonzero(np.bincount(labels))[:, None]).astype(float)


class Steps:
    """The two halves of an EM iteration on one data set."""

    is_complete = True

    def __init__(self, columns: Floats) -> None:
        self.columns, self.variances = columns, gaussian.total_variances(columns)
        self.padded = lanes.padded(columns)

    @cached_property
    def _below(self) -> Floats:
        return np.tri(len(self.columns), k=-1)

    def moments(self, memberships: Floats, full: bool = True) -> tuple[Floats, Floats, Floats]:
        """Each component's size, mean and scatter matrix."""
        padded = lanes.padded(np.ascontiguousarray(memberships))
        sizes, means, scatter = em_kernels.weighted_moments(self.padded, padded, full)
        return sizes, means, scatter + (scatter * self._below).mT

    def expect(
        self, model: CovarianceModel, sizes: Floats, means: Floats, scatter: Floats
    ) -> tuple[Floats, float]:
        """Memberships and the log-likelihood under one of `MODELS`, fitted to these moments."""
        n, code, scatter = self.columns.shape[1], MODELS.index(model), np.ascontiguousarray(scatter)
        memberships, log_likelihood = em_kernels.expectation(
            self.padded, n, code, sizes, means, scatter, self.variances
        )
        return memberships[:, :n].copy(), log_likelihood


def iterate(
    steps: Steps, labels: Ints, model: CovarianceModel, hard: bool, stop: Stop
) -> FittedMixture:
    """EM from a partition, M-step first, until the objective settles."""
    memberships = indicators(labels)
    constrained = ConstrainedCovariances(model, steps.variances)
    full, previous, gain = not model.endswith("I"), -math.inf, math.inf
    free: CovarianceModel = "VVV" if full else "VVI"
    # A collapse leaves the last sound parameters, or at the first step these unconstrained ones.
    moments = Moments(free, *steps.moments(memberships, full))
    for iteration in range(stop.most_iterations):
        if hard and iteration > 0:
            labels = memberships.argmax(axis=0)
            k, memberships = len(memberships), indicators(labels)
            if len(memberships) < k:
                moments = Moments(moments.model, *(part[np.unique(labels)] for part in moments[1:]))
                constrained = ConstrainedCovariances(model, steps.variances)
        sizes, means, scatter = steps.moments(memberships, full)
        if model in MODELS:
            moments = Moments(model, sizes, means, scatter)
            memberships, log_likelihood = steps.expect(*moments)
        elif (covariances := constrained.fit(sizes, scatter)) is not None:
            moments = Moments(free, sizes, means, covariances * sizes[:, None, None])
            memberships, log_likelihood = steps.expect(*moments)
        else:
            log_likelihood = math.nan
        objective = log_likelihood + (np.log(memberships.max(axis=0)).sum() if hard else 0.0)
        settled = gaussian.has_settled(objective - previous, gain, stop.gain, stop.extrapolate)
        if ended := settled or math.isnan(objective) or (len(sizes) == 1 and steps.is_complete):
            break
        previous, gain = objective, objective - previous
    labels = memberships.argmax(axis=0)
    return FittedMixture(memberships, log_likelihood, objective, bool(ended), moments, labels)


def _is_compiled(steps: Steps, model: CovarianceModel, hard: bool) -> bool:
    return steps.is_complete and not hard and model in MODELS


def _room_for_moments(components: int, p: int) -> tuple[Floats, Floats, Floats]:
    return np.empty(components), np.empty((components, p)), np.zeros((components, p, p))


def _in_one_call(steps: Steps, starts: Sequence[Start], stop: Stop) -> Iterator[FittedMixture]:
    rows, models = zip(*starts)
    labels, codes = read_only(np.array(rows)), np.array(list(map(MODELS.index, models)))
    counts, (runs, n) = clusters_by_row(labels), labels.shape
    most, states = max(ks := counts.tolist()), np.zeros((runs, 4))
    memberships = lanes.empty(runs * most, n)
    sizes, means, scatter = _room_for_moments(runs * most, len(steps.columns))
    em_kernels.advance(
        steps.padded, steps.variances, labels, counts, codes, np.arange(runs), *stop, memberships,
        states, sizes, means, scatter,
    )  # fmt: skip
    labels = em_kernels.most_probable(memberships, counts, n)
    for run, (_, reached, _, ended) in enumerate(states.tolist()):
        own = slice(run * most, run * most + ks[run])
        moments = Moments(models[run], sizes[own], means[own], scatter[own])
        yield FittedMixture(memberships[own, :n], reached, reached, ended > 0, moments, labels[run])


def fit_mixture(
    steps: Steps, labels: Ints, model: CovarianceModel, hard: bool, stop: Stop
) -> FittedMixture:
    """As `iterate`, by the quickest route. The labels must run from 0 without a gap."""
    if _is_compiled(steps, model, hard):
        return next(_in_one_call(steps, [Start(labels, model)], stop))
    return iterate(steps, labels, model, hard, stop)


def fit_mixtures(
    steps: Steps, starts: Sequence[Start], most: int, hard: bool, stop: Stop
) -> Iterator[FittedMixture]:
    """`fit_mixture` from each start, of at `most` so many components."""
    (p, n), models = steps.columns.shape, {start.model for start in starts}
    is_small = 0 < len(starts) * most * (n + p * p) <= MOST_SHARED_NUMBERS
    if is_small and all(_is_compiled(steps, model, hard) for model in models):
        return _in_one_call(steps, starts, stop)
    return (fit_mixture(steps, *start, hard, stop) for start in starts)


def start_of(run: int, labels: Ints, models: tuple[CovarianceModel, ...]) -> Start:
    """Runs are numbered by their row of labels, and then by their model."""
    row, column = divmod(run, len(models))
    return Start(labels[row], models[column])


class Runs:
    """EM from each row of labels under each model.

    A run that is taken further ends where an unbroken one would.
    """

    def __init__(
        self, steps: Steps, labels: Ints, counts: Ints, models: tuple[CovarianceModel, ...],
        hard: bool,
    ) -> None:  # fmt: skip
        self._steps, self._models, self._hard = steps, models, hard
        self._labels = read_only(labels.view())
        self.components = counts.repeat(len(models))
        """Of each run. Hard memberships can lose some."""
        self._is_compiled = [_is_compiled(steps, model, hard) for model in models]
        self._stepwise: dict[int, FittedMixture] = {}
        self._states, self._most = np.zeros((len(self.components), 4)), max(counts.tolist())
        self._memberships = lanes.empty(len(self.components) * self._most, labels.shape[1])
        self._moments = _room_for_moments(self._most, len(steps.columns))

    def advance(self, chosen: Ints, stop: Stop) -> Floats:
        """Take the chosen further. Returns the objective that each run has reached."""
        steps, states = self._steps, self._states
        if not all(self._is_compiled):
            is_compiled = np.take(self._is_compiled, chosen, mode="wrap")
            for run in chosen[~is_compiled & (states[chosen, CONVERGED] == 0)].tolist():
                start = start_of(run, self._labels, self._models)
                fitted = self._stepwise[run] = iterate(steps, *start, self._hard, stop)
                states[run, [LOG_LIKELIHOOD, CONVERGED]] = fitted.objective, fitted.converged
                self.components[run] = len(fitted.memberships)
            chosen = chosen[is_compiled]
        if len(chosen):
            em_kernels.advance(
                steps.padded, steps.variances, self._labels, self.components,
                _codes(self._models)[0], chosen, *stop, self._memberships, states, *self._moments,
            )  # fmt: skip
        return states[:, LOG_LIKELIHOOD]

    def memberships(self, run: int) -> Floats:
        if run in self._stepwise:
            return self._stepwise[run].memberships
        first = run * self._most
        return self._memberships[first : first + self.components[run], : self._labels.shape[1]]


@cache
def _codes(models: tuple[CovarianceModel, ...]) -> tuple[Ints, list[tuple[int, CovarianceModel]]]:
    """The kernel's number for each model, and the places of those that it does not know."""
    codes = np.array([MODELS.index(model) if model in MODELS else 0 for model in models])
    return codes, [(place, model) for place, model in enumerate(models) if model not in MODELS]


def _first_step_of_wide(
    columns: Floats, labels: Ints, model: CovarianceModel
) -> tuple[float, float]:
    """Under a diagonal model that the kernel knows, without its square matrices."""
    from scipy.special import logsumexp

    n, members = len(labels), np.equal.outer(np.arange(labels.max() + 1), labels)
    sizes = members.sum(axis=1, keepdims=True)
    means = members @ columns.T / sizes
    scatter = members @ np.square(columns.T - means[labels])
    pooled = scatter.sum(axis=0) / n
    scale = np.maximum(pooled, np.maximum(1e-14 * gaussian.total_variances(columns), 1e-290))
    variances = scatter / sizes if model[0] == "V" else np.broadcast_to(pooled, scatter.shape)
    if model.endswith("II"):
        scale = scale.mean(keepdims=True)
        variances = np.broadcast_to(variances.mean(1)[:, None], scatter.shape)
    if (variances <= gaussian.SINGULAR * scale).any():
        return math.nan, 0.0
    constants = np.log(sizes[:, 0] / n) - np.log(2 * np.pi * variances).sum(axis=1) / 2
    padded, logs = lanes.padded(columns), lanes.empty(len(means), n)
    for c, constant in enumerate(constants):
        em_kernels.subtract_squares(padded, means, c, 0.5 / variances[c], constant, logs, c)
    logs = logs[:, :n]
    total = float(logsumexp(logs, axis=0).sum())
    return total, min(float(logs[members].sum()) - total, 0.0)


def first_steps(
    columns: Floats, labels: Ints, counts: Ints, models: Sequence[CovarianceModel]
) -> tuple[Floats, Floats]:
    """`em_kernels.first_step_likelihoods`, for any of the models."""
    codes, others = _codes(tuple(models))
    if len(columns) < max(columns.shape[1], MOST_VARIABLES_IN_SQUARES):
        likelihoods, log_memberships = em_kernels.first_step_likelihoods(
            columns, labels, counts, codes
        )
    else:
        # With no more objects than variables, a full covariance matrix is singular.
        likelihoods, log_memberships = np.full((2, len(labels), len(models)), np.nan)
        for column, model in enumerate(models):
            for row in range(len(labels)) if model in MODELS and model.endswith("I") else ():
                found = _first_step_of_wide(columns, labels[row], model)
                likelihoods[row, column], log_memberships[row, column] = found
    for column, model in others:
        steps = Steps(columns)
        for row in range(len(labels)):
            fitted = iterate(steps, labels[row], model, False, Stop(0.0, 1))
            own = np.take_along_axis(fitted.memberships, labels[row, None], axis=0)
            likelihoods[row, column] = fitted.log_likelihood
            log_memberships[row, column] = np.log(np.maximum(own, 1e-150)).sum()
    return likelihoods, log_memberships
