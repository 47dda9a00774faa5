"""An entry's factors and their levels, before any component is built."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

from simstudy.core.errors import StudyError, suggestion
from simstudy.core.paths import fold
from simstudy.core.roles import FILE
from simstudy.study import nesting
from simstudy.study.catalog import Catalog
from simstudy.study.sections import Section
from simstudy.study.validation import at


class Option(NamedTuple):
    """One level of a factor, and the parameters that it sets."""

    name: str | None
    """None for a level that is just the value of the parameter."""
    values: dict[str, Any]

    @property
    def written(self) -> Any:
        return next(iter(self.values.values())) if self.name is None else self.name


def _options(way: str, factor: str, levels: Any, place: str) -> list[Option]:
    place = f"{place}.{way}vary.{factor}"
    if not isinstance(levels, list | dict) or not levels:
        raise StudyError(f"{place}: expected levels, as in [1, 2]; got {levels!r}.")
    named = levels.items() if isinstance(levels, dict) else [(None, {factor: v}) for v in levels]
    options = []
    for name, values in named:
        if not isinstance(values, dict | None):
            raise StudyError(f"{place}.{name}: expected parameters; got {values!r}.")
        if "use" in (values or ()):
            raise StudyError(f"{place}: `use` cannot vary. Make an entry for each component.")
        options.append(Option(name, {way + key: value for key, value in (values or {}).items()}))
    return options


def _take_files(
    found: dict[str, dict[str, Any]], fixed: dict[str, Any], vary: dict[str, Any]
) -> None:
    """Make a collection's files the levels of their factor: all, or those that the entry names.

    A saved study lists them with their parameters, and so has none to find.
    """
    if not found:
        if not isinstance(vary.get(FILE), dict):
            raise StudyError(
                "`path` must be one folder or pattern. For several, make an entry each."
            )
        return
    wanted = fixed.pop(FILE, vary.get(FILE))
    wanted = found if wanted is None else wanted if isinstance(wanted, list | dict) else [wanted]
    for name in (name for name in map(str, wanted) if name not in found):
        raise StudyError(f"the collection has no file '{name}'. {suggestion(name, found)}")
    vary[FILE] = {name: found[name] for name in map(str, wanted)}


@dataclass(frozen=True)
class Draft:
    section: Section
    label: str
    fixed: dict[str, Any]
    factors: dict[str, list[Option]]
    """By their keys under `vary`, which are paths for those of components within."""
    exclude: list[dict[str, Any]]
    is_collection: bool
    ranged: tuple[str, ...] = ()

    @classmethod
    def of(cls, section: Section, label: str, given: dict[str, Any], catalog: Catalog) -> Draft:
        place = f"{section.name}.{label}"
        if not label.strip() or len(label) > 120:
            raise StudyError(f"{section.name}: a label must have 1 to 120 characters.")
        fixed = {"use": label} | {name: value for name, value in given.items() if name != "vary"}
        # A list of mappings, unlike the list of columns that a file's `exclude` is.
        rules = fixed.get("exclude")
        rules = [rules] if isinstance(rules, dict) else rules if isinstance(rules, list) else []
        are_rules = rules and all(isinstance(rule, dict) for rule in rules)
        if are_rules:
            del fixed["exclude"]
        own = dict(given["vary"])
        with at(place):
            if (files := catalog.files(section, fixed)) is not None:
                _take_files(files, fixed, own)
            inner = list(nesting.take_inner_factors(fixed, section, catalog.fields))
        vary = [("", name, levels) for name, levels in own.items() if levels is not None]
        vary += [each for each in inner if each[0] + each[1] not in given["vary"]]
        factors = {way + name: _options(way, name, levels, place) for way, name, levels in vary}
        setters: dict[str, str] = {}
        for factor, options in factors.items():
            for name in {fold(name) for option in options for name in option.values}:
                if setters.setdefault(name, factor) != factor:
                    raise StudyError(
                        f"{place}: both '{setters[name]}' and '{factor}' set '{name}'."
                    )
        return cls(section, label, fixed, factors, rules if are_rules else [], files is not None)

    @property
    def size(self) -> int:
        return math.prod(map(len, self.factors.values()))

    def names(self) -> dict[str, str]:
        """Each factor's name: its parameter's, or its whole path if two would share that."""
        short = {key: nesting.parameter_name(key) for key in self.factors}
        uses = Counter(map(fold, short.values()))
        return {
            k: name if uses[fold(name)] == 1 else k.replace(".", "_") for k, name in short.items()
        }
