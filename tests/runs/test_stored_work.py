"""Nothing that was computed is lost by an interruption, a missing file or a look at the folder."""

import json
import shutil
from pathlib import Path

import pytest
from support import assert_same_frames, run, snapshot

import simstudy
from simstudy.api import running
from simstudy.api.running import compute
from simstudy.core.errors import StudyError
from simstudy.runner import sweep
from simstudy.runner.progress import Progress
from simstudy.store import staging
from simstudy.study.load import load_study

pytestmark = pytest.mark.slow
OUT = Path("out")
STAGING = OUT / "extension"


def interrupt(study, overrides, after=2):
    """Ctrl-C when so many shards have been written."""
    write, written = sweep.write_shard, []

    def counting(*arguments):
        if len(written) == after:
            raise KeyboardInterrupt
        written.append(write(*arguments))
        return written[-1]

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(sweep, "write_shard", counting)
        compute(load_study(study, overrides), OUT, 1, Progress(), report=False)


def snapshot_finished_study():
    files = snapshot(OUT)
    return {path: content for path, content in files.items() if STAGING not in path.parents}


@pytest.mark.parametrize("has_shards", [True, False])
@pytest.mark.parametrize("extension", ["replicates=40", "+methods=[single]"])
def test_a_finished_study_is_intact_until_its_extension_ends(small, extension, has_shards):
    scores = run(small, OUT).scores
    if not has_shards:
        shutil.rmtree(OUT / "shards")
    before = snapshot(OUT)
    interrupt(small, [extension], after=1)
    assert snapshot_finished_study() == before
    assert simstudy.load(OUT).scores.equals(scores)
    assert simstudy.reproduce(OUT, jobs=1)

    staged = snapshot(STAGING / "shards")
    assert run(small, OUT).scores.equals(scores)
    assert snapshot(STAGING / "shards") == staged

    assert_same_frames(run(small, OUT, [extension]), run(small, Path("fresh"), [extension]))
    assert {path.name for path in staged} <= {path.name for path in (OUT / "shards").iterdir()}
    assert not STAGING.exists()
    assert simstudy.reproduce(OUT, jobs=1)


def test_report_keeps_the_finished_summaries_and_names_the_stopped_extension(small, cli):
    run(small, OUT)
    summaries = snapshot(OUT / "summary")
    interrupt(small, ["replicates=40"])
    status, output, errors = cli("report", OUT, "--no-mlflow")
    assert (status, "partial" in output) == (0, False)
    assert f"{STAGING} holds an unfinished extension" in errors
    assert snapshot(OUT / "summary") == summaries


def test_loading_the_staging_directory_shows_its_new_results_and_writes_nothing(small):
    row_count = len(run(small, OUT).scores)
    interrupt(small, ["replicates=40"])
    before = snapshot(OUT)
    with pytest.warns(UserWarning, match="unfinished"):
        assert len(simstudy.load(STAGING).scores) > row_count
    assert snapshot(OUT) == before


def test_a_finer_precision_stopped_after_a_round_leaves_the_finished_study(small, monkeypatch):
    study = small | {"replicates": 2000, "precision": 0.05, "criteria": [], "methods": ["average"]}
    finished = run(study, OUT)
    before, export_tables = snapshot(OUT), running.export_tables

    def export_and_stop(directory, manifest, shards):
        export_tables(directory, manifest, shards)
        if manifest.replicates > finished.manifest.replicates:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(running, "export_tables", export_and_stop)
        run(study, OUT, ["precision=0.001"])
    assert snapshot_finished_study() == before
    assert run(study, OUT).manifest.replicates == finished.manifest.replicates


def test_another_extension_keeps_a_stopped_one_until_it_is_redundant(small):
    run(small, OUT)
    interrupt(small, ["replicates=12"])
    staged = snapshot(STAGING)
    assert_same_frames(run(small, OUT, ["replicates=5"]), run(small, Path("a"), ["replicates=5"]))
    assert snapshot(STAGING) == staged
    assert_same_frames(run(small, OUT, ["replicates=12"]), run(small, Path("b"), ["replicates=12"]))
    assert simstudy.reproduce(OUT, jobs=1)
    assert list(OUT.glob("extension*")) == []


def test_a_refused_extension_leaves_no_staging_directory(small):
    run(small, OUT)
    before = snapshot(OUT)
    with pytest.raises(StudyError, match="applies nowhere"):
        run(small, OUT, ["+scores=[robinson_foulds]"])
    assert snapshot(OUT) == before


@pytest.mark.parametrize("interrupted_name", ["shards", "scores.parquet", "manifest.json"])
def test_an_interrupted_commit_is_rolled_forward(small, monkeypatch, interrupted_name):
    run(small, OUT)
    (OUT / "report.html").write_text("of 3 replicates")
    move_over = staging._move_over

    def move_or_stop(source, target):
        if source.name == interrupted_name:
            raise KeyboardInterrupt
        move_over(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(staging, "_move_over", move_or_stop)
        run(small, OUT, ["replicates=5"])
    assert not (OUT / "report.html").exists()
    expected = run(small, Path("fresh"), ["replicates=5"])
    monkeypatch.setattr(sweep, "write_shard", None)  # Nothing may be computed again.
    assert_same_frames(run(small, OUT, ["replicates=5"]), expected)


@pytest.mark.parametrize("table_too", [False, True])
def test_report_never_rebuilds_tables_from_fewer_shards(small, cli, table_too):
    run(small, OUT)
    min((OUT / "shards").iterdir()).unlink()
    if table_too:
        (OUT / "tables/curves.parquet").unlink()
    tables = snapshot(OUT / "tables")
    status, _, errors = cli("report", OUT, "--no-mlflow")
    assert snapshot(OUT / "tables") == tables
    assert (status, "simstudy run" in errors) == (int(table_too), table_too)


@pytest.mark.parametrize("damage", ["", "{", "[1]", '{"all": [], "sha256": "0"}', "\udcff"])
def test_damaged_side_files_are_rebuilt(small, cli, damage):
    small |= {"criteria": [], "replicates": 2}
    run(small, OUT, report=True)
    examples = json.loads((OUT / "examples.json").read_text())
    for path in (OUT / "examples.json", *OUT.glob("*/.written")):
        path.write_text(damage, errors="surrogateescape")
    assert cli("report", OUT, "--no-mlflow")[0] == 0
    assert json.loads((OUT / "examples.json").read_text()) == examples


@pytest.mark.parametrize(
    "extension", ["+methods=[single]", "precision=0.015", "+perturbations=[noise_variables]"]
)
def test_with_precision_an_extended_study_stops_where_a_fresh_one_does(small, extension):
    study = small | {"replicates": 2000, "precision": 0.02, "criteria": [], "methods": ["average"]}
    assert run(study, OUT).manifest.replicates > 30
    assert_same_frames(run(study, OUT, [extension]), run(study, Path("fresh"), [extension]))
