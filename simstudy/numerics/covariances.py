"""The M-step for covariances that share some of volume, shape and orientation but not all.

Each covariance is a set of axes and a variance along each (Celeux and Govaert 1995). Given the
axes, the variances follow from the scatter along them; axes are found by plane rotations.

Under VVE, mclust's results are those of turning the axes as if all volumes were equal, which falls
short of the maximum. `VVE` does the same, so as to agree with it, and `VVE_exact` does not.
"""

import math

import numpy as np

from simstudy.core.arrays import Floats, kernel
from simstudy.numerics.gaussian import SINGULAR, CovarianceModel

IDENTITY, EQUAL, VARIABLE = range(3)
MOST_SWEEPS = 500
SETTLED = 1e-11
NULL_SCATTER = 1e-10


@kernel
def _rotate(scatter: Floats, axes: Floats, a: int, b: int, angle: float) -> None:
    """Turn axes a and b, which are rows, and the scatter matrix expressed in them."""
    cos, sin = math.cos(angle), math.sin(angle)
    for j in range(len(axes)):
        x, y = axes[a, j], axes[b, j]
        axes[a, j], axes[b, j] = cos * x + sin * y, cos * y - sin * x
        x, y = scatter[a, j], scatter[b, j]
        scatter[a, j], scatter[b, j] = cos * x + sin * y, cos * y - sin * x
    for j in range(len(axes)):
        x, y = scatter[j, a], scatter[j, b]
        scatter[j, a], scatter[j, b] = cos * x + sin * y, cos * y - sin * x


@kernel
def _is_null_axis(scatter: Floats, axes: Floats, axis: int, spreads: Floats) -> bool:
    """Whether there is no scatter along the axis, given `spreads` along the original variables."""
    scale = 0.0
    for variable in range(len(spreads)):
        scale += axes[axis, variable] ** 2 * spreads[variable]
    return scatter[axis, axis] <= NULL_SCATTER * scale


@kernel
def _diagonalize(scatter: Floats, axes: Floats, spreads: Floats) -> None:
    """Jacobi's method, largest first. It stays accurate when the variables' units differ widely.

    Two axes without scatter are not rotated, since rounding would decide the angle.
    """
    for _ in range(50):
        turned = False
        for a in range(len(axes)):
            for b in range(a + 1, len(axes)):
                first, second, off = scatter[a, a], scatter[b, b], scatter[a, b]
                is_diagonal = off * off <= 1e-26 * abs(first * second) and first >= second
                if is_diagonal or (
                    _is_null_axis(scatter, axes, a, spreads)
                    and _is_null_axis(scatter, axes, b, spreads)
                ):
                    continue
                _rotate(scatter, axes, a, b, 0.5 * math.atan2(2 * off, first - second))
                turned = True
        if not turned:
            return


@kernel
def _turn_together(scatter: Floats, axes: Floats, variances: Floats, exact: bool) -> None:
    """Give each pair of common axes the turn that most raises the likelihood."""
    k, p = variances.shape
    volumes = np.ones(k)
    for c in range(0 if exact else k):
        for a in range(p):
            volumes[c] *= variances[c, a] ** (1 / p)
    for a in range(p):
        for b in range(a + 1, p):
            along = across = 0.0
            for c in range(k):
                weight = volumes[c] / variances[c, b] - volumes[c] / variances[c, a]
                along += weight * (scatter[c, a, a] - scatter[c, b, b])
                across += weight * 2 * scatter[c, a, b]
            for c in range(k):
                _rotate(scatter[c], axes[c], a, b, 0.5 * math.atan2(across, along))


