"""How far each cluster can be trusted."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score, silhouette_samples

from simstudy.analysis.clustering import Clustering
from simstudy.core.arrays import Floats, Ints
from simstudy.core.errors import NotApplicable, Undefined

RESAMPLES = 50
# A detector is slower, and needs more rows to see many clusters again.
DETECTOR_RESAMPLES, DETECTOR_ROWS = 20, 6000
FEWEST_SEEN, SMALL_SHARE = 5, 0.2
DISSOLVED = 0.5


def best_jaccards(original: Ints, again: Ints, k: int) -> Floats:
    """Each cluster's likeness to its best match; NaN if it is absent. Noise matches none."""
    table = np.zeros((k, again.max() + 2))
    np.add.at(table, (original, again + 1), 1)
    sizes, common = table.sum(axis=1), table[:, 1:]
    unions = np.maximum(sizes[:, None] + common.sum(axis=0) - common, 1)
    return np.where(sizes > 0, (common / unions).max(axis=1, initial=0), np.nan)


def stability(clustering: Clustering) -> pd.DataFrame:
    """Cluster bootstrap samples afresh, and match each cluster. A row drawn twice is used once."""
    fit, labels, k = clustering.fit, clustering.labels[clustering.clustered], clustering.k
    n, resamples = clustering.data.n, RESAMPLES
    if clustering.detector:
        n, resamples = min(fit.data.n, DETECTOR_ROWS), DETECTOR_RESAMPLES
    rng, jaccards = clustering.rng("bootstrap"), np.full((resamples, k), np.nan)
    is_small = np.bincount(labels, minlength=k) <= SMALL_SHARE * len(labels)
    for values in jaccards if k > 1 else ():
        rows = np.unique(rng.integers(n, size=n))
        try:
            # To ask for a cluster that the sample all but lacks would cut another in two.
            lacking = np.bincount(labels[rows], minlength=k) < FEWEST_SEEN
            lacking &= is_small if clustering.detector else fit.data.n > clustering.data.n
            count = (clustering.asked_k or k) - lacking.sum()
            # So few rows are strays to a detector, which says nothing of their cluster.
            if clustering.detector and not lacking.all():
                rows = rows[~lacking[labels[rows]]]
            anew = fit.refit(fit.data.subset(rows), "resample")
            again = (anew.at(max(int(count), 1)) if anew.can_be_cut else anew.own).labels
        except Undefined, ValueError:
            # A sample in which the method finds nothing is one in which the clusters dissolve.
            again = np.full(len(rows), -1)
        values[:] = best_jaccards(labels[rows], again, k)
    frame = pd.DataFrame(jaccards, columns=pd.RangeIndex(1, k + 1, name="cluster"))
    return pd.DataFrame(
        {
            "jaccard": frame.mean(),
            "mcse": frame.sem(),
            "dissolved": (frame <= DISSOLVED).sum() / frame.count(),
            "resamples": frame.count(),
        }
    )


def silhouettes(clustering: Clustering) -> Floats:
    """For each row of the sample; NaN where there is only one cluster, or one for each row."""
    labels = clustering.labels[clustering.sample]
    try:
        if 1 < len(np.unique(labels)) < len(labels):
            return silhouette_samples(clustering.data.distances, labels, metric="precomputed")
    except NotApplicable:
        pass
    return np.full(len(labels), np.nan)


def against_known(
    known: Sequence[str | None], labels: Ints, strays: Ints
) -> tuple[pd.DataFrame, float]:
    """The cross-tabulation and the adjusted Rand index, over the rows that have both.

    For the index, as in a study, each stray is a cluster of its own.
    """
    names, alone = pd.Series(known, name="label"), labels.copy()
    alone[strays] = labels.max() + 1 + np.arange(len(strays))
    both, judged = (names.notna() & (own >= 0) for own in (labels, alone))
    table = pd.crosstab(names[both], pd.Series(labels + 1, name="cluster")[both])
    index = adjusted_rand_score(names[judged], alone[judged]) if judged.sum() > 1 else np.nan
    return table, float(index)
