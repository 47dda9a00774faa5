"""What the clusters are like: their profiles, their scatter, and what sets each apart."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from simstudy.core.arrays import Floats, Ints
from simstudy.core.values.scales import Scale

_STATISTICS = {
    "count": "rows", "std": "sd", "25%": "lower_quartile", "50%": "median",
    "75%": "upper_quartile",
}  # fmt: skip


class Scatter(NamedTuple):
    """Matrices of sums of squares and products. Each is computed on its own, and T = W + B."""

    total: Floats
    within: Floats
    between: Floats

    @classmethod
    def of(cls, rows: Floats, labels: Ints) -> Scatter:
        if not len(rows):
            return cls(*np.full((3, rows.shape[1], rows.shape[1]), np.nan))
        centered = rows - rows.mean(axis=0)
        fitted = pd.DataFrame(centered).groupby(labels).transform("mean").to_numpy()
        return cls(*(part.T @ part for part in (centered, centered - fitted, fitted)))


def profiles(values: Floats, labels: Ints, variables: Sequence[str]) -> pd.DataFrame:
    """A row per cluster and variable, over the values that are present."""
    if not variables:
        return pd.DataFrame()
    frame = pd.DataFrame(values, columns=pd.Index(variables, name="variable"))
    parts = {c + 1: frame[labels == c].describe().T for c in range(labels.max() + 1)}
    table = pd.concat(parts, names=["cluster"]).rename(columns=_STATISTICS)
    return table.astype({"rows": int})


def shares(
    values: Floats, labels: Ints, variables: Sequence[str], scales: Sequence[Scale]
) -> pd.DataFrame:
    """A row per cluster and level. Shares are of the rows that have the variable."""
    records, k = [], labels.max() + 1
    for column, name, scale in zip(values.T, variables, scales):
        if scale.is_category:
            known, counts = ~np.isnan(column) & (labels >= 0), np.zeros((k, len(scale.levels)), int)
            np.add.at(counts, (labels[known], column[known].astype(int)), 1)
            with np.errstate(invalid="ignore"):
                own, overall = counts / counts.sum(1, keepdims=True), counts.sum(0) / counts.sum()
            records += [
                (c + 1, name, scale.levels[level], count, own[c, level], overall[level])
                for (c, level), count in np.ndenumerate(counts)
            ]
    index = ["cluster", "variable", "level"]
    table = pd.DataFrame(records, columns=[*index, "rows", "share", "share_overall"])
    return table.sort_values("cluster", kind="stable").set_index(index)


def scatter_table(rows: Floats, labels: Ints, variables: Sequence[str]) -> pd.DataFrame:
    """Over the values that are present. The columns of one variable are added."""
    centered = pd.DataFrame(rows - np.nanmean(rows, axis=0))
    fitted = centered.groupby(labels).transform("mean").where(centered.notna())
    parts = {"total": centered, "within": centered - fitted, "between": fitted}
    sums = {name: np.square(part).sum().to_numpy() for name, part in parts.items()}
    table = pd.DataFrame(sums, pd.Index(variables, name="variable"))
    table = table.groupby("variable", sort=False).sum()
    return table.assign(explained=table["between"] / table["total"])


def defining_variables(
    rows: Floats, labels: Ints, variables: Sequence[str], levels: Sequence[str | None]
) -> pd.DataFrame:
    """Each cluster's variables, those that separate it most from the others first.

    The separation is the distance from its mean to another cluster's, in pooled within-cluster
    standard deviations, averaged over the other clusters by their sizes. NaN is left out. A column
    that indicates one of the `levels` counts if that is the one that the cluster most favors.
    """
    groups = pd.DataFrame(rows[labels >= 0]).groupby(labels[labels >= 0])
    means, sizes = groups.mean().to_numpy(), groups.count().to_numpy()
    squares = (groups.var(ddof=0) * sizes).sum().to_numpy()
    deviations = np.sqrt(squares / np.maximum(sizes.sum(axis=0) - len(sizes), 1))
    records = []
    for place in range(len(sizes) if len(sizes) > 1 else 0):
        others = np.delete(sizes, place, axis=0)
        weighted = (means[place] - np.delete(means, place, axis=0)) * others / others.sum(axis=0)
        net, gross = np.nansum(weighted, axis=0), np.nansum(np.abs(weighted), axis=0)
        with np.errstate(all="ignore"):
            separations = np.where(gross > 0, gross / deviations, 0.0)
        sides = np.select([net > 0.75 * gross, net < -0.75 * gross], ["high", "low"], "middle")
        favored = pd.Series(np.where(net > 0, separations, -1)).groupby(list(variables)).idxmax()
        records += [
            (
                place + 1,
                variables[j],
                sides[j],
                means[place, j],
                means[place, j] - net[j],
                separations[j],
                levels[j],
            )
            for j in sorted(favored, key=lambda j: (-separations[j], j))
        ]
    columns = ["cluster", "variable", "side", "mean", "mean_elsewhere", "separation", "level"]
    return pd.DataFrame(records, columns=columns).drop(columns=[] if any(levels) else "level")


class Projection(NamedTuple):
    points: Floats
    """A column for each of at most two axes."""
    directions: Floats
    """A row per variable."""
    shares: Floats


def _projection(rows: Floats, directions: Floats, values: Floats) -> Projection:
    directions = directions[:, :2]
    largest = directions[np.abs(directions).argmax(axis=0), np.arange(directions.shape[1])]
    directions = directions * np.sign(largest)
    points = (rows - rows.mean(axis=0)) @ directions
    return Projection(points, directions, values[:2] / values.sum())


def _axes(total: Floats) -> tuple[Floats, Floats]:
    values, vectors = np.linalg.eigh(total)
    real = values > 1e-12 * values[-1]
    return values[real][::-1], vectors[:, real][:, ::-1]


def principal_components(rows: Floats, scatter: Scatter) -> Projection:
    """The shares are of the variance."""
    values, vectors = _axes(scatter.total)
    return _projection(rows, vectors, values)


def discriminants(rows: Floats, scatter: Scatter, k: int) -> Projection:
    """Fisher's axes, of unit total variance. The shares are of the trace of inverse W times B."""
    spread = np.sqrt(np.where(scatter.total.diagonal() > 0, scatter.total.diagonal(), 1))
    values, vectors = _axes(scatter.total / np.outer(spread, spread))
    whitening = vectors / np.sqrt(values) / spread[:, None]
    explained, turns = np.linalg.eigh(whitening.T @ scatter.between @ whitening)
    explained, turns = explained[::-1][: k - 1], turns[:, ::-1][:, : k - 1]
    ratios = np.maximum(explained, 0) / np.maximum(1 - explained, 1e-12)
    return _projection(rows, whitening @ turns * np.sqrt(len(rows) - 1), ratios)
