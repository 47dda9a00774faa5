"""Which factors matter: shares of the variance in recovery, from the means of the cells."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from simstudy.core.arrays import Floats, Ints
from simstudy.inference.common_ground import common_ground
from simstudy.inference.design import Design
from simstudy.inference.ranking import Ranking
from simstudy.store.manifest import VariantRecord
from simstudy.study.model import Level

ALL = "(all)"


def _level_means(codes: Ints, means: Floats, counts: Floats) -> Floats:
    """For each cell, the mean of all the cells at its level."""
    return (np.bincount(codes, means * counts) / np.maximum(np.bincount(codes, counts), 1))[codes]


def _effects(ranking: Ranking, cells: Any, factors: dict[str, Ints]) -> Iterator[dict[str, Any]]:
    means, counts = ranking.cell_means[cells], ranking.cell_counts[cells]
    squares, method = ranking.cell_squares[cells].sum(), factors["method"]
    grand = np.average(means, weights=counts)
    total = squares - counts.sum() * grand**2
    if total <= 1e-12 * squares:
        return
    of_method = _level_means(method, means, counts) - grand
    terms = {}
    for name, codes in factors.items():
        if len(set(codes)) > 1:
            terms[name] = main = _level_means(codes, means, counts) - grand
            if name != "method" and len(set(method)) > 1:
                joint = _level_means(codes * (method.max() + 1) + method, means, counts)
                terms[f"method × {name}"] = joint - grand - main - of_method
    for name, term in terms.items():
        yield {"effect": name, "eta_squared": counts @ term**2 / total, "range": np.ptp(term)}


def _crossed_factors(variants: list[VariantRecord]) -> list[str]:
    """Those that every entry varies over the same levels."""
    seen: dict[str, dict[str, set[Level]]] = defaultdict(lambda: defaultdict(set))
    for variant in variants:
        for name, level in variant.levels.items():
            seen[variant.label][name].add(level)
    entries = [seen[variant.label] for variant in variants]
    return [
        name for name in variants[0].levels if all(e[name] == entries[0][name] for e in entries)
    ]


def effects(design: Design, ranking: Ranking) -> pd.DataFrame:
    """Within each data entry, where the factors are crossed; and over the entries, if several."""
    data, rows = design.variants["data"], []
    groups = [(key["data"], strata) for key, strata in design.by_entry() if key["has_clusters"]]
    groups = [(label, strata) for label, strata in groups if design.structured[strata].all()]
    if len(groups) > 1:
        groups.insert(0, (ALL, [d for _, strata in groups for d in strata]))
    for number, (label, strata) in enumerate(groups):
        overall = number == 0 and len(groups) > 1
        levels = {"data": [data[d].label for d in strata]} if overall else {}
        for name in _crossed_factors([data[d] for d in strata]):
            levels["data_data" if name in levels else name] = [
                str(data[d].levels[name]) for d in strata
            ]
        common = common_ground(ranking.applies[strata]) & (ranking.cell_counts[strata] > 0)
        for score in range(common.shape[2]):
            stratum, perturbation, method = np.nonzero(common[:, :, score])
            if not len(stratum):
                continue
            cells = np.array(strata)[stratum], perturbation, score, method
            factors = {"method": method, "perturbation": perturbation}
            for name, values in levels.items():
                shown = design.vocabulary.shown(name)
                column = shown if shown not in factors else f"data_{shown}"
                factors[column] = np.unique(values, return_inverse=True)[1][stratum]
            found = list(_effects(ranking, cells, factors))
            found.sort(key=lambda row: -round(row["eta_squared"], 10))
            rows += [{"data": label, "_score": score, **row} for row in found]
    return pd.DataFrame(rows)
