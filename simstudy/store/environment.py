"""The code and the machine that a study's numbers depend on."""

import hashlib
import platform
from functools import cache
from importlib import metadata
from pathlib import Path

from simstudy import __version__
from simstudy.core.component import Component
from simstudy.study.installed import distribution_of
from simstudy.study.model import Study

NUMERICAL_LIBRARIES = {"numpy", "scipy", "scikit-learn", "numba", "llvmlite"}
_PRESENTATION = ("inference", "report", "tracking", "cli", "analysis", "testing")


@cache
def _source_digest() -> str:
    """Two installs from git can differ and yet have the same version number."""
    package, combined = Path(__file__).parent.parent, hashlib.sha256()
    for path in sorted([*package.glob("*/**/*.py"), *package.glob("*/**/*.R")]):
        if path.relative_to(package).parts[0] not in _PRESENTATION:
            combined.update(path.read_text(encoding="utf-8").encode())
    return combined.hexdigest()[:12]


@cache
def installed_version(name: str) -> str:
    if name == "simstudy":
        return f"{__version__}+{_source_digest()}"
    return next((found.version for found in metadata.distributions(name=name)), "missing")


def library_versions(study: Study) -> dict[str, str]:
    paths = {part.use for part in study.parts if isinstance(part, Component) and "." in part.use}
    outside = {name for path in paths if (name := distribution_of(path))} - {"simstudy"}
    outside |= study.plugins.libraries()
    return {
        name: installed_version(name)
        for name in ["simstudy", *sorted(NUMERICAL_LIBRARIES | outside)]
    }


@cache
def machine() -> dict[str, str]:
    from llvmlite.binding import get_host_cpu_name
    from numba import config
    from threadpoolctl import threadpool_info

    kernels = {pool.get("architecture") or pool["internal_api"] for pool in threadpool_info()}
    return {
        "python": platform.python_version(),
        "system": platform.system(),
        "cpu": f"{platform.machine()} {vars(config)['CPU_NAME'] or get_host_cpu_name()}",
        "blas": ", ".join(sorted(kernels - {"openmp"})),
    }
