"""One galaxy's photometry, checked and in maggies."""

from collections.abc import Sequence
from typing import Any

import astropy.units as u
import numpy as np

from dustlaw.arrays import Array, value_in
from dustlaw.errors import InputError
from dustlaw.priors import Fixed, Known
from dustlaw.priors.distributions import as_distribution
from dustlaw.sed import load_filter

MAGGY = u.def_unit("maggy", 3631 * u.Jy)
MAX_REDSHIFT = 20.0
MIN_HUBBLE_FLOW_REDSHIFT = 0.002  # 600 km/s: below it a redshift says little about distance
MIN_BANDS = 3
MAX_BANDS = 500


def in_maggies(flux: Any, name: str) -> Array:
    """Return a flux density in maggies, with NaN where it is masked."""
    if hasattr(flux, "filled"):
        flux = flux.filled(np.nan)
    return np.atleast_1d(value_in(flux, MAGGY, name))


class Galaxy:
    """A galaxy's photometry, already corrected for Galactic extinction.

    Parameters
    ----------
    filters
        sedpy filters or their names.
    flux, error
        Flux densities, as Quantities. A band with a NaN, or an error of zero, is skipped;
        negative fluxes are kept.
    redshift
        A number, or a prior such as ``(low, high)`` or ``TruncatedNormal(...)`` to fit for it.
    distance
        Luminosity distance, if it is not to follow from the redshift.
    upper_limit
        For each band, whether ``flux`` is an upper limit. ``error`` is then the noise.
    known
        Measured properties, for the priors that use them.
    """

    def __init__(
        self,
        filters: Sequence[Any],
        flux: u.Quantity,
        error: u.Quantity,
        redshift: Any,
        *,
        id: str = "galaxy",
        distance: u.Quantity | None = None,
        upper_limit: Any = False,
        known: Known | None = None,
    ) -> None:
        self.id = str(id)
        self.known = known or Known()
        maggies, errors = in_maggies(flux, "flux"), in_maggies(error, "error")
        if not maggies.shape == errors.shape == (len(filters),):
            raise InputError(
                f"There are {len(filters)} filters, {maggies.size} fluxes and {errors.size} errors."
            )
        loaded = [load_filter(f) if isinstance(f, str) else f for f in filters]
        usable = np.isfinite(maggies) & np.isfinite(errors) & (errors != 0)
        if np.any(errors[usable] < 0):
            name = loaded[np.argmax(usable & (errors < 0))].name
            raise InputError(f"The error in {name} is negative. Is it an upper limit?")
        if not MIN_BANDS <= usable.sum() <= MAX_BANDS:
            raise InputError(
                f"{usable.sum()} bands have a flux and an error; "
                f"a fit needs {MIN_BANDS} to {MAX_BANDS}."
            )
        order = sorted(
            np.flatnonzero(usable), key=lambda i: (loaded[i].wave_effective, loaded[i].name)
        )
        self.filters = [loaded[i] for i in order]
        self.maggies, self.errors = maggies[order], errors[order]
        self.upper_limit = np.broadcast_to(np.asarray(upper_limit, bool), usable.shape)[order]

        self.distance_mpc = (
            None if distance is None else float(value_in(distance, u.Mpc, "distance"))
        )
        if self.distance_mpc is not None and not 0 < self.distance_mpc < np.inf:
            raise InputError(f"The distance must be positive, not {distance}.")
        if isinstance(redshift, float) and np.isnan(redshift):
            raise InputError("The redshift is missing.")
        self.redshift = as_distribution(redshift, "redshift")
        self._check_redshift()

    def _check_redshift(self) -> None:
        low, high = self.redshift.support
        shown = f"{low:g}" if low == high else f"{low:g} to {high:g}"
        if not (low > -0.01 and high <= MAX_REDSHIFT):
            raise InputError(f"A redshift of {shown} is not between 0 and {MAX_REDSHIFT:g}.")
        nearest = MIN_HUBBLE_FLOW_REDSHIFT if isinstance(self.redshift, Fixed) else 0
        if self.distance_mpc is None and low < nearest:
            raise InputError(f"A redshift of {shown} is too low to give a distance; give one too.")

    def __repr__(self) -> str:
        return f"<Galaxy {self.id!r}: {len(self.filters)} bands, redshift {self.redshift}>"

    def describe(self) -> dict[str, Any]:
        """Return what results record."""
        return {
            "id": self.id,
            "filters": [f.name for f in self.filters],
            "wave_aa": [round(float(f.wave_effective), 3) for f in self.filters],
            "maggies": self.maggies.tolist(),
            "errors": self.errors.tolist(),
            "upper_limit": self.upper_limit.tolist(),
            "redshift": repr(self.redshift),
            "distance_mpc": self.distance_mpc,
            "known": repr(self.known),
        }
