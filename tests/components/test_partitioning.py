from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from support import TABLES, canonical, fit, reference, reference_data, rng, sample, within_ss

from simstudy.core.seeding import Seed
from simstudy.core.values.data import Data
from simstudy.methods.centroid import k_means
from simstudy.methods.centroid.sequential import MACQUEEN, sequential_k_means
from simstudy.numerics.k_means import batch_k_means, plus_plus_seeds

ALGORITHMS = ["forgy", "jancey", "macqueen", "convergent", "hartigan"]
seeds = st.integers(0, 10**6)


@pytest.mark.parametrize("table", TABLES)
def test_k_means_reaches_the_best_of_500_starts_in_r(table):
    stored = reference(table)["kmeans"]
    fitted = fit("k_means", reference_data(table), starts=500, algorithm="hartigan")
    for k, best, hits in zip(stored["k"], stored["best_within_ss"], stored["starts_at_best"]):
        assert fitted.at(k).details["within_ss"] <= best * (1 + (1e-9 if hits >= 10 else 0.02))


@pytest.mark.parametrize(("n", "p"), [(60, 1), (200, 4), (1500, 8), (9000, 2), (20_000, 3)])
def test_lloyd_follows_scikit_learn_from_the_same_seeds(n, p):
    data = Data(rng(n).normal(size=(n, p)))
    rows = data.columns.T
    expected = KMeans(5, init=rows[:5], n_init=1, tol=0).fit(rows)
    labels, within = batch_k_means(data.columns, rows[None, :5].copy(), False)
    assert labels.tolist() == expected.labels_.tolist()
    assert within == pytest.approx(expected.inertia_)


def test_plus_plus_seeds_are_as_good_as_scikit_learns():
    from sklearn.cluster import kmeans_plusplus

    data = sample(clusters=5, n=100).data
    rows = data.columns.T

    def potentials(all_seeds):
        return np.array([cdist(rows, s, "sqeuclidean").min(1).sum() for s in all_seeds])

    ours = potentials(plus_plus_seeds(data.columns, 5, 400, rng()))
    theirs = potentials(kmeans_plusplus(rows, 5, random_state=s)[0] for s in range(400))
    assert abs(ours.mean() - theirs.mean()) < 4 * np.hypot(ours.std(), theirs.std()) / 20


@pytest.mark.parametrize("init", ["k_means_plus_plus", "random", "random_partition", "ward"])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
@given(seed=seeds)
def test_k_means_reports_its_objective_and_ends_at_a_fixed_point(algorithm, init, seed):
    x = rng(seed).normal(size=(30, 3))
    found = fit("k_means", x, seed=seed, algorithm=algorithm, init=init, starts=1).at(4)
    assert found.details["within_ss"] == pytest.approx(within_ss(x, found.labels))
    if algorithm != "macqueen":
        assert len(found.clusters) == 4
        assert cdist(x, found.centroids).argmin(1).tolist() == found.labels.tolist()


@given(seed=seeds)
def test_no_transfer_improves_on_hartigan(seed):
    x = rng(seed).normal(size=(15, 2))
    labels = fit("k_means", x, algorithm="hartigan", init="random_partition", starts=1).at(3).labels
    moves = (np.where(np.arange(15) == i, c, labels) for i in range(15) for c in range(3))
    assert min(within_ss(x, moved) for moved in moves) >= within_ss(x, labels) - 1e-9


def test_macqueen_is_one_updating_pass_and_one_reallocation():
    x = rng().normal(size=(40, 2))
    members = [[row] for row in x[:3]]
    for row in x[3:]:
        members[cdist([row], [np.mean(m, 0) for m in members]).argmin()].append(row)
    expected = cdist(x, [np.mean(m, 0) for m in members]).argmin(1)
    assert sequential_k_means(x, x[None, :3].copy(), MACQUEEN)[0].tolist() == expected.tolist()


def test_jancey_reflects_each_seed_through_the_centroid():
    different = 0
    for seed in range(20):
        data = Data(rng(seed).normal(size=(80, 2)))
        x = data.columns.T
        centers, labels, settled = x[:3].copy(), None, False
        while True:
            new = cdist(x, centers).argmin(1)
            still = labels is not None and (new == labels).all()
            if still and settled:
                break
            labels, settled = new, still
            centroids = np.array([x[labels == c].mean(0) for c in range(3)])
            centers = centroids if still else 2 * centroids - centers
        ours, forgy = (batch_k_means(data.columns, x[None, :3].copy(), r)[0] for r in (True, False))
        assert ours.tolist() == labels.tolist()
        different += canonical(ours) != canonical(forgy)
    assert different > 0


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("starts", [1, 3])
def test_medoids_are_no_worse_than_pam(table, starts):
    stored, fitted = reference(table)["pam"], fit("k_medoids", reference_data(table), starts=starts)
    for k, total in zip(stored["k"], stored["swap_total"]):
        assert fitted.at(k).details["total_distance"] <= total * (1 + 1e-9)


@given(seed=seeds)
def test_medoids_find_the_optimum_of_a_small_problem(seed):
    distances = Data(rng(seed).normal(size=(10, 2))).distances
    best = min(distances[list(chosen)].min(0).sum() for chosen in combinations(range(10), 3))
    found = fit("k_medoids", Data(distances=distances), starts=30).at(3)
    assert found.details["total_distance"] == pytest.approx(best)


@given(seed=seeds)
def test_medians_end_at_a_fixed_point_in_manhattan_distance(seed):
    x = rng(seed).normal(size=(31, 3))
    found = fit("k_medians", x, starts=2).at(4)
    costs = cdist(x, [np.median(x[found.labels == c], axis=0) for c in range(4)], "cityblock")
    assert costs[np.arange(31), found.labels] == pytest.approx(costs.min(1))
    assert found.details["total_distance"] == pytest.approx(costs.min(1).sum())


@pytest.mark.parametrize("algorithm", ["forgy", "jancey"])
def test_k_means_at_all_k_together_is_k_means_at_each(algorithm):
    class OneByOne(k_means.KMeans):
        def partition(self, data, k, rng):
            asked.append(k)
            return super().partition(data, k, rng)

    data, ks, asked = Data(rng().normal(size=(70, 3))), [1, 2, 5, 9], []
    together, apart = (
        kind(algorithm=algorithm).fit(data, Seed("0")) for kind in (k_means.KMeans, OneByOne)
    )
    assert np.array_equal(together.labels(ks), apart.labels(ks)) and asked == ks
    assert list(together.details(ks)) == list(apart.details(ks))


def test_k_medoids_ends_where_rounding_has_made_the_diagonal_negative():
    distances = Data(np.repeat([[0.0], [1.0]], 3, axis=0)).distances - 2e-16 * np.eye(6)
    found = fit("k_medoids", Data(distances=distances)).at(2).labels
    assert len(set(found[:3])) == len(set(found[3:])) == 1 and found[0] != found[3]
