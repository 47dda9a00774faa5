import re
import shutil
import socket
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from support import PLUGIN, SIMSTUDY, assert_same_frames, browser_page, command, run

import simstudy
from simstudy.tracking import server, views
from simstudy.tracking.experiments import EXTENT
from simstudy.tracking.store import Store

pytestmark = pytest.mark.slow
STUDY = {
    "name": "tracked",
    "replicates": 4,
    "k": {"max": 4},
    "data": {"milligan": {"n": 30, "clusters": 3}},
    "perturbations": {"none": None, "far [20%]": {"use": "outliers"}},
    "methods": ["single", "ward"],
    "criteria": ["duda_hart", "calinski_harabasz"],
}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    home = tmp_path_factory.mktemp("tracked")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        simstudy.run(STUDY, jobs=1)
    return home / "results"


@pytest.fixture
def moved(finished):
    """The results in another place than the one they were logged from."""
    return Path(shutil.copytree(finished, "results"))


def logged(root=Path("results"), name="tracked"):
    with Store.in_folder(root).client() as client:
        experiment = client.get_experiment_by_name(name)
        runs = client.search_runs([experiment.experiment_id])
    assert len({run.info.run_name for run in runs}) == len(runs)
    return {run.info.run_name: run for run in runs}


@contextmanager
def user_interface():
    """The links that `simstudy ui` prints, by title."""
    port = server.free_port(0)
    words = [*SIMSTUDY, "ui", "--port", str(port)]
    process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    try:
        said = ""
        while "Ctrl-C" not in said:
            line = process.stdout.readline()
            assert line, said
            said += line
        yield dict(re.findall(r"  (.+): (http://127\.0\.0\.1\S+)", said))
    finally:
        process.terminate()
        process.communicate(timeout=60)
    assert process.returncode == 0
    assert server.free_port(port) == port


def test_each_method_and_criterion_has_a_run_with_the_summaries_numbers(finished):
    runs, results = logged(finished), simstudy.load(finished / "tracked")
    assert set(runs) == {*STUDY["methods"], *STUDY["criteria"], "summary"}
    for row in results.leaderboard.itertuples():
        metrics = runs[row.method].data.metrics
        assert metrics["adjusted_rand"] == pytest.approx(row.mean, abs=1e-6)
        assert metrics["adjusted_rand_mcse"] == pytest.approx(row.mcse, abs=1e-6)
    at_true_k = results.scores.query(
        "k == true_k and method == 'single' and perturbation != 'none'"
    )
    by_perturbation = runs["single"].data.metrics["adjusted_rand_by/far_20"]
    assert by_perturbation == pytest.approx(at_true_k["value"].mean(), abs=1e-6)
    choices = results.choices.query("criterion == 'duda_hart'")
    hits = (choices["k"] == choices["true_k"]).mean()
    assert runs["duda_hart"].data.metrics["hit_rate"] == pytest.approx(hits, abs=1e-6)
    assert runs["duda_hart"].data.params["use"] == "duda_hart"
    for info, data in ((each.info, each.data) for each in runs.values()):
        assert info.end_time - info.start_time == round(data.metrics.get("cpu_ms_per_fit", 0))


def test_a_rerun_or_an_extension_leaves_no_duplicates(moved):
    simstudy.run(STUDY, jobs=1)
    first = logged()
    simstudy.run(STUDY, jobs=1)
    assert logged()["ward"].info.run_id == first["ward"].info.run_id
    simstudy.run(STUDY | {"methods": ["single", "ward", "average"]}, jobs=1)
    assert set(logged()) == {*first, "average"}


NOTE = "mlflow.note.content"
EXTENDED = STUDY | {"replicates": 7, "methods": ["single", "ward", "average"]}


def client_of(root=Path("results")):
    return Store.in_folder(root).client()


