"""R plug-ins, against a real R."""

import json
import shutil
import signal
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
from processes import descendants, is_gone, started, wait_until
from sklearn.metrics import adjusted_rand_score
from support import SIMSTUDY, assert_same_frames, canonical, choose, fit, rng, run, sample

import simstudy
from simstudy import Data, Seed, StudyError
from simstudy.core.errors import RunError
from simstudy.study.catalog import Catalog
from simstudy.study.load import load_study
from simstudy.study.plugins import read_plugins
from simstudy.study.sections import SECTIONS

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")]

SCRIPT = r"""
rm(list = ls())
library(mclust)
t <- c <- NULL
tree <- function(d, method = "average") hclust(d, method)
cut.tree <- function(d, k) cluster::agnes(d)
k_means_r <- function(x, k, iter.max = 10, nstart = 20) kmeans(x, k, iter.max, nstart)
medoids <- function(d, k) cluster::pam(d, k)
normal <- function(x, k) Mclust(x, k, "EEE", verbose = FALSE)
normal_own <- function(x) Mclust(x, 1:5, verbose = FALSE)
noisy <- function(x, k) { cat("chatter\n"); base::c(0, NA, rep_len(seq_len(k), nrow(x) - 2)) }
named <- function(x) list(cluster = factor(ifelse(x[, 1] > 0, "b", "a")), variables = 1)
blobs <- function(n = 30, d = 2) {
  labels <- rep_len(1:3, n)
  list(x = matrix(rnorm(n * d), n) + 9 * labels, labels = labels)
}
width <- function(d, labels) mean(cluster::silhouette(labels, d)[, "sil_width"])
agreement <- function(labels, truth) adjustedRandIndex(labels, truth)
same <- function(x) x
city <- function(x) dist(x, "manhattan")
given <- function(x, value) { dput(value, "value.txt", control = "digits17"); x }
"""


def script(text, name="mine.R"):
    Path(name).parent.mkdir(exist_ok=True, parents=True)
    Path(name).write_text(text, encoding="utf-8")
    return [name]


@pytest.fixture(scope="module")
def of_r(tmp_path_factory):
    catalog = Catalog(read_plugins(script(SCRIPT, tmp_path_factory.mktemp("r") / "mine.R")))
    return lambda section, use, **values: catalog.build(SECTIONS[section], use, values, section)


@pytest.fixture
def data():
    return sample("normal_mixture", n=60, dimensions=3, separation=0.3).data


def test_numbers_cross_exactly_both_ways(of_r):
    x = np.r_[rng().normal(size=(5, 3)), [[5e-324, 1.7e308, -0.0]]]
    back = of_r("perturbations", "same").transformed(
        Data(x, variables=["größe", "a b", "c"]), rng()
    )
    assert (back.features.tobytes(), back.variables) == (x.tobytes(), ("größe", "a b", "c"))
    distances = of_r("perturbations", "city").transformed(Data(x[:5]), rng()).distances
    assert distances == pytest.approx(np.abs(x[:5, None] - x[:5]).sum(axis=2))


@pytest.mark.parametrize(
    ("value", "in_r"),
    [
        (0.1, "0.10000000000000001"),
        ([1, 2.5], "c(1, 2.5)"),
        (True, "TRUE"),
        (None, "NULL"),
        ('"); quit("no', r'"\"); quit(\"no"'),
        (["a", 1], 'list("a", 1)'),
    ],
)
def test_parameters_arrive_as_values_and_never_as_code(of_r, data, value, in_r):
    from simstudy.adapters.r import session

    step = of_r("perturbations", "given", value=value)
    session.session_of(step.target.script).process.stop()  # It starts anew in this test's folder.
    step.transformed(data, rng())
    assert Path("value.txt").read_text().strip() == in_r


