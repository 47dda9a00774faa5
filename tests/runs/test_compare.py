"""Comparing two studies, against SciPy on the stored scores and against known truths."""

import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import ROOT, run, snapshot, write_suite

import simstudy
from simstudy.runner import sweep
from simstudy.store import parquet
from simstudy.study.plugins import read_plugins

pytestmark = pytest.mark.slow

STUDY = {
    "name": "study",
    "seed": 1,
    "replicates": 12,
    "k": {"min": 1, "max": 4},
    "data": {"blobs": {"use": "normal_mixture", "n": 30, "clusters": 3, "separation": 0}},
    "methods": {"mine": {"use": "k_means", "starts": 1, "init": "random"}, "ward": None},
}
EDIT = {"methods": {"mine": {"use": "single"}, "ward": None}}
PLUGIN = """
import numpy as np
from simstudy import *

class Line(Generator):
    gap: float = 2.0
    def generate(self, rng):
        labels = np.arange(20) % 2
        x = rng.normal(size=(20, 1)) + self.gap * labels[:, None]
        return Sample(Data(x), labels)  # generator

class Halves(Partitioner):
    def partition(self, data, k, rng):
        x = data.features[:, 0]
        return x.argsort().argsort() * k // data.n  # method

class Coin(ModeTest):
    chance: float = 0.5
    def run(self, data, rng):
        draw = rng.random()
        return Tested(1, 0.0, float(draw > self.chance))  # test
"""
OWN = {"name": "own", "replicates": 20, "k": {"min": 1, "max": 2}, "data": ["line"]}
OWN |= {"methods": ["halves"]}


def both(first=None, second=None):
    return run(STUDY | (first or {}), Path("a")), run(STUDY | (second or {}), Path("b"))


def with_plugin(out, study=None, **before):
    """Runs the plug-in, with a statement put before each line that is named."""
    lines = []
    for line in PLUGIN.splitlines():
        if statement := before.get(line.partition("# ")[2]):
            lines.append(f"        {statement}")
        lines.append(line)
    Path(f"code_{out}").mkdir()
    (path := Path(f"code_{out}", "mine.py")).write_text("\n".join(lines))
    return run(OWN | (study or {}), Path(out), plugins=[path])


def recovery(results, method="mine", by=("replicate",), query="k == true_k"):
    scores = results.frame("scores", method=method, solution="at_k").query(query)
    return scores.groupby(list(by))["value"].mean()


def row(comparison, name="mine", measure=None):
    frame = comparison.results
    (found,) = frame[
        (frame["name"] == name) & (measure is None or frame["measure"] == measure)
    ].index
    return frame.loc[found]


def assert_agrees(found, test, level=0.95, rel=1e-9, has_ties=False):
    """With ties, the interval also allows for one rare value among the pairs or on each side."""
    assert found["difference"] / found["mcse"] == pytest.approx(test.statistic)
    margin = np.ptp(test.confidence_interval(level))
    width = found["upper"] - found["lower"]
    if has_ties:
        assert margin * (1 - rel) < width < margin + 2 * 4 / min(found[["first_n", "second_n"]])
    else:
        assert width == pytest.approx(margin, rel=rel)


def test_an_edited_method_gets_the_paired_t_interval_over_base_data_sets():
    shared = {"perturbations": ["none", "outliers"]}
    a, b = both(shared, shared | EDIT)
    found = simstudy.compare(a, b)
    assert_agrees(row(found), stats.ttest_rel(recovery(b), recovery(a)))
    assert row(found)[["first", "second"]].tolist() == pytest.approx(
        [recovery(a).mean(), recovery(b).mean()]
    )
    assert row(found)["first_mcse"] == pytest.approx(stats.sem(recovery(a)))
    assert found.table["second is"].tolist() == ["lower", "identical"]
    assert found.design[0].startswith("methods.mine: use was k_means, is single")


def test_another_seed_gets_welchs_intervals_with_sidaks_correction():
    a, b = both({}, {"seed": 2, "replicates": 30})
    found = simstudy.compare("a", "b")
    assert found.design == ["the seed was 1, is 2", "`replicates` was 12, is 30"]
    for method in ("mine", "ward"):
        test = stats.ttest_ind(recovery(b, method), recovery(a, method), equal_var=False)
        # Welch's own degrees of freedom are slightly more than Satterthwaite's.
        assert_agrees(row(found, method), test, 0.95**0.5, rel=0.01, has_ties=True)
    assert row(found)[["pairing", "first_n", "second_n"]].tolist() == ["unpaired", 12, 30]


def test_paired_and_unpaired_conditions_add_up_with_the_same_weights_on_both_sides(monkeypatch):
    def data(n):
        return {"data": STUDY["data"] | {"other": STUDY["data"]["blobs"] | {"n": n}}}

    a, b = both(data(24), data(40) | EDIT | {"replicates": 20})
    x, y = (recovery(each, by=("data", "replicate")) for each in (a, b))
    paired = (y["blobs"] - x["blobs"]).dropna()
    found = simstudy.compare(a, b)
    assert row(found)["difference"] == pytest.approx(
        (paired.mean() + y["other"].mean() - x["other"].mean()) / 2
    )
    errors = [stats.sem(each) for each in (paired, x["other"], y["other"])]
    assert row(found)["mcse"] == pytest.approx(np.linalg.norm(errors) / 2)
    assert row(found)["pairing"] == "mixed"
    assert "the changes to data.other" in str(found)
    assert "8 data sets that only the second study has" in str(found)
    monkeypatch.setattr(parquet, "ROWS_PER_WINDOW", 200)
    pd.testing.assert_frame_equal(simstudy.compare(a, b).results, found.results)


