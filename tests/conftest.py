import os

import pytest
from hypothesis import settings
from support import PUBLIC, PUBLIC_FOLDER

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="run the slow tests too; fail on any skip")


def pytest_configure(config):
    """Make a deprecation an error in workers and commands too."""
    # MLflow's server, which is none of our code, uses a deprecated setting of Alembic's.
    filters = [*config.getini("filterwarnings"), "ignore:No path_separator found in configuration"]
    os.environ["PYTHONWARNINGS"] = ",".join(filters)


def pytest_report_header():
    if not PUBLIC_FOLDER.is_dir():
        return f"tests on public data are left out, since {PUBLIC_FOLDER} is absent"
    return None


def pytest_collection_modifyitems(config, items):
    def is_left_out(item):
        values = item.callspec.params.values() if hasattr(item, "callspec") else ()
        named = any(isinstance(value, str) and value in PUBLIC for value in values)
        if (named or item.get_closest_marker("public_data")) and not PUBLIC_FOLDER.is_dir():
            return True
        return bool(item.get_closest_marker("slow")) and not config.getoption("--all")

    config.hook.pytest_deselected(items=list(filter(is_left_out, items)))
    items[:] = [item for item in items if not is_left_out(item)]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--all"):
        report.outcome, report.longrepr = "failed", f"--all allows no skip: {report.longrepr[2]}"
    return report


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)


@pytest.fixture
def small():
    return {
        "name": "small",
        "seed": 7,
        "replicates": 3,
        "k": {"min": 1, "max": 5},
        "data": {"milligan": {"n": 30, "vary": {"clusters": [2, 3]}}},
        "perturbations": ["none", "outliers"],
        "methods": {"ward": None, "k_means": {"starts": 2}},
        "criteria": {"calinski_harabasz": None, "gap": {"references": 3}},
        "scores": ["adjusted_rand"],
    }


@pytest.fixture
def cli(capsys):
    """Runs a command in this process; gives its exit status, output and errors."""
    from simstudy.cli.main import execute

    def call(*words):
        status = execute([str(word) for word in words])
        return status, *capsys.readouterr()

    return call
