"""Compiled lanes against the NumPy that states them, and kernels at every length of padding."""

import numba
import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from scipy.stats import multivariate_normal
from sklearn.cluster import KMeans

from simstudy import Data
from simstudy.core import lanes
from simstudy.core.lanes import WIDTH
from simstudy.numerics.em import Steps, indicators
from simstudy.numerics.em_kernels import exp
from simstudy.numerics.k_means import batch_k_means, draws_needed, k_means_at, plus_plus_seeds

LENGTHS = [WIDTH - 1, WIDTH, WIDTH + 1, 64, 65, 401]


def every_operation(given, out):
    a, b = lanes.load(given, 0, 1), lanes.load(given, 1, 0)
    lanes.store((a + b) * 2 - 3 / (b - 0.5), out, 0, 0)
    lanes.store(a * b + lanes.full(lanes.at(given, 1, 2)), out, 1, 0)
    lanes.store(lanes.if_less(a, b, lanes.counting(3), 7), out, 2, 0)
    lanes.store(lanes.least(a, b) * lanes.largest(a, 0), out, 3, 0)
    lanes.store(lanes.power_of_two(lanes.floor(a * 99)) + lanes.sqrt(b * b), out, 4, 0)
    lanes.store(lanes.running_totals(a), out, 5, 0)
    differing = lanes.unequal(a, lanes.least(a, b))
    return lanes.total(a), lanes.product(b), lanes.minimum(a), lanes.count_at_most(a, b), differing


def test_compiled_lanes_do_what_their_python_says():
    compiled = numba.njit(every_operation)
    for seed in range(20):
        given = np.random.default_rng(seed).normal(size=(2, WIDTH + 1))
        found, expected = np.empty((2, 6, WIDTH))
        assert compiled(given, found) == pytest.approx(every_operation(given, expected), rel=1e-12)
        assert found == pytest.approx(expected, rel=1e-12)


def test_lanes_refuse_an_array_whose_neighbors_are_apart():
    with pytest.raises(numba.TypingError):
        numba.njit(lambda rows: lanes.total(lanes.load(rows, 0, 0)))(np.ones((40, 40)).T)


def test_exp_is_exact_to_14_digits():
    compiled = numba.njit(
        lambda values, first: lanes.store(exp(lanes.load(values, first)), values, first)
    )
    given = -np.geomspace(1e-9, 344, 50 * WIDTH)
    found = given.copy()
    for first in range(0, len(found), WIDTH):
        compiled(found, first)
    assert found == pytest.approx(np.exp(given), rel=5e-14, abs=0)


@pytest.mark.parametrize("n", [1, 2, *LENGTHS])
def test_distances_ignore_the_padding(n):
    x = np.random.default_rng(n).normal(5, size=(n, 3))
    assert Data(x).pair_distances() == pytest.approx(pdist(x), rel=1e-14)
    assert Data(x).distances == pytest.approx(squareform(pdist(x)), rel=1e-14)


@pytest.mark.parametrize("p", [1, 2, WIDTH - 1, WIDTH, 2 * WIDTH + 3])
@pytest.mark.parametrize("n", LENGTHS)
def test_k_means_ignores_the_padding(n, p):
    columns = np.random.default_rng(n).normal(5, size=(p, n))
    draws = [np.random.default_rng(k).random(draws_needed(k, 1)) for k in (2, 5)]
    labels, within = k_means_at(columns, [2, 5], 1, np.concatenate(draws))
    for k, own, trace in zip((2, 5), labels, within):
        seeds = plus_plus_seeds(columns, k, 1, np.random.default_rng(k))
        peer = KMeans(k, init=seeds[0], n_init=1, tol=0).fit(columns.T)
        assert (
            own.tolist()
            == peer.labels_.tolist()
            == batch_k_means(columns, seeds, False)[0].tolist()
        )
        assert trace == pytest.approx(peer.inertia_)
        assert seeds[0] == pytest.approx(peer.cluster_centers_)


@pytest.mark.parametrize("p", [1, 4, 5])
@pytest.mark.parametrize("n", LENGTHS)
def test_the_steps_of_em_ignore_the_padding(n, p):
    columns, labels = np.random.default_rng(n).normal(5, size=(p, n)), np.arange(n) % 2
    steps = Steps(columns)
    memberships, log_likelihood = steps.expect("VVV", *steps.moments(indicators(labels)))
    parts = [columns[:, labels == c] for c in (0, 1)]
    densities = np.array(
        [
            x.shape[1] / n * multivariate_normal(x.mean(1), np.cov(x, bias=True)).pdf(columns.T)
            for x in parts
        ]
    )
    assert memberships == pytest.approx(densities / densities.sum(axis=0), abs=1e-10)
    assert log_likelihood == pytest.approx(np.log(densities.sum(axis=0)).sum())
