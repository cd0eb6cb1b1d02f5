"""The galaxy properties that scaling relations need: taken where known, else marginalised."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import astropy.units as u
import numpy as np

from dustlaw.arrays import Array, Number, value_in
from dustlaw.errors import InputError
from dustlaw.priors.distributions import Distribution, Fixed, Normal, TruncatedNormal, Uniform
from dustlaw.priors.relations import LN_10, MAX_Z_GAS, check_z_gas

EDGE_ON_AXIS_RATIO = 0.2
Z_GAS_SCATTER_DEX = 0.17
RADIUS_SCATTER_DEX = 0.18
TNG_REDSHIFT = 0.07
ORIENTATIONS = {"cos_i", "inclination", "axis_ratio"}


@dataclass(frozen=True)
class Host:
    """The galaxy as the sample being evaluated describes it. Each field has a value per sample."""

    log_mstar: Array
    sfr: Array  # Msun/yr, over 100 Myr
    redshift: Array
    a_v: Array | None = None
    z_gas: Array | None = None


def typical_log_z_gas(log_mstar: Number, redshift: Number) -> Array:
    """Return the median of the TNG sample, evolved as in Ma et al. (2016, MNRAS 456, 2140)."""
    evolution = 0.93 * (np.exp(-0.43 * redshift) - math.exp(-0.43 * TNG_REDSHIFT))
    return -1.70 + 0.29 * np.minimum(log_mstar - 10, 0) + evolution


def typical_log_radius_kpc(log_mstar: Number, redshift: Number) -> Array:
    """Return the median of the TNG sample, evolved as in van der Wel et al. (2014, ApJ 788, 28)."""
    slope = np.where(log_mstar < 10.5, 0.14, 0.55)
    return 0.63 + slope * (log_mstar - 10.5) - 0.75 * np.log10((1 + redshift) / (1 + TNG_REDSHIFT))


def cos_inclination(values: Mapping[str, Array]) -> Array:
    """Return cos i from itself, from degrees, or from an oblate disc's axis ratio (Hubble 1926)."""
    if "cos_i" in values:
        return values["cos_i"]
    if "inclination" in values:
        return abs(np.cos(np.radians(values["inclination"])))
    cos_squared = (values["axis_ratio"] ** 2 - EDGE_ON_AXIS_RATIO**2) / (1 - EDGE_ON_AXIS_RATIO**2)
    return np.sqrt(np.clip(cos_squared, 0, 1))


def _measurement(name: str, given: Any, unit: Any, low: float, high: float) -> Distribution:
    value, error = given if isinstance(given, tuple | list) else (given, 0 * given)
    if unit is not None:
        value, error = (value_in(part, unit, name) for part in (value, error))
    if not (low <= value <= high and 0 <= error < math.inf):
        raise InputError(
            f"{name} must be between {low:g} and {high:g} {unit or ''}".rstrip()
            + f", with an error that is not negative; got {value} ± {error}."
        )
    return TruncatedNormal(float(value), float(error), low, high) if error else Fixed(float(value))


class Known:
    """What has been measured about a galaxy. Each is a value or a ``(value, error)`` pair.

    Parameters
    ----------
    radius
        Stellar half-mass radius, a length. Only Eq. 11 uses it.
    inclination
        An angle from 0 (face-on) to 90°.
    axis_ratio
        Minor over major axis, in place of ``inclination``.
    z_gas
        Gas metallicity as a mass fraction.
    """

    def __init__(
        self,
        *,
        radius: Any = None,
        inclination: Any = None,
        axis_ratio: Any = None,
        z_gas: Any = None,
    ) -> None:
        if inclination is not None and axis_ratio is not None:
            raise InputError("Give an inclination or an axis ratio, not both.")
        if z_gas is not None:
            check_z_gas(z_gas)
        given = {
            "radius": (radius, u.kpc, 1e-3, 1e3),
            "inclination": (inclination, u.deg, 0.0, 90.0),
            "axis_ratio": (axis_ratio, None, 0.0, 1.0),
            "z_gas": (z_gas, None, 0.0, MAX_Z_GAS),
        }
        self.measured: dict[str, Distribution] = {
            name: _measurement(name, *spec) for name, spec in given.items() if spec[0] is not None
        }

    def __repr__(self) -> str:
        return f"Known({self.measured})"

    def priors(self, *, radius: bool, z_gas: bool) -> dict[str, Distribution]:
        """Return what has to be sampled: the orientation, and the radius and Z_gas if asked."""
        wanted: list[tuple[tuple[str, ...], str, Distribution]] = [
            (("inclination", "axis_ratio"), "cos_i", Uniform(0.0, 1.0))
        ]
        if z_gas:
            wanted.append((("z_gas",), "z_gas_latent", Normal()))
        if radius:
            wanted.append((("radius",), "radius_latent", Normal()))
        priors: dict[str, Distribution] = {}
        for names, latent, default in wanted:
            measured = {name: self.measured[name] for name in names if name in self.measured}
            priors |= measured or {latent: default}
        return priors


def host_properties(values: Mapping[str, Array], host: Host) -> dict[str, Array]:
    """Return the inputs of the relations, from values drawn from `Known.priors`."""
    properties = {
        "log_mstar": host.log_mstar,
        "ssfr": host.sfr * np.exp(LN_10 * (9 - host.log_mstar)),
    }
    if not ORIENTATIONS.isdisjoint(values):
        properties["sin_i"] = np.sqrt(1 - cos_inclination(values) ** 2)

    if "z_gas_latent" in values:
        scatter = Z_GAS_SCATTER_DEX * values["z_gas_latent"]
        properties["z_gas"] = 10 ** (typical_log_z_gas(host.log_mstar, host.redshift) + scatter)
    elif (z_gas := values.get("z_gas", host.z_gas)) is not None:
        properties["z_gas"] = z_gas

    radius_kpc = values.get("radius")
    if "radius_latent" in values:
        scatter = RADIUS_SCATTER_DEX * values["radius_latent"]
        radius_kpc = 10 ** (typical_log_radius_kpc(host.log_mstar, host.redshift) + scatter)
    if "sigma_sfr" in values:
        properties["sigma_sfr"] = values["sigma_sfr"]
    elif radius_kpc is not None:
        properties["sigma_sfr"] = host.sfr / (np.pi * radius_kpc**2)
    return properties
