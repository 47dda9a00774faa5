"""Whole studies with `solve` and `explore`."""

import html
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtri
from support import PLUGIN, assert_same_frames, run

import simstudy
from simstudy.api.planning import plan
from simstudy.api.running import compute
from simstudy.core.errors import RunError, StudyError
from simstudy.inference import schedules
from simstudy.runner.progress import Progress
from simstudy.study.load import load_study
from simstudy.tracking.store import Store

OUT = Path("out")
DISTANCE, FRACTION = "data.normal_mixture.distance", "perturbations.outliers.fraction"
SOLVE = {
    "name": "solved",
    "replicates": 160,
    "k": {"min": 2, "max": 2},
    "data": {"normal_mixture": {"n": 60, "clusters": 2}},
    "methods": ["k_means", "ward"],
    "scores": ["matched_accuracy"],
    "solve": {"for": DISTANCE, "between": [1, 6], "target": {"matched_accuracy": 0.9}},
}
EXPLORE = {
    "name": "explored",
    "replicates": 24,
    "k": {"min": 3, "max": 3},
    "data": {"normal_mixture": {"n": 30}},
    "perturbations": ["none", "outliers"],
    "methods": ["single", "ward"],
    "explore": {DISTANCE: [3, 9], FRACTION: [0, 0.4], "data.normal_mixture.dimensions": [2, 6]},
}


def assert_same(first, second):
    assert_same_frames(first, second)
    assert first.summaries.frames.keys() == second.summaries.frames.keys()
    for name in first.summaries.frames:
        pd.testing.assert_frame_equal(first.summary(name), second.summary(name))


def test_a_replicate_is_that_of_a_plain_study_at_its_point():
    explored = run(EXPLORE | {"replicates": 4}, OUT)
    own = explored.scores.query("replicate == 3")
    point = own.query("perturbation == 'outliers'").iloc[0]
    assert own.query("perturbation == 'none'")["fraction"].isna().all()
    fixed = [f"data.normal_mixture.{name}={point[name]}" for name in ("distance", "dimensions")]
    fixed += [f"{FRACTION}={point['fraction']}", "~explore", "replicates=4"]
    plain = run(EXPLORE, Path("plain"), fixed).scores.query("replicate == 3")
    assert plain["value"].tolist() == own["value"].tolist()


def test_each_condition_has_its_own_budget_and_no_pooled_mean(cli):
    study = SOLVE | {"replicates": 118, "methods": ["ward"]}
    study["data"] = {"normal_mixture": {"clusters": 2, "vary": {"distance": [0.1, 3.5]}}}
    study["solve"] = SOLVE["solve"] | {"for": "data.normal_mixture.n", "between": [40, 60]}
    study["solve"]["target"] = {"matched_accuracy": 0.95}
    results = run(study, OUT)
    solutions = results.summary()
    assert solutions["n"].tolist() == [94, 118]
    assert solutions["status"][0] == "never_reached"
    assert results.data_sets.groupby("distance").size().tolist() == [94, 118]
    assert results.manifest.finished_share == 1
    assert "up to 118 replicates = 212 data sets" in repr(results)
    assert {path.stem for path in OUT.glob("summary/*.csv")} == {"solutions", "solution_curves"}
    with pytest.raises(StudyError, match="describes the search"):
        _ = results.leaderboard
    for words in (
        ("table", OUT, "--rows", "method"),
        ("plot", OUT, "--x", "distance", "--out", "a.png"),
        ("compare", OUT, OUT),
    ):
        status, _, said = cli(*words)
        assert (status, "by their results" in said) == (2, True)
    said = cli("replay", OUT, "--data", "normal_mixture (distance=0.1)", "--replicate", 94)[2]
    assert "from 0 to 93" in said


