"""Tables and figures to order: against the raw frames, and against the fixed summaries."""

import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import PLUGIN, run

import simstudy
from simstudy import StudyError
from simstudy.report.cells import UNEVEN_STARS, estimate, star_note

OUT = Path("out")
STUDY = {
    "seed": 3,
    "replicates": 8,
    "k": {"min": 1, "max": 5},
    "data": {
        "normal_mixture": {
            "dimensions": 2,
            "vary": {"clusters": [3, 2], "separation": [-0.1, 0.1], "n": [30, 40]},
        },
        "uniform": {"n": 30},
    },
    "perturbations": ["none", "noise_variables"],
    "methods": {"ward": None, "single": None, "k_means": {"vary": {"starts": [1, 3]}}},
    "criteria": ["calinski_harabasz", "silhouette", "bic"],
    "scores": ["adjusted_rand", "variation_of_information"],
}
ESTIMATES = ["mean", "mcse", "lower", "upper", "n"]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return run(STUDY, tmp_path_factory.mktemp("slices") / "out")


@pytest.fixture(scope="module")
def recovery(results):
    return results.scores.query("k == true_k and true_k > 1 and score == 'adjusted_rand'")


def by_hand(rows, column="value"):
    """The mean and its standard error, from each base data set's mean within its stratum."""
    strata = ["clusters", "separation", "n"]
    units = rows.groupby([*strata, "replicate"])[column].mean().groupby(strata)
    return rows[column].mean(), np.sqrt((units.var() / units.size()).sum()) / units.ngroups


@pytest.mark.parametrize(
    ("by", "where", "columns"),
    [
        ([], {}, []),
        (["clusters"], {"perturbation": "none"}, ["clusters"]),
        (["separation", "method"], {"n": 40}, ["separation", "variant"]),
        (["starts", "perturbation"], {}, ["starts", "perturbation"]),
        (["n"], {"method": ["ward", "k_means"], "clusters": 2}, ["n"]),
    ],
)
def test_means_and_errors_are_those_of_the_raw_scores(results, recovery, by, where, columns):
    for name, wanted in where.items():
        recovery = recovery[recovery[name].isin(np.atleast_1d(wanted))]
    found = results.summarize(by, "adjusted_rand", where)
    groups = dict(list(recovery.groupby(columns))) if by else {(): recovery}
    assert len(found) == len(groups)
    for row in found.to_dict("records"):
        rows = groups[tuple(row.values())[: len(by)]]
        assert (row["mean"], row["mcse"], row["n"]) == pytest.approx((*by_hand(rows), len(rows)))


def test_hit_rates_by_method_are_those_of_the_raw_choices(results):
    choices = results.choices.query("true_k > 1 and criterion != 'bic'")
    choices = choices.assign(hit=(choices["k"] == choices["true_k"]).astype(float))
    where = {"criterion": "calinski_harabasz, silhouette"}
    for row in results.summarize("method", "hit_rate", where).itertuples():
        assert (row.mean, row.mcse) == pytest.approx(
            by_hand(choices[choices["variant"] == row.method], "hit")
        )


def test_a_tie_between_two_is_the_paired_t_test(results, recovery):
    where, verdicts = {"method": ["ward", "single"]}, []
    found = results.summarize(["condition", "method"], where=where)
    raw = recovery.groupby(["clusters", "separation", "n", "perturbation"])
    for key, part in found.groupby(["clusters", "separation", "data_n", "perturbation"]):
        rows = raw.get_group(key)
        pair = [rows[rows["method"] == name]["value"] for name in where["method"]]
        is_tied = bool(part["tied_with_best"].all())
        is_tied_by_t_test = not stats.ttest_rel(*pair).pvalue <= 0.05
        if any((values.diff() == 0).sum() > 1 for values in pair):
            # Repeated values get an allowance for a rare one, which can only add ties.
            assert is_tied >= is_tied_by_t_test
        else:
            assert is_tied == is_tied_by_t_test
            verdicts.append(is_tied)
    assert set(verdicts) == {True, False}


@pytest.mark.parametrize(
    ("name", "by", "value"),
    [
        ("leaderboard", ["score", "method"], ()),
        ("leaderboard_by_perturbation", ["perturbation", "score", "method"], ()),
        ("leaderboard_by_k", ["score", "k", "method"], ()),
        ("criteria_leaderboard", ["criterion"], "hit_rate"),
        ("criteria_by_method", ["method", "criterion"], "hit_rate"),
        ("criteria_by_nearest", ["criterion"], "nearest_rate"),
        ("criteria_by_recovery", ["score", "criterion"], "recovery_at_choice"),
        ("false_discoveries", ["criterion"], "false_discovery_rate"),
    ],
)
def test_the_fixed_summaries_are_slices(results, name, by, value):
    columns = [*ESTIMATES, "rank", "tied_with_best"]
    pd.testing.assert_frame_equal(
        results.summarize(by, value)[columns], results.summary(name)[columns]
    )


