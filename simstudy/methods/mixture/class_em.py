"""EM for latent classes, with every third step a leap (SQUAREM; Varadhan and Roland 2008).

Parameters are a matrix with a row per class: its weight, the probability of each level of each
item, the mean of each numeric variable, and then their variances.
"""

import math
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Floats, Ints, kernel
from simstudy.numerics.gaussian import LOG_2_PI, RIDGE, SINGULAR
from simstudy.numerics.sums import sum_products

# EM multiplies a probability at each step, so one that came much nearer 0 could never recover.
LEAST_PROBABILITY = 1e-12
# A leap keeps at least this share of a weight, probability or variance.
LEAST_KEPT = 0.1


class Patterns(NamedTuple):
    """The distinct rows of a data set, each as a column."""

    counts: Floats
    indicators: Floats
    """A row for each level of each item. A missing answer is 0 at all its levels."""
    bounds: Ints
    """The first row of each item in `indicators`, and the number of rows."""
    numbers: Floats
    """A row for each numeric variable, standardized, with 0 where it is missing."""
    present: Floats
    """Laid out like `numbers`: 1 where there is a value."""


@kernel
def _positive_exp(x: float) -> float:
    """exp for x <= 0, to 1e-12, in a form that vectorizes. Never 0, so no class is ever empty."""
    r = max(x, -300.0) / 2048
    power = 1 / 120 + r * (1 / 720 + r * (1 / 5040 + r * (1 / 40320 + r / 362880)))
    power = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * power))))
    for _ in range(11):
        power *= power
    return power


@kernel
def expect(patterns: Patterns, parameters: Floats, expected: Floats) -> float:
    """Fill in how many objects of each pattern each class holds. Returns the log-likelihood."""
    counts, indicators, _, numbers, present = patterns
    (k, m), levels, q = expected.shape, len(indicators), len(numbers)
    for c in range(k):
        log_weight = math.log(parameters[c, 0])
        for i in range(m):
            expected[c, i] = log_weight
        for level in range(levels):
            log_probability = math.log(parameters[c, 1 + level])
            for i in range(m):
                expected[c, i] += log_probability * indicators[level, i]
        for a in range(q):
            mean, variance = parameters[c, 1 + levels + a], parameters[c, 1 + levels + q + a]
            peak, steepness = -0.5 * (LOG_2_PI + math.log(variance)), 0.5 / variance
            for i in range(m):
                expected[c, i] += present[a, i] * (peak - steepness * (numbers[a, i] - mean) ** 2)
    largest, totals = np.empty(m), np.empty(m)
    for i in range(m):
        largest[i], totals[i] = expected[0, i], 0.0
    for c in range(1, k):
        for i in range(m):
            largest[i] = max(largest[i], expected[c, i])
    for c in range(k):
        for i in range(m):
            expected[c, i] = _positive_exp(expected[c, i] - largest[i])
            totals[i] += expected[c, i]
    log_likelihood = sum_products(counts, largest)
    for i in range(m):
        largest[i] = counts[i] / totals[i]
    for c in range(k):
        for i in range(m):
            expected[c, i] *= largest[i]
    for i in range(m):
        log_likelihood += counts[i] * math.log(totals[i])
    return log_likelihood


@kernel
def _normalize(bounds: Ints, parameters: Floats) -> None:
    """Make the weights add up to 1, and each item's probabilities."""
    size = 0.0
    for c in range(len(parameters)):
        size += parameters[c, 0]
    for c in range(len(parameters)):
        parameters[c, 0] /= size
        for item in range(len(bounds) - 1):
            total = 0.0
            for place in range(1 + bounds[item], 1 + bounds[item + 1]):
                total += parameters[c, place]
            for place in range(1 + bounds[item], 1 + bounds[item + 1]):
                parameters[c, place] = max(parameters[c, place] / total, LEAST_PROBABILITY)


