"""The starburst law of Calzetti et al. (2000), and what the laws built on it share."""

import numpy as np

from dustlaw.arrays import Array, Number
from dustlaw.laws.base import B_BAND_AA, AttenuationLaw
from dustlaw.laws.extension import V_BAND_AA, Conventions

R_V = 4.05
JOIN_AA = 6300.0


def calzetti_k(wave_aa: Array, fsps_rounding: bool = False) -> Array:
    """Return k = A(λ)/E(B-V), floored at 0, which it reaches at 3.1 µm."""
    x = 1e4 / wave_aa
    shape = np.where(
        wave_aa <= JOIN_AA, -2.156 + x * (1.509 + x * (-0.198 + x * 0.011)), -1.857 + 1.040 * x
    )
    scale, offset = (1.17 / 0.44, 1.78 / 0.44) if fsps_rounding else (2.659, R_V)
    return np.maximum(scale * shape + offset, 0.0)


def drude(wave_aa: Array) -> Array:
    """Return the 2175 Å bump, 350 Å wide, with a peak of 1."""
    width = (wave_aa * 350.0) ** 2
    return width / ((wave_aa**2 - 2175.0**2) ** 2 + width)


def tilt(wave_aa: Number, delta: Number) -> Array:
    """Return (λ / 5500 Å)^δ."""
    return np.exp(delta * np.log(wave_aa / V_BAND_AA))  # several times faster than a power


def inverse_r_v(delta: Number) -> Array:
    """Return 1/R_V of a Calzetti curve tilted by ``delta`` (Salim et al. 2018, Eq. 4)."""
    return ((R_V + 1) * tilt(B_BAND_AA, delta) - R_V) / R_V


class CalzettiFamily(AttenuationLaw):
    """A law that extends as in FSPS: its formula at every wavelength, floored at 0."""

    x_range = [1 / 2.2, 1 / 0.12]

    @classmethod
    def extended_formula(
        cls, wave_aa: Array, *parameters: Number, conventions: Conventions
    ) -> Array:
        curve = cls.formula(wave_aa, *parameters, conventions.fsps_rounding)
        return np.maximum(curve, 0.0) if np.size(curve) and not np.min(curve) >= 0 else curve

    @property
    def Rv(self) -> Number:
        """A_V / E(B-V): 4.05, changed by any tilt as in Salim et al. (2018), Eq. 4."""
        return 1 / inverse_r_v(self.delta.value) if "delta" in self.param_names else R_V


class Calzetti00(CalzettiFamily):
    """Calzetti et al. (2000, ApJ 533, 682), Eq. 4 with R_V = 4.05, for 0.12-2.2 µm."""

    @staticmethod
    def formula(wave_aa: Array, fsps_rounding: bool = False) -> Array:
        return calzetti_k(wave_aa, fsps_rounding) / R_V
