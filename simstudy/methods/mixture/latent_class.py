"""Latent class analysis, and the search for the highest of its many maxima."""

import math
import warnings
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import PositiveFloat

from simstudy.core.arrays import Floats, Ints, Rng
from simstudy.core.errors import FitWarning
from simstudy.core.limits import Fits, Steps
from simstudy.core.roles import Method
from simstudy.core.seeding import Seed
from simstudy.core.values.data import Data
from simstudy.core.values.fit import Fit
from simstudy.core.values.partition import Likelihood, Partition
from simstudy.methods.mixture.class_coding import Coding
from simstudy.methods.mixture.class_em import Patterns, expect, improve, maximize
from simstudy.methods.mixture.likelihood import MixtureEm
from simstudy.methods.mixture.starts import MOST_CLUSTERS_BY_SPLITTING
from simstudy.numerics.k_means import k_means_labels
from simstudy.numerics.ties import argsort_with_ties, find_first_min

# Each round runs this share of the starts, the best so far, for so many more steps.
ROUNDS = ((1.0, 21), (0.3, 30), (0.1, 90))
SHORT_RUN_GAIN = 1e-3
FINALISTS = 3
# The shares of the starts that add a class to a smaller fit, and that come from k-means.
GROWN, BY_K_MEANS = 0.25, 0.05


class Estimate(NamedTuple):
    parameters: Floats
    log_likelihood: float
    """Of the patterns; -inf if a class collapsed."""
    converged: bool


class ClassSearch:
    """The best fit that can be found at each k for one data set."""

    def __init__(self, patterns: Patterns, method: LatentClass, seed: Seed) -> None:
        self._patterns, self._method, self._seed = patterns, method, seed
        self._width = 1 + len(patterns.indicators) + 2 * len(patterns.numbers)
        self._found: dict[int, Estimate] = {}

    def _from_labels(self, labels: Ints, k: int) -> Floats:
        """The parameters of a partition of the patterns, blurred so that no class is empty."""
        expected = ((labels == np.arange(k)[:, None]) + 1e-3) * self._patterns.counts
        maximize(self._patterns, expected, parameters := np.empty((k, self._width)))
        return parameters

    @cached_property
    def _points(self) -> Floats:
        return np.vstack([self._patterns.indicators, self._patterns.numbers])

    def _random_classes(self, count: int, rng: Rng) -> Floats:
        """Each has weight 1, random probabilities, and its means at a random object."""
        counts, indicators, bounds, numbers, _ = self._patterns
        classes, levels = np.ones((count, self._width)), len(indicators)
        if levels:
            draws = rng.uniform(0.01, 1, (count, levels))
            totals = np.add.reduceat(draws, bounds[:-1], axis=1)
            classes[:, 1 : 1 + levels] = draws / totals.repeat(np.diff(bounds), axis=1)
        if len(numbers):
            objects = rng.choice(len(counts), count, p=counts / counts.sum())
            classes[:, 1 + levels : 1 + levels + len(numbers)] = numbers.T[objects]
        return classes

    def _grown(self, fewer: Floats, count: int, rng: Rng) -> Floats:
        """A fit with one class fewer, and a small new class about a random pattern."""
        _, indicators, bounds, numbers, _ = self._patterns
        new, levels = self._random_classes(count, rng), len(indicators)
        if levels:
            shares = new[:, 1 : 1 + levels]
            shares += 4 * indicators.T[rng.integers(indicators.shape[1], size=count)]
            shares /= np.add.reduceat(shares, bounds[:-1], axis=1).repeat(np.diff(bounds), axis=1)
        new[:, 0] = 0.03
        new[:, 1 + levels + len(numbers) :] = fewer[:, 1 + levels + len(numbers) :].mean(axis=0)
        starts = np.concatenate([np.tile(fewer, (count, 1, 1)), new[:, None]], axis=1)
        starts[:, :, 0] /= starts[:, :, 0].sum(axis=1, keepdims=True)
        return starts

    def _starts(self, k: int) -> Floats:
        m, count, rng = len(self._patterns.counts), self._method.starts, self._seed.child(k).rng()
        if k == 1 or m <= k:
            return self._from_labels(np.arange(m) % k, k)[None]
        starts = self._random_classes(count * k, rng).reshape(count, k, -1)
        starts[:, :, 0] = 1 / k
        if k <= MOST_CLUSTERS_BY_SPLITTING and (grown := int(count * GROWN)):
            starts[-grown:] = self._grown(self.best(k - 1).parameters, grown, rng)
        # With many variables, EM hardly moves from a random start.
        for place in range(math.ceil(count * BY_K_MEANS)):
            starts[place] = self._from_labels(k_means_labels(self._points, k, 1, rng), k)
        # EM never parts two equal classes. If all else collapsed, they would pass for a maximum.
        return starts[[len({row.tobytes() for row in start}) == k for start in starts]]

    def best(self, k: int) -> Estimate:
        if k not in self._found:
            self._found[k] = self._search(self._starts(k))
        return self._found[k]

    def _search(self, starts: Floats) -> Estimate:
        method, count = self._method, len(starts)
        for share, steps in ROUNDS if count > FINALISTS else ():
            running = starts[: max(math.ceil(share * count), FINALISTS)]
            reached = improve(self._patterns, running, SHORT_RUN_GAIN, steps)[:, 0]
            sound = argsort_with_ties(-reached)[: np.isfinite(reached).sum()]
            # Those left behind stay in line, in case the leaders collapse.
            left = np.concatenate([running[sound], starts[len(running) :]])
            starts = left if len(left) else starts[:1]
        finished: list[Estimate] = []
        for start in starts:
            ((reached, converged),) = improve(
                self._patterns, start[None], method.tolerance, method.iterations
            )
            finished.append(Estimate(start, float(reached), bool(converged)))
            if sum(each.log_likelihood > -math.inf for each in finished) == FINALISTS:
                break
        return find_first_min(finished, key=lambda each: -each.log_likelihood)


