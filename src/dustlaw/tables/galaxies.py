"""The properties of simulated galaxies, from whichever columns a table has."""

from collections.abc import Mapping
from functools import cached_property

import astropy.units as u
import numpy as np
from astropy.table import Table

from dustlaw.arrays import Array
from dustlaw.errors import InputError, unknown
from dustlaw.priors.host import TNG_REDSHIFT, typical_log_z_gas
from dustlaw.priors.relations import MAX_Z_GAS, SIGMA_SFR_UNIT, check_log_mstar, check_z_gas
from dustlaw.tables.columns import Columns

UNITS = {
    "log_mstar": None,
    "mstar": u.Msun,
    "sfr": u.Msun / u.yr,
    "ssfr": u.Gyr**-1,
    "sigma_sfr": SIGMA_SFR_UNIT,
    "radius": u.kpc,
    "z_gas": None,
    "z_star": None,
    "inclination": u.deg,
}
# Column names that are defined to be in the unit above, unless the file gives another.
DEFINED = {
    "sfr": ("sfr",),
    "sigma_sfr": ("sigma_sfr",),
    "ssfr": ("ssfr_per_gyr",),
    "radius": ("r_star_kpc", "radius_kpc"),
    "inclination": ("inclination_deg",),
}
# The TNG catalogues published with Sommovigo et al. (2026), known by their whole header.
PAPER_HEADER = {"mstar", "gas_mass", "sfr", "sfr_compact", "gas_z", "rstar", "rgas"}
PAPER_COLUMNS = {"log_mstar": "mstar", "z_gas": "gas_Z", "radius": "rstar:kpc"}
ALTERNATIVES = {"log_mstar": "mstar", "sfr": "ssfr", "sigma_sfr": "radius"}
PLAIN_UNITS = {"log_mstar": ("", "dex", "solMass", "dex(solMass)", "log(solMass)")}
WHERE_TO_NAME = "with --column (in Python or an ABC config, `columns`)"
MAX_MARKERS = 5  # different negative values that may stand for no data
LIMITS = {"log_mstar": (1, 15), "inclination": (0, 180), "z_gas": (0, MAX_Z_GAS)}
NEEDS = {
    "log_mstar": "log_mstar, or mstar with a unit",
    "sfr": "sfr or ssfr_per_gyr",
    "sigma_sfr": "sigma_sfr, or r_star_kpc",
    "z_gas": "z_gas",
    "z_star": "z_star or z_gas",
    "inclination": "inclination_deg",
}


class GalaxyColumns:
    """A table's galaxy properties, in the units of `UNITS`. Impossible values are NaN.

    ``columns`` maps a property to ``"COLUMN"`` or ``"COLUMN:UNIT"`` where it has another name.
    """

    def __init__(self, table: Table, columns: Mapping[str, str] | None = None) -> None:
        self._columns, self._given = Columns(table), dict(columns or {})
        for name in self._given.keys() - UNITS.keys():
            raise unknown("galaxy property", name, UNITS)
        if {name.lower() for name in table.colnames} >= PAPER_HEADER:
            theirs = {
                n: c for n, c in PAPER_COLUMNS.items() if ALTERNATIVES.get(n) not in self._given
            }
            self._given = theirs | self._given
        self._superseded = {
            name for name, other in ALTERNATIVES.items() if other in (columns or {})
        } - self._given.keys()

    def _read(self, name: str) -> Array | None:
        columns, defined, unit = self._columns, DEFINED.get(name, ()), None
        if name in self._superseded:
            return None
        if name in self._given:
            column, _, unit = self._given[name].partition(":")
            found: str | None = columns.require(column)
        else:
            found = columns.find(*defined, name)
        if found is None:
            return None
        if (wanted := UNITS[name]) is None:
            stated = str(unit or columns.table[found].unit or "")
            if stated not in PLAIN_UNITS.get(name, ("",)):
                raise InputError(f"{found} is in {stated}, but {name} is a plain number.")
            values = columns.numbers(found)
        else:
            if not unit and columns.table[found].unit is None and found == columns.find(*defined):
                unit = str(wanted)
            advice = f"Give one as {name}={found}:UNIT, {WHERE_TO_NAME}."
            values = columns.quantity(found, wanted, unit or None, advice)
        if name == "inclination":  # some catalogues give it a sign
            return np.where((values < -90) | np.isin(values, (-1, -9)), np.nan, abs(values))
        return values

    @staticmethod
    def _possible(name: str, values: Array) -> Array:
        """Blank the odd impossible value, but refuse a column in which many are."""
        low, high = LIMITS.get(name.replace("z_star", "z_gas"), (0, 1e300))
        possible = (values >= low) & (values <= high)
        if not (finite := np.isfinite(values)).any():
            raise InputError(f"The column for {name} holds no numbers.")
        above, below = values[finite & (values > high)], np.unique(values[finite & (values < low)])
        not_markers = len(below) > MAX_MARKERS and len(below) > 0.02 * len(values)
        if len(above) > 0.1 * len(values) or not_markers or not possible.any():
            if name.startswith("z_"):
                check_z_gas(values[finite], name)
            if name == "log_mstar":
                check_log_mstar(values)
            span = f"from {low:g} to {high:g}" if name in LIMITS else "positive or zero"
            raise InputError(f"{name} must be {span}. Is it a logarithm, or in another unit?")
        return np.where(possible, values, np.nan)

    @cached_property
    def _log_mstar(self) -> Array | None:
        if (log_mstar := self._read("log_mstar")) is not None:
            return log_mstar
        return None if (mstar := self._read("mstar")) is None else np.log10(mstar)

    def find(self, name: str) -> Array | None:
        """Return a property, read or derived, if the table allows."""
        with np.errstate(all="ignore"):
            values = self._log_mstar if name == "log_mstar" else self._read(name)
            if values is None and name == "sfr" and (ssfr := self._read("ssfr")) is not None:
                values = ssfr * 10 ** (self["log_mstar"] - 9)
            if (
                values is None
                and name == "sigma_sfr"
                and (radius := self.find("radius")) is not None
            ):
                values = self["sfr"] / (np.pi * np.where(radius > 0, radius, np.nan) ** 2)
            if values is None and name == "z_star" and (z_gas := self.find("z_gas")) is not None:
                typical = 10 ** typical_log_z_gas(self["log_mstar"], TNG_REDSHIFT)
                values = np.where(z_gas == 0, typical, z_gas)  # no gas does not mean no metals
        return None if values is None else self._possible(name, values)

    def __getitem__(self, name: str) -> Array:
        if (values := self.find(name)) is None:
            raise InputError(
                f"The table needs a column {NEEDS[name]}. If it has another name, give that as "
                f"{name}=NAME, {WHERE_TO_NAME}. It has "
                f"{', '.join(self._columns.table.colnames[:30])}."
            )
        return values
