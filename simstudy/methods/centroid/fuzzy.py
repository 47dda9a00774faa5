"""Fuzzy c-means, in which each object belongs to every cluster to some degree."""

import warnings

import numpy as np
from pydantic import Field

from simstudy.core.arrays import Floats, Rng, kernel
from simstudy.core.errors import FitWarning
from simstudy.core.limits import Fits
from simstudy.core.values.cuts import renumbered
from simstudy.core.values.data import Data
from simstudy.core.values.models import Centers
from simstudy.core.values.partition import Partition
from simstudy.methods.base import Partitioner
from simstudy.numerics.k_means import batch_k_means, plus_plus_seeds
from simstudy.numerics.ties import find_first_min

MOST_PASSES = 10_000
# The share of the objective that a pass must gain: while starts are compared, and at the end.
SCREENING_GAIN, FINAL_GAIN = 1e-5, 1e-12


@kernel
def _memberships(columns: Floats, centers: Floats, exponent: float, out: Floats) -> float:
    """The best memberships for these centers, a row per cluster. It returns the objective."""
    (p, n), k, objective = columns.shape, len(centers), 0.0
    out[:] = 0.0
    for c in range(k):
        for a in range(p):
            for i in range(n):
                out[c, i] += (columns[a, i] - centers[c, a]) ** 2
    for i in range(n):
        nearest, total = np.inf, 0.0
        for c in range(k):
            nearest = min(nearest, out[c, i])
        for c in range(k):
            ratio = 1.0 if out[c, i] == nearest else nearest / out[c, i]
            out[c, i] = ratio if exponent == 2 else ratio ** (1 / (exponent - 1))
            total += out[c, i]
        for c in range(k):
            out[c, i] /= total
        objective += nearest / (total if exponent == 2 else total ** (exponent - 1))
    return objective


@kernel
def fuzzy_c_means(
    columns: Floats, centers: Floats, exponent: float, gain: float
) -> tuple[Floats, float, bool]:
    """Memberships, the objective, and whether it settled. `centers` are moved to the solution."""
    (p, n), k = columns.shape, len(centers)
    memberships, sums = np.empty((k, n)), np.empty(p)
    objective = _memberships(columns, centers, exponent, memberships)
    for _ in range(MOST_PASSES):
        for c in range(k):
            sums[:], total = 0.0, 0.0
            for i in range(n):
                share = memberships[c, i]
                weight = share * share if exponent == 2 else share**exponent
                total += weight
                for a in range(p):
                    sums[a] += weight * columns[a, i]
            for a in range(p if total > 0 else 0):
                centers[c, a] = sums[a] / total
        previous, objective = objective, _memberships(columns, centers, exponent, memberships)
        if previous - objective <= gain * previous:
            return memberships, objective, True
    return memberships, objective, False


class FuzzyCMeans(Partitioner):
    """Minimize the squared distances to the centers, weighted by powers of the memberships.

    Each object goes to the cluster in which its membership is largest. With many variables and weak
    clusters the centers can meet at the mean; a smaller `exponent` keeps them apart.
    """

    citation = "Dunn 1973; Bezdek 1981"

    exponent: float = Field(default=2.0, gt=1, le=20)
    """The fuzzifier m. Near 1 it is k-means."""

    starts: Fits = 10
    """Restarts, each from a run of k-means; the best is kept."""

    def partition(self, data: Data, k: int, rng: Rng) -> Partition:
        columns = data.columns
        starts: dict[bytes, Floats] = {}
        for seeds in plus_plus_seeds(columns, k, self.starts, rng):
            labels, _ = batch_k_means(columns, seeds[None], False)
            starts.setdefault(renumbered(labels)[0].tobytes(), seeds)
        centers = find_first_min(
            starts.values(),
            key=lambda seeds: fuzzy_c_means(columns, seeds, self.exponent, SCREENING_GAIN)[1],
        )
        memberships, objective, settled = fuzzy_c_means(columns, centers, self.exponent, FINAL_GAIN)
        if not settled:
            message = f"fuzzy c-means had not converged after {MOST_PASSES:,} passes"
            warnings.warn(message, FitWarning, stacklevel=1)
        model = Centers(data.from_columns(centers), exponent=self.exponent)
        details = {
            "fuzzy_ss": objective,
            "partition_coefficient": float(np.square(memberships).sum()) / data.n,
        }
        return Partition(
            data, memberships.argmax(axis=0), details, memberships=memberships.T, fitted=model,
            centers=model.centers, pulls=memberships.T**self.exponent,
        )  # fmt: skip