def test_another_mix_order_or_name_is_no_difference_in_results(small):
    run(small | {"tests": {"dip": {"resamples": 19}}}, Path("a"))
    changes = {
        "replicates": 5,
        "data": {"renamed": {"use": "milligan", "n": 30, "vary": {"clusters": [5, 3]}}},
        "perturbations": ["noise_variables", "outliers", "none"],
        "methods": {"single": None, "km": {"use": "k_means", "starts": 2}, "ward": None},
        "criteria": dict(reversed(small["criteria"].items())),
        "scores": ["rand", "adjusted_rand"],
        "tests": {"dip": {"resamples": 19}},
    }
    run(small | changes, Path("b"))
    found = simstudy.compare("a", "b")
    assert found.results["name"].tolist() == ["ward", "k_means / km", *small["criteria"], "dip"]
    assert found.results["identical"].all()
    assert set(found.results["conditions"]) == {2}
    assert "renamed: methods.k_means to methods.km" in found.design
    assert "removed: data.milligan (clusters=2)" in found.design


def test_entries_with_the_same_data_are_no_further_evidence():
    twins = {"data": dict.fromkeys(["one", "two"], STUDY["data"]["blobs"])}
    a, b = both(twins, twins | EDIT)
    assert row(simstudy.compare(a, b))["mcse"] == pytest.approx(
        stats.sem(recovery(b) - recovery(a))
    )


def test_hit_rates_and_false_discoveries_are_those_of_the_choices():
    def study(criterion):
        return {
            "data": STUDY["data"] | {"uniform": {"n": 30}},
            "criteria": {"c": {"use": criterion}},
        }

    results = both(study("silhouette"), study("duda_hart"))
    found = simstudy.compare(*results)
    for measure, data, event in (
        ("hit rate", "blobs", "k == true_k"),
        ("false discoveries", "uniform", "k > 1"),
    ):
        choices = (each.frame("choices", data=data) for each in results)
        x, y = (each.eval(event).groupby(each["replicate"]).mean() for each in choices)
        assert row(found, "c", measure)[["first", "second", "mcse"]].tolist() == pytest.approx(
            [x.mean(), y.mean(), stats.sem(y - x)]
        )


@pytest.mark.parametrize("error", ["ValueError", "NotApplicable"])
@pytest.mark.parametrize("score", ["adjusted_rand", "variation_of_information"])
def test_giving_up_on_hard_data_sets_does_not_help(error, score):
    study = {"scores": [score]}
    a = with_plugin("a", study)
    b = with_plugin("b", study, method=f"if x[1::2].min() < x[::2].max() - 1: raise {error}('no')")
    x, y = recovery(a, "halves"), recovery(b, "halves")
    comparison = simstudy.compare(a, b)
    found = row(comparison, "halves")
    if score == "adjusted_rand":
        assert y.mean() - x.mean() > 0 > found["difference"]
        assert found["second"] == pytest.approx(y.reindex(x.index, fill_value=0).mean())
    else:
        # The failures are omitted from both studies, so the plain means' gain vanishes.
        assert y.mean() < x.mean()
        assert found[["first", "second"]].tolist() == pytest.approx([x[y.index].mean(), y.mean()])
        assert (found["difference"], found["identical"]) == (0, False)
    assert (found["first_failed"], found["second_failed"]) == (0, 20 - len(y))
    assert "methods.halves: its code has changed" in comparison.design


def test_a_condition_that_one_side_refuses_is_left_out_of_both():
    study = {"data": {"line": {"vary": {"gap": [1, 50]}}}}
    with_plugin("a", study)
    with_plugin("b", study, method="if x.max() < 20: raise NotApplicable('hard')")
    found = simstudy.compare("a", "b")
    assert row(found, "halves")[["first", "identical", "conditions"]].tolist() == [1, True, 1]
    assert "Left out for halves (adjusted_rand): 1 of 2 conditions" in str(found)


def test_a_failed_test_counts_as_the_wrong_decision():
    study = {"data": ["line", "uniform"], "methods": [], "tests": ["coin"]}
    with_plugin("a", study)
    with_plugin("b", study, test="if 0.25 < draw < 0.75: raise ValueError")
    found = simstudy.compare("a", "b")
    size, power = (row(found, "coin", f"{kind} at 0.05") for kind in ("size", "power"))
    assert power["difference"] < 0 < size["difference"]


