"""The modified Calzetti law of Noll et al. (2009)."""

from dustlaw.arrays import Array, Number
from dustlaw.laws.base import bounded
from dustlaw.laws.calzetti00 import R_V, CalzettiFamily, calzetti_k, drude, tilt


class Noll09(CalzettiFamily):
    r"""Noll et al. (2009, A&A 507, 1793): add a bump to the Calzetti curve, then tilt both.

    .. math:: A_\lambda/A_V = (k_{\rm Cal} + E_b D_\lambda) (\lambda / 5500\,Å)^\delta / 4.05

    Parameters
    ----------
    delta
        Tilt; negative is steeper than Calzetti.
    bump
        Bump strength E_b; about 3.5 for the Milky Way.
    """

    delta = bounded(0.0, -100, 100, "delta, the tilt")
    bump = bounded(0.0, 0, 100, "bump, the bump strength")

    flat_prior = {"delta": (-1.2, 0.4), "bump": (0.0, 6.0)}
    linear_parameters = ("bump",)

    @staticmethod
    def formula(wave_aa: Array, delta: Number, bump: Number, fsps_rounding: bool = False) -> Array:
        k = bump * (drude(wave_aa) / R_V) + calzetti_k(wave_aa, fsps_rounding) / R_V
        return tilt(wave_aa, delta) * k
