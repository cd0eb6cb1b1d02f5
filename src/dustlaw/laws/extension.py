"""How a law continues beyond the wavelengths for which it was published."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dustlaw.arrays import Array
from dustlaw.errors import InputError

LYMAN_LIMIT_AA = 912.0
V_BAND_AA = 5500.0
TAU_PER_MAG = 0.4 * math.log(10)
OPAQUE = 1e3  # A/A_V given to a formula's poles
NIR_INDEX = -1.61  # Cardelli, Clayton & Mathis (1989), Eq. 2


@dataclass(frozen=True)
class Conventions:
    """Choices that a law's paper leaves open.

    Parameters
    ----------
    nir_index
        Slope of the power law that continues a curve redward of its range.
    fsps_rounding
        Use FSPS's rounding of the Calzetti coefficients, 0.0011 lower in A/A_V. Prospector fits
        use it, so that they agree with FSPS's own dust at any optical depth.
    """

    nir_index: float = NIR_INDEX
    fsps_rounding: bool = False

    def __post_init__(self) -> None:
        if not -np.inf < self.nir_index < 0:
            raise InputError(f"nir_index must be negative, not {self.nir_index}.")


def extend(
    curve: Callable[[Array], Array], wave_aa: Array, range_aa: tuple[float, float], nir_index: float
) -> Array:
    """Follow ``curve`` in its range, floored at 0; constant blueward, a power law redward."""
    blue, red = range_aa
    inside = np.maximum(curve(np.minimum(np.maximum(wave_aa, blue), red)), 0.0)
    if np.any(wave_aa > red):
        inside *= np.exp(nir_index * np.log(np.maximum(wave_aa / red, 1.0)))
    return inside
