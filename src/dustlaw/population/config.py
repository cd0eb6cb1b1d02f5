"""The config file of ``dustlaw abc``. docs/populations.md describes every key."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

import astropy.units as u

from dustlaw.config import NUMBER, Schema, checked, read_toml
from dustlaw.errors import InputError, unknown
from dustlaw.population.population import Population
from dustlaw.population.survey import PAPER_BANDS, PAPER_LIMITS, Survey
from dustlaw.starlight import Grid
from dustlaw.tables import read_table
from dustlaw.tables.arrays_file import Stored, stored_arrays, table_of
from dustlaw.tables.galaxies import UNITS, GalaxyColumns

MASSES, SPECTRA = ("mass_formed", "ages", "metallicities"), ("luminosity", "wavelength")
SECTIONS: dict[str, Schema] = {
    "simulation": {
        **dict.fromkeys(["file", "grid", *MASSES, *SPECTRA], str),
        **dict.fromkeys(["volume_mpc3", "redshift"], NUMBER),
        "columns": dict,
    },
    "survey": {"file": str, "volume_mpc3": NUMBER, "limits": dict, "bands": list},
    "abc": {"particles": int, "generations": int, "min_acceptance": NUMBER},
}


def _from_arrays(
    arrays: dict[str, Stored], settings: dict[str, Any], grid: Grid, bands: Any
) -> Population:
    def named(key: str) -> tuple[Stored, Callable[[], u.UnitBase]]:
        if key not in settings:
            raise InputError(f"[simulation] needs {key}, the name of that dataset.")
        name, _, unit = settings[key].partition(":")
        if name not in arrays:
            raise unknown("dataset", name, arrays)
        return arrays[name], lambda: arrays[name].unit(unit, f'Write {key} = "{name}:UNIT".')

    (light, unit), (axis, axis_unit) = map(
        named, (MASSES if "mass_formed" in settings else SPECTRA)[:2]
    )
    galaxies = GalaxyColumns(table_of(arrays.values(), len(light.data)), settings.get("columns"))
    found = {name: galaxies.find(name) for name in ("log_mstar", "sfr", "inclination")}
    options: dict[str, Any] = {
        name: v * (UNITS[name] or 1) for name, v in found.items() if v is not None
    }
    options |= {"unit": unit(), "bands": bands}
    if "mass_formed" not in settings:
        return Population.from_spectra(axis.data[:] * axis_unit(), light.data, **options)
    metallicities = named("metallicities")[0].data[:]
    return Population.from_masses(
        light.data, axis.data[:] * axis_unit(), metallicities, grid=grid, **options
    )


def _population(path: Path, settings: dict[str, Any], grid: Grid, bands: Any) -> Population:
    if settings.keys() & {*MASSES, *SPECTRA}:
        with stored_arrays(path) as arrays:
            return _from_arrays(arrays, settings, grid, bands)
    galaxies = GalaxyColumns(read_table(path), settings.get("columns"))
    if "redshift" not in settings:
        raise InputError("[simulation] needs the redshift, to give its galaxies histories.")
    options = {"sfr": galaxies["sfr"] * UNITS["sfr"], "redshift": settings["redshift"]}
    if (inclination := galaxies.find("inclination")) is not None:
        options["inclination"] = inclination * u.deg
    return Population.from_histories(
        log_mstar=galaxies["log_mstar"],
        metallicity=galaxies["z_star"],
        grid=grid,
        bands=bands,
        **options,
    )


def read_abc_config(path: str | PathLike[str], find_grid: Callable[[str], Grid]) -> dict[str, Any]:
    """Return the keywords of `run_abc`. File names are relative to the config."""
    top = dict.fromkeys([*SECTIONS, "priors"], dict) | {"seed": int}
    config, folder = checked(read_toml(path), top, "the config"), Path(path).parent
    simulation, survey, abc = (checked(config.get(n, {}), s, f"[{n}]") for n, s in SECTIONS.items())
    if "file" not in simulation or "file" not in survey:
        raise InputError("The config needs a file under both [simulation] and [survey].")
    checked(columns := simulation.get("columns", {}), dict.fromkeys(columns, str), "columns")
    bands = [str(band) for band in survey.get("bands", PAPER_BANDS)]
    job = {"survey": Survey(folder / survey["file"], survey.get("limits", PAPER_LIMITS), bands)}
    for name, section in (("simulation", simulation), ("survey", survey)):
        if "volume_mpc3" in section:
            job[f"{name}_volume"] = section["volume_mpc3"] * u.Mpc**3
    grid = find_grid(simulation.get("grid", "bc03"))
    population = _population(folder / simulation["file"], simulation, grid, bands)
    return {
        "population": population,
        "priors": config.get("priors"),
        "seed": config.get("seed", 0),
        **job,
        **abc,
    }
