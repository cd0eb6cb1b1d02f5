"""Chains of scaling relations: each predicts one dust parameter, with scatter and clips."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import astropy.units as u
import numpy as np
from scipy.special import log_ndtr, ndtri

from dustlaw.arrays import Array, Number, broadcast, non_negative, value_in
from dustlaw.errors import InputError
from dustlaw.priors.distributions import Normal

Values = Mapping[str, Any]

MAX_Z_GAS = 0.15  # the most enriched TNG galaxy has 0.097
SIGMA_SFR_UNIT = u.Msun / u.yr / u.kpc**2
LN_10 = math.log(10)


@dataclass(frozen=True)
class Relation:
    """One parameter, or its log10 if ``log``, as a function of what comes before it."""

    name: str
    mean: Callable[[Values], Number]
    scatter: Number
    clip: tuple[float, float]
    log: bool = False

    def draw(self, known: Values, latent: Number) -> Array:
        """Return the parameter ``latent`` standard deviations from its mean, clipped."""
        low, high = self.clip
        value = np.minimum(np.maximum(self.mean(known) + self.scatter * latent, low), high)
        return np.exp(LN_10 * value) if self.log else value

    def log_density(self, known: Values, value: Array) -> Array:
        """Return the log density of ``value``; on a clip, the log probability of landing there."""
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            scaled = np.log10(value) if self.log else value
            latent = (scaled - self.mean(known)) / self.scatter
            stretch = self.scatter * (value * LN_10 if self.log else 1)
            inside = Normal().log_density(latent) - np.log(stretch)
        low, high = self.clip
        return np.select(
            [
                abs(scaled - low) < 1e-12,
                abs(scaled - high) < 1e-12,
                (scaled > low) & (scaled < high),
            ],
            [log_ndtr(latent), log_ndtr(-latent), inside],
            -np.inf,
        )


def follow(relations: Sequence[Relation], known: Values, latents: Values) -> dict[str, Array]:
    """Draw each parameter in turn, passing it on. One that is already known is kept."""
    values = dict(known)
    for relation in relations:
        if relation.name not in values:
            values[relation.name] = relation.draw(values, latents[relation.name])
    return {relation.name: values[relation.name] for relation in relations}


def check_z_gas(z_gas: Number, name: str = "z_gas") -> None:
    """Refuse a metallicity that is not a mass fraction."""
    if np.any((np.asarray(z_gas) < 0) | (np.asarray(z_gas) > MAX_Z_GAS)):
        raise InputError(
            f"{name} must be a metal mass fraction from 0 to {MAX_Z_GAS} (solar is about 0.014), "
            f"but it spans {np.min(z_gas):g} to {np.max(z_gas):g}. Is it in solar units?"
        )


def check_log_mstar(log_mstar: Number) -> None:
    """Refuse a mass that is not a logarithm."""
    if np.any(np.asarray(log_mstar) > 15):
        raise InputError("log_mstar must be log10 of the stellar mass in solar masses.")


def galaxy_properties(
    *,
    log_mstar: Any,
    z_gas: Any,
    ssfr: u.Quantity,
    inclination: u.Quantity,
    sigma_sfr: u.Quantity | None = None,
    a_v: Any = None,
) -> dict[str, Array]:
    """Check users' galaxy properties; return them as plain arrays of one shape."""
    if sigma_sfr is None and a_v is None:
        raise InputError("Give sigma_sfr, from which A_V is predicted, or a_v itself.")
    plain = {
        "log_mstar": np.asarray(log_mstar, dtype=float),
        "z_gas": np.asarray(z_gas, dtype=float),
        "ssfr": value_in(ssfr, u.Gyr**-1, "ssfr"),
        "inclination": value_in(inclination, u.rad, "inclination"),
    }
    if sigma_sfr is not None:
        plain["sigma_sfr"] = value_in(sigma_sfr, SIGMA_SFR_UNIT, "sigma_sfr")
    if a_v is not None:
        plain["a_v"] = u.Quantity(a_v, u.mag).value
    check_z_gas(non_negative(plain)["z_gas"])
    check_log_mstar(plain["log_mstar"])
    if np.any(plain["inclination"] > np.pi + 1e-9):
        raise InputError("inclination must be between 0 (face-on) and 180 degrees.")
    plain["sin_i"] = np.sin(plain.pop("inclination"))
    return broadcast(plain)


class RelationPrior:
    """A prior on dust parameters, given galaxy properties.

    Every method takes these keywords, as scalars or arrays.

    Parameters
    ----------
    log_mstar
        log10 of the stellar mass in solar masses.
    z_gas
        Gas metallicity as a mass fraction: 0.02, not 1.
    sigma_sfr
        SFR / (π r²), a Quantity. SFR is the 100 Myr mean and r the stellar half-mass radius.
    ssfr
        SFR / stellar mass, a Quantity.
    inclination
        An angle; 0 is face-on.
    a_v
        Optional: a known A_V in magnitudes, used in place of its relation and of ``sigma_sfr``.
    """

    relations: Sequence[Relation]

    @property
    def names(self) -> tuple[str, ...]:
        """The parameters in the order in which they are drawn."""
        return tuple(relation.name for relation in self.relations)

    def predict(self, **properties: Any) -> dict[str, Array]:
        """Return the parameters without scatter."""
        return self._draw(galaxy_properties(**properties), np.zeros(len(self.names)))

    def sample(self, *, rng: Any = None, size: Any = None, **properties: Any) -> dict[str, Array]:
        """Return the parameters with scatter: a draw per galaxy, or an array of shape ``size``.

        ``rng`` is a seed or a `numpy.random.Generator`.
        """
        known = galaxy_properties(**properties)
        shape = known["log_mstar"].shape if size is None else np.atleast_1d(size)
        return self._draw(
            known, np.random.default_rng(rng).standard_normal((len(self.names), *shape))
        )

    def transform(self, cube: Any, **properties: Any) -> dict[str, Array]:
        """Map points of the unit cube, whose last axis follows `names`, on to the prior."""
        cube = np.asarray(cube, dtype=float)
        if cube.shape[-1:] != (len(self.names),) or not np.all((cube >= 0) & (cube <= 1)):
            raise InputError(f"The cube needs a last axis of {self.names}, each between 0 and 1.")
        return self._draw(galaxy_properties(**properties), np.moveaxis(ndtri(cube), -1, 0))

    def log_density(self, parameters: Values, **properties: Any) -> Array:
        """Return the log density of ``parameters``, which is indexed as `sample` returns it.

        A clip collects finite probability, so a parameter on its clip contributes the log of that.
        """
        known = galaxy_properties(**properties)
        total = np.zeros(())
        for relation in self.relations:
            if relation.name not in known:
                value = np.asarray(parameters[relation.name], dtype=float)
                total = total + relation.log_density(known, value)
                known[relation.name] = np.clip(value, *self._limits(relation))
        return total[()]

    @staticmethod
    def _limits(relation: Relation) -> tuple[float, float]:
        low, high = relation.clip
        return (10**low, 10**high) if relation.log else (low, high)

    def _draw(self, known: Values, latents: Array) -> dict[str, Array]:
        drawn = follow(self.relations, known, dict(zip(self.names, latents, strict=True)))
        return {name: np.asarray(value)[()] for name, value in drawn.items()}
