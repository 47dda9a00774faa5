"""The installed packages that a study may name."""

import importlib
import sys
from functools import lru_cache
from importlib import metadata
from types import ModuleType

from simstudy.core.errors import StudyError, suggestion

_HOSTS = ("scikit-learn", "simstudy")


def providers() -> dict[str, list[str]]:
    return _find_providers(tuple(sys.path))


@lru_cache(maxsize=1)
def _find_providers(search_path: tuple[str, ...]) -> dict[str, list[str]]:
    """`search_path` is the cache key, since a plug-in may add libraries to `sys.path`."""
    return dict(metadata.packages_distributions())


def distribution_of(path: str) -> str | None:
    """The installed package behind a dotted path, if it is or builds on one of the hosts."""
    package = path.partition(".")[0]
    if package in ("sklearn", "simstudy"):
        return "scikit-learn" if package == "sklearn" else package
    for name in providers().get(package, ()):
        needs = (need.lower().replace("_", "-") for need in metadata.requires(name) or ())
        if any(need.startswith(_HOSTS) and "extra" not in need for need in needs):
            return name
    return None


def import_installed(path: str) -> object:
    """What a dotted path names. Importing runs code, so only clustering packages are imported."""
    module, _, name = path.rpartition(".")
    parts = module.split(".")
    public = all(
        part.isidentifier() and not part.startswith(("__", "test", "conftest")) for part in parts
    )
    if not public or distribution_of(path) is None:
        raise StudyError(
            f"'{path}' is not in scikit-learn, nor in an installed package that builds on it or on "
            "simstudy. Give a file of your own with --plugin."
        )
    try:
        imported = importlib.import_module(module)
    except ImportError as error:
        raise StudyError(f"cannot import '{path}': {error}.") from None
    return member(imported, name)


def member(module: ModuleType, name: str) -> object:
    if not hasattr(module, name):
        classes = [key for key, value in vars(module).items() if isinstance(value, type)]
        raise StudyError(f"{module.__name__} has no class '{name}'. {suggestion(name, classes)}")
    return getattr(module, name)
