"""Where the next round's data sets go. It depends on the results alone, and not on their order."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.inference.solving import crossing as crossings
from simstudy.inference.solving.crossing import SURVEY_STEPS, Crossing, surveyed
from simstudy.inference.solving.curve import Curve
from simstudy.store.budgets import rounds
from simstudy.study.ranges import ParameterRange

SURVEY_DATA_SETS = 90
"""The first round has at least so many."""
LIKELY = 1.0
"""The normal deviate at which a crossing is worth following, before it is sure."""
FLANK_SHARE, FLANK_REACH = 0.1, 6.0
"""Of the data sets go to each side, so many half-widths of the interval away, for the slope."""
DOUBT_SHARE = 0.15
"""Goes to values that hint at another crossing, and three times as much if that is likely."""
FEW_STEPS = 4
"""In an interval of at most so many discrete steps, the search asks for those steps themselves."""

Wishes = list[tuple[float, float]]
"""Values of the parameter, each with its share of the data sets."""


def round_around(replicate: int) -> range:
    """The replicates of the round that has this one. No budget moves the ends of a round."""
    start = 0
    for total in rounds(2**62, SURVEY_DATA_SETS):
        if total > replicate:
            break
        start = total
    return range(start, total)


def survey(along: ParameterRange, count: int) -> Floats:
    """The surveyed values in turn: the middle, the ends, and then those between."""
    values = surveyed(along)
    first = [len(values) // 2, 0, len(values) - 1]
    return np.resize(values[list(dict.fromkeys([*first, *range(len(values))]))], count)


def _shared(values: Iterable[float], share: float) -> Wishes:
    values = list(values)
    return [(value, share / len(values)) for value in values]


def _near(curve: Curve, found: Crossing) -> Wishes:
    """Most go to the crossing. A bracket is halved, and a fit is given its slope."""
    assert found.located is not None
    along, (center, lower, upper) = curve.along, found.located
    if found.is_fitted:
        reach, share = FLANK_REACH * (upper - lower) / 2, FLANK_SHARE
        flanks = [center - reach, center + reach]
    else:
        flanks, share = [(lower + center) / 2, (center + upper) / 2], 1 / 3
    # On a lattice, so that rounds and methods use the same values.
    step = 2.0 ** math.floor(math.log2(max(upper - lower, 1e-9) / 8 * SURVEY_STEPS)) / SURVEY_STEPS
    middle, *sides = along.nearest((np.round(np.array([center, *flanks]) / step) * step).clip(0, 1))
    middles = [middle]
    if along.spacing:
        first, last = along.count_steps(along.exactly_at([lower, upper]))
        if not found.is_fitted and 1 < last - first <= FEW_STEPS:
            return _shared(along.get_step_values(np.arange(first + 1, last)), 1)
        if last - first < FEW_STEPS:
            below = math.floor(along.exactly_at(center) / along.spacing + 1e-6)
            below = min(below, int(along.count_steps(along.high)) - 1)
            middles = along.get_step_values([below, below + 1]).tolist()
    return _shared(middles, 1 - 2 * share) + _shared(sides, 2 * share)


def _scaled(asked: Wishes, share: float) -> Wishes:
    return [(value, own * share) for value, own in asked]


def wishes(curve: Curve) -> Wishes:
    """Empty if more data sets would not change the answer."""
    found = crossings.crossing(curve)
    if found.status == crossings.UNCLEAR:
        undecided, signs = crossings.undecided(curve), crossings.directions(curve, LIKELY)
        if len(signs) != 1 or not undecided:
            return _shared(undecided, 1)
        # A crossing is likely. The value that is furthest beyond it is the quickest to prove it.
        near = _near(curve, crossings.locate(curve, signs[0], LIKELY))
        return _scaled(near, 1 / 3) + _shared(undecided[:1], 1 / 3) + _shared(undecided, 1 / 3)
    if found.status != crossings.FOUND:
        return []
    contrary = crossings.contrary(curve, found)
    low, high = crossings.bracket(curve, found.sign, crossings.SURE_OF_A_SIDE)
    if crossings.are_adjacent(curve, low, high):
        return _shared(contrary, 1)
    doubt = DOUBT_SHARE * (bool(contrary) + 2 * bool(crossings.contrary(curve, found, LIKELY)))
    return _scaled(_near(curve, found), 1 - doubt) + _shared(contrary, doubt)


def _in_turn(shares: dict[float, float]) -> Iterator[float]:
    """By Sainte-Laguë's rule, so that a round which the budget cuts short is in proportion too."""
    queue = sorted((1 / share, value, 1) for value, share in shares.items())
    while True:
        _, value, divisor = queue[0]
        heapq.heapreplace(queue, ((divisor + 2) / shares[value], value, divisor + 2))
        yield value


def next_values(curves: Sequence[Curve], count: int) -> Floats:
    """For a round of one condition, whose curves have equal say. Empty if all are settled."""
    asked = defaultdict(list)
    for curve in curves:
        for value, share in wishes(curve):
            asked[float(value)].append(share)
    if not asked:
        return np.empty(0)
    return np.fromiter(_in_turn({v: math.fsum(own) for v, own in asked.items()}), float, count)
