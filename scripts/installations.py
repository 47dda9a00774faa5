"""New virtual environments, and the check that a study run in one reaches MLflow."""

import os
import re
import subprocess
import sys
import venv
from pathlib import Path

from environment import get_interpreter, install_packages

_PRINT_RUN_COUNT = """
import mlflow
client = mlflow.MlflowClient("sqlite:///results/mlflow.db")
experiment = client.get_experiment_by_name("quickstart")
print(len(client.search_runs([experiment.experiment_id], "metrics.adjusted_rand > 0")))
"""


def isolate_process() -> None:
    """Keep subprocesses from using a compiler, the checkout or the caller's MLflow server."""
    os.environ.update(CC="false", CXX="false", MLFLOW_DISABLE_TELEMETRY="true")
    for name in ("PYTHONPATH", "MLFLOW_TRACKING_URI"):
        os.environ.pop(name, None)


def create_environment(venv_directory: Path, *pip_arguments: str | Path) -> Path:
    """Create a virtual environment, install `pip_arguments` and return its interpreter."""
    venv.create(venv_directory, with_pip=True)
    install_packages(venv_directory, "--no-compile", *pip_arguments)
    return get_interpreter(venv_directory)


def check_quickstart(interpreter: Path, command: list[str | Path], directory: Path) -> None:
    """Run `command` in `directory`, and exit unless it logs `quickstart` without a failed fit."""
    result = subprocess.run(command, cwd=directory, capture_output=True, text=True)
    # Neither a failed fit nor a failure to log changes the exit status. pip's WARNING is harmless.
    if result.returncode or re.search("[Ww]arning:", result.stderr):
        sys.exit(result.stderr)
    messages = directory / "results/quickstart/summary/messages.csv"
    if messages.exists() and ",failed," in messages.read_text():
        sys.exit(messages.read_text())
    output = subprocess.check_output([interpreter, "-c", _PRINT_RUN_COUNT], cwd=directory)
    run_count = int(output.split()[-1])
    if run_count == 0:
        sys.exit(f"No method of quickstart reached MLflow in {directory}.")
    print(f"{directory.name}: quickstart logged {run_count} methods to MLflow.", flush=True)