@pytest.mark.slow
def test_the_distance_for_an_accuracy_is_the_theoretical_one(cli):
    def two_normals(rng, distance=1.0):
        labels = np.arange(200) % 2
        return rng.normal(size=(200, 2)) + np.outer(labels - 0.5, [distance, 0]), labels

    def by_sign(features, k, rng):
        return (features[:, 0] > 0).astype(int)

    study = SOLVE | {"replicates": 400, "data": {"two": {"use": two_normals}}}
    study["methods"] = {"<b>sign</b>": {"use": by_sign}}
    study["solve"] = SOLVE["solve"] | {"for": "data.two.distance"}
    results = simstudy.run(study, jobs=1)
    (row,) = results.summary("solutions").to_dict("records")
    assert (row["status"], row["met"], row["n"]) == ("found", "above", 400)
    # A plug-in's parameter may act in steps, so no curve is fitted.
    assert row["interval"] == "bracket"
    assert row["lower"] < 2 * ndtri(0.9) < row["upper"] < row["lower"] + 0.4
    page = (results.folder / "report.html").read_text("utf-8")
    assert (
        "&lt;b&gt;sign&lt;/b&gt; has a mean matched_accuracy of at least 0.9 with distance" in page
    )
    assert "<b>sign" not in page
    assert (results.folder / "paper/solutions.pdf").exists()
    with Store.in_folder(Path("results")).client() as client:
        runs = client.search_runs([client.get_experiment_by_name("solved").experiment_id])
    (logged,) = (each.data for each in runs if each.data.tags["kind"] == "method")
    assert logged.tags["status"] == "found"
    assert logged.metrics == pytest.approx(
        {"solution": row["value"], "solution_lower": row["lower"], "solution_upper": row["upper"]}
    )


@pytest.mark.slow
@pytest.mark.parametrize("study", [SOLVE, EXPLORE], ids=["solve", "explore"])
def test_workers_order_and_extension_change_nothing(study):
    whole = run(study, OUT)
    assert_same(whole, run(study, Path("two"), jobs=2))
    assert_same_frames(whole, run(study | {"methods": study["methods"][::-1]}, Path("reversed")))
    for share in (0.3, 0.8, 1):
        grown = run(study | {"replicates": int(share * study["replicates"])}, Path("grown"))
    assert_same(whole, grown)
    assert simstudy.reproduce("grown", jobs=1)
    planned = plan(study, jobs=1)
    assert planned.manifest.replicates == study["replicates"]
    assert planned.standard_errors.empty == ("solve" in study)


@pytest.mark.slow
@pytest.mark.parametrize("when", ["computing", "deciding"])
def test_a_search_that_is_stopped_is_partial_and_resumes(when, monkeypatch):
    class Impatient(Progress):
        done = 0

        def advance(self, data_sets):
            self.done += data_sets
            if when == "computing" and self.done > 100:
                raise KeyboardInterrupt

    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        if when == "deciding":
            patch.setattr(schedules, "next_values", stop)
        compute(load_study(SOLVE), OUT, 1, Impatient(), report=False)
    with pytest.warns(UserWarning, match="partial"):
        partial = simstudy.load(OUT)
    assert 94 <= partial.summary()["n"][0] < 160
    assert any("partial" in sentence for sentence in partial.findings)
    with pytest.raises(RunError, match="unfinished"):
        simstudy.reproduce(OUT)
    assert_same(run(SOLVE, OUT), run(SOLVE, Path("undisturbed")))


@pytest.mark.slow
def test_another_search_is_another_study():
    study = SOLVE | {"replicates": 20}
    run(study, OUT)
    for override, reason in (
        ("+methods=[average]", "searches for all at once"),
        ("solve.between=[1,7]", "from 1 to 6, is solving"),
        ("solve.target.matched_accuracy=0.8", "= 0.9 for"),
        ("~solve", "is a plain grid"),
    ):
        with pytest.raises(StudyError, match=reason):
            run(study, OUT, [override])


@pytest.mark.slow
def test_an_exploration_grows_and_is_reused_like_any_study():
    whole = run(EXPLORE, OUT)
    run(EXPLORE | {"methods": ["ward"], "perturbations": ["outliers"], "replicates": 9}, None)
    assert_same(whole, run(EXPLORE, None))
    heard = []

    class Listening(Progress):
        note = staticmethod(heard.append)

    edited = EXPLORE | {"methods": ["average", "ward"], "replicates": 30}
    reused = compute(load_study(edited), None, 1, Listening(), report=False)
    assert "Reusing 24 replicates" in heard[0]
    assert_same(reused, run(edited, Path("fresh")))
    assert simstudy.compare(whole, reused).results["identical"].all()
    other = run(EXPLORE, None, [f"explore.{DISTANCE}=[3,10]"])
    assert other.scores["distance"].max() > 9
    with pytest.raises(StudyError, match="over different data"):
        simstudy.compare(whole, other)


