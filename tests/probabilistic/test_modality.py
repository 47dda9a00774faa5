"""The dip and the Gaussian kernel's critical bandwidth, as tests and as criteria."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog
from support import build, choose, fit, reference, reference_file, rng, run, sample

from simstudy.core.errors import NotApplicable, StudyError
from simstudy.core.values.data import Data
from simstudy.numerics.bandwidth import (
    EVERYWHERE,
    _smoothed_bootstrap,
    critical_bandwidth,
    hall_york_factor,
    hall_york_p_value,
)
from simstudy.numerics.dip import dip, dips
from simstudy.numerics.projection import project

UNIVARIATE = ["univariate_1", "univariate_2", "univariate_3", "stamps", "chondrite"]
TESTS = {
    "dip": ("dip", {}),
    "silverman": ("silverman", {}),
    "hall_york": ("silverman", {"calibration": "hall_york"}),
    "trimmed": ("silverman", {"calibration": "hall_york", "trim": 0.05}),
    "triangular": ("silverman", {"kernel": "triangular"}),
}


def values_of(name):
    return np.loadtxt(reference_file(f"{name}.csv"), skiprows=1)


def outcome(name, x, seed=0, **values):
    use, options = TESTS[name]
    data = Data(np.reshape(x, (len(x), -1)))
    return build("tests", use, **options, **values).run(data, rng([1, seed]))


def rejections(name, draw, count, **values):
    results = (outcome(name, draw(rng(s)), s, resamples=19, **values) for s in range(count))
    return np.mean([result.p_value <= 0.05 for result in results])


def assert_same_p_value(ours, resamples, theirs, their_resamples):
    error = np.sqrt(theirs * (1 - theirs) * (1 / resamples + 1 / their_resamples))
    assert ours == pytest.approx(theirs, abs=4 * error + 2 / resamples)


@pytest.mark.parametrize("name", UNIVARIATE)
def test_dip_agrees_with_r(name):
    stored, found = reference(name)["dip"], outcome("dip", values_of(name), ties="keep")
    assert found.statistic == pytest.approx(stored["statistic"], rel=1e-9)
    assert outcome("dip", values_of(name), resamples=1).statistic == found.statistic
    assert_same_p_value(found.p_value, 1999, stored["p_value_simulated"], stored["B"])


def dip_by_linear_programming(x):
    """Fit a distribution function that is convex up to one of the values and concave after it."""
    n, least = len(x), np.inf
    for mode in range(n):
        # The unknowns are its heights, two of them at the mode where it may jump, and the misfit.
        at = np.insert(x, mode, x[mode])
        lows = np.insert(np.arange(1, n + 1), mode, mode) / n
        highs = np.insert(np.arange(n), mode + 1, mode + 1) / n
        heights, misfit = np.eye(n + 2)[:-1], np.eye(n + 2)[-1]
        rises = np.diff(heights, axis=0)
        before = rises[:mode] / np.diff(at)[:mode, None]
        after = rises[mode + 1 :] / np.diff(at)[mode + 1 :, None]
        shape = np.vstack([-rises, -np.diff(before, axis=0), np.diff(after, axis=0)])
        rows = np.vstack([-heights - misfit, heights - misfit, shape])
        bounds = np.concatenate([-lows, highs, np.zeros(len(shape))])
        least = min(least, linprog(misfit, rows, bounds, bounds=(0, 1)).fun)
    return least


@pytest.mark.parametrize("seed", range(20))
def test_dip_is_the_distance_to_the_nearest_unimodal_distribution(seed):
    n = 4 + seed % 10
    x = np.sort(rng(seed).normal(size=n) + 4 * rng(seed + 1).integers(3, size=n))
    assert dip(x) == pytest.approx(dip_by_linear_programming(x), abs=1e-7)


def test_dips_of_uniform_samples_have_the_tabulated_quantiles():
    found = np.quantile(dips(np.sort(rng().random((20_000, 50)))), [0.5, 0.9, 0.95, 0.99])
    assert found == pytest.approx([0.04885, 0.06491, 0.07027, 0.08120], rel=0.015)


@pytest.mark.parametrize("modes", [1, 2, 3, 4])
@pytest.mark.parametrize("name", UNIVARIATE)
def test_silverman_agrees_with_r(name, modes):
    stored = reference(name)["silverman"]
    found = outcome("silverman", values_of(name), modes=modes, ties="keep")
    assert found.statistic == pytest.approx(stored["critical_bandwidth"][modes - 1], rel=1e-4)
    assert_same_p_value(found.p_value, 999, stored["p_value"][modes - 1], stored["B"])


def test_hall_york_factors():
    factors = hall_york_factor(np.array([0.01, 0.05, 0.1]))
    assert factors == pytest.approx([1.14883, 1.12942, 1.10987], abs=1e-5)
    assert (np.diff(hall_york_factor(np.linspace(0, 1, 2001))) < 0).all()


@pytest.mark.parametrize("seed", range(4))
def test_hall_york_p_value_is_the_least_level_at_which_their_rule_rejects(seed):
    x = rng(seed).normal(size=40) + 2.5 * (np.arange(40) % 2)
    critical = critical_bandwidth(x, 1)
    (resamples,) = _smoothed_bootstrap(x, critical, 99, rng())
    ratios = np.array([critical_bandwidth(each, 1) for each in resamples]) / critical
    levels = np.arange(1, 101) / 100
    p_values = (1 + (ratios[:, None] > hall_york_factor(levels)).sum(0)) / 100
    found = hall_york_p_value(x, critical, EVERYWHERE, 99, rng())
    assert found == pytest.approx(levels[p_values <= levels][0], abs=0.011)


def test_trimming_keeps_a_stray_object_from_being_a_mode():
    x = np.append(rng().normal(size=99), 12)
    assert outcome("hall_york", x, resamples=19).statistic > 2
    assert outcome("trimmed", x, resamples=19).statistic < 0.6


def test_dip_has_its_size_on_uniform_data():
    assert rejections("dip", lambda r: r.random(40), 1500) == pytest.approx(0.05, abs=0.017)


@pytest.mark.parametrize("name", TESTS)
def test_holds_its_level_on_normal_data_and_finds_two_modes(name):
    assert rejections(name, lambda r: r.normal(size=60), 100) <= 0.09
    assert rejections(name, lambda r: r.normal(size=60) + 8 * (np.arange(60) % 2), 20) >= 0.9


@pytest.mark.parametrize("projection", ["principal_component", "held_out"])
@pytest.mark.parametrize("name", ["dip", "silverman"])
def test_choosing_a_projection_among_many_variables_keeps_the_level(name, projection):
    def two(r):
        return r.normal(size=(80, 10)) + 3 * (np.arange(80) % 2)[:, None]

    assert rejections(name, lambda r: r.normal(size=(30, 60)), 100, projection=projection) <= 0.05
    assert rejections(name, two, 10, projection=projection) == 1


def test_projections_are_as_stated():
    x = sample().data.features
    axis = np.linalg.eigh(np.cov(x.T))[1][:, -1]
    line = project(x, "principal_component", "spread", rng()).given
    assert np.abs(line) == pytest.approx(np.abs((x - x.mean(0)) @ axis))
    assert outcome("dip", x, projection=2).statistic == pytest.approx(dip(x[:, 1]))
    with pytest.raises(NotApplicable, match="needs variable 9"):
        outcome("dip", x, projection=9)


ROUNDED = {
    "whole": lambda r: r.normal(size=100).round(),
    "tenths": lambda r: (r.normal(size=100) / 4).round(1) + 1e6,
    "counts": lambda r: r.poisson(2, 100),
    "table": lambda r: (r.normal(size=(100, 2)) * [1, 0.3]).round(),
}


@pytest.mark.parametrize("kind", ROUNDED)
@pytest.mark.parametrize("name", TESTS)
def test_ties_alone_are_not_modes(name, kind):
    assert rejections(name, ROUNDED[kind], 20) <= 0.1


@pytest.mark.parametrize("name", TESTS)
def test_rounding_hides_no_clear_modes(name):
    def two(r):
        return r.normal(size=100) + 8 * (np.arange(100) % 2)

    assert rejections(name, lambda r: two(r).round(), 40) >= rejections(name, two, 40) - 0.2 > 0.5


def test_ties_taken_as_exact_are_modes():
    assert rejections("dip", ROUNDED["whole"], 10, ties="keep") == 1


@pytest.mark.parametrize("name", TESTS)
@pytest.mark.parametrize("x", [[1.0], [1, 2], [1, 2, 4], [3] * 20, np.eye(5, 30)])
def test_data_without_evidence_are_not_rejected(name, x):
    found = outcome(name, x, resamples=99)
    assert 0 <= found.statistic < np.inf
    assert 0.05 < found.p_value <= 1


@pytest.mark.parametrize("name", TESTS)
@pytest.mark.parametrize(("factor", "offset"), [(1e12, 0), (1e-12, 0), (1, 1e8)])
def test_units_and_constant_columns_change_nothing(name, factor, offset):
    x = rng().normal(size=50) + 3 * (np.arange(50) % 2)
    plain = outcome(name, x, resamples=99)
    changed = outcome(name, np.c_[np.full(50, 0.1), x * factor + offset], resamples=99)
    unit = 1 if name == "dip" else factor
    assert changed.statistic / unit == pytest.approx(plain.statistic, rel=1e-5)
    assert changed.p_value == plain.p_value


@pytest.mark.parametrize(
    "values",
    [
        {"calibration": "hall_york", "modes": 2},
        {"calibration": "hall_york", "kernel": "triangular"},
        {"trim": 0.1},
        {"kernel": "triangular", "projection": 1},
    ],
)
def test_options_that_do_not_go_together_are_refused(values):
    with pytest.raises(StudyError):
        build("tests", "silverman", **values)


@pytest.mark.parametrize("clusters", [1, 2, 4])
@pytest.mark.parametrize("name", ["dip", "silverman"])
def test_criteria_count_modes(name, clusters):
    means = [[9 * j, 0] for j in range(clusters)]
    fitted = fit("ward", sample("normal_mixture", n=160, means=means).data)
    choice = choose(name, fitted, resamples=199)
    assert choice.k == clusters
    assert clusters == 1 or choice.values[clusters - 2] <= 0.05
    assert choice.values[clusters - 1] > 0.05


@pytest.mark.public_data
def test_stamps_have_seven_modes_though_two_are_not_rejected():
    choice = choose("silverman", fit("ward", values_of("stamps")[:, None]), ties="keep")
    assert choice.values[1] > 0.05
    assert choice.k == 7


def test_a_study_reports_size_and_power(tmp_path):
    study = {
        "name": "modes",
        "replicates": 30,
        "data": {
            "uniform": {"dimensions": 1},
            "two": {"use": "normal_mixture", "n": 50, "means": [[0], [5]]},
        },
        "tests": {"dip": {"resamples": 99}, "silverman": {"resamples": 99, "modes": 2}},
    }
    tests = run(study, tmp_path / "out", report=True).tests
    summary = pd.read_csv(tmp_path / "out/summary/rejections.csv")
    assert len(summary) == 12
    for row in summary.itertuples():
        p_values = tests.query("data == @row.data and test == @row.test")["p_value"]
        assert row.mean == pytest.approx((p_values <= row.alpha).mean())
        assert row.measures == ("power" if (row.data, row.test) == ("two", "dip") else "size")
    assert "Rejections at the 5% level" in (tmp_path / "out/report.html").read_text()
