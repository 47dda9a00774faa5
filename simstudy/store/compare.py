"""Where two results folders disagree."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simstudy.core.values.fingerprint import match_fingerprints, parse_fingerprints
from simstudy.store.manifest import Manifest
from simstudy.store.parquet import REPRODUCIBLE, TableReader, table_path, windows

# An iteration that stops a step later on another machine moves a value in its eighth digit.
RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 1e-6, 1e-12
MOST_PER_TABLE = 3
_WORDING = ("message", "first_message")
# Details that earlier versions did not record. They are compared only where they were stored.
_LATER_DETAILS = ("entropy",)


def _is_same_partition(stored: Any, fresh: Any) -> bool:
    """Where two starts reach one optimum, rounding decides whose numbering is kept."""
    if not (isinstance(stored, np.ndarray) and isinstance(fresh, np.ndarray)):
        return np.array_equal(stored, fresh)
    has_same_noise = np.array_equal(stored < 0, fresh < 0)
    return has_same_noise and np.array_equal(pd.factorize(stored)[0], pd.factorize(fresh)[0])


def _equal(stored: pd.Series, fresh: pd.Series) -> np.ndarray:
    if all(pd.api.types.is_numeric_dtype(column) for column in (stored, fresh)):
        return np.isclose(
            stored.to_numpy(float),
            fresh.to_numpy(float),
            rtol=RELATIVE_TOLERANCE,
            atol=ABSOLUTE_TOLERANCE,
            equal_nan=True,
        )
    if stored.name == "fingerprint":
        old, new = (parse_fingerprints(column.fillna("").tolist()) for column in (stored, fresh))
        # Without a checksum, other last digits look like other data. The results then decide.
        is_undecided = np.isnan(old[:, 1]) & (np.isnan(old[:, 0]) == np.isnan(new[:, 0]))
        return match_fingerprints(old, new) | is_undecided
    if stored.dtype == object:  # Each cell may hold a partition's labels.
        return np.array(list(map(_is_same_partition, stored, fresh)), bool)
    return ((stored == fresh) | (stored.isna() & fresh.isna())).to_numpy()


def frame_differences(name: str, stored: pd.DataFrame, fresh: pd.DataFrame) -> Iterator[str]:
    if list(stored.columns) != list(fresh.columns):
        yield f"{name}: the columns were {list(stored.columns)}, and are {list(fresh.columns)}"
        return
    # The wording of a message is no result.
    stored = stored[[column for column in stored.columns if column not in _WORDING]]
    fresh = fresh[stored.columns]
    shared = min(len(stored), len(fresh))
    equal = np.array([_equal(stored[c][:shared], fresh[c][:shared]) for c in stored.columns])
    for row in np.flatnonzero(~equal.all(axis=0))[:MOST_PER_TABLE]:
        place = int(equal[:, row].argmin())
        known = stored.iloc[row, :place].dropna()
        where = ", ".join(f"{column}={value}" for column, value in known.items())
        was, now = stored.iloc[row, place], fresh.iloc[row, place]
        yield f"{name} [{where}]: {stored.columns[place]} was {was}, is {now}"
    if len(stored) != len(fresh):
        yield f"{name}: {len(stored):,} rows were stored, {len(fresh):,} are computed"


def _without_later_details(stored: pd.DataFrame, fresh: pd.DataFrame) -> pd.DataFrame:
    if list(stored.columns) != list(fresh.columns):
        return fresh
    keys = stored[stored["name"].isin(_LATER_DETAILS)].drop(columns="value").drop_duplicates()
    later = fresh[fresh["name"].isin(_LATER_DETAILS)]
    is_new = later.merge(keys, how="left", indicator=True)["_merge"].to_numpy() == "left_only"
    return fresh.drop(index=later.index[is_new]).reset_index(drop=True)


def _table_differences(name: str, stored: Path, fresh: Path, manifest: Manifest) -> list[str]:
    old, new = TableReader(stored, name), TableReader(fresh, name)
    rows = 0
    for replicates in windows(manifest):
        was, now = (reader.window(replicates, reader.columns).to_pandas() for reader in (old, new))
        now = _without_later_details(was, now) if name == "details" else now
        if found := list(frame_differences(name, was, now)):
            return found
        rows += len(now)
    return [] if old.rows == rows else [f"{name}: {old.rows:,} rows were stored, not {rows:,}"]


def _summary_differences(name: str, stored: Path, fresh: Path, ignored: list[str]) -> list[str]:
    if not fresh.exists():
        return [f"{name} is stored, but the study does not produce it"]
    try:
        frame = pd.read_csv(stored)
    except ValueError:
        return [f"{name} is damaged; `simstudy report` writes it again"]
    both = (own.drop(columns=ignored, errors="ignore") for own in (frame, pd.read_csv(fresh)))
    return list(frame_differences(name, *both))


def folder_differences(stored: Path, fresh: Path) -> tuple[list[str], list[str]]:
    """The names of what was compared, and the first differences in each."""
    manifest, compared, found = Manifest.read(fresh), [], []
    if any(table_path(stored, name).exists() for name in REPRODUCIBLE):
        for name in (*REPRODUCIBLE, *manifest.keep):
            compared.append(name)
            found += _table_differences(name, stored, fresh, manifest)
    # Format 1's intervals could leave a score's range. The means and errors behind them count.
    ignored = ["lower", "upper"] * (Manifest.read(stored).format_version == 1)
    for path in sorted((stored / "summary").glob("*.csv")):
        name = f"summary/{path.name}"
        if path.stem == "messages":
            continue
        compared.append(name)
        found += _summary_differences(name, path, fresh / name, ignored)
    return compared, found
