"""The summaries of a study with `explore`."""

from pathlib import Path

import numpy as np
import pandas as pd

from simstudy.inference.design import Design
from simstudy.inference.exploring import profiles, regions
from simstudy.inference.exploring.contrasts import Contrast, contrasts
from simstudy.inference.exploring.factors import explored_factors
from simstudy.inference.observations import FAILED
from simstudy.inference.per_data_set import read_per_data_set
from simstudy.study.vocabulary import SCORE


def explore(
    folder: Path, design: Design, score: int
) -> tuple[dict[str, pd.DataFrame], list[Contrast]]:
    """Of one score, by the rules for rankings: without the data that have no clusters."""
    found = read_per_data_set(folder, design.manifest, SCORE, score)
    direction = float(design.directions[score])
    results = found.impute_failures(found.values, found.status)[..., 0]
    results[:, ~design.structured] = np.nan
    if np.isnan(results).all():
        return {}, []
    factors = list(explored_factors(design, found.points))
    flat, names = results.reshape(len(results), -1, results.shape[3]), design.names("methods")
    # A method whose failures are omitted has regions and curves, but leads and wins nowhere.
    is_omitted = (found.status[..., 0] == FAILED) & np.isnan(results)
    complete = np.where(is_omitted[:, design.structured].any(axis=(0, 1, 2)), np.nan, flat)
    frames = {
        "regions": regions.regions(flat, factors, direction),
        "region_differences": regions.region_differences(complete, factors, direction, names),
        "effect_curves": profiles.effect_curves(flat, factors),
        "winner_map": profiles.winner_map(complete, factors, direction),
    }
    scored = {name: frame.assign(_score=score) for name, frame in frames.items()}
    return scored, list(contrasts(found, results, direction))
