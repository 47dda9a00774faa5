"""Staging an extension in a subdirectory, so that the finished study is untouched until it ends.

A staging directory is a results directory that starts as a copy of the finished study's record.
Every function here requires the lock of `results_directory`.
"""

import shutil
from pathlib import Path

from simstudy.store.manifest import MANIFEST
from simstudy.store.requirements import REQUIREMENTS
from simstudy.store.shards import SHARDS

STAGING_NAME = "extension"
STUDY = "study.yaml"
REPORT = "report.html"
# The manifest is last: it describes the others, and so is committed after them.
_RECORD_NAMES = (SHARDS, "tables", "plugins", "inputs", REQUIREMENTS, STUDY, MANIFEST)
_COPY_IN_PROGRESS = ".staging"
_COMMIT_IN_PROGRESS = ".committing"


def create_staging_directory(results_directory: Path, staging_directory: Path) -> None:
    """Copy the record of `results_directory` to `staging_directory`, atomically."""
    temporary = results_directory / _COPY_IN_PROGRESS
    shutil.rmtree(temporary, ignore_errors=True)
    temporary.mkdir()
    for name in _RECORD_NAMES:
        if (results_directory / name).exists():
            (results_directory / name).copy_into(temporary)
    temporary.rename(staging_directory)


def commit_staging_directory(results_directory: Path, staging_directory: Path) -> None:
    """Replace the record of `results_directory` by the complete one in `staging_directory`."""
    staging_directory.rename(results_directory / _COMMIT_IN_PROGRESS)
    finish_pending_commit(results_directory)


def finish_pending_commit(results_directory: Path) -> None:
    """Roll a commit forward, if one has begun. It is idempotent, and so may be interrupted."""
    source = results_directory / _COMMIT_IN_PROGRESS
    if not source.is_dir():
        return
    discard_report(results_directory)
    # Shards are not merged: another extension may have used the same batch numbers.
    if (source / SHARDS).exists() and (results_directory / SHARDS).exists():
        (results_directory / SHARDS).rename(source / "replaced-shards")
    for name in _RECORD_NAMES:
        _move_over(source / name, results_directory / name)
    shutil.rmtree(source)


def discard_report(results_directory: Path) -> None:
    """Call this before the tables change, so that a report that exists is never outdated."""
    (results_directory / REPORT).unlink(missing_ok=True)


def _move_over(source: Path, target: Path) -> None:
    """Move `source`, if it exists, and keep the files that only `target` has."""
    if source.is_dir() and target.is_dir():
        for child in list(source.iterdir()):
            _move_over(child, target / child.name)
    elif source.exists():
        source.replace(target)
