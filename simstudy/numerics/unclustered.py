"""Data without clusters that resemble given data."""

import numpy as np

from simstudy.core.arrays import Bools, Floats, Rng
from simstudy.numerics.coordinates import principal_axes
from simstudy.numerics.rounding import has_two_values, on_scale

MATCHING_ROUNDS = 8
# As a share of a variable's median gap.
JITTER = 1e-6


def _principal(columns: Floats) -> tuple[Floats, Floats]:
    """The lengths and directions of the principal axes along which the objects vary."""
    lengths, axes = principal_axes(columns.T - columns.mean(axis=1))
    varies = lengths > 1e-9 * lengths[0]
    return lengths[varies], axes[varies]


def _whitened(draws: Floats) -> Floats:
    """The nearest matrix whose columns are centered, uncorrelated and of length one."""
    left, _, right = np.linalg.svd(draws - draws.mean(axis=0), full_matrices=False)
    return left @ right


def one_peak(values: Floats) -> Floats:
    """The sorted values, respaced so that their density falls away from its highest stretch.

    On each side of the peak this is Grenander's estimate: gaps are pooled until they only widen.
    """
    from scipy.optimize import isotonic_regression

    ordered = np.sort(values)
    gaps, window = np.diff(ordered), max(len(values) // 4, 1)
    spans = ordered[window:] - ordered[:-window]
    # Of stretches that differ only by rounding, the first, whatever the units.
    peak = int((spans <= spans.min() + 1e-7 * spans.max()).argmax()) + (window + 1) // 2
    sides = ((gaps[:peak], False), (gaps[peak:], True))
    pooled = [isotonic_regression(side, increasing=up).x for side, up in sides if len(side)]
    return ordered[0] + np.concatenate([[0.0], *pooled]).cumsum()


class UniformBox:
    """Uniform in a box along the data's principal axes, with exactly the data's spread on each."""

    def __init__(self, columns: Floats) -> None:
        self.n, self.lengths = columns.shape[1], _principal(columns)[0]

    def shuffle(self, rng: Rng) -> Floats:
        return _whitened(rng.random((self.n, len(self.lengths)))) * self.lengths


class SinglePeak:
    """Each variable keeps its skew and tails but has one peak; a normal copula joins them.

    With `categories`, a variable of two values stays as it is, being a category and no cluster.
    """

    def __init__(self, columns: Floats, categories: bool = True) -> None:
        from scipy.special import ndtri
        from scipy.stats import rankdata

        self.quantiles = np.array(
            [
                np.sort(v) if categories and has_two_values(on_scale(v)) else one_peak(v)
                for v in columns
            ]
        )
        lengths, axes = _principal(ndtri(rankdata(columns, axis=1) / (columns.shape[1] + 1)))
        self.loadings = lengths[:, None] * axes

    def shuffle(self, rng: Rng) -> Floats:
        """The same quantiles, paired afresh with the data's correlation of normal scores."""
        shape = self.quantiles.shape[1], len(self.loadings)
        scores = _whitened(rng.standard_normal(shape)) @ self.loadings
        ranks = scores.argsort(axis=0).argsort(axis=0)
        # Pooled gaps are equal, and rounding would decide which of them a linkage closes first.
        jitter = JITTER * np.median(np.diff(self.quantiles), axis=1) * scores / scores.std()
        return np.take_along_axis(self.quantiles.T, ranks, axis=0) + jitter

    def draw(self, n: int, rng: Rng) -> Floats:
        """Independent objects."""
        from scipy.special import ndtr

        loadings = self.loadings / np.linalg.norm(self.loadings, axis=0)
        shares = ndtr(rng.standard_normal((n, len(loadings))) @ loadings)
        knots = np.linspace(0, 1, self.quantiles.shape[1])
        return np.array([np.interp(u, knots, q) for u, q in zip(shares.T, self.quantiles)]).T


def _standard_scores(rows: Floats) -> Floats:
    """Normal scores in columns of length one. A gap, like a constant, is 0."""
    from scipy.special import ndtri
    from scipy.stats import rankdata

    known = ~np.isnan(rows)
    scores = np.nan_to_num(ndtri(rankdata(rows, axis=0, nan_policy="omit") / (known.sum(0) + 1)))
    scores = (scores - scores.sum(axis=0) / np.maximum(known.sum(axis=0), 1)) * known
    return scores / np.maximum(np.linalg.norm(scores, axis=0), 1e-9)


def _dealt(rows: Floats, scores: Floats) -> Floats:
    """Each variable's values in the order of the scores. Gaps stay where they are."""
    places = np.where(np.isnan(rows), np.inf, scores)
    places = places.argsort(axis=0, kind="stable").argsort(axis=0)
    return np.take_along_axis(np.sort(rows, axis=0), places, axis=0)


def continuum(rows: Floats, has_order: Bools, rng: Rng) -> Floats:
    """The same values, dealt afresh so that one normal cloud lies behind them.

    The variables that have an order keep their correlations, and the others are independent.
    """
    linked = np.outer(has_order, has_order) & ~np.eye(len(has_order), dtype=bool)
    scores, noise = _standard_scores(rows), rng.standard_normal(rows.shape)
    wanted, behind = scores.T @ scores, np.eye(len(has_order))
    dealt = _dealt(rows, noise)
    # Coarse levels weaken a correlation, so those of the cloud are raised until the result fits.
    for _ in range(MATCHING_ROUNDS):
        scores = _standard_scores(dealt)
        values, vectors = np.linalg.eigh(behind + linked * (wanted - scores.T @ scores))
        root = vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T
        root /= np.linalg.norm(root, axis=0)
        behind, dealt = root.T @ root, _dealt(rows, noise @ root)
    return dealt