def test_a_failure_helps_in_no_slice(small):
    results = run(small | {"methods": ["picky", "ward"]}, OUT, plugins=[PLUGIN])
    board = results.leaderboard.set_index("method")
    alone = results.summarize("method", where={"method": "picky"})
    assert alone[ESTIMATES].to_numpy()[0] == pytest.approx(board.loc["picky", ESTIMATES].tolist())
    assert results.summarize()["mean"].item() == pytest.approx(board["mean"].mean())
    assert "A failure counts as 0." in results.table(rows="method", format="markdown")


def test_data_with_one_cluster_share_no_mean(results):
    apart = results.summarize("data", "hit_rate").set_index("data")
    assert results.summarize(value="hit_rate")["n"].item() == apart["n"]["normal_mixture"]
    assert "Left out since data with one cluster never" in results.table(
        value="hit_rate", format="latex"
    )


def test_time_is_the_mean_of_the_timings(results):
    found = results.summarize("method", "time").set_index("method")["mean"]
    assert found.to_dict() == pytest.approx(
        results.timings.groupby("variant")["seconds"].mean().to_dict()
    )


def test_size_and_power_are_never_averaged_together():
    data = {"uniform": {"dimensions": 1, "n": 40}, "normal_mixture": {"n": 40, "clusters": 2}}
    results = run({"replicates": 5, "data": data, "tests": {"dip": {"resamples": 19}}}, OUT)
    with pytest.raises(StudyError, match="size with its power"):
        results.summarize("test")
    found = results.summarize("data", where={"alpha": 0.1}).set_index("data")["mean"]
    rejected = (results.tests["p_value"] <= 0.1).groupby(results.tests["data"]).mean()
    assert found.to_dict() == pytest.approx(rejected.to_dict())


def test_no_interval_leaves_the_range(small):
    results = run(small | {"methods": ["single", "average"], "replicates": 2}, OUT)
    board = results.summary("leaderboard_by_factor")
    assert (board["mean"] + stats.t.ppf(0.975, 1) * board["mcse"]).max() > 1
    assert board["upper"].max() == results.summarize(["condition", "method"])["upper"].max() == 1


def test_a_table_has_levels_in_order_and_names_its_factor(results):
    table = results.table(rows=["method", "starts"], columns="clusters", where={"n": "30.0"})
    assert list(table.columns) == ["method", "starts", "clusters = 2", "clusters = 3"]
    assert table.iloc[:, :2].to_numpy().tolist() == [
        *(["ward", "–"], ["single", "–"], ["k_means", "1"], ["k_means", "3"])
    ]
    assert "clusters = 2" in results.table("leaderboard_by_clusters")


def test_the_command_prints_what_python_gives(results, cli):
    words = "--rows Clusters --columns criterion --value hit_rate --where method=WARD --format"
    options = {"rows": "clusters", "columns": "criterion", "where": {"method": "ward"}}
    status, output, _ = cli("table", results.folder, *words.split(), "csv")
    assert status == 0
    assert pd.read_csv(io.StringIO(output), dtype=str).equals(results.table(**options))
    latex = cli("table", results.folder, *words.split(), "LaTeX")[1]
    assert latex == results.table(**options, format="latex")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--rows clustrs", "Did you mean 'clusters'"),
        ("--value adjusted", "Did you mean 'adjusted_rand'"),
        ("--where method=wart", "Did you mean 'ward'"),
        ("--where clusters=7", "It has 3 and 2"),
        ("--where method", "FACTOR=LEVEL"),
        ("--rows criterion --value adjusted_rand", "does not depend on criterion"),
        ("--rows method --columns method", "used twice"),
        ("--where method=ward --where starts=3", "nothing under `methods`"),
        ("--value hit_rate,time", "different kinds"),
        ("leaderboard --rows method", "either a name"),
    ],
)
def test_a_mistake_is_named(results, cli, words, message):
    status, output, errors = cli("table", results.folder, *words.split())
    assert (status, output) == (2, "")
    assert message in errors


