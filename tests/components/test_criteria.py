import math
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist
from sklearn import metrics
from support import TABLES, choose, fit, fit_of_labels, reference, reference_data, rng, sample

from simstudy.core.errors import NotApplicable, Undefined
from simstudy.core.seeding import Seed
from simstudy.core.values.data import Data
from simstudy.core.values.fit import Fit
from simstudy.core.values.partition import Partition
from simstudy.criteria import selection
from simstudy.criteria.gap import Gap
from simstudy.criteria.moments import moments, within_scatter
from simstudy.criteria.sums_of_squares import KrzanowskiLai

TEXTBOOK = {
    "ch": ("calinski_harabasz", {}),
    "kl": ("krzanowski_lai", {}),
    "hartigan": ("hartigan", {}),
    "ratkowsky": ("ratkowsky_lance", {}),
    "marriot": ("marriott", {}),
    "tracew": ("trace_w", {}),
    "trcovw": ("trace_covariance", {}),
    "ball": ("ball_hall", {}),
    "scott": ("scott_symons", {}),
    "friedman": ("friedman", {}),
    "rubin": ("rubin", {}),
    "ccc": ("cubic_clustering", {}),
    "cindex": ("c_index", {}),
    "gamma": ("gamma", {}),
    "gplus": ("g_plus", {}),
    "tau": ("tau", {}),
    "ptbiserial": ("point_biserial", {}),
    "mcclain": ("mcclain_rao", {}),
    "dunn": ("dunn", {}),
    "silhouette": ("silhouette", {}),
    "frey": ("frey", {}),
    "db": ("davies_bouldin", {}),
    "db_rms": ("davies_bouldin", {"power": 2}),
    "sdindex": ("sd_index", {}),
    "sdbw": ("s_dbw", {}),
    "duda": ("duda_hart", {"scan": "top_down"}),
    "pseudot2": ("pseudo_t2", {"scan": "top_down"}),
    "beale": ("beale", {"scan": "top_down"}),
}


class StoredCuts:
    def __init__(self, cuts):
        self.cuts = np.array(cuts) - 1

    def cut(self, ks):
        return self.cuts[np.array(ks) - 1]


@cache
def stored_fit(table, method):
    cuts = StoredCuts(reference(table)["linkages"][method]["cuts"])
    return Fit(None, reference_data(table), Seed("0"), tree=cuts)


CONCORDANCES = ["gamma", "gplus", "tau"]
# R's values for these two count as unequal the tied distances that rounding has parted.
DECIMALS = {"iris": 1, "faithful": 3}


@pytest.mark.parametrize("method", ["ward", "average"])
@pytest.mark.parametrize(
    ("index", "table"),
    [(i, t) for i in TEXTBOOK for t in TABLES if not (i in CONCORDANCES and t in DECIMALS)],
)
def test_values_and_choices_match_the_textbook(index, method, table):
    name, options = TEXTBOOK[index]
    stored = reference(table)["textbook"][method]
    choice = choose(name, stored_fit(table, method), **options)
    expected = np.array(stored["values"][index], float)
    assert np.isnan(expected[: choice.ks[0] - 1]).all()
    assert choice.values == pytest.approx(
        expected[choice.ks[0] - 1 :], rel=1e-9, abs=1e-14, nan_ok=True
    )
    assert choice.k == (stored["chosen_k"][index] or 8)


def exact_concordances(whole, labels):
    """Gamma, G(+) and tau of whole numbers, whose squared distances have no rounding."""
    first, second = np.triu_indices(len(whole), 1)
    squares, together = (
        ((whole[first] - whole[second]) ** 2).sum(1),
        labels[first] == labels[second],
    )
    within, between = np.sort(squares[together]), np.sort(squares[~together])
    plus, minus = within.searchsorted(between).sum(), between.searchsorted(within).sum()
    comparisons = math.comb(len(squares), 2)
    tau = (plus - minus) / math.sqrt(len(within) * len(between) * comparisons)
    return (plus - minus) / (plus + minus), minus / comparisons, tau


def assert_exact_concordances(fitted, whole, ks):
    found = [choose(TEXTBOOK[index][0], fitted, ks).values for index in CONCORDANCES]
    expected = [exact_concordances(whole, labels) for labels in fitted.labels(ks)]
    assert np.transpose(found) == pytest.approx(np.array(expected), rel=1e-12)


@pytest.mark.parametrize("table", DECIMALS)
@pytest.mark.parametrize("method", ["ward", "average"])
def test_concordances_of_decimals_are_those_of_exact_arithmetic(method, table):
    whole = np.rint(reference_data(table).features * 10 ** DECIMALS[table]).astype(np.int64)
    assert_exact_concordances(stored_fit(table, method), whole, range(2, 9))