def annotate():
    runs = logged()
    ward, summary = (runs[name].info for name in ("ward", "summary"))
    with client_of() as client:
        client.set_tag(ward.run_id, NOTE, "The one to beat")
        client.set_tag(ward.run_id, "verdict", "keep")
        client.set_tag(ward.run_id, "mlflow.runColor", "#123456")
        client.log_metric(ward.run_id, "my_metric", 5)
        client.update_run(runs["single"].info.run_id, name="nearest neighbor")
        client.set_tag(summary.run_id, NOTE, f"Mine.\n\n{runs['summary'].data.tags[NOTE]}")
        client.set_experiment_tag(ward.experiment_id, NOTE, "For the paper")
        client.set_experiment_tag(ward.experiment_id, "grant", "17")
    return {run.info.run_id for run in runs.values()}


def assert_annotated(run_ids, name="tracked"):
    runs = logged(name=name)
    assert run_ids <= {run.info.run_id for run in runs.values()}
    tags = {NOTE: "The one to beat", "verdict": "keep", "mlflow.runColor": "#123456"}
    assert runs["ward"].data.tags.items() >= tags.items()
    assert runs["ward"].data.metrics["my_metric"] == 5
    assert "nearest neighbor" in runs
    with client_of() as client:
        experiment = client.get_experiment_by_name(name)
    assert experiment.tags.items() >= {NOTE: "For the paper", "grant": "17"}.items()


def test_an_extension_updates_our_numbers_and_keeps_the_users_edits(moved):
    run_ids = annotate()
    results = simstudy.run(EXTENDED, jobs=1)
    assert_annotated(run_ids)
    runs = logged()
    with client_of() as client:
        history = client.get_metric_history(runs["ward"].info.run_id, "curves/adjusted_rand_by_k")
    by_k = results.scores.query("method == 'ward' and k <= 4").groupby("k")["value"].mean()
    assert [(m.step, m.value) for m in history] == [
        (k, pytest.approx(mean, abs=1e-6)) for k, mean in by_k.items()
    ]
    note = runs["summary"].data.tags[NOTE]
    assert (note.startswith("Mine.\n\n"), "With 7 replicates" in note) == (True, True)
    assert "With 4 replicates" not in note


def test_runs_that_format_1_logged_are_taken_over(moved):
    run_ids = annotate()
    with closing(sqlite3.connect(moved / "mlflow.db")) as database, database:
        for table in ("tags", "experiment_tags"):
            database.execute(f"DELETE FROM {table} WHERE key LIKE 'mlflow.simstudy.%'")
    simstudy.run(EXTENDED, jobs=1)
    assert_annotated(run_ids)
    assert len(logged()) == len(run_ids) + 1


def test_a_renamed_folder_keeps_its_experiment(moved, cli):
    run_ids = annotate()
    assert cli("report", (moved / "tracked").rename(moved / "final"))[0] == 0
    assert_annotated(run_ids, "final")
    assert cli("report", shutil.copytree(moved / "final", moved / "copy"))[0] == 0
    assert run_ids.isdisjoint(run.info.run_id for run in logged(name="copy").values())


CHANGED = STUDY | {"methods": ["average"], "criteria": []}


def experiments():
    with client_of() as client:
        return {e.experiment_id: e.name for e in client.search_experiments() if e.name != "Default"}


def test_a_changed_study_takes_the_name_of_its_deleted_folder(moved):
    old, lineage = logged()["ward"].info, simstudy.load(moved / "tracked").manifest.lineage()
    shutil.rmtree(moved / "tracked")
    simstudy.run(CHANGED, jobs=1)
    assert set(logged()) == {"average", "summary"}
    assert experiments()[old.experiment_id] == f"tracked (replaced, {lineage[:8]})"
    shutil.rmtree(moved / "tracked")
    simstudy.run(STUDY, jobs=1)
    assert (logged()["ward"].info.run_id, len(experiments())) == (old.run_id, 2)


def test_a_deleted_experiment_gives_up_its_name_and_stays_deleted(moved):
    with client_of() as client:
        client.delete_experiment(client.get_experiment_by_name("tracked").experiment_id)
    shutil.rmtree(moved / "tracked")
    simstudy.run(CHANGED, jobs=1)
    assert list(experiments().values()) == ["tracked"]


