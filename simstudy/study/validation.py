"""A study's values as a validated model, or one plain complaint that names its place."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pydantic import ValidationError

from simstudy.core.component import Component, Settings, literal_words
from simstudy.core.errors import StudyError, suggestion
from simstudy.core.paths import fold


class PlacedError(StudyError):
    """A mistake whose message already begins with its place in the study."""


@contextmanager
def at(place: str) -> Iterator[None]:
    try:
        yield
    except PlacedError:
        raise
    except StudyError as error:
        raise PlacedError(f"{place}: {error}") from None


def matched_keys(given: dict[str, Any], known: Sequence[str], place: str) -> dict[str, Any]:
    """The values under the keys as they are spelled in `known`."""
    spelling, matched = {fold(key): key for key in known}, {}
    for key, value in given.items():
        name = key if key in known else spelling.get(fold(key))
        if name is None:
            hint = "Put a space after the colon." if ":" in key else suggestion(key, known)
            raise PlacedError(f"{place}: unknown key '{key}'. {hint}")
        if name in matched:
            raise PlacedError(f"{place}: '{name}' is given twice.")
        matched[name] = value
    return matched


def validated[Model: Settings](
    model: type[Model], values: dict[str, Any], place: str, **context: Any
) -> Model:
    """The model built from the values, or one plain complaint about the first that is wrong."""
    try:
        return model.model_validate(
            matched_keys(values, list(model.model_fields), place), context=context
        )
    except ValidationError as invalid:
        errors = invalid.errors()
    # Of a union's complaints, the one that got furthest into the value is the telling one.
    first = errors[0]["loc"][:1]
    error = max((e for e in errors if e["loc"][:1] == first), key=lambda e: len(e["loc"]))
    message = error["msg"].removeprefix("Value error, ").replace("Input should", "must")
    if not first:
        raise PlacedError(f"{place}: {message}.")
    name, given = str(first[0]), error["input"]
    if error["type"] == "missing":
        raise PlacedError(f"{place}: '{name}' is required.")
    if error["type"] == "less_than_equal" and error["ctx"]["le"] >= 1000:
        message = f"is over the limit of {error['ctx']['le']:,.0f}"
    words, hint = literal_words(model.model_fields[name].annotation), ""
    if words and isinstance(given, str):
        message, hint = "unknown value", " " + suggestion(given, words)
    elif isinstance(given, list) and len(error["loc"]) == 1 and issubclass(model, Component):
        hint = f" To try several values, write `vary: {{{name}: [...]}}`."
    elif isinstance(given, str) and "," in given:
        hint = " Write a decimal with a point, and a list in [brackets]."
    raise PlacedError(f"{place}.{name}: {message}; got {str(given)[:80]!r}.{hint}")
