"""Rules that turn a curve into a number of clusters. Equal optima go to the smaller k."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from simstudy.core.arrays import LAST_DIGITS, Bools, Floats, Ints, kernel
from simstudy.core.errors import Undefined

Rule = Annotated[
    Literal["largest", "smallest", "largest_step", "sharpest_bend"],
    Field(
        description="Choose the k with the largest or smallest value, the largest absolute change "
        "from k - 1, or the largest absolute second difference."
    ),
]
Scan = Annotated[
    Literal["bottom_up", "top_down"],
    Field(
        description="`bottom_up` merges from the largest k and stops before undoing a real split; "
        "`top_down` stops at the first split that is not real."
    ),
]

# How many neighbors below and above k each rule reads.
REACH = {"largest": (0, 0), "smallest": (0, 0), "largest_step": (1, 0), "sharpest_bend": (1, 1)}
UNDEFINED = "the index is undefined"


def beyond_rounding(changes: Floats, values: Floats) -> Floats:
    """Zero where they are only the rounding of these values, which must not choose a k."""
    return np.where(np.abs(changes) < LAST_DIGITS * np.abs(values), 0.0, changes)


def merits(rule: Rule, values: Floats) -> Floats:
    """What the rule maximizes, for values at consecutive k along the last axis."""
    if rule in ("largest", "smallest"):
        return values if rule == "largest" else -values
    steps = np.diff(values, prepend=np.nan)
    changes = steps if rule == "largest_step" else np.diff(steps, append=np.nan)
    return np.abs(beyond_rounding(changes, values))


@kernel
def _first_largest(merits: Floats) -> Ints:
    places = np.full(len(merits), -1)
    for row, merit in enumerate(merits):
        top = -np.inf
        for value in merit:
            if value > top:
                top = value
        enough = top - 1e-12 * abs(top) if np.isfinite(top) else top
        for place in range(len(merit) - 1, -1, -1):
            if merit[place] >= enough:
                places[row] = place
    return places


def best_by_row(ks: Sequence[int], merits: Floats, if_none: str = UNDEFINED) -> list[int]:
    places = _first_largest(np.array(merits, np.float64, order="C", ndmin=2)).tolist()
    if -1 in places:
        raise Undefined(f"{if_none} at every k in the range")
    return [ks[place] for place in places]


def best(ks: Sequence[int], merit: Floats, if_none: str = UNDEFINED) -> int:
    """The first k whose merit is the largest, rounding aside. NaN is passed over."""
    return best_by_row(ks, merit, if_none)[0]


def scan(ks: Sequence[int], real: Bools, direction: Scan) -> int:
    """`real` says of each k whether k + 1 clusters are better. The answer stays in the range."""
    if direction == "top_down":
        return next((k for k, is_real in zip(ks, real) if not is_real), ks[-1])
    return min(max((k + 1 for k, is_real in zip(ks, real) if is_real), default=ks[0]), ks[-1])
