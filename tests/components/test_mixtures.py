from typing import get_args

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats
from sklearn.mixture import GaussianMixture
from support import (
    TABLES,
    canonical,
    choose,
    fit,
    fit_of_labels,
    reference,
    reference_data,
    reference_file,
    rng,
    sample,
)

from simstudy.core.values.data import Data
from simstudy.numerics.em import Runs, Steps, Stop, fit_mixture, iterate
from simstudy.numerics.gaussian import MODELS, CovarianceModel, free_parameters

EVERY_MODEL = get_args(CovarianceModel)
MCLUST_MODELS = [model for model in EVERY_MODEL if model != "VVE_exact"]


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("model", MCLUST_MODELS)
def test_likelihoods_agree_with_mclust(model, table):
    stored, data = reference(table)["mclust"]["models"][model], reference_data(table)
    cuts = np.array(reference(table)["linkages"]["ward"]["cuts"]) - 1
    first_step = choose("bic", fit_of_labels(data, cuts), range(1, 5), covariance=model).values
    # Where the M-step is itself iterated, the first one depends on where that is stopped.
    slack = 1e-6 if model in MODELS else 2e-3 if model in ("EVE", "VVE") else 2e-5
    for k, df, first, final in zip(
        range(1, 5), stored["df"], stored["loglik_first_step"], stored["loglik"]
    ):
        assert free_parameters(model, k, data.dimensions) == df
        assert first_step[k - 1] == pytest.approx(2 * first - df * np.log(data.n), abs=slack)
        fitted = fit_mixture(
            Steps(data.columns), cuts[k - 1], model, False, Stop(1e-12 * data.n, 10**5)
        )
        assert fitted.log_likelihood == pytest.approx(final, abs=1e-6)


@pytest.mark.public_data
def test_exact_vve_reaches_the_maximum_that_mclust_misses():
    data = reference_data("faithful")
    z = data.columns.T

    def loss(theta):
        cos, sin = np.cos(theta[0]), np.sin(theta[0])
        turned = z @ [[cos, -sin], [sin, cos]]
        means, deviations = theta[2:6].reshape(2, 1, 2), np.exp(theta[6:]).reshape(2, 1, 2)
        first, second = stats.norm.pdf(turned, means, deviations).prod(2)
        return -np.log((first + np.exp(theta[1]) * second) / (1 + np.exp(theta[1]))).sum()

    maximum = -optimize.minimize(loss, [0, 0, -1, -16, 1, 9, 0, 2, 0, 2]).fun
    found = fit("mixture_em", data, covariance="VVE_exact", tolerance=1e-12).at(2).likelihood
    assert found.log_likelihood == pytest.approx(maximum, abs=1e-4)
    assert maximum > reference("faithful")["mclust"]["models"]["VVE"]["loglik"][1] + 0.07


def test_ward_can_start_em_and_bic_picks_the_model():
    stored, data = reference("synthetic_1")["mclust"]["models"], reference_data("synthetic_1")
    curve = choose("bic", fit("mixture_em", data, init="ward", tolerance=1e-12), range(1, 5)).values
    assert curve == pytest.approx(np.max([stored[m]["bic"] for m in MODELS], axis=0), abs=1e-4)


@pytest.mark.parametrize(
    ("model", "kind"), [("VII", "spherical"), ("VVI", "diag"), ("EEE", "tied"), ("VVV", "full")]
)
def test_memberships_and_criteria_agree_with_scikit_learn(model, kind):
    x = sample("normal_mixture", n=300, dimensions=3, separation=0.0).data.features
    theirs = GaussianMixture(
        3, covariance_type=kind, tol=1e-13, reg_covar=0, max_iter=5000, random_state=0
    ).fit(x)
    fitted = fit("mixture_em", x, covariance=model, tolerance=1e-13, starts=5)
    certainty = theirs.predict_proba(x).max(1)
    assert fitted.at(3).memberships.max(1) == pytest.approx(certainty, abs=1e-4)
    values = {name: choose(name, fitted, range(3, 4)).values[0] for name in ("bic", "aic", "icl")}
    icl = 2 * np.log(certainty).sum() - theirs.bic(x)
    assert values == pytest.approx(
        {"bic": -theirs.bic(x), "aic": theirs.aic(x), "icl": icl}, abs=1e-3
    )


