"""A power law in wavelength."""

from dustlaw.arrays import Array, Number
from dustlaw.laws.base import AttenuationLaw, bounded
from dustlaw.laws.calzetti00 import tilt
from dustlaw.laws.extension import Conventions


class PowerLaw(AttenuationLaw):
    """A(λ)/A_V = (λ / 5500 Å)^δ, as in Charlot & Fall (2000). FSPS's dust_type 0.

    Parameters
    ----------
    delta
        The index; -0.7 is Charlot & Fall's.
    """

    delta = bounded(-0.7, -10, 10, "delta, the index")

    x_range = [0.1, 1 / 0.0912]
    flat_prior = {"delta": (-2.0, -0.2)}

    @staticmethod
    def formula(wave_aa: Array, delta: Number) -> Array:
        return tilt(wave_aa, delta)

    @classmethod
    def extended_formula(
        cls, wave_aa: Array, *parameters: Number, conventions: Conventions
    ) -> Array:
        return cls.formula(wave_aa, *parameters)
