"""The number of workers, and what `plan` says, follow the memory there is."""

import gc
import weakref

import pytest
from support import assert_same_frames, command, run

from simstudy.api.running import compute
from simstudy.runner import data_sets, engines, garbage, memory, workers
from simstudy.runner.progress import Progress
from simstudy.study.load import load_study

GB = 10**9
HUNGRY = """
import numpy as np

def hungry(features, k, rng):
    return np.ones(100_000_000).astype(bool)[: len(features)] * (np.arange(len(features)) % k)
"""


class Notes(Progress):
    def __init__(self):
        self.heard = []

    def note(self, message):
        self.heard.append(message)


def study(n, method="k_means", replicates=3):
    data = {"normal_mixture": {"n": n, "dimensions": 2}}
    return {"data": data, "methods": [method], "replicates": replicates, "k": {"min": 3, "max": 3}}


@pytest.fixture
def machine(monkeypatch):
    """Two cores and so much memory. Gives the number of workers allowed at each chunk."""

    def make(free):
        allowed, allow = [], engines.Local.allow
        monkeypatch.setattr(memory, "available", lambda: free)
        monkeypatch.setattr(workers, "wanted", lambda jobs: jobs or 2)
        monkeypatch.setattr(
            engines.Local,
            "allow",
            lambda self, each: allow(self, each) or allowed.append(self.workers),
        )
        return allowed

    return make


@pytest.mark.parametrize(
    ("jobs", "free", "count"), [(None, 1, 1), (None, 3, 1), (None, 5, 2), (2, 1, 2)]
)
def test_only_the_default_gives_way_to_memory(machine, jobs, free, count):
    machine(free * GB)
    engine = engines.Local(jobs)
    engine.allow(2 * GB)
    assert engine.workers == count


def test_earlier_data_sets_are_freed_though_the_collector_would_wait(monkeypatch, tmp_path):
    seen, alive = [], []

    def watched(data):
        garbage.make_room(data)
        alive.append(sum(each() is not None for each in seen))
        seen.append(weakref.ref(data))

    monkeypatch.setattr(garbage, "MOST_BYTES", 0)
    monkeypatch.setattr(data_sets, "BYTES_PER_GROUP", 0)
    monkeypatch.setattr(data_sets, "make_room", watched)
    gc.disable()
    try:
        run(study(50, "average", 5) | {"scores": ["silhouette"]}, tmp_path / "out")
    finally:
        gc.enable()
    assert alive == [0] * 5


@pytest.mark.slow
def test_large_data_start_on_few_workers_and_get_more_once_measured(machine, monkeypatch, tmp_path):
    allowed, notes = machine(8 * GB), Notes()
    # This process's own peak is that of the tests before.
    monkeypatch.setattr(memory, "peak", memory.resident)
    found = compute(load_study(study(18_000)), tmp_path / "a", None, notes, report=False)
    assert (allowed[0], allowed[-1]) == (1, 2)
    assert notes.heard == ["Using 1 worker, since each may need 6.1 GB of memory."]
    assert_same_frames(found, run(study(18_000), tmp_path / "b"))


@pytest.mark.slow
def test_a_method_that_takes_more_than_its_data_suggest_loses_workers(machine, tmp_path):
    (tmp_path / "mine.py").write_text(HUNGRY)
    allowed = machine(2 * GB)
    found = run(study(30, "hungry", 8), tmp_path / "out", jobs=None, plugins=[tmp_path / "mine.py"])
    assert (allowed[0], allowed[-1]) == (2, 1)
    assert len(found.scores) == 8 and found.problems.empty


@pytest.mark.slow
def test_plan_states_the_memory_that_a_method_takes(tmp_path):
    (tmp_path / "mine.py").write_text(HUNGRY)
    (tmp_path / "s.yaml").write_text(
        "data: [milligan]\nmethods: [hungry]\nreplicates: 2\nk: {min: 3, max: 3}\n"
    )
    printed = command("plan", tmp_path / "s.yaml", "--plugin", tmp_path / "mine.py").stdout
    # It holds 0.9 GB, in a watched process beside its worker.
    assert 1.5 <= float(printed.split("Memory: about ")[1].split()[0]) <= 1.9


@pytest.mark.parametrize(
    ("job", "step", "left"), [("max", "max", None), ("5000", "max", 4000), ("5000", "3000", 2000)]
)
def test_the_tightest_control_group_counts(job, step, left, tmp_path, monkeypatch):
    (tmp_path / "cgroup").write_text("0::/job/step\n")
    for folder, limit in (("job", job), ("job/step", step)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "memory.max").write_text(f"{limit}\n")
        (tmp_path / folder / "memory.stat").write_text("anon 1000\nfile 900\n")
    monkeypatch.setattr(memory, "PROCESS", tmp_path)
    monkeypatch.setattr(memory, "CONTROL_GROUPS", tmp_path)
    assert memory.available() == left if left else memory.available() > 10**6


def test_the_peak_is_known_where_the_system_does_not_list_it(tmp_path, monkeypatch):
    listed = memory.peak()
    (tmp_path / "status").write_text("VmRSS: 1 kB\n")
    monkeypatch.setattr(memory, "PROCESS", tmp_path)
    assert 0.9 * listed <= memory.peak() < 100 * listed
