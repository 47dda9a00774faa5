import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import PLUGIN, assert_same_frames, run, sample, snapshot

import simstudy
from simstudy.core.errors import RunError, StudyError
from simstudy.store.compare import frame_differences
from simstudy.store.folder import locked

OUT = Path("out")


@pytest.fixture
def on_file(small):
    drawn = sample(n=30)
    Path("mine").mkdir()
    pd.DataFrame(drawn.data.features, columns=list("abcd")).assign(group=drawn.labels).to_csv(
        "mine/t.csv", index=False
    )
    study = small | {"data": {"file": {"path": "t.csv", "labels": "group"}}}
    Path("mine/s.yaml").write_text(json.dumps(study))
    return "mine/s.yaml"


def test_growing_a_study_computes_only_what_is_new_and_equals_a_fresh_run(small, monkeypatch):
    study = small | {
        "methods": {"slices": {"log": "calls"}, "picky": None},
        "criteria": ["silhouette"],
    }
    steps = [
        "replicates=5",
        "+methods=[k_means]",
        "data.milligan.clusters=2,3,4",
        "+perturbations=[metric]",
    ]
    with monkeypatch.context() as patch:
        # Verification repeats a sample of the stored fits, which would be counted too.
        patch.setattr("simstudy.runner.verification.SAMPLE_SIZE", 0)
        for count in range(len(steps) + 1):
            run(study, OUT, steps[:count], plugins=[PLUGIN])
    # Each run repeats its first fit of the method, to time it.
    counts = Counter(Path("calls").read_text().splitlines())
    repeated = {call.split()[0] for call, count in counts.items() if count > 1}
    assert len(repeated) <= len(steps) + 1 < len({call.split()[0] for call in counts}) / 2
    assert max(counts.values()) <= 2
    steps += [
        "+criteria=[gap]",
        "+scores=[rand]",
        "+methods=[ward]",
        "replicates=6",
        "+perturbations=[subsample]",
    ]
    assert_same_frames(
        run(study, OUT, steps, plugins=[PLUGIN]), run(study, Path("fresh"), steps, plugins=[PLUGIN])
    )


def test_running_again_changes_nothing(small):
    run(small, OUT, report=True)
    before = snapshot(OUT)
    run(OUT / "study.yaml", OUT, report=True)
    assert snapshot(OUT) == before


@pytest.mark.parametrize(
    "harm", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-9] + b"x" * 9)]
)
def test_lost_or_damaged_files_are_recomputed(small, harm):
    run(small, OUT)
    harm(min((OUT / "shards").iterdir()))
    harm(OUT / "tables/scores.parquet")
    with pytest.warns(UserWarning, match="partial"):
        assert any("partial" in sentence for sentence in simstudy.load(OUT).findings)
    assert_same_frames(run(small, OUT), run(small, Path("fresh")))


def test_a_finished_folder_needs_no_shards(small):
    scores = run(small, OUT).scores
    shutil.rmtree(OUT / "shards")
    assert simstudy.load(OUT).scores.equals(scores)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("seed=8", "seed was 7, is 8"),
        ("methods.k_means.starts=3", "methods.k_means: starts was 2, is 3"),
        ("replicates=2", "3 replicates are stored"),
        ("~methods.ward", "methods.ward is stored"),
        ("k.max=6", "k was 1..5, is 1..6"),
    ],
)
def test_another_study_is_refused_by_out_and_otherwise_goes_to_a_sibling(small, override, message):
    home = run(small, None).folder
    before = snapshot(home)
    with pytest.raises(StudyError, match=message):
        run(small, home, [override])
    assert [run(small, None, [override]).folder.name for _ in range(2)] == ["small-2"] * 2
    assert snapshot(home) == before
    assert run(small, None).folder == home


