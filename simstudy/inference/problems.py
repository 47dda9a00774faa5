"""The tables of problems and warnings, counted by kind."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from simstudy.inference.design import Design
from simstudy.store.folder import saved_plugins
from simstudy.store.manifest import Manifest
from simstudy.store.parquet import TableReader, windows
from simstudy.store.shard_rows import WARNING

MESSAGES_PER_KIND, MOST_COUNTED_PER_KIND = 3, 1000
_WHO = ["_method", "_criterion", "_score", "_test", "component"]
_KIND = [*_WHO, "status"]
_DATA_SET = ["replicate", "_data", "_perturbation"]
_NUMBERS = re.compile(r"-?\d[\d.,e+ -]*")


def _frames(folder: Path, manifest: Manifest, table: str) -> Iterator[pd.DataFrame]:
    reader = TableReader(folder, table)
    columns = [*(_KIND if table == "problems" else _WHO), *_DATA_SET, "message"]
    for replicates in windows(manifest) if reader.rows else ():
        frame = reader.window(replicates, columns).to_pandas().fillna(-1)
        yield frame if table == "problems" else frame.assign(status=WARNING)


def _name(design: Design, section: str, position: float) -> str | None:
    return None if position < 0 else design.variants[section][int(position)].name


def _kind(design: Design, row: dict[str, Any]) -> dict[str, Any]:
    return {
        "method": _name(design, "methods", row["_method"]),
        "component": _name(design, "criteria", row["_criterion"])
        or _name(design, "scores", row["_score"])
        or _name(design, "tests", row["_test"])
        or design.vocabulary.shown(row["component"]),
        "status": row["status"],
    }


def problem_summary(folder: Path, design: Design) -> pd.DataFrame:
    """With the first case of each kind."""
    kinds: dict[tuple[Any, ...], dict[str, Any]] = {}
    for frame in _frames(folder, design.manifest, "problems"):
        frame["count"] = frame.groupby(_KIND)["replicate"].transform("size")
        for row in frame.drop_duplicates(_KIND).to_dict("records"):
            known = kinds.setdefault(tuple(row[column] for column in _KIND), row | {"count": 0})
            known["count"] += row["count"]
    rows = [
        {
            **_kind(design, row),
            "count": row["count"],
            "first_data": _name(design, "data", row["_data"]),
            "first_perturbation": _name(design, "perturbations", row["_perturbation"]),
            "first_replicate": row["replicate"],
            "first_message": row["message"],
        }
        for row in kinds.values()
    ]
    return pd.DataFrame(sorted(rows, key=lambda row: (row["status"], -row["count"])))


def message_summary(folder: Path, design: Design) -> pd.DataFrame:
    """The commonest messages of each kind of failure and warning, whatever numbers they quote."""
    data_sets: Counter[tuple[Any, ...]] = Counter()
    counts: dict[tuple[Any, ...], Counter[str]] = defaultdict(Counter)
    wording: dict[tuple[Any, str], str] = {}
    for table in (name for name in ("problems", "warnings") if name in design.manifest.tables):
        for frame in _frames(folder, design.manifest, table):
            heard: dict[tuple[Any, ...], set[str]] = defaultdict(set)
            found = frame.loc[frame["status"] != "not_applicable", [*_KIND, *_DATA_SET, "message"]]
            for *place, message in found.to_numpy(object).tolist():
                kind, gist = tuple(place[: len(_KIND)]), _NUMBERS.sub("#", message)
                data_sets[kind] += not (own := heard[tuple(place)])
                has_room = gist in counts[kind] or len(counts[kind]) < MOST_COUNTED_PER_KIND
                if has_room and gist not in own:
                    counts[kind][gist] += 1
                    wording.setdefault((kind, gist), message)
                own.add(gist)
    rows = [
        _kind(design, dict(zip(_KIND, kind)))
        | {"data_sets": data_sets[kind], "message": wording[kind, gist], "count": count}
        for kind in sorted(counts, key=lambda kind: (kind[-1], -data_sets[kind]))
        for gist, count in counts[kind].most_common(MESSAGES_PER_KIND)
    ]
    return pd.DataFrame(rows)


def who(row: dict[str, Any]) -> str:
    if pd.isna(row["method"]):
        return str(row["component"])
    is_own = row["method"].partition(" (")[0] == row["component"]
    return str(row["method"]) if is_own else f"{row['component']} on {row['method']}"


def replay_command(folder: Path, manifest: Manifest, case: dict[str, Any]) -> str:
    """The command that runs the first case of a kind of problem again."""
    options = {
        "data": case["first_data"],
        "perturbation": case["first_perturbation"],
        "replicate": case["first_replicate"],
        "method": case["method"],
    }
    words = ["simstudy", "replay", str(folder)]
    words += [f"--{name}={value}" for name, value in options.items() if not pd.isna(value)]
    words += [f"--plugin={path}" for path in saved_plugins(folder, manifest)]
    return shlex.join(words)
