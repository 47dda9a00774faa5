"""The coverage of `solve`'s intervals, its false roots, and its saving against an even grid.

Results are drawn straight from known curves, so that thousands of searches are affordable. The
last part runs whole studies. The constants were chosen on other curves and seeds.
"""

import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.special import expit, ndtr, ndtri

import simstudy
from simstudy.api.running import compute
from simstudy.inference.solving import crossing, search
from simstudy.inference.solving.curve import Curve
from simstudy.runner.progress import Progress
from simstudy.study.load import load_study
from simstudy.study.ranges import ParameterRange, Target

SEED, BUDGET = 1_700_005, 1000
GRID_SIZES = (7, 13, 25, 49)
GRID_BUDGET = 3 * BUDGET
LEAST_COVERAGE = 0.93


def hits(means, rng):
    return (rng.random(len(means)) < means).astype(float)


def accuracies(means, rng):
    return rng.binomial(60, means) / 60


def all_or_little(means, rng):
    """Skewed, as an adjusted Rand index is: 1, or else about 0.3."""
    is_perfect = rng.random(len(means)) < (means - 0.3) / 0.7
    return np.where(is_perfect, 1, rng.uniform(0, 0.6, len(means)))


@dataclass
class Case:
    along: ParameterRange
    level: float
    mean: Callable
    draw: Callable = hits

    @property
    def target(self):
        return Target("value", self.level, "", None if self.draw is hits else "score", True, (0, 1))

    @cached_property
    def truth(self):
        """By brute force: the value nearest the crossing that meets the target, if there is one."""
        low, high = self.along.low, self.along.high
        grid = np.arange(low, high + 1) if self.along.is_whole else np.linspace(low, high, 10**7)
        is_met = self.mean(grid) >= self.level
        changes = np.flatnonzero(is_met[1:] != is_met[:-1])
        return grid[changes[0] + is_met[-1]] if len(changes) == 1 else None


def between(low, high, whole=False, log=False, step=0.0):
    """A `step` of 0 declares a smooth parameter, and None one that may move in unknown steps."""
    return ParameterRange("data", "own", "x", low, high, whole, log, "x", step)


def fall_in_steps(x):
    return 0.957 - np.round(80 * x) / 100


def fall_to_plateau(x):
    return np.select([x < 0.31, x < 0.55], [0.95, 0.695], 0.35)


CASES = {
    "accuracy Φ(Δ/2) of 0.85": Case(between(0.5, 8), 0.85, lambda x: ndtr(x / 2), accuracies),
    "power 0.8, n in 20..2000": Case(
        between(20, 2000, True, True), 0.8, lambda n: ndtr(0.13 * np.sqrt(n) - 1.645)
    ),
    "power 0.9, Weibull": Case(between(0, 3), 0.9, lambda x: 1 - 0.95 * np.exp(-(x**2))),
    "falling, skewed score": Case(
        between(0, 0.5), 0.8, lambda x: 0.3 + 0.7 * expit(-22 * (x - 0.27)), all_or_little
    ),
    "steep": Case(between(0, 10), 0.7, lambda x: ndtr(12 * (x - 3.217))),
    "nearly flat": Case(between(0, 1), 0.5, lambda x: 0.36 + 0.25 * x),
    "plateau just above": Case(between(0, 1), 0.8, lambda x: 0.88 * ndtr(7 * (x - 0.25))),
    "near an end": Case(between(0, 1), 0.8, lambda x: ndtr(-6 * (x - 0.21))),
    "whole, 2..12": Case(between(2, 12, True), 0.75, lambda x: expit(-0.7 * (x - 8.4))),
    "perfect until near an end": Case(
        between(0, 1), 0.95, lambda x: 1 - 0.7 * ndtr(18 * (x - 1.02)), all_or_little
    ),
    "jump": Case(between(0, 1), 0.6, lambda x: np.where(x > 0.58113, 0.3, 0.9)),
    "known steps": Case(between(0, 0.5, step=1 / 80), 0.8, fall_in_steps, accuracies),
    "unknown steps": Case(between(0, 0.5, step=None), 0.8, fall_in_steps, accuracies),
    "unknown steps, one 0.005 below": Case(between(0, 1, step=None), 0.7, fall_to_plateau),
    "whole, jump": Case(between(10, 400, True), 0.5, lambda n: np.where(n > 143, 0.8, 0.15)),
    "accuracy, not declared smooth": Case(
        between(0.5, 8, step=None), 0.85, lambda x: ndtr(x / 2), accuracies
    ),
    "flat at the target": Case(between(0, 1), 0.5, lambda x: 0.5 + 0 * x),
    "plateau 0.02 below": Case(between(0, 1), 0.8, lambda x: 0.78 * ndtr(7 * (x - 0.25))),
    "plateau 0.15 below": Case(between(0, 1), 0.8, lambda x: 0.65 * ndtr(7 * (x - 0.25))),
    "above throughout": Case(between(0, 1), 0.8, lambda x: 0.93 + 0.06 * x),
    "hump": Case(between(0, 1), 0.7, lambda x: 0.1 + 0.8 * np.sin(np.pi * x)),
    "rises, then sags below": Case(
        between(0, 1), 0.8, lambda x: 0.96 * ndtr(12 * (x - 0.15)) - 0.3 * x**3
    ),
}


