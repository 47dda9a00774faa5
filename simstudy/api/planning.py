"""What a study will cost and yield, judged from a short pilot."""

import io
import math
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from simstudy.core.errors import RunError
from simstudy.inference.schedules import first_points
from simstudy.runner import memory
from simstudy.runner.computing import compute
from simstudy.runner.engines import Local
from simstudy.runner.job import Job
from simstudy.runner.recording import EntryKey
from simstudy.runner.sweep import require_enough_objects
from simstudy.store.budgets import rounds
from simstudy.store.manifest import Batch, Manifest
from simstudy.store.shard_rows import PROBLEM_OF, SECTION_OF_COMPONENT, Kind
from simstudy.store.shards import Chunk
from simstudy.study.load import Source, load_study
from simstudy.study.model import Study

PILOT_SECONDS = 4.0
REPLICATES_PER_VISIT = 2
# Starting workers, drawing the report and logging to MLflow, as measured on two cores.
FIXED_SECONDS, SECONDS_PER_MLFLOW_RUN = 3.5, 0.03
# The tables repeat the shards.
COPIES_ON_DISK, FIXED_BYTES = 2, 1_000_000


@dataclass(frozen=True)
class Plan:
    manifest: Manifest
    piloted: int
    workers: int
    seconds: float
    bytes: float
    memory: int
    """The bytes that one worker needs at its peak."""
    free_memory: int
    problems: pd.DataFrame
    """A row for each entry and reason, with the conditions and methods in which it was met."""
    nowhere: list[EntryKey]
    """The entries that applied to nothing in the pilot."""
    standard_errors: pd.Series
    """For each method, the largest to expect in summary/recovery.csv."""


def _visits(study: Study) -> tuple[list[tuple[int, int]], int]:
    """All conditions in a random order that first meets each data entry under each perturbation."""
    data = study.variants["data"]
    conditions = list(product(range(len(data)), range(len(study.variants["perturbations"]))))
    shuffled = [conditions[i] for i in np.random.default_rng(0).permutation(len(conditions))]
    first = {(data[d].label, p): (d, p) for d, p in shuffled}
    return list(dict.fromkeys([*first.values(), *shuffled])), len(first)


def _problems(study: Study, rows: pd.DataFrame) -> pd.DataFrame:
    met: dict[tuple[str, ...], dict[str, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))
    for row in rows[rows["kind"].isin(list(PROBLEM_OF.values()))].to_dict("records"):
        section = SECTION_OF_COMPONENT[row["kind"]]
        entry = f"{section}.{study.variants[section][row['component']].name}"
        where = met[entry, row["name"], row["message"]]
        where["data"][study.variants["data"][row["data"]].label] = None
        where["perturbations"][study.variants["perturbations"][row["perturbation"]].name] = None
        if section in ("criteria", "scores"):
            where["methods"][study.variants["methods"][row["method"]].name] = None
    lines = [(*key, {s: list(names) for s, names in where.items()}) for key, where in met.items()]
    return pd.DataFrame(lines, columns=["entry", "status", "message", "where"])


def _variances(study: Study, rows: pd.DataFrame) -> pd.Series:
    """For each method, the largest variance over cells of a mean from one replicate."""
    scores = rows[
        (rows["kind"] == Kind.SCORE) & ((rows["k"] == rows["true_k"]) | (rows["name"] != "at_k"))
    ]
    within = scores.groupby(["method", "component", "name", "perturbation", "data"])["value"].var()
    labels = pd.Series([variant.label for variant in study.variants["data"]])
    frame = within.reset_index().assign(entry=lambda f: labels[f["data"]].to_numpy())
    cells = frame.groupby(["method", "component", "perturbation", "entry"])["value"].mean()
    per_replicate = cells / labels.value_counts()[cells.index.get_level_values("entry")].to_numpy()
    worst = per_replicate.groupby("method").max()
    return worst.rename(index=lambda position: study.variants["methods"][position].name)