def test_each_kind_of_result_means_what_ours_does(of_r, data):
    def fitted(name, **values):
        return of_r("methods", name, **values).fit(data, Seed("0"))

    average = fit("average", data)
    assert np.array_equal(fitted("tree").cuts(range(1, 9)).labels, average.cuts(range(1, 9)).labels)
    assert fitted("tree").tree.heights == pytest.approx(average.tree.heights)
    assert canonical(fitted("cut.tree").at(4).labels) == canonical(average.at(4).labels)
    theirs = fitted("k_means_r", iter_max=50).at(3).details["within_ss"]
    assert theirs == pytest.approx(fit("k_means", data).at(3).details["within_ss"])
    assert set(fitted("medoids").at(3).medoids) == set(fit("k_medoids", data).at(3).medoids)
    theirs, ours = fitted("normal").at(3), fit("mixture_em", data, covariance="EEE").at(3)
    assert theirs.likelihood.bic(60) == pytest.approx(ours.likelihood.bic(60), abs=0.05)
    assert theirs.model.measure(data.features)[1] == pytest.approx(theirs.memberships, abs=0.01)
    assert choose("bic", fitted("normal"), range(1, 6)).k == fitted("normal_own").own.k == 3
    assert fitted("noisy").at(2).labels[:5].tolist() == [-1, -1, 0, 1, 0]
    assert (fitted("named").own.k, fitted("named").own.variables) == (2, ["x1"])


def test_generators_indices_and_scores(of_r, data):
    first, again, other = (of_r("data", "blobs", d=4).generate(rng(seed)) for seed in (1, 1, 2))
    assert first.data.fingerprint() == again.data.fingerprint() != other.data.fingerprint()
    assert (first.data.features.shape, first.true_k) == ((30, 4), 3)
    ward = fit("ward", first.data)
    theirs = of_r("criteria", "width").choose(ward, range(1, 6), rng())
    assert theirs.values == pytest.approx(choose("silhouette", ward, range(1, 6)).values)
    (scored,) = of_r("scores", "agreement").score(first, ward, [2], rng())
    assert scored.values == [pytest.approx(adjusted_rand_score(first.labels, ward.at(2).labels))]


def test_a_study_is_the_same_for_any_jobs_and_reproduces_from_its_folder_alone(small):
    script("spread <- function(x) scale(x)\nlater <- function() source('late.R')", "code/lib/a.R")
    script("SIZE <- 1", "code/late.R")
    plugins = script(
        "source('lib/a.R')\n"
        "mine <- function(x, k, nstart = 1) {\n"
        "  later(); kmeans(spread(x), k, nstart = nstart * SIZE) }\n"
        "medoids <- function(x, k) cluster::pam(x, k)",
        "code/mine.R",
    )
    small["methods"] = {"mine": {"vary": {"nstart": [1, 2]}}, "medoids": None}
    results = run(small, None, plugins=plugins, jobs=2)
    assert results.problems.empty
    assert {"R", "R-cluster"} <= results.manifest.libraries.keys()
    assert_same_frames(results, run(small, Path("serial"), plugins=plugins))
    script("SIZE <- 2", "code/late.R")
    with pytest.raises(StudyError, match=r"late\.R.* has changed"):
        run(small, results.folder, plugins=plugins)
    shutil.rmtree("code")
    assert simstudy.reproduce(results.folder, jobs=1, plugins=[results.folder / "plugins/mine.R"])
    manifest = results.folder / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"R-cluster": "', '"R-cluster": "0.'))
    with pytest.raises(StudyError, match="R-cluster was 0"):
        run(small, results.folder, plugins=[results.folder / "plugins/mine.R"])


def r_processes():
    found = descendants(psutil.Process())
    return [p for p in found if not is_gone(p) and any("worker.R" in word for word in p.cmdline())]


