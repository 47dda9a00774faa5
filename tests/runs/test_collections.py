"""Studies over many files: finding them, their labelings, and the folder that results."""

import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.cluster import hierarchy
from sklearn.cluster import DBSCAN
from sklearn.metrics import adjusted_rand_score
from support import ROOT, assert_same_frames, build, fit, rng, run, write_suite

import simstudy
from simstudy.core.errors import StudyError
from simstudy.core.values.sample import Sample
from simstudy.runner import seeds
from simstudy.study.load import load_study

OUT = Path("out")
SUITE = ROOT.parent / "shared/suite"


def study(path="suite", methods=("ward", "single"), entry=(), **more):
    data = {"suite": {"use": "collection", "path": path, **dict(entry)}}
    return {"replicates": 1, "k": {"max": 5}, "data": data, "methods": list(methods), **more}


def names(given):
    return [variant.levels["file"] for variant in load_study(given).variants["data"]]


def first_sample(given):
    return load_study(given).variants["data"][0].component.generate(rng())


def means(results, score="adjusted_rand"):
    rows = results.summary("by_file").query("score == @score")
    return rows.set_index(["file", "method"])["mean"].to_dict()


def best_agreement(labelings, labels_at):
    """The suite's convention, written out."""
    return max(adjusted_rand_score(y[y > 0], labels_at(y.max())[y > 0]) for y in labelings)


def test_files_are_named_by_their_paths_without_suffixes():
    write_suite("suite", 3)
    Path("suite/README.txt").write_text("not data")
    assert names(study()) == ["a/set0", "a/set2", "b/set1"]
    assert names(study("suite/a/*.gz")) == ["set0", "set2"]
    assert names(study("suite/*/set[01].data.gz")) == ["a/set0", "b/set1"]
    assert names(study("suite/b/set1.data.gz")) == ["set1"]
    for number, name in enumerate(["eps_0.5.csv", "007.csv", "~$007.csv", ".hidden.csv"]):
        Path(name).write_text(f"x,y\n0.5,1.5\n{number}.5,3.5\n")
    assert names(study("*.csv")) == ["007", "eps_0.5"]


def test_a_study_can_choose_among_the_files_and_leave_a_bad_one_unread():
    write_suite("suite", 3)
    Path("suite/broken.data").write_text("1 2\n3 x\n4 5\n")
    assert names(study(entry={"file": "b/set1"})) == ["b/set1"]
    assert names(study(entry={"vary": {"file": ["a/set2", "b/set1"]}})) == ["a/set2", "b/set1"]
    assert len(names(study(exclude=[{"file": "broken"}]))) == 3
    with pytest.raises(StudyError, match=r"no file 'b/set'\. Did you mean 'b/set1'"):
        names(study(entry={"file": "b/set"}))


def test_every_column_of_the_suites_matrices_is_a_variable():
    Path("suite").mkdir()
    x = np.column_stack([np.arange(1, 13), np.arange(2, 14) ** 2])
    np.savetxt("suite/grid.data", x, "%d")
    assert np.array_equal(first_sample(study()).data.features, x)


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("a/set0.labels0.gz", "1\n2\n", r"file=a/set0.*set0.labels0.gz has 2 labels for 60"),
        ("a/set0.labels0.gz", "1\n-1\n" * 30, r"line 2: '-1' is no label"),
        ("a/set0.labels0.gz", "1\n2\n" * 29 + "1\nb\n", r"line 60.*'b' is not a number"),
        ("a/set0.labels0.gz", "0\n" * 60, "every label is 0"),
        ("a/set0.labels1.gz", "1\n" * 60, "set0.labels1.gz has one cluster"),
        ("a/set0.labels0", "1\n2\n" * 30, "are both labeling 0"),
        ("a/lost.labels0", "1\n2\n", "has no lost.data"),
        ("a/set0.data", "1 2\n3 4\n", "would both be named 'a/set0'"),
        ("a/${x}.data", "1 2\n3 4\n", "Rename the file"),
        ("b/set1.data.gz", "1 2\n3 inf\n5 6\n", r"file=b/set1.*line 2.*not finite"),
        ("b/set1.data.gz", "", r"file=b/set1.*no rows"),
    ],
)
def test_a_bad_file_is_named_with_its_cause_before_any_work(name, content, complaint):
    write_suite("suite", 2)
    Path("suite", name).write_text(content)
    with pytest.raises(StudyError, match=complaint):
        run(study(), OUT)
    assert not OUT.exists()


