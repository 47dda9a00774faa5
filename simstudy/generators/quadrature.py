"""Fixed quasi-random points, for probabilities and quantiles that have no closed form.

The points never depend on a study's seed, so a calibration is a function of its inputs alone.
"""

from functools import lru_cache

import numpy as np
from scipy.special import gammaincinv, ndtri

from simstudy.core.arrays import Floats, Ints

POINT_COUNT = 2**15
MAX_DIMENSIONS = 500
"""The points then take 131 MB."""
MIDPOINTS = (np.arange(POINT_COUNT) + 0.5) / POINT_COUNT


def _make_ranks(dimension_count: int) -> Ints:
    """Return scrambled Sobol points as indices of `MIDPOINTS`, indexed [dimension, point]."""
    from scipy.stats import qmc

    points = qmc.Sobol(dimension_count, rng=np.random.default_rng(0)).random(POINT_COUNT)
    return np.ascontiguousarray(points.T * POINT_COUNT, np.int64)


@lru_cache(maxsize=2)
def make_gamma_points(shape: float, dimension_count: int) -> Floats:
    """Return independent gamma coordinates with scale 1, indexed [dimension, point]."""
    return _compute_gamma_quantiles(shape)[_make_ranks(dimension_count)]


@lru_cache(maxsize=16)
def _compute_gamma_quantiles(shape: float) -> Floats:
    return np.maximum(gammaincinv(shape, MIDPOINTS), np.finfo(float).tiny)


@lru_cache(maxsize=2)
def make_t_points(degrees_of_freedom: float, dimension_count: int) -> tuple[Floats, Floats]:
    """Return normal coordinates, indexed [dimension, point], and a chi-squared value per point."""
    ranks = _make_ranks(dimension_count + 1)
    chi_squares = 2 * _compute_gamma_quantiles(degrees_of_freedom / 2)[ranks[0]]
    return ndtri(MIDPOINTS)[ranks[1:]], chi_squares
