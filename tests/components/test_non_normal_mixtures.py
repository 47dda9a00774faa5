"""`overlap` and `separation` hold for the distribution that is drawn."""

import numpy as np
import pytest
from scipy import stats
from support import rng, sample

from simstudy.core.errors import StudyError
from simstudy.generators.mixtures import HeavyTailedMixture, SkewedMixture

DISTRIBUTIONS = [
    ("heavy_tailed_mixture", {"degrees_of_freedom": 2.1}),
    ("heavy_tailed_mixture", {"degrees_of_freedom": 5}),
    ("skewed_mixture", {"skewness": 0.7}),
    ("skewed_mixture", {"skewness": 2}),
    ("skewed_mixture", {"skewness": 4}),
]


def compute_log_density(features, mean, covariance, degrees_of_freedom=None, skewness=None):
    if degrees_of_freedom:
        shape = covariance * (1 - 2 / degrees_of_freedom)
        return stats.multivariate_t(mean, shape, degrees_of_freedom).logpdf(features)
    root, shape = np.linalg.cholesky(covariance), 4 / skewness**2
    coordinates = np.linalg.solve(root, (features - mean).T) * np.sqrt(shape) + shape
    # Rounding can put an object just outside its own cluster's support.
    coordinates = np.where(np.abs(coordinates) < 1e-12, 1e-12, coordinates)
    return stats.gamma(shape).logpdf(coordinates).sum(axis=0) - np.log(root.diagonal()).sum()


@pytest.mark.parametrize(("name", "shape"), DISTRIBUTIONS)
@pytest.mark.parametrize(("dimensions", "covariance"), [(2, "spherical"), (3, "general")])
def test_overlap_is_the_sum_of_the_bayes_error_rates(name, shape, dimensions, covariance):
    options = {"dimensions": dimensions, "covariance": covariance, "weights": [2, 3]}
    drawn = sample(name, n=200_000, overlap=0.15, **options, **shape)
    truth = drawn.parameters
    densities = [
        np.log(weight) + compute_log_density(drawn.data.features, mean, matrix, **shape)
        for weight, mean, matrix in zip(truth.weights, truth.means, truth.covariances)
    ]
    is_error = np.argmax(densities, axis=0) != drawn.labels
    overlap = sum(is_error[drawn.labels == cluster].mean() for cluster in (0, 1))
    assert overlap == pytest.approx(0.15, abs=0.005)


@pytest.mark.parametrize("degrees", [2.1, 3, 100])
@pytest.mark.parametrize("overlap", [0.001, 0.2])
def test_overlap_of_equal_t_spheres_has_a_closed_form(degrees, overlap):
    mixture = HeavyTailedMixture(clusters=2, overlap=overlap, degrees_of_freedom=degrees)
    distance = np.linalg.norm(np.subtract(*mixture.parameters(rng()).means))
    standard = stats.t(degrees, scale=np.sqrt(1 - 2 / degrees))
    assert 2 * standard.sf(distance / 2) == pytest.approx(overlap, rel=0.005)


@pytest.mark.parametrize(("name", "shape"), DISTRIBUTIONS)
@pytest.mark.parametrize("covariance", ["spherical", "general"])
def test_separation_is_that_of_the_sample_quantiles(name, shape, covariance):
    drawn = sample(name, n=400_000, clusters=2, separation=0.1, covariance=covariance, **shape)
    truth, angles = drawn.parameters, np.linspace(0, 2 * np.pi, 3600)
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    spreads = np.sqrt(np.einsum("ai,cij,aj->ca", directions, truth.covariances, directions))
    gaps = directions @ (truth.means[1] - truth.means[0])
    projection = drawn.data.features @ directions[(gaps / spreads.sum(axis=0)).argmax()]
    first, second = (np.quantile(projection[drawn.labels == c], [0.025, 0.975]) for c in (0, 1))
    assert (second[0] - first[1]) / (second[1] - first[0]) == pytest.approx(0.1, abs=0.008)


@pytest.mark.parametrize("kind", [HeavyTailedMixture, SkewedMixture])
@pytest.mark.parametrize("key", ["overlap", "separation"])
def test_the_means_are_continuous_in_the_covariances(kind, key):
    def place_means(change):
        covariances = [[[1 + change, change], [change, 1]], [[1, 0], [0, 1]]]
        return kind(covariances=covariances, **{key: 0.1}).parameters(rng()).means

    assert place_means(1e-13) == pytest.approx(place_means(0), abs=1e-9)
    assert 0 < np.abs(place_means(1e-7) - place_means(0)).max() < 1e-5


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("skewed_mixture", {"overlap": 0.005}, "at least 0.01"),
        ("heavy_tailed_mixture", {"overlap": 0.0005}, "at least 0.001"),
        ("skewed_mixture", {"dimensions": 501}, "at most 500 dimensions; got 501"),
    ],
)
def test_what_cannot_be_calibrated_is_refused(name, options, message):
    with pytest.raises(StudyError, match=message):
        sample(name, **options)
