"""Intervals and `precision` for a score that is nearly always at its bound."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from support import rng, run

from simstudy.inference.estimation import Scope, Strata
from simstudy.inference.exploring.regions import region_mean
from simstudy.inference.intervals import differences, mean_interval
from simstudy.inference.observations import OK, Observed
from simstudy.inference.ranking import Ranking

STUDY_COUNT = 2000


def estimate_means(values, bounds=(-0.5, 1), window_count=1, sources=None):
    """`values` is indexed [replicate, stratum, cell, study, method]."""
    estimator = Ranking(np.ones(values.shape[3]))
    estimator.bounds = np.array([bounds], float)
    parts = np.array_split(values, window_count)
    windows = [Observed(part, np.full(part.shape, OK, np.int8)) for part in parts]
    strata, cells = (np.arange(size) for size in values.shape[1:3])
    sources = np.full(len(strata), -1) if sources is None else sources
    for window in windows:
        estimator.tally(window)
    estimator.choose_scopes([Scope({}, strata, cells)], Strata(strata, sources, sources >= 0))
    for window in windows:
        estimator.spread(window)
    return estimator.estimates()[0][1]


@pytest.mark.parametrize("replicate_count", [8, 40, 200])
@pytest.mark.parametrize("miss_rate", [0.004, 0.02, 0.08, 0.25])
@pytest.mark.parametrize(
    ("bounds", "usual_value", "rare_values"),
    [((-0.5, 1), 1, [0, 0.45, 0.9]), ((0, None), 0, [0.1, 0.8]), ((None, None), 100, [5, 70])],
)
def test_intervals_cover_a_score_at_its_bound(
    replicate_count, miss_rate, bounds, usual_value, rare_values
):
    random, shape = rng(replicate_count), (replicate_count, 1, 1, STUDY_COUNT, 2)
    is_rare = random.random(shape) < np.array([miss_rate, 0])
    values = np.where(is_rare, random.choice(rare_values, shape), float(usual_value))
    bias = miss_rate * (np.mean(rare_values) - usual_value)
    estimate = estimate_means(values, bounds)
    lower, upper = (end[:, 0] - usual_value for end in mean_interval(estimate))
    assert ((lower <= bias) & (bias <= upper)).mean() >= 0.93
    pairs = differences(estimate)
    assert (abs(pairs.difference[:, 0, 1] - bias) <= pairs.margin[:, 0, 1]).mean() >= 0.93


def test_a_constant_condition_is_not_hidden_by_a_varying_one():
    random, shape = rng(1), (30, 1, 1, STUDY_COUNT, 1)
    values = np.concatenate([random.random(shape) > 0.04, random.normal(0.6, 0.01, shape)], axis=1)
    lower, upper = mean_interval(estimate_means(values))
    assert ((lower <= 0.78) & (upper >= 0.78)).mean() >= 0.93


@pytest.mark.parametrize("window_count", [1, 7, 100])
def test_equal_values_give_nearly_the_exact_binomial_limit(window_count):
    estimate = estimate_means(np.ones((100, 1, 1, 1, 1)), window_count=window_count)
    lower, upper = mean_interval(estimate)
    assert (lower.item(), upper.item()) == pytest.approx((0.05 ** (1 / 100), 1), abs=0.001)


def test_varying_values_give_students_interval():
    values = rng().normal(0.6, 0.01, (30, 1, 1, 1, 1))
    expected = stats.ttest_1samp(values.ravel(), 0).confidence_interval()
    assert np.ravel(mean_interval(estimate_means(values))) == pytest.approx(expected)


def test_perfect_scores_on_a_few_real_data_sets_are_not_certain():
    estimate = estimate_means(np.ones((50, 10, 1, 1, 1)), sources=np.arange(10))
    assert mean_interval(estimate)[0].item() == pytest.approx(0.05 ** (1 / 10), abs=0.05)


def test_a_region_of_equal_values_is_not_certain():
    assert region_mean(np.ones((30, 1)), np.ones((30, 1), bool)).lower < 0.91


def test_precision_continues_after_a_run_of_equal_values():
    study = {
        "replicates": 500,
        "precision": 0.01,
        "k": {"min": 2, "max": 2},
        "data": {"normal_mixture": {"n": 10, "clusters": 2, "distance": 100}},
        "methods": ["ward"],
    }
    (row,) = run(study, Path("out")).summary().to_dict("records")
    assert (row["mean"], row["mcse"], row["n"]) == (1, 0, 118)
