"""Classes, functions and estimators that are given in Python, as from a notebook."""

import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from jupyter_client.manager import start_new_kernel
from sklearn.cluster import DBSCAN, KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import pairwise_distances
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from support import assert_same_frames, rng, run, sample

import simstudy
from simstudy import Seed, StudyError
from simstudy.methods.hierarchical.linkage import Flexible
from simstudy.study.live_code import LiveCode
from simstudy.study.load import load_study

CELL = '''
import numpy as np
from scipy.cluster.hierarchy import linkage
from simstudy import Partitioner

COLUMN = 0

def ranks(values):
    return values.argsort().argsort()

def bands(features, k, rng, noise=0.0):
    return ranks(features[:, COLUMN] + noise * rng.random(len(features))) * k // len(features)

def tree(features):
    return linkage(features, "ward")

class Bands(Partitioner):
    variable: int = 0
    """Which."""

    def partition(self, data, k, rng):
        return ranks(data.features[:, self.variable]) * k // data.n
'''


def cell(text=CELL):
    names = {"__name__": "__main__"}
    exec(text, names)
    return names


def keys(methods):
    return [
        v.key for v in load_study({"data": ["uniform"], "methods": methods}).variants["methods"]
    ]


def test_built_in_and_scikit_learn_objects_are_the_entries_that_a_file_would_hold():
    piped = make_pipeline(StandardScaler(), PCA(np.int64(2)), KMeans(n_init=3))
    steps = [
        "sklearn.preprocessing.StandardScaler",
        {"use": "sklearn.decomposition.PCA", "n_components": 2},
    ]
    written = {
        "a": {"use": "flexible", "beta": -0.5},
        "b": {"use": "sklearn.cluster.DBSCAN", "eps": 2},
        "c": {
            "use": "pipeline",
            "steps": steps,
            "method": {"use": "sklearn.cluster.KMeans", "n_init": 3},
        },
        "d": {"use": "flexible"},
    }
    assert keys({"a": Flexible(beta=-0.5), "b": DBSCAN(eps=2), "c": piped, "d": Flexible}) == keys(
        written
    )
    with pytest.warns(UserWarning, match="n_clusters=3 of KMeans gives way"):
        assert keys([KMeans(3)]) == keys(["sklearn.cluster.KMeans"])


@pytest.mark.parametrize(
    ("old", "new"),
    [("COLUMN = 0", "COLUMN = 1"), ("values.argsort()", "(-values).argsort()"), ("0.0", "0.1")],
)
def test_a_functions_identity_has_all_that_it_uses_but_not_its_place(old, new):
    digests = [
        LiveCode(cell(text)["bands"]).digest
        for text in (CELL, "\n\n# x" + CELL, CELL.replace(old, new))
    ]
    assert digests[0] == digests[1] != digests[2]


@pytest.mark.parametrize(
    ("old", "new"), [("int = 0", "int = 1"), ("values.argsort()", "(-values).argsort()")]
)
def test_so_has_that_of_a_class(old, new):
    digests = [
        LiveCode(cell(text)["Bands"]).digest for text in (CELL, CELL, CELL.replace(old, new))
    ]
    assert digests[0] == digests[1] != digests[2]


def test_what_cannot_be_sent_or_told_apart_is_refused():
    lock = threading.Lock()
    with pytest.raises(StudyError, match="cannot be copied"):
        keys([lambda features, k, rng: lock])
    with pytest.raises(StudyError, match="two different objects are named bands"):
        keys({"a": cell()["bands"], "b": cell(CELL.replace("= 0\n", "= 1\n"))["bands"]})
    with pytest.raises(StudyError, match="a function there takes x or d"):
        keys([lambda labels, truth: 0])


def methods_of(names):
    logged = make_pipeline(FunctionTransformer(np.arcsinh), KMeans(n_init=1))
    return {
        "function": {"use": names["bands"], "vary": {"noise": [0, 5]}},
        "class": names["Bands"],
        "instance": names["Bands"](variable=1),
        "partial": partial(names["bands"], noise=2),
        "anonymous": lambda points, k, rng: rng.integers(k, size=len(points)),
        "tree": names["tree"],
        "logged": logged,
        "ward": None,
    }


@pytest.mark.slow
def test_a_study_of_objects_runs_in_workers_and_says_what_reproduce_needs(small):
    names = cell()
    small |= {"methods": methods_of(names), "criteria": ["silhouette"]}
    results = run(small, None, jobs=2)
    assert results.problems.empty
    scores = (
        results.scores.fillna({"noise": 0})
        .query("noise == 0")
        .groupby("method")["value"]
        .apply(list)
    )
    assert scores["function"] == scores["class"] != scores["instance"]
    assert scores["tree"] == scores["ward"]
    assert (results.folder / "study.yaml").read_text().startswith("# This study uses objects")
    with pytest.raises(StudyError, match=r"given in Python: interactive\.Bands, .*plugins=\["):
        simstudy.reproduce(results.folder)
    again = [v for v in methods_of(cell()).values() if not isinstance(v, dict | None)]
    assert simstudy.reproduce(results.folder, jobs=1, plugins=[*again, cell()["bands"]])
    assert simstudy.rebuild_report(results.folder, mlflow=False).leaderboard.equals(
        results.leaderboard
    )

    names["COLUMN"] = 2
    edited = run(small, None)
    assert edited.folder != results.folder
    assert_same_frames(edited, run(small, Path("fresh")))