def test_a_folder_that_was_set_aside_for_a_changed_study_keeps_its_experiment(moved, cli):
    run_ids = annotate()
    (moved / "tracked").rename(moved / "first")
    simstudy.run(CHANGED, jobs=1)
    assert cli("report", moved / "first")[0] == 0
    assert_annotated(run_ids, "first")
    assert sorted(experiments().values()) == ["first", "tracked"]


def description():
    with client_of() as client:
        return client.get_experiment_by_name("tracked").tags[NOTE]


def test_the_description_does_not_link_to_a_view_that_was_deleted(moved):
    assert "viewStateShareKey=criteria" in description()
    number = logged()["ward"].info.experiment_id
    with client_of() as client:
        client.delete_experiment_tag(number, views.TAG + "criteria")
    simstudy.run(EXTENDED, jobs=1)
    assert re.findall(r"viewStateShareKey=(\w+)", description()) == ["methods", "charts"]
    assert "[Leaderboard of criteria](" in description()


def test_the_description_says_when_a_view_lacks_columns(moved, monkeypatch):
    assert "has room for" not in description()
    monkeypatch.setattr(views, "LONGEST_TAG", 0)
    simstudy.run(EXTENDED, jobs=1)
    assert "'Leaderboard of methods' has room for 0 of its 2 columns" in description()


def test_only_report_and_run_bring_back_what_was_deleted(moved, cli):
    run_ids, ward = annotate(), logged()["ward"].info
    with client_of() as client:
        client.delete_run(ward.run_id)
    simstudy.run(EXTENDED, jobs=1, mlflow=False)
    with user_interface():
        assert {"ward", "average"} & set(logged()) == {"average"}
    with client_of() as client:
        client.delete_experiment(ward.experiment_id)
    status, _, errors = cli("ui")
    assert (status, "deleted in MLflow" in errors) == (1, True)
    assert cli("report", moved / "tracked")[0] == 0
    assert_annotated(run_ids)
    assert logged()["ward"].data.metrics["n"] == 14


@pytest.mark.parametrize("lost", ["mlflow-artifacts", "mlflow.db"])
def test_a_store_deleted_while_python_runs_is_repaired(moved, cli, lost):
    assert cli("report", moved / "tracked")[0] == 0
    (shutil.rmtree if (moved / lost).is_dir() else Path.unlink)(moved / lost)
    status, _, errors = cli("report", moved / "tracked")
    assert (status, errors) == (0, "")
    assert len(list(moved.glob("mlflow-artifacts/*/*/artifacts/report.html"))) >= 1
    with closing(sqlite3.connect(moved / "mlflow.db")) as database:
        assert database.execute("SELECT count(*) FROM runs").fetchone() == (5,)