def searched(case, budget, rng):
    values = search.survey(case.along, len(search.round_around(0)))
    results = case.draw(case.mean(values), rng)
    while len(values) < budget:
        count = min(search.round_around(len(values)).stop, budget) - len(values)
        more = search.next_values([Curve.of(case.along, case.target, values, results)], count)
        if not len(more):
            break
        values, results = (
            np.append(values, more),
            np.append(results, case.draw(case.mean(more), rng)),
        )
    return Curve.of(case.along, case.target, values, results)


def by_solve(curve):
    return crossing.answer(curve, crossing.crossing(curve))[1:]


def by_interpolation(curve):
    """As one reads a grid: where the line through the means is within 1.96 standard errors."""
    fine = np.linspace(0, 1, 20_001)
    left = np.searchsorted(curve.positions, fine, "right").clip(1, len(curve.n) - 1) - 1
    share = (fine - curve.positions[left]) / np.diff(curve.positions)[left]
    variances = curve.squares / (curve.n - 1) / curve.n
    errors = np.sqrt((1 - share) ** 2 * variances[left] + share**2 * variances[left + 1])
    near = fine[np.abs(np.interp(fine, curve.positions, curve.excess)) <= 1.96 * errors]
    if not len(near):
        return np.nan, np.nan
    ends = curve.along.exactly_at(near[[0, -1]])
    rises = curve.means[-1] > curve.means[0]
    return (np.ceil(ends) - (not rises)) if curve.along.is_whole else ends


def judged(intervals, truth):
    """The coverage of those that were given, and the median width, with none as infinite."""
    lower, upper = np.array(intervals, float).T
    given = ~np.isnan(lower)
    covered = ((lower <= truth) & (truth <= upper))[given].sum() / max(given.sum(), 1)
    return covered, np.median(np.where(given, upper - lower, np.inf))


def grid_width(case, size, studies, rng):
    """By the better of two ways to read an even grid, among those whose intervals cover."""
    values = np.resize(np.unique(case.along.nearest(np.linspace(0, 1, size))), GRID_BUDGET)
    curves = [
        Curve.of(case.along, case.target, values, case.draw(case.mean(values), rng))
        for _ in range(studies)
    ]
    found = (judged(list(map(read, curves)), case.truth) for read in (by_interpolation, by_solve))
    return min((width for covered, width in found if covered >= LEAST_COVERAGE), default=np.inf)


def shares(case, width, studies, rng):
    """A width falls with the square root of the data sets."""
    for size in GRID_SIZES:
        own = grid_width(case, size, studies, rng)
        share = f"{BUDGET / GRID_BUDGET * (width / own) ** 2:.2f}" if 0 < own < np.inf else "-"
        yield f"{size} values {share}" + " (does not cover)" * bool(own == np.inf)


