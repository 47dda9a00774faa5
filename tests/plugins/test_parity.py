"""Outside code is treated as the corresponding built-in component is."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.impute import IterativeImputer, KNNImputer, SimpleImputer
from support import build, rng, run, sample

import simstudy
from simstudy import Data, NotApplicable, Scale, Seed, StudyError
from simstudy.adapters.r.session import RError
from simstudy.study.catalog import Catalog
from simstudy.study.plugins import read_plugins
from simstudy.study.sections import SECTIONS

needs_r = pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
SCRIPT = """
library(mclust)
noisy <- function(x, k) {
  third <- apply(as.matrix(dist(x)), 1, function(v) sort(v)[4])
  Mclust(x, G = k, modelNames = "EII", initialization = list(noise = third > 3), verbose = FALSE)
}
reference_icl <- function(x, k) list(cluster = rep(1, nrow(x)), loglik = icl(noisy(x, k)), df = 0)
singular <- function(x, k) Mclust(x, G = k, modelNames = "VVV", verbose = FALSE)
bare <- function(x, k) unclass(noisy(x, k))[c("classification", "loglik", "df")]
broken <- function(x, k) if (k == 3) stop("a bug") else singular(x, k)
"""


@pytest.fixture(scope="module")
def fit_in_r(tmp_path_factory):
    path = tmp_path_factory.mktemp("r") / "mixtures.R"
    path.write_text(SCRIPT)
    catalog = Catalog(read_plugins([path]))
    return lambda use, x: catalog.build(SECTIONS["methods"], use, {}, "m").fit(Data(x), Seed("0"))


def draw_two_clusters(size):
    return rng().normal(size=(2 * size, 2)) + np.repeat([[0, 0], [8, 8]], size, axis=0)


@needs_r
@pytest.mark.slow
def test_icl_with_a_noise_component_is_mclusts(fit_in_r):
    x, ks = np.r_[draw_two_clusters(30), rng(1).uniform(-15, 25, (8, 2))], range(1, 5)
    fit, reference = fit_in_r("noisy", x), fit_in_r("reference_icl", x)
    choice = build("criteria", "icl").choose(fit, ks, rng())
    assert choice.values == pytest.approx([reference.at(k).likelihood.log_likelihood for k in ks])
    assert (choice.k, fit.at(2).coverage < 1, fit.at(2).means.shape) == (2, True, (2, 2))
    with pytest.raises(NotApplicable, match="needs memberships"):
        build("criteria", "icl").choose(fit_in_r("bare", x), ks, rng())


@needs_r
@pytest.mark.slow
@pytest.mark.parametrize(
    ("criterion", "values"), [("bic", {}), ("icl", {}), ("bootstrap_lrt", {"samples": 39})]
)
def test_a_k_at_which_mclust_returns_null_is_skipped(fit_in_r, criterion, values):
    x, ks = draw_two_clusters(15), range(1, 13)
    fit, chooser = fit_in_r("singular", x), build("criteria", criterion, **values)
    assert 12 in fit.failures(ks)
    assert chooser.choose(fit, ks, rng()).k == 2
    with pytest.raises(RError, match="a bug"):
        chooser.choose(fit_in_r("broken", x), range(1, 4), rng())


@pytest.fixture
def incomplete():
    values = sample(n=30).data.features.copy()
    values[[1, 5, 9], [0, 2, 2]] = np.nan
    return Data(values, scales=[Scale()] * 4)


@pytest.mark.parametrize("imputer", [SimpleImputer, KNNImputer, IterativeImputer])
def test_an_imputer_fills_missing_values_as_in_scikit_learn(incomplete, imputer):
    filled = build("perturbations", f"sklearn.impute.{imputer.__name__}").transform(
        incomplete, rng()
    )
    assert filled.features == pytest.approx(imputer().fit_transform(incomplete.values))
    assert filled.variables == incomplete.variables


def test_a_scaler_passes_missing_values_on(incomplete):
    step = build("perturbations", "sklearn.preprocessing.StandardScaler")
    values = incomplete.values
    expected = (values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0)
    assert step.transform(incomplete, rng()).values == pytest.approx(expected, nan_ok=True)


def test_what_a_transformer_cannot_take_is_not_applicable(incomplete):
    with pytest.raises(NotApplicable, match="missing values"):
        build("perturbations", "sklearn.decomposition.PCA").transform(incomplete, rng())
    categories = Data(np.array([[0.0], [np.nan], [1]]), scales=[Scale("nominal", ("a", "b"))])
    with pytest.raises(NotApplicable, match="categories"):
        build("perturbations", "sklearn.impute.SimpleImputer").transform(categories, rng())


@needs_r
@pytest.mark.slow
def test_a_python_file_and_an_r_script_may_share_a_name(small):
    Path("a.py").write_text(
        "def bands(features, k, rng):\n"
        "    return features[:, 0].argsort().argsort() * k // len(features)\n"
    )
    Path("a.R").write_text(
        "bands <- function(x, k) seq_len(nrow(x)) %% k + 1\n"
        "only_r <- function(x, k) ((rank(x[, 1]) - 1) * k) %/% nrow(x) + 1\n"
    )
    methods = {"python": {"use": "a.bands"}, "r": {"use": "a.R.bands"}, "only_r": None}
    study, plugins = small | {"methods": methods, "criteria": []}, ["a.py", "a.R"]
    results = run(study, Path("out"), plugins=plugins)
    scores = {name: rows.value.tolist() for name, rows in results.scores.groupby("method")}
    assert scores["python"] == scores["only_r"] != scores["r"]
    assert simstudy.reproduce("out", jobs=1, plugins=[f"out/plugins/{name}" for name in plugins])
    with pytest.raises(StudyError, match=r"could be a\.R\.bands or a\.bands"):
        run(study | {"methods": ["bands"]}, Path("other"), plugins=plugins)
