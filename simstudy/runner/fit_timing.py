"""Timing a fit that also paid for imports and other initialization."""

import warnings
from dataclasses import replace

from simstudy.core.clock import Stopwatch
from simstudy.core.errors import stop_if_interrupted
from simstudy.core.seeding import Seed
from simstudy.core.sharing import copy_without_caches
from simstudy.core.values.sample import Sample
from simstudy.runner import seeds
from simstudy.study.model import Variant

# Above these durations, initialization is a small part of a fit, and a repetition is expensive.
MAX_REPEATED_SECONDS = 1.0
MAX_REPEATED_SECONDS_AFTER_IMPORT = 10.0


def needs_repetition(seconds: float, *, is_first_fit: bool, has_imported: bool) -> bool:
    """Return whether initialization may be a large part of a fit that took `seconds`."""
    if has_imported:
        return seconds < MAX_REPEATED_SECONDS_AFTER_IMPORT
    return is_first_fit and seconds < MAX_REPEATED_SECONDS


def time_repeated_fit(method: Variant, sample: Sample, seed: Seed, ks: list[int]) -> float:
    """Fit `method` again and return its CPU seconds, or 0 if the repetition fails.

    The result, the warnings and any exception are discarded: the first fit's are recorded.
    """
    sample = replace(sample, data=copy_without_caches(sample.data))
    try:
        with warnings.catch_warnings(action="ignore"), Stopwatch() as stopwatch:
            seeds.fit(method, sample, seed).failures(ks)
    except Exception as error:
        stop_if_interrupted(error)
        return 0.0
    return stopwatch.standalone_seconds