@pytest.mark.slow
def test_a_failure_counts_against_a_curve_and_a_refusal_does_not():
    study = SOLVE | {"replicates": 300, "solve": SOLVE["solve"] | {"between": [5, 9]}}
    study["methods"] = {
        "ward": None,
        "fails": {"use": "picky"},
        "refuses": {"use": "picky", "politely": True},
        "broken": {"use": "slices", "fail_at": 2},
    }
    study["solve"]["target"] = {"matched_accuracy": 0.7}
    results = run(study, OUT, plugins=[PLUGIN])
    rows = results.summary().set_index("method")
    assert rows["status"][["ward", "broken"]].tolist() == ["met_throughout", "no_results"]
    assert rows["n"]["fails"] == rows["n"]["refuses"] + rows["not_applicable"]["refuses"]
    totals = results.summary("solution_curves").eval("total = mean * n").groupby("method")["total"]
    scored = results.scores.groupby("method")["value"].sum()
    assert totals.sum().to_dict() == pytest.approx(scored.to_dict())
    assert any("a failure counts as 0" in sentence for sentence in results.findings)


@pytest.mark.slow
def test_a_tests_power_is_solved_over_a_perturbation():
    study = {
        "replicates": 300,
        "k": {"max": 2},
        "data": {"normal_mixture": {"n": 400, "clusters": 2, "dimensions": 1, "distance": 4}},
        "perturbations": ["subsample"],
        "tests": ["dip"],
        "solve": {
            "for": "perturbations.subsample.fraction",
            "between": [0.05, 1],
            "target": {"rejection_rate": 0.8},
        },
    }
    results = run(study, OUT, report=True)
    (row,) = results.summary().to_dict("records")
    assert (row["test"], row["status"]) == ("dip", "found")
    rates = results.tests.eval("p_value <= 0.05").groupby(results.tests["fraction"]).mean()
    assert results.summary("solution_curves")["mean"].tolist() == pytest.approx(rates.tolist())
    fixed = [f"perturbations.subsample.fraction={row['value']}", "~solve", "seed=1"]
    power = run(study, Path("plain"), fixed).summary("rejections").query("alpha == 0.05")
    assert power["mean"].item() == pytest.approx(0.8, abs=0.1)


@pytest.mark.slow
def test_the_report_of_an_exploration_can_be_checked_and_replayed(cli):
    results = run(EXPLORE | {"replicates": 300}, OUT, report=True)
    scores = results.scores.query("k == true_k")
    fresh = scores.query("replicate % 2 == 1")
    for row in results.summary("regions").itertuples():
        own = fresh[fresh["method"] == row.method]
        own = own if row.region == "everywhere" else own.query(row.region)
        assert (row.mean, row.n) == pytest.approx((own["value"].mean(), len(own)))
    assert any("outliers" in each and "ward leads single" in each for each in results.findings)
    assert "Averaged evenly over dimensions from 2 to 6" in cli("table", OUT, "leaderboard")[1]
    assert "has no levels" in cli("table", OUT, "--rows", "distance")[2]
    drawn = {path.stem for path in OUT.glob("paper/*.pdf")}
    assert {"effect_curves", "winner_map", "failure_1"} <= drawn
    page = (OUT / "report.html").read_text("utf-8")
    command = html.unescape(re.search(r"simstudy (replay [^<]*single)", page)[1])
    status, said, _ = cli(*shlex.split(command))
    own, best = results.summaries.contrasts[0].scores
    assert (status, f"adjusted_rand is {own:.4f}" in said) == (0, True)
    wide = scores.pivot(index=["replicate", "perturbation"], columns="method", values="value")
    assert best - own == pytest.approx((wide["ward"] - wide["single"]).max())


@pytest.mark.slow
def test_a_range_of_the_true_k_is_not_taken_for_its_largest():
    study = EXPLORE | {"k": {"max": 5}, "explore": {"data.normal_mixture.clusters": [2, 5]}}
    results = run(study | {"criteria": ["calinski_harabasz"]}, OUT, report=True)
    assert (results.data_sets["true_k"] == results.data_sets["clusters"]).all()
    assert "recovery_by_k" not in results.summaries.frames
    with pytest.raises(StudyError, match="varies within a condition"):
        results.summarize("true_k")
    with pytest.raises(StudyError, match="one cluster at an end"):
        run(study, Path("null"), ["explore.data.normal_mixture.clusters=[1,5]"])
