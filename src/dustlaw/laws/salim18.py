"""The modified Calzetti law of Salim et al. (2018)."""

import numpy as np

from dustlaw.arrays import Array, Number
from dustlaw.laws.base import bounded
from dustlaw.laws.calzetti00 import R_V, CalzettiFamily, calzetti_k, drude, inverse_r_v, tilt
from dustlaw.laws.extension import LYMAN_LIMIT_AA, V_BAND_AA
from dustlaw.laws.noll09 import Noll09


def _unnormalised(wave_aa: Array, delta: Number, bump: Number, fsps_rounding: bool) -> Array:
    k, far_uv = np.asarray(calzetti_k(wave_aa, fsps_rounding)), wave_aa < 1500.0
    x = 1e4 / wave_aa[far_uv]
    k[far_uv] = 5.472 + x * (0.671 + x * (-9.218e-3 + x * 2.620e-3))  # Leitherer et al. (2002)
    return k * tilt(wave_aa, delta) + R_V * bump * inverse_r_v(delta) * drude(wave_aa)


class Salim18(CalzettiFamily):
    """Salim, Boquien & Lee (2018, ApJ 859, 11): tilt the Calzetti curve, then add the bump.

    Leitherer et al. (2002) replaces Calzetti below 1500 Å, R_V follows the tilt, and the curve is
    1 at 5500 Å. `extended` is constant below 912 Å.

    Parameters
    ----------
    delta
        Tilt; negative is steeper than Calzetti.
    bump
        Bump strength B.
    """

    delta = bounded(0.0, -100, 100, "delta, the tilt")
    bump = bounded(0.0, 0, 100, "bump, the bump strength")

    x_range = [1 / 2.2, 1 / 0.097]
    flat_prior = Noll09.flat_prior

    @staticmethod
    def formula(wave_aa: Array, delta: Number, bump: Number, fsps_rounding: bool = False) -> Array:
        at_v = _unnormalised(np.asarray(V_BAND_AA), delta, bump, fsps_rounding)
        held_aa = np.asarray(np.maximum(wave_aa, LYMAN_LIMIT_AA))
        return _unnormalised(held_aa, delta, bump, fsps_rounding) / at_v
