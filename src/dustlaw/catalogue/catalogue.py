"""A table of photometry, from which galaxies are built one at a time."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from importlib.resources import as_file, files
from os import PathLike
from typing import Any

import astropy.units as u
import numpy as np
from astropy.table import Table

from dustlaw.arrays import Array
from dustlaw.catalogue.bands import resolve_bands
from dustlaw.catalogue.fluxes import MARKERS, is_marker, read_band
from dustlaw.catalogue.foreground import DEFAULT_CURVE, Foreground
from dustlaw.catalogue.settings import PROPERTIES, Config, Settings, read_settings
from dustlaw.errors import InputError, unknown
from dustlaw.evidence import Galaxy
from dustlaw.evidence.galaxy import MAGGY, MAX_REDSHIFT
from dustlaw.priors import Distribution, Known, TruncatedNormal, Uniform
from dustlaw.tables import Columns, read_table

UNITS = {"distance": u.Mpc, "radius": u.kpc, "inclination": u.deg}
DRAFT_ADVICE = "`dustlaw init TABLE` drafts a config that names its columns."
MAX_ID_LENGTH = 200
REDSHIFT_SIGMAS = 6


def _ids(columns: Columns, name: str) -> Array:
    if (found := columns.find(name)) is None:
        raise InputError(f"The table has no column {name}. {DRAFT_ADVICE}")
    column = columns.table[found]
    cells = np.asarray(np.ma.getdata(column))
    if cells.dtype.kind == "f" and np.all(cells == np.round(cells)) and abs(cells).max() < 2**53:
        cells = cells.astype(np.int64)
    ids = np.char.strip(cells.astype(str))
    ids[np.ma.getmaskarray(column)] = ""
    lengths = np.char.str_len(ids)
    if lengths.min() == 0 or lengths.max() > MAX_ID_LENGTH or not "".join(ids).isprintable():
        row = next(
            i for i, id in enumerate(ids) if not (0 < len(id) <= MAX_ID_LENGTH and id.isprintable())
        )
        raise InputError(f"Row {row + 1} needs an id of 1 to {MAX_ID_LENGTH} printable characters.")
    distinct, counts = np.unique(ids, return_counts=True)
    if counts.max() > 1:
        raise InputError(f"More than one row has the id {', '.join(distinct[counts > 1][:5])}.")
    return ids


class Catalogue:
    """Many galaxies' photometry. Index it by id for a `Galaxy`."""

    def __init__(self, table: Table, settings: Settings) -> None:
        columns, self._settings = Columns(table), settings.table
        self.ids = _ids(columns, settings.table.get("id", "id"))
        missing = settings.table.get("missing", [])
        if not all(isinstance(marker, int | float) for marker in missing):
            raise InputError(f"`missing` must be a list of numbers, not {missing}.")
        bands = resolve_bands(columns, settings)
        self.filters = [filter for filter, _ in bands]
        fluxes = [read_band(columns, band, filter, missing) for filter, band in bands]
        self._maggies, self._errors, self._upper_limit = (
            np.array([getattr(band, name) for band in fluxes])
            for name in ("maggies", "errors", "upper_limit")
        )
        self._redshift_range = self._read_redshift_range()
        self._properties = self._read_properties(columns, [*MARKERS, *missing])
        self._problems = columns.problems
        if "ebv" in self._properties:
            curve = settings.table.get("extinction_curve", DEFAULT_CURVE)
            self._foreground = Foreground(self.filters, curve)

    def _read_redshift_range(self) -> Uniform | None:
        if (span := self._settings.get("redshift_range")) is None:
            return None
        if len(span) != 2 or not all(
            isinstance(z, int | float) and 0 <= z <= MAX_REDSHIFT for z in span
        ):
            raise InputError(f"redshift_range must be [low, high], within 0 to {MAX_REDSHIFT:g}.")
        return Uniform(*map(float, span))

    def _read_properties(self, columns: Columns, markers: list[float]) -> dict[str, Array]:
        """Read the columns named in [table], and those that have their standard names."""
        names = {key: key for key in ("redshift", "distance", *PROPERTIES) if columns.find(key)}
        names |= {f"{key}_error": f"{key}_err" for key in PROPERTIES if columns.find(f"{key}_err")}
        keys = ["redshift", "redshift_error", "distance", "ebv", *PROPERTIES]
        keys += [f"{key}_error" for key in PROPERTIES]
        names |= {key: self._settings[key] for key in keys if key in self._settings}
        if "redshift" not in names and self._redshift_range is None:
            raise InputError(f"The table has no column redshift. {DRAFT_ADVICE}")
        properties = {}
        for key, name in names.items():
            if not name:  # switched off in the config
                continue
            values = columns.numbers(name)
            absent = is_marker(values, markers)
            if (base := key.removesuffix("_error")) in UNITS:
                given = self._settings.get(f"{base}_unit")
                advice = f'Give one with {base}_unit = "{UNITS[base]}" under [table].'
                values = columns.quantity(name, UNITS[base], given, advice)
            properties[key] = np.where(absent, np.nan, values)
        return properties

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<Catalogue of {len(self)} galaxies in {len(self.filters)} bands>"

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {id: row for row, id in enumerate(self.ids.tolist())}

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def select(self, ids: Iterable[Any] | None) -> list[str]:
        """Return ``ids``, or all, having checked that each is here."""
        chosen = list(self if ids is None else dict.fromkeys(str(id).strip() for id in ids))
        for id in chosen:
            if id not in self._rows:
                raise unknown("id", id, self.ids[:5000].tolist())
        return chosen

    def __getitem__(self, id: Any) -> Galaxy:
        (id,) = self.select([id])
        row = self._rows[id]
        if row in self._problems:
            raise InputError(self._problems[row])
        given = {k: float(v[row]) for k, v in self._properties.items() if not np.isnan(v[row])}
        unit = np.ones(len(self.filters)) * MAGGY
        if "ebv" in self._properties:
            unit /= self._foreground.transmission(given.get("ebv", np.nan))
        if "inclination" in given:
            given.pop("axis_ratio", None)
        known = {
            name: (
                given[name] * UNITS.get(name, 1),
                given.get(f"{name}_error", 0) * UNITS.get(name, 1),
            )
            for name in PROPERTIES
            if name in given
        }
        return Galaxy(
            self.filters,
            self._maggies[:, row] * unit,
            self._errors[:, row] * unit,
            self._redshift(given),
            id=id,
            distance=given["distance"] * u.Mpc if "distance" in given else None,
            upper_limit=self._upper_limit[:, row],
            known=Known(**known),
        )

    def _redshift(self, given: dict[str, float]) -> Distribution | float:
        redshift, error = given.get("redshift", np.nan), given.get("redshift_error", 0)
        if not redshift > -0.01 and self._redshift_range is not None:
            return self._redshift_range
        if error <= 0 or not redshift > -0.01:
            return redshift
        low, high = self._redshift_range.support if self._redshift_range else (0.0, MAX_REDSHIFT)
        reach = REDSHIFT_SIGMAS * error
        return TruncatedNormal(
            redshift, error, max(low, redshift - reach), min(high, redshift + reach)
        )

    def fingerprint(self) -> str:
        """Return a hash of all that a fit could depend on, whatever the order of the rows."""
        order = np.argsort(self.ids)
        digest = hashlib.sha256("\0".join(self.ids[order].tolist()).encode())
        digest.update(repr((self._redshift_range, self._settings.get("extinction_curve"))).encode())
        for i, filter in sorted(enumerate(self.filters), key=lambda pair: pair[1].name):
            digest.update(np.r_[filter.wavelength, filter.transmission].tobytes())
            for values in (self._maggies[i], self._errors[i], self._upper_limit[i]):
                digest.update(np.nan_to_num(values[order], nan=-1.0).tobytes())
        for name, values in sorted(self._properties.items()):
            digest.update(name.encode() + np.nan_to_num(values[order], nan=-1.0).tobytes())
        return digest.hexdigest()