def test_several_bad_files_are_named_at_once_and_twins_are_refused():
    write_suite("suite", 2)
    for path in list(Path("suite/b").iterdir()):
        shutil.copy(path, path.with_name(path.name.replace("set1", "twin")))
    with pytest.raises(StudyError, match="'b/set1' and 'b/twin' have the same content"):
        names(study())
    for name in ("a/set0", "b/set1"):
        path = Path(f"suite/{name}.data.gz")
        path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(StudyError, match=r"a/set0.*damaged gzip.*\n.*b/set1.*damaged gzip"):
        names(study())


@pytest.mark.parametrize(
    ("path", "complaint"),
    [("none", "does not exist"), ("*.csv", "no data file matches"), (".", r"as in '\*\.csv'")],
)
def test_a_path_without_data_says_so(path, complaint):
    with pytest.raises(StudyError, match=complaint):
        names(study(path))


def test_each_labeling_is_scored_at_its_own_k_without_its_noise_and_the_best_counts():
    sets = write_suite("suite", 4)
    given = study(
        methods=["ward", "single", {"dbscan": {"use": "sklearn.cluster.DBSCAN", "eps": 1.0}}],
        scores=["adjusted_rand", "variation_of_information"],
        k={"min": 1, "max": 2},
    )
    results = run(given, OUT)
    found = means(results)
    for name, (x, labelings) in sets.items():
        for method in ("ward", "single"):
            merges = hierarchy.linkage(x, method)
            expected = best_agreement(
                labelings, lambda k, merges=merges: hierarchy.fcluster(merges, k, "maxclust")
            )
            assert found[name, method] == pytest.approx(expected)
        own = DBSCAN(1.0).fit_predict(x)
        own = np.where(own < 0, -1 - np.arange(len(own)), own)
        assert found[name, "dbscan"] == pytest.approx(
            best_agreement(labelings, lambda k, own=own: own)
        )
    # The coarser labeling is the one that is recovered, and for this score best is least.
    best = results.scores.query("solution == 'best_labeling' and method == 'ward'")
    assert set(best["k"]) == {2}
    assert means(results, "variation_of_information")["b/set1", "ward"] == 0
    assert any("labelings exist for 2 data sets" in line for line in results.findings)


def test_a_criterion_hits_by_choosing_the_k_of_any_labeling():
    x, labelings = write_suite("suite", 2)["b/set1"]
    given = study("suite/b", ["ward"], criteria=["silhouette"], k={"min": 2, "max": 2})
    results = run(given, OUT)
    assert (list(results.choices["k"]), list(results.choices["true_k"])) == ([2], [3])
    assert list(results.summary("hit_rate")["mean"]) == [1]
    assert results.summary("choice_errors").set_index("error")["mean"]["0"] == 1
    cut = hierarchy.fcluster(hierarchy.linkage(x, "ward"), 2, "maxclust")
    at_choice = results.summary("recovery_at_choice")["mean"].item()
    assert at_choice == pytest.approx(best_agreement(labelings, lambda k: cut))
    assert not any("out of range" in line for line in results.findings)


