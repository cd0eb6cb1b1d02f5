"""What every law shares: the dust_extinction interface around one array function."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import astropy.units as u
import numpy as np
from astropy.modeling import Fittable1DModel, InputParameterError, Parameter
from dust_extinction.baseclasses import BaseExtModel

from dustlaw.arrays import Array, Number, angstroms
from dustlaw.errors import unknown
from dustlaw.laws.extension import LYMAN_LIMIT_AA, NIR_INDEX, V_BAND_AA, Conventions, extend

B_BAND_AA = 4400.0
PIECE = 8192  # wavelengths at a time, which keeps a long grid's work in the processor's cache


def _require_within(low: float, high: float, symbol: str, model: Any, value: Any) -> None:
    if not np.all((value >= low) & (value <= high)):
        raise InputParameterError(f"{symbol} must be between {low} and {high}, not {value}")


def bounded(default: float, low: float, high: float, description: str) -> Parameter:
    """Return a parameter that fitters keep within bounds, and that refuses values outside them."""
    parameter = Parameter(default=default, bounds=(low, high), description=description)
    # A partial, since a closure would not pickle.
    parameter._validator = partial(_require_within, low, high, description)
    return parameter


class AttenuationLaw(BaseExtModel, Fittable1DModel):
    """Base class of the laws: calling one gives A(λ)/A_V.

    A subclass declares astropy parameters and the attributes below.

    Attributes
    ----------
    formula
        Static method ``formula(wave_aa, *parameters)``, in NumPy, broadcasting over all arguments.
    x_range
        Wavenumbers, in 1/µm, between which the law holds.
    flat_prior
        Each parameter's default prior: uniform between two values.
    linear_parameters
        Parameters in which the formula is jointly linear, which curve fits solve for directly.
    """

    formula: ClassVar[Callable[..., Array]]
    x_range: ClassVar[list[float]]
    flat_prior: ClassVar[dict[str, tuple[float, float]]] = {}
    linear_parameters: ClassVar[tuple[str, ...]] = ()
    v_band_aa: ClassVar[float] = V_BAND_AA

    def evaluate(self, x: Any, *parameters: Any) -> Array:
        """Return A/A_V at wavenumbers ``x``, in 1/µm unless they carry a unit."""
        if isinstance(x, u.Quantity):
            x = x.to_value(1 / u.micron, u.spectral())
        # Fitters call this directly, past the usual range check: bare Å would fit as nonsense.
        low, high = self.x_range
        if np.any((x < low - 1e-6) | (x > high + 1e-6)):
            raise ValueError(
                f"Input x outside of range defined for {type(self).__name__} "
                f"[{low} <= x <= {high}, x has units 1/micron]"
            )
        formula = type(self).formula
        if (
            np.ndim(x) == 1
            and len(x) > PIECE
            and all(np.shape(p) in ((), (1,)) for p in parameters)
        ):
            pieces = range(0, len(x), PIECE)
            return np.concatenate([formula(1e4 / x[i : i + PIECE], *parameters) for i in pieces])
        return formula(1e4 / x, *parameters)

    def _parameter_units_for_data_units(self, inputs_unit: Any, outputs_unit: Any) -> dict:
        return {}

    @classmethod
    def extended_formula(
        cls, wave_aa: Array, *parameters: Number, conventions: Conventions
    ) -> Array:
        """Return the formula continued to all wavelengths: finite, and never negative."""
        return extend(
            lambda wave: cls.formula(wave, *parameters),
            wave_aa,
            cls.formula_range_aa(),
            conventions.nir_index,
        )

    @classmethod
    def limits(cls) -> dict[str, tuple[float, float]]:
        """Return the values that each parameter may take."""
        bounds = {name: getattr(cls, name).bounds for name in cls.param_names}
        return {
            name: (-np.inf if low is None else low, np.inf if high is None else high)
            for name, (low, high) in bounds.items()
        }

    @classmethod
    def formula_range_aa(cls) -> tuple[float, float]:
        """Return the wavelengths between which `extended` follows the formula."""
        return max(1e4 / cls.x_range[1], LYMAN_LIMIT_AA), 1e4 / cls.x_range[0]

    def extended(self, wavelength: u.Quantity, nir_index: float = NIR_INDEX) -> Array:
        """Return A/A_V at any wavelength. This is the curve that every SED calculation uses."""
        return self._extended(angstroms(wavelength), {}, Conventions(nir_index))

    def sedpy(self, wave: Any, tau_v: Number = 1.0, **parameters: float) -> Array:
        """Return the optical depth at ``wave`` (Å), like the functions of `sedpy.attenuation`.

        Keywords override this model's parameters for the one call.
        """
        for name in parameters.keys() - set(self.param_names):
            raise unknown(f"{type(self).__name__} parameter", name, self.param_names)
        return tau_v * self._extended(angstroms(u.Quantity(wave, u.AA)), parameters, Conventions())

    @property
    def Rv(self) -> Number:
        """A_V / E(B-V), with B at 4400 Å."""
        blue, visual = (self.extended(wave_aa * u.AA) for wave_aa in (B_BAND_AA, self.v_band_aa))
        return 1 / (blue - visual)

    def extinguish(self, x: Any, Av: Any = None, Ebv: Any = None) -> Array:
        """Return the transmitted fraction at ``x``, given ``Av`` or ``Ebv`` in magnitudes."""
        if Av is not None and Ebv is not None:
            raise InputParameterError("pass Av or Ebv, not both")
        if Ebv is not None:
            Av = self._per_model(self.Rv, np.ndim(x)) * u.Quantity(Ebv, u.mag).value
        if Av is None:
            return super().extinguish(x)  # raises dust_extinction's own error
        curve = self(x, model_set_axis=False) if len(self) > 1 else self(x)
        return 10 ** (-0.4 * curve * u.Quantity(Av, u.mag).value)

    def _per_model(self, value: Any, wave_ndim: int) -> Any:
        """Give each member of a model set a row of its own."""
        return np.reshape(value, (-1, *[1] * wave_ndim)) if len(self) > 1 else value

    def _extended(
        self, wave_aa: Array, overrides: dict[str, float], conventions: Conventions
    ) -> Array:
        values = [
            overrides.get(name, self._per_model(getattr(self, name).value, wave_aa.ndim))
            for name in self.param_names
        ]
        return self.extended_formula(wave_aa, *values, conventions=conventions)
