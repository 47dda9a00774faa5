"""Neither the last digits of arithmetic nor one stray value may decide a result."""

import numpy as np
import pytest
from catalog import default, names
from support import build, choose, fit, rng

import simstudy
from simstudy.core.errors import NotApplicable, StudyError, Undefined
from simstudy.core.values.data import Data
from simstudy.core.values.sample import Sample

POINTS = np.array([[0.1, 0.7], [1.3, 0.2], [2.9, 3.1]])


@pytest.mark.parametrize("criterion", names("criteria"))
@pytest.mark.parametrize("method", ["ward", "k_means"])
@pytest.mark.parametrize("distinct", [1, 3])
def test_no_criterion_parts_identical_objects(criterion, method, distinct):
    # Sums that are equal on paper differ in their last digits.
    x = np.repeat(POINTS[:distinct], 10, axis=0) + (shift := rng().random((10 * distinct, 1)))
    fitted, rule = fit(method, x - shift), default("criteria", criterion)
    try:
        assert rule.choose_supported(fitted, range(1, 9), rng()).k <= distinct
    except Undefined, NotApplicable:
        assert criterion in (
            "scott_symons",
            "friedman",
            "rubin",
            "mojena",
            "step_size",
            "own_choice",
            "bootstrap_lrt",
        )


def ratings(*more):
    return np.r_[np.repeat([1.0, 2, 3, 4, 5], [10, 48, 84, 48, 10]), more][:, None]


def p_value(test, x, **values):
    return build("tests", test, **values).run(Data(x), rng()).p_value


@pytest.mark.parametrize("test", ["dip", "silverman"])
@pytest.mark.parametrize("strays", [[], [3.5], [3.01], [2.97] * 15, [2.5, 3.3]])
def test_off_scale_and_imputed_values_do_not_make_ratings_multimodal(test, strays):
    assert p_value(test, ratings(*strays)) > 0.2


@pytest.mark.parametrize("strays", [[3.5], [2.97] * 15])
def test_nor_do_they_make_clusters_in_an_analysis(strays):
    assert simstudy.analyze(rng().permutation(ratings(*strays))).k == 1


@pytest.mark.parametrize("test", ["dip", "silverman"])
def test_two_values_are_two_modes(test):
    assert p_value(test, np.repeat([0.0, 1], 50)[:, None]) < 0.01


@pytest.mark.parametrize("level", [0.5, 0.1, 1e9 / 3])
@pytest.mark.parametrize("metric", ["pearson", "spearman"])
def test_a_constant_row_has_no_correlation(level, metric):
    x = np.vstack([rng().normal(size=(12, 3)), np.full(3, level)])
    with pytest.raises(Undefined, match="object 13"):
        build("perturbations", "metric", name=metric).apply(Sample(Data(x)), rng())
    with pytest.raises(StudyError, match="all equal"):
        simstudy.analyze(x, metric="pearson", scaling="none", k=2)


def test_a_variable_that_is_constant_but_for_its_last_digits_is_not_blown_up():
    x = np.c_[rng().normal(size=30), 0.3 + (shift := rng(1).random(30)) - shift]
    assert np.ptp(x[:, 1]) > 0
    scaled = build("perturbations", "standardize").apply(Sample(Data(x)), rng()).data.features
    assert np.ptp(scaled[:, 1]) < 1e-12


@pytest.mark.parametrize("test", ["dip", "silverman"])
@pytest.mark.parametrize(
    ("levels", "counts"),
    [
        ([9, 10, 11, 19, 20, 21, 29, 30, 31], [3, 94, 3] * 3),
        ([0.9, 1, 2, 2.1, 3], [1, 99, 99, 1, 100]),
        (range(1, 8), [60, 3, 2, 60, 2, 3, 60]),
        (range(1, 6), [60, 3, 60, 3, 60]),
    ],
)
def test_the_tails_of_evenly_spaced_clusters_are_no_strays(test, levels, counts):
    assert p_value(test, np.repeat(np.array(levels, float), counts)[:, None]) < 0.1


@pytest.mark.parametrize("criterion", ["silhouette", "trace_covariance", "frey"])
@pytest.mark.parametrize("unit", [0.1, 0.3, 0.7, 1.0, 1.1, 7.7])
def test_among_equidistant_objects_the_tie_goes_to_the_smallest_k(criterion, unit):
    assert choose(criterion, fit("single", unit * np.eye(200)), range(2, 9)).k == 2


@pytest.mark.parametrize("unit", [0.1, 0.3, 0.7, 1.0, 1.1, 7.7])
def test_a_straight_line_has_no_sharpest_bend(unit):
    fitted = fit("single", unit * np.eye(200))
    assert choose("trace_w", fitted, range(2, 9), rule="sharpest_bend").k == 2


@pytest.mark.parametrize("unit", [0.1, 0.3, 0.7, 1.0, 1.1, 7.7])
@pytest.mark.parametrize(
    ("method", "x"), [("single", np.arange(40.0)[:, None]), ("ward", np.eye(30))]
)
def test_merges_at_one_height_have_no_step(unit, method, x):
    fitted = fit(method, unit * x)
    steps = choose("step_size", fitted, range(2, 9))
    assert (steps.k, steps.values.any()) == (2, False)
    with pytest.raises(Undefined, match="the same height"):
        choose("mojena", fitted, range(1, 9))
