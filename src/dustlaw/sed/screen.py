"""Birth clouds, the diffuse screen and energy balance, in FSPS's geometry."""

from dataclasses import dataclass

import numpy as np

from dustlaw.arrays import Array, Number
from dustlaw.laws import PowerLaw


def _column(value: Number) -> Array:
    return np.asarray(value)[..., None]


@dataclass(frozen=True)
class Screen:
    """Dust amounts, named as in FSPS. Each is a number, or has a value per sample.

    Parameters
    ----------
    dust2
        V-band optical depth of the diffuse screen, which follows the law and covers all light.
    dust1, dust1_index
        V-band optical depth and power-law index of the clouds around young stars.
    dust3
        Further optical depth, following the law, in front of old stars only.
    frac_obrun, frac_nodust
        Fractions of the light that escape the birth clouds and the diffuse screen.
    """

    dust2: Number
    dust1: Number = 0.0
    dust1_index: Number = -1.0
    dust3: Number = 0.0
    frac_obrun: Number = 0.0
    frac_nodust: Number = 0.0

    def diffuse(self, curve: Array) -> Array:
        """Return the transmission of the diffuse dust alone, which dims dust and AGN emission."""
        return np.exp(_column(-self.dust2) * curve)

    def birth_cloud(self, wave_aa: Array) -> Array:
        """Return the transmission of the birth clouds."""
        depth = _column(-self.dust1) * PowerLaw.formula(wave_aa, _column(self.dust1_index))
        return _with_holes(np.exp(depth), self.frac_obrun)

    def covering(self, diffuse: Array) -> Array:
        """Return the diffuse screen's transmission of starlight, holes included."""
        return _with_holes(diffuse, self.frac_nodust)

    def transmissions(self, wave_aa: Array, curve: Array) -> tuple[Array, Array, Array]:
        """Return the transmission of young stars, of old stars, and of the diffuse dust alone."""
        diffuse = self.diffuse(curve)
        covering = self.covering(diffuse)
        young = covering * self.birth_cloud(wave_aa) if _any(self.dust1) else covering
        old = covering * np.exp(_column(-self.dust3) * curve) if _any(self.dust3) else covering
        return young, old, diffuse


def _any(value: Number) -> bool:
    return bool(np.count_nonzero(value))  # several times faster than np.any


def _with_holes(transmission: Array, fraction: Number) -> Array:
    if not _any(fraction):
        return transmission
    return _column(fraction) + (1 - _column(fraction)) * transmission


def reemitted(absorbed: Number, emitted: Number, escaping: Number, neglect: Number = 0.0) -> Array:
    """Return the factor by which to scale a dust template so that energy balances.

    The template radiates ``emitted``, of which ``escaping`` gets through the screen; the rest is
    absorbed and radiated again. FSPS stops that cycle once a pass absorbs less than ``neglect``.
    """
    absorbed = np.maximum(absorbed, 0.0)
    scale = absorbed / np.maximum(escaping, 1e-300)
    if not _any(neglect):
        return scale
    recycled = np.clip(1 - escaping / emitted, 1e-300, 1 - 1e-12)
    passes = np.ceil(np.log(neglect / np.maximum(absorbed, 1e-300)) / np.log(recycled))
    return scale * (1 - recycled ** np.maximum(passes, 1))
