"""The four-parameter law of Li et al. (2008)."""

import numpy as np

from dustlaw.arrays import Array, Number
from dustlaw.laws.base import AttenuationLaw, bounded
from dustlaw.laws.extension import OPAQUE, Conventions


def _resonance(rising: Array, offset: Number) -> Array:
    return 1 / (rising + 1 / rising + offset)


class Li08(AttenuationLaw):
    r"""Li et al. (2008, ApJ 685, 1046), with λ in µm.

    .. math::

        A_\lambda/A_V = \frac{c_1}{(\lambda/0.08)^{c_2} + (0.08/\lambda)^{c_2} + c_3}
            + \frac{233 [1 - c_1/(6.88^{c_2} + 0.145^{c_2} + c_3) - c_4/4.60]}
                   {(\lambda/0.046)^2 + (0.046/\lambda)^2 + 90}
            + \frac{c_4}{(\lambda/0.2175)^2 + (0.2175/\lambda)^2 - 1.95}

    Parameters
    ----------
    c1, c2, c3
        Amplitude, steepness and width of the far-UV rise.
    c4
        Bump strength. The defaults are Li et al.'s Milky Way curve.
    """

    c1 = bounded(14.4, -1e3, 1e3, "c1, the far-UV amplitude")
    c2 = bounded(6.52, 0, 100, "c2, the far-UV steepness")
    c3 = bounded(2.04, -1e3, 1e3, "c3, the far-UV width")
    c4 = bounded(0.0519, 0, 0.8, "c4, the bump strength")

    x_range = [1 / 2.2, 1 / 0.0912]
    flat_prior = {"c1": (0.0, 50.0), "c2": (2.0, 8.0), "c3": (-1.0, 70.0), "c4": (0.0, 0.15)}
    linear_parameters = ("c1", "c4")

    @staticmethod
    def formula(wave_aa: Array, c1: Number, c2: Number, c3: Number, c4: Number) -> Array:
        micron = wave_aa / 1e4
        optical = 233 * (1 - c1 / (6.88**c2 + 0.145**c2 + c3) - c4 / 4.60)
        return (
            c1 * _resonance(np.exp(c2 * np.log(micron / 0.08)), c3)
            + optical * _resonance((micron / 0.046) ** 2, 90)
            + c4 * _resonance((micron / 0.2175) ** 2, -1.95)
        )

    @classmethod
    def search_grid(cls) -> dict[str, Array]:
        """Return starts either side of c3 = -2, below which poles cut the plane into basins."""
        c2 = np.r_[
            np.geomspace(0.03, 1, 8)[:-1], np.geomspace(1, 12, 30)[:-1], np.geomspace(12, 100, 9)
        ]
        excess = np.geomspace(1e-3, 998, 45)
        # Near c2 = 2 and c3 = 30 the first two terms almost cancel, in a narrow basin of large c1.
        c2 = np.union1d(c2, np.linspace(1.9, 2.14, 9))
        excess = np.union1d(np.r_[-excess, excess], np.linspace(26, 42, 7))
        c2, excess = np.meshgrid(c2, excess, indexing="ij")
        return {"c2": c2, "c3": excess * np.minimum(c2, 1) ** 2 - 2}

    @classmethod
    def extended_formula(
        cls, wave_aa: Array, *parameters: Number, conventions: Conventions
    ) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            curve = super().extended_formula(
                wave_aa, *map(np.asarray, parameters), conventions=conventions
            )
        return np.fmin(curve, OPAQUE)
