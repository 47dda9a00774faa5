"""A short text that identifies a data set: a hash of its bytes, a colon, and a checksum.

The checksum is a weighted sum of the values, and so is nearly equal for data that differ only in
their last digits, as between machines. Stored fingerprints may lack it.
"""

import hashlib
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.core.arrays import Bools, Floats, kernel

CHECKSUM_TOLERANCE = 1e-10


@kernel
def _compute_checksum(values: NDArray[Any]) -> float:
    """Sum magnitudes, with a pseudorandom weight in [1, 2) for each index and sign."""
    total = 0.0
    for index in range(len(values)):
        value = -math.pi if np.isnan(values[index]) else values[index]
        bits = np.uint64(2 * index + (value < 0) + 1) * np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
        total += abs(value) * (1 + np.int64(bits >> np.uint64(11)) * 2.0**-53)
    return total


def compute_fingerprint(arrays: Sequence[NDArray[Any]], scales: str = "") -> str:
    """Return the fingerprint of C-contiguous `arrays`, whose variables `scales` describes."""
    hasher = hashlib.sha256()
    for array in arrays:
        hasher.update(array.data)
    digest = hasher.hexdigest()[:16]
    if scales:
        digest = hashlib.sha256(f"{digest}{scales}".encode()).hexdigest()[:16]
    checksum = sum(_compute_checksum(array.reshape(-1)) for array in arrays)
    return f"{digest}:{checksum:.13g}"


def parse_fingerprints(texts: Sequence[str | None]) -> Floats:
    """Return a row for each text: the leading 52 bits of its hash, and its checksum; else NaN."""
    parsed = np.full((len(texts), 2), np.nan)
    for row, text in zip(parsed, texts):
        if text:
            digest, _, checksum = text.partition(":")
            row[:] = int(digest[:13], 16), float(checksum or "nan")
    return parsed


def match_fingerprints(first: Floats, second: Floats) -> Bools:
    """Return where parsed fingerprints are of the same data, up to their last digits."""
    has_close_checksum = np.isclose(first[..., 1], second[..., 1], CHECKSUM_TOLERANCE, 0)
    return (first[..., 0] == second[..., 0]) | has_close_checksum
