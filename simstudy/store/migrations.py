"""The manifests and shards of earlier formats, brought up to date as they are read."""

from collections.abc import Iterator
from typing import Any, cast

import numpy as np
import pyarrow as pa

from simstudy.core.roles import Score
from simstudy.core.seeding import digest
from simstudy.store.shard_rows import NONE, Kind
from simstudy.study.sections import SECTIONS

Content = dict[str, Any]


def _earlier_designs(content: Content) -> Iterator[Content]:
    """The manifest as it may have been before each of its batches was added, the latest first."""
    for count in range(len(content["batches"]), 0, -1):
        batches, variants = content["batches"][:count], {}
        for section, records in content["variants"].items():
            by_id = {f"{record['label']}:{record['key']}": record for record in records}
            ids = dict.fromkeys(id_ for batch in batches for id_ in batch["variants"][section])
            variants[section] = [record for id_, record in by_id.items() if id_ in ids]
        factors = [
            factor
            for factor in content["factors"]
            if any(factor["name"] in record["levels"] for record in variants[factor["section"]])
        ]
        replicates = max(batch["first_replicate"] + batch["replicates"] for batch in batches)
        parts = {"variants": variants, "factors": factors, "batches": batches}
        yield content | parts | {"replicates": replicates}


def _sizes(content: Content) -> list[int]:
    return [
        b["replicates"] * len(b["variants"]["data"]) * len(b["variants"]["perturbations"])
        for b in content["batches"]
    ]


def _with_coverage(content: Content) -> Content:
    """Format 1 kept only a digest of the design that its tables were exported for."""
    exported_for = content.pop("tables_from")
    designs = (
        design
        for design in _earlier_designs(content)
        if digest({key: design[key] for key in ("variants", "factors", "batches")}) == exported_for
    )
    design = next(designs, None)
    if not content["tables"]:
        return content
    sizes, share = _sizes(design or content), content["finished_share"]
    whole = [(batch, 0, size) for batch, size in enumerate(sizes)] if share == 1 else []
    if design is None:
        # The tables cannot be read, but shards that hold less must not replace them.
        unreadable = dict.fromkeys(content["tables"], "")
        return content | {"tables": unreadable, "tabulated": whole[:1], "finished_share": 0}
    content["tabulated"] = design["tabulated"] = whole
    if len(sizes) < len(content["batches"]):
        share *= sum(sizes) / sum(_sizes(content))
        content |= {"before_extension": design, "finished_share": share}
    return content


def _describe_variants(content: Content) -> None:
    for record in content["variants"]["data"]:
        values = record["parameters"]
        if values["use"] in ("file", "bundled"):
            record["source"] = values.get("name") or f"{values['path']} {values['sheet'] or ''}"
    for record in content["variants"]["criteria"]:
        record["takes_own"] = record["parameters"]["use"] == "own_choice"


def _declare_smooth_range(content: Content) -> None:
    """A search that recorded no steps is smooth only if its built-in component says so."""
    (along,) = content["ranges"]
    section = SECTIONS[along["section"]]
    kinds = [
        section.built_in.get(v["parameters"]["use"]) for v in content["variants"][section.name]
    ]
    if all(kind and along["parameter"] in kind.smooth_parameters for kind in kinds):
        along.setdefault("step", 0.0)


def migrated(content: Content) -> Content:
    """The format's number stays, since it also says how the rest of the folder was written."""
    if content["format_version"] == 1 and "tables_from" in content:
        content = _with_coverage(content)
        _describe_variants(content)
    for record in content["variants"]["scores"]:
        values = record["parameters"]
        kind = cast(type[Score], SECTIONS["scores"].built_in.get(values["use"], Score))
        record.setdefault("value_range", kind.range_for(values))
        record.setdefault("failure_value", kind.get_failure_value(values))
    if content.get("target") and "steps_by_condition" not in content["ranges"][0]:
        _declare_smooth_range(content)
    return content


def migrated_shard(table: pa.Table) -> pa.Table:
    """In format 1 a data set's row kept its facts in others' columns, and a test took two rows."""
    if "text" not in table.column_names:
        return table
    kinds, k, values = (table[name].to_numpy() for name in ("kind", "k", "value"))
    truth = table["name"].cast(pa.string()).to_numpy()
    firsts, seconds = np.flatnonzero(kinds == Kind.TEST).reshape(-1, 2).T
    p_values = np.full(len(table), np.nan)
    p_values[firsts] = values[seconds]
    columns = dict(zip(table.column_names, table.columns)) | {
        "objects": k,
        "outliers": np.where((kinds == Kind.DATA_SET) & (k > 0), values, NONE).astype(int),
        "has_truth": np.select([truth == "truth", truth == ""], [1, NONE], 0),
        "fingerprint": table["text"],
        "message": table["text"],
        "p_value": p_values,
    }
    return pa.table(columns).take(np.delete(np.arange(len(table)), seconds))