@kernel
def _fit_variances(
    volume: int, shape: int, sizes: Floats, scatter: Floats, variances: Floats
) -> float:
    """Update the variances along fixed axes. Returns minus twice the log-likelihood, less np."""
    k, p = variances.shape
    n = sizes.sum()
    scales, traces = np.ones(k), np.zeros(k)
    for c in range(k):
        for a in range(p):
            traces[c] += scatter[c, a, a] / p
        if shape == VARIABLE and volume == EQUAL:
            logs = 0.0
            for a in range(p):
                logs += np.log(scatter[c, a, a])
            scales[c] = math.exp(logs / p)
        elif shape == EQUAL and volume == VARIABLE:
            # Volumes given the last shape, then the shape given them: one step of an ascent.
            scales[c] = 0.0
            for a in range(p):
                scales[c] += scatter[c, a, a] / variances[0, a] / (p * sizes[c])
    deviance, total = 0.0, scales.sum()
    for a in range(p):
        common = 0.0
        for c in range(k):
            common += scatter[c, a, a] / scales[c] / n
        for c in range(k):
            if shape == IDENTITY:
                variances[c, a] = traces.sum() / n if volume == EQUAL else traces[c] / sizes[c]
            elif shape == EQUAL:
                variances[c, a] = scales[c] * common
            elif volume == EQUAL:
                variances[c, a] = scatter[c, a, a] / scales[c] * total / n
            else:
                variances[c, a] = scatter[c, a, a] / sizes[c]
            deviance += sizes[c] * np.log(variances[c, a])
    return deviance


@kernel
def _maximize(
    volume: int,
    shape: int,
    orientation: int,
    exact: bool,
    sizes: Floats,
    scatter: Floats,
    spreads: Floats,
    axes: Floats,
    variances: Floats,
) -> None:
    for c in range(len(sizes) if orientation == VARIABLE else 0):
        _diagonalize(scatter[c], axes[c], spreads[c])
    previous = np.inf
    for _ in range(MOST_SWEEPS):
        deviance = _fit_variances(volume, shape, sizes, scatter, variances)
        if not abs(previous - deviance) > SETTLED * sizes.sum():
            return
        previous = deviance
        if orientation == EQUAL:
            _turn_together(scatter, axes, variances, exact)
    _fit_variances(volume, shape, sizes, scatter, variances)


class ConstrainedCovariances:
    """Successive M-steps of one fit. Each starts from the last, so that EM never descends."""

    def __init__(self, model: CovarianceModel, total_variances: Floats) -> None:
        self._rules = tuple("IEV".index(letter) for letter in model[:3])
        self._exact = model != "VVE"
        self._least = np.maximum(1e-14 * total_variances, 1e-290)
        self._last: tuple[Floats, Floats] | None = None

    def _start(self, pooled: Floats, k: int) -> tuple[Floats, Floats]:
        pooled, axes = pooled.copy(), np.eye(len(pooled))
        if self._rules[2] != IDENTITY:
            _diagonalize(pooled, axes, pooled.diagonal().copy())
        return np.tile(axes, (k, 1, 1)), np.tile(pooled.diagonal(), (k, 1))

    def fit(self, sizes: Floats, scatter: Floats) -> Floats | None:
        """The covariances for these symmetric scatter matrices; None if one is singular."""
        pooled = scatter.sum(axis=0) / sizes.sum()
        axes, variances = self._last = self._last or self._start(pooled, len(sizes))
        rotated = axes @ scatter @ axes.mT
        volume, shape, orientation = self._rules
        spreads = scatter.diagonal(axis1=1, axis2=2).copy()
        _maximize(volume, shape, orientation, self._exact, sizes, rotated, spreads, axes, variances)
        floors = SINGULAR * (axes**2 @ np.maximum(pooled.diagonal(), self._least))
        # A shape of its own needs scatter along every axis, whatever volume it is then given.
        own = rotated.diagonal(axis1=1, axis2=2) / sizes[:, None]
        least = np.minimum(own, variances) if shape == VARIABLE else variances
        if not ((least > floors).all() and np.isfinite(variances).all()):
            return None
        return axes.mT * variances[:, None] @ axes
