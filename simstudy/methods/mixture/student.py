"""Mixtures of multivariate t distributions, by maximum likelihood."""

import math
import warnings
from dataclasses import replace

import numpy as np
from pydantic import Field, PositiveFloat

from simstudy.core.arrays import Floats, Ints, Rng, kernel
from simstudy.core.errors import FitWarning
from simstudy.core.limits import Steps as Iterations
from simstudy.core.roles import Method
from simstudy.core.seeding import Seed
from simstudy.core.values.cuts import renumbered
from simstudy.core.values.data import Data
from simstudy.core.values.fit import Fit
from simstudy.core.values.models import Mixture
from simstudy.core.values.partition import Likelihood, Partition
from simstudy.methods.centroid.trimmed import TrimmedKMeans
from simstudy.methods.mixture.likelihood import GAIN_LEFT, GAIN_LEFT_PER_OBJECT, MixtureEm
from simstudy.methods.mixture.starts import FINALISTS, ROUNDS
from simstudy.methods.mixture.views import views
from simstudy.numerics import gaussian
from simstudy.numerics.covariances import ConstrainedCovariances
from simstudy.numerics.em import Steps, Stop
from simstudy.numerics.gaussian import MODELS, CovarianceModel, OneOrMoreModels, free_parameters
from simstudy.numerics.ties import argsort_with_ties

LEAST_FREEDOM, FIRST_FREEDOM, MOST_FREEDOM = 1.0, 10.0, 200.0
TRIMMINGS = (0.0, 0.1, 0.25)


@kernel
def _mahalanobis(columns: Floats, means: Floats, roots: Floats) -> Floats:
    """Squared distances, a row per component."""
    p, n = columns.shape
    squares, whitened = np.zeros((len(means), n)), np.empty((p, n))
    for c in range(len(means)):
        for a in range(p):
            for i in range(n):
                whitened[a, i] = columns[a, i] - means[c, a]
            for b in range(a):
                for i in range(n if roots[c, a, b] else 0):
                    whitened[a, i] -= roots[c, a, b] * whitened[b, i]
            for i in range(n):
                whitened[a, i] /= roots[c, a, a]
                squares[c, i] += whitened[a, i] ** 2
    return squares


@kernel
def _expect(squares: Floats, logs: Floats, p: int, freedom: float, memberships: Floats) -> float:
    """The log-likelihood. `logs` are the log weights, less half the log determinants."""
    k, n = squares.shape
    power = (freedom + p) / 2
    total = n * (math.lgamma(power) - math.lgamma(freedom / 2))
    total -= n * p / 2 * math.log(freedom * math.pi)
    for i in range(n):
        top, density = -np.inf, 0.0
        for c in range(k):
            memberships[c, i] = logs[c] - power * math.log1p(squares[c, i] / freedom)
            top = max(top, memberships[c, i])
        for c in range(k):
            memberships[c, i] = math.exp(memberships[c, i] - top)
            density += memberships[c, i]
        for c in range(k):
            memberships[c, i] /= density
        total += top + math.log(density)
    return total


@kernel
def _better_freedom(squares: Floats, logs: Floats, p: int, freedom: float, work: Floats) -> float:
    """A step of Newton's in its logarithm, on the likelihood itself (ECME): EM's own is slow."""
    h = 0.01
    below = _expect(squares, logs, p, freedom * math.exp(-h), work)
    above = _expect(squares, logs, p, freedom * math.exp(h), work)
    here = _expect(squares, logs, p, freedom, work)
    slope, bend = (above - below) / (2 * h), (2 * here - above - below) / h**2
    step = slope / max(bend, abs(slope), 1e-300)
    for _ in range(4):
        trial = min(max(freedom * math.exp(step), LEAST_FREEDOM), MOST_FREEDOM)
        if _expect(squares, logs, p, trial, work) >= here:
            return trial
        step /= 4
    return freedom


