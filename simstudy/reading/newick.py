"""A tree in Newick format, and which of its leaves is which object."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from simstudy.core.errors import StudyError, suggestion
from simstudy.core.values.tree import Tree

_QUOTED = r"""'(?:[^']|'')*'|"[^"]*\""""
_QUOTED_OR_COMMENT = re.compile(rf"({_QUOTED})|\[[^\]]*\]")
_TOKEN = re.compile(rf"{_QUOTED}|\[[^\]]*\]|[(),;]|^#", re.MULTILINE)
_BETWEEN_MARKS = re.compile(rf"((?:{_QUOTED}|[^(),;])*)([(),;]|$)")
_NODE = re.compile(
    rf"\s*(?:(?P<quoted>{_QUOTED})|(?P<bare>[^:'\[\]]*?))\s*"
    r"(?::\s*(?P<length>[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)\s*)?"
)


@dataclass
class _Node:
    parent: int
    name: str = ""
    length: float = math.nan
    is_inner: bool = False


def _describe(node: _Node, written: str, source: str) -> None:
    if (parts := _NODE.fullmatch(written)) is None:
        raise StudyError(
            f"{source}: '{written.strip()[:40]}' is not a name and a length, as in a:0.5. "
            "Look for a missing comma, or put the name in quotes."
        )
    node.name = parts["quoted"][1:-1].replace("''", "'") if parts["quoted"] else parts["bare"]
    node.length = float(parts["length"] or "nan")


def _remove_comment_lines(text: str, source: str) -> str:
    """Remove the lines that start with # outside the tree. Inside it, # starts a name."""
    parts, part_start, position, depth, last_mark = [], 0, 0, 0, ""
    while token := _TOKEN.search(text, position):
        position = token.end()
        if token[0] in ("(", ")", ",", ";"):
            depth += {"(": 1, ")": -1}.get(token[0], 0)
            last_mark = token[0]
        elif token[0] == "#":
            line_end = text.index("\n", position)
            if depth <= 0 and last_mark != ",":
                parts.append(text[part_start : token.start()])
                part_start = position = line_end
            elif text[position].isspace():
                raise StudyError(
                    f"{source}: the line '{text[token.start() : line_end][:40]}' is inside the "
                    "tree. Put a comment in square brackets, or a name in quotes."
                )
    return "".join(parts) + text[part_start:]


def _nodes(text: str, source: str) -> list[_Node]:
    """Each before its children."""
    if text.lstrip().upper().startswith("#NEXUS"):
        raise StudyError(f"{source} is a NEXUS file. Export its tree as Newick.")
    lines = map(str.strip, unicodedata.normalize("NFC", text).splitlines())
    text = _remove_comment_lines("".join(f"{line}\n" for line in lines), source)
    text = _QUOTED_OR_COMMENT.sub(r"\1", text.replace("\n", ""))
    if "." not in text and (comma := re.search(r":[0-9]+,[0-9]+(?=[,)])", text)):
        raise StudyError(f"{source}: write the length '{comma[0][1:]}' with a decimal point.")
    nodes, at, before, trees = [_Node(-1)], 0, "", 1
    for written, mark in _BETWEEN_MARKS.findall(text):
        if mark == "(" and (written.strip() or before == ")"):
            shown = (before + written).strip()[-40:]
            raise StudyError(f"{source}: expected a comma between '{shown}' and '('.")
        if mark == "(":
            trees += before == ";"
            nodes[at].is_inner = True
        elif before not in (";", "") or written.strip():
            _describe(nodes[at], written, source)
            if (at, mark) == (0, ",") and text.count("(") == text.count(")") > 0:
                return _nodes(f"({text.rstrip(';')});", source)
            if (at == 0) != (mark in (";", "")):
                raise StudyError(f"{source} is not a Newick tree: its parentheses do not match.")
            at = max(nodes[at].parent, 0)
        if mark in ("(", ","):
            nodes.append(_Node(at))
            at = len(nodes) - 1
        before = mark
    if not nodes[0].is_inner:
        raise StudyError(f"{source} holds no Newick tree, such as (a,b,(c,d));")
    if trees > 1:
        raise StudyError(f"{source} holds {trees} trees. Keep only the true one.")
    return nodes


def read_newick(text: str, source: str) -> tuple[Tree, list[str]]:
    """The tree, rooted as it is written, and the names of its leaves."""
    nodes = _nodes(text, source)
    names = [node.name for node in nodes if not node.is_inner]
    if not all(names):
        raise StudyError(f"{source}: leaf number {names.index('') + 1} has no name.")
    ((name, count),) = Counter(names).most_common(1)
    if count > 1:
        raise StudyError(f"{source} has {count} leaves named '{name}'.")
    lengths = np.array([node.length for node in nodes])
    if (has_lengths := bool((known := np.isfinite(lengths))[1:].any())) and not known[1:].all():
        place = 1 + int(known[1:].argmin())
        leaf = next(node.name for node in nodes[place:] if not node.is_inner)
        what = f"the group that begins with '{leaf}'" if nodes[place].is_inner else f"'{leaf}'"
        raise StudyError(f"{source}: {what} has no finite edge length, though others have.")

    order = np.argsort([node.is_inner for node in nodes], kind="stable")
    parents = np.append(order.argsort(), -1)[[nodes[i].parent for i in order]]
    lengths = np.where(known, lengths, 0) if has_lengths else np.ones(len(nodes))
    tree = Tree.from_parents(len(names), parents, lengths[order])
    return replace(tree, has_lengths=has_lengths), names


def _spaced(name: str) -> str:
    return " ".join(name.replace("_", " ").split())


def matched_tree(
    tree: Tree, leaves: Sequence[str], namings: Sequence[Sequence[str]], source: str, data: str
) -> tuple[Tree, Sequence[str]]:
    """The tree with its leaves numbered as the objects are, and the naming that fits best.

    In Newick an underscore may stand for a space.
    """
    attempts = []
    for names in namings:
        for spell in (str, _spaced):
            places = {spell(leaf): place for place, leaf in enumerate(leaves)}
            rows = [places.get(spell(name), -1) for name in names]
            attempts.append((len(set(rows) - {-1}), rows, names))
    _, rows, names = max(attempts, key=lambda attempt: attempt[0])
    spare = [leaves[place] for place in sorted(set(range(len(leaves))) - set(rows))]
    if -1 in rows:
        name = names[rows.index(-1)]
        hint = f" {suggestion(name, spare[:20])}" if spare else ""
        raise StudyError(f"{source} has no leaf for '{name}' of {data}.{hint}")
    ((row, count),) = Counter(rows).most_common(1)
    if count > 1:
        raise StudyError(f"{data} has {count} objects named '{leaves[row]}', a leaf of {source}.")
    if spare:
        raise StudyError(f"{source} has a leaf '{spare[0]}' that is not in {data}.")
    return tree.subset(np.array(rows)), names
