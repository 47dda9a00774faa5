"""Estimates as long data frames."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from simstudy.core.arrays import Floats
from simstudy.inference.estimation import Averages, Estimate, Scope
from simstudy.inference.intervals import differences, mean_interval, ranks_and_ties, rate_interval
from simstudy.inference.ranking import Ranking

Measures = Mapping[str, Sequence[Any]]
"""Columns that name each place along the measure axis."""


def _stacked(parts: list[tuple[list[Scope], dict[str, Any]]]) -> pd.DataFrame:
    """A row for each scope, measure and competitor that was attempted."""
    if not parts:
        return pd.DataFrame()
    shaped = [dict(zip(columns, np.broadcast_arrays(*columns.values()))) for _, columns in parts]
    arrays = {name: np.concatenate([s[name].ravel() for s in shaped]) for name in shaped[0]}
    kept = np.flatnonzero(arrays["n"] + arrays["failed"] + arrays["not_applicable"])
    identities = [scope.identity for joined, _ in parts for scope in joined]
    scopes = pd.DataFrame(identities, dtype=object).infer_objects()
    size = len(arrays["n"]) // len(identities)
    columns = {name: levels.array.take(kept // size) for name, levels in scopes.items()}
    return pd.DataFrame(columns | {name: own[kept] for name, own in arrays.items()}, copy=False)


def _columns(
    estimate: Estimate, competitor: str, measures: Measures, **interval: Floats
) -> dict[str, Any]:
    columns = {competitor: np.arange(estimate.n.shape[1])[None]}
    columns |= {name: np.resize(own, (len(estimate.n), 1)) for name, own in measures.items()}
    counts = {"n": estimate.n, "failed": estimate.failed, "not_applicable": estimate.not_applicable}
    return {**columns, "mean": estimate.mean, "mcse": estimate.mcse, **interval, **counts}


def available(
    averages: Averages, competitor: str, measures: Measures, ranking: Ranking | None = None
) -> pd.DataFrame:
    """Means over the successes. A ranking on the same scopes marks those tied with the best."""
    marks = {}
    if ranking:
        for scopes, estimate in ranking.joined_estimates():
            complete = estimate.mask_incomplete()
            _, marks[str(scopes[0].identity)] = ranks_and_ties(complete, ranking.directions)
    parts = []
    for scopes, estimate in averages.joined_estimates():
        columns = _columns(estimate, competitor, measures)
        columns["_lower"], columns["_upper"] = mean_interval(estimate)
        columns["_simulation_error"] = estimate.simulation_error
        columns["_missing_data"] = estimate.missing_data
        if ranking:
            columns["tied_with_best"] = marks.get(str(scopes[0].identity), False)
        parts.append((scopes, columns))
    return _stacked(parts)


def _with_interval(
    estimate: Estimate, competitor: str, measures: Measures, rates: bool
) -> dict[str, Any]:
    lower, upper = rate_interval(estimate) if rates else mean_interval(estimate)
    return _columns(estimate, competitor, measures, lower=lower, upper=upper)


def with_intervals(
    averages: Averages, competitor: str, measures: Measures, rates: bool
) -> pd.DataFrame:
    found = averages.joined_estimates()
    return _stacked([(s, _with_interval(e, competitor, measures, rates)) for s, e in found])


def ranked(ranking: Ranking, competitor: str, measures: Measures, rates: bool) -> pd.DataFrame:
    parts = []
    for scopes, estimate in ranking.joined_estimates():
        columns = _with_interval(estimate, competitor, measures, rates)
        complete = estimate.mask_incomplete()
        columns["rank"], columns["tied_with_best"] = ranks_and_ties(complete, ranking.directions)
        columns["_omitted"] = estimate.omitted
        parts.append((scopes, columns))
    frame = _stacked(parts)
    if not frame.empty:
        frame["rank"] = pd.array(frame["rank"].to_numpy(), "Int64")
    return frame


def paired(ranking: Ranking, noun: str, names: list[str], measures: Measures) -> pd.DataFrame:
    """Every difference between two ranked competitors in the only scope, the better one first."""
    if not (found := ranking.estimates()):
        return pd.DataFrame()
    ((_, estimate),) = found
    pairs, labels = differences(estimate.mask_incomplete()), pd.Series(names).array
    lead = ranking.directions[:, None, None] * pairs.difference
    upper = np.triu(np.ones(lead.shape[1:], bool), 1)
    shown = (lead > 1e-12) | ((np.abs(lead) <= 1e-12) & upper)
    measure, first, second = np.nonzero(shown)
    difference, margin = pairs.difference[shown], pairs.margin[shown]
    columns = {
        **{name: np.array(values)[measure] for name, values in measures.items()},
        f"first_{noun}": labels.take(first),
        f"second_{noun}": labels.take(second),
        "difference": difference,
        "mcse": pairs.mcse[shown],
        "lower": difference - margin,
        "upper": difference + margin,
        "n": estimate.n[measure, first],
        "distinct": abs(difference) > margin + 1e-12,
    }
    return pd.DataFrame(columns, copy=False)
