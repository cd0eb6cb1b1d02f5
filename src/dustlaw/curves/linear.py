"""Linear algebra on thousands of tiny systems, where LAPACK's cost per call would dominate."""

from collections.abc import Sequence
from itertools import combinations_with_replacement, product

import numpy as np

from dustlaw.arrays import Array


def solve(matrix: Array, right: Array, free: Array | None = None) -> Array:
    """Solve (n, k, k) positive systems for (n, k, m) sides. Unknowns that are not free stay 0."""
    size = matrix.shape[1]
    rows = np.concatenate([matrix, right], axis=2).transpose(1, 2, 0).copy()
    least = 1e-13 * np.einsum("nii->in", matrix) + 1e-300  # so that singular ones stay finite
    if free is not None:
        least = np.where(np.atleast_2d(free).T, least, np.inf)
    for i in range(size):
        rows[i, i + 1 :] /= np.maximum(rows[i, i], least[i])
        for other in (*range(i), *range(i + 1, size)):
            rows[other, i + 1 :] -= rows[other, i] * rows[i, i + 1 :]
    return rows[:, size:].transpose(2, 0, 1)


def gram(columns: Sequence[Array] | Array) -> Array:
    """Return the (n, k, k) dot products of k arrays of shape (n, points)."""
    products = np.empty((len(columns), len(columns), len(columns[0])))
    for i, j in combinations_with_replacement(range(len(columns)), 2):
        products[i, j] = products[j, i] = np.vecdot(columns[i], columns[j])
    return products.transpose(2, 0, 1)


def bounded_solve(normal: Array, right: Array, low: Array, high: Array) -> Array:
    """Minimise within bounds, trying each set of active ones if the free answer breaks any."""
    best = solve(normal, right[..., None])[..., 0]
    outside = np.flatnonzero(np.any((best < low) | (best > high), axis=1))
    if not len(outside):
        return best
    normal, right, least = normal[outside], right[outside], np.full(len(outside), np.inf)
    options = [[np.nan, *filter(np.isfinite, ends)] for ends in zip(low, high, strict=True)]
    for held in map(np.array, list(product(*options))[1:]):
        value = np.nan_to_num(held)
        trial = value + solve(normal, (right - normal @ value)[..., None], np.isnan(held))[..., 0]
        cost = np.einsum("ni,ni->n", trial, np.einsum("nij,nj->ni", normal, trial) - 2 * right)
        better = (cost < least) & np.all((trial >= low) & (trial <= high), axis=1)
        best[outside[better]], least[better] = trial[better], cost[better]
    return best
