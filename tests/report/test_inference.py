from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from support import PLUGIN, rng, run

from simstudy.inference.common_ground import common_ground
from simstudy.inference.estimation import Averages, Scope, Strata
from simstudy.inference.intervals import differences, mean_interval, rate_interval
from simstudy.inference.observations import FAILED, NOT_APPLICABLE, OK, Observed
from simstudy.inference.ranking import Ranking

OUT = Path("out")
STUDIES = 2000


def estimate(estimator, values, status=OK, twins=None, sources=None):
    """Values are indexed [replicate, stratum, cell, measure, competitor]."""
    observed = Observed(values, np.broadcast_to(np.int8(status), values.shape))
    strata, cells = (np.arange(size) for size in values.shape[1:3])
    estimator.tally(observed)
    sources = np.full(len(strata), -1) if sources is None else np.array(sources)
    every = Strata(strata if twins is None else np.array(twins), sources, sources >= 0)
    estimator.choose_scopes([Scope({}, strata, cells)], every)
    estimator.spread(observed)
    return estimator.estimates()[0][1]


def many_studies(effects, replicates=20):
    """Independent studies along the measure axis, with unlike strata and a shared base data set."""
    random, shape = rng(1), (replicates, 4, 3, STUDIES, len(effects))
    strata = np.array([-3, -1, 1, 3])[:, None, None, None]
    spread = np.array([0.2, 0.5, 1, 2])[:, None, None, None]
    base, own = (
        random.normal(size=(replicates, 4, 1, STUDIES, 1)),
        random.normal(size=(replicates, 4, 1, *shape[3:])),
    )
    return strata + effects + spread * (base + 0.5 * own + 0.5 * random.normal(size=shape))


def coverage(interval, truth):
    return ((interval[0] <= truth) & (truth <= interval[1])).mean()


@pytest.mark.parametrize("replicates", [5, 30])
def test_intervals_for_means_cover(replicates):
    found = estimate(Ranking(np.ones(STUDIES)), many_studies(np.zeros(1), replicates))
    assert coverage(mean_interval(found), 0) == pytest.approx(0.95, abs=0.015)


def test_intervals_cover_the_mean_of_the_successes():
    values = many_studies(np.zeros(1), 30)
    status = np.where(
        rng(2).random(values.shape) < np.array([0.5, 0, 0, 0])[:, None, None, None], FAILED, OK
    )
    assert coverage(
        mean_interval(estimate(Averages(), values, status)), 1.5 / 3.5
    ) == pytest.approx(0.95, abs=0.015)


def test_a_ranking_that_omits_failures_has_the_errors_of_the_plain_mean():
    values = many_studies(np.array([0.0, 1.0, 3.0]), 30)
    failure_rates = np.array([0.5, 0, 0.2, 0])[:, None, None, None] * np.array([1, 0, 0.5])
    status = np.where(rng(2).random(values.shape) < failure_rates, FAILED, OK)
    values = np.where(status == OK, values, np.nan)
    for groups in (np.array([[1, 0], [1, 0], [0, 1]], bool), None):
        ranked = estimate(Ranking(np.ones(STUDIES), groups=groups), values, status)
        plain = estimate(Averages(groups), values, status)
        np.testing.assert_allclose([ranked.mean, ranked.mcse], [plain.mean, plain.mcse])
    lower, upper = mean_interval(ranked)
    assert coverage((lower[:, 0], upper[:, 0]), 1.3 / 3.3) == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize("rate", [0.5, 0.9, 0.99])
def test_intervals_for_rates_cover(rate):
    random = rng(3)
    latent = random.normal(size=(25, 4, 1, STUDIES, 1)) + random.normal(size=(25, 4, 3, STUDIES, 1))
    hits = (latent < stats.norm.ppf(rate) * np.sqrt(2)).astype(float)
    assert (
        0.935 <= coverage(rate_interval(estimate(Ranking(np.ones(STUDIES)), hits)), rate) <= 0.995
    )


