"""The generators that imitate data, and the advice drawn from their study."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import rng, run, sample

import simstudy
from simstudy.analysis.advice.ranking import Comparison
from simstudy.study.load import load_study


@pytest.fixture(autouse=True, scope="module")
def no_study_report():
    """The study's own report is tested with the studies."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("simstudy.api.running.begin_report", lambda *_: lambda: None)
        yield


@pytest.fixture(scope="module")
def stripes(tmp_path_factory, no_study_report):
    """Two long parallel clusters, which a mixture tells apart and k-means cuts across."""
    along, side = rng().normal(size=80), np.arange(80) % 2
    across = 0.5 * side + rng(1).normal(0, 0.04, 80)
    frame = pd.DataFrame({"${a}": along + across, "b\n#": along - across})
    return simstudy.advise(
        frame,
        tmp_path_factory.mktemp("advice"),
        method="k_means",
        k=2,
        max_k=4,
        replicates=10,
        jobs=1,
    )


@pytest.mark.parametrize("smoothing", [None, 0, 100])
def test_resampled_clusters_keep_their_shares_means_and_covariances(smoothing):
    given = sample("bundled")
    drawn = sample("resampled_clusters", n=60_000, smoothing=smoothing)
    assert np.bincount(drawn.labels).tolist() == [20_000] * 3
    for cluster in range(3):
        old, new = (s.data.features[s.labels == cluster] for s in (given, drawn))
        assert new.mean(axis=0) == pytest.approx(old.mean(axis=0), abs=0.02)
        assert np.cov(new.T) == pytest.approx(np.cov(old.T, ddof=0), abs=0.012)
        assert (len(np.unique(new.round(9), axis=0)) <= 50) == (smoothing == 0)


def test_unclustered_data_keep_range_and_rank_correlation_but_not_the_gap():
    given, drawn = sample("bundled").data.features, sample("unclustered", n=5000)
    new = drawn.data.features
    assert drawn.true_k == 1
    assert (new >= given.min(axis=0)).all() and (new <= given.max(axis=0) + 1e-9).all()
    assert stats.spearmanr(new).statistic == pytest.approx(stats.spearmanr(given)[0], abs=0.13)
    in_gap = [np.mean((x[:, 2] > 2) & (x[:, 2] < 3)) for x in (given, new)]
    assert in_gap[0] == 0 and in_gap[1] > 0.08


def test_the_study_is_an_ordinary_one_at_the_datas_size(stripes):
    study = load_study(stripes.study)
    generators = {variant.label: variant.component for variant in study.variants["data"]}
    assert {"normal_mixture", "resampled_k_means", "one_normal", "one_peak"} < generators.keys()
    assert {g.generate(rng()).data.features.shape for g in generators.values()} == {(80, 2)}
    rows = pd.read_csv(stripes.folder / "rows.csv")[["x1", "x2"]]
    covariance = np.array(generators["one_normal"].covariances[0])
    assert covariance == pytest.approx(rows.cov(ddof=0).to_numpy())
    edited = run(stripes.study, Path("again"), ["replicates=1", "criteria=[bic]"])
    first = stripes.results.frame("scores", replicate=0)
    assert edited.scores["value"].tolist() == first["value"].tolist()


def test_the_figures_are_the_studys_own(stripes):
    clustered = stripes.ranking.generators
    recovery = stripes.results.summary("recovery").set_index(["data", "method"])["mean"]
    for source in clustered:
        assert stripes.methods[source].to_dict() == pytest.approx(recovery[source].to_dict())
    board = stripes.results.leaderboard.set_index("method").loc[stripes.methods.index]
    assert clustered == list(stripes.makers)
    assert stripes.methods["adjusted_rand"].tolist() == pytest.approx(board["mean"].tolist())
    assert stripes.methods["mcse"].tolist() == pytest.approx(board["mcse"].tolist())

    def pooled(name, sources):
        frame = stripes.results.summary(name).query("data in @sources")
        return frame.groupby(["method", "criterion"])["mean"].mean().to_dict()

    pairs, nulls = stripes.pairs, ["one_normal", "one_peak"]
    assert pairs["true_k"].to_dict() == pytest.approx(pooled("hit_rate", clustered))
    assert (1 - pairs["false_discoveries"]).to_dict() == pytest.approx(pooled("hit_rate", nulls))
    assert pairs["adjusted_rand"].to_dict() == pytest.approx(
        pooled("recovery_at_choice", clustered)
    )


