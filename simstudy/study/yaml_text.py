"""YAML as a study needs it: bounded, with text for keys, and without YAML 1.1's surprises."""

import re
from typing import Any

import yaml

from simstudy.core.errors import StudyError
from simstudy.core.files import InputFile

MOST_VALUES = 50_000
_TAG = "tag:yaml.org,2002:"
_FLOAT = r"[-+]?(\.[0-9]+|[0-9][0-9_]*(\.[0-9]*)?)([eE][-+]?[0-9]+)?|[-+]?\.inf|\.nan"
_PLAIN_SCALARS = {
    "null": r"~|null|",
    "bool": r"true|false",
    "int": r"[-+]?[0-9][0-9_]*",
    "float": _FLOAT,
    "merge": r"<<",
}


class _Loader(yaml.SafeLoader):
    """Reads 010 as ten, 1e3 as a number, and `no` and `1:30` as text."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode) or key.value in seen:
                problem = "a key must be plain text"
                if isinstance(key, yaml.ScalarNode):
                    problem = f"the key '{key.value}' appears twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value)
        self.flatten_mapping(node)
        return {key.value: self.construct_object(value, deep=True) for key, value in node.value}


class _Dumper(yaml.SafeDumper):
    """Quotes whatever this loader, or a YAML 1.1 one, would not read back as text."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_list(self, data: Any) -> yaml.SequenceNode:
        flat = not any(isinstance(item, dict | list) for item in data)
        return self.represent_sequence(_TAG + "seq", data, flow_style=flat)


for _kind, _pattern in _PLAIN_SCALARS.items():
    for _side in (_Loader, _Dumper):
        _side.add_implicit_resolver(_TAG + _kind, re.compile(f"^(?:{_pattern})$", re.I), None)
_Loader.add_constructor(_TAG + "int", lambda _, node: int(node.value.replace("_", "")))
_Dumper.add_representer(list, _Dumper.represent_list)


def _size(node: yaml.Node, known: dict[int, int]) -> int:
    """The number of values once aliases are expanded, without expanding them."""
    if id(node) not in known:
        known[id(node)] = MOST_VALUES + 1  # What a node that contains itself will find.
        children = [] if isinstance(node, yaml.ScalarNode) else node.value
        if isinstance(node, yaml.MappingNode):
            children = [value for _, value in children]
        known[id(node)] = 1 + sum(_size(child, known) for child in children)
    return known[id(node)]


def _construct(text: str, name: str) -> Any:
    loader = _Loader(text)
    node = loader.get_single_node()
    if node is not None and _size(node, {}) > MOST_VALUES:
        raise StudyError(f"{name} expands to more than the limit of {MOST_VALUES:,} values.")
    return None if node is None else loader.construct_document(node)


def load(file: InputFile) -> Any:
    name = file.path.name
    # Editors and web pages leave tabs at the ends of lines and no-break spaces at their starts.
    text = re.sub(r"[ \t]+(?=[\r\n]|\Z)", "", file.text().replace("\u00a0", " "))
    try:
        return _construct(text, name)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = error.problem or error.context or ""
        if "\\t" in problem:
            problem = "YAML is indented with spaces, not tabs"
        elif error.context and error.context_mark:
            problem += f" ({error.context} from line {error.context_mark.line + 1})"
        raise StudyError(f"{name}{line}: broken YAML: {problem}.") from None
    except (yaml.YAMLError, ValueError) as error:
        raise StudyError(f"{name}: broken YAML: {str(error).splitlines()[0]}.") from None
    except RecursionError:
        raise StudyError(f"{name} is nested too deeply.") from None


def dump(value: Any) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)