@pytest.mark.parametrize(
    "change",
    ["subsample", "outliers", "standardize", {"chain": {"steps": ["outliers", "subsample"]}}],
)
def test_every_labeling_follows_the_objects_through_a_perturbation(change):
    x, labelings = write_suite("suite", 2)["b/set1"]
    loaded = load_study(study("suite/b", perturbations=[change]))
    (data,), (perturbation,) = loaded.variants["data"], loaded.variants["perturbations"]
    seed = seeds.base_seed(0, data, 0)
    changed = seeds.perturb(perturbation, seeds.generate(data, seed), seed)
    row_of = {tuple(row): i for i, row in enumerate(x)}
    rows = [row_of.get(tuple(row), -1) for row in changed.data.features]
    rows = range(len(x)) if change == "standardize" else rows
    for truth, found in zip(labelings, changed.by_labeling(), strict=True):
        assert np.array_equal(found.labels, np.append(truth - 1, -1)[rows])
    assert changed.true_ks == [3, 2]


def test_a_perturbation_that_knows_of_one_labeling_cannot_lose_the_others():
    write_suite("suite", 2)
    base = first_sample(study("suite/b"))
    assert Sample(base.data, base.labels).succeeding(base).true_ks == [3, 2]
    rows = np.arange(base.data.n)[::-1]
    for others in ((), base.other_labels):
        reordered = Sample(base.data.subset(rows), base.labels[rows], other_labels=others)
        with pytest.raises(simstudy.NotApplicable, match="one labeling"):
            reordered.succeeding(base)


def test_a_stratified_subsample_keeps_each_cluster_of_each_labeling():
    write_suite("suite", 1)
    base = first_sample(study())
    rare = Sample(base.data, base.labels, other_labels=(np.arange(base.data.n) == 7,))
    subsample = build("perturbations", "subsample", fraction=0.2)
    assert all(subsample.apply(rare, rng(seed)).true_ks == [3, 2] for seed in range(10))


def test_adding_a_file_computes_only_that_file():
    write_suite("suite", 2)
    before = run(study(), OUT)
    shards = {path: path.read_bytes() for path in (OUT / "shards").iterdir()}
    write_suite("suite", 3)
    after = run(study(), OUT)
    assert [batch.size for batch in after.manifest.batches] == [before.manifest.conditions, 1]
    assert all(path.read_bytes() == content for path, content in shards.items())
    assert_same_frames(after, run(study(), Path("fresh")))


def test_an_edited_collection_reuses_the_files_that_are_unchanged():
    write_suite("suite", 3)
    run(study(criteria=["silhouette"]), None)
    np.savetxt("suite/a/set0.labels0.gz", np.arange(60) % 2 + 1, "%d")
    edited = run(study(criteria=["silhouette"]), None)
    assert [batch.size for batch in edited.manifest.batches] == [2, 1]
    assert_same_frames(edited, run(study(criteria=["silhouette"]), OUT))


def test_the_folder_reproduces_and_replays_without_the_files():
    write_suite("suite", 3)
    Path("tables").mkdir()
    for number in range(2):
        table = pd.DataFrame(rng(number).normal(size=(12, 2)), columns=["x", "y"])
        table = table.assign(who=[f"secret{i}" for i in range(12)], kind=list("ab" * 6))
        Path(f"tables/{number}").mkdir()
        Path(f"tables/{number}/t.csv.gz").write_bytes(gzip.compress(table.to_csv().encode()))
    given = study(methods=["k_means", "genie"], exclude=[{"file": "a/set2", "method": "genie"}])
    given["data"]["mine"] = {"use": "collection", "path": "tables/**/*.gz", "labels": "kind"}
    expected = means(run(given, OUT))["b/set1", "genie"]
    for folder in ("suite", "tables"):
        shutil.rmtree(folder)
    moved = OUT.rename("moved")
    assert not any(b"secret" in path.read_bytes() for path in moved.rglob("*.csv"))
    outcome = simstudy.reproduce(moved, jobs=1)
    assert (outcome.differences, outcome.changes) == ([], [])
    assert "summary/by_file.csv" in outcome.compared
    said = simstudy.replay(moved, data="suite (file=b/set1)", method="genie")
    assert "true k 3 or 2" in said[0]
    assert said[2:] == [f"adjusted_rand is {expected:.4f} at k = 2"]


