"""What `reproduce`, `compare` and `replay` say after the environment has changed."""

import csv
import json
import re
import subprocess
import warnings
from dataclasses import replace
from importlib import metadata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import ROOT, rng, run

import simstudy
from simstudy.core.values.data import Data
from simstudy.core.values.fingerprint import match_fingerprints, parse_fingerprints
from simstudy.generators.milligan import Milligan
from simstudy.methods.hierarchical.linkage import Ward
from simstudy.store.requirements import read_commit, read_pins


def is_same_data(first, second):
    return match_fingerprints(*parse_fingerprints([first.fingerprint(), second.fingerprint()]))


def change_generated_data(monkeypatch, change):
    generate = Milligan.generate

    def generate_changed(self, rng):
        sample = generate(self, rng)
        return replace(sample, data=Data(change(sample.data.features)))

    monkeypatch.setattr(Milligan, "generate", generate_changed)


@pytest.fixture
def study():
    return {
        "replicates": 8,
        "data": {"milligan": {"n": 30}},
        "perturbations": {"noise_variables": {"count": 2}},
        "methods": ["ward"],
    }


def test_fingerprints_ignore_last_digits_and_nothing_else():
    x = rng().integers(-2, 3, size=(200, 5)) * 0.1
    assert is_same_data(Data(x), Data(np.nextafter(x, np.inf)))
    one_cell = x + 1e-6 * (np.arange(x.size) == 17).reshape(x.shape)
    for changed in (-x, 2 * x, x[::-1], x[:, ::-1], x[:-1], one_cell):
        assert not is_same_data(Data(x), Data(changed))
    assert not is_same_data(Data(x, response=x[:, 0]), Data(x, response=x[:, 1]))


def test_last_digits_of_the_data_are_no_difference(study, monkeypatch):
    original = run(study, Path("original"))
    change_generated_data(monkeypatch, lambda x: np.nextafter(x, np.inf))
    moved = run(study, Path("moved"))
    assert not set(original.data_sets["fingerprint"]) & set(moved.data_sets["fingerprint"])
    assert simstudy.reproduce("original", jobs=1).differences == []
    assert "Paired on 8 data sets that the studies share" in str(simstudy.compare(original, moved))
    with warnings.catch_warnings(action="error", category=UserWarning):
        simstudy.replay("original")


def test_other_data_are_a_difference(study, monkeypatch):
    original = run(study, Path("original"))
    change_generated_data(monkeypatch, lambda x: x + 1e-4)
    assert "fingerprint was" in simstudy.reproduce("original", jobs=1).differences[0]
    assert "In 8 pairs the data differ" in str(simstudy.compare(original, run(study, Path("b"))))
    with pytest.warns(UserWarning, match=r"these data differ from the stored run's\."):
        simstudy.replay("original")


def test_requirements_pin_the_environment_without_a_host_or_path(study):
    directory = run(study, Path("out")).folder
    pins = read_pins(directory)
    assert {"numpy", "llvmlite", "mlflow", "sqlalchemy", "pydantic-core"} <= pins.keys()
    assert not {"simstudy", "pytest"} & pins.keys()
    assert pins == {name: metadata.version(name) for name in pins}
    assert not re.search(r"[/\\@:]", (directory / "requirements.txt").read_text())
    head = subprocess.run(["git", "rev-parse", "HEAD"], cwd=ROOT, capture_output=True, text=True)
    assert read_commit(directory).removesuffix("-dirty") == head.stdout.strip()


@pytest.mark.parametrize(
    ("shift", "verdict"),
    [(0.5, "all still agree within Monte Carlo error"), (3, "1 by more than Monte Carlo error")],
)
def test_reproduce_reports_changes_agreement_and_how_to_rebuild(study, cli, shift, verdict):
    directory = run(study, Path("out")).folder
    leaderboard = pd.read_csv(path := directory / "summary/leaderboard.csv")
    leaderboard["mean"] -= shift * leaderboard["mcse"]
    leaderboard.to_csv(path, index=False)
    requirements = directory / "requirements.txt"
    requirements.write_text(re.sub(r"(?m)^pandas==.*", "pandas==1.0", requirements.read_text()))
    status, output, _ = cli("reproduce", directory, "--jobs", 1)
    assert status == 1
    assert re.search(rf"1 of \d+ means changed, {verdict}", output)
    assert f"({shift} standard errors)" in output
    assert f"the library pandas was 1.0, is {pd.__version__}" in output
    assert f"pip install -r {requirements}" in output


def test_a_directory_without_requirements_is_rebuilt_from_its_manifest():
    directory = ROOT / "tests/runs/format_1_defaults"
    recorded = json.loads((directory / "manifest.json").read_text())["libraries"]["numpy"]
    instructions = "\n".join(simstudy.reproduce(directory, jobs=1).rebuild_instructions)
    assert "python3.11 -m venv" in instructions
    assert f"numpy=={recorded}" in instructions


@pytest.mark.parametrize("category", [DeprecationWarning, FutureWarning])
def test_a_deprecation_in_a_fit_fails_the_tests_but_not_the_fit(study, monkeypatch, category):
    dendrogram = Ward.dendrogram

    def warn_and_fit(*arguments):
        warnings.warn("an old interface", category, stacklevel=1)
        return dendrogram(*arguments)

    monkeypatch.setattr(Ward, "dendrogram", warn_and_fit)
    with pytest.raises(category, match="an old interface"):
        run(study, Path("strict"))
    with warnings.catch_warnings(action="ignore"):
        results = run(study, Path("lenient"))
    assert results.problems.empty
    assert results.frame("warnings").empty


def test_replay_escapes_formulas_and_its_data_read_back():
    table = pd.DataFrame({"=SUM(A1)": rng().normal(size=20), "@kind": ["=a", "@b"] * 10})
    table.to_csv("table.csv", index=False)
    entry = {"path": "table.csv", "categorical": ["@kind"]}
    original = run(
        {"replicates": 1, "data": {"file": entry}, "methods": ["k_prototypes"]}, Path("a")
    )
    simstudy.replay("a")
    with Path("a/replay/data.csv").open() as stream:
        header, *rows = csv.reader(stream)
    assert header == ["'=SUM(A1)", "'@kind"]
    assert {row[1] for row in rows} == {"'=a", "'@b"}
    again = run("a/replay/data.yaml", Path("b"), ["replicates=1", "methods=[k_prototypes]"])
    fingerprints = [results.data_sets["fingerprint"][0] for results in (original, again)]
    assert match_fingerprints(*parse_fingerprints(fingerprints))


def test_an_index_function_gets_one_random_stream_per_data_set(study):
    Path("noisy.py").write_text("def noisy(x, labels, rng):\n    return rng.random()\n")
    study |= {"criteria": ["noisy"], "k": {"min": 2, "max": 3}}
    curves = run(study, Path("out"), plugins=["noisy.py"]).curves
    assert curves.groupby("replicate")["value"].nunique().eq(1).all()
    assert curves["value"].nunique() == 8
