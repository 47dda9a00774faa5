"""Whole studies of a file with categories and gaps."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import assert_same_frames, rng, run, snapshot

import simstudy
from simstudy import Data, Sample, Scale
from simstudy.report.formats import escape_formula
from simstudy.runner.examples import as_points, load_examples
from simstudy.runner.winners import WINNERS
from simstudy.study.load import load_study

OUT = Path("out")
GOWER = {"use": "pipeline", "steps": [{"use": "metric", "name": "gower"}], "method": "average"}


def study(use="file", path="t.csv"):
    for seed, name in enumerate(["t.csv", "u.csv"]):
        group = np.arange(30) % 2
        table = pd.DataFrame({
            "mass": rng(seed).normal(8 * group), "color": np.array(["=red", 'a, "b"'])[group],
            "size": np.array(["NA", "large"])[group], "code": 7 + group,
            "town": "secret town", "group": [f"secret {g}" for g in group],
        })  # fmt: skip
        table.mask(np.eye(30, 6) * (np.arange(6) < 4) > 0).to_csv(name, index=False)
    marks = {"categorical": ["color", "code"], "ordered": {"size": ["NA", "medium", "large"]}}
    data = {use: {"path": path, "labels": "group", **marks}}
    methods = {"gower": GOWER, "k_prototypes": None}
    return {"replicates": 2, "k": {"min": 2, "max": 3}, "data": data, "methods": methods}


def drawn(given):
    return load_study(given).variants["data"][0].component.generate(rng())


def test_the_copy_gives_the_same_results_and_holds_nothing_else():
    first = run(given := study(), OUT)
    original = drawn(given)
    assert set(first.frame("scores").query("k == 2 and method == 'gower'")["value"]) == {1}
    assert b"secret" not in b"".join(snapshot(OUT).values())
    Path("t.csv").unlink()
    assert drawn(OUT / "study.yaml").data.fingerprint() == original.data.fingerprint()
    assert_same_frames(first, run(OUT / "study.yaml", Path("again")))


@pytest.mark.slow
def test_replay_exports_what_reads_back_exactly():
    run(given := study(), OUT)
    assert "data.yaml" in simstudy.replay(OUT, method="gower")[0]
    assert (OUT / "replay/plot.png").exists()
    with (OUT / "replay/data.yaml").open("a") as file:
        file.write("methods: [ward]\n")
    back, original = drawn(OUT / "replay/data.yaml"), drawn(given)
    np.testing.assert_array_equal(back.data.values, original.data.values)
    # A level that a spreadsheet would run as a formula gains an apostrophe.
    for scale, expected in zip(back.data.scales, original.data.scales, strict=True):
        assert scale.kind == expected.kind
        assert scale.levels == tuple(map(escape_formula, expected.levels))
    assert back.labels.tolist() == original.labels.tolist()


@pytest.mark.slow
def test_plan_says_what_does_not_apply():
    plan = simstudy.plan(study(), ["+methods=[ward]"], jobs=1)
    assert plan.problems[["entry", "status"]].to_numpy().tolist() == [
        ["methods.ward", "not_applicable"]
    ]


@pytest.mark.slow
def test_the_report_pictures_a_collection_of_records():
    run(study("collection", "*.csv"), OUT, report=True)
    (example,) = load_examples(OUT)
    first, labels = np.array(example["points"])[:, 0], np.array(example["labels"])
    assert len(set(zip(first > 0, labels))) == 2
    assert len(json.loads((OUT / WINNERS).read_text())["all"]) == 2


def test_objects_with_nothing_in_common_are_still_drawn():
    values = [[0, np.nan], [np.nan, 1], [1, 0], [np.nan, np.nan]]
    data = Data(values, scales=[Scale(), Scale.numbered("nominal", 2)], response=range(4))
    points = np.array(as_points(Sample(data), 10)["points"])
    assert points.shape == (4, 2)
    assert np.abs(points).max() == 1
