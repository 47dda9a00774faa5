"""The statistics of `solve`, on known curves. `scripts/benchmark solve` does it at length."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtr, ndtri
from sklearn.linear_model import LogisticRegression
from support import rng

from simstudy.inference.solving import crossing, local_fit, search
from simstudy.inference.solving.curve import Curve
from simstudy.study.ranges import ParameterRange, Target

UNIT = ParameterRange("data", "d", "x", 0, 1, False, False, "x", step=0)
WHOLE = ParameterRange("data", "d", "x", 2, 30, True, False, "x")


def rate(level):
    return Target("hit_rate", level, "hit_rate", None, True, (0, 1))


def score(level, larger_is_better=True):
    return Target("own", level, "score", "own", larger_is_better, (None, None))


def searched(along, target, mean, seed, budget=600):
    own = rng(seed)

    def draw(values):
        if target.is_rate:
            return (own.random(len(values)) < mean(values)).astype(float)
        return mean(values) + own.normal(0, 0.05, len(values))

    results = draw(values := search.survey(along, len(search.round_around(0))))
    while count := min(search.round_around(len(values)).stop, budget) - len(values):
        if not len(more := search.next_values([Curve.of(along, target, values, results)], count)):
            break
        values, results = np.append(values, more), np.append(results, draw(more))
    return Curve.of(along, target, values, results)


def solved(curve):
    return crossing.answer(curve, crossing.crossing(curve))


def test_a_rates_sureness_is_the_exact_binomial_tests():
    hits, n = [3, 29, 40], 40
    results = np.concatenate([np.arange(n) < count for count in hits]).astype(float)
    curve = Curve.of(UNIT, rate(0.5), np.repeat([0, 0.5, 1], n), results)
    sides = ("less", "greater", "greater")
    chances = [stats.binomtest(k, n, 0.5, side).pvalue for k, side in zip(hits, sides)]
    assert curve.sureness == pytest.approx(np.array([1, -1, -1]) * ndtri(chances))


def test_a_scores_sureness_is_the_t_tests_with_the_most_contrary_result_added():
    low, high = rng().normal(0, 1, 30), rng(1).normal(3, 1, 30)
    curve = Curve.of(UNIT, score(2), np.repeat([0.0, 1], 30), np.append(low, high))
    above = stats.ttest_1samp([*high, low.min()], 2, alternative="greater").pvalue
    below = stats.ttest_1samp([*low, high.max()], 2, alternative="less").pvalue
    assert curve.sureness == pytest.approx([ndtri(below), -ndtri(above)])


def fiellers(coefficients, covariance, n):
    def deviate(x, shift):
        terms = np.array([1, x, x * x])
        return terms @ coefficients / np.sqrt(terms @ covariance @ terms) - shift

    margin = stats.t.ppf((1 + local_fit.NOMINAL_LEVEL) / 2, n)
    return [brentq(deviate, 0.1, 0.9, (shift,)) for shift in (0, -margin, margin)]


def test_the_fit_of_a_rate_is_logistic_regression():
    x = np.repeat(np.linspace(0, 1, 9), 40)
    y, terms = rng().random(len(x)) < expit(3 * x - 1), np.vander(x, 3, increasing=True)
    model = LogisticRegression(alpha=0, fit_intercept=False, tol=1e-12, max_iter=10**4).fit(
        terms, y
    )
    p = model.predict_proba(terms)[:, 1]
    covariance = np.linalg.inv(terms.T @ (terms * (p * (1 - p))[:, None]))
    expected = fiellers(model.coef_[0] - [logit(0.6), 0, 0], covariance, len(x))
    found = local_fit.fitted_crossing(Curve.of(UNIT, rate(0.6), x, y.astype(float)), 0.5, 1)
    assert found == pytest.approx(expected, abs=1e-4)


def test_the_fit_of_a_score_is_least_squares_with_whites_covariance():
    x = np.repeat(np.linspace(0, 1, 9), 20)
    y, terms = x + rng().normal(0, 0.3 + 0.3 * x), np.vander(x, 3, increasing=True)
    coefficients, inverse = np.linalg.lstsq(terms, y - 0.5)[0], np.linalg.pinv(terms)
    squares = np.square(y - 0.5 - terms @ coefficients) * len(x) / (len(x) - 3)
    expected = fiellers(coefficients, inverse * squares @ inverse.T, len(x))
    found = local_fit.fitted_crossing(Curve.of(UNIT, score(0.5), x, y), 0.5, 1)
    assert found == pytest.approx(expected, abs=1e-4)


def test_a_bounded_score_is_fitted_on_the_logit_scale():
    x = np.repeat(np.linspace(0, 1, 9), 40)
    share, terms = rng().binomial(4, expit(3 * x - 1)) / 4, np.vander(x, 3, increasing=True)
    model = LogisticRegression(alpha=0, fit_intercept=False, tol=1e-12, max_iter=10**4)
    model.fit(np.vstack([terms, terms]), np.repeat([1, 0], len(x)), np.append(share, 1 - share))
    p = model.predict_proba(terms)[:, 1]
    spread = np.linalg.solve(terms.T @ (terms * (p * (1 - p))[:, None]), terms.T * (share - p))
    covariance = spread @ spread.T * len(x) / (len(x) - 3)
    expected = fiellers(model.coef_[0] - [logit(0.6), 0, 0], covariance, len(x))
    curve = Curve.of(UNIT, replace(score(0.2), bounds=(-1, 1)), x, 2 * share - 1)
    fitted = local_fit._inverted(curve, np.ones(9, bool), 1)
    assert fitted == pytest.approx(expected, abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "mean", "truth", "widest"),
    [
        (score(0.9), lambda x: ndtr(3 * x), ndtri(0.9) / 3, 0.03),
        (rate(0.8), lambda x: expit(-12 * (x - 0.6)), 0.6 - logit(0.8) / 12, 0.07),
        (rate(0.7), lambda x: np.where(x > 0.43217, 0.95, 0.2), 0.43217, 0.005),
    ],
    ids=["rising score", "falling rate", "jump"],
)
def test_the_interval_covers_and_is_narrow(target, mean, truth, widest):
    _, lower, upper = np.array([solved(searched(UNIT, target, mean, s)) for s in range(50)]).T
    # Fewer than 44 of 50 has a chance of 1% at a coverage of 95%.
    assert ((lower <= truth) & (truth <= upper)).sum() >= 44
    assert np.median(upper - lower) < widest


@pytest.mark.parametrize(
    ("target", "mean", "expected"),
    [
        (score(11.5), lambda x: x, 12),
        (score(-11.5), lambda x: -x, 11),
        (score(11.5, larger_is_better=False), lambda x: x, 11),
        (score(-11.5, larger_is_better=False), lambda x: -x, 12),
        (score(2.5), lambda x: x, 3),
        (score(-29.5), lambda x: -x, 29),
    ],
)
def test_a_whole_answer_is_the_nearest_value_that_meets_the_target(target, mean, expected):
    curve = searched(WHOLE, target, mean, 0, 5000)
    assert solved(curve) == (expected,) * 3
    assert curve.n.sum() < 5000


@pytest.mark.parametrize(
    ("target", "mean", "status"),
    [
        (rate(0.8), lambda x: 0.4 * x, "never_reached"),
        (rate(0.5), lambda x: 0.9 + 0.1 * x, "met_throughout"),
        (score(2, larger_is_better=False), lambda x: x, "met_throughout"),
        (score(-1, larger_is_better=False), lambda x: x, "never_reached"),
        (rate(0.5), lambda x: np.sin(np.pi * x), "several_crossings"),
        (rate(0.5), lambda x: 0.5 + 0 * x, "unclear"),
    ],
)
def test_no_root_is_invented(target, mean, status):
    for seed in range(5):
        curve = searched(UNIT, target, mean, seed)
        assert crossing.crossing(curve).status == status
        assert np.isnan(solved(curve)).all()


def test_each_of_several_crossings_is_placed():
    curve = searched(UNIT, score(0), lambda x: np.cos(3 * np.pi * x), 0)
    lower, upper = np.transpose(crossing.spans(curve))
    assert (lower < np.array([1, 3, 5]) / 6).all()
    assert (upper > np.array([1, 3, 5]) / 6).all()


def test_a_part_of_the_range_without_results_leaves_the_answer_open():
    values = np.repeat(crossing.surveyed(UNIT)[:-2], 50)
    curve = Curve.of(UNIT, rate(0.8), values, np.zeros(len(values)))
    assert crossing.crossing(curve).status == "unclear"
    assert search.wishes(curve) == []


def test_a_few_perfect_scores_do_not_show_that_bad_ones_are_rare():
    def status(count):
        values, target = (
            np.repeat(crossing.surveyed(UNIT), count),
            replace(score(0.95), bounds=(-1, 1)),
        )
        return crossing.crossing(Curve.of(UNIT, target, values, np.ones(len(values)))).status

    assert (status(8), status(100)) == ("unclear", "met_throughout")


def test_curves_share_a_round_whatever_their_order_and_its_length():
    curves = [searched(UNIT, score(level), lambda x: x, 0, 200) for level in (0.3, 0.7)]
    values = search.next_values(curves, 100)
    assert values.tolist() == search.next_values(curves[::-1], 100).tolist()
    assert values[:30].tolist() == search.next_values(curves, 30).tolist()
    assert [(abs(values - level) < 0.03).sum() for level in (0.3, 0.7)] == [40, 40]


@pytest.mark.parametrize(
    ("sign", "level", "expected"),
    [(1, 0.32, (0.4, 0.35, 0.4)), (-1, -0.32, (0.3, 0.3, 0.35))],
)
def test_a_stepped_answer_is_a_value_that_can_occur_with_the_edge_of_its_step(
    sign, level, expected
):
    curve = searched(replace(UNIT, step=0.1), score(level), lambda x: sign * x, 0, 5000)
    assert 10 * curve.values == pytest.approx(np.rint(10 * curve.values))
    assert solved(curve) == pytest.approx(expected)
    assert curve.n.sum() < 5000


def test_the_interval_covers_the_end_of_a_plateau_near_the_target():
    def compute_mean(x):
        return np.select([x < 0.2, x < 0.45], [0.3, 0.499], 0.7)

    along = replace(UNIT, step=None)
    answers = [solved(searched(along, score(0.5), compute_mean, seed)) for seed in range(100)]
    _, lower, upper = np.transpose(answers)
    assert ((lower <= 0.45) & (upper >= 0.45)).sum() >= 93


def test_a_nearly_flat_curve_is_covered_or_unclear():
    curves = [searched(UNIT, rate(0.5), lambda x: 0.35 + 0.3 * x, s, 300) for s in range(150)]
    _, lower, upper = np.transpose([solved(curve) for curve in curves])
    is_found = ~np.isnan(lower)
    assert is_found.sum() >= 10
    assert ((lower <= 0.5) & (upper >= 0.5))[is_found].mean() >= 0.93
