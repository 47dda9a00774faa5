"""What a failure counts as, against pandas on the raw scores, and how tables show it."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import PLUGIN, run

import simstudy
from simstudy.core.errors import StudyError
from simstudy.report.tables import Tables
from simstudy.study.load import load_study

OUT = Path("out")
REPLICATES = 16
STUDY = {
    "name": "failing",
    "replicates": REPLICATES,
    "k": {"min": 1, "max": 3},
    "data": {"normal_mixture": {"n": 40, "means": [[0], [2]]}},
    "methods": ["picky", "ward", "single"],
    "scores": ["adjusted_rand", "variation_of_information"],
}
SCORES = """
from simstudy import Score, Scored

class SizeError(Score):
    "The size of the first cluster, minus 20."
    def score(self, sample, fit, ks, rng):
        yield Scored("at_k", [2], [(fit.at(2).labels == 0).sum() - 20])

class Penalized(SizeError):
    "The same, with a value for failures."
    failure_value = -7

class Invalid(SizeError):
    "The same, with an invalid value for failures."
    failure_value = "low"

def agreement(labels, truth):
    return float((labels == truth).mean())
"""


def read_values(results, score):
    """Return the score at the true k by replicate and method, with NaN for a failure."""
    scores = results.scores.query("k == true_k and score == @score")
    return scores.pivot(index="replicate", columns="method", values="value").reindex(
        range(REPLICATES)
    )


def get_row(results, score, method="picky"):
    return results.leaderboard.set_index(["score", "method"]).loc[score, method]


@pytest.fixture
def plugins():
    Path("own.py").write_text(SCORES)
    return [PLUGIN, Path("own.py")]


@pytest.mark.parametrize(
    ("setting", "score", "get_imputed", "tag"),
    [
        (None, "adjusted_rand", lambda values: 0, "as 0"),
        (None, "variation_of_information", lambda values: np.nan, "omitted"),
        ("omit", "adjusted_rand", lambda values: np.nan, "omitted"),
        ("worst", "adjusted_rand", lambda values: -0.5, "as -0.5"),
        ("worst", "variation_of_information", lambda values: values["picky"].max(), "as own worst"),
        ({"fallback": "ward"}, "adjusted_rand", lambda values: values["ward"], "as ward"),
        (
            {"fallback": "ward"},
            "variation_of_information",
            lambda values: values["ward"],
            "as ward",
        ),
    ],
)
def test_each_rule_gives_the_mean_of_the_imputed_values(setting, score, get_imputed, tag):
    results = run(STUDY | {"failures": setting}, OUT, plugins=[PLUGIN])
    values = read_values(results, score)
    failure_count = values["picky"].isna().sum()
    assert 2 < failure_count < REPLICATES - 2
    expected = values["picky"].fillna(get_imputed(values)).dropna()
    row = get_row(results, score)
    assert (row["n"], row["failed"]) == (len(expected), failure_count)
    assert row["mean"] == pytest.approx(expected.mean())
    is_omitted = tag == "omitted"
    # With omission, the standard error is that of a ratio, whose n / (n - 1) counts all replicates.
    squares = np.square(expected - expected.mean()).sum() * REPLICATES / (REPLICATES - 1)
    assert row["mcse"] == pytest.approx(np.sqrt(squares) / len(expected))
    assert pd.isna(row["rank"]) == is_omitted
    sliced = results.summarize("method", score).set_index("method").loc["picky"]
    assert sliced["mean"] == pytest.approx(expected.mean())
    for form in ("csv", "latex", "markdown"):
        assert f"{failure_count} failed, {tag}" in results.table(
            rows="method", value=score, format=form
        )


@pytest.mark.parametrize("setting", ["declared", "omit", "worst"])
@pytest.mark.parametrize("politely", [False, True])
def test_a_mean_does_not_depend_on_the_other_methods(setting, politely):
    picky = {"picky": {"politely": politely}}
    study = STUDY | {"failures": setting}
    alone = run(study | {"methods": picky}, Path("alone"), plugins=[PLUGIN])
    others = {"single": None, "ward": None, "broken": None}
    together = run(study | {"methods": picky | others}, OUT, plugins=[PLUGIN])
    for score in STUDY["scores"]:
        first, second = (
            get_row(r, score)[["mean", "mcse", "n", "failed"]] for r in (alone, together)
        )
        assert first["failed"] > 0
        assert first.tolist() == pytest.approx(second.tolist())


def test_a_mean_that_omits_failures_is_not_best_and_takes_no_star_from_others():
    study = STUDY | {"methods": ["picky", "single"], "failures": "omit"}
    results = run(study, OUT, plugins=[PLUGIN], report=True)
    picky, single = (get_row(results, "adjusted_rand", name) for name in ("picky", "single"))
    assert picky["mean"] > single["mean"] + 0.2
    assert (picky["tied_with_best"], single["tied_with_best"], single["rank"]) == (False, True, 1)
    for name in ("recovery", "recovery_by_cut", "leaderboard_by_perturbation"):
        assert not results.summary(name).query("method == 'picky'")["tied_with_best"].any()
    assert "picky has the best" not in " ".join(results.findings)


def test_plug_in_scores_declare_a_failure_value(plugins):
    scores = {
        "size_error": None,
        "penalized": None,
        "agreement": {"use": "own.agreement", "on_failure": 0.5},
    }
    results = run(STUDY | {"scores": scores}, OUT, plugins=plugins)
    for score, imputed in {"size_error": np.nan, "penalized": -7, "agreement": 0.5}.items():
        expected = read_values(results, score)["picky"].fillna(imputed).mean()
        assert get_row(results, score)["mean"] == pytest.approx(expected)
    with pytest.raises(
        StudyError, match="failure_value must be a finite number or None; got 'low'"
    ):
        run(STUDY | {"scores": ["invalid"]}, Path("invalid"), plugins=plugins)


@pytest.mark.parametrize("setting", ["declared", "omit"])
def test_every_table_with_a_failure_has_the_count_and_the_rule(setting):
    study = STUDY | {"criteria": ["silhouette", "calinski_harabasz"], "failures": setting}
    study["data"] = {"normal_mixture": {"means": [[0], [2]], "vary": {"n": [30, 32, 34, 36]}}}
    tables = Tables(run(study | {"replicates": 6}, OUT, plugins=[PLUGIN]).summaries).all()
    assert {"by_cut", "differences", "effects", "choice_errors", "worst_conditions"} <= set(tables)
    for name, table in tables.items():
        assert " failed, " in table.cells.to_csv() or "Failures of " in table.caption, name
        assert "failure counts as" in table.caption or "failure is omitted" in table.caption, name


def test_a_fallback_also_gives_the_criteria_their_choices():
    study = STUDY | {"criteria": ["calinski_harabasz"], "failures": {"fallback": "ward"}}
    results = run(study, OUT, plugins=[PLUGIN])
    ks = results.choices.pivot(index="replicate", columns="method", values="k")
    rates = results.summarize("method", "hit_rate").set_index("method")["mean"]
    assert rates["picky"] == pytest.approx((ks["picky"].fillna(ks["ward"]) == 2).mean())


def test_changing_the_rule_recomputes_nothing():
    run(STUDY, OUT, plugins=[PLUGIN])
    shards = {path: path.read_bytes() for path in OUT.glob("shards/*")}
    run(STUDY, OUT, ["failures.fallback=ward"], plugins=[PLUGIN])
    assert {path: path.read_bytes() for path in OUT.glob("shards/*")} == shards
    assert get_row(simstudy.load(OUT), "variation_of_information")["n"] == REPLICATES
    assert load_study(OUT / "study.yaml", (), [PLUGIN]).header.failures.fallback == "ward"


def test_a_manifest_without_the_keys_takes_the_built_in_declarations():
    expected = run(STUDY, OUT, plugins=[PLUGIN]).leaderboard
    content = json.loads((OUT / "manifest.json").read_text())
    del content["failures"]
    for record in (record for records in content["variants"].values() for record in records):
        del record["failure_value"]
    (OUT / "manifest.json").write_text(json.dumps(content))
    pd.testing.assert_frame_equal(simstudy.load(OUT).leaderboard, expected)


def test_a_comparison_omits_a_failure_from_both_studies():
    first = run(STUDY | {"methods": {"own": {"use": "picky"}}}, OUT, plugins=[PLUGIN])
    second = run(STUDY | {"methods": {"own": {"use": "ward"}}}, Path("second"))
    rows = simstudy.compare(first.folder, second.folder).results.set_index("measure")
    for score, imputed in {"adjusted_rand": 0, "variation_of_information": np.nan}.items():
        before, after = (read_values(results, score)["own"] for results in (first, second))
        assert rows.loc[score, "difference"] == pytest.approx(
            (after - before.fillna(imputed)).mean()
        )
        assert rows.loc[score, "first_failed"] == before.isna().sum()


def test_a_method_whose_failures_are_omitted_leads_in_no_region():
    study = STUDY | {"replicates": 120, "failures": "omit", "scores": ["adjusted_rand"]}
    study["explore"] = {"data.normal_mixture.n": [30, 60]}
    results = run(study, OUT, plugins=[PLUGIN], report=True)
    assert "picky" in set(results.summary("regions")["method"])
    for name in ("region_differences", "winner_map"):
        assert "picky" not in set(results.summary(name)["method"])
    assert "Failures of picky" in results.table("regions", format="markdown")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("drop", "expected declared, omit, worst or {fallback: METHOD}; got 'drop'"),
        (["omit"], "expected declared, omit, worst or"),
        ({"fallback": "wart"}, "expected an entry of `methods`; got 'wart'"),
        ({"fallback": "k_means"}, r"expected one variant, 'k_means \(starts=1\)' or"),
    ],
)
def test_an_invalid_setting_is_refused_before_any_work(setting, message):
    methods = {"ward": None, "k_means": {"vary": {"starts": [1, 2]}}}
    with pytest.raises(StudyError, match=message):
        load_study(STUDY | {"methods": methods, "failures": setting})


@pytest.mark.slow
def test_solve_follows_the_rule_and_does_not_reuse_a_search_under_another():
    study = STUDY | {"replicates": 60, "methods": ["picky"], "scores": ["variation_of_information"]}
    target = {"variation_of_information": 0.5}
    study["solve"] = {"for": "data.normal_mixture.n", "between": [20, 60], "target": target}
    for setting in ("declared", "worst"):
        results = run(study | {"failures": setting}, Path(setting), plugins=[PLUGIN])
        values = results.scores.query("k == true_k")["value"]
        failure_count = results.summary()["failed"].item()
        assert failure_count > 0
        imputed_total = failure_count * values.max() if setting == "worst" else 0
        total = results.summary("solution_curves").eval("mean * n").sum()
        assert total == pytest.approx(values.sum() + imputed_total)
    with pytest.raises(StudyError, match="`failures` has changed"):
        run(study, Path("worst"), plugins=[PLUGIN])
