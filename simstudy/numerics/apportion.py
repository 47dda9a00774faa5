"""Whole numbers in given proportions."""

import numpy as np

from simstudy.core.arrays import Floats, Ints


def apportion(total: int, weights: Floats | Ints) -> Ints:
    """Counts that add up to `total`, by largest remainders; ties go to the first."""
    exact = total * (weights / weights.sum())
    counts = np.floor(exact + 1e-9).astype(np.int64)
    counts[np.argsort(counts - exact, kind="stable")[: total - counts.sum()]] += 1
    return counts
