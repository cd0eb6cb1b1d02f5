"""The four-parameter law of Sommovigo et al. (2026)."""

import math

import numpy as np

from dustlaw.arrays import Array, Number
from dustlaw.laws.base import AttenuationLaw, bounded
from dustlaw.laws.extension import LYMAN_LIMIT_AA

V_BAND_AA = 5542.0
C0, C1, C2, C3, C4 = 0.4002, 285.6, 0.2092, 9.223, 1.016


class Sommovigo26(AttenuationLaw):
    r"""Eq. 7 of Sommovigo et al. (2026, arXiv:2606.10027), for 0.1-1 µm.

    With :math:`x = \lambda / 5542` Å,

    .. math::

        A_\lambda/A_V = B_0 [e^{-c_1 (x - c_0)^2} - e^{-c_1 (1 - c_0)^2}]
            + [B_1 + B_2 (x - c_2)] (x - c_2) (e^{-c_3 x} - e^{-c_3})
            + e^{B_3 [\tanh c_4 - \tanh c_4 x]}

    Parameters
    ----------
    b0
        Strength of the 2175 Å bump.
    b1s, b2s
        Far-UV slope and curvature, B1/1000 and B2/1000.
    b3
        Slope from the UV to the optical.
    """

    b0 = bounded(0.69, 0, np.inf, "b0, the bump strength")
    b1s = bounded(-0.117, -np.inf, np.inf, "b1s, the far-UV slope")
    b2s = bounded(0.519, -np.inf, np.inf, "b2s, the far-UV curvature")
    b3 = bounded(2.50, 0, np.inf, "b3, the UV-to-optical slope")

    x_range = [1.0, 10.0]
    v_band_aa = V_BAND_AA
    flat_prior = {"b0": (0.0, 3.0), "b1s": (-0.3, 0.3), "b2s": (-3.5, 1.5), "b3": (0.03, 6.0)}
    linear_parameters = ("b0", "b1s", "b2s")

    @staticmethod
    def formula(wave_aa: Array, b0: Number, b1s: Number, b2s: Number, b3: Number) -> Array:
        x = wave_aa / V_BAND_AA
        bump = np.exp(-C1 * (x - C0) ** 2) - math.exp(-C1 * (1 - C0) ** 2)
        far_uv = 1e3 * (x - C2) * (np.exp(-C3 * x) - math.exp(-C3))
        slope = math.tanh(C4) - np.tanh(C4 * x)
        return np.exp(b3 * slope) + b0 * bump + b1s * far_uv + b2s * ((x - C2) * far_uv)

    @classmethod
    def formula_range_aa(cls) -> tuple[float, float]:
        return LYMAN_LIMIT_AA, 1e4
