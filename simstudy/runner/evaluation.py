"""Judging one fit: the same steps in a study, a replay and an analysis."""

import math
import operator
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import repeat
from typing import Any, Protocol, TypeVar

import numpy as np

from simstudy.core.arrays import Rng
from simstudy.core.component import Component
from simstudy.core.errors import FitWarning, NotApplicable, RunError, Undefined
from simstudy.core.roles import Choice, Criterion, ModeTest, Score, Scored, Tested
from simstudy.core.values.data import Data
from simstudy.core.values.fit import Fit
from simstudy.core.values.sample import Sample
from simstudy.runner.labelings import best_over_labelings

Result = TypeVar("Result")
Placed = Iterable[tuple[int, Component]]
"""Components, each with its position in its section."""

# A method without a tree must be run afresh at the true k plus the number of outliers.
LARGEST_REFITTED_OUTLIER_CUT = 50
LONGEST_MESSAGE = 500
_REAL = np.dtype(float)
_whole_numbers = lru_cache(maxsize=16)(partial(array, "i"))


class Attempt(Protocol):
    """Does the work of the component at a position in a section; None if it went wrong."""

    def __call__(
        self, section: str, position: int, work: Callable[[], Result]
    ) -> Result | None: ...


def describe(error: BaseException) -> str:
    ours = isinstance(error, NotApplicable | Undefined | FitWarning | RunError)
    message = str(error) if ours else f"{type(error).__name__}: {error}".removesuffix(": ")
    return message[:LONGEST_MESSAGE].encode(errors="replace").decode()


def scored_ks(sample: Sample, fit: Fit, ks: range) -> list[int]:
    """The range, the true k, and the cut at which each outlier could be a cluster of its own."""
    if not fit.can_be_cut:
        return []
    extra = [sample.true_k] if sample.true_k else []
    if extra and (fit.is_nested or extra[0] + sample.outliers <= LARGEST_REFITTED_OUTLIER_CUT):
        extra.append(extra[0] + sample.outliers)
    return sorted({*ks, *extra, *sample.true_ks})


def choose(criterion: Component, fit: Fit, ks: range, rng: Rng) -> Choice:
    assert isinstance(criterion, Criterion)
    choice = criterion.choose_supported(fit, ks, rng)
    if choice.k not in range(fit.data.n + 1):
        raise Undefined(f"chose k = {choice.k} for {fit.data.n} objects")
    return Choice(int(choice.k), *_numbers(choice.ks, choice.values))


def _against(score: Score, fit: Fit, ks: list[int], rng: Rng, truth: Sample) -> list[Scored]:
    results = []
    for solution, where, values in score.score(truth, fit, ks, rng):
        results.append(result := Scored(solution, *_numbers(where, values)))
        if not math.isfinite(sum(result.values)):
            raise Undefined("the score is not finite")
    return results


def score(score: Component, sample: Sample, fit: Fit, ks: list[int], rng: Rng) -> list[Scored]:
    assert isinstance(score, Score)
    if sample.other_labels:
        return best_over_labelings(score, sample, partial(_against, score, fit, ks, rng))
    return _against(score, fit, ks, rng, sample)


def test(test: Component, data: Data, rng: Rng) -> Tested:
    assert isinstance(test, ModeTest)
    modes, statistic, p_value = test.run(data, rng)
    if not (math.isfinite(statistic) and 0 <= p_value <= 1):
        raise Undefined(f"the statistic is {statistic} and the p-value {p_value}")
    return Tested(operator.index(modes), statistic, p_value)


def _numbers(ks: Any, values: Any) -> tuple[Sequence[int], Sequence[float]]:
    whole = _whole_numbers(ks) if isinstance(ks, range) else array("i", ks)
    is_plain = type(values) is np.ndarray and values.dtype is _REAL and values.ndim == 1
    real = array("d", values.tobytes() if is_plain else list(values))
    if len(whole) != len(real):
        raise ValueError(f"got {len(real)} values for {len(whole)} values of k")
    return whole, real


def choices(
    criteria: Placed, fit: Fit, ks: range, fresh_rng: Callable[[], Rng],
    attempt: Attempt,
) -> Iterator[tuple[int, Choice]]:  # fmt: skip
    for position, criterion in criteria:
        work = partial(choose, criterion, fit, ks, fresh_rng())
        if choice := attempt("criteria", position, work):
            yield position, choice


def scores(
    chosen: Placed, sample: Sample, fit: Fit, ks: list[int],
    fresh_rng: Callable[[], Rng], attempt: Attempt,
) -> Iterator[tuple[int, Scored]]:  # fmt: skip
    for position, each in chosen:
        assert isinstance(each, Score)
        if sample.has_truth or not each.needs_truth:
            work = partial(score, each, sample, fit, ks, fresh_rng())
            yield from zip(repeat(position), attempt("scores", position, work) or ())
