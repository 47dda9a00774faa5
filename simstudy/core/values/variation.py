"""Which variables and which objects of a table differ."""

import numpy as np

from simstudy.core.arrays import LAST_DIGITS, Bools, Floats, kernel


@kernel
def varying(features: Floats) -> Bools:
    varies, any_does = np.zeros(features.shape[1], np.bool_), False
    for v in range(len(varies)):
        for i in range(1, len(features)):
            if features[i, v] != features[0, v]:
                varies[v] = any_does = True
                break
    varies[0] |= not any_does
    return varies


@kernel
def offsets(features: Floats, chosen: Bools) -> Floats:
    """From the first object, with a row for each chosen variable."""
    columns, row = np.empty((len(chosen), len(features))), 0
    for v in range(len(chosen)):
        for i in range(len(features) if chosen[v] else 0):
            columns[row, i] = features[i, v] - features[0, v]
        row += chosen[v]
    return columns[:row]


@kernel
def count_distinct(rows: Floats, enough: int) -> int:
    found, count, tolerances = np.empty(enough, np.int64), 0, np.zeros(rows.shape[1])
    for i in range(len(rows)):
        for a in range(len(tolerances)):
            tolerances[a] = max(tolerances[a], LAST_DIGITS * abs(rows[i, a]))
    for i in range(len(rows)):
        is_new = True
        for other in found[:count]:
            a = 0
            while a < len(tolerances) and abs(rows[i, a] - rows[other, a]) <= tolerances[a]:
                a += 1
            is_new &= a < len(tolerances)
        if is_new:
            found[count], count = i, count + 1
        if count == enough:
            break
    return count
