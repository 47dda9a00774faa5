"""The user's own modules that plug-ins import. They run from the bytes that were hashed."""

import ast
import pkgutil
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import resolve_name, spec_from_file_location
from pathlib import Path
from types import CodeType
from typing import Any

from simstudy.core.files import MEGABYTE, InputFile
from simstudy.core.library_paths import is_library_path

LARGEST_MODULE = 10 * MEGABYTE
ANY = "*"
# These are libraries even when they are installed from a checkout.
_NEVER_OWN = {"__main__", "simstudy", "numpy", "scipy", "sklearn", "numba", "pandas"}

Modules = Mapping[str, InputFile]
"""By dotted name."""


def is_package(file: InputFile) -> bool:
    return file.path.name == "__init__.py"


class _Loader(SourceFileLoader):
    """Runs the bytes that were hashed. Data files are still read from beside the original."""

    def __init__(self, name: str, file: InputFile) -> None:
        super().__init__(name, str(file.path))
        self._content = file.content

    def get_code(self, name: str) -> CodeType:
        return compile(self._content, self.path, "exec")


class _Importer(MetaPathFinder):
    """Serves the modules of one study, wherever their files are and whatever has become of them."""

    def __init__(self) -> None:
        self.modules: Modules = {}

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        if file := self.modules.get(name):
            # typeshed requires `load_module`, which Python 3.15 has removed.
            loader: Any = _Loader(name, file)
            return spec_from_file_location(name, file.path, loader=loader)
        # A folder without __init__.py is a package too, and a worker has no such folder.
        is_folder = any(other.startswith(f"{name}.") for other in self.modules)
        return ModuleSpec(name, None, is_package=True) if is_folder else None


_importer = _Importer()


def is_served(name: str) -> bool:
    return name in _importer.modules


def serve(modules: Modules) -> None:
    """Make these importable, and forget whatever was imported from other versions of them."""
    if _importer not in sys.meta_path:
        sys.meta_path.insert(0, _importer)
    if modules != _importer.modules:
        stale = {name.partition(".")[0] for name in (*_importer.modules, *modules)}
        for name in [name for name in sys.modules if name.partition(".")[0] in stale]:
            del sys.modules[name]
    _importer.modules = dict(modules)


def _reachable(node: ast.AST) -> Iterator[ast.AST]:
    """Every node but those that run only when the file is a script."""
    yield node
    is_script = isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'"
    for child in getattr(node, "orelse", ()) if is_script else ast.iter_child_nodes(node):
        yield from _reachable(child)


def _names_in(call: ast.Call) -> list[str]:
    """What `import_module` is given. If that is computed: any package that it spells, and `*`."""
    if call.args and isinstance(call.args[0], ast.Constant):
        return [str(call.args[0].value)]
    return [*(str(part.value) for part in ast.walk(call) if isinstance(part, ast.Constant)), ANY]


def imported_names(name: str, file: InputFile) -> tuple[str, ...]:
    """What a file's code may import, at once or later, with the packages above each."""
    return _list_imports(name if is_package(file) else name.rpartition(".")[0], file.content)


@lru_cache(maxsize=4096)
def _list_imports(package: str, source: bytes) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_iterate_imports(package, source)))


def _iterate_imports(package: str, source: bytes) -> Iterator[str]:
    with suppress(SyntaxError, ValueError):  # Running it will say what is wrong.
        for node in _reachable(ast.parse(source)):
            targets = []
            if isinstance(node, ast.Import):
                targets = [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and (package or not node.level):
                with suppress(ImportError):
                    base = resolve_name("." * node.level + (node.module or ""), package)
                    targets = [f"{base}.{alias.name}" for alias in node.names]
            elif isinstance(node, ast.Call) and "import_module" in ast.dump(node.func):
                targets = _names_in(node)
            for parts in (target.split(".") for target in targets):
                yield from (
                    ".".join(parts[: i + 1]) for i in range(len(parts)) if all(parts[: i + 1])
                )


def _is_installed(spec: ModuleSpec) -> bool:
    places = [spec.origin] if spec.origin else list(spec.submodule_search_locations or ())
    return any(is_library_path(Path(place)) for place in places)


def is_own(name: str) -> bool:
    """Whether an imported module is the user's, and no library's."""
    first, spec = name.partition(".")[0], getattr(sys.modules[name], "__spec__", None)
    is_library = first in _NEVER_OWN or first in sys.stdlib_module_names
    return not is_library and spec is not None and not _is_installed(spec)


def _own_top_level(name: str, beside: Sequence[str]) -> ModuleSpec | None:
    """A module beside a plug-in comes first, as a saved copy must, but never hides a library."""
    if name in _NEVER_OWN or name in sys.stdlib_module_names:
        return None
    finders = (finder for finder in sys.meta_path if finder is not _importer)
    usual = next(filter(None, (finder.find_spec(name, None) for finder in finders)), None)
    if usual is not None and _is_installed(usual):
        return None
    return PathFinder.find_spec(name, beside) or usual


def _own_spec(name: str, beside: Sequence[str]) -> ModuleSpec | None:
    first, *rest = name.split(".")
    spec = _own_top_level(first, beside) if first.isidentifier() else None
    for part in rest:
        inside = list(spec.submodule_search_locations or ()) if spec else []
        spec = PathFinder.find_spec(part, inside) if inside else None
    return spec


def with_imports(plugins: Modules, more: Iterable[str] = ()) -> dict[str, InputFile]:
    """The plug-ins, and those of their imports and of `more` that are no installed library's."""
    PathFinder.invalidate_caches()
    found, beside = dict(plugins), [str(file.path.parent) for file in plugins.values()]
    waiting = [*more, *(n for name, file in plugins.items() for n in imported_names(name, file))]
    seen, members = set(plugins), []
    while waiting:
        if (name := waiting.pop()) not in seen and (spec := _own_spec(name, beside)):
            if spec.origin and spec.origin.endswith(".py"):
                found[name] = InputFile.read(Path(spec.origin), LARGEST_MODULE)
                waiting += imported_names(name, found[name])
            inside = list(spec.submodule_search_locations or ())
            members += [f"{name}.{module.name}" for module in pkgutil.iter_modules(inside)]
        seen.add(name)
        if ANY in seen:  # A computed import can reach any module of these packages.
            waiting, members = waiting + members, []
    return dict(sorted(found.items()))
