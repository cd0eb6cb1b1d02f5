"""The few wavelengths at which dust is evaluated, and interpolation from them."""

import math
from itertools import pairwise

import numpy as np

from dustlaw.arrays import Array, Number
from dustlaw.compiled import kernel
from dustlaw.starlight.grid import Corners

ORDER = 3
_GAUSS = (np.polynomial.legendre.leggauss(ORDER)[0] + 1) / 2
_LAGRANGE = np.linalg.inv(np.vander(_GAUSS))

# (start in Å, segment length in ln λ). Segments end wherever a built-in law has a kink or a step.
SPACING = [
    (10.0, 1.0),
    (400.0, 0.14),
    (912.0, 0.07),
    (1000.0, 0.07),
    (1500.0, 0.06),
    (3000.0, 0.15),
    (6300.0, 0.16),
    (1e4, 0.27),
    (2.2e4, 0.36),
    (31150.0, 0.6),
    (3e5, 2.0),
    (1e8, 0.0),
]
REFINEMENT, REFINED_AA = 6, (400.0, 1e4)
STEEP, KINKED, DARK = 1.0, 0.04, 15.0  # optical depths, chosen to keep fluxes within 0.3%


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


def dust_segments(fine: bool = False) -> Segments:
    """Return segments in ln(λ/Å) on which the transmission of a law is close to quadratic."""
    edges = []
    for (start, step), (stop, _) in pairwise(SPACING):
        count = math.ceil(math.log(stop / start) / step)
        count *= REFINEMENT if fine and REFINED_AA[0] <= start < REFINED_AA[1] else 1
        edges.append(np.linspace(math.log(start), math.log(stop), count + 1)[:-1])
    return Segments(np.append(np.concatenate(edges), math.log(SPACING[-1][0])))


@kernel
def too_rough(curve: Array, depth: Array, in_view: Array, bluest: Array) -> Array:
    """Return which samples need the fine segments.

    They are those whose optical depth, in a segment that a band sees, is very steep, or has the
    kink that comes of meeting the floor at zero. ``bluest`` is each one's first segment in view.
    """
    rough = np.zeros(len(depth), dtype=np.bool_)
    for i in range(len(depth)):
        k = curve[i % len(curve)]
        for segment in in_view:
            if segment < bluest[i]:
                continue
            first = ORDER * segment
            blue, red = k[max(first - 1, 0)], k[first + ORDER]
            inside = k[first], k[first + 1], k[first + 2]
            low, high = min(blue, red, min(inside)), max(blue, red, max(inside))
            change = depth[i] * (high - low)
            if change > (STEEP if low > 0 else KINKED) and depth[i] * low < DARK:
                rough[i] = True
                break
    return rough
