"""Scopes worked on together, and residuals kept in place of their products, change no number."""

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from scipy import stats
from support import rng

from simstudy.inference import frames, intervals
from simstudy.inference.estimation import Averages, Scope, Strata, estimate_all
from simstudy.inference.observations import FAILED, NOT_APPLICABLE, OK, Observed
from simstudy.inference.ranking import Ranking

DIRECTIONS = np.array([1.0, -1.0])
MEASURES = {"measure": ["gain", "loss"]}


def fed(estimator, observed, scopes, window, sources=(-1, -1, -1)):
    """`observed` is indexed [replicate, stratum, cell, measure, competitor]."""
    starts = range(0, len(observed.values), window)
    parts = [Observed(*(array[at : at + window] for array in observed)) for at in starts]
    strata = Strata(np.arange(3), np.array(sources), np.zeros(3, bool))
    estimate_all([(lambda part: part, estimator, scopes)], parts, parts, strata)
    return estimator


@pytest.mark.parametrize("sources", [(-1, -1, -1), (-1, 0, 1), (0, 0, 0)])
@pytest.mark.parametrize("pairs_at_once", [1, 200, 10**6])
def test_scopes_together_give_what_each_gives_alone(sources, pairs_at_once, monkeypatch):
    monkeypatch.setattr(intervals, "PAIRS_AT_ONCE", pairs_at_once)
    random, shape = rng(2), (9, 3, 4, 2, 7)
    values = random.normal(size=shape) + 2 * random.normal(size=shape[2:])
    status = random.choice([OK, FAILED], shape, p=[0.97, 0.03]).astype(np.int8)
    status[:, :, 1, :, 2] = status[:, :, 2, 0] = NOT_APPLICABLE
    groups = [(strata, [cell]) for strata in ([0, 1, 2], [1, 2]) for cell in range(4)]
    groups += [([1, 2], [0, 1]), ([1, 2], [2, 3])]
    scopes = [Scope({"scope": i}, *map(np.array, group)) for i, group in enumerate(groups)]

    def summaries(chosen):
        ranking, averages = (
            fed(estimator, Observed(values, status), chosen, 2, sources)
            for estimator in (Ranking(DIRECTIONS), Averages())
        )
        return (
            frames.ranked(ranking, "method", MEASURES, rates=False),
            frames.available(averages, "method", MEASURES, ranking),
        )

    together = summaries(scopes)
    for number, scope in enumerate(scopes):
        for joined, alone in zip(together, summaries([scope])):
            own = joined[joined["scope"] == number].reset_index(drop=True)
            assert_frame_equal(own, alone, rtol=1e-12)
    assert set(together[0]["tied_with_best"]) == {True, False}


@pytest.mark.parametrize("window", [1, 3, 50])
@pytest.mark.parametrize("methods", [2, 8, 40])
def test_paired_differences_are_students_however_the_replicates_arrive(window, methods):
    values = rng(3).normal(size=(20, 3, 1, 2, methods))
    observed = Observed(values, np.full(values.shape, OK, np.int8))
    ranking = fed(
        Ranking(DIRECTIONS), observed, [Scope({}, np.ones(1, int), np.zeros(1, int))], window
    )
    pairs = frames.paired(ranking, "method", list(range(methods)), {"measure": [0, 1]})
    first, second = (
        values[:, 1, 0, pairs["measure"], pairs[f"{s}_method"]] for s in ("first", "second")
    )
    count = methods * (methods - 1) // 2
    lower, upper = stats.ttest_rel(first, second).confidence_interval(0.95 ** (1 / count))
    assert len(pairs) == 2 * count
    assert (pairs["difference"] * DIRECTIONS[pairs["measure"]] > 0).all()
    np.testing.assert_allclose(pairs[["lower", "upper"]].T, [lower, upper], atol=1e-9)
