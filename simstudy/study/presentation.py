"""What a study asks of its report. None of it changes what is computed."""

import re
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from simstudy.core.component import Settings
from simstudy.core.errors import StudyError, suggestion
from simstudy.study.validation import matched_keys, validated


def comma_separated(text: str) -> list[str]:
    """A comma within brackets belongs to a name, as in `k_means (init=random, starts=1)`."""
    return [part.strip() for part in re.split(r",(?![^([{]*[)\]}])", text) if part.strip()]


def _words(value: Any) -> Any:
    return [] if value is None else comma_separated(value) if isinstance(value, str) else value


Words = Annotated[tuple[str, ...], BeforeValidator(_words)]
Text = Annotated[str, StringConstraints(max_length=1000), Field(coerce_numbers_to_str=True)]


class Request(Settings):
    """Means of a value, for each combination of some factors."""

    value: Words = ()
    where: dict[str, Any] = Field(default_factory=dict)
    title: Text = ""

    @property
    def by(self) -> tuple[str, ...]:
        raise NotImplementedError


class TableRequest(Request):
    rows: Words = ()
    columns: Words = ()

    @property
    def by(self) -> tuple[str, ...]:
        return *self.rows, *self.columns


class FigureRequest(Request):
    x: str
    lines: Words = ()
    panels: Words = ()

    @property
    def by(self) -> tuple[str, ...]:
        return *self.panels, *self.lines, self.x


KINDS: dict[str, type[Request]] = {"tables": TableRequest, "figures": FigureRequest}


class Presentation(Settings):
    question: Text = ""
    answer: Words = ()
    """Those of the tables and figures with which the report opens. By default the first."""
    names: dict[str, Text] = Field(default_factory=dict)
    tables: dict[str, TableRequest] = Field(default_factory=dict)
    figures: dict[str, FigureRequest] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        listed = [*self.tables, *self.figures]
        for name in (name for name in self.answer if name not in listed):
            hint = suggestion(name, listed).rstrip(".")
            raise ValueError(f"the answer '{name}' is not among its tables or figures. {hint}")
        for name in (name for name in listed if not re.fullmatch(r"\w[\w-]{0,79}", name)):
            raise ValueError(f"'{name}' names a file, so it may have letters, digits, _ and - only")
        for name in (name for name, shown in self.names.items() if not shown.strip()):
            raise ValueError(f"the display name of '{name}' is empty")
        return self

    @property
    def requests(self) -> dict[tuple[str, str], Request]:
        return {(kind, name): r for kind in KINDS for name, r in getattr(self, kind).items()}

    @property
    def answers(self) -> tuple[str, ...]:
        return self.answer or tuple(name for _, name in self.requests)[: bool(self.question)]

    @classmethod
    def read(cls, given: Any) -> Presentation:
        """From a study file, with each mistake named by its place."""
        values = matched_keys(_mapping(given, "report"), list(cls.model_fields), "report")
        for kind, model in KINDS.items():
            place = f"report.{kind}"
            values[kind] = {
                name: validated(model, _mapping(own, f"{place}.{name}"), f"{place}.{name}")
                for name, own in _mapping(values.get(kind), place).items()
            }
        values["names"] = _mapping(values.get("names"), "report.names")
        return validated(cls, {key: v for key, v in values.items() if v is not None}, "report")


def _mapping(value: Any, place: str) -> dict[str, Any]:
    if not isinstance(value, dict | None):
        raise StudyError(f"{place}: expected a mapping, as in {{key: value}}; got {value!r}.")
    return {str(key): item for key, item in (value or {}).items()}