class LatentClass(Method):
    """A mixture whose variables are independent within a class: normal if numeric, and otherwise
    multinomial. Each object goes to its most probable class.

    It maximizes the likelihood of the values that were observed. A fit in which a variance has
    collapsed gives labels but no likelihood, and is kept only when every start collapses.
    """

    citation = "Lazarsfeld and Henry 1968; Goodman 1974"
    cautions: ClassVar = MixtureEm.cautions | {
        "unidentified": "the model at some k has more parameters than the items can fix"
    }

    starts: Fits = 120
    """Starting values at each k. Short runs screen them, and the best three run to the end."""

    tolerance: PositiveFloat = 1e-6
    """Stop when, twice in a row, three steps add less than this to the log-likelihood."""

    iterations: Steps = 10_000
    """The most EM steps after the screening. A fit that reaches it warns, and has `converged` 0
    in `details`."""

    def fit(self, data: Data, seed: Seed) -> Fit:
        coding = Coding(data)
        search = ClassSearch(coding.patterns, self, seed)
        return Fit(self, data, seed, at=lambda k: self._partition(data, coding, search.best(k)))

    def _partition(self, data: Data, coding: Coding, found: Estimate) -> Partition:
        parameters = found.parameters[argsort_with_ties(-found.parameters[:, 0])]
        k, counts = len(parameters), coding.patterns.counts
        details = {"unidentified": 1.0} if coding.has_too_few_cells(k) else {}
        if not found.converged:
            details["converged"] = 0.0
            message = f"EM had not converged after {self.iterations:,} iterations"
            warnings.warn(message, FitWarning, stacklevel=1)
        expect(coding.patterns, parameters, expected := np.empty((k, len(counts))))
        memberships = (expected / counts).T[coding.pattern_of]
        collapsed = coding.is_degenerate or found.log_likelihood == -math.inf
        reached = math.nan if collapsed else found.log_likelihood + coding.log_jacobian
        return Partition(
            data, memberships.argmax(axis=1), details,
            Likelihood(reached, coding.free_parameters(k)), memberships,
            lambda: coding.model(parameters),
        )  # fmt: skip
