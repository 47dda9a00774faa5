"""Whether the estimates of a reproduction agree with the stored ones within Monte Carlo error."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from simstudy.store.compare import ABSOLUTE_TOLERANCE, RELATIVE_TOLERANCE

# The half-width of a 95% interval.
MAX_STANDARD_ERRORS = 1.96


@dataclass(frozen=True)
class Agreement:
    """A comparison of the means and solutions in two sets of summaries."""

    estimate_count: int
    changed_count: int
    disagreeing_count: int
    """Those that moved by more than 1.96 standard errors, have none, or are no longer computed."""
    largest_change: str
    """Where an estimate moved most in standard errors, and its two values."""

    def __bool__(self) -> bool:
        return self.disagreeing_count == 0


def _read_estimates(path: Path) -> pd.DataFrame:
    """Return `estimate` and `margin`, indexed by a text that identifies the row."""
    frame = pd.read_csv(path, dtype=str, keep_default_na=False)
    numbers = frame.apply(pd.to_numeric, errors="coerce")
    if path.stem == "solutions":
        column, margin = "value", (numbers["upper"] - numbers["lower"]) / 2
    elif {"mean", "mcse"} <= set(frame):
        column, margin = "mean", MAX_STANDARD_ERRORS * numbers["mcse"]
    else:
        return pd.DataFrame({"estimate": [], "margin": []})
    keys = frame.iloc[:, : frame.columns.get_loc(column)].to_dict("records")
    rows = (", ".join(f"{name}={level}" for name, level in key.items() if level) for key in keys)
    index = [f"{path.stem} [{row}]" for row in rows]
    estimates = pd.DataFrame({"estimate": numbers[column], "margin": margin}).set_axis(index)
    return estimates[~estimates.index.duplicated()]


def _read_all_estimates(results_directory: Path) -> pd.DataFrame:
    frames = [pd.DataFrame({"estimate": [], "margin": []})]
    for path in sorted((results_directory / "summary").glob("*.csv")):
        with suppress(ValueError, KeyError):  # A damaged file is reported as a difference.
            frames.append(_read_estimates(path))
    return pd.concat(frames)


def compare_estimates(stored_directory: Path, fresh_directory: Path) -> Agreement:
    """Compare each stored estimate with the fresh one, by the larger of their standard errors.

    The two runs share their data sets, so the errors are not added as for independent runs.
    """
    stored = _read_all_estimates(stored_directory).dropna(subset="estimate")
    fresh = _read_all_estimates(fresh_directory).reindex(stored.index)
    old, new = stored["estimate"], fresh["estimate"]
    is_changed = ~np.isclose(old, new, RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE)
    ratios = ((new - old).abs() / np.fmax(stored["margin"], fresh["margin"]))[is_changed]
    ratios = ratios.fillna(np.inf)
    largest_change = ""
    if len(ratios):
        row = ratios.idxmax()
        largest_change = f"{row} was {old[row]:.6g}, is {new[row]:.6g}"
        if np.isfinite(ratios[row]):
            largest_change += f" ({ratios[row] * MAX_STANDARD_ERRORS:.2g} standard errors)"
    return Agreement(len(stored), len(ratios), int((ratios > 1).sum()), largest_change)
