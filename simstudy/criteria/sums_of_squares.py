"""Indices made from the within-cluster sum of squares."""

import numpy as np
from pydantic import PositiveFloat

from simstudy.core.arrays import Floats, Rng
from simstudy.core.errors import Undefined
from simstudy.core.roles import Choice, Criterion
from simstudy.core.sharing import shared
from simstudy.core.values.cuts import Cuts
from simstudy.core.values.data import Data
from simstudy.core.values.fit import Fit
from simstudy.criteria import selection
from simstudy.criteria.base import Index, following, places, widened
from simstudy.criteria.moments import moments
from simstudy.criteria.noise import without_noise


class CalinskiHarabasz(Index):
    """The pseudo-F ratio, (tr B / (k - 1)) / (tr W / (n - k))."""

    citation = "Caliński and Harabasz 1974"
    by_partition = True

    def statistic(self, cuts: Cuts) -> Floats:
        data, k, within = cuts.data, cuts.counts, cuts.within_ss
        return (data.total_ss - within) / (k - 1) / (within / (data.n - k))


class KrzanowskiLai(Index):
    """|D(k) / D(k + 1)|, where D(k) = (k - 1)^(2/p) tr W(k - 1) - k^(2/p) tr W(k)."""

    citation = "Krzanowski and Lai 1988"
    reach = (1, 1)

    def statistic(self, cuts: Cuts) -> Floats:
        drops = np.diff(cuts.counts ** (2 / cuts.data.dimensions) * cuts.within_ss, prepend=np.nan)
        return np.abs(drops / following(drops))


class Hartigan(Criterion):
    """(tr W(k) / tr W(k + 1) - 1)(n - k - 1); a large value argues for another cluster."""

    citation = "Hartigan 1975"

    threshold: PositiveFloat = 10.0
    """The value above which k + 1 clusters are better."""

    scan: selection.Scan = "top_down"

    def choose(self, fit: Fit, ks: range, rng: Rng) -> Choice:
        cuts = widened(without_noise(fit, ks), ks, 0, 1)
        with np.errstate(all="ignore"):
            gain = cuts.within_ss / following(cuts.within_ss) - 1
            values = (gain * (cuts.data.n - cuts.counts - 1))[places(cuts, ks)]
        return Choice(selection.scan(ks, values > self.threshold, self.scan), ks, values)


class RatkowskyLance(Index):
    """The mean over variables of sqrt(B_jj / T_jj), divided by sqrt(k)."""

    citation = "Ratkowsky and Lance 1978"

    def statistic(self, cuts: Cuts) -> Floats:
        between = np.einsum("kc,kcv->kv", cuts.cluster_sizes, moments(cuts).centroids ** 2)
        explained = between / cuts.data.total_scatter.diagonal()
        return np.sqrt(explained).mean(axis=1) / np.sqrt(cuts.counts)


class StepIndex(Index):
    """A statistic that only rises or falls with k, so that its largest step is what counts."""

    smallest_k = 1

    rule: selection.Rule = "largest_step"


class TraceW(StepIndex):
    """The within-cluster sum of squares."""

    citation = "Edwards and Cavalli-Sforza 1965"
    by_partition = True

    def statistic(self, cuts: Cuts) -> Floats:
        return cuts.within_ss


class TraceCovariance(StepIndex):
    """The trace of the pooled covariance matrix, tr W / (n - k)."""

    citation = "Milligan and Cooper 1985"
    by_partition = True

    def statistic(self, cuts: Cuts) -> Floats:
        return cuts.within_ss / (cuts.data.n - cuts.counts)


class BallHall(StepIndex):
    """The sum of squares per cluster, tr W / k."""

    citation = "Ball and Hall 1965"
    by_partition = True

    def statistic(self, cuts: Cuts) -> Floats:
        return cuts.within_ss / cuts.counts


class LogSsRatio(StepIndex):
    """log(tr B / tr W). It has no value at k = 1, so its first step is the one to k = 3."""

    citation = "Hartigan 1975"
    smallest_k = 2

    def statistic(self, cuts: Cuts) -> Floats:
        return np.log(cuts.data.total_ss / cuts.within_ss - 1)


@shared
def _principal_deviations(data: Data) -> Floats:
    eigenvalues = np.linalg.eigvalsh(data.total_scatter / max(data.n - 1, 1))[::-1]
    if eigenvalues[0] <= 0:
        raise Undefined("all the objects are identical")
    return np.sqrt(np.maximum(eigenvalues / eigenvalues[0], 0))


class CubicClustering(Index):
    """The observed R squared against that expected from uniform data in a box."""

    citation = "Sarle 1983"

    def statistic(self, cuts: Cuts) -> Floats:
        n, k, deviations = cuts.data.n, cuts.counts, _principal_deviations(cuts.data)
        trial = np.arange(1, len(deviations) + 1)
        edges = np.exp((np.log(deviations).cumsum() - np.log(k)[:, None]) / trial)
        allowed = (deviations >= edges) & (deviations > 0) & (trial < k[:, None])
        used = np.where(allowed, trial, 1).max(axis=1)
        u = deviations / edges[np.arange(len(k)), used - 1][:, None]
        terms = np.where(trial <= used[:, None], 1, u**2) / (n + u)
        unexplained = terms.sum(axis=1) / (u**2).sum(axis=1) * (n - k) ** 2 / n * (1 + 4 / n)
        scale = np.sqrt(n * used / 2) / (1.001 - unexplained) ** 1.2
        return np.log(unexplained * cuts.data.total_ss / cuts.within_ss) * scale
