"""Estimates as text, and their arrangement in rows and columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from simstudy.report.formats import BEST

NOTHING = "–"
ROUNDING_ERROR = 1e-15
MARKED = f"{BEST} cannot be told from the best (95% simultaneous paired intervals)."
MEANS = "Mean (standard error)."
IN_CELLS = f"{MEANS} {MARKED}"
UNEVEN_STARS = (
    "A worse mean can have a star that a better one lacks: the star rests on the differences from "
    "the best on the same data sets, and a small but steady difference is surer than a large one "
    "that varies."
)


def number(value: float, digits: int = 3) -> str:
    if pd.isna(value):
        return NOTHING
    if abs(value) >= 1e5:
        return f"{value:.3g}"
    return f"{round(value, digits) + 0.0:.{digits}f}"


def _is_minute(row: Any) -> bool:
    """Whether three decimals would hide a mean, as they would a prediction error in small units."""
    return bool(abs(row["mean"]) < 0.005 and ROUNDING_ERROR < row["mcse"] < 0.00005)


def figure_of(row: Any, column: str = "mean") -> str:
    return f"{row[column]:.3g}" if _is_minute(row) else number(row[column])


def estimate(row: Any) -> str:
    if pd.isna(row["mean"]):
        return "failed" if row["failed"] else "n/a"
    # A standard error that rounds to zero would claim too much.
    digits = 4 if ROUNDING_ERROR < row["mcse"] < 0.0005 else 3
    error = number(max(row["mcse"], 0.0001) if digits == 4 else row["mcse"], digits)
    error = f"{row['mcse']:.2g}" if _is_minute(row) else error
    return f"{figure_of(row)} ({error}){BEST * bool(row.get('tied_with_best'))}"


def star_note(frame: pd.DataFrame, merits: pd.Series, rankings: Sequence[Any]) -> str:
    """A word of explanation, if in one of the `rankings` a starred row lies below a plain one."""
    if "tied_with_best" not in frame:
        return ""
    starred, keys = frame["tied_with_best"].astype(bool), pd.Series(list(rankings), frame.index)
    merits = merits.astype(float)
    if "rank" not in frame and "failed" in frame:
        merits = merits.mask(frame["failed"] > 0)
    lowest, highest = merits.where(starred).groupby(keys), merits.mask(starred).groupby(keys)
    return UNEVEN_STARS * bool((lowest.min() < highest.max()).any())


def crossed(
    stubs: Mapping[str, Sequence[str]], headings: Sequence[str], cells: Sequence[str]
) -> pd.DataFrame:
    """Each cell in the row of its stubs and under its heading, both in the order of first use."""
    rows: dict[tuple[str, ...], dict[str, str]] = {}
    for heading, cell, *key in zip(headings, cells, *stubs.values()):
        rows.setdefault(tuple(key), {})[heading] = cell
    distinct = list(dict.fromkeys(headings))
    lines = [[*key, *(own.get(h, NOTHING) for h in distinct)] for key, own in rows.items()]
    return pd.DataFrame(lines, columns=[*stubs, *distinct])
