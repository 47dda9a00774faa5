"""Classes, functions and estimators in a study given in Python, as the names that a file holds."""

import inspect
import os
import re
import sys
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from simstudy.adapters.base import PLAIN
from simstudy.adapters.clusterers import Estimator, size_is_a_bound, size_parameter
from simstudy.adapters.estimators import is_estimator, parameters_of
from simstudy.adapters.functions import PythonFunction
from simstudy.core.component import INTERACTIVE, Component, Settings, home_of
from simstudy.core.errors import StudyError, first_line
from simstudy.core.files import InputFile
from simstudy.study.installed import distribution_of
from simstudy.study.live_code import LiveCode


@dataclass(frozen=True)
class Given:
    """An object that no file defines, and that `reproduce` must be given again."""

    path: str
    target: Any = field(compare=False)
    digest: str
    modules: frozenset[str]
    libraries: frozenset[str]
    source: str = field(compare=False)
    """For a reader. It lacks the helpers, and may be unknown."""


def _public_path(kind: type) -> str | None:
    """The shortest by which a study file could name an installed class."""
    parts = kind.__module__.split(".")
    modules = (".".join(parts[: i + 1]) for i in range(len(parts)))
    homes = (m for m in modules if getattr(sys.modules.get(m), kind.__name__, None) is kind)
    path = next((f"{module}.{kind.__name__}" for module in homes), None)
    return path if path and distribution_of(path) else None


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return isinstance(value, (*PLAIN, np.generic))


def _source(thing: Any) -> str:
    with suppress(OSError, TypeError):
        return inspect.getsource(thing)
    return "# Its source is not available.\n" if inspect.isroutine(thing) else f"{thing!r}\n"


class Objects:
    def __init__(self) -> None:
        self.given: dict[str, Given] = {}

    def plain(self, value: Any) -> Any:
        """With the types that a file would give."""
        if isinstance(value, Mapping):
            plain = {str(key): self.plain(item) for key, item in value.items()}
            return plain.pop("use") | plain if isinstance(plain.get("use"), dict) else plain
        if isinstance(value, type):
            return {"use": self._class_path(value)}
        if isinstance(value, Component):
            return self.plain({"use": type(value), **value.settings(defaults=False)})
        if isinstance(value, Settings):
            return self.plain(dict(value))
        if is_estimator(value, "fit"):
            return self._estimator(value)
        if callable(value):
            return {"use": self.add(value)}
        if hasattr(value, "tolist"):
            return value.tolist()
        if isinstance(value, Sequence) and not isinstance(value, str | bytes):
            return [self.plain(item) for item in value]
        value = value.path if isinstance(value, InputFile) else value
        return os.fspath(value) if isinstance(value, os.PathLike) else value

    def _class_path(self, kind: type) -> str:
        if issubclass(kind, Component) and kind.__module__.startswith("simstudy."):
            return kind.catalog_name()
        return (None if issubclass(kind, Component) else _public_path(kind)) or self.add(kind)

    def _estimator(self, instance: Any) -> dict[str, Any]:
        if hasattr(instance, "named_steps"):
            *steps, last = (step for _, step in instance.steps if step not in (None, "passthrough"))
            is_method = Estimator.accepts(last)
            if steps and any(str(v).startswith("precomputed") for v in last.get_params().values()):
                raise StudyError(
                    "a Pipeline cannot hand its last step a precomputed matrix. Write it as "
                    "{use: pipeline, steps: [{use: metric, name: cosine}], method: ...}."
                )
            parts = {"steps": steps, "method": last} if is_method else {"steps": [*steps, last]}
            return self.plain({"use": "pipeline" if is_method else "chain", **parts})
        values = instance.get_params(deep=False)
        try:
            defaults = parameters_of(type(instance))
        except StudyError:
            return {"use": self.add(instance)}
        changed = {name: v for name, v in values.items() if repr(v) != repr(defaults[name])}
        size = size_parameter(defaults) if Estimator.accepts(instance) else None
        if size and changed.get(size) and not size_is_a_bound(defaults):
            message = (
                f"{size}={changed.pop(size)} of {type(instance).__name__} gives way to each k."
            )
            warnings.warn(message, stacklevel=2)
        if all(map(_is_plain, changed.values())):
            return self.plain({"use": type(instance), **changed})
        return {"use": self.add(instance)} | {n: v for n, v in changed.items() if n == size}

    def add(self, thing: Any, path: str | None = None) -> str:
        """One without a name of its own is named by its digest, which a later session finds too."""
        name = getattr(getattr(thing, "func", thing), "__name__", type(thing).__name__)
        try:
            code = LiveCode(thing)
        except Exception as error:
            reason = first_line(error)
            raise StudyError(f"{name} uses something that cannot be copied: {reason}") from None
        # A partial is a method descriptor, and so a routine, but its name omits its arguments.
        is_routine = inspect.isroutine(thing) and not isinstance(thing, partial)
        is_named = is_routine and not getattr(thing, "__closure__", None)
        if isinstance(thing, type):
            own = f"{home_of(thing)}.{thing.__qualname__}"
        elif is_named and name.isidentifier():
            own = f"{home_of(thing)}.{name}"
        else:
            own = f"{INTERACTIVE}.{re.sub('[<>.]', '', name)}_{code.digest[:6]}"
        path = path or own
        is_function = not (isinstance(thing, type) or is_estimator(thing, "fit"))
        target = PythonFunction.of(path.rpartition(".")[2], thing) if is_function else thing
        modules, libraries = frozenset(code.modules), frozenset(code.libraries)
        given = Given(path, target, code.digest, modules, libraries, _source(thing))
        if self.given.setdefault(path, given) != given:
            raise StudyError(f"two different objects are named {name}. Rename one.")
        return path
