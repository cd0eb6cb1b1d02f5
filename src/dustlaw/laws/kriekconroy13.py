"""The law of Kriek & Conroy (2013)."""

from dustlaw.arrays import Array, Number
from dustlaw.laws.base import bounded
from dustlaw.laws.calzetti00 import CalzettiFamily
from dustlaw.laws.noll09 import Noll09


class KriekConroy13(CalzettiFamily):
    """Kriek & Conroy (2013, ApJ 775, L16): `Noll09` with E_b = 0.85 - 1.9 δ. FSPS's dust_type 4.

    Parameters
    ----------
    delta
        Tilt; negative is steeper than Calzetti, with a stronger bump.
    """

    delta = bounded(0.0, -100, 100, "delta, the tilt")

    flat_prior = {"delta": Noll09.flat_prior["delta"]}

    @staticmethod
    def formula(wave_aa: Array, delta: Number, fsps_rounding: bool = False) -> Array:
        return Noll09.formula(wave_aa, delta, 0.85 - 1.9 * delta, fsps_rounding)
