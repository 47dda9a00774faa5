"""Failures and partial scores must never make a summary look better than it is."""

from pathlib import Path

import numpy as np
import pytest
from support import PLUGIN, run

OUT = Path("out")


def test_failures_count_even_when_every_entrant_shares_them(small):
    results = run(small | {"methods": ["picky"], "criteria": ["silhouette"]}, OUT, plugins=[PLUGIN])
    values = results.scores.query("k == true_k")["value"]
    assert 0 < len(values) < 12
    (row,) = results.leaderboard.itertuples()
    assert (row.n, row.failed) == (12, 12 - len(values))
    assert row.mean == pytest.approx(values.sum() / 12)
    hits = (results.choices["k"] == results.choices["true_k"]).sum()
    assert results.summary("criteria_leaderboard")["mean"].item() == pytest.approx(hits / 12)


def test_a_methods_failure_does_not_make_a_criterion_apply_to_it(small):
    study = small | {"methods": ["picky", "ward"], "criteria": ["mojena", "silhouette"]}
    board = run(study, OUT, plugins=[PLUGIN]).summary("criteria_leaderboard")
    assert board[["n", "failed"]].to_numpy().tolist() == [[12, 0], [12, 0]]


def test_a_data_set_that_could_not_be_made_is_no_methods_fault(small):
    results = run(small | {"perturbations": ["unreliable"]}, OUT, plugins=[PLUGIN])
    made = results.scores.query("k == true_k and method == 'ward'")["value"]
    assert 0 < len(made) < 6
    ranked = results.leaderboard.set_index("method").loc["ward"]
    assert (ranked["mean"], ranked["n"]) == (pytest.approx(made.mean()), len(made))
    assert (results.summary("recovery")["failed"] == 6 - len(made)).all()


def test_a_method_that_always_fails_does_not_tie_with_a_perfect_one():
    study = {
        "replicates": 3,
        "data": {"additive": {"n": 8, "noise": 0}},
        "methods": ["broken", "neighbor_joining"],
        "scores": ["robinson_foulds"],
    }
    board = run(study, OUT, plugins=[PLUGIN]).leaderboard
    expected = [["neighbor_joining", False, True], ["broken", True, False]]
    board = board.assign(unranked=board["rank"].isna())
    assert board[["method", "unranked", "tied_with_best"]].to_numpy().tolist() == expected


def test_a_score_at_the_true_k_does_not_depend_on_the_range():
    study = {
        "replicates": 2,
        "data": {"normal_mixture": {"n": 60, "clusters": 5}},
        "methods": ["high_density"],
        "scores": ["mean_error"],
    }
    narrow, wide = (run(study | {"k": {"max": k}}, Path(f"to_{k}")).leaderboard for k in (4, 8))
    assert narrow["mean"].item() == wide["mean"].item()


def test_a_score_that_exists_only_at_the_true_k_is_not_given_at_other_cuts(small):
    results = run(small | {"scores": ["adjusted_rand", "within_ss_ratio"]}, OUT)
    for name in ("recovery_at_choice", "criteria_by_recovery", "leaderboard_by_k"):
        assert not results.summary(name).query("score == 'within_ss_ratio'")["n"].any()
    by_cut = results.summary("recovery_by_cut").query("score == 'within_ss_ratio'")
    assert set(by_cut["cut"]) == {"true_k"}


def test_precision_bounds_the_rates_of_a_study_without_scores():
    study = {
        "replicates": 2000,
        "precision": 0.04,
        "data": {"normal_mixture": {"n": 50, "means": [[0], [4]]}},
        "tests": {"dip": {"resamples": 19}},
    }
    results = run(study, OUT)
    assert 30 < results.manifest.replicates < 2000
    assert np.all(results.summary("rejections")["mcse"] <= 0.04)
    assert "dip rejects" in results.findings[0]


def test_overall_effects_include_a_factor_that_all_entries_share(small):
    sizes = {"vary": {"n": [20, 60]}}
    data = {"milligan": {"vary": sizes["vary"] | {"clusters": [2, 3]}}, "normal_mixture": sizes}
    results = run(small | {"data": data, "criteria": []}, OUT)
    overall = results.summary("effects").query("data == '(all)'").set_index("effect")["eta_squared"]
    every = results.scores.query("k == true_k")
    explained = every.groupby("n")["value"].transform("mean").var() / every["value"].var()
    assert overall["n"] == pytest.approx(explained)
    assert "clusters" not in overall
