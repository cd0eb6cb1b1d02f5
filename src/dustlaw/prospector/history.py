"""Prospector's star formation histories, for a batch of samples along each array's last axis."""

from collections.abc import Mapping

import numpy as np

from dustlaw.arrays import Array
from dustlaw.errors import InputError
from dustlaw.starlight.ages import (
    SFR_WINDOW_YR,
    burst_weights,
    episode_weights,
    recent_fraction,
)

PARAMETRIC = ("sfh", "tage", "tau", "const", "fburst", "tburst", "sf_start", "sf_trunc")
SSP, TAU, DELAYED_TAU = 0, 1, 4
COARSE_AGES_YR = np.geomspace(1e5, 2e10, 14)
# Behroozi, Wechsler & Conroy (2013, ApJ 770, 57), Eq. 14.
COARSE_SURVIVING = 1 - 0.05 * np.log1p(COARSE_AGES_YR / 1.4e6)


def as_batch(name: str, value: Array) -> Array:
    """Return one sample's value, as Prospector holds it, as a batch of one."""
    return value if value.size == 1 and name != "agebins" else value[..., None]


def check_history(sfh: int, tabular: bool, mass_units: object) -> None:
    """Refuse a history whose mass and SFR cannot be worked out here."""
    if not tabular and sfh not in (SSP, TAU, DELAYED_TAU):
        raise InputError(f"dustlaw cannot work out the SFR of sfh = {sfh}; it can for 0, 1 and 4.")
    if np.any(mass_units == "mstar"):
        raise InputError("mass_units = 'mstar' is not supported; give the mass formed.")


class History:
    """The history that some FSPS parameters describe; in age bins if ``tabular``."""

    def __init__(self, values: Mapping[str, Array], tabular: bool) -> None:
        mass = np.atleast_2d(values["mass"])
        self.mass = mass.sum(axis=0)
        self._tau: Array | None = None
        self._burst: tuple[Array, Array] | None = None
        self._delayed, self._const = False, np.zeros(1)
        if tabular:
            self.shares = (mass / self.mass).T
            self._end, self._start = np.exp(np.log(10) * values["agebins"]).transpose(1, 2, 0)
            return
        sfh, tage, tau, const, fburst, tburst, sf_start, sf_trunc = map(
            values.__getitem__, PARAMETRIC
        )
        if sfh[0] == SSP:
            const, fburst, tburst, sf_start = 0 * const, 0 * fburst + 1, 0 * tburst, 0 * sf_start
        truncated = (sf_trunc > sf_start) & (sf_trunc < tage)
        self._end = 1e9 * np.where(truncated, tage - sf_trunc, 0.0)[:, None]
        self._start = 1e9 * (tage - sf_start)[:, None]
        self._tau, self._delayed, self._const = 1e9 * tau[:, None], sfh[0] == DELAYED_TAU, const
        fburst = fburst * (tburst <= tage)
        if np.count_nonzero(fburst):
            self._burst = 1e9 * (tage - tburst), fburst
        self.shares = (1 - const - fburst)[:, None]

    @property
    def shortest_bin_yr(self) -> Array:
        """The length of the shortest episode."""
        return np.min(self._start - self._end, axis=1)

    def basis(self, ages_yr: Array) -> Array:
        """Return the (bins, ages) weights of the first sample's age bins."""
        return episode_weights(ages_yr, self._end[0, :, None], self._start[0, :, None])

    def weights(self, ages_yr: Array) -> Array:
        """Return the fraction of the mass formed at each age."""
        tau = np.inf if self._tau is None else self._tau
        weights = episode_weights(ages_yr, self._end, self._start, self.shares, tau, self._delayed)
        if np.count_nonzero(self._const):
            constant = episode_weights(ages_yr, self._end, self._start, self._const[:, None])
            weights = weights + constant
        if self._burst is not None:
            weights = weights + burst_weights(ages_yr, self._burst[0]) * self._burst[1][:, None]
        return weights

    @property
    def sfr(self) -> Array:
        """The mean over 100 Myr, in Msun/yr."""
        fraction = recent_fraction(self._end, self._start, self._tau, self._delayed)
        recent = (self.shares * fraction).sum(axis=1)
        if np.count_nonzero(self._const):
            recent = recent + self._const * recent_fraction(self._end, self._start)[:, 0]
        if self._burst is not None:
            recent = recent + self._burst[1] * (self._burst[0] < SFR_WINDOW_YR)
        return self.mass * recent / SFR_WINDOW_YR

    @property
    def approximate_log_mstar(self) -> Array:
        """The surviving mass by a formula, since a prior is evaluated before FSPS runs."""
        return np.log10(self.mass * (self.weights(COARSE_AGES_YR) @ COARSE_SURVIVING))
