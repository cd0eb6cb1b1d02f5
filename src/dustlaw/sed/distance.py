"""Distance and cosmic age over a range of redshift."""

from typing import Any

import numpy as np

from dustlaw.arrays import Array


class Cosmos:
    """Interpolates an astropy cosmology, which is too slow to call for every sample."""

    def __init__(self, cosmology: Any, redshifts: tuple[float, float]) -> None:
        low, high = np.maximum(redshifts, 1e-7)
        redshift = np.geomspace(low, high, 1 if low == high else 1000)
        self._ln_z = np.log(redshift)
        self._ln_distance = np.log(cosmology.luminosity_distance(redshift).to_value("Mpc"))
        self._ln_age = np.log(cosmology.age(redshift).to_value("yr"))

    def _at(self, redshift: Array, table: Array) -> Array:
        if len(table) == 1:
            return np.full(len(redshift), np.exp(table[0]))
        return np.exp(np.interp(np.log(np.maximum(redshift, 1e-7)), self._ln_z, table))

    def distance_mpc(self, redshift: Array) -> Array:
        """Return the luminosity distance."""
        return self._at(redshift, self._ln_distance)

    def age_yr(self, redshift: Array) -> Array:
        """Return the age of the universe."""
        return self._at(redshift, self._ln_age)