def test_errors_warnings_crashes_and_timeouts_are_rows_and_time_is_rs(small):
    plugins = script(
        """
        ok <- function(x, k) rep_len(seq_len(k), nrow(x))
        fails <- function(x, k) stop("no luck")
        declines <- function(x, k) if (nrow(x) > 30) not_applicable("needs few") else ok(x, k)
        warns <- function(x, k) { warning("shaky"); ok(x, k) }
        quits <- function(x) quit("no", 3)
        crashes <- function(x) tools::pskill(Sys.getpid(), 6L)
        hangs <- function(x) if (nrow(x) > 30) repeat {} else ok(x, 2)
        shapeless <- function(x, k) matrix(1, 2, 2)
        busy <- function(x) {
          until <- proc.time()[[1]] + 0.2
          while (proc.time()[[1]] < until) NULL
          ok(x, 2)
        }
        """
    )
    names = ["ok", "fails", "declines", "warns", "quits", "crashes", "hangs", "shapeless", "busy"]
    small |= {"replicates": 1, "data": {"milligan": {"n": 30}}, "methods": names, "criteria": []}
    results = run(small | {"timeout": 2}, Path("out"), plugins=plugins)
    problems = results.problems.groupby("method")["message"].first().to_dict()
    assert problems == {
        "fails": "R error in fails: no luck",
        "declines": "needs few",
        "quits": "R ended with status 3, twice",
        "crashes": "R ended with SIGABRT, twice",
        "hangs": "ran past the timeout of 2 s",
        "shapeless": "R error: expected labels, but got a matrix",
    }
    assert set(results.warnings["message"]) == {"R warning: shaky"}
    assert results.scores.query("method == 'ok'")["perturbation"].nunique() == 2
    assert sum(p.cpu_percent(0.3) > 50 for p in r_processes()) == 0
    results = run(small | {"replicates": 2, "methods": ["busy"]}, Path("timed"), plugins=plugins)
    assert results.timings["seconds"].min() > 0.19


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("numeric(2^45)", "cannot allocate vector"),
        ("tools::pskill(Sys.getpid(), tools::SIGKILL)", "killed twice"),
        ("notInstalledAnywhere::fit(x)", "no package called"),
        ("{ require(notInstalledAnywhere); fit(x) }", "Install the R package notInstalled"),
        ("if (!requireNamespace('notInstalled')) stop('no')", "Install the R package notInstalled"),
    ],
)
def test_what_the_machine_lacks_is_no_result(small, body, message):
    plugins = script(f"mine <- function(x, k) {body}")
    small |= {"replicates": 1, "data": ["uniform"], "perturbations": ["none"], "methods": ["mine"]}
    with pytest.raises(RunError, match=message):
        run(small, Path("out"), plugins=plugins)


# As R's own parallel workers do, the job leaves the family of the process that starts it.
HANGS_WITH_A_JOB = r"""
mine <- function(x, k) {
  job <- system("sleep 600 >/dev/null 2>&1 & echo $!", intern = TRUE)
  writeLines(tempdir(), paste0(job, ".part"))
  file.rename(paste0(job, ".part"), paste0(job, ".job"))
  repeat {}
}
"""


def is_cleared_away(job):
    with suppress(psutil.NoSuchProcess):
        if not is_gone(psutil.Process(int(job.stem))):
            return False
    return not Path(job.read_text().strip()).parent.exists()


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_no_r_outlives_a_run(small, how, jobs):
    script(HANGS_WITH_A_JOB)
    Path("s.yaml").write_text(json.dumps(small | {"methods": ["mine"]}))
    words = [*SIMSTUDY, "run", "s.yaml", "--plugin", "mine.R", "--jobs", jobs, "--no-mlflow"]
    with started(words) as process:
        wait_until(lambda: list(Path().glob("*.job")), process)
        family = descendants(process)
        assert any("worker.R" in " ".join(member.cmdline()) for member in family)
        process.send_signal(how)
        wait_until(lambda: all(map(is_gone, family)), seconds=30)
        wait_until(lambda: all(map(is_cleared_away, Path().glob("*.job"))), seconds=30)


