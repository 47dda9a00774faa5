"""A component's purpose and parameters in words, read from its class."""

import ast
import inspect
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from types import NoneType
from typing import Any, NamedTuple, get_origin

from pydantic.fields import FieldInfo

from simstudy.adapters.functions import Function
from simstudy.core.component import (
    CHOSEN_SETTINGS,
    Component,
    annotation_parts,
    as_plain,
    literal_words,
)
from simstudy.core.files import InputFile
from simstudy.study.sections import ROLES

_KINDS: dict[Any, str] = {
    bool: "true or false",
    int: "whole number",
    float: "number",
    str: "text",
    InputFile: "path",
    **{section.role: section.noun for section in ROLES},
}
_BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}


class Parameter(NamedTuple):
    name: str
    values: str
    default: str
    help: str


def purpose(component: type) -> str:
    return " ".join((inspect.getdoc(component) or "").split())


def headline(component: Any) -> str:
    if isinstance(component, Function):
        return component.signature
    return (inspect.getdoc(component) or "").partition("\n")[0]


def _values(field: FieldInfo) -> str:
    parts = [part for part in annotation_parts(field.annotation) if part is not NoneType]
    kinds = [
        *literal_words(field.annotation),
        *(_KINDS[p] for p in _KINDS if any(p is q for q in parts)),
    ]
    bounds = [
        f"{word} {getattr(limit, name):,.10g}"
        for holder in (field, *(part for part in parts if isinstance(part, FieldInfo)))
        for limit in holder.metadata
        for name, word in _BOUNDS.items()
        if hasattr(limit, name)
    ]
    text = ", ".join([*kinds, *bounds])
    if get_origin(field.annotation) is dict:
        return "a list for each parameter"
    return f"list of: {text}" if any(get_origin(part) is tuple for part in parts) else text


def _written(value: Any) -> str:
    if isinstance(value, dict):
        inside = ", ".join(f"{key}: {_written(item)}" for key, item in value.items())
        return str(value["use"]) if len(value) == 1 else f"{{{inside}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_written, value))}]"
    return (
        "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    )


@cache
def _docstrings(kind: type) -> dict[str, str]:
    """Of its own attributes. Pydantic would read them at import, which every command waits for."""
    try:
        source = inspect.getsource(kind)
        # An indented class parses only inside a block.
        found = ast.parse(f"if True:\n{source}" if source[0].isspace() else source)
    except OSError, TypeError, SyntaxError:
        return {}
    body = next(node for node in ast.walk(found) if isinstance(node, ast.ClassDef)).body
    return {
        ast.unparse(field.target): str(text.value.value)
        for field, text in pairwise(body)
        if isinstance(field, ast.AnnAssign)
        and isinstance(text, ast.Expr)
        and isinstance(text.value, ast.Constant)
    }


def _help(component: type, name: str, field: FieldInfo) -> str:
    declaring = next((k for k in component.__mro__ if name in inspect.get_annotations(k)), object)
    return " ".join((field.description or _docstrings(declaring).get(name, "")).split())


def parameters(component: type[Component]) -> Iterator[Parameter]:
    for name, field in component.model_fields.items():
        default = "required"
        if not field.is_required():
            default = _written(as_plain(field.default, str, CHOSEN_SETTINGS))
        yield Parameter(name, _values(field), default, _help(component, name, field))
