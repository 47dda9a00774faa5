"""What keeps a run from waiting: few workers at first, results before the report, and a notice."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from threading import Barrier

import pytest
from joblib.externals.loky.backend.queues import Queue
from support import SIMSTUDY, assert_same_frames, command, run

from simstudy import StudyError
from simstudy.api.running import compute
from simstudy.core.compiling import NOTICE
from simstudy.runner import engines, workers
from simstudy.runner.progress import Progress
from simstudy.store.shards import Chunk
from simstudy.study.load import load_study
from simstudy.tracking.store import Store

CALLER = """
from simstudy.core.arrays import kernel
from simstudy.numerics import mine

@kernel
def outer(x):
    return mine.inner(x) + 1

print(outer(1))
"""


class Thread(ThreadPoolExecutor):
    """Stands in for a worker."""

    kill = ThreadPoolExecutor.shutdown
    started = Future()
    started.set_result(None)


@pytest.fixture
def threads(monkeypatch):
    """Eight cores. Gives the workers that were started."""
    started = []
    monkeypatch.setattr(workers, "wanted", lambda jobs: jobs or 8)
    monkeypatch.setattr(workers, "_idle", [])
    monkeypatch.setattr(workers, "Worker", lambda: started.append(Thread(1)) or started[-1])
    return started


@pytest.mark.parametrize(
    ("jobs", "seconds", "count"), [(None, 2, 4), (None, 600, 8), (6, 2, 6), (6, 600, 6)]
)
def test_the_default_takes_every_core_only_for_long_work(
    threads, monkeypatch, jobs, seconds, count
):
    monkeypatch.setattr(engines, "compute", lambda job, batch, chunk: chunk)
    engine, chunks = engines.Local(jobs), [Chunk(0, i, i + 1) for i in range(20)]
    engine.expect(seconds)
    assert sorted(engine.compute(None, [None], iter(chunks))) == chunks
    assert len(threads) == count


def test_a_slow_first_chunk_does_not_keep_the_other_cores_idle(threads, monkeypatch):
    everyone, chunks = Barrier(8, timeout=60), (Chunk(0, i, i + 1) for i in range(8))
    monkeypatch.setattr(engines, "PATIENCE_SECONDS", 0.01)
    monkeypatch.setattr(engines, "compute", lambda *_: everyone.wait() + 1)
    assert sorted(engines.Local().compute(None, [None], chunks)) == list(range(1, 9))


def test_no_chunk_waits_for_a_worker_that_is_still_starting(threads, monkeypatch):
    monkeypatch.setattr(engines, "compute", lambda job, batch, chunk: chunk)
    slow, chunks = Thread(1), [Chunk(0, i, i + 1) for i in range(20)]
    slow.started, slow.submit = Future(), None
    workers._idle += [Thread(1), slow]
    assert list(engines.Local(2).compute(None, [None], iter(chunks))) == chunks
    assert slow in workers._idle


def test_results_are_announced_before_the_report_is_drawn(small):
    seen = []

    def announce(results):
        seen.append((len(results.leaderboard), Path("out/report.html").exists()))

    compute(load_study(small), Path("out"), 1, Progress(), announce=announce)
    assert seen == [(len(small["methods"]), False)] and Path("out/report.html").exists()


@pytest.mark.slow
def test_the_default_workers_give_the_results_of_one_process(small):
    assert_same_frames(run(small, Path("a"), jobs=None), run(small, Path("b")))


@pytest.mark.slow
def test_a_refused_study_leaves_no_store(small):
    study, store = load_study(small | {"scores": ["robinson_foulds"]}), Store.in_folder(Path("r"))
    with pytest.raises(StudyError, match="applies nowhere"):
        compute(study, Path("out"), 2, Progress(), store=store)
    assert not Path("r").exists()


@pytest.mark.slow
def test_a_reader_that_leaves_does_not_cost_the_report(small):
    Path("s.yaml").write_text(json.dumps(small))
    words = [*SIMSTUDY, "run", "s.yaml", "--no-mlflow"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdout.close()
    assert Path("results/small/report.html").exists()


@pytest.mark.slow
def test_compiling_is_announced_once_and_only_the_first_time():
    study = {"data": ["milligan"], "methods": ["k_means"], "replicates": 4}
    Path("s.yaml").write_text(json.dumps(study))
    env = os.environ | {"NUMBA_CACHE_DIR": str(Path("cache").absolute())}
    runs = (command("run", "s.yaml", "--jobs", 2, "--no-mlflow", "--out", o, env=env) for o in "ab")
    assert [done.stderr.count(NOTICE) for done in runs] == [1, 0]


def test_the_cache_notices_an_edit_to_a_kernel_in_another_file():
    extend = "import simstudy.numerics\nsimstudy.numerics.__path__.append('.')\n"
    Path("own.py").write_text(extend + CALLER)
    env, answers = os.environ | {"NUMBA_CACHE_DIR": str(Path("cache").absolute())}, []
    for factor in (2, 30):
        inner = f"@kernel\ndef inner(x):\n    return {factor} * x\n"
        Path("mine.py").write_text(f"from simstudy.core.arrays import kernel\n{inner}")
        answers.append(int(subprocess.check_output([sys.executable, "own.py"], env=env)))
    assert answers == [3, 31]


def test_stopped_workers_leave_no_thread_for_the_exit_to_cut_off(monkeypatch):
    feed, finished = Queue._feed, []

    def slowly(*arguments):
        feed(*arguments)
        time.sleep(0.05)
        finished.append(True)

    workers.stop()
    monkeypatch.setattr(Queue, "_feed", slowly)
    monkeypatch.setattr(workers, "FEEDER_SECONDS", 10)
    workers.start(2)
    wait([worker.started for worker in workers.idle()])
    workers.stop()
    assert len(finished) == 2