def read_catalogue(
    table: Table | str | PathLike[str], config: Config = None, flux_unit: str | None = None
) -> Catalogue:
    """Read a table of photometry.

    Parameters
    ----------
    table
        A file or an astropy Table. With no config it needs ``id``, ``redshift``, and for each band
        ``<sedpy name>`` and ``<sedpy name>_err``.
    config
        A TOML file, or a dictionary like one, that maps the columns.
    flux_unit
        The unit of fluxes that have none in the file or the config.
    """
    settings = read_settings(config)
    if flux_unit is not None:
        stated = settings.photometry.get("unit", flux_unit)
        if stated not in (flux_unit, "?") or "zero_point" in settings.photometry:
            raise InputError("The flux unit is given both here and in the config; keep one.")
        settings = replace(settings, photometry=settings.photometry | {"unit": str(flux_unit)})
    if not isinstance(table, Table):
        table = read_table(table, [settings.table.get("id", "id")])
    if not len(table):
        raise InputError("The table has no rows.")
    return Catalogue(Table(table, copy=False), settings)


def example_catalogue() -> Catalogue:
    """Return the bundled example: one galaxy with GALEX, SDSS and 2MASS photometry."""
    with as_file(files("dustlaw.catalogue") / "data" / "example.ecsv") as path:
        return read_catalogue(path)


def example_galaxy() -> Galaxy:
    """Return the galaxy that ``dustlaw compare --example`` fits."""
    catalogue = example_catalogue()
    return catalogue[catalogue.ids[0]]
