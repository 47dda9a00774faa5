"""The base of everything a study can name. Its fields are its parameters."""

import re
from collections.abc import Callable, Iterable, Iterator
from operator import methodcaller
from typing import Any, ClassVar, Literal, get_args, get_origin

from pydantic import BaseModel, ConfigDict, model_validator

from simstudy.core.files import InputFile
from simstudy.core.paths import fold, remove
from simstudy.core.seeding import digest

INTERACTIVE = "interactive"


def annotation_parts(annotation: Any) -> Iterator[Any]:
    """A type and every type inside it."""
    yield annotation
    if get_origin(annotation) is not Literal:
        for part in get_args(annotation):
            yield from annotation_parts(part)


def literal_words(annotation: Any) -> list[str]:
    literals = (part for part in annotation_parts(annotation) if get_origin(part) is Literal)
    words = (word for literal in literals for word in get_args(literal) if isinstance(word, str))
    return list(dict.fromkeys(words))


def snake_case(class_name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", class_name).lower()


def home_of(defined: Any) -> str:
    """The module of a class or function. A notebook's cells and a running script have none."""
    module = getattr(defined, "__module__", None)
    return INTERACTIVE if module in (None, "__main__", "builtins") else str(module)


class Settings(BaseModel):
    """Validated, immutable values, as a user types them."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        arbitrary_types_allowed=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _read_as_typed(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        fields = cls.model_fields
        return {
            key: _as_typed(key, value, fields[key].annotation) if key in fields else value
            for key, value in given.items()
        }


def _as_typed(key: str, value: Any, annotation: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_as_typed(key, item, annotation) for item in value]
    if isinstance(value, str):
        return {fold(word): word for word in literal_words(annotation)}.get(fold(value), value)
    # Left to itself, pydantic reads true as the number 1.
    if isinstance(value, bool) and not any(p in (bool, Any) for p in annotation_parts(annotation)):
        raise ValueError(f"'{key}' cannot be {str(value).lower()}")
    return value


class Component(Settings):
    """A generator, perturbation, method, criterion or score."""

    citation: ClassVar[str] = ""
    """Where it was published, for the report's methods paragraph."""
    cautions: ClassVar[dict[str, str]] = {}
    """For each detail that puts a result in doubt, what the report should say has happened."""
    first_defaults: ClassVar[dict[str, Any]] = {}
    """Of the parameters whose defaults have changed since a release."""
    smooth_parameters: ClassVar[tuple[str, ...]] = ()
    """The real parameters that move the data continuously, so that `solve` may fit a curve."""
    rounded_share: ClassVar[str | None] = None
    """The parameter, if any, that acts only as a share of `count_units`, rounded to an integer."""

    def count_units(self, sample: Any) -> int:
        """Return the number of objects, cells or variables of which `rounded_share` is a share."""
        raise NotImplementedError

    @classmethod
    def catalog_name(cls) -> str:
        if cls.__module__.startswith("simstudy."):
            return snake_case(cls.__name__)
        return f"{home_of(cls)}.{cls.__qualname__}"

    @property
    def use(self) -> str:
        """The name that selects this component in a study."""
        return self.catalog_name()

    def settings(self, *, defaults: bool) -> dict[str, Any]:
        """The parameters, with or without those left at their defaults."""
        return {
            name: getattr(self, name)
            for name, field in type(self).model_fields.items()
            if defaults or getattr(self, name) != field.default
        }

    def seeded_settings(self) -> dict[str, Any]:
        """The parameters that differ from the defaults that they first had.

        So neither a new parameter nor a changed default alters a saved study's random numbers.
        """
        first = self.first_defaults
        kept = {name: getattr(self, name) for name in first if getattr(self, name) != first[name]}
        return {k: v for k, v in self.settings(defaults=False).items() if k not in first} | kept

    def named_settings(self) -> dict[str, Any]:
        """Those shown in its name as a level: neither today's defaults nor the first."""
        seeded = self.seeded_settings()
        return {k: v for k, v in self.settings(defaults=False).items() if k in seeded}

    def content_key(self) -> str:
        """What seeds are made from."""
        plain = as_plain(self, lambda file: file.sha256, methodcaller("seeded_settings"))
        return digest(plain)[:32]

    @classmethod
    def implied_values(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Parameters of the components within it, by their paths, that its own imply."""
        return {}

    @classmethod
    def get_tuned_values(cls, values: dict[str, Any]) -> dict[str, list[Any]]:
        """Return the values that it tries for parameters of its inner components, by path."""
        return {}

    def nested(self) -> Iterable[Any]:
        """The values in which there may be other components and files."""
        return self.settings(defaults=True).values()

    def stream_mark(self) -> Any:
        """If it has random numbers of its own, as R does: where its last use left them."""
        return None

    def notes(self) -> list[str]:
        """What the user should know about how the entry was understood."""
        return []

    def tables_to_keep(self) -> Iterable[tuple[InputFile, str, str]]:
        """For each file not to be copied whole: a key for this use of it, and the part used."""
        return ()

    @classmethod
    def stated_parameters(cls, values: dict[str, Any]) -> dict[str, Any]:
        """The plain parameters as a paper should state them: none that others make idle."""
        return values


ALL_SETTINGS = methodcaller("settings", defaults=True)
CHOSEN_SETTINGS = methodcaller("settings", defaults=False)


def as_plain(
    value: Any, name_file: Callable[[InputFile], Any],
    settings: Callable[[Component], dict[str, Any]] = ALL_SETTINGS,
) -> Any:  # fmt: skip
    """A component or parameter as data that a study file can hold."""
    if isinstance(value, Component):
        plain = as_plain({"use": value.use, **settings(value)}, name_file, settings)
        for path in value.implied_values(plain):
            remove(plain, path)
        return plain
    if isinstance(value, BaseModel):
        value = dict(value)
    if isinstance(value, dict):
        return {key: as_plain(item, name_file, settings) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_plain(item, name_file, settings) for item in value]
    return name_file(value) if isinstance(value, InputFile) else value


def without_idle(values: dict[str, Any], **is_idle: bool) -> dict[str, Any]:
    return {name: value for name, value in values.items() if not is_idle.get(name)}


def contents(value: Any) -> Iterator[Any]:
    """A component and every value nested in it."""
    yield value
    if isinstance(value, Component):
        value = tuple(value.nested())
    if isinstance(value, list | tuple):
        for item in value:
            yield from contents(item)