def test_the_manuals_study_is_valid():
    write_suite("benchmarks", 2)
    Path("tables").mkdir()
    Path("tables/t.csv").write_text("x,y,class\n0.5,1.5,a\n2.5,3.5,b\n")
    page = (ROOT / "docs/how-to/collections.md").read_text(encoding="utf-8")
    assert names(yaml.safe_load(page.split("```")[1].removeprefix("yaml"))) == [
        "a/set0",
        "b/set1",
        "t",
    ]


@pytest.mark.slow
def test_a_plan_counts_the_files():
    write_suite("suite", 3)
    plan = simstudy.plan(study(), jobs=1)
    assert (plan.manifest.conditions, plan.problems.empty) == (3, True)


@pytest.mark.slow
def test_the_report_has_each_winner_and_fits_it_again_only_once(monkeypatch):
    sets = write_suite("suite", 3)
    for path in list(Path("suite/a").glob("set0.*")):
        path.rename(Path("suite", path.name.replace("set0", "=<b>$x$")))
    results = run(study(), OUT, report=True)
    table, found = results.table("by_file").set_index("file"), means(results)
    for file, winner in table["winner"].items():
        best = max(found[file, method] for method in ("ward", "single"))
        assert all(found[file, method] == best for method in winner.split(" and "))
    pictures = json.loads((OUT / "winners.json").read_text())["all"]
    x, labelings = sets["b/set1"]
    assert len(pictures) == 3
    assert best_agreement(labelings, lambda k: np.array(pictures[2]["labels"])) == 1
    assert np.corrcoef(np.array(pictures[2]["points"])[:, 0], x[:, 0])[0, 1] > 0.999
    page = (OUT / "report.html").read_text()
    assert "=&lt;b&gt;$x$" in page and "<b>" not in page
    assert ",'=<b>$x$," in (OUT / "summary/by_file.csv").read_text()
    assert {"winners_1.pdf", "critical_difference.pdf"} <= {p.name for p in OUT.glob("paper/*")}

    (OUT / "winners.json").unlink()
    simstudy.rebuild_report(OUT, mlflow=False)
    assert (OUT / "report.html").read_text() == page
    fitted = []
    monkeypatch.setattr(seeds, "fit", lambda *arguments: fitted.append(arguments))
    run(study(), OUT, report=True)
    assert not fitted
    assert (OUT / "report.html").read_text() == page


@pytest.mark.slow
@pytest.mark.public_data
def test_the_benchmark_suite_gives_the_published_values():
    methods = ["ward", "average", "genie"]
    results = run(study(str(SUITE / "data"), methods), OUT)
    ours = results.summary("by_file").pivot(index="file", columns="method", values="mean")
    published = pd.read_csv(SUITE / "peers.csv", index_col="name")[methods]
    gaps = (ours - published).abs().stack()
    assert len(gaps.dropna()) == 93
    # On these, moving the points by a millionth of their spread changes the partition.
    tied = {
        ("sipu/spiral", "ward"),
        ("sipu/aggregation", "genie"),
        *((f"sipu/{s}", "average") for s in ("spiral", "aggregation", "s3")),
    }
    assert set(gaps[gaps > 1e-6].index) <= tied
    assert gaps.drop(("sipu/aggregation", "genie")).max() < 0.01
    # In whole hundredths its ties are exact, and the result is the same.
    hundredths = np.rint(100 * np.loadtxt(SUITE / "data/sipu/aggregation.data.gz"))
    truth = np.loadtxt(SUITE / "data/sipu/aggregation.labels0.gz")
    exact = adjusted_rand_score(truth, fit("genie", hundredths).at(7).labels)
    assert ours.loc["sipu/aggregation", "genie"] == pytest.approx(exact)