@kernel
def maximize(patterns: Patterns, expected: Floats, parameters: Floats) -> bool:
    """Fill in the parameters from counts that are all above 0. True if a class has collapsed."""
    _, indicators, bounds, numbers, present = patterns
    (k, m), levels, q = expected.shape, len(indicators), len(numbers)
    ones, offsets = np.ones(m), np.empty(m)
    for c in range(k):
        parameters[c, 0] = sum_products(expected[c], ones)
        for level in range(levels):
            parameters[c, 1 + level] = sum_products(expected[c], indicators[level])
    _normalize(bounds, parameters)
    collapsed = False
    for a in range(q):
        place, all_squares, all_seen = 1 + levels + a, 0.0, 0.0
        for c in range(k):
            seen = sum_products(expected[c], present[a])
            mean = sum_products(expected[c], numbers[a]) / seen
            for i in range(m):
                offsets[i] = present[a, i] * (numbers[a, i] - mean) ** 2
            squares = sum_products(expected[c], offsets)
            parameters[c, place], parameters[c, place + q] = mean, squares / seen
            all_squares, all_seen = all_squares + squares, all_seen + seen
        # The floor tells a variance of zero from its rounding error.
        pooled = max(all_squares / all_seen, 1e-14)
        for c in range(k):
            if parameters[c, place + q] <= SINGULAR * pooled:
                parameters[c, place + q] += RIDGE * pooled
                collapsed = True
    return collapsed


@kernel
def _leap(patterns: Patterns, path: Floats, longest: float) -> float:
    """From three successive estimates, put in `path[3]` where they lead. Returns the stride."""
    _, k, width = path.shape
    steps = bends = 0.0
    for c in range(k):
        for j in range(width):
            steps += (path[1, c, j] - path[0, c, j]) ** 2
            bends += (path[2, c, j] - 2 * path[1, c, j] + path[0, c, j]) ** 2
    stride = min(max(math.sqrt(steps / max(bends, 1e-300)), 1.0), longest)
    first_mean = 1 + len(patterns.indicators)
    for c in range(k):
        for j in range(width):
            step = path[1, c, j] - path[0, c, j]
            bend = path[2, c, j] - path[1, c, j] - step
            value = path[0, c, j] + 2 * stride * step + stride**2 * bend
            is_mean = first_mean <= j < first_mean + len(patterns.numbers)
            path[3, c, j] = value if is_mean else max(value, LEAST_KEPT * path[2, c, j])
    _normalize(patterns.bounds, path[3])
    return stride


@kernel
def _copy(source: Floats, target: Floats) -> None:
    for c in range(len(source)):
        for j in range(source.shape[1]):
            target[c, j] = source[c, j]


@kernel
def improve(patterns: Patterns, starts: Floats, gain: float, most_steps: int) -> Floats:
    """Run EM from each start, in place, until two rounds in a row each add less than `gain`.

    Returns a row for each: the log-likelihood, -inf after a collapse; and 1 if it converged.
    """
    count, k, width = starts.shape
    path, expected = np.empty((4, k, width)), np.empty((k, len(patterns.counts)))
    results = np.empty((count, 2))
    for start in range(count):
        _copy(starts[start], path[0])
        reached = expect(patterns, path[0], expected)
        steps, quiet, longest, collapsed = 0, 0, 4.0, False
        while steps < most_steps and quiet < 2 and not collapsed:
            maximize(patterns, expected, path[1])
            plain = expect(patterns, path[1], expected)
            maximize(patterns, expected, path[2])
            stride = _leap(patterns, path, longest)
            if expect(patterns, path[3], expected) >= plain:
                longest *= 4.0 if stride == longest else 1.0
            else:
                longest = max(stride / 4, 1.0)
                expect(patterns, path[2], expected)
            collapsed = maximize(patterns, expected, path[0])
            before, reached = reached, expect(patterns, path[0], expected)
            steps, quiet = steps + 3, quiet + 1 if reached - before < gain else 0
        _copy(path[0], starts[start])
        results[start, 0] = -np.inf if collapsed else reached
        results[start, 1] = collapsed or quiet == 2
    return results
