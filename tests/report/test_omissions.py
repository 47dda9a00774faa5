"""Means that are compared share their data sets, and captions name what is omitted."""

from pathlib import Path

import pytest
from support import PLUGIN, run

OUT = Path("out")
MIXTURE = {"use": "normal_mixture", "n": 40}
PLUGINS = """
from simstudy import Score, Scored

class AtTwo(Score):
    "The size of the first of two clusters."
    def score(self, sample, fit, ks, rng):
        yield Scored("at_k", [2], [(fit.at(2).labels == 0).sum()])

def fragile(x, k):
    if k == 4 and x[0, 0] > x[1, 0]:
        raise RuntimeError("no solution")
    return x[:, 0].argsort().argsort() * k // len(x)
"""


@pytest.fixture
def plugins():
    Path("own.py").write_text(PLUGINS)
    return [PLUGIN, Path("own.py")]


def get_caption(results, name=None, **options):
    return results.table_for(name, options).caption


def test_every_cut_is_over_the_data_sets_with_and_without_outliers():
    study = {
        "replicates": 5,
        "data": {"milligan": {"vary": {"n": [10, 60]}, "clusters": 2}},
        "perturbations": {"outliers": {"fraction": 0.04}},
        "methods": ["single"],
    }
    results = run(study, OUT)
    assert set(results.data_sets["outliers"]) == {0, 2}
    scores = results.scores.merge(results.data_sets[["replicate", "n", "outliers"]])
    by_cut = results.summary("recovery_by_cut").set_index("cut")
    assert by_cut["n"].tolist() == [10, 10, 10]
    expected = scores.query("k == true_k + outliers")["value"].mean()
    assert by_cut.loc["true_k_plus_outliers", "mean"] == pytest.approx(expected)


def test_a_data_set_that_fails_at_one_cut_is_omitted_from_all(plugins):
    study = {"replicates": 12, "k": {"max": 4}, "methods": {"fragile": {"use": "own.fragile"}}}
    results = run(study | {"data": {"two": MIXTURE | {"means": [[0], [2]]}}}, OUT, plugins=plugins)
    values = results.scores.pivot(index="replicate", columns="k", values="value").dropna()
    assert 0 < len(values) < 12
    by_cut = results.summary("recovery_by_cut").set_index("cut")["mean"]
    expected = {"true_k": values[2].mean(), "best_k": values.max(axis=1).mean()}
    assert by_cut.to_dict() == pytest.approx(expected)
    assert results.table("by_cut", format="csv").count(f"{12 - len(values)} failed, omitted") == 2


def test_a_condition_without_a_value_is_named_with_the_reason(plugins):
    data = {"one": MIXTURE | {"means": [[0]]}, "two": MIXTURE | {"means": [[0], [2]]}}
    study = {"replicates": 3, "data": data, "methods": ["ward"]}
    results = run(study | {"scores": ["at_two", "rand"]}, OUT, plugins=plugins)
    caption = get_caption(results, rows="data")
    assert "Left out since at_two gave no value at the true k of 1: one." in caption
    assert results.summarize("data", "rand")["data"].tolist() == ["one", "two"]
    assert "Left out" not in get_caption(results, rows="data", value="rand")
    for caption in (get_caption(results, rows="method"), get_caption(results, "leaderboard")):
        assert "never share a mean with other data: one." in caption


def test_conditions_that_a_ranking_omits_are_named_with_the_method():
    study = {
        "replicates": 4,
        "data": {"milligan": {"vary": {"n": [20, 30]}}, "fixed": {"use": "milligan", "n": 25}},
        "perturbations": {"none": None, "metric": {"name": "pearson"}, "unreliable": None},
        "methods": ["average", "k_means"],
    }
    results = run(study, OUT, plugins=[PLUGIN])
    failure_count = (results.problems["component"] == "unreliable").sum()
    for caption in (get_caption(results, rows="method"), get_caption(results, "leaderboard")):
        assert "Left out since k_means does not apply: the perturbation metric." in caption
        assert f"perturbation failed: {failure_count} data sets." in caption
    for caption in (get_caption(results, rows="n"), get_caption(results, "leaderboard_by_n")):
        assert "Left out for not varying n: fixed." in caption
    by_cut = results.table("by_cut", format="csv")
    assert "without data]*" in by_cut and "failed" not in by_cut
    assert "not varying" not in get_caption(results, rows="n", where={"data": "milligan"})
