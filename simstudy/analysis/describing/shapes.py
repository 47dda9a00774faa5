"""What means and spreads do not tell of a cluster: its shape, and what lies within it."""

import numpy as np
import pandas as pd

from simstudy.analysis.clustering import Clustering
from simstudy.core.arrays import Floats, Ints
from simstudy.numerics.coordinates import principal_axes
from simstudy.numerics.neighbors import is_hollow
from simstudy.numerics.rounding import is_constant

COMPACT, ELONGATED, HOLLOW = "compact", "elongated", "curved, hollow or in parts"
ELONGATION = 4
MOST_ROWS, TRIED_ROWS = 1000, 20


def _shape(rows: Floats) -> str:
    if rows.shape[1] == 1 or len(rows) < 10:
        return COMPACT
    # The mean of a skewed cloud has few rows near it too, but so have many of the rows.
    if is_hollow(rows, typical_share=0.8):
        return HOLLOW
    # Length along one variable says more of the scaling than of the cluster.
    varying = rows[:, ~is_constant(rows, 0)]
    if varying.shape[1] < 2:
        return COMPACT
    longest, second = principal_axes((varying - varying.mean(axis=0)) / varying.std(axis=0))[0][:2]
    return ELONGATED if longest > ELONGATION * second else COMPACT


def _is_within(point: Floats, rows: Floats) -> bool:
    """Whether it is a weighted mean of the rows, and so inside their convex hull."""
    from scipy.optimize import nnls

    offsets = (rows - point) / np.abs(rows - point).max()
    target = np.append(np.zeros(len(point)), 1)
    return bool(nnls(np.vstack([offsets.T, np.ones(len(rows))]), target)[1] < 1e-6)


def shapes(rows: Floats, labels: Ints) -> pd.DataFrame:
    """`surrounds` lists the clusters that lie inside a hollow one. The rows are in random order."""
    groups = {c + 1: rows[labels == c][:MOST_ROWS] for c in range(labels.max() + 1)}
    records = []
    for cluster, own in groups.items():
        shape = _shape(own)
        inside = [
            str(other)
            for other, theirs in groups.items()
            if shape == HOLLOW and other != cluster and len(theirs)
            if all(_is_within(row, own) for row in theirs[:TRIED_ROWS])
        ]
        records.append((cluster, shape, ", ".join(inside)))
    return pd.DataFrame(records, columns=["cluster", "shape", "surrounds"]).set_index("cluster")


def of_clustering(clustering: Clustering, rows: Ints) -> pd.DataFrame:
    """On these of its rows. Clusters that rest on categories have no shape."""
    if not clustering.rests_on_numbers:
        return shapes(np.empty((0, 0)), np.array([-1]))
    columns = np.flatnonzero(clustering.numeric)
    return shapes(clustering.filled[np.ix_(rows, columns)], clustering.labels[rows])
