"""Any dust_extinction model, as a law with no free parameters."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import astropy.units as u
import numpy as np

from dustlaw.arrays import Array
from dustlaw.errors import InputError
from dustlaw.laws.extension import V_BAND_AA, Conventions, extend


@dataclass(frozen=True, eq=False)
class TabulatedLaw:
    """A fixed curve. Tabulating makes it fast, and picklable, which several models are not."""

    name: str
    wave_aa: Array = field(repr=False)
    curve: Array = field(repr=False)

    param_names: ClassVar[tuple[str, ...]] = ()
    flat_prior: ClassVar[dict[str, tuple[float, float]]] = {}
    linear_parameters: ClassVar[tuple[str, ...]] = ()
    v_band_aa: ClassVar[float] = V_BAND_AA

    @classmethod
    def from_model(cls, model: Any) -> "TabulatedLaw":
        """Tabulate a dust_extinction model that gives A/A_V."""
        name = (model.name or type(model).__name__).lower()
        red, blue = 1e4 / np.asarray(model.x_range)
        if not blue < V_BAND_AA < red:
            raise InputError(
                f"{name} covers only {blue:.0f}-{red:.0f} Å, so it has no V band to normalise to."
            )
        wave_aa = np.geomspace(blue * (1 + 1e-9), red * (1 - 1e-9), 4000)
        return cls(name, wave_aa, np.asarray(model(wave_aa * u.AA), dtype=float))

    def limits(self) -> dict[str, tuple[float, float]]:
        """Return the values that each parameter may take: there are none."""
        return {}

    def formula(self, wave_aa: Array) -> Array:
        """Return A/A_V within the table's range."""
        return np.interp(wave_aa, self.wave_aa, self.curve)

    def extended_formula(self, wave_aa: Array, *, conventions: Conventions) -> Array:
        """Return A/A_V at any wavelength."""
        range_aa = self.wave_aa[0], self.wave_aa[-1]
        return extend(self.formula, wave_aa, range_aa, conventions.nir_index)