def test_a_generator_that_changes_only_some_data_sets_is_compared_on_all():
    a, b = with_plugin("a"), with_plugin("b", generator="x[:, 0] += 9 * labels * (x[0] > 0)")
    found = simstudy.compare(a, b)
    test = stats.ttest_rel(recovery(b, "halves"), recovery(a, "halves"))
    assert_agrees(row(found, "halves"), test, has_ties=True)
    altered = (a.data_sets["fingerprint"] != b.data_sets["fingerprint"]).sum()
    assert 0 < altered < 20
    assert f"In {altered} pairs the data differ" in str(found)


def test_real_data_sets_are_the_units_whatever_the_seed_and_replicates():
    write_suite("suite", 6)
    files = {"data": {"collection": {"path": "suite"}}, "replicates": 3}
    results = both(files, files | EDIT | {"seed": 2, "replicates": 4})
    x, y = (
        each.summary("recovery_by_condition").query("method == 'mine'")["mean"] for each in results
    )
    shorter = run(STUDY | files | EDIT, Path("c"))
    assert row(simstudy.compare(results[1], shorter))["identical"]
    assert_agrees(row(simstudy.compare(*results)), stats.ttest_rel(y, x))


def test_a_constant_difference_on_one_real_data_set_is_not_distinct():
    iris = {"data": {"bundled": {"name": "iris"}}}
    found = simstudy.compare(*both(iris | {"methods": {"mine": {"use": "average"}}}, iris | EDIT))
    assert row(found)["difference"] < -0.1
    assert found.table["second is"].tolist() == ["cannot tell"]


@pytest.mark.parametrize(
    "change",
    [
        {"data": ["uniform"]},
        {"methods": ["single"]},
        {"scores": {"adjusted_rand": {"use": "rand"}}},
    ],
)
@pytest.mark.parametrize("form", ["text", "csv", "latex"])
def test_it_says_when_nothing_is_comparable(cli, change, form):
    both({"replicates": 2}, {"replicates": 2} | change)
    status, out, errors = cli("compare", "a", "b", "--format", form)
    assert (status, "Nothing can be compared" in out + errors) == (0, True)
    assert "Nothing can be compared" in simstudy.compare("a", "b")._repr_html_()


def test_an_unfinished_study_is_partial_and_nothing_is_written(small, monkeypatch, tmp_path):
    run(small | {"replicates": 8}, Path("a"))
    write, written = sweep.write_shard, []

    def interrupting(*arguments):
        if len(written) == 3:
            raise KeyboardInterrupt
        written.append(write(*arguments))
        return written[-1]

    monkeypatch.setattr(sweep, "write_shard", interrupting)
    with pytest.raises(KeyboardInterrupt):
        run(small | {"replicates": 8}, Path("b"))
    before = snapshot(tmp_path)
    with pytest.warns(UserWarning, match="partial"):
        found = simstudy.compare("a", "b")
    assert found.notes[0] == "The second study is unfinished: its results are partial."
    assert found.results["identical"].tolist() == [True] * 4
    assert 0 < row(found, "ward")["first_n"] < 32
    assert snapshot(tmp_path) == before


def test_a_folder_of_format_1_matches_a_fresh_run_of_its_study():
    shutil.copytree(ROOT / "tests/runs/format_1", "old")
    run("old/study.yaml", Path("new"))
    before = snapshot(Path("old"))
    found = simstudy.compare("old", "new")
    assert row(found, "ward")[["identical", "conditions"]].tolist() == [True, 6]
    assert any(line.startswith("the library simstudy was") for line in found.design)
    assert not [line for line in found.design if not line.startswith("the ")]
    assert snapshot(Path("old")) == before


def test_each_format_holds_only_the_table_and_keeps_names_as_text(cli):
    both(*({"methods": {"=a_b&c": {"use": use}}} for use in ("ward", "single")))
    _, out, errors = cli("compare", "a", "b", "--format", "csv")
    frame = pd.read_csv(io.StringIO(out))
    assert frame["name"].tolist() == ["'=a_b&c"]
    assert frame["mcse"][0] == pytest.approx(simstudy.compare("a", "b").results["mcse"][0])
    assert "use was ward, is single" in errors
    assert r"=a\_b\&c & adjusted\_rand" in cli("compare", "a", "b", "--format", "latex")[1]
    assert cli("compare", "a", "b", "--format", "markdown")[1].startswith("| name | measure |")
    assert "Paired on 12 data sets" in cli("compare", "a", "b")[1]
    assert cli("compare", "a", "absent")[0] == 2


@pytest.mark.parametrize("paired", [True, False])
def test_the_intervals_cover_the_true_differences_together(paired):
    Path("mine.py").write_text(PLUGIN)
    # Read once, so that the runs share a process.
    plugins, covered = read_plugins(["mine.py"]), []
    for trial in range(60):
        for side, chance in enumerate((0.8, 0.9)):
            study = OWN | {"seed": 2 * trial + side * (not paired), "methods": []}
            study |= {"data": ["line", "uniform"], "tests": {"coin": {"chance": chance}}}
            run(study, Path(f"{trial}_{side}"), plugins=plugins)
        frame = simstudy.compare(f"{trial}_0", f"{trial}_1").results
        covered.append(not ((frame["lower"] > 0.1) | (frame["upper"] < 0.1)).any())
    assert np.mean(covered) >= 0.92
