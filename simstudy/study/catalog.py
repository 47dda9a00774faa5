"""Finding a component by name, and building it from a study's values."""

import inspect
from collections.abc import Iterator
from pathlib import Path
from types import FunctionType
from typing import Any, get_origin

from pydantic.fields import FieldInfo

from simstudy.adapters import ADAPTERS
from simstudy.adapters.base import Adapter
from simstudy.adapters.function_roles import FunctionAdapter
from simstudy.adapters.functions import Function, PythonFunction
from simstudy.core.component import Component, annotation_parts, snake_case
from simstudy.core.errors import StudyError, suggestion
from simstudy.core.files import MEGABYTE, InputFile
from simstudy.core.paths import fold
from simstudy.core.roles import Generator
from simstudy.reading.copies import with_origin
from simstudy.study import installed, nesting
from simstudy.study.compose import shipped
from simstudy.study.plugins import Plugins
from simstudy.study.sections import SECTIONS, Section
from simstudy.study.validation import at, matched_keys, validated

LARGEST_DATA_FILE = 500 * MEGABYTE


class Catalog:
    """The built-in components, those of the plug-ins, and those of installed packages."""

    def __init__(
        self, own: Plugins | None = None, base: Path = Path(), stored: bool = False
    ) -> None:
        self.base = base
        """Where relative paths start."""
        self._stored, own = stored, own or Plugins()
        self._modules, self.members = own.load(), own.members()
        self._by_path = self.members | {given.path: given.target for given in own.given}
        self._scripts = {script.name for script in own.scripts}
        self._files: dict[Path, InputFile] = {}
        for section in () if stored else SECTIONS.values():
            self._require_own_names(section)

    def _require_own_names(self, section: Section) -> None:
        """A function may be a mere helper, and is in the way only if a study has its name."""
        taken = {_squeezed(name): name for name in (*shipped(section.name), *section.built_in)}
        for path, found in self.plugged_in(section).items():
            if isinstance(found, type) and (name := taken.get(_squeezed(self.short_name(path)))):
                raise StudyError(
                    f"the plug-in's class {path} is named like the built-in '{name}', so a study "
                    "could not tell them apart. Rename the class."
                )

    def plugged_in(self, section: Section) -> dict[str, Any]:
        """The plug-ins' classes and functions for a section, by dotted path."""
        return {path: found for path, found in self.members.items() if kind_of(section, found)}

    def short_name(self, path: str) -> str:
        found = self.members.get(path)
        return found.name if isinstance(found, Function) else snake_case(path.rpartition(".")[2])

    def canonical(self, section: Section, name: str) -> str | None:
        """The built-in name or dotted path that `name` stands for."""
        known = {path: self.short_name(path) for path in self.plugged_in(section)}
        known |= {path: path for path in section.built_in}
        found = [path for path, short in known.items() if short == name]
        found = found or [p for p, short in known.items() if _squeezed(short) == _squeezed(name)]
        if name in self._by_path or ("." in name and not found):
            return name
        if len(found) > 1 and not (self._stored and name in section.built_in):
            remedy = "Rename your function" if name in section.built_in else "Name it in full"
            raise StudyError(f"'{name}' could be {' or '.join(found)}. {remedy}.")
        return found[-1] if found else None

    def _unknown(self, section: Section, name: str) -> StudyError:
        for path, found in self.members.items():
            if isinstance(found, Function) and found.name == name:
                return _misfit(section, path, found)
        for other in SECTIONS.values():
            if self.canonical(other, name):
                return StudyError(f"'{name}' belongs under `{other.name}`, not `{section.name}`.")
        own = map(self.short_name, self.plugged_in(section))
        hint = suggestion(name, [*own, *section.built_in, *shipped(section.name)])
        return StudyError(f"unknown {section.noun} '{name}'. {hint}")

    def find(self, section: Section, name: Any) -> tuple[str, Any]:
        if not isinstance(name, str):
            raise StudyError(f"`use` must be the name of a {section.noun}; got {name!r}.")
        if (path := self.canonical(section, name)) is None:
            raise self._unknown(section, name)
        if path in section.built_in:
            return path, section.built_in[path]
        module, _, member = path.partition(".")
        if module in self._scripts - self._modules.keys() and path not in self._by_path:
            raise self._unknown(section, member)
        if not kind_of(section, found := self.named(path)):
            raise _misfit(section, path, found)
        return path, found

    def named(self, path: str) -> Any:
        module, _, member = path.rpartition(".")
        if path in self._by_path:
            return self._by_path[path]
        if module not in self._modules:
            return installed.import_installed(path)
        found = installed.member(self._modules[module], member)
        return PythonFunction.of(member, found) if isinstance(found, FunctionType) else found

    def fields(self, section: Section, use: Any) -> dict[str, FieldInfo]:
        found = self.find(section, use)[1]
        return found.model_fields if kind_of(section, found) is found else {}

    def files(self, section: Section, entry: dict[str, Any]) -> dict[str, dict[str, Any]] | None:
        """The levels that an entry's generator finds for itself, if it reads a collection."""
        name = entry["use"]
        path = self.canonical(section, name) if isinstance(name, str) else None
        found = (self._by_path | section.built_in).get(path or "")
        if not (isinstance(found, type) and issubclass(found, Generator)):
            return None
        return found.files({fold(key): value for key, value in entry.items()}, self.base)

    def build(self, section: Section, use: Any, values: dict[str, Any], place: str) -> Component:
        """A key such as `steps.0.by` sets a parameter of a component within it."""
        with at(place):
            path, found = self.find(section, use)
            if (kind := kind_of(section, found)) is not found:
                return self._adapted(kind, path, found, values, place)
            entry = {"use": path} | {key: v for key, v in values.items() if "." not in key}
            # A component is put in its place before its parameters are.
            for key in sorted((k for k in values if "." in k), key=lambda key: key.count(".")):
                nesting.put(entry, key, values[key], section, self.fields)
            for key, value in found.implied_values(entry).items():
                nesting.put(entry, key, value, section, self.fields)
            del entry["use"]
            prepared = {
                name: self._prepare(value, found.model_fields[name].annotation, f"{place}.{name}")
                for name, value in matched_keys(entry, list(found.model_fields), place).items()
            }

            def changed(method: Component, changes: dict[str, Any]) -> Component:
                own = nesting.as_entry(method) | changes
                return self.build(SECTIONS["methods"], own.pop("use"), own, f"{place}.over")

            return validated(found, prepared, place, stored=self._stored, changed=changed)

    def _adapted(
        self, kind: Any, path: str, target: Any, values: dict[str, Any], place: str
    ) -> Component:
        own = {name: value for name, value in values.items() if name in kind.own_fields()}
        changed = kind.changes(path, target, {n: v for n, v in values.items() if n not in own})
        adapter = validated(kind, own | {"path": path, "target": target, "changed": changed}, place)
        if not self._stored:
            adapter.try_out()
        return adapter

    def _prepare(self, value: Any, annotation: Any, place: str) -> Any:
        """Turn the paths and component names in a parameter into what they stand for."""
        if InputFile in annotation_parts(annotation) and isinstance(value, str):
            with at(place):
                return self._read(value)
        if InputFile in annotation_parts(annotation) and isinstance(value, list):
            is_listed = get_origin(annotation) is tuple
            return [self._prepare(item, InputFile, place) for item in value] if is_listed else value
        if (inner := nesting.opened(value, annotation)) is None:
            return value
        section, entries = inner
        if isinstance(entries, dict):
            return self.build(section, entries.pop("use"), entries, place)
        return [
            self.build(section, e.pop("use"), e, f"{place}[{i}]") for i, e in enumerate(entries)
        ]

    def _read(self, name: str) -> InputFile:
        path = self.base / Path(name.replace("\\", "/")).expanduser()
        if path not in self._files:
            self._files[path] = with_origin(InputFile.read(path, LARGEST_DATA_FILE))
        return self._files[path]


def _squeezed(name: str) -> str:
    return fold(name).replace("_", "")


def _adapters(section: Section) -> Iterator[type[Adapter]]:
    return (adapter for adapter in ADAPTERS if issubclass(adapter, section.role))


def kind_of(section: Section, found: Any) -> Any:
    """The class of the component that it makes under a section: itself, an adapter or None."""
    if isinstance(found, type) and issubclass(found, Component):
        usable = not inspect.isabstract(found) and not issubclass(found, Adapter)
        return found if usable and issubclass(found, section.role) else None
    return next((adapter for adapter in _adapters(section) if adapter.accepts(found)), None)


def _misfit(section: Section, path: str, found: Any) -> StudyError:
    if isinstance(found, Function):
        usages = [a.usage for a in _adapters(section) if issubclass(a, FunctionAdapter)]
        reason = f"a function there takes {usages[0]}" if usages else "no function can"
        return StudyError(f"{found.signature} cannot be under `{section.name}`: {reason}.")
    kinds = {"method": "clusterer", "step": "transformer", "perturbation": "transformer"}
    also = f" or a scikit-learn {kinds[section.noun]}" if section.noun in kinds else ""
    return StudyError(f"'{path}' is not a complete {section.role.__name__} class{also}.")
