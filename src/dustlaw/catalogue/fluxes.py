"""One band's columns, in whatever unit and with whatever markers, as maggies."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import astropy.units as u
import numpy as np

from dustlaw.arrays import Array
from dustlaw.errors import InputError, unknown
from dustlaw.evidence.galaxy import MAGGY
from dustlaw.sed import TAU_PER_MAG
from dustlaw.tables import Columns

MARKERS = (-99, -99.9, -99.99, -99.999, -999, -999.9, -9999, -9999.9, -99999, -999999)
PAIRED_MARKERS = (99, 99.9, 99.99, 99.999, 999, 9999)  # a flux may be 99, but not 99 ± 99
IMPOSSIBLY_NEGATIVE = -10.0  # in units of the error
NAMED_UNITS = {
    **dict.fromkeys(["ab", "abmag", "mag(ab)", "mag_ab", "ab mag"], "AB"),
    **dict.fromkeys(["vega", "vegamag", "mag(vega)", "mag_vega", "vega mag"], "Vega"),
    **dict.fromkeys(["maggies", "maggy", "maggie", "mgy"], 1.0),
    **dict.fromkeys(["nanomaggies", "nanomaggy", "nanomaggie", "nmgy"], 1e-9),
    "mag": "mag",
}
HOW_TO_GIVE_UNIT = "Give one with --flux-unit: Jy, mJy, uJy, nJy, maggies, nanomaggies, AB or Vega."
Scale = float | str  # maggies per unit, or a magnitude system


@dataclass(frozen=True, eq=False)
class BandFluxes:
    """A band's values for every row. Missing ones are NaN."""

    maggies: Array
    errors: Array
    upper_limit: Array


def flux_scale(unit: Any) -> Scale:
    """Read a unit of flux density, or the name of a magnitude system."""
    text = str(unit).strip().replace("µ", "u").replace("μ", "u")
    if text.lower() in NAMED_UNITS:
        return NAMED_UNITS[text.lower()]  # type: ignore[return-value]
    try:
        return float(u.Unit(text.replace("jy", "Jy")).to(MAGGY))
    except (ValueError, TypeError):
        raise InputError(f"{text!r} is not a unit of flux density. {HOW_TO_GIVE_UNIT}") from None


def _scale(columns: Columns, name: str, band: Mapping[str, Any]) -> Scale:
    """Return the scale of a flux column, on which the file and the user must agree."""
    if "zero_point" in band:
        given: Scale | None = 10 ** (-0.4 * band["zero_point"])
    else:
        given = flux_scale(band["unit"]) if "unit" in band else None
    unit = columns.table[name].unit
    try:
        in_file = flux_scale(unit) if unit else None
    except InputError:
        if given is None or not (isinstance(unit, u.UnrecognizedUnit) or "zero_point" in band):
            raise InputError(f"The column {name} is in {unit}, not a flux density.") from None
        in_file = None
    if in_file == "mag" or given == "mag":
        if (system := given if in_file == "mag" else in_file) not in ("AB", "Vega"):
            raise InputError(f"The column {name} is in magnitudes: give its unit as AB or Vega.")
        return str(system)
    if in_file is None or given is None:
        if (scale := in_file or given) is None:
            raise InputError(f"The column {name} has no unit. {HOW_TO_GIVE_UNIT}")
        return scale
    both_linear = isinstance(given, float) and isinstance(in_file, float)
    if not (
        math.isclose(float(given), float(in_file), rel_tol=1e-3)
        if both_linear
        else given == in_file
    ):
        raise InputError(f"The file has {name} in {unit}, but another unit was given.")
    return in_file


def is_marker(values: Array, markers: Sequence[float]) -> Array:
    """Return which values are markers, allowing for single precision."""
    found = ~(abs(values) < 1e19)
    for marker in markers:
        found |= abs(values - marker) <= 1e-6 * abs(marker)
    return found


def _errors(
    columns: Columns, band: Mapping[str, Any], scale: Scale, markers: Sequence[float]
) -> Array:
    """Return the errors in the unit of the flux column."""
    if "inverse_variance" in band:
        inverse_variance = columns.numbers(band["inverse_variance"])
        return np.where(inverse_variance > 0, inverse_variance, np.nan) ** -0.5
    errors = columns.numbers(band["error"])
    errors[is_marker(errors, markers) | (errors == 0)] = np.nan
    unit = columns.table[columns.require(band["error"])].unit
    if unit and not isinstance(unit, u.UnrecognizedUnit) and "zero_point" not in band:
        own = flux_scale(unit)
        if isinstance(own, str) != isinstance(scale, str):
            raise InputError(f"{band['error']} is in {unit}, which does not suit {band['flux']}.")
        if isinstance(own, float) and isinstance(scale, float):
            errors *= own / scale
    return errors


def read_band(
    columns: Columns, band: Mapping[str, Any], filter: Any, missing: Sequence[float]
) -> BandFluxes:
    """Convert one band. Rows that cannot be read are noted in ``columns.problems``."""
    name, markers = columns.require(band["flux"]), [*MARKERS, *missing]
    scale = _scale(columns, name, band)
    values, errors = columns.numbers(name), _errors(columns, band, scale, markers)
    absent = is_marker(values, markers) | ((values == errors) & is_marker(values, PAIRED_MARKERS))
    if isinstance(scale, str):
        absent |= (values == 0) | (values > 50) | (values < -5) | (abs(errors) > 9)
    values[absent] = np.nan

    def refuse(rows: Array, reason: str) -> None:
        for row in np.flatnonzero(rows & ~absent).tolist():
            columns.problems.setdefault(
                row, f"{name} is {values[row]:g} ± {errors[row]:g}: {reason}"
            )

    limits = columns.flags(band["upper_limit"]) if "upper_limit" in band else np.zeros_like(absent)
    meaning = band.get("negative_errors")
    if meaning not in (None, "upper_limit", "missing"):
        raise unknown("meaning of negative_errors", meaning, ["upper_limit", "missing"])
    if meaning is None:
        unclear = (errors == -1) & (values > 0) & ~limits
        refuse(unclear, 'set negative_errors to "upper_limit" or "missing".')
    if meaning != "missing":
        limits |= (errors < 0) & (values > 0)  # CIGALE's convention
    errors = np.where((errors < 0) & ~limits, np.nan, abs(errors))

    if isinstance(scale, str):
        offset = filter.ab_to_vega if scale == "Vega" else 0.0  # m_Vega - m_AB
        if not np.isfinite(offset):
            raise InputError(f"{filter.name} has no Vega zero point; give {name} as a flux.")
        maggies = 10 ** (-0.4 * (values - offset))
        noise = maggies * errors * TAU_PER_MAG
    else:
        refuse(
            values < IMPOSSIBLY_NEGATIVE * errors, "if that marks no data, list it in `missing`."
        )
        maggies, noise = values * scale, errors * scale
    if "limit_sigma" in band:
        noise = np.where(limits & np.isnan(noise), abs(maggies) / band["limit_sigma"], noise)
    refuse(limits & np.isnan(noise), "an upper limit needs an error, or limit_sigma in the config.")
    return BandFluxes(maggies, noise, limits)
