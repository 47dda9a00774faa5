from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import pdist, squareform
from support import SYNTHETIC, canonical, fit, reference, reference_data, rng, within_ss

from simstudy import Data

SCIPY = ["single", "complete", "average", "weighted", "centroid", "median", "ward"]
seeds = st.integers(0, 10**6)


@pytest.mark.parametrize("table", SYNTHETIC)
@pytest.mark.parametrize("name", [*SCIPY, "flexible", "diana"])
def test_agrees_with_r(name, table):
    stored, fitted = reference(table)["linkages"][name], fit(name, reference_data(table))
    cuts = reference(table)["textbook"]["diana_cuts"] if name == "diana" else stored["cuts"]
    assert np.sort(fitted.tree.heights) == pytest.approx(stored["heights"], rel=1e-9)
    assert (fitted.cuts(range(1, 11)).labels + 1).tolist() == cuts
    details = {name: value for _, name, value in fitted.details([2])}
    assert details["cophenetic_correlation"] == pytest.approx(
        stored["cophenetic_correlation"], rel=1e-9
    )


@pytest.mark.parametrize("name", SCIPY)
@given(seed=seeds, n=st.integers(3, 60))
def test_agrees_with_scipy(name, seed, n):
    x = rng(seed).normal(size=(n, 3))
    assert fit(name, x).tree.heights[::-1] == pytest.approx(
        hierarchy.linkage(x, name)[:, 2], rel=1e-9
    )


@pytest.mark.parametrize(
    "name", [*SCIPY, "flexible", "diana", "within_average", "bisecting_k_means"]
)
@given(seed=seeds)
def test_cuts_are_nested_and_exact_despite_ties_and_inversions(name, seed):
    x = rng(seed).integers(0, 3, (25, 2))
    cuts = fit(name, x).cuts(range(1, 26))
    assert cuts.counts.tolist() == list(range(1, 26))
    for coarse, fine in zip(cuts.labels, cuts.labels[1:]):
        assert len(set(zip(coarse, fine))) == len(set(fine))


@given(seed=seeds)
def test_single_linkage_heights_add_up_to_the_spanning_tree(seed):
    x = rng(seed).normal(size=(30, 2))
    length = minimum_spanning_tree(squareform(pdist(x))).sum()
    assert fit("single", x).tree.heights.sum() == pytest.approx(length)


def test_ward_reports_its_sum_of_squares():
    x = rng().normal(size=(30, 2))
    fitted = fit("ward", x)
    reported = {k: value for k, name, value in fitted.details([1, 4, 30]) if name == "within_ss"}
    assert reported == pytest.approx({k: within_ss(x, fitted.at(k).labels) for k in (1, 4, 30)})


def scatter(points):
    return ((points - points.mean(0)) ** 2).sum()


@pytest.mark.parametrize(
    ("name", "cost"),
    [
        ("within_average", lambda points: pdist(points).mean()),
        ("within_ss", scatter),
        ("within_mean_ss", lambda points: scatter(points) / len(points)),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_union_rules_agree_with_brute_force(name, cost, seed):
    x = rng(seed).normal(size=(16, 3))
    fitted, labels = fit(name, x), np.arange(16)
    for k in range(15, 0, -1):
        a, b = min(combinations(set(labels), 2), key=lambda pair: cost(x[np.isin(labels, pair)]))
        labels[labels == b] = a
        assert canonical(fitted.at(k).labels) == canonical(labels)


@pytest.mark.parametrize("name", ["centroid", "median"])
def test_unsquared_update_is_scipys_on_square_roots(name):
    x = rng().normal(size=(30, 3))
    expected = hierarchy.linkage(np.sqrt(pdist(x)), name)[:, 2] ** 2
    assert fit(name, x, squared=False).tree.heights[::-1] == pytest.approx(expected)


def test_bisecting_splits_the_largest_sum_of_squares_into_a_two_means_optimum():
    x = rng().normal(size=(12, 2))
    cuts = fit("bisecting_k_means", x, starts=50).cuts(range(1, 5))
    for coarse, fine in zip(cuts.labels, cuts.labels[1:]):
        rows = coarse == max(set(coarse), key=lambda c: scatter(x[coarse == c]))
        splits = ((mask >> np.arange(rows.sum())) & 1 for mask in range(1, 2 ** (rows.sum() - 1)))
        assert within_ss(x[rows], fine[rows]) == pytest.approx(
            min(within_ss(x[rows], s) for s in splits)
        )


@pytest.mark.parametrize("diagonal", [0, 5])
@pytest.mark.parametrize("name", ["average", "centroid", "within_ss"])
def test_equal_dissimilarities_have_no_cophenetic_correlation(name, diagonal):
    data = Data(distances=np.where(np.eye(40), diagonal, 0.1))
    assert list(fit(name, data).details([])) == []


@pytest.mark.parametrize("shift", [3, 9, 13, 20])
def test_diana_splits_alike_when_a_shift_makes_dissimilarities_negative(shift):
    pairs = pdist([[0.0], [10.0], [13.0], [1.0], [3.0], [9.5]])
    plain, shifted = (fit("diana", Data(distances=squareform(d))) for d in (pairs, pairs - shift))
    assert np.array_equal(shifted.tree.heights, plain.tree.heights - shift)
    assert np.array_equal(shifted.labels(range(1, 7)), plain.labels(range(1, 7)))
