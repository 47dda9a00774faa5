"""Running a saved study afresh and comparing the numbers."""

import platform
import shlex
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from simstudy.api.results import saved_study
from simstudy.api.running import Warns, compute
from simstudy.core.errors import RunError
from simstudy.inference.agreement import Agreement, compare_estimates
from simstudy.runner.progress import Progress
from simstudy.store.compare import folder_differences
from simstudy.store.environment import NUMERICAL_LIBRARIES
from simstudy.store.extension import differences
from simstudy.store.manifest import Manifest
from simstudy.store.requirements import REQUIREMENTS, read_commit, read_pins
from simstudy.store.shards import scan_shards
from simstudy.study.load import PathLike


@dataclass(frozen=True)
class Reproduction:
    compared: list[str]
    """The tables and summaries that were compared."""
    differences: list[str]
    """The first few in each."""
    changes: list[str]
    """How the study, the libraries or the machine differ from those recorded."""
    agreement: Agreement
    """True if the means still agree within Monte Carlo error."""
    rebuild_instructions: list[str]
    """The lines that say how to rebuild the recorded environment."""

    def __bool__(self) -> bool:
        return not self.differences


def _list_environment_changes(stored_directory: Path, fresh_directory: Path) -> list[str]:
    changes = []
    old_commit, new_commit = read_commit(stored_directory), read_commit(fresh_directory)
    if old_commit and old_commit != new_commit:
        changes.append(f"simstudy's commit was {old_commit}, is {new_commit or 'unknown'}")
    old, new = read_pins(stored_directory), read_pins(fresh_directory)
    for name in sorted(old.keys() & new.keys()):
        if old[name] != new[name]:
            changes.append(f"the library {name} was {old[name]}, is {new[name]}")
    return changes


def _format_rebuild_instructions(results_directory: Path, manifest: Manifest) -> list[str]:
    python = next((machine["python"] for machine in manifest.machines), platform.python_version())
    commit = read_commit(results_directory)
    source = f"commit {commit.removesuffix('-dirty')}" if commit else manifest.libraries["simstudy"]
    if read_pins(results_directory):
        pins = ["-r", str(results_directory / REQUIREMENTS)]
    else:
        versions = manifest.libraries.items()
        pins = [f"{name}=={version}" for name, version in versions if name in NUMERICAL_LIBRARIES]
    commands = [
        [f"python{python.rpartition('.')[0]}", "-m", "venv", "recorded"],
        ["recorded/bin/pip", "install", *pins, "CLONE"],
        ["recorded/bin/simstudy", "reproduce", str(results_directory)],
    ]
    lines = [f"To rebuild the recorded environment, with CLONE a clone of simstudy at {source}:"]
    lines += [f"  {shlex.join(command)}" for command in commands]
    if commit.endswith("-dirty"):
        lines.append("That commit lacks the uncommitted changes with which the study was run.")
    return lines


def reproduce(
    folder: PathLike,
    *,
    jobs: int | None = None,
    plugins: Sequence[Any] = (),
    progress: Progress | None = None,
) -> Reproduction:
    """Recompute a results folder elsewhere and compare. The result is true if all agrees."""
    folder = Path(folder)
    stored = Manifest.read(folder)
    if stored.finished_share < 1 or stored.before_extension:
        raise RunError(f"{folder} is unfinished. {stored.how_to_finish}")
    study = saved_study(folder, stored, plugins)
    replicates = study.header.replicates if study.header.precision is None else stored.replicates
    with tempfile.TemporaryDirectory(prefix="simstudy-") as scratch:
        fresh = compute(study, Path(scratch), jobs, progress or Warns(), replicates, report=False)
        compared, found = folder_differences(folder, fresh.folder)
        agreement = compare_estimates(folder, fresh.folder)
        environment_changes = _list_environment_changes(folder, fresh.folder)
    if not compared:
        raise RunError(f"{folder} has no tables or summaries to compare with.")
    found += [f"{path} is damaged" for path in scan_shards(folder, stored.batches)[1]]
    now = fresh.manifest.machines[0]
    changes = differences(stored, fresh.manifest, replicates) + [
        f"the {name} was {was}, is {now.get(name)}"
        for machine in stored.machines
        for name, was in machine.items()
        if now.get(name) != was
    ]
    changes += [change for change in environment_changes if change not in changes]
    if found and stored.libraries["simstudy"] != fresh.manifest.libraries["simstudy"]:
        changes.insert(0, "simstudy has changed, and its changelog lists the corrected results")
    instructions = _format_rebuild_instructions(folder, stored)
    return Reproduction(compared, found, changes, agreement, instructions)