def test_a_changed_file_plug_in_or_library_is_another_study(on_file):
    plugin = Path(shutil.copy(PLUGIN, "own_copy.py"))
    run(on_file, OUT, plugins=[plugin])
    for path, old, new, message in (
        (Path("mine/t.csv"), "a,b", "a ,b", "input file has changed"),
        (plugin, "luck", "joy", "plug-in own_copy has changed"),
        (OUT / "manifest.json", '"numpy": "', '"numpy": "0.', "library numpy was 0"),
    ):
        text = path.read_text()
        path.write_text(text.replace(old, new))
        with pytest.raises(StudyError, match=message):
            run(on_file, OUT, plugins=[plugin])
        path.write_text(text)


def test_other_peoples_files_are_left_alone(small):
    OUT.mkdir()
    (OUT / "thesis.tex").write_text("mine")
    with pytest.raises(StudyError, match="holds other files"):
        run(small, OUT)
    assert list(OUT.iterdir()) == [OUT / "thesis.tex"]


def test_a_second_run_on_a_folder_is_refused(small):
    run(small, OUT)
    with locked(OUT), pytest.raises(RunError, match="another simstudy"):
        run(small, OUT)


def test_reproduce_needs_only_the_folder_and_does_not_touch_it(on_file, cli):
    run(on_file, OUT)
    shutil.rmtree("mine")
    moved = OUT.rename("moved")
    before = snapshot(moved)
    status, output, _ = cli("reproduce", moved, "--jobs", 1)
    assert (status, output.split(":")[0]) == (0, "Reproduced")
    assert snapshot(moved) == before
    assert_same_frames(run(moved / "study.yaml", Path("rerun")), simstudy.load(moved))


def test_reproduce_names_a_changed_number(small, cli):
    run(small, OUT)
    scores = pd.read_parquet(OUT / "tables/scores.parquet")
    scores.loc[7, "value"] = 0.123
    scores.to_parquet(OUT / "tables/scores.parquet")
    status, output, _ = cli("reproduce", OUT, "--jobs", 1)
    assert status == 1
    assert "method=ward" in output
    assert "value was 0.123" in output


def test_reproduce_checks_summaries_when_they_are_all_there_is(small):
    run(small, OUT)
    for name in ("tables", "shards"):
        shutil.rmtree(OUT / name)
    assert simstudy.reproduce(OUT, jobs=1)
    (OUT / "study.yaml").write_text((OUT / "study.yaml").read_text().replace("seed: 7", "seed: 8"))
    outcome = simstudy.reproduce(OUT, jobs=1)
    assert not outcome
    assert outcome.changes == ["the seed was 7, is 8"]


def test_a_saved_plug_in_runs_only_when_named(small):
    run(small | {"methods": ["slices"]}, OUT, plugins=[PLUGIN])
    with pytest.raises(StudyError, match=r"--plugin out/plugins/examples\.py"):
        simstudy.reproduce(OUT)
    assert simstudy.reproduce(OUT, jobs=1, plugins=[OUT / "plugins/examples.py"])


def test_a_later_format_is_not_guessed_at(small):
    run(small, OUT)
    manifest = OUT / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    with pytest.raises(RunError, match="later simstudy"):
        simstudy.load(OUT)


@pytest.mark.parametrize(
    ("fresh", "is_same"),
    [([1, 1, 0, -1], True), ([0, 1, 1, -1], False), ([0, 0, -1, 1], False), ([0, 0, 1], False)],
)
def test_a_partition_is_reproduced_whatever_its_clusters_are_numbered(fresh, is_same):
    frames = (pd.DataFrame({"labels": [np.array(own), None]}) for own in ([0, 0, 1, -1], fresh))
    assert (not list(frame_differences("partitions", *frames))) == is_same


def test_the_recorded_processor_is_the_one_that_the_kernels_are_compiled_for():
    code = "from simstudy.store.environment import machine; print(machine()['cpu'])"
    env = os.environ | {"NUMBA_CPU_NAME": "generic"}
    assert subprocess.check_output([sys.executable, "-c", code], env=env).split()[-1] == b"generic"
