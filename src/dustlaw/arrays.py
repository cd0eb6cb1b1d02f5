"""The array type used throughout, and the step from Quantities to plain arrays."""

from typing import Any

import astropy.units as u
import numpy as np
from numpy.typing import NDArray

from dustlaw.errors import InputError

Array = NDArray[Any]
Number = Array | float


def value_in(quantity: Any, unit: u.UnitBase, name: str, equivalencies: Any = None) -> Array:
    """Return ``quantity`` as plain numbers in ``unit``; a unit is never assumed."""
    if getattr(quantity, "unit", None) is None:
        raise InputError(
            f"{name} has no unit. Give it as an astropy Quantity, for example in {unit}."
        )
    try:
        return np.asarray(u.Quantity(quantity).to_value(unit, equivalencies or []), dtype=float)
    except u.UnitsError:
        raise InputError(
            f"{name} is in '{quantity.unit}', which cannot be converted to {unit}."
        ) from None


def angstroms(wavelength: Any) -> Array:
    """Return a wavelength, frequency or wavenumber Quantity in Å."""
    wave_aa = value_in(wavelength, u.AA, "wavelength", u.spectral())
    if np.any(wave_aa <= 0):
        raise InputError("Wavelengths must be positive.")
    return wave_aa


def non_negative(named: dict[str, Array]) -> dict[str, Array]:
    """Return named arrays, having checked that they are finite and not negative."""
    for name, value in named.items():
        if not np.all(np.isfinite(value) & (value >= 0)):
            raise InputError(f"{name} must be finite and not negative.")
    return named


def broadcast(named: dict[str, Array]) -> dict[str, Array]:
    """Return named arrays with one shape."""
    try:
        return dict(zip(named, np.broadcast_arrays(*named.values()), strict=True))
    except ValueError:
        shapes = ", ".join(f"{name} {value.shape}" for name, value in named.items())
        raise InputError(f"The galaxy properties have different shapes: {shapes}.") from None