@pytest.mark.parametrize(
    ("unit", "origin"), [(1, 0), (0.1, 0), (1 / 3, -2), (7e-9, 0), (0.1, 1013), (0.001, 1e6)]
)
@pytest.mark.parametrize("variables", [1, 2, 4])
def test_concordances_of_ratings_depend_on_neither_unit_nor_origin(unit, origin, variables):
    whole = rng().integers(1, 6, (40, variables))
    labels = fit("ward", whole.astype(float)).labels(range(1, 5))
    assert_exact_concordances(
        fit_of_labels(Data(origin + unit * whole), labels), whole, range(2, 5)
    )


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("method", ["ward", "average"])
@pytest.mark.parametrize("index", ["duda", "pseudot2", "beale"])
def test_split_tests_scan_bottom_up_by_default(index, method, table):
    stored, fitted, name = (
        reference(table)["textbook"][method],
        stored_fit(table, method),
        TEXTBOOK[index][0],
    )
    assert choose(name, fitted).k == min(stored["chosen_k_bottom_up"][index], 8)
    from_two = choose(name, fitted, range(2, 9), scan="top_down").k
    assert from_two == (stored["chosen_k_from_2"][index] or 8)


@pytest.mark.parametrize("table", TABLES)
def test_log_ss_ratio_agrees_with_clustercrit(table):
    expected = reference(table)["criteria"]["ward"]["clustercrit"]["log_ss_ratio"]
    assert choose("log_ss_ratio", stored_fit(table, "ward")).values == pytest.approx(
        expected, abs=1e-6
    )


@pytest.mark.parametrize("table", ["synthetic_1", "synthetic_2", "synthetic_3", "ruspini"])
@pytest.mark.parametrize("method", ["ward", "average"])
@pytest.mark.parametrize(
    ("box", "key"), [("variables", "original"), ("principal_axes", "scaledPCA")]
)
def test_gap_agrees_with_clusgap(box, key, method, table):
    stored, fitted = (
        reference(table)["criteria"][method]["gap"][key],
        fit(method, reference_data(table)),
    )
    null = Gap(references=3000, box=box).reference_log_w(fitted, range(1, 9), rng())
    error = np.abs(null.mean(0) - np.log(2) - stored["e_log_w"])
    assert (error < 4 * np.sqrt(1 + 1 / 3) * np.array(stored["monte_carlo_se"])).all()
    assert null.std(0) == pytest.approx(stored["s_k"], rel=0.15)
    choice = choose("gap", fitted, references=1000, box=box)
    gaps, s = np.array(stored["gap"]), np.array(stored["s_k"])
    if np.abs(gaps[:-1] - gaps[1:] + s[1:])[: choice.k].min() > 0.015:
        assert choice.k == stored["chosen_k"]


@given(seed=st.integers(0, 10**6))
def test_indices_agree_with_scikit_learn_with_singletons(seed):
    x = rng(seed).standard_t(2, size=(25, 3))
    fitted = fit("single", x)
    for name, theirs in (
        ("calinski_harabasz", metrics.calinski_harabasz_score),
        ("silhouette", metrics.silhouette_score),
        ("davies_bouldin", metrics.davies_bouldin_score),
    ):
        expected = [theirs(x, fitted.at(k).labels) for k in range(2, 9)]
        assert choose(name, fitted).values == pytest.approx(expected, rel=1e-5, abs=1e-6)


@given(seed=st.integers(0, 10**6))
def test_total_scatter_is_within_plus_between(seed):
    data = Data(rng(seed).normal(size=(30, 4)))
    cuts = fit("average", data).cuts(range(1, 6))
    found = moments(cuts)
    between = (cuts.cluster_sizes[:, :, None] * found.centroids).mT @ found.centroids
    assert np.allclose(within_scatter(cuts) + between, np.cov(data.features.T) * 29)


def test_height_rules_agree_with_scipys_heights():
    x = sample(clusters=4).data.features
    heights, fitted = linkage(x, "average")[:, 2], fit("average", x)
    first_high = np.argmax(heights > heights.mean() + 1.25 * heights.std(ddof=1))
    assert choose("mojena", fitted, range(1, 26)).k == 50 - first_high
    assert choose("step_size", fitted, range(1, 26)).k == 49 - np.diff(heights).argmax()
    with pytest.raises(NotApplicable, match="needs a tree"):
        choose("mojena", fit("k_means", x))


def hit_rate(criterion, method, samples, **options):
    return np.mean(
        [choose(criterion, fit(method, s.data), **options).k == s.true_k for s in samples]
    )


def milligan_design(replicates):
    design = [
        (k, p, s)
        for k in range(2, 6)
        for p in (4, 6, 8)
        for s in ("equal", "ten_percent", "sixty_percent")
    ]
    return [
        sample(seed=i, clusters=k, dimensions=p, sizes=s)
        for i, (k, p, s) in enumerate(design * replicates)
    ]


@pytest.mark.parametrize("criterion", ["duda_hart", "bic"])
def test_rules_adapted_to_k_means_are_right_about_93_percent_of_the_time(criterion):
    assert hit_rate(criterion, "k_means", milligan_design(5)) == pytest.approx(0.93, abs=0.06)


