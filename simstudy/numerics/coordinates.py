"""Principal components of features, and classical scaling of dissimilarities."""

from itertools import pairwise

import numpy as np

from simstudy.core.arrays import LAST_DIGITS, Floats, Ints
from simstudy.core.values.data import Data

# Rounding of 1e-16 turns the vectors of two singular values by 1e-16 over their relative gap.
TIED_SINGULAR_VALUES = 1e-9
TIED_LOADINGS = 1e-6


def _find_pivots(loadings: Floats) -> Ints:
    """Return the index of the first entry of each row that has the largest absolute value."""
    sizes = np.abs(loadings)
    return (sizes >= (1 - TIED_LOADINGS) * sizes.max(axis=-1, keepdims=True)).argmax(axis=-1)


def _find_canonical_basis(vectors: Floats) -> Floats:
    """Return orthonormal rows that depend only on the span of the orthonormal rows of `vectors`.

    This is Gram-Schmidt on the projections of the coordinate axes, the longest first.
    """
    residuals, rotation = vectors.copy(), np.empty((len(vectors), len(vectors)))
    for direction in rotation:
        norms = np.linalg.norm(residuals, axis=0)
        pivot = _find_pivots(norms)
        direction[:] = residuals[:, pivot] / norms[pivot]
        residuals -= np.outer(direction, direction @ residuals)
    return rotation @ vectors


def canonicalize_axes(singular_values: Floats, axes: Floats) -> Floats:
    """Return the singular vectors in the rows of `axes` in a form that does not depend on LAPACK.

    `singular_values` are in descending order. The largest loading of an axis is positive, and the
    axes of equal singular values get a canonical basis. Those of the null space stay arbitrary.
    """
    axes = axes * np.sign(axes[np.arange(len(axes)), _find_pivots(axes)])[:, None]
    noise = LAST_DIGITS * singular_values[:1]
    values = singular_values[singular_values > noise]
    is_distinct = values[:-1] - values[1:] > TIED_SINGULAR_VALUES * values[1:] + noise
    if not is_distinct.all():
        for start, stop in pairwise([0, *np.flatnonzero(is_distinct) + 1, len(values)]):
            if stop - start > 1:
                axes[start:stop] = _find_canonical_basis(axes[start:stop])
    return axes


def principal_axes(centered: Floats) -> tuple[Floats, Floats]:
    """The singular values of centered rows, and their directions, a row each."""
    _, lengths, axes = np.linalg.svd(centered, full_matrices=False)
    return lengths, canonicalize_axes(lengths, axes)


def principal_spectrum(data: Data) -> tuple[Floats, Floats, float]:
    """The positive eigenvalues of the objects' inner products, their vectors, and the trace.

    The eigenvalues are in descending order, and the vectors are columns.
    """
    if data.has_features:
        vectors, roots, _ = np.linalg.svd(data.columns.T, full_matrices=False)
        values, total = roots**2, data.total_ss
    else:
        products = -np.square(data.distances) / 2
        products -= products.mean(axis=0)
        products -= products.mean(axis=1, keepdims=True)
        values, vectors = np.linalg.eigh(products)
        values, vectors, total = values[::-1], vectors[:, ::-1], products.trace()
    kept = values > 1e-12 * values.max()
    return values[kept], canonicalize_axes(np.sqrt(values[kept]), vectors[:, kept].T).T, total


def principal_coordinates(data: Data) -> Floats:
    """Uncorrelated coordinates, with the data's mean squared dissimilarity, a row per object."""
    values, vectors, total = principal_spectrum(data)
    return vectors * np.sqrt(values * total / values.sum())