@pytest.mark.slow
def test_the_cells_can_be_given_again_as_a_file(small):
    study = small | {"criteria": []}
    call = f"simstudy.run({study!r} | {{'methods': [bands, Bands]}}, out='out', mlflow=False)"
    Path("script.py").write_text(f"{CELL}\nimport simstudy\n{call}")
    subprocess.run([sys.executable, "script.py"], check=True)
    assert "def bands" in Path("out/plugins/given.txt").read_text()
    Path("interactive.py").write_text(CELL)
    assert simstudy.reproduce("out", jobs=1, plugins=["interactive.py"])


@pytest.mark.slow
def test_a_module_that_was_edited_after_its_import_runs_as_it_was_imported(small, monkeypatch):
    Path("my_methods.py").write_text(CELL)
    monkeypatch.syspath_prepend(Path.cwd())
    import my_methods

    monkeypatch.setitem(sys.modules, "my_methods", sys.modules.pop("my_methods"))
    Path("my_methods.py").write_text("raise SystemExit")
    assert run(
        small | {"methods": [my_methods.bands, my_methods.Bands]}, Path("out")
    ).problems.empty


def test_identity_covers_what_was_learned_or_set_on_the_side():
    def digests():
        return [LiveCode(names[name]).digest for name in ("uses", "Hidden", "marked")]

    text = (
        "def uses(features, k, rng): return pca.transform(features)\n"
        "def marked(features, k, rng): return marked.column\n"
        "class Hidden(Bands):\n    _column: int = {0}\n"
        "marked.column = {0}\n"
    )
    found = []
    for value in (0, 0, 1):
        names = cell(CELL + text.format(value))
        names["pca"] = PCA(1).fit(rng(value).normal(size=(9, 2)))
        found.append(digests())
    assert found[0] == found[1]
    assert not set(found[0]) & set(found[2])


def test_a_step_may_return_dissimilarities_but_a_pipeline_may_not_smuggle_them():
    steps = [lambda distances, rng: distances]
    entry = {"use": "pipeline", "steps": steps, "method": "average"}
    (variant,) = load_study({"data": ["uniform"], "methods": [entry]}).variants["methods"]
    data = sample().data
    assert np.array_equal(variant.component.fit(data, Seed("0")).data.distances, data.distances)
    with pytest.raises(StudyError, match="precomputed"):
        keys([make_pipeline(FunctionTransformer(pairwise_distances), DBSCAN(metric="precomputed"))])


@pytest.mark.slow
def test_compiled_and_cached_helpers_follow_an_edit(small):
    names = cell(
        "import functools, numba\n"
        "COLUMN = 0\n"
        "@numba.njit\n"
        "def column(x): return x[:, COLUMN].copy()\n"
        "@functools.cache\n"
        "def shift(): return 0\n"
        "def bands(x, k, rng): return column(x).argsort().argsort() * k // len(x) + shift()\n"
    )
    small |= {"methods": [names["bands"]], "criteria": []}
    first = run(small, Path("first"))
    names["COLUMN"] = 1
    assert first.problems.empty
    assert not run(small, Path("second")).scores.equals(first.scores)


ANNOTATED_CELL = """
import dataclasses
from typing import TYPE_CHECKING
from pydantic import NonNegativeInt
from simstudy import Partitioner
lazy import xml.dom.minidom
lazy from scipy.stats import rankdata

if TYPE_CHECKING:
    from numpy.typing import NDArray

class Slices(Partitioner):
    variable: NonNegativeInt = 0

    def partition(self, data, k, rng):
        return data.features[:, self.variable].argsort().argsort() * k // data.n

@dataclasses.dataclass(frozen=True, slots=True)
class Config:
    variable: int = 1
    history: list[DefinedLater] = dataclasses.field(default_factory=list)

class DefinedLater: ...

config = Config()

def configured(features: NDArray, k: int, rng):
    return features[:, config.variable].argsort().argsort() * k // len(features)

def lazily_imported(features, k, rng):
    variable = int(xml.dom.minidom.parseString("<a>1</a>").firstChild.firstChild.data)
    return (rankdata(features[:, variable]).astype(int) - 1) * k // len(features)

methods = {
    "default": Slices,
    "instance": Slices(variable=1),
    "configured": configured,
    "lazily_imported": lazily_imported,
}
"""


def test_digest_follows_annotated_defaults_and_ignores_whether_a_lazy_import_was_used():
    def get_digests(names):
        return [LiveCode(method).digest for method in names["methods"].values()]

    used = cell(ANNOTATED_CELL)
    used["lazily_imported"](np.eye(3), 2, None)
    original = get_digests(cell(ANNOTATED_CELL))
    assert get_digests(used) == original
    edited = get_digests(cell(ANNOTATED_CELL.replace("variable: int = 1", "variable: int = 2")))
    assert [a == b for a, b in zip(original, edited)] == [True, True, False, True]


@pytest.mark.slow
def test_annotated_classes_dataclasses_and_lazy_imports_run_in_a_jupyter_kernel():
    run_cell = (
        "import simstudy\n"
        "study = {'replicates': 3, 'data': 'milligan', 'methods': methods}\n"
        "simstudy.run(study, out='out', jobs=2, mlflow=False)"
    )
    manager, client = start_new_kernel(kernel_name="python3", cwd=Path.cwd())
    try:
        for source in (ANNOTATED_CELL, run_cell):
            reply = client.execute_interactive(source, timeout=600)["content"]
            assert reply["status"] == "ok", reply.get("evalue")
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    results = simstudy.load("out")
    assert results.problems.empty
    scores = results.scores.groupby("method")["value"].apply(list)
    assert scores["instance"] == scores["configured"] == scores["lazily_imported"]
    assert scores["instance"] != scores["default"]
