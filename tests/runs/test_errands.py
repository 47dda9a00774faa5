"""Workers share the rendering of figures, and nothing depends on whether they do."""

import os
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from threading import Event, get_ident

import matplotlib
import pytest

from simstudy.api.running import compute
from simstudy.report.page.render import write_page
from simstudy.runner import workers
from simstudy.runner.engines import Local
from simstudy.runner.errands import MOST_EACH, Errands
from simstudy.runner.progress import Progress
from simstudy.study.load import load_study
from simstudy.tracking.log import find
from simstudy.tracking.store import Store


def logged_runs(store):
    with store.client() as client:
        runs = client.search_runs([each.experiment_id for each in client.search_experiments()])
    return [(run.info.status, run.data.params) for run in runs]


def helper(is_ready=True):
    worker = ThreadPoolExecutor(1)
    worker.started = Future()
    if is_ready:
        worker.started.set_result(None)
    return worker


def test_this_process_does_what_the_ready_workers_have_no_room_for():
    errands, go, here = Errands([helper(), helper(is_ready=False)]), Event(), get_ident()

    def work():
        return get_ident() == here or not go.wait(60)

    begun = [errands.begin(work) for _ in range(MOST_EACH + 2)]
    assert begun[MOST_EACH]()
    go.set()
    assert [done_here() for done_here in begun] == [False] * MOST_EACH + [True] * 2


def test_the_workers_go_on_while_this_process_does_something_else():
    errands, go, last = Errands([helper()]), Event(), Event()
    begun = [errands.begin(lambda: go.wait(60) and get_ident()) for _ in range(3 * MOST_EACH)]
    errands.begin(last.set)
    go.set()
    assert last.wait(60) and get_ident() not in [done_by() for done_by in begun]


def test_a_worker_that_is_still_starting_does_not_take_a_ready_ones_place(monkeypatch):
    monkeypatch.setattr(workers, "_idle", [helper(is_ready=False), helper()])
    assert Local(2).errands().begin(get_ident)() != get_ident()


def test_an_errands_own_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        Errands([helper()]).begin(lambda: 1 / 0)()


@pytest.mark.slow
def test_the_errands_of_a_worker_that_dies_are_done_here():
    worker, here = workers.Worker(), os.getpid()
    worker.started.result()
    errands = Errands([worker])
    assert errands.begin(os.getpid)() != here
    assert errands.begin(lambda: os.getpid() == here or os._exit(1))() is True
    errands.load(["json"])
    assert errands.begin(os.getpid)() == here


@pytest.mark.slow
def test_workers_render_the_same_figures_under_the_callers_settings(small, monkeypatch):
    submit, errands = workers.Worker.submit, []

    def counting(worker, function, *arguments):
        errands.extend([function] * (not arguments))
        return submit(worker, function, *arguments)

    monkeypatch.setattr(workers.Worker, "submit", counting)
    with matplotlib.rc_context({"savefig.facecolor": "yellow"}):
        for jobs in (2, 1):
            compute(load_study(small), Path(str(jobs)), jobs, Progress())
    shared, alone = ({p.name: p.read_bytes() for p in Path(j).glob("paper/*.pdf")} for j in "21")
    assert errands and len(alone) > 2 and shared == alone


@pytest.mark.slow
def test_the_record_made_meanwhile_has_the_finished_report(small):
    store, told = Store.in_folder(Path("results")), []
    results = compute(
        load_study(small), Path("out"), 2, Progress(), store=store,
        on_tracked=lambda: told.append(True),
    )  # fmt: skip
    assert told and find(store, results.folder, results.manifest)
    (logged,) = store.artifacts.rglob("report.html")
    assert logged.read_bytes() == Path("out/report.html").read_bytes()


@pytest.mark.slow
def test_a_fault_of_the_report_is_not_taken_for_mlflows(small, monkeypatch):
    def full(*_):
        monkeypatch.setattr("simstudy.report.write.write_page", write_page)
        raise OSError("no space left")

    progress, heard, store = Progress(), [], Store.in_folder(Path("results"))
    monkeypatch.setattr(progress, "warn", heard.append)
    monkeypatch.setattr("simstudy.report.write.write_page", full)
    with pytest.raises(OSError, match="no space"):
        compute(load_study(small), Path("out"), 1, progress, store=store)
    assert not heard and {status for status, _ in logged_runs(store)} == {"RUNNING"}
    compute(load_study(small), Path("out"), 1, progress, store=store)
    assert {status for status, _ in logged_runs(store)} == {"FINISHED"}


@pytest.mark.slow
def test_an_extension_that_is_stopped_in_its_report_leaves_the_record_as_it_was(small, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    store = Store.in_folder(Path("results"))
    compute(load_study(small), Path("out"), 1, Progress(), store=store)
    before, more = logged_runs(store), {"methods": {"average": None} | small["methods"]}
    monkeypatch.setattr("simstudy.report.write.write_page", stop)
    with pytest.raises(KeyboardInterrupt):
        compute(
            load_study(small | more | {"replicates": 6}), Path("out"), 1, Progress(), store=store
        )
    assert logged_runs(store) == before


@pytest.mark.slow
def test_the_report_does_not_wait_for_a_store_that_is_in_use(small, monkeypatch):
    store, seen = Store.in_folder(Path("results")), []
    monkeypatch.setattr(
        "simstudy.tracking.log.log", lambda *_, **__: seen.append(Path("out/report.html").exists())
    )
    with store.client():
        compute(load_study(small), Path("out"), 1, Progress(), store=store)
    assert seen == [True] and store.is_at_hand
