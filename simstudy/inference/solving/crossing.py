"""Whether a curve crosses its target, and where."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Floats, Ints
from simstudy.inference.solving.curve import Curve
from simstudy.inference.solving.local_fit import Located, fitted_crossing
from simstudy.study.ranges import ParameterRange

FOUND, NEVER, THROUGHOUT = "found", "never_reached", "met_throughout"
SEVERAL, UNCLEAR, NO_RESULTS = "several_crossings", "unclear", "no_results"

SURVEY_STEPS = 12
# Normal deviates. They are above 1.96 because many runs of values are looked at, in many rounds.
SURE_OF_A_SIDE = 3.0
SURE_AT_A_VALUE = 2.5
SURE_OF_AN_END = 2.4
WIDE_BRACKET, BEYOND_SELECTION = 0.3, 4.0
"""A curve is nearly flat if its bracket takes more than this share of the range, and on one side no
run reaches this deviate. Its crossing is then found mostly when the slope is overestimated."""
SURE_ON_A_FLAT_CURVE = 3.5
"""The deviate for the ends of such a curve's bracket. It gets no fit."""
MIN_GAIN_FROM_FIT = 1.75
"""How many times narrower than the bracket a fit must be. About a jump it is not."""
MIN_COUNT_IN_NARROW_BRACKET = 100
"""The data sets that a fit needs inside a bracket narrower than a step of the survey. Fewer cannot
tell a steep curve from a jump."""
MIN_STEPS_FOR_FIT = 9
"""A bracket with fewer discrete steps is narrowed by sampling them, and not by a fit."""
SUSPICIOUS = 1.645
"""The normal deviate from which a mean on the wrong side of the target is pointed out."""


class Crossing(NamedTuple):
    status: str
    sign: int = 0
    """1 if the curve rises through the target, and -1 if it falls."""
    located: Located | None = None
    is_fitted: bool = False
    """Whether the interval is that of a local fit, and not a bracket."""


def surveyed(along: ParameterRange) -> Floats:
    """The evenly spaced values at which every search begins."""
    return np.unique(along.nearest(np.linspace(0, 1, SURVEY_STEPS + 1)))


def bracket(curve: Curve, sign: int, sure: float) -> tuple[int, int]:
    """The last value that the crossing is surely after, and the first that it is surely before.

    That assumes only that there is one crossing. Where there is none, they are out of bounds.
    Values are excluded in sequence from each end, up to the first that cannot be. So only the
    test next to the crossing can err, however many values a plateau near the target has.
    """
    first, last, sureness = curve.runs
    before = np.unique(first[sign * sureness <= -sure])
    after = np.unique(last[sign * sureness >= sure])[::-1]
    return _find_sequence_end(before, -1), _find_sequence_end(after, len(curve.n))


def _find_sequence_end(indices: Ints, default: int) -> int:
    """Return the last of the consecutive integers with which `indices` begin, or `default`."""
    if not len(indices):
        return default
    is_consecutive = np.abs(indices - indices[0]) == np.arange(len(indices))
    return int(indices[is_consecutive][-1])


def are_adjacent(curve: Curve, low: int, high: int) -> bool:
    """Return whether the parameter is discrete, with no value between these two of the curve."""
    along = curve.along
    return bool(along.spacing and np.diff(along.count_steps(curve.values[[low, high]])) == 1)


def directions(curve: Curve, sure: float) -> list[int]:
    """The signs of the crossings that the curve surely has: a run on one side before the other."""
    first, last, sureness = curve.runs
    return [
        sign
        for sign in (1, -1)
        if last[sign * sureness <= -sure].min(initial=len(curve.n))
        < first[sign * sureness >= sure].max(initial=-1)
    ]


def spans(curve: Curve) -> list[tuple[float, float]]:
    """For each crossing that the curve surely has, two values that it lies between."""
    first, last, sureness = curve.runs
    chain: list[int] = []
    # Runs on alternate sides, each of which ends as early as it can, and is then the shortest.
    for run in np.lexsort((-first, last)).tolist():
        follows = not chain or (
            first[run] > last[chain[-1]] and sureness[run] * sureness[chain[-1]] < 0
        )
        if abs(sureness[run]) >= SURE_OF_A_SIDE and follows:
            chain.append(run)
    found = []
    for before, after in pairwise(chain):
        is_alike = np.sign(sureness[before]) * sureness >= SURE_OF_A_SIDE
        start = first[is_alike & (last < first[after])].max()
        found.append((float(curve.values[start]), float(curve.values[last[after]])))
    return found


def _turning_point(curve: Curve, sign: int, low: int, high: int) -> float:
    """Where the best monotone fit crosses the target, between two of the values."""
    excess = sign * curve.excess
    last = low + int(np.cumsum(curve.n * excess)[low:high].argmin())
    pair = slice(last, last + 2)
    if excess[last] < 0 < excess[last + 1]:
        return float(np.interp(0, excess[pair], curve.positions[pair]))
    return float(curve.positions[pair].mean())


def _is_borne_out(curve: Curve, fitted: Located) -> bool:
    """Some value near the crossing has a mean near the target. At a jump in the curve none has."""
    is_near = np.abs(curve.positions - fitted.estimate) <= fitted.upper - fitted.lower
    return bool(is_near.any() and (np.abs(curve.sureness[is_near]) < SURE_OF_A_SIDE).any())


def _is_nearly_flat(curve: Curve, low: int, high: int) -> bool:
    """Return whether the bracket from index `low` to `high` is wide, and one side barely shown."""
    is_wide = curve.positions[high] - curve.positions[low] > WIDE_BRACKET
    sureness = curve.runs[2]
    is_marginal = min(sureness.max(), -sureness.min()) < BEYOND_SELECTION
    return bool(is_wide and is_marginal and not are_adjacent(curve, low, high))