def test_a_figure_draws_the_slice(results, cli):
    figure = results.plot(x="separation", lines="method", panels="perturbation")
    means = results.summarize(["perturbation", "method", "separation"])["mean"]
    drawn = [y for axes in figure.axes for line in axes.lines for y in line.get_ydata()]
    assert drawn == pytest.approx(means.tolist())
    assert cli("plot", results.folder, "--x", "k", "--lines", "method", "--out", "k.PDF")[0] == 0
    assert Path("k.PDF").read_bytes().startswith(b"%PDF")


def test_an_unfinished_study_gives_its_finished_part(small, cli):
    run(small, OUT)
    shutil.rmtree(OUT / "tables")
    max(OUT.glob("shards/*")).unlink()
    before = {path: path.read_bytes() for path in OUT.rglob("*") if path.is_file()}
    for words in (["table", OUT, "--rows", "method"], ["plot", OUT, "--x", "k", "--out", "a.svg"]):
        status, output, errors = cli(*words)
        assert (status, "partial" in output, "partial" in errors) == (0, True, True)
    assert before == {path: path.read_bytes() for path in OUT.rglob("*") if path.is_file()}


def test_results_follow_a_folder_that_was_extended_since(small):
    run(small | {"methods": ["ward"]}, OUT)
    earlier = simstudy.load(OUT)
    later = run(small | {"methods": ["single", "ward"]}, OUT)
    assert earlier.summarize("method").equals(later.summarize("method"))


@pytest.mark.parametrize(("stars", "note"), [([1, 0, 1], UNEVEN_STARS), ([1, 1, 0], "")])
def test_a_star_below_a_plain_mean_is_explained(stars, note):
    frame = pd.DataFrame({"mean": [0.9, 0.8, 0.7], "tied_with_best": stars})
    assert star_note(frame, frame["mean"], "aaa") == note
    assert star_note(frame, frame["mean"], "aab") == ""


def test_one_data_set_has_no_standard_error(small):
    results = run(
        small | {"perturbations": ["none", "unreliable"], "replicates": 2}, OUT, plugins=[PLUGIN]
    )
    found = results.summarize(["condition", "method"])
    assert (found["n"] == 1).any()
    assert found["mcse"].isna().equals(found["n"] == 1)
    assert found["tied_with_best"][found["n"] == 1].all()


def test_rounding_error_is_printed_as_zero():
    assert estimate({"mean": -3.5e-17, "mcse": 2.2e-17}) == "0.000 (0.000)"


def test_a_mean_over_other_methods_or_conditions_is_marked(small):
    perturbations = {"none": None, "city": {"use": "metric", "name": "manhattan"}, "outliers": None}
    excluded = [{"clusters": 3, "perturbation": "outliers"}]
    study = {"methods": ["single", "k_means"], "perturbations": perturbations, "exclude": excluded}
    results = run(small | study, OUT)
    assert results.summarize("perturbation")["balanced"].tolist() == [True, False, False]
    assert results.summarize("clusters", where={"method": "single"})["balanced"].tolist() == [
        True,
        False,
    ]
    assert results.summarize("method")["balanced"].all()
    assert results.table(rows="perturbation").iloc[:, 1].str.contains("†").sum() == 2


def test_a_crossed_design_is_balanced(results):
    for by in ("starts", "n", ["data", "method"], "true_k", ["k", "perturbation"]):
        where = {"data": "normal_mixture"} if by == "true_k" else {}
        assert results.summarize(by, where=where)["balanced"].all()


def test_a_caption_names_the_entries_that_a_factor_leaves_out(results):
    assert "not varying starts: ward and single" in results.table(rows="starts", format="latex")


def test_tests_of_different_hypotheses_are_not_averaged():
    tests = {"silverman": {"resamples": 9, "vary": {"modes": [1, 2]}}}
    data = {"normal_mixture": {"n": 30, "clusters": 2}}
    results = run({"replicates": 2, "data": data, "tests": tests}, OUT)
    with pytest.raises(StudyError, match="size with its power"):
        results.summarize("true_k")
    assert len(results.summarize("test")) == 2


@pytest.mark.parametrize("level", [[1, 2], [[1, 2]], "[1,2]", "[1.0, 2.0]"])
def test_a_level_that_is_a_list_is_chosen_as_it_is_written(level):
    data = {"normal_mixture": {"n": 20, "clusters": 2, "vary": {"weights": [[1, 1], [1, 2]]}}}
    results = run({"replicates": 2, "data": data, "methods": ["ward"]}, OUT)
    assert (
        results.summarize("weights", where={"data.weights": level})["weights"].item()
        == "[1.0, 2.0]"
    )
