"""The user's own code: files named by --plugin, and objects given in Python."""

import importlib
import os
import sys
import traceback
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from simstudy.adapters.functions import PythonFunction
from simstudy.adapters.r.functions import RFunction, read_script, sources_folder
from simstudy.adapters.r.session import Script
from simstudy.core.errors import RunError, StudyError, machine_fault
from simstudy.core.file_log import FileLog
from simstudy.core.files import InputFile
from simstudy.core.seeding import digest
from simstudy.core.wording import listed
from simstudy.study import own_modules
from simstudy.study.installed import providers
from simstudy.study.objects import Given, Objects

_STANDARD = {"simstudy", *sys.stdlib_module_names}
GIVEN_SOURCES = "given.txt"
_imported_by: dict[tuple[tuple[str, InputFile], ...], set[str]] = {}
_import_log = FileLog()
"""The files that plug-ins read while this process imported them."""


def module_name(path: Path) -> str:
    return path.stem.replace(".", "_")


@dataclass(frozen=True)
class Plugins:
    names: tuple[str, ...] = ()
    """Of the Python files."""
    sources: tuple[tuple[str, InputFile], ...] = ()
    """Those files, and the user's own modules that they import."""
    scripts: tuple[Script, ...] = ()
    given: tuple[Given, ...] = ()
    offered: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """By dotted path, the R functions and given objects that a study can name."""
    python_members: Mapping[str, frozenset[str]] = field(default_factory=dict, compare=False)
    """The names of the classes and functions in each Python file."""
    load_id: str = field(default="", compare=False)
    """Unique to one call of `read_plugins`. A process runs the user's code for one ID only."""

    def __bool__(self) -> bool:
        return bool(self.names or self.scripts or self.given)

    def members(self) -> dict[str, Any]:
        """All that a short name can select. A Python file's function counts if it takes `rng`."""
        found = dict(self.offered)
        for module_name, module in self.load().items():
            for name, value in vars(module).items():
                is_defined = (
                    isinstance(value, type | FunctionType) and value.__module__ == module_name
                )
                if is_defined and isinstance(value, type):
                    found[f"{module_name}.{name}"] = value
                elif (
                    is_defined
                    and name[0] != "_"
                    and (own := PythonFunction.of(name, value)).takes_rng
                ):
                    found[f"{module_name}.{name}"] = own
        return found

    def load(self) -> dict[str, ModuleType]:
        if self.names:
            own_modules.serve(dict(self.sources))
        return {name: self._import(name) for name in self.names}

    def _import(self, name: str) -> ModuleType:
        try:
            return importlib.import_module(name)
        except (Exception, SystemExit) as error:
            if fault := machine_fault(error):
                raise RunError(
                    f"this machine could not load the plug-in {name}: {fault!r}"
                ) from None
            ours = {str(file.path) for _, file in self.sources}
            frames = traceback.extract_tb(error.__traceback__)
            places = [f"{f.filename}, line {f.lineno}" for f in frames if f.filename in ours]
            place = places[-1] if places else dict(self.sources)[name].path
            raise StudyError(f"the plug-in {place}: {type(error).__name__}: {error}") from None

    def libraries(self) -> set[str]:
        """The installed distributions that they import."""
        imported = {n for source in self.sources for n in own_modules.imported_names(*source)}
        imported |= {name.partition(".")[0] for given in self.given for name in given.libraries}
        others = imported - dict(self.sources).keys() - _STANDARD
        return {library for name in others for library in providers().get(name, ())}

    def files(self) -> dict[str, InputFile]:
        """Those that were named."""
        python = {name: file for name, file in self.sources if name in self.names}
        return python | {
            f"{script.name}.R" if script.name in python else script.name: script.file
            for script in self.scripts
        }

    def get_function_paths(self, script: Script) -> dict[str, str]:
        """Map the name of each function of `script` to its dotted path.

        The function `f` of `a.R` is `a.f`, or `a.R.f` if the plug-in `a.py` also has an `f`.
        """
        python_names = self.python_members.get(script.name, ())
        return {
            name: f"{script.name}.R.{name}" if name in python_names else f"{script.name}.{name}"
            for name in script.function_names
        }

    def loaded_files(self) -> dict[str, InputFile]:
        """Those that they import or source."""
        python = {name: file for name, file in self.sources if name not in self.names}
        return python | {f"{s.name}/{file.name}": file for s in self.scripts for file in s.sourced}

    def _reached(self, name: str) -> set[str]:
        modules, found, waiting = dict(self.sources), set(), [name]
        while waiting:
            if (name := waiting.pop()) not in found and name in modules:
                found.add(name)
                imported = set(own_modules.imported_names(name, modules[name]))
                waiting += modules if own_modules.ANY in imported else imported
        return found

    def code_of(self, paths: Iterable[str]) -> str | None:
        """A digest of all the user's code that these components can run."""
        paths = set(paths)
        parts: list[Any] = [given.digest for given in self.given if given.path in paths]
        for script in self.scripts:
            if r_paths := paths.intersection(self.get_function_paths(script).values()):
                parts += [[f.sha256 for f in (script.file, *script.sourced)], script.versions]
                paths -= r_paths
        homes = {path.partition(".")[0] for path in paths if "." in path}
        modules = dict(self.sources)
        if homes & modules.keys():
            # Whatever no import statement accounts for could be anyone's.
            anyones = modules.keys() - set().union(*map(self._reached, self.names))
            names = anyones.union(*map(self._reached, homes))
            parts += [(name, modules[name].sha256) for name in sorted(names)]
        return digest(parts)[:32] if parts else None

    def copies(self) -> dict[str, bytes]:
        """By paths at which they would find each other."""
        files = {
            name.replace(".", "/")
            + ("/__init__.py" if own_modules.is_package(file) else ".py"): file
            for name, file in self.sources
        }
        for script in self.scripts:
            files[script.file.name] = script.file
            folder = sources_folder(script.file.path)
            files |= {f"{folder}/{file.name}": file for file in script.sourced}
        listing = "\n".join(f"# {given.path}\n{given.source}" for given in self.given)
        record = {GIVEN_SOURCES: listing.encode(errors="replace")} if listing else {}
        return {name: file.content for name, file in files.items()} | record


