"""Whether a path belongs to an installed library or to the user."""

import csv
import site
import sys
import sysconfig
from functools import cache, lru_cache
from importlib import metadata
from pathlib import Path


@cache
def _list_library_directories() -> list[Path]:
    standard = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib")]
    paths = [*standard, *site.getsitepackages(), site.getusersitepackages()]
    return [Path(path).resolve() for path in paths]


@lru_cache(maxsize=256)
def _list_installed_paths(directory: Path) -> frozenset[Path]:
    """Return the files that an installer put in `directory`, by each distribution's RECORD.

    The `.egg-info` of a source checkout has no RECORD, so an editable project stays the user's.
    """
    records = (each.read_text("RECORD") for each in metadata.distributions(path=[str(directory)]))
    rows = (row for record in records if record for row in csv.reader(record.splitlines()))
    paths = [Path(row[0]) for row in rows if row]
    # A namespace package has no file of its own, only a top-level directory.
    return frozenset(directory / each for path in paths for each in (path, path.parts[0]))


def is_library_path(path: Path) -> bool:
    """Return whether `path` is in Python's library directories, or was installed on `sys.path`."""
    path = path.resolve()
    if {"site-packages", "dist-packages"} & set(path.parts):
        return True
    if any(map(path.is_relative_to, _list_library_directories())):
        return True
    directories = (Path(entry).resolve() for entry in sys.path)
    return any(
        path in _list_installed_paths(directory)
        for directory in directories
        if path.is_relative_to(directory)
    )