@pytest.mark.parametrize("hard", [False, True])
@pytest.mark.parametrize("model", [model for model in EVERY_MODEL if model != "VVE"])
@settings(max_examples=10)
@given(seed=st.integers(0, 10**6))
def test_em_never_descends(model, hard, seed):
    data = Data(rng(seed).normal(size=(80, 2)))
    start = data.columns[0].argsort().argsort() * 3 // 80
    path = [
        fit_mixture(Steps(data.columns), start, model, hard, Stop(0.0, s)).objective
        for s in range(1, 7)
    ]
    assert not (np.diff(path) < -1e-9).any()
    assert np.isfinite(path[:2]).all()


@pytest.mark.parametrize("model", MODELS)
def test_the_compiled_loop_is_the_general_one(model):
    columns, start = sample("normal_mixture").data.columns, np.arange(100) % 3
    quick, general = (
        loop(Steps(columns), start, model, False, Stop(1e-4, 50)) for loop in (fit_mixture, iterate)
    )
    assert quick.memberships == pytest.approx(general.memberships, abs=1e-8)


@pytest.mark.parametrize("first", [1, 4, 500])
def test_runs_that_are_taken_further_end_where_unbroken_ones_do(first):
    steps, models = Steps(sample("normal_mixture").data.columns), [*MODELS, "VEI"]
    # The last has a component of three objects, which collapses under VVV.
    partitions = np.arange(100) % 3, np.arange(100) % 2, np.minimum(np.arange(100) // 3, 1)
    starts = [(labels, model) for labels in partitions for model in models]
    runs = Runs(steps, np.array(partitions), np.array([3, 2, 2]), tuple(models), False)
    runs.advance(np.arange(0, len(starts), 2), Stop(0.01, first))
    reached = runs.advance(np.arange(len(starts)), Stop(0.01, 1000))
    for run, (labels, model) in enumerate(starts):
        whole = fit_mixture(steps, labels, model, False, Stop(0.01, 1000))
        assert np.array_equal(runs.memberships(run), whole.memberships)
        assert np.array_equal(reached[run], whole.log_likelihood, equal_nan=True)


@pytest.mark.parametrize("seed", range(4))
def test_classification_em_ends_at_a_partition_that_its_own_estimates_reproduce(seed):
    x = sample("normal_mixture", seed=seed, n=150, separation=-0.1).data.features
    found = fit("classification_em", x, covariance="VVV").at(3)
    groups = [x[found.labels == c] for c in found.clusters]
    logs = np.array(
        [
            np.log(len(g) / 150)
            + stats.multivariate_normal.logpdf(x, g.mean(0), np.cov(g.T, ddof=0))
            for g in groups
        ]
    )
    assert np.array_equal(logs.argmax(0), found.labels)
    assert found.details["classification_log_likelihood"] == pytest.approx(logs.max(0).sum())
    assert found.likelihood.log_likelihood == pytest.approx(np.logaddexp.reduce(logs).sum())
    assert found.means == pytest.approx(np.array([g.mean(0) for g in groups]))


@pytest.mark.parametrize("method", ["mixture_em", "classification_em"])
@pytest.mark.parametrize("model", EVERY_MODEL)
def test_every_model_follows_the_units_and_survives_degenerate_data(model, method):
    def at_three(x):
        return fit(method, x, covariance=model).at(3)

    x = sample("normal_mixture", n=60, dimensions=3).data.features
    plain = at_three(x).likelihood.log_likelihood
    for factor, offset in (1e12, 0), (1e-12, 0), (1, 1e8):
        changed = at_three(x * factor + offset).likelihood.log_likelihood
        assert changed + x.size * np.log(factor) == pytest.approx(plain, abs=1e-4)
    duplicates = at_three(np.repeat(x[:3], 5, axis=0))
    assert np.isnan(duplicates.likelihood.log_likelihood)
    assert len(duplicates.clusters) == 3
    for singular in np.c_[x, x.sum(1)], rng().normal(size=(9, 30)):
        found = at_three(singular)
        assert np.isfinite(found.memberships).all()
        assert model.endswith("I") or np.isnan(found.likelihood.log_likelihood)


def with_a_repeated_point():
    return np.vstack([sample("normal_mixture", n=60, clusters=2).data.features, [[40, 40]] * 3])


@pytest.mark.parametrize(
    "method",
    [("mixture_em", {"covariance": "VVV", "starts": 1}), ("sklearn.mixture.GaussianMixture", {})],
)
def test_a_collapsed_component_gives_labels_but_no_likelihood(method):
    fitted = fit(method[0], with_a_repeated_point(), **method[1])
    assert len(fitted.at(3).clusters) == 3
    assert (3, "collapsed", 1.0) in fitted.details([3])
    choice = choose("bic", fitted, range(1, 4))
    assert np.isnan(choice.values[2])
    assert choice.k != 3


def test_a_collapsed_model_never_beats_a_sound_one():
    chosen = fit("mixture_em", with_a_repeated_point(), covariance=["VVV", "EII"]).at(3)
    assert chosen.likelihood.parameters == free_parameters("EII", 3, 2)


def test_reaching_the_step_limit_is_recorded():
    details = (
        fit("mixture_em", rng().normal(size=(100, 2)), iterations=2, tolerance=1e-12).at(3).details
    )
    assert details == {"converged": 0}


def test_the_default_reaches_mclusts_bic_on_parallel_clusters():
    table = pd.read_csv(reference_file("parallel_clusters.csv"))
    fitted = fit("mixture_em", table[["along", "across"]].to_numpy())
    choice = choose("bic", fitted)
    assert (choice.k, choice.values[1]) == (2, pytest.approx(-1145.7, abs=0.05))
    assert canonical(fitted.at(2).labels) == canonical(table["group"])


@pytest.mark.parametrize("n", [150, 6000])
@pytest.mark.parametrize("seed", range(4))
def test_the_default_finds_long_parallel_clusters_at_any_angle(n, seed):
    random, labels = rng(seed), np.arange(n) % 3
    x = np.c_[30 * random.normal(size=n), 10 * labels + random.normal(size=n)]
    fitted = fit("mixture_em", x @ stats.special_ortho_group.rvs(2, random_state=random))
    assert canonical(fitted.at(3).labels) == canonical(labels)


def test_the_default_goes_on_while_small_steps_add_up():
    data = sample("normal_mixture", n=2000, means=[[0], [2.2]], covariances=[1, 2]).data
    default, loose, exact = (
        fit("mixture_em", data, covariance="VII", tolerance=each).at(2).likelihood.log_likelihood
        for each in (None, 1e-4, 1e-13)
    )
    assert exact - default < 0.05 < 0.3 < exact - loose


@pytest.mark.parametrize("p", [3, 10, 26])
def test_a_component_of_as_many_objects_as_variables_always_collapses(p):
    """Rounding can leave its last variable a variance, if that has little part in the relation."""
    labels = np.repeat([0, 1], [p, 5 * p])
    for seed in range(300):
        columns = rng(seed).normal(size=(p, 6 * p))
        normal = np.append(rng(seed + 1).normal(size=p - 1), 10.0 ** -(2 + seed % 3))
        columns[:, :p] -= np.outer(normal, normal @ columns[:, :p]) / (normal @ normal)
        assert np.isnan(fit_mixture(Steps(columns), labels, "VVV", False, Stop(0.0, 1)).objective)


def test_variables_that_are_merely_close_do_not_collapse():
    x = rng().normal(size=(3, 200))
    x[2] = x[0] - 3 * x[1] + 1e-4 * x[2]
    fitted = fit_mixture(Steps(x), np.arange(200) % 2, "VVV", False, Stop(0.0, 1))
    assert np.isfinite(fitted.objective)