def what_to_give(paths: Iterable[str]) -> str:
    """How a study that ran on objects from Python can be run again; empty if it had none."""
    if not (paths := list(paths)):
        return ""
    return (
        f"uses objects that were given in Python: {listed(paths, None)}. To reproduce it, give the "
        "same again, as in simstudy.reproduce(folder, plugins=[my_method]), or define each in a "
        f"file named as before its dot, for --plugin. plugins/{GIVEN_SOURCES} shows what they were."
    )


def _require_free_name(name: str, file: InputFile) -> None:
    present = sys.modules.get(name)
    is_this_file = getattr(present, "__file__", None) == str(file.path)
    taken = present is not None or name in sys.stdlib_module_names or name in providers()
    if taken and not (is_this_file or own_modules.is_served(name)):
        raise StudyError(f"the plug-in {file.path} would hide the module '{name}'. Rename it.")


def _index_by_module_name(paths: Iterable[Path]) -> dict[str, Path]:
    by_name: dict[str, Path] = {}
    for path in paths:
        if (other := by_name.setdefault(module_name(path), path)) != path:
            raise StudyError(
                f"the plug-ins {other} and {path} have the same file name, "
                f"'{module_name(path)}'. Rename one."
            )
    return by_name


def read_plugins(plugins: Any, objects: Objects | None = None) -> Plugins:
    """Each is a path, an object, or a mapping to objects from the names that a saved study has."""
    plugins = plugins if isinstance(plugins, list | tuple) else [plugins]
    are_paths = [isinstance(plugin, str | os.PathLike) for plugin in plugins]
    paths = {Path(p).resolve(): Path(p) for p, is_path in zip(plugins, are_paths) if is_path}
    r_paths = _index_by_module_name(p for p in paths.values() if p.suffix.lower() == ".r")
    python_paths = _index_by_module_name(p for p in paths.values() if p.suffix.lower() != ".r")
    scripts: dict[Script, list[RFunction]] = dict(read_script(*each) for each in r_paths.items())
    others = Objects()
    for plugin in (plugin for plugin, is_path in zip(plugins, are_paths) if not is_path):
        for path, thing in plugin.items() if isinstance(plugin, Mapping) else [(None, plugin)]:
            others.add(thing, path) if path else others.plain(thing)
    given = others.given | (objects.given if objects else {})
    python = _python_files(python_paths)
    offered: dict[str, Any] = {}
    for script, functions in scripts.items():
        function_paths = python.get_function_paths(script)
        offered |= {function_paths[function.name]: function for function in functions}
    return replace(
        python,
        load_id=uuid.uuid4().hex,
        scripts=tuple(scripts),
        given=tuple(given[path] for path in sorted(given)),
        offered=offered | {path: each.target for path, each in others.given.items()},
    )


def _python_files(paths: dict[str, Path]) -> Plugins:
    named = {name: InputFile.read(path, own_modules.LARGEST_MODULE) for name, path in paths.items()}
    for name, file in named.items():
        _require_free_name(name, file)
    # Only running them shows the imports that depend on what their code does, as to sys.path.
    seen = _imported_by.setdefault(tuple(named.items()), set())
    if named and _import_log.has_changed():
        own_modules.serve({})  # Their globals hold values from the earlier versions of the files.
        _import_log.clear()
    plugins, before = Plugins(), set(sys.modules)
    while True:
        found = Plugins(tuple(named), tuple(own_modules.with_imports(named, seen).items()))
        if found == plugins:
            members = {
                name: frozenset(key for key, value in vars(module).items() if callable(value))
                for name, module in plugins.load().items()
            }
            return replace(plugins, python_members=members)
        plugins = found
        with _import_log.record():
            plugins.load()
        seen |= {n for n in sys.modules.keys() - before if n.partition(".")[0] not in providers()}