class TRun:
    """EM from one start under one covariance model. It can be taken further."""

    def __init__(
        self, columns: Floats, labels: Ints, model: CovarianceModel, freedom: float | None
    ) -> None:
        self.model, self.freedom, self._is_free = model, freedom or FIRST_FREEDOM, freedom is None
        self._steps = Steps(columns)
        self._constrained = ConstrainedCovariances(model, self._steps.variances)
        # An object labeled -1 has no say in the first step.
        self.memberships = (labels == np.unique(labels[labels >= 0])[:, None]).astype(float)
        self.trust = np.ones_like(self.memberships)
        self.log_likelihood, self.converged, self._gain = -math.inf, False, math.inf
        self.parameters: tuple[Floats, Floats, Floats] | None = None
        self.count = free_parameters(model, len(self.memberships), len(columns)) + self._is_free

    @property
    def merit(self) -> float:
        bic = Likelihood(self.log_likelihood, self.count).bic(self.memberships.shape[1])
        return -math.inf if math.isnan(bic) else bic

    def _step(self) -> float:
        columns, sizes = self._steps.columns, self.memberships.sum(axis=1)
        _, means, scatter = self._steps.moments(self.memberships * self.trust)
        if sizes.min() < 1e-8 or (scales := self._constrained.fit(sizes, scatter)) is None:
            return math.nan
        try:
            roots = np.asarray(np.linalg.cholesky(scales), float)
        except np.linalg.LinAlgError:
            return math.nan
        self.parameters, p = (sizes / sizes.sum(), means, scales), len(columns)
        squares = _mahalanobis(columns, means, roots)
        logs = np.log(self.parameters[0]) - np.log(roots.diagonal(axis1=1, axis2=2)).sum(axis=1)
        if self._is_free:
            self.freedom = _better_freedom(squares, logs, p, self.freedom, self.memberships)
        self.trust = (self.freedom + p) / (self.freedom + squares)
        return _expect(squares, logs, p, self.freedom, self.memberships)

    def advance(self, stop: Stop) -> TRun:
        for _ in range(0 if math.isnan(self.log_likelihood) else stop.most_iterations):
            previous, self.log_likelihood = self.log_likelihood, self._step()
            last, self._gain = self._gain, self.log_likelihood - previous
            self.converged = gaussian.has_settled(self._gain, last, stop.gain, stop.extrapolate)
            if self.converged or math.isnan(self.log_likelihood):
                break
        return self


def _starts(data: Data, k: int, rng: Rng) -> list[Ints]:
    """Trimmed, since a start that gives a stray object its own component never recovers."""
    found = {}
    for view in views(data.columns):
        for alpha in TRIMMINGS:
            labels = TrimmedKMeans(alpha=alpha, starts=5).partition(Data(view.T), k, rng).labels
            found[renumbered(labels)[0].tobytes()] = labels
    return list(found.values())


class TMixture(Method):
    """A mixture of multivariate t distributions, whose heavy tails give stray objects less say.

    It starts from trimmed k-means on the raw, standardized and whitened variables, and from the
    best normal mixture. Where every start collapses, it gives the normal mixture's labels and no
    likelihood.
    """

    citation = "Peel and McLachlan 2000"

    covariance: OneOrMoreModels = MODELS
    """The model of the scale matrices in mclust's notation, or several, of which BIC picks one."""

    degrees_of_freedom: PositiveFloat | None = Field(default=None, le=1e6)
    """The same for all components. If null, they are estimated, between 1 and 200."""

    iterations: Iterations = 10_000
    """The most EM steps. A fit that reaches it warns."""

    def fit(self, data: Data, seed: Seed) -> Fit:
        if not data.has_features:
            raise data.lacks("features")
        normal = MixtureEm(covariance=self.covariance).fit(data, seed.child("normal"))
        return Fit(self, data, seed, at=lambda k: self._best(normal.at(k), k, seed.child(k).rng()))

    def _best(self, normal: Partition, k: int, rng: Rng) -> Partition:
        data = normal.data
        models = (self.covariance,) if isinstance(self.covariance, str) else self.covariance
        runs = [
            TRun(data.columns, labels, model, self.degrees_of_freedom)
            for labels in (normal.labels, *_starts(data, k, rng))
            for model in models
        ]
        gain = max(GAIN_LEFT, GAIN_LEFT_PER_OBJECT * data.n)
        for count, stop in [*ROUNDS, (FINALISTS, Stop(gain, self.iterations, True))]:
            merits = np.array([run.advance(stop).merit for run in runs[:count]])
            advanced = [runs[index] for index in argsort_with_ties(-merits)]
            runs = [run for run in advanced if run.merit > -math.inf] + runs[len(advanced) :]
        ended = (run if run in advanced else run.advance(stop) for run in runs)
        if (best := next((run for run in ended if run.merit > -math.inf), None)) is None:
            return replace(normal, details={}, likelihood=Likelihood(math.nan, 0))
        if not best.converged:
            message = f"EM had not converged after {self.iterations:,} iterations"
            warnings.warn(message, FitWarning, stacklevel=1)
        assert best.parameters is not None
        model = Mixture.of_columns(data, *best.parameters, best.model)
        return Partition(
            data, best.memberships.argmax(axis=0), {"degrees_of_freedom": best.freedom},
            Likelihood(best.log_likelihood, best.count), best.memberships.T,
            replace(model, degrees_of_freedom=best.freedom), centers=model.centers,
            pulls=(best.memberships * best.trust).T,
        )  # fmt: skip
