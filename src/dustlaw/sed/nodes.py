"""The few wavelengths at which dust is evaluated, and interpolation from them."""

import numpy as np

from dustlaw.arrays import Array, Number
from dustlaw.starlight.grid import Corners

ORDER = 3
_GAUSS = (np.polynomial.legendre.leggauss(ORDER)[0] + 1) / 2
_LAGRANGE = np.linalg.inv(np.vander(_GAUSS))

# (start in Å, segment length in ln λ). Segments end wherever a built-in law has a kink or a step.
SPACING = [
    (10.0, 1.0),
    (400.0, 0.14),
    (912.0, 0.07),
    (1500.0, 0.06),
    (3000.0, 0.15),
    (6300.0, 0.16),
    (1e4, 0.27),
    (2.2e4, 0.36),
    (31150.0, 0.6),
    (3e5, 2.0),
    (1e8, 0.0),
]


class Segments:
    """Piecewise quadratic interpolation through the Gauss points of each segment.

    Errors largely cancel when integrated over a segment, and steps at its ends do no harm.
    """

    def __init__(self, edges: Array) -> None:
        self.edges = edges
        self.nodes = (edges[:-1, None] + np.diff(edges)[:, None] * _GAUSS).ravel()

    def corners(self, value: Number) -> Corners:
        """Return the nodes and weights that give a function at ``value``, held at the ends."""
        value = np.clip(np.atleast_1d(value), self.edges[0], self.edges[-1])
        segment = np.searchsorted(self.edges[1:-1], value)
        position = (value - self.edges[segment]) / np.diff(self.edges)[segment]
        return ORDER * segment[:, None] + np.arange(ORDER), np.vander(position, ORDER) @ _LAGRANGE

    def matrix(self, value: Array) -> Array:
        """Return `corners` as a dense (values, nodes) matrix."""
        matrix = np.zeros((len(value), len(self.nodes)))
        np.put_along_axis(matrix, *self.corners(value), axis=1)
        return matrix


def dust_segments() -> Segments:
    """Return segments in ln(λ/Å) on which the transmission of any law is close to quadratic."""
    edges = [
        np.linspace(np.log(start), np.log(stop), int(np.ceil(np.log(stop / start) / step)) + 1)[:-1]
        for (start, step), (stop, _) in zip(SPACING, SPACING[1:], strict=False)
    ]
    return Segments(np.append(np.concatenate(edges), np.log(SPACING[-1][0])))
