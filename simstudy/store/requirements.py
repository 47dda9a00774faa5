"""The requirements file from which the environment of a results directory can be rebuilt."""

import platform
import re
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from simstudy import __version__
from simstudy.core.files import write_atomically
from simstudy.store.commit import find_commit

REQUIREMENTS = "requirements.txt"
_PIN = re.compile(r"^(?:# )?([\w.-]+)==(\S+)", re.MULTILINE)
_COMMIT = re.compile(r"^# simstudy \S+, commit ([0-9a-f]+(?:-dirty)?)$", re.MULTILINE)


@cache
def get_commit() -> str:
    """Return the commit of the running simstudy, or "" if it is unknown."""
    return find_commit(Path(__file__).parent.parent)


def _find_distributions(roots: Iterable[str]) -> dict[str, metadata.Distribution]:
    """Return the installed distributions among `roots` and all that they require, by name."""
    distributions, visited = {}, set()
    pending = [(canonicalize_name(name), "") for name in roots]
    while pending:
        name, extra = item = pending.pop()
        if item in visited:
            continue
        visited.add(item)
        if (distribution := next(iter(metadata.distributions(name=name)), None)) is None:
            continue
        distributions[str(name)] = distribution
        for requirement in map(Requirement, distribution.requires or ()):
            if requirement.marker is None or requirement.marker.evaluate({"extra": extra}):
                required = canonicalize_name(requirement.name)
                pending += [(required, each) for each in ("", *requirement.extras)]
    return distributions


@cache
def format_requirements(libraries: frozenset[str]) -> str:
    """Return pins for simstudy's dependencies, for `libraries` and for theirs.

    The text names no index, URL or path, since results are shared.
    """
    lines = [
        f"# simstudy {__version__}, commit {get_commit() or 'unknown'}",
        f"# Python {platform.python_version()} on {platform.system()} {platform.machine()}",
    ]
    for name, distribution in sorted(_find_distributions({"simstudy", *libraries}).items()):
        if name == "simstudy":
            continue
        pin = f"{name}=={distribution.version}"
        # conda also records a URL, for packages that an index has under the same name.
        is_direct = (
            distribution.origin is not None and distribution.read_text("INSTALLER") != "conda"
        )
        lines.append(f"# {pin} was installed from a path or URL" if is_direct else pin)
    return "\n".join(lines) + "\n"


def save_requirements(results_directory: Path, libraries: Iterable[str]) -> None:
    """Write the current environment to `results_directory`."""
    write_atomically(results_directory / REQUIREMENTS, format_requirements(frozenset(libraries)))


def _read_requirements(results_directory: Path) -> str:
    path = results_directory / REQUIREMENTS
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""


def read_pins(results_directory: Path) -> dict[str, str]:
    """Return the recorded version of each library; none if there is no requirements file."""
    return dict(_PIN.findall(_read_requirements(results_directory)))


def read_commit(results_directory: Path) -> str:
    """Return the recorded commit of simstudy, or "" if it is unknown."""
    match = _COMMIT.search(_read_requirements(results_directory))
    return match[1] if match else ""