def test_differences_cover_together_and_the_best_is_in_the_marked_set():
    effects, up = np.array([0, 0, 0.05, 0.1, 0.1, -1.0]), np.ones(STUDIES)
    pairs = differences(estimate(Ranking(up), many_studies(effects)))
    covered = np.abs(pairs.difference - (effects[:, None] - effects)) <= pairs.margin
    assert 0.94 <= covered.all(axis=(1, 2)).mean() <= 0.985
    tied = pairs.tied_with_best(up)
    assert tied[:, 3:5].all(axis=1).mean() >= 0.95
    assert not tied[:, 5].any()
    assert (
        differences(estimate(Ranking(-up), many_studies(effects))).tied_with_best(-up)[:, 5].all()
    )


def test_one_stratum_gives_the_paired_t_interval():
    values = rng().normal(size=(12, 1, 1, 1, 2))
    pairs = differences(estimate(Ranking(np.ones(1)), values))
    expected = stats.ttest_rel(*values.reshape(12, 2).T).confidence_interval()
    assert pairs.difference[0, 0, 1] + pairs.margin[0, 0, 1] == pytest.approx(expected.high)


def test_the_same_data_under_two_labels_add_no_precision():
    values = rng().normal(size=(12, 1, 1, 1, 1))
    twice = estimate(Averages(), np.repeat(values, 2, axis=1), twins=[0, 0])
    assert twice.mcse == pytest.approx(stats.sem(values.ravel()))


def test_one_replicate_has_no_standard_error_and_identical_ones_have_zero():
    assert np.isnan(estimate(Averages(), rng().normal(size=(1, 3, 2, 1, 1))).mcse)
    assert estimate(Averages(), np.full((7, 3, 2, 1, 1), 0.1)).mcse == 0


@pytest.mark.parametrize("excuse", [FAILED, NOT_APPLICABLE])
@pytest.mark.parametrize("direction", [1.0, -1.0])
def test_giving_up_on_the_hard_data_sets_never_helps(excuse, direction):
    values = np.repeat(rng().random((200, 1, 1, 1, 1)), 2, axis=-1)
    status = np.where((direction * (values - 0.5) < 0) & (np.arange(2) == 0), excuse, OK)
    ranking = Ranking(np.array([direction]), failure_value=float(direction < 0))
    quitter, finisher = direction * estimate(ranking, values, status).mean[0]
    assert quitter < finisher


def test_a_method_that_seldom_applies_does_not_shrink_the_comparison():
    applies = np.ones((1, 10, 1, 3), bool)
    applies[0, 8:, 0, 1] = applies[0, 1:, 0, 2] = False
    assert common_ground(applies)[0, :, 0].sum(axis=0).tolist() == [8, 8, 0]


def stratified(frame, column):
    """The mean and its standard error, with each base data set reduced to one number."""
    units = frame.groupby(["clusters", "replicate"])[column].mean().groupby("clusters")
    return units.mean().mean(), np.sqrt((units.var() / units.size()).sum()) / units.ngroups