@pytest.mark.parametrize(
    ("criterion", "null"),
    [
        ("bic", "correlated_normal"),
        ("gap", "uniform"),
        ("duda_hart", "uniform"),
        ("prediction_strength", "uniform"),
    ],
)
@pytest.mark.parametrize("method", ["ward", "k_means"])
def test_one_cluster_is_an_answer(criterion, null, method):
    assert hit_rate(criterion, method, [sample(null, seed=s, n=100) for s in range(20)]) >= 0.8


def test_duda_hart_works_with_an_estimator_that_refuses_small_clusters():
    data = sample("normal_mixture", n=45, separation=0.7).data
    fitted = fit("sklearn.cluster.SpectralClustering", data, affinity="nearest_neighbors")
    assert choose("duda_hart", fitted, range(1, 7)).k == 3


def test_prediction_strength_agrees_with_its_definition():
    data = sample("normal_mixture", n=40, separation=0.0).data
    x, halves = data.features, np.array_split(rng().permutation(40), 2)

    def strength(train, test, k):
        predicted = cdist(x[test], fit("ward", x[train]).at(k).centroids).argmin(1)
        found = fit("ward", x[test]).at(k).labels
        groups = [predicted[found == c] for c in set(found) if (found == c).sum() > 1]
        return min(((g[:, None] == g).sum() - len(g)) / (len(g) * (len(g) - 1)) for g in groups)

    expected = [(strength(*halves, k) + strength(*halves[::-1], k)) / 2 for k in range(1, 9)]
    for seen in (data, Data(distances=data.distances)):
        assert choose("prediction_strength", fit("ward", seen), splits=1).values == pytest.approx(
            expected
        )


def test_stability_agrees_with_its_definition():
    x = sample("normal_mixture", n=40, separation=0.0).data.features
    rows, whole = np.unique(rng().integers(40, size=40)), fit("ward", x)
    again = fit("ward", x[rows])
    expected = [
        metrics.adjusted_rand_score(whole.at(k).labels[rows], again.at(k).labels)
        for k in range(2, 9)
    ]
    assert choose("stability", whole, resamples=1).values == pytest.approx(expected)


def test_majority_counts_the_votes_that_its_members_cast_alone():
    fitted = fit("k_means", sample("normal_mixture", separation=0.0).data)
    voters = ["gap", "silhouette", "calinski_harabasz", "trace_w"]
    votes = np.bincount([choose(name, fitted).k for name in voters], minlength=9)[1:]
    choice = choose("majority", fitted, of=[*voters, "mojena"])
    assert choice.values.tolist() == votes.tolist()
    assert choice.k == votes.argmax() + 1


def test_a_collinear_column_stops_only_the_determinants():
    x = sample(clusters=3).data.features
    fitted = fit("ward", np.c_[x, x[:, 0] - x[:, 1]])
    for name, options in TEXTBOOK.values():
        if name in ("marriott", "scott_symons", "friedman", "rubin"):
            with pytest.raises(Undefined, match="collinear"):
                choose(name, fitted)
        else:
            assert np.isfinite(choose(name, fitted, range(1, 5), **options).values).all()


def test_the_rule_is_a_parameter():
    fitted = fit("ward", sample(clusters=4).data)
    within = fitted.cuts(range(1, 10)).within_ss
    assert choose("trace_w", fitted, rule="smallest").k == 8
    assert (
        choose("trace_w", fitted, rule="sharpest_bend").k == 2 + np.abs(np.diff(within, 2)).argmax()
    )


def test_equal_optima_go_to_the_smaller_k_and_gaps_are_passed_over():
    assert selection.best([2, 3, 4, 5], np.array([np.nan, 1.0, 1.0 + 1e-15, 0.0])) == 3


def test_lasting_noise_is_left_out_and_passing_noise_joins_its_neighbor():
    x = np.array([[0.0], [1], [2], [10], [11], [20], [21], [99]])
    found = [None, [0, 0, -1, 1, 1, 1, 1, -1], [0, 0, 0, 1, 1, 2, 2, -1]]
    judged = [[0, 0, 0, 1, 1, 1, 1], [0, 0, 0, 1, 1, 2, 2]]
    values = choose("silhouette", fit_of_labels(Data(x), found), range(2, 4)).values
    assert values == pytest.approx([metrics.silhouette_score(x[:7], labels) for labels in judged])


def test_an_index_does_not_silence_the_method_that_it_asks_for_another_k():
    def at(k):
        np.log(np.array([5.0 - k]))
        return Partition(data, np.arange(data.n) % k)

    data = Data(rng().random((20, 2)))
    with pytest.warns(RuntimeWarning, match="divide by zero"):
        KrzanowskiLai().choose(Fit(None, data, Seed("0"), at=at), range(1, 5), rng())
