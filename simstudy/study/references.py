"""References from one value to another, as in `${k.max}`. OmegaConf resolves them."""

import math
import re
from collections.abc import Iterator
from itertools import count
from typing import Any

from simstudy.core.errors import StudyError, first_line
from simstudy.study.yaml_text import MOST_VALUES

MOST_JOINED = 10_000
_REFERENCE = re.compile(r"\$\{\.*([\w-]*)[\w.\[\] -]*\}")
_RELATIVE_REFERENCE = re.compile(r"\$\{(\.+)([\w-]+)")


def _leaves(value: Any, place: str = "") -> Iterator[tuple[str, Any]]:
    """Keys too, since a label may be a reference."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield place or "study", key
            yield from _leaves(item, f"{place}.{key}" if place else key)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, place)
    else:
        yield place, value


def is_reference(value: Any) -> bool:
    return isinstance(value, str) and "${" in value


def refuse_resolvers(value: Any, place: str = "") -> None:
    """Hydra's resolvers can read the environment, so only plain references get as far as Hydra."""
    for where, leaf in _leaves(value, place):
        if not isinstance(leaf, str | int | float | None):
            raise StudyError(f"{where}: a value must be a number, text, a list or a mapping.")
        if is_reference(leaf) and is_reference(_REFERENCE.sub("", str(leaf))):
            raise StudyError(
                f"{where}: '{leaf}' is not allowed. A value may refer to another, as in "
                "${k.max}, but a study cannot call resolvers or read environment variables."
            )


def roots(values: dict[str, Any]) -> set[str]:
    """The top-level keys that something refers to."""
    return {root for _, leaf in _leaves(values) for root in _REFERENCE.findall(str(leaf))}


def _skip_lists(value: Any, parents: tuple[Any, ...] = ()) -> Any:
    """Make a relative reference to a name start at the nearest mapping, since lists have none.

    `parents` are the containers of `value`, innermost first. OmegaConf goes up one for each dot.
    """
    if isinstance(value, dict):
        return {key: _skip_lists(item, (value, *parents)) for key, item in value.items()}
    if isinstance(value, list):
        return [_skip_lists(item, (value, *parents)) for item in value]

    def add_dots(reference: re.Match[str]) -> str:
        dots, name = reference.groups()
        while not name.lstrip("-").isdecimal() and is_list_at(len(dots) - 1):
            dots += "."
        return "${" + dots + name

    def is_list_at(level: int) -> bool:
        return level < len(parents) and isinstance(parents[level], list)

    return _RELATIVE_REFERENCE.sub(add_dots, value) if is_reference(value) else value


def resolved(values: dict[str, Any]) -> dict[str, Any]:
    refuse_resolvers(values)
    texts = [leaf for _, leaf in _leaves(values) if is_reference(leaf)]
    if not texts:
        return values
    from omegaconf import DictConfig, ListConfig, OmegaConf
    from omegaconf.errors import OmegaConfBaseException

    # References to references multiply, so that a short file could fill the memory.
    if math.prod(max(text.count("${"), 1) for text in texts) > MOST_JOINED:
        raise StudyError(f"references may join at most {MOST_JOINED:,} texts in all.")
    visits = count()

    def resolve_item(node: Any, key: Any, config_path: str) -> Any:
        config_path = f"{config_path}.{key}" if config_path else str(key)
        try:
            item = node[key]
        except OmegaConfBaseException as error:
            raise StudyError(f"{config_path}: {first_line(error)}.") from None
        return plain(item, config_path)

    def plain(node: Any, config_path: str = "") -> Any:
        if next(visits) > 2 * MOST_VALUES:
            raise StudyError(f"references expand to more than the limit of {MOST_VALUES:,} values.")
        if isinstance(node, DictConfig):
            return {key: resolve_item(node, key, config_path) for key in node}
        if isinstance(node, ListConfig):
            return [resolve_item(node, index, config_path) for index in range(len(node))]
        return node

    try:
        return plain(OmegaConf.create(_skip_lists(values)))
    except RecursionError:
        raise StudyError("references lead in a circle.") from None
    except OmegaConfBaseException as error:
        raise StudyError(f"{error.full_key}: {first_line(error)}.") from None
