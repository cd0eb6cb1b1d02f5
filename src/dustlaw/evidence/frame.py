"""Coordinates in which a cloud of points is close to a unit Gaussian.

SED posteriors are thin, curved ridges. Whitening removes the thinness; subtracting a fitted
polynomial of the loose directions from the tight ones removes most of the curvature, and lets a
walk cover the ridge four to five times sooner. The Jacobian is constant, so a poor fit costs
speed and nothing else. Arrays here have shape (dimensions, points).
"""

import numpy as np

from dustlaw.arrays import Array

TIGHT_VARIANCE = 0.1  # relative to the prior's
POINTS_PER_TERM = 5
RIDGE = 3.0
SHRINK = 1.5  # an overfitted frame favours the points that chains start from, and biases ln Z


def _cholesky(points: Array) -> Array:
    covariance = np.atleast_2d(np.cov(points))
    return np.linalg.cholesky(covariance + np.diag(1e-9 * np.diag(covariance) + 1e-24))


class Frame:
    """A frame fitted to ``points``, which are in coordinates where the prior is a unit Gaussian."""

    def __init__(self, points: Array) -> None:
        self._mean = points.mean(axis=1, keepdims=True)
        axes, spread, _ = np.linalg.svd(_cholesky(points))  # loosest first
        self._stretch, self._whiten = axes * spread, (axes / spread).T
        affordable = int(np.sqrt(2 * points.shape[1] / POINTS_PER_TERM)) - 2
        loose = max(int(np.sum(spread**2 > TIGHT_VARIANCE)), len(points) // 2)
        self._loose = max(min(loose, affordable, len(points) - 1), 0)
        self._pairs = np.triu_indices(self._loose)

        white = self._whiten @ (points - self._mean)
        terms, tight = self._terms(white), white[self._loose :]
        normal = terms @ terms.T + RIDGE * np.eye(len(terms))
        self._bend = np.linalg.solve(normal, terms @ tight.T).T
        # Shrink each bend by the share that noise would give (James & Stein 1961).
        explained = np.sum((self._bend @ terms) ** 2, axis=1) / len(terms)
        noise = np.sum((tight - self._bend @ terms) ** 2, axis=1) / (tight.shape[1] - len(terms))
        self._bend *= np.maximum(1 - SHRINK * noise / (explained + 1e-300), 0)[:, None]
        self._width = _cholesky(tight - self._bend @ terms)

    def _terms(self, white: Array) -> Array:
        loose = white[: self._loose]
        along = self._stretch[:, : self._loose] @ loose
        products = loose[self._pairs[0]] * loose[self._pairs[1]]
        return np.vstack([np.ones(white.shape[1]), loose, products, along * along * along / 3])

    def into(self, points: Array) -> Array:
        """Return the points in this frame."""
        white = self._whiten @ (points - self._mean)
        straight = white[self._loose :] - self._bend @ self._terms(white)
        return np.vstack([white[: self._loose], np.linalg.solve(self._width, straight)])

    def out_of(self, framed: Array) -> Array:
        """Undo `into`."""
        tight = self._width @ framed[self._loose :] + self._bend @ self._terms(framed)
        return self._mean + self._stretch @ np.vstack([framed[: self._loose], tight])