def test_summaries_are_what_pandas_gives(small):
    results = run(small, OUT, ["replicates=8", "+methods=[single]", "data.milligan.clusters=1,2,3"])
    scores = results.scores.query("true_k > 1 and method == 'single'")
    at_true = scores.query("k == true_k")

    def row(name, query="method == 'single'"):
        (found,) = results.summary(name).query(query)[["mean", "mcse"]].to_numpy()
        return pytest.approx(tuple(found))

    own = "method == 'single' and perturbation == 'outliers' and has_clusters"
    assert stratified(at_true, "value") == row("leaderboard")
    scores = scores.query("perturbation == 'outliers'")
    assert stratified(scores.query("k == true_k"), "value") == row("recovery", own)
    assert stratified(scores.query("k == true_k + 6"), "value") == row(
        "recovery_by_cut", f"{own} and cut == 'true_k_plus_outliers'"
    )
    best = scores.query("k <= 5").groupby(["clusters", "replicate"], as_index=False)["value"].max()
    assert stratified(best, "value") == row("recovery_by_cut", f"{own} and cut == 'best_k'")
    gap = results.choices.query("criterion == 'gap'")
    assert stratified(scores.merge(gap), "value") == row(
        "recovery_at_choice", f"{own} and criterion == 'gap'"
    )

    gap = gap.eval("hit = k == true_k\nunder = k == true_k - 1\nlowest = k == 1\nfound = k > 1")
    clustered, is_gap = gap.query("true_k > 1"), "criterion == 'gap'"
    assert stratified(clustered, "hit") == row("criteria_leaderboard", is_gap)
    assert stratified(clustered, "under") == row("choice_errors", f"{is_gap} and error == '-1'")
    assert stratified(clustered, "lowest") == row("edge_choices", f"{is_gap} and edge == 'k.min'")
    assert stratified(gap.query("true_k == 1"), "found") == row("false_discoveries", is_gap)

    every = results.scores.query("true_k > 1 and k == true_k")
    wide = every.pivot(
        index=["clusters", "replicate", "perturbation"], columns="method", values="value"
    )
    pair = results.summary("differences").query(
        "first_method == 'ward' and second_method == 'single'"
    )
    expected = stratified(wide.eval("gain = ward - single").reset_index(), "gain")
    assert tuple(pair[["difference", "mcse"]].iloc[0]) == pytest.approx(expected)

    def explained(*factors):
        return every.groupby(list(factors))["value"].transform("mean").var() / every["value"].var()

    effects = results.summary("effects").set_index("effect")["eta_squared"]
    assert effects["clusters"] == pytest.approx(explained("clusters"))
    joint = explained("method", "perturbation") - explained("method") - explained("perturbation")
    assert effects["method × perturbation"] == pytest.approx(joint)


def test_intervals_from_real_small_studies_cover_the_mean_of_a_large_one(small):
    study = small | {
        "replicates": 3000,
        "methods": ["single"],
        "criteria": [],
        "k": {"min": 2, "max": 2},
    }
    at_true = run(study, OUT).scores.query("k == true_k")["value"].to_numpy()
    # Rows come by replicate, data and perturbation: 150 studies of 20 replicates.
    values = at_true.reshape(150, 20, 2, 2).transpose(1, 2, 3, 0)[..., None]
    assert coverage(mean_interval(estimate(Ranking(np.ones(150)), values)), at_true.mean()) >= 0.9


def test_the_comparison_says_what_it_used(small):
    study = small | {
        "replicates": 6,
        "methods": ["slices", "picky", "ward"],
        "perturbations": ["none", "metric"],
    }
    results = run(study, OUT, plugins=[PLUGIN])
    board = results.leaderboard.set_index("method")
    assert board["n"].tolist() == [12] * 3
    assert board["rank"]["picky"] == 3
    assert board["failed"]["picky"] > 0
    text = " ".join(results.findings)
    assert "It leaves out metric" in text
    assert "failures of picky" in text and "A failure counts as 0." in text


def test_two_criteria_that_need_trees_do_not_unrank_many_that_need_features():
    has_features, has_tree = np.arange(20) < 14, np.arange(20) >= 5
    applies = np.array([*[has_features] * 5, *[has_tree] * 2, np.ones(20, bool)]).T
    common = common_ground(applies[None, :, None, :])[0, :, 0]
    assert common.sum(axis=0).tolist() == [14] * 5 + [0, 0, 14]


def test_three_replicates_of_many_conditions_cover_without_being_far_too_wide():
    random, shape = rng(4), (3, 36, 1, STUDIES, 4)
    spread = random.uniform(0.1, 1, (36, 1, 1, 4))
    values = spread * (random.normal(size=(*shape[:4], 1)) + random.normal(size=shape))
    found = estimate(Ranking(np.ones(STUDIES)), values)
    pairs = differences(found)
    assert coverage(mean_interval(found), 0) == pytest.approx(0.95, abs=0.01)
    assert 0.94 <= (np.abs(pairs.difference) <= pairs.margin).all(axis=(1, 2)).mean() <= 0.975