def test_a_timeout_clears_away_what_r_started(small):
    small |= {"replicates": 1, "data": ["uniform"], "perturbations": ["none"], "methods": ["mine"]}
    run(small | {"timeout": 2, "criteria": []}, Path("out"), plugins=script(HANGS_WITH_A_JOB))
    jobs = list(Path().glob("*.job"))
    assert jobs
    wait_until(lambda: all(map(is_cleared_away, jobs)), seconds=30)


@pytest.mark.parametrize(
    ("text", "entry", "message"),
    [
        ("mine <- function(x, k) {", "mine", "mine.R:2:0: unexpected end"),
        ("source('absent.R')", "mine", "absent.R does not exist"),
        ("mine <- function(data, k) 1", "mine", "a function there takes x or d"),
        ("mine <- function(x, k, size) 1", "mine", "'size' is required"),
        ("mine <- function(x, k, size = 1) 1", {"mine": {"sise": 2}}, "Did you mean 'size'"),
        ("mine <- function(x, k) 1", {"mine": {"k": 2}}, "supplies 'k' itself"),
        ("ward <- function(x, k) 1", "ward", "could be mine.ward or ward"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(text, entry, message):
    with pytest.raises(StudyError, match=message):
        load_study({"data": ["uniform"], "methods": entry}, plugins=script(text))


def test_overrides_and_tuning_reach_arguments_with_dots():
    plugins = script("my.fit <- function(x, k, iter.max) 1")
    tuned = {"use": "tuned", "method": "my.fit", "over": {"iter.max": [1, 2]}, "by": "bic"}
    study = {"data": ["uniform"], "methods": {"my.fit": {"iter.max": 3}, "t": tuned}}
    for override, names in (
        ("5", ["my.fit"]),
        ("5,6", ["my.fit (iter.max=5)", "my.fit (iter.max=6)"]),
    ):
        *variants, _ = load_study(study, [f"methods.my.fit.iter.max={override}"], plugins).variants[
            "methods"
        ]
        assert [variant.name for variant in variants] == names
        assert variants[0].component.changed == {"iter.max": 5}


def test_source_follows_the_scripts_own_working_folder():
    script("wrong <- function(x) 1", "h.R")
    script("right <- function(x) 1", "project/h.R")
    assert set(read_plugins(script("setwd('project'); source('h.R')")).offered) == {"mine.right"}


def test_without_r_one_message_says_how_to_get_it(cli, monkeypatch):
    monkeypatch.setenv("PATH", "")
    status, _, errors = cli("run", "quickstart", "--plugin", *script(""))
    assert (status, errors.count("\n"), "r-project.org" in errors) == (1, 1, True)


def test_check_names_what_r_functions_break():
    plugins = script(
        """
        ranks <- function(values) rank(values, ties.method = "first")
        good <- function(x, k) ceiling(ranks(x[, 1]) * k / nrow(x))
        seeded <- function(x, k) { set.seed(1); sample(good(x, k)) }
        calls <- 0
        remembers <- function(x, k) { calls <<- calls + 1; (good(x, k) + calls) %% k + 1 }
        fragile <- function(x, k) kmeans(x, k)
        from_zero <- function(x, K = 2) good(x, K) - 1
        halves <- function() list(x = matrix(rnorm(80), 40), labels = rep(0:1, 20))
        doubled <- function(x) 2 * x
        balance <- function(x, labels) min(table(labels))
        """
    )
    with warnings.catch_warnings(action="error"):
        found = {v.name: (v.role, *v.broken) for v in simstudy.check(*plugins).verdicts}
    assert found == {
        "ranks": ("helper",),
        "good": ("method",),
        "seeded": ("method", "uses only its own random stream"),
        "remembers": ("method", "repeatable"),
        "fragile": ("method", "copes with degenerate data"),
        "from_zero": ("method", "valid results"),
        "halves": ("data", "valid results"),
        "doubled": ("perturbation",),
        "balance": ("criterion",),
    }
