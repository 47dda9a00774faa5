"""The methods' means along each factor, and the best method over two. No rule chooses the bins."""

from collections.abc import Sequence
from itertools import combinations, product

import numpy as np
import pandas as pd

from simstudy.core.arrays import Floats
from simstudy.inference.common_ground import common_ground
from simstudy.inference.exploring.factors import Explored
from simstudy.inference.exploring.regions import region_mean
from simstudy.inference.intervals import simultaneous_level

CURVE_BINS, MAP_BINS = 8, 5
MOST_LEVELS = 12
"""A factor with more is not drawn."""


def _drawable(factors: Sequence[Explored]) -> list[Explored]:
    return [factor for factor in factors if factor.along or len(factor.levels) <= MOST_LEVELS]


def effect_curves(results: Floats, factors: Sequence[Explored]) -> pd.DataFrame:
    """`results` is indexed [replicate, condition, method]."""
    rows = []
    for factor in _drawable(factors):
        bins, labels = factor.binned(CURVE_BINS)
        scale = "" if factor.along is None else "log" if factor.along.is_log else "linear"
        for method, (place, label) in product(range(results.shape[2]), enumerate(labels)):
            if (found := region_mean(results[..., method], bins == place)).n:
                middle = factor.values[bins == place].mean() if scale else place
                where = {"factor": factor.name, "level": label, "_at": middle, "_scale": scale}
                rows.append({"_method": method, **where, **found._asdict()})
    return pd.DataFrame(rows)


def _comparable(results: Floats) -> tuple[Floats, list[int]]:
    """The methods that the leaderboard ranks, on the data sets that all of them have."""
    applies = np.expand_dims((~np.isnan(results)).any(axis=0), (1, 2))
    ranked = np.flatnonzero(common_ground(applies).any(axis=(0, 1, 2)))
    own = results[..., ranked]
    return np.where(np.isnan(own).any(axis=2, keepdims=True), np.nan, own), ranked.tolist()


def _importance(results: Floats, factor: Explored) -> float:
    """The squares that it explains of the gaps between the methods, beyond what chance would."""
    bins, labels = factor.binned(MAP_BINS)
    usable = ~np.isnan(bins) & ~np.isnan(results[..., 0])
    if not usable.any():
        return -np.inf
    gaps, bins = results[usable] - results[usable].mean(axis=1, keepdims=True), bins[usable]
    gaps -= gaps.mean(axis=0)
    between = sum(
        np.square(gaps[bins == each].sum(axis=0)).sum() / (bins == each).sum()
        for each in np.unique(bins)
    )
    return float(between - (len(labels) - 1) * gaps.var(axis=0).sum())


def winner_map(results: Floats, factors: Sequence[Explored], direction: float) -> pd.DataFrame:
    """Over the two factors that most change the gaps between methods, or the only one."""
    results, ranked = _comparable(results)
    if len(ranked) < 2:
        return pd.DataFrame()
    factors = sorted(_drawable(factors), key=lambda factor: -_importance(results, factor))
    pairs = [(x, y) for x, y in combinations(factors, 2) if (~np.isnan(x.values + y.values)).any()]
    x, y = pairs[0] if pairs else (factors[0], Explored("", 0 * factors[0].values, words=[""]))
    (across, columns), (down, lines) = x.binned(MAP_BINS), y.binned(MAP_BINS)
    # The results chose the two factors and the winners, so every other choice is allowed for.
    comparisons = len(columns) * len(lines) * len(ranked) * (len(ranked) - 1) // 2
    level, rows = float(simultaneous_level(comparisons * max(len(pairs), 1))), []
    for (i, column), (j, line) in product(enumerate(columns), enumerate(lines)):
        inside = (across == i) & (down == j) & ~np.isnan(results[..., 0])
        if inside.any():
            means = results[inside].mean(axis=0)
            best = int(np.argmax(direction * means))
            leads = [
                region_mean(direction * (results[..., best] - results[..., other]), inside, level)
                for other in range(len(ranked))
                if other != best
            ]
            rows.append(
                {"x": x.name, "x_level": column, "y": y.name, "y_level": line, "_x": i, "_y": j}
                | {"_method": ranked[best], "mean": means[best], "n": int(inside.sum())}
                | {"lead": min(lead.mean for lead in leads)}
                | {"clear": all(lead.lower > 1e-12 for lead in leads)}
            )
    return pd.DataFrame(rows)