def shared_search(studies):
    """Eight methods on the same data sets, half of whose luck they share."""
    along, target = between(20, 2000, True, True), CASES["power 0.8, n in 20..2000"].target
    slopes, rng = np.geomspace(0.08, 0.4, 8), np.random.default_rng([SEED, len(CASES)])
    truths, covered = np.ceil(np.square((ndtri(0.8) + 1.645) / slopes)), []

    def draw(values):
        luck = (rng.normal(size=(len(values), 1)) + rng.normal(size=(len(values), 8))) / np.sqrt(2)
        return (luck < np.outer(np.sqrt(values), slopes) - 1.645).astype(float)

    for _ in range(studies):
        results = draw(values := search.survey(along, len(search.round_around(0))))
        while True:
            curves = [Curve.of(along, target, values, own) for own in results.T]
            count = min(search.round_around(len(values)).stop, BUDGET) - len(values)
            if not len(more := search.next_values(curves, count)):
                break
            values, results = np.append(values, more), np.vstack([results, draw(more)])
        covered += [low <= t <= high for (low, high), t in zip(map(by_solve, curves), truths)]
    print(f"{studies} searches for eight curves at once: coverage {np.mean(covered):.1%}")


def sign_of_first(features, k, rng):
    return (features[:, 0] > 0).astype(int)


def whole_studies(count):
    """Two normal clusters, divided where they should be: the accuracy is Φ(Δ/2)."""

    def two_normals(rng, distance=1.0):
        labels = np.arange(100) % 2
        return rng.normal(size=(100, 2)) + np.outer(labels - 0.5, [distance, 0]), labels

    study = {
        "replicates": 300,
        "k": {"min": 2, "max": 2},
        "data": {"two": {"use": two_normals}},
        "methods": {"sign": {"use": sign_of_first}},
        "scores": ["matched_accuracy"],
        "solve": {
            "for": "data.two.distance",
            "between": [1, 7],
            "target": {"matched_accuracy": 0.95},
        },
    }
    intervals = []
    for seed in range(SEED, SEED + count):
        with tempfile.TemporaryDirectory() as out:
            compute(load_study(study | {"seed": seed}), Path(out), 1, Progress(), report=False)
            intervals += simstudy.load(out).summary()[["lower", "upper"]].to_numpy().tolist()
    covered, width = judged(intervals, 2 * ndtri(0.95))
    print(f"{count} whole studies of 300 data sets: coverage {covered:.1%}, width {width:.3f}")


def one_curve(number, studies):
    name, case = list(CASES.items())[number]
    rng = np.random.default_rng([SEED, number])
    curves = [searched(case, BUDGET, rng) for _ in range(studies)]
    found = list(map(crossing.crossing, curves))
    statuses = Counter(each.status for each in found)
    parts = [", ".join(f"{status} {n / studies:.1%}" for status, n in statuses.most_common())]
    if (truth := case.truth) is not None:
        covered, width = judged([crossing.answer(*pair)[1:] for pair in zip(curves, found)], truth)
        parts += [f"coverage {covered:.1%}", f"width {width:.3g}"]
        parts.append(f"share of a grid of {', '.join(shares(case, width, studies // 3, rng))}")
        for budget in (BUDGET // 4, BUDGET * 5):
            own = [by_solve(searched(case, budget, rng)) for _ in range(studies // 3)]
            parts.append(f"coverage with {budget:,}: {judged(own, truth)[0]:.1%}")
    elif roots := [pair for pair in zip(curves, found) if pair[1].status == crossing.FOUND]:
        doubted = sum(bool(crossing.contrary(*pair, crossing.SUSPICIOUS)) for pair in roots)
        parts.append(f"found without a reservation {(len(roots) - doubted) / studies:.1%}")
    print(f"{name}: {'; '.join(parts)}", flush=True)


def run(arguments):
    studies = arguments.studies
    print(f"{studies:,} searches of {BUDGET:,} data sets for each curve. `share` is the data sets")
    print(f"needed for the width of an even grid on the same scale, which has {GRID_BUDGET:,}.")
    for number in range(len(CASES)):
        one_curve(number, studies)
    shared_search(studies // 5)
    whole_studies(studies // 5)