def test_the_advice_is_the_best_pair_that_seldom_invents_clusters(stripes):
    guarded = stripes.pairs.query("false_discoveries <= 0.1")
    assert guarded["adjusted_rand"].idxmax() == (stripes.method, stripes.criterion)
    assert stripes.method == "mixture_em"
    assert stripes.pairs.xs("silhouette", level="criterion")["false_discoveries"].min() == 1


def test_a_generator_whose_clusters_no_method_recovers_is_left_out(small):
    data = {"real": {"use": "milligan"}, "none": {"use": "uniform"}}
    data["arbitrary"] = {"use": "uniform", "arbitrary_groups": 3}
    results = run(small | {"data": data, "perturbations": ["none"]}, Path("out"))
    ranking = Comparison(results, ["real", "arbitrary"], ["none"])
    assert ranking.unused == ["arbitrary"]
    assert ranking.methods.overall["adjusted_rand"].min() > 0.9


@pytest.mark.slow
def test_methods_that_cut_the_data_differently_each_win_on_their_own_generator():
    advice = simstudy.advise(
        sample("bundled").data.features, "a", method="k_means", max_k=3, jobs=1
    )
    by_generator = advice.methods[["normal_mixture", "resampled_k_means"]]
    assert by_generator.idxmax().tolist() == ["mixture_em", "k_means"]
    assert advice.depends_on_generator
    assert "The ranking depends on the generator" in advice.cautions[0]
    assert advice.cautions[0] in Path("a/report.html").read_text()


@pytest.mark.slow
def test_the_advice_and_its_runs_report_agree_on_what_is_distinct():
    x = sample("shapes", n=90).data.features
    advice = simstudy.advise(x, "a", k=2, replicates=3, jobs=1)
    assert not advice.ranking.unused
    board, ours = advice.results.leaderboard.set_index("method"), advice.methods
    assert ours["adjusted_rand"].to_dict() == pytest.approx(board["mean"].to_dict())
    assert ours["mcse"].to_dict() == pytest.approx(board["mcse"].to_dict())
    assert ours["tied_with_best"].to_dict() == board["tied_with_best"].to_dict()


def test_a_rule_that_cannot_be_simulated_is_kept_and_lends_its_standing_to_no_other(no_figures):
    rows = rng().normal(size=(30, 2)) + 9 * (np.arange(30) % 2)[:, None]
    advice = simstudy.advise(rows, metric="manhattan", max_k=3, replicates=3, jobs=1)
    assert (advice.method, advice.criterion) == ("k_medoids", "screened")
    assert "keep k_medoids with screened" in advice.findings[0]
    assert any("screened, is not among those compared" in each for each in advice.cautions)
    leaders = advice.ranking.candidates.overall
    assert advice.ranking.advised == leaders.index[0]


def test_the_command_says_when_clusters_are_imposed_and_prints_a_command_that_runs(cli, no_figures):
    frame = pd.DataFrame(rng().random((40, 3)), columns=["a", "b, c", "it's"])
    frame.to_csv("my data.csv", index=False)
    options = ["--exclude", '"b, c"', "--metric", "manhattan", "--max-k", 3]
    options += ["--criterion", "silhouette"]
    status, printed, _ = cli("advise", "my data.csv", *options, "--replicates", 3, "--jobs", 1)
    assert status == 0
    assert "These data show no clusters" in printed
    assert (
        load_study("results/my_data-advice/study.yaml").variants["criteria"][0].label
        == "silhouette"
    )
    status, printed, _ = cli(*shlex.split(printed.rpartition("Analyze:")[2])[1:])
    assert status == 0
    assert "clustered on a and it's" in printed and "manhattan" in printed
