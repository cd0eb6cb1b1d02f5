"""Galactic extinction."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dustlaw.arrays import Array
from dustlaw.errors import InputError
from dustlaw.laws import Conventions, find_law
from dustlaw.sed import TAU_PER_MAG, Bands

R_V = 3.1
MAX_EBV = 5.0
DEFAULT_CURVE = "G23"


class Foreground:
    """The Milky Way's transmission in each band, for a source that is flat in f_ν."""

    def __init__(self, filters: Sequence[Any], curve: str = DEFAULT_CURVE) -> None:
        bands = Bands(filters)
        step = (bands.cumulative.shape[1] - 1) // 256
        ln_edges = np.linspace(bands.span[:, 0], bands.span[:, 1], 257, axis=1)
        wave_aa = np.exp((ln_edges[:, 1:] + ln_edges[:, :-1]) / 2)
        self._weights = np.diff(bands.cumulative[:, ::step])
        law = find_law(curve)
        if law.param_names:
            raise InputError(f"{curve} is not an extinction curve of dust_extinction, such as F99.")
        self._depth = TAU_PER_MAG * R_V * law.extended_formula(wave_aa, conventions=Conventions())

    def transmission(self, ebv: float) -> Array:
        """Return the fraction of each band's light that reaches us."""
        if not 0 <= ebv <= MAX_EBV:
            raise InputError(
                f"The Galactic E(B-V) is {ebv:g}; it must be between 0 and {MAX_EBV:g}."
            )
        return np.sum(self._weights * np.exp(-ebv * self._depth), axis=1)