def _allows_fit(curve: Curve, low: int, high: int) -> bool:
    """Return whether a smooth curve may be fitted in the bracket from index `low` to `high`.

    Unknown steps rule it out: a plateau just short of the target cannot be told from a slope
    through it, and the crossing is then at the plateau's end.
    """
    along = curve.along
    if _is_nearly_flat(curve, low, high):
        return False
    is_narrow = curve.positions[high] - curve.positions[low] < 1 / SURVEY_STEPS
    if is_narrow and curve.n[low + 1 : high].sum() < MIN_COUNT_IN_NARROW_BRACKET:
        return False
    if along.spacing:
        return bool(np.ptp(along.count_steps(curve.values[[low, high]])) >= MIN_STEPS_FOR_FIT)
    return along.step is not None


def locate(curve: Curve, sign: int, sure: float) -> Crossing:
    """The crossing of a curve that has a run of values on each side, with so much sureness."""
    for each in (min(sure, SURE_OF_AN_END), sure):
        low, high = bracket(curve, sign, each)
        if low < high:
            break
    else:  # The runs contradict each other, so the curve wanders about the target in between.
        low, high = 0, len(curve.n) - 1
    center = _turning_point(curve, sign, low, high)
    if sure >= SURE_OF_A_SIDE and _is_nearly_flat(curve, low, high):
        strict_low, strict_high = bracket(curve, sign, SURE_ON_A_FLAT_CURVE)
        low, high = min(low, max(strict_low, 0)), max(high, min(strict_high, len(curve.n) - 1))
    ends = Located(center, *curve.positions[[low, high]].tolist())
    fitted = fitted_crossing(curve, center, sign) if _allows_fit(curve, low, high) else None
    if (
        fitted
        and ends.lower < fitted.estimate < ends.upper
        and MIN_GAIN_FROM_FIT * (fitted.upper - fitted.lower) <= ends.upper - ends.lower
        and _is_borne_out(curve, fitted)
    ):
        return Crossing(FOUND, sign, fitted, is_fitted=True)
    return Crossing(FOUND, sign, ends)


def at_survey(curve: Curve, items: Floats) -> Floats:
    """Of something that each of the curve's values has; 0 for a surveyed one without results."""
    known = dict(zip(curve.values.tolist(), items.tolist()))
    return np.array([known.get(value, 0.0) for value in surveyed(curve.along).tolist()])


def crossing(curve: Curve) -> Crossing:
    """There is a root only where the curve is surely on each side of the target."""
    if not len(curve.n):
        return Crossing(NO_RESULTS)
    if signs := directions(curve, SURE_OF_A_SIDE):
        return Crossing(SEVERAL) if signs[1:] else locate(curve, signs[0], SURE_OF_A_SIDE)
    merit = 1 if curve.target.larger_is_better else -1
    for side, status in ((merit, THROUGHOUT), (-merit, NEVER)):
        is_contradicted = (side * curve.runs[2] <= -SURE_OF_A_SIDE).any()
        if (sides(curve) == side).all() and not is_contradicted:
            return Crossing(status)
    return Crossing(UNCLEAR)


def sides(curve: Curve) -> Floats:
    """For each surveyed value: 1 if it is surely above the target, -1 if below, and else 0."""
    sureness = at_survey(curve, curve.sureness_at_worst)
    return np.sign(sureness) * (np.abs(sureness) >= SURE_AT_A_VALUE)


def contrary(curve: Curve, found: Crossing, sure: float = 0) -> list[float]:
    """The surveyed values outside a crossing's interval whose means are on the wrong side."""
    if found.located is None:
        return []
    values, (_, lower, upper) = surveyed(curve.along), found.located
    positions = curve.along.positions(values)
    wrong = found.sign * ((positions < lower).astype(int) - (positions > upper))
    is_wrong = wrong * at_survey(curve, curve.excess) > 0
    return values[is_wrong & (wrong * at_survey(curve, curve.sureness) >= sure)].tolist()


def undecided(curve: Curve) -> list[float]:
    """The surveyed values that keep it from being on one side throughout, the worst first."""
    side, values = np.sign(curve.sureness.sum()) or 1, surveyed(curve.along)
    is_open = sides(curve) != side
    order = np.argsort(side * at_survey(curve, curve.excess), kind="stable")
    return values[order][(is_open & np.isin(values, curve.values))[order]].tolist()


def is_met_above(curve: Curve, found: Crossing) -> bool:
    """Whether the target is met at the values above the crossing, and not at those below it."""
    return (found.sign > 0) == curve.target.larger_is_better


def answer(curve: Curve, found: Crossing) -> tuple[float, float, float]:
    """The value and its interval. Of discrete values, the nearest that meets the target.

    The interval of a real parameter includes the values that round to its last step.
    """
    if found.located is None:
        return math.nan, math.nan, math.nan
    along = curve.along
    value, lower, upper = along.exactly_at(found.located).clip(along.low, along.high).tolist()
    if not along.spacing:
        return value, lower, upper
    first, last = along.count_steps([lower, upper])
    if found.is_fitted:
        first, last = math.floor(lower / along.spacing), math.ceil(upper / along.spacing)
    # The crossing lies between steps `first` and `last`, and `offset` picks the side that meets.
    last, offset = max(first + 1, last), int(is_met_above(curve, found))
    estimate = min(max(math.ceil(value / along.spacing) - 1, first), last - 1)
    counts = np.array([estimate, first, last - 1], float) + offset
    value, lower, upper = along.get_step_values(counts).tolist()
    if not along.is_whole and offset:
        lower = max((first + 0.5) * along.spacing, along.low)
    elif not along.is_whole:
        upper = min((last - 0.5) * along.spacing, along.high)
    return value, lower, upper