def plan(
    study: Study | Source, overrides: Sequence[str] = (), *, jobs: int | None = None,
    plugins: Sequence[Any] = (),
) -> Plan:  # fmt: skip
    """A study's size, and the time, memory, disk and standard errors to expect, from a pilot."""
    study = study if isinstance(study, Study) else load_study(study, overrides, plugins)
    require_enough_objects(study, Local(1))
    manifest, job = Manifest.of(study), Job.of(study)
    ids, (visits, required) = manifest.ids(), _visits(study)
    frames, seconds, taken, engine = [], defaultdict(list), 0, Local(jobs)
    applied: set[EntryKey] = set()
    refused: set[EntryKey] = set()
    started, points = None, first_points(manifest, study.header.replicates + REPLICATES_PER_VISIT)
    for number in range(10**6):
        lap, place = divmod(number, len(visits))
        late = started is not None and time.monotonic() - started > PILOT_SECONDS
        if number >= required and (late or lap * REPLICATES_PER_VISIT >= study.header.replicates):
            break
        data, perturbation = visits[place]
        chosen = {
            "data": [ids["data"][data]],
            "perturbations": [ids["perturbations"][perturbation]],
        }
        first = lap * REPLICATES_PER_VISIT
        batch = Batch(variants=ids | chosen, first_replicate=first, replicates=REPLICATES_PER_VISIT)
        if points is not None:
            # Each visit has other points, since the cost varies over the ranges.
            visited = REPLICATES_PER_VISIT * number + np.arange(REPLICATES_PER_VISIT)
            batch.points = points.take(visited, axis=0, mode="wrap").T.tolist()
        outcome = compute(job, batch, Chunk(0, 0, REPLICATES_PER_VISIT))
        if outcome.undone:
            raise RunError(f"this machine could not do {outcome.undone}")
        taken = max(taken, outcome.memory)
        applied |= outcome.applied
        refused |= outcome.refusals.keys()
        # The first data set of a visit may have had to load or compile code.
        seconds[data, perturbation].append(outcome.last_seconds)
        started = started or time.monotonic()
        frame = pq.read_table(io.BytesIO(outcome.parquet)).to_pandas()
        frames.append(
            frame.astype({"name": str, "message": str}).assign(data=data, perturbation=perturbation)
        )

    rows, piloted = pd.concat(frames), len(frames) * REPLICATES_PER_VISIT
    variances, header = _variances(study, rows.iloc[: 0 if study.target else None]), study.header
    manifest.replicates = header.replicates
    if header.precision is not None and variances.notna().any():
        needed = math.ceil(variances.max() / header.precision**2)
        if (variances == 0).any():  # A run of equal values must be long enough to show a rare one.
            needed = max(needed, math.ceil(1 / header.precision))
        manifest.replicates = next(rounds(header.replicates, needed))
    by_entry = defaultdict(list)
    for (data, perturbation), times in seconds.items():
        by_entry[study.variants["data"][data].label, perturbation].append(np.mean(times))
    sizes = {entry.label: len(entry.variants) for entry in study.entries["data"]}
    per_replicate = sum(sizes[label] * np.mean(times) for (label, _), times in by_entry.items())
    engine.allow(needed_memory := memory.of_worker(taken, job.guarded))
    workers, runs = engine.workers, len(ids["methods"]) + len(ids["criteria"])
    rows[["index", "k", "value"]].to_parquet(
        sample := io.BytesIO(), compression="zstd", index=False, use_dictionary=["index", "k"]
    )
    data_sets = manifest.replicates * study.conditions
    return Plan(
        manifest,
        piloted,
        workers,
        float(per_replicate) * manifest.replicates / workers
        + FIXED_SECONDS
        + SECONDS_PER_MLFLOW_RUN * runs,
        COPIES_ON_DISK * sample.tell() / piloted * data_sets + FIXED_BYTES,
        needed_memory,
        engine.memory,
        _problems(study, rows),
        sorted(refused - applied),
        np.sqrt(variances / manifest.replicates),
    )
