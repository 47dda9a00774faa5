"""The rules that settle ties, signs and seeds without regard to rounding."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import ortho_group
from support import fit, rng, sample

from simstudy.core.values.data import Data
from simstudy.generators.fitted import smoothed_bootstrap
from simstudy.numerics.coordinates import canonicalize_axes, principal_axes
from simstudy.numerics.neighbors import nearest
from simstudy.numerics.ties import argsort_with_ties, find_first_min, is_clearly_less


@pytest.mark.parametrize("value", [-3.0, 1e-200, 7.0])
def test_a_difference_counts_only_beyond_rounding(value):
    assert not is_clearly_less(np.nextafter(value, -np.inf), value)
    assert is_clearly_less(value - 1e-9 * abs(value), value)
    assert is_clearly_less(value, np.inf)
    assert is_clearly_less(-np.inf, value)


def test_values_equal_up_to_rounding_keep_their_order():
    values = np.array([np.inf, 0.1 + 0.2, 0.5, 0.3, np.inf, -1.0])
    assert argsort_with_ties(values).tolist() == [5, 1, 3, 2, 0, 4]
    assert find_first_min(range(5), values.__getitem__) == 1


@pytest.mark.parametrize("seed", range(5))
def test_canonical_axes_depend_only_on_the_singular_subspaces(seed):
    singular_values = np.array([5.0, 2, 2, 2, 1])
    axes = ortho_group.rvs(5, random_state=seed)
    other_axes = -axes
    other_axes[1:4] = ortho_group.rvs(3, random_state=seed + 10) @ axes[1:4]
    canonical = canonicalize_axes(singular_values, axes)
    np.testing.assert_allclose(canonicalize_axes(singular_values, other_axes), canonical, 0, 1e-12)
    np.testing.assert_allclose(
        canonical.T * singular_values @ canonical, axes.T * singular_values @ axes, 0, 1e-12
    )


def test_small_singular_values_are_not_tied_by_a_large_one():
    rows = rng().normal(size=(50, 3)) @ ortho_group.rvs(3, random_state=0) * [1e10, 3, 1]
    lengths, axes = principal_axes(rows)
    np.testing.assert_allclose(np.linalg.norm(rows @ axes.T, axis=0), lengths, 1e-6)


@pytest.mark.parametrize("ranks", [[0], [1, 2, 7], range(60)])
def test_equally_distant_neighbors_are_ranked_by_index(ranks):
    rows = rng().integers(3, size=(60, 2)).astype(float)
    expected = cdist(rows, rows).argsort(axis=1, kind="stable")[:, ranks]
    distances, indices = nearest(rows * 0.1 + 0.3, rows * 0.1 + 0.3, ranks)
    assert np.array_equal(indices, expected)
    np.testing.assert_allclose(distances * 10, np.take_along_axis(cdist(rows, rows), expected, 1))


def test_a_smoothed_bootstrap_of_collinear_variables_ignores_last_digits():
    x = rng().normal(size=(30, 4))
    x[:, 1] = 3 * x[:, 0]
    draws = [smoothed_bootstrap(each, 10, None, rng())[0] for each in (x, np.nextafter(x, np.inf))]
    np.testing.assert_allclose(*draws, 0, 1e-12)


def test_a_refit_is_seeded_by_role_and_number_or_by_rows():
    data = sample().data
    fitted, other = fit("k_means", data), Data(data.features + 1)
    assert fitted.refit(other, "reference", 1).seed == fitted.refit(data, "reference", 1).seed
    subsets = [data.subset(np.arange(start, 30)) for start in (0, 1)]
    seeds = [
        *(fitted.refit(other, *name).seed for name in [("a", 1), ("a", 2), ("b", 1)]),
        *(fitted.refit(subset).seed for subset in subsets),
    ]
    assert len({fitted.seed, *seeds}) == 6
    assert fit("k_means", other).refit(other.subset(np.arange(30))).seed == seeds[3]
