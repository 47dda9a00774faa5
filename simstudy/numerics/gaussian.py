"""The covariance models of normal mixtures, and when a component has collapsed."""

import math
from functools import lru_cache
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from simstudy.core.arrays import Floats, inner_kernel, kernel
from simstudy.core.lanes import at

# The letters say whether volume, shape and orientation are Equal, Variable or the Identity's.
CovarianceModel = Literal[
    "EII", "VII", "EEI", "VEI", "EVI", "VVI", "EEE", "VEE", "EVE", "VVE", "EEV", "VEV", "EVV",
    "VVV", "VVE_exact",
]  # fmt: skip
OneOrMoreModels = CovarianceModel | Annotated[tuple[CovarianceModel, ...], Field(min_length=1)]
# The models that compiled EM fits by itself: each covariance is pooled, or the component's own.
MODELS: tuple[CovarianceModel, ...] = ("EII", "VII", "EEI", "VVI", "EEE", "VVV")
EII, VII, EEI, VVI, EEE, VVV = range(6)

# A component has collapsed when, given the earlier variables, a variable keeps less than this
# share of its pooled within-component variance.
SINGULAR = 1e-10
# Or when what it keeps is no more than the error of rounding, which a suspect share is checked for.
ROUNDING, SUSPECT = 1e-14, 1e-3
# The share added to the variances of a collapsed component, so that it can still give labels.
RIDGE = 1e-6
LOG_2_PI = math.log(2 * math.pi)


@lru_cache(maxsize=1024)
def free_parameters(model: CovarianceModel, k: int, p: int) -> int:
    copies = {"I": 0, "E": 1, "V": k}
    volume, shape, orientation = copies[model[0]], copies[model[1]], copies[model[2]]
    return k - 1 + k * p + volume + shape * (p - 1) + orientation * (p * (p - 1) // 2)


@inner_kernel
def fill_covariance(
    model: int, c: int, sizes: Floats, scatter: Floats, pooled: Floats, out: Floats
) -> None:
    """The maximum-likelihood covariance of component c under the model: its lower triangle."""
    p = len(out)
    varies = model in (VII, VVI, VVV)
    trace, share = 0.0, 1 / sizes[c]
    for a in range(p):
        for b in range(0 if model >= EEE else a, a + 1):
            out[a, b] = at(scatter, c, a, b) * share if varies else at(pooled, a, b)
        trace += out[a, a]
    for a in range(p if model <= VII else 0):
        out[a, a] = trace / p


@inner_kernel
def _rounding_of_rest(matrix: Floats, root: Floats, a: int) -> float:
    """How much variance rounding alone can leave to variable a, given the earlier ones.

    That grows with its coefficients on them, which are held above the diagonal meanwhile.
    """
    total = 0.0
    for b in range(a - 1, -1, -1):
        rest = root[a, b]
        for j in range(b + 1, a):
            rest -= root[j, b] * root[j, a]
        root[b, a] = rest / root[b, b]
        total += root[b, a] ** 2 * matrix[b, b]
    for b in range(a):
        root[b, a] = 0.0
    return ROUNDING * total


@inner_kernel
def cholesky_column(
    matrix: Floats, b: int, full: bool, scale: Floats, ridge: float, out: Floats
) -> bool:
    """The next column of the factor of matrix + ridge * diag(scale). False if that is singular."""
    for a in range(b, len(matrix) if full else b + 1):
        rest = at(matrix, a, b)
        for j in range(b if full else 0):
            rest -= at(out, a, j) * at(out, b, j)
        if a > b:
            out[a, b] = rest / at(out, b, b)
        elif ridge > 0:
            out[a, a] = math.sqrt(max(rest, 0.0) + ridge * max(scale[a], matrix[a, a]))
        elif not rest > SINGULAR * max(scale[a], matrix[a, a]) or (
            full and rest < SUSPECT * matrix[a, a] and rest <= _rounding_of_rest(matrix, out, a)
        ):
            return False
        else:
            out[a, a] = math.sqrt(rest)
    return True


@inner_kernel
def log_determinant(root: Floats) -> float:
    total, product = 0.0, 1.0
    for a in range(len(root)):
        product *= root[a, a]
        if not 1e-100 < product < 1e100:
            total, product = total + math.log(product), 1.0
    return total + math.log(product)


@inner_kernel
def pool(
    model: int, n: int, scatter: Floats, variances: Floats, pooled: Floats, scale: Floats
) -> None:
    """The pooled covariance (only its diagonal, except under EEE), and the scale of a collapse."""
    for a in range(len(scale)):
        for b in range(0 if model == EEE else a, a + 1):
            total = 0.0
            for c in range(len(scatter)):
                total += at(scatter, c, a, b)
            pooled[a, b] = total / n
        # The floor tells a variance of zero from its rounding error.
        scale[a] = max(pooled[a, a], 1e-14 * variances[a], 1e-290)
    if model <= VII:
        total = 0.0
        for a in range(len(scale)):
            total += scale[a]
        scale[:] = total / len(scale)


@kernel
def covariance_roots(
    model: int, n: int, sizes: Floats, scatter: Floats, variances: Floats
) -> tuple[Floats, bool]:
    """The Cholesky factors that the E-step works with, and whether a component has collapsed."""
    k, p, _ = scatter.shape
    pooled, covariance, scale = np.zeros((p, p)), np.zeros((p, p)), np.empty(p)
    roots, collapsed = np.zeros((k, p, p)), False
    pool(model, n, scatter, variances, pooled, scale)
    for c in range(k):
        fill_covariance(model, c, sizes, scatter, pooled, covariance)
        ridge, a = 0.0, 0
        while a < p:
            if cholesky_column(covariance, a, model >= EEE, scale, ridge, roots[c]):
                a += 1
            else:
                collapsed, ridge, a = True, RIDGE, 0
    return roots, collapsed


@kernel
def total_variances(columns: Floats) -> Floats:
    p, n = columns.shape
    variances = np.empty(p)
    for a in range(p):
        total = 0.0
        for i in range(n):
            total += columns[a, i] ** 2
        variances[a] = total / n
    return variances


@kernel
def has_settled(gain: float, last_gain: float, allowed: float, extrapolate: bool) -> bool:
    """Whether this step's gain is small, or with `extrapolate` the sum of it and all to come.

    EM's gains shrink geometrically (Aitken). On a plateau they are small but hardly shrink.
    """
    if not extrapolate or gain <= 1e-6 * allowed:
        return abs(gain) <= allowed or extrapolate
    return last_gain < np.inf and gain <= allowed * (1 - gain / last_gain)
