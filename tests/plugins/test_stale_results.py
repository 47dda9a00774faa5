"""Stored results of the user's code are reused only while a fresh run would give the same."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import assert_same_frames, run, snapshot

from simstudy import StudyError
from simstudy.api.running import compute
from simstudy.core.file_log import MISSING, MODIFIED, FileLog, compute_digest
from simstudy.runner.progress import Progress
from simstudy.study.live_code import LiveCode
from simstudy.study.load import load_study

OUT = Path("out")
STUDY = {
    "name": "s",
    "replicates": 4,
    "k": {"min": 3, "max": 3},
    "data": {"milligan": {"n": 30, "clusters": 3}},
    "methods": ["bands", "ward"],
}
BANDS = """
import os, sys
from pathlib import Path
{header}
def bands(features, k, rng):
    {statement}
    return features[:, column].argsort().argsort() * k // len(features)
"""
CLASS_DEFAULT = """
from pathlib import Path
from simstudy import Partitioner

class Bands(Partitioner):
    column: int = int(Path("column.txt").read_text())

    def partition(self, data, k, rng):
        return data.features[:, self.column].argsort().argsort() * k // data.n
"""
R_BANDS = 'bands <- function(x, k) ceiling(rank(x[, v + 1], ties.method = "first") * k / nrow(x))'
needs_r = pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")


class RecordedProgress(Progress):
    def __init__(self):
        self.messages, self.computed_count = [], 0

    def note(self, message):
        self.messages.append(message)

    def warn(self, message):
        self.messages.append(message)

    def advance(self, count):
        self.computed_count += count


def write_plugin(statement, header=""):
    Path("mine.py").write_text(BANDS.format(header=header, statement=statement))
    return ["mine.py"]


def run_recorded(study, plugins, overrides=(), jobs=1):
    progress = RecordedProgress()
    results = compute(load_study(study, overrides, plugins), None, jobs, progress, report=False)
    return results, progress


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "source", "path", "template"),
    [
        ("mine.py", CLASS_DEFAULT, "column.txt", "{}"),
        (
            "mine.py",
            BANDS.format(header="", statement="sys.path.append('lib'); from lazy_ import column"),
            "lib/lazy_.py",
            "column = {}",
        ),
        pytest.param(
            "mine.R", f'v <- read.csv("v.csv")$v\n{R_BANDS}', "v.csv", "v\n{}\n", marks=needs_r
        ),
    ],
    ids=["default read at import", "import inside a function", "read.csv"],
)
def test_an_edited_input_file_gives_the_results_of_a_fresh_run(name, source, path, template):
    Path("lib").mkdir()
    Path(name).write_text(source)
    Path(path).write_text(template.format(0))
    first, _ = run_recorded(STUDY, [name])
    assert first.manifest.opened_files == {path: compute_digest(path)}
    Path(path).write_text(template.format(2) + "\n")
    edited, progress = run_recorded(STUDY, [name])
    assert "New or changed: methods bands." in "".join(progress.messages)
    assert not edited.scores.equals(first.scores)
    assert_same_frames(edited, run(STUDY, OUT, plugins=[name]))


@pytest.mark.slow
def test_a_file_that_one_fit_reads_blocks_resuming_and_extending():
    plugins = write_plugin(
        "column = int(Path('rare.txt').read_text()) if len(features) == 39 else 0"
    )
    study = STUDY | {"replicates": 1, "data": {"milligan": {"vary": {"n": list(range(30, 40))}}}}
    Path("rare.txt").write_text("0")
    run(study, OUT, plugins=plugins)
    before = snapshot(OUT)
    for edit in (lambda: Path("rare.txt").write_text("2"), Path("rare.txt").unlink):
        edit()
        with pytest.raises(StudyError, match=r"rare\.txt, which a plug-in reads, has changed"):
            run(study, OUT, ["replicates=2"], plugins=plugins)
    assert snapshot(OUT) == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("overrides", "jobs"), [([], 2), (["+methods=[single]", "~methods.ward"], 1)]
)
def test_an_input_that_is_no_file_is_found_by_recomputing(monkeypatch, overrides, jobs):
    plugins = write_plugin("column = int(os.environ['COLUMN'])")
    monkeypatch.setenv("COLUMN", "0")
    first, _ = run_recorded(STUDY, plugins, jobs=jobs)
    monkeypatch.setenv("COLUMN", "2")
    edited, _ = run_recorded(STUDY, plugins, overrides, jobs)
    assert edited.folder != first.folder
    assert_same_frames(edited, run(STUDY, OUT, overrides, plugins=plugins))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("section", "function"),
    [
        ("data", "def mine(rng): return rng.normal(size=(30, 2)), [0, 1, int(VALUE)] * 10"),
        ("scores", "def mine(labels, truth, rng): return float(VALUE)"),
        ("criteria", "def mine(features, labels, rng): return float(VALUE)"),
    ],
)
def test_every_role_is_recomputed(monkeypatch, section, function):
    Path("roles.py").write_text(f"import os\nVALUE = os.environ['VALUE']\n{function}")
    study = STUDY | {"methods": ["ward"], section: ["mine"]}
    monkeypatch.setenv("VALUE", "1")
    run(study, OUT, plugins=["roles.py"])
    monkeypatch.setenv("VALUE", "2")
    with pytest.raises(StudyError, match=r"recomputing replicate \d gave other results"):
        run(study, OUT, plugins=["roles.py"])


@pytest.mark.slow
def test_unchanged_inputs_are_resumed_and_inherited_by_a_sibling():
    plugins = write_plugin(
        "column = int(Path('column.txt').read_text()); print(1, file=open('log.txt', 'a'))"
    )
    Path("column.txt").write_text("0")
    first, _ = run_recorded(STUDY, plugins)
    extended, progress = run_recorded(STUDY, plugins, ["replicates=6"])
    assert (extended.folder, progress.computed_count) == (first.folder, 2)
    sibling, progress = run_recorded(STUDY | {"methods": {"renamed": {"use": "bands"}}}, plugins)
    assert (sibling.folder != first.folder, progress.computed_count) == (True, 0)
    assert list(sibling.manifest.opened_files) == ["column.txt"]


@pytest.mark.slow
@pytest.mark.parametrize("reader", ['readRDS("v.rds")', 'local({load("v.rds.rda"); v})'])
@needs_r
def test_r_records_what_it_reads_and_not_what_it_writes(reader):
    subprocess.run(
        ["Rscript", "-e", 'v <- 0; saveRDS(v, "v.rds"); save(v, file = "v.rds.rda")'], check=True
    )
    Path("mine.R").write_text(
        "library(mclust)\n"
        f'v <- {reader}\nlog <- file("log.txt"); writeLines(date(), log); close(log)\n{R_BANDS}'
    )
    (path,) = run(STUDY, OUT, plugins=["mine.R"]).manifest.opened_files
    assert f'"{path}"' in reader


def test_the_log_holds_inputs_only():
    for name in ("input", "edited", "temporary"):
        Path(name).write_text("a")
    log = FileLog()
    with log.record():
        Path("output").write_text("a")
        for path in ("input", "edited", "temporary", "output", np.__file__):
            Path(path).read_bytes()
        with pytest.raises(FileNotFoundError):
            Path("optional").read_bytes()
    Path("temporary").unlink()
    log.get_digests()
    Path("edited").write_text("ab")
    with log.record():
        Path("edited").read_bytes()
    expected = {"input": compute_digest("input"), "edited": MODIFIED, "optional": MISSING}
    assert log.get_digests() == expected


@pytest.mark.parametrize(
    "wrapper", ["np.vectorize(helper)", "np.array([helper])", "deque([lambda x: helper(x)])"]
)
def test_a_helper_inside_a_library_object_is_part_of_the_digest(wrapper):
    def compute_code_digest(factor):
        namespace = {"__name__": "__main__"}
        imports = "import numpy as np\nfrom collections import deque"
        exec(f"{imports}\ndef helper(x): return {factor} * x\nheld = {wrapper}", namespace)
        return LiveCode(namespace["held"]).digest

    assert compute_code_digest(2) == compute_code_digest(2) != compute_code_digest(3)


@pytest.mark.parametrize(
    ("metadata", "is_library"), [("vendored-1.2.dist-info", True), ("vendored.egg-info", False)]
)
def test_an_installed_library_on_the_search_path_counts_by_version(
    monkeypatch, metadata, is_library
):
    files = {
        "vendored/__init__.py": "COLUMN = 0",
        f"{metadata}/METADATA": "Name: vendored\nVersion: 1.2\n",
        f"{metadata}/{'RECORD' if is_library else 'SOURCES.txt'}": "vendored/__init__.py",
    }
    for name, text in files.items():
        Path("target", name).parent.mkdir(parents=True, exist_ok=True)
        Path("target", name).write_text(text)
    monkeypatch.syspath_prepend("target")
    plugins = load_study(STUDY, plugins=write_plugin("column = 0", "import vendored")).plugins
    del sys.modules["vendored"]
    assert ("vendored" in plugins.libraries()) == is_library
    assert ("vendored/__init__.py" in plugins.copies()) != is_library


@pytest.mark.slow
def test_a_study_with_ranges_is_verified_at_its_stored_points(monkeypatch):
    plugins = write_plugin("column = int(os.environ['COLUMN'])")
    study = STUDY | {
        "replicates": 20,
        "data": {"normal_mixture": {"n": 30, "clusters": 3}},
        "explore": {"data.normal_mixture.separation": [0.0, 0.5]},
    }
    monkeypatch.setenv("COLUMN", "0")
    first, _ = run_recorded(study, plugins)
    again, progress = run_recorded(study, plugins)
    assert (again.folder, progress.computed_count) == (first.folder, 0)
    monkeypatch.setenv("COLUMN", "1")
    with pytest.raises(StudyError, match=r"other results for methods\.bands"):
        run(study, first.folder, plugins=plugins)