def test_a_store_of_a_later_mlflow_is_explained_and_left_alone(moved):
    with closing(sqlite3.connect(moved / "mlflow.db")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = 'later'")
    before, done = (moved / "mlflow.db").read_bytes(), command("ui")
    assert (done.returncode, "another MLflow version's" in done.stderr) == (1, True), done.stderr
    assert (moved / "mlflow.db").read_bytes() == before


def test_files_uploaded_through_the_server_outlive_it(moved):
    from mlflow import MlflowClient

    store = Store.in_folder(moved)
    Path("figure.txt").write_text("mine")
    with server.serving(store, port := server.free_port(0)):
        client = MlflowClient(f"http://{server.HOST}:{port}")
        run_id = client.create_run(client.create_experiment("my own")).info.run_id
        client.log_artifact(run_id, "figure.txt")
    assert [path.read_text() for path in store.artifacts.rglob("figure.txt")] == ["mine"]


def test_the_downloaded_study_runs(moved):
    Path("t.csv").write_text("a,b\n" + "\n".join(f"{i}.5,{i * i % 7}" for i in range(20)))
    study = {"name": "own", "replicates": 1, "data": {"file": {"path": "t.csv"}}}
    study |= {"methods": ["slices"], "criteria": ["silhouette"]}
    first = simstudy.run(study, jobs=1, plugins=[PLUGIN])
    Path("t.csv").unlink()
    run_id = logged(name="own")["summary"].info.run_id
    Path("download").mkdir()
    with client_of() as client:
        download = Path(client.download_artifacts(run_id, "", "download"))
    again = run(download / "study.yaml", Path("again"), plugins=[download / "plugins/examples.py"])
    assert_same_frames(first, again)


def test_an_unreachable_server_loses_nothing_and_report_logs_again(moved, cli, monkeypatch):
    Path("study.yaml").write_text(yaml.safe_dump(STUDY | {"replicates": 5}, sort_keys=False))
    with socket.socket() as deaf, monkeypatch.context() as patch:
        deaf.bind((server.HOST, 0))
        patch.setenv("MLFLOW_TRACKING_URI", f"http://{server.HOST}:{deaf.getsockname()[1]}")
        status, out, errors = cli("run", "study.yaml", "--jobs", 1)
    assert status == 0
    assert "MLflow was not updated" in errors
    assert "simstudy ui" not in out
    assert logged()["summary"].data.params["replicates"] == "4"
    assert cli("report", moved / "tracked")[0] == 0
    assert logged()["summary"].data.params["replicates"] == "5"


def test_a_tracking_server_receives_the_runs_and_the_report(moved, cli, monkeypatch):
    remote, port = Store.in_folder(Path("remote")), server.free_port(0)
    remote.create()
    with server.serving(remote, port):
        address = f"http://{server.HOST}:{port}"
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        assert cli("report", moved / "tracked")[0] == 0
        first = logged()["ward"]
        simstudy.run(EXTENDED, jobs=1)
        assert (logged()["ward"].info.run_id, logged()["ward"].data.metrics["n"]) == (
            first.info.run_id,
            14,
        )
        with Store.in_folder(moved).client() as client:
            files = {file.path for file in client.list_artifacts(logged()["summary"].info.run_id)}
        status, out, _ = cli("ui")
    assert files >= {"report.html", "study.yaml", "summary"}
    assert status == 0
    assert f"Leaderboard of methods: {address}/#/" in out


def column(page, name):
    """The texts in a column of the runs table, from the top."""
    cells = page.locator(f'.ag-row [col-id="{name}"]').filter(has_text=re.compile(r"\S"))
    cells.nth(1).wait_for()
    rows = sorted(cells.all(), key=lambda cell: cell.bounding_box()["y"])
    return [cell.inner_text().splitlines()[-1] for cell in rows]


def test_the_real_interface_shows_the_views_after_a_move(moved):
    results = simstudy.load(moved / "tracked")
    with browser_page() as page, user_interface() as links:

        def visit(title):
            page.goto("about:blank")
            page.goto(links[title])

        def ranking(metric):
            return [float(text) for text in column(page, f"metrics.`{metric}`")]

        visit("Leaderboard of methods")
        means = results.leaderboard["mean"].tolist()
        assert ranking("adjusted_rand") == pytest.approx(means, abs=1e-6)
        header = page.locator('.ag-header-cell[col-id="metrics.`adjusted_rand_mcse`"]')
        page.wait_for_function("cell => cell.offsetWidth > 150", arg=header.element_handle())

        visit("Leaderboard of criteria")
        rates = sorted(results.summary("criteria_leaderboard")["mean"], reverse=True)
        assert ranking("hit_rate") == pytest.approx(rates, abs=1e-6)

        visit("Charts")
        page.locator(".js-plotly-plot .barlayer .point").first.wait_for()
        page.locator(".js-plotly-plot .scatterlayer .point").first.wait_for()
        # MLflow draws only the charts that are in sight.
        page.set_viewport_size({"width": 1700, "height": 1800})
        page.get_by_text("adjusted_rand_by/far_20").first.wait_for()

        visit("Report")
        preview = page.frame_locator("iframe").first
        assert "tracked" in preview.locator("h1").inner_text()


def test_the_home_page_leads_to_a_leaderboard_that_can_be_kept(moved):
    with browser_page() as home, user_interface() as links:
        home.goto(links["Report"].partition("#")[0])
        home.get_by_text("tracked").first.click()
        with home.context.expect_page() as opened:
            home.get_by_role("link", name="Leaderboard of methods").click()
        page = opened.value
        page.set_default_timeout(90_000)
        assert len(column(page, "metrics.`adjusted_rand`")) == 2

        page.reload()
        page.get_by_test_id("saved-views-trigger").click()
        page.get_by_role("menu").get_by_text("Leaderboard of criteria").wait_for()
        assert page.get_by_role("menu").get_by_text("Charts").count() == 0
        page.get_by_role("menu").get_by_text("Leaderboard of methods").click()
        page.get_by_role("button", name="Override saved view").click()
        page.wait_for_url(lambda url: "viewStateShareKey" not in url)
        page.reload()
        assert len(column(page, "metrics.`adjusted_rand`")) == 2

        page.locator(".ag-header input[type=checkbox]").first.click(force=True)
        page.get_by_text("Compare", exact=True).click()
        page.get_by_text("Comparing 2 Runs").wait_for()
        page.go_back()
        assert len(column(page, "metrics.`cpu_ms_per_fit`")) == 2

        page.goto(f"{page.url}&compareRunsMode=CHART")
        page.get_by_text("Comparison").wait_for()
        page.locator(".js-plotly-plot .barlayer .point").first.wait_for()


def test_the_interface_compares_tests():
    study = {"name": "modes", "replicates": 5, "data": {"uniform": {"n": 20}}}
    marked = "dip <b>R&D</b> [x](y) *$5* @ann :smile: _a_"
    study["tests"] = {"silverman": {"resamples": 19}, marked: {"use": "dip", "resamples": 19}}
    rates = simstudy.run(study, jobs=1).summary("rejections").query("alpha == 0.05")
    with browser_page() as page, user_interface() as links:
        page.goto(links["Tests at the 5% level"])
        assert column(page, "attributes.`Run Name`") == [marked, "silverman"]
        assert page.locator("p", has_text=f"{marked} rejects").count() == 1
        shown = list(map(float, column(page, "metrics.`size_by/uniform`")))
    assert shown == pytest.approx(list(rates.sort_values("test")["mean"]))


def test_another_version_gets_the_same_runs_and_plain_links(moved, cli, monkeypatch):
    before, store = logged(), Store.in_folder(moved)
    with browser_page() as page, server.serving(store, port := server.free_port(0)):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://{server.HOST}:{port}")
        monkeypatch.setattr(Store, "interface_version", lambda _: "3.20")
        status, out, errors = cli("ui")
        assert (status, "under 'Columns'" in errors) == (0, True)
        assert "viewStateShareKey" not in out + description()
        assert logged()["ward"].data.metrics == before["ward"].data.metrics
        page.goto(re.search(r"Leaderboard of methods: (\S+)", out)[1])
        ranked = simstudy.load(moved / "tracked").leaderboard["method"].tolist()
        assert column(page, "attributes.`Run Name`") == ranked


def list_logged_artifacts(root):
    return {path.name: path for path in root.glob("mlflow-artifacts/**/*") if path.is_file()}


def test_an_external_store_receives_inputs_only_on_request(moved, cli, monkeypatch):
    Path("people.csv").write_text("a,b\n" + "\n".join(f"{i}.5,{i * i % 7}" for i in range(20)))
    Path("private_module.py").write_text("LIMIT = 3\n")
    Path("mine.py").write_text(f"import private_module\n{PLUGIN.read_text()}")
    study = {"name": "own", "replicates": 1, "data": {"file": {"path": "people.csv"}}}
    study |= {"methods": ["slices"], "criteria": ["silhouette"]}
    external = Path("external").absolute()
    external.mkdir()
    shutil.copy(moved / "mlflow.db", external)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{external}/mlflow.db")
    inputs, heading = {"people.csv", "mine.py", "private_module.py"}, "What the data look like"

    directory = simstudy.run(study, jobs=1, plugins=["mine.py"]).folder
    artifacts = list_logged_artifacts(external)
    assert inputs.isdisjoint(artifacts)
    assert heading in (directory / "report.html").read_text()
    assert heading not in artifacts["report.html"].read_text()
    assert "silhouette" in artifacts["report.html"].read_text()

    assert cli("report", directory, "--log-inputs")[0] == 0
    artifacts = list_logged_artifacts(external)
    assert inputs <= artifacts.keys()
    assert heading in artifacts["report.html"].read_text()

    shutil.rmtree(external / "mlflow-artifacts")
    simstudy.run(study, jobs=1, plugins=["mine.py"], log_inputs=True)
    assert inputs <= list_logged_artifacts(external).keys()


@pytest.fixture
def view(cli, monkeypatch):
    """Runs `simstudy ui` without its server. Returns its output and the store it would serve."""
    stores = []

    @contextmanager
    def serve_nothing(store, port):
        stores.append(store)
        yield SimpleNamespace(wait=lambda: 0)

    def run_ui(directory):
        status, output, errors = cli("ui", directory)
        assert status == 0, errors
        return output + errors, stores[-1]

    monkeypatch.setattr(server, "serving", serve_nothing)
    return run_ui


@pytest.mark.parametrize("state", ["in place", "moved", "moved and untagged"])
def test_viewing_an_older_copy_leaves_the_live_experiment(moved, view, state):
    shutil.copytree(moved / "tracked", "backup/tracked")
    simstudy.run(EXTENDED, jobs=1)
    before = {name: run.to_dictionary() for name, run in logged().items()}
    if "moved" in state:
        (moved / "tracked").rename("elsewhere")
    if "untagged" in state:
        experiment_id = logged()["ward"].info.experiment_id
        with client_of() as client:
            client.delete_experiment_tag(experiment_id, EXTENT)
    view("backup/tracked")
    assert {name: run.to_dictionary() for name, run in logged().items()} == before
    (copy_name,) = set(experiments().values()) - {"tracked"}
    assert logged(name=copy_name)["ward"].data.metrics["n"] == 8


def test_on_a_server_an_older_copy_leaves_a_shared_experiment(moved, cli, monkeypatch):
    # With a query, the URI is used as a server's is: the store's file is not taken to be local.
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{moved.absolute()}/mlflow.db?timeout=9")
    assert cli("report", moved / "tracked")[0] == 0
    colleague = shutil.copytree(moved / "tracked", Path("colleague/tracked"))
    simstudy.run(EXTENDED, out=colleague, jobs=1)
    assert cli("report", moved / "tracked")[0] == 0
    assert "average" in logged()
    assert logged()["ward"].data.metrics["n"] == 14
    assert len(experiments()) == 2


def test_viewing_a_parent_directory_uses_the_store_that_run_used(moved, view, monkeypatch):
    simstudy.run(CHANGED, out="paper/first", jobs=1)
    database, run_id = (moved / "mlflow.db").resolve(), logged(name="first")["summary"].info.run_id
    for working_directory, directory in [(".", "paper"), (".", "paper/first"), ("paper", ".")]:
        monkeypatch.chdir(working_directory)
        output, store = view(directory)
        assert (store.database.resolve(), run_id in output) == (database, True)
    assert list(database.parent.parent.rglob("mlflow.db")) == [database]


def test_a_report_that_the_tables_have_outdated_is_not_linked(moved, view):
    assert "Report: " in view(moved)[0]
    run(EXTENDED, moved / "tracked", report=False)
    output, _ = view(moved)
    assert ("Report: " in output, "has no report" in output) == (False, True)
