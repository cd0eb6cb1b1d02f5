"""FSPS's stellar populations as a grid for the compiled path, cached on disk."""

import hashlib
import io
import json
import os
import sys
from concurrent.futures import BrokenExecutor
from dataclasses import replace
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import fsps
import numpy as np
from platformdirs import user_cache_path

from dustlaw.arrays import Array
from dustlaw.errors import InputError
from dustlaw.files import write_atomically
from dustlaw.progress import progress_bar
from dustlaw.prospector import emission, fortran
from dustlaw.prospector.home import data_fingerprint, libraries
from dustlaw.sed.model import L_SUN_ERG_S
from dustlaw.starlight import Grid, Torus
from dustlaw.starlight.grid import pixel_windows
from dustlaw.workers import local_pool

CACHE_VERSION = 1
POINT = 1e-7  # half the width in ln λ of a pixel at which a filter is sampled


def stars_key(population: Any) -> str:
    """Return a hash of everything on which a population's tables depend."""
    depends_on = [
        CACHE_VERSION,
        version("fsps"),
        libraries(),
        fortran.setup_flags(),
        fortran.stellar_settings(population),
        data_fingerprint(),
    ]
    return hashlib.sha256(json.dumps(depends_on).encode()).hexdigest()[:24]


def _tabulate(population: Any, progress: bool) -> dict[str, Array]:
    population.params.dirtiness = fortran.STALE_STARS  # another population may have run since
    logzsol = np.log10(population.zlegend / population.solar_metallicity)
    with (
        fortran.restoring(population, ["logzsol", "tage"]),
        progress_bar("Tabulating FSPS, once", len(logzsol), "metallicities", progress) as bar,
    ):
        for value in logzsol:
            population.params["logzsol"] = value - 1e-6
            population.get_spectrum(tage=13.0)
            bar.update()
        spectra, surviving, log_lbol = population._all_ssp_spec()
    return {
        "light": (spectra.T * emission.pixel_hz()).astype(np.float32),
        "surviving": surviving.T,
        "log_lbol": log_lbol.T,
        "logzsol": logzsol,
        "log_ages": population.ssp_ages,
    }


def _stars(population: Any, progress: bool) -> dict[str, Array]:
    folder = Path(os.environ.get("DUSTLAW_CACHE") or user_cache_path("dustlaw"))
    path = folder / f"fsps-{stars_key(population)}.npz"
    try:
        with path.open("rb") as stream, np.load(stream) as stored:
            return {n: stored[n] for n in ("light", "surviving", "log_lbol", "logzsol", "log_ages")}
    except (FileNotFoundError, NotADirectoryError):
        pass
    except (OSError, ValueError, EOFError, KeyError, BadZipFile):
        print(f"dustlaw: {path} is damaged, and will be made again.", file=sys.stderr)
    tables, image = _tabulate(population, progress), io.BytesIO()
    np.savez(image, allow_pickle=False, **tables)
    try:
        write_atomically(path, image.getvalue())
    except OSError as error:
        print(f"dustlaw: the grid is not cached ({error}); set DUSTLAW_CACHE.", file=sys.stderr)
    return tables


def _windows(point_sampled: bool) -> Array:
    ln_wave = np.log(emission.wavelengths())
    if point_sampled:
        return np.array([ln_wave - POINT, ln_wave + POINT])
    return pixel_windows(ln_wave)


def _with_separate_lines(grid: Grid) -> Grid:
    """Give each line a pixel of its own, out of the IGM's reach as in Prospector."""
    assert grid.nebula is not None and grid.dust_emission is not None and grid.torus is not None
    line_aa = emission.line_wavelengths()
    order = np.argsort(np.r_[grid.wave_aa, line_aa])

    def joined(pixels: Array, lines: Any = 0) -> Array:
        lines = np.broadcast_to(lines, (*pixels.shape[:-1], len(line_aa))).astype(pixels.dtype)
        return np.concatenate([pixels, lines], axis=-1).take(order, axis=-1)

    nebula = replace(
        grid.nebula,
        log_continuum=joined(grid.nebula.log_continuum, -200.0),
        line_profiles=joined(0 * grid.nebula.line_profiles, np.eye(len(line_aa))),
    )
    return replace(
        grid,
        wave_aa=joined(grid.wave_aa, line_aa),
        window=joined(grid.window, np.log(line_aa) + np.array([[-POINT], [POINT]])),
        igm_applies=joined(grid.igm_applies, False),
        light=joined(grid.light),
        dust_emission=replace(grid.dust_emission, light=joined(grid.dust_emission.light)),
        torus=replace(grid.torus, light=joined(grid.torus.light)),
        nebula=nebula,
    )


def tabulated_grid(population: Any, setting: Any, point_sampled: bool, progress: bool) -> Grid:
    """Return the grid of a population, whose other parameters ``setting(name)`` gives."""
    stars = _stars(population, progress)
    ages_yr, nebula = 10 ** stars["log_ages"], None
    if setting("add_neb_emission"):
        nebula = emission.ionised(
            stars["light"], ages_yr, setting("frac_obrun"), setting("add_neb_continuum")
        )
    grid = Grid(
        name=f"fsps {'+'.join(libraries())} {stars_key(population)}",
        wave_aa=emission.wavelengths(),
        window=_windows(point_sampled),
        igm_applies=np.ones(len(emission.wavelengths()), dtype=bool),
        ages_yr=ages_yr,
        n_young=int(np.searchsorted(stars["log_ages"], setting("dust_tesc"), side="right")),
        solar_z=float(population.solar_metallicity),
        logzsol=stars["logzsol"],
        interpolate_log_z=True,
        light=stars["light"],
        surviving=stars["surviving"],
        igm="madau95" if setting("add_igm_absorption") else None,
        dust_emission=emission.dust_emission(),
        nebula=nebula,
        torus=Torus(*emission.torus_templates(), stars["log_lbol"]),
    )
    return _with_separate_lines(grid) if nebula and not setting("nebemlineinspec") else grid


def _default_grid(gas_logu: float) -> Grid:
    population = fsps.StellarPopulation(zcontinuous=1, add_neb_emission=True, nebemlineinspec=False)
    grid = tabulated_grid(population, population.params.__getitem__, False, progress=True)
    assert grid.nebula is not None
    if not grid.nebula.gas_logu[0] <= gas_logu <= grid.nebula.gas_logu[-1]:
        raise InputError(f"gas_logu must be between -4 and -1, not {gas_logu}.")
    light = grid.light.copy()
    for stars, photons, logzsol in zip(light, grid.nebula.photons, grid.logzsol, strict=True):
        stars[: len(photons)] += photons[:, None] * grid.nebula.light(logzsol, gas_logu)
    return replace(
        grid,
        light=light * np.float32(emission.L_SUN_ERG_S / L_SUN_ERG_S),
        igm="inoue14",
        igm_applies=np.ones(len(grid.wave_aa), dtype=bool),
        nebula=None,
        torus=None,
    )


@lru_cache(maxsize=2)
def fsps_grid(gas_logu: float = -2.5) -> Grid:
    """Return FSPS's default populations with their gas, for ``Model(grid=fsps_grid)``.

    They are made in another process, which leaves this one's FSPS state and memory alone.
    """
    with local_pool(1) as pool:
        try:
            return pool.submit(_default_grid, gas_logu).result()
        except BrokenExecutor:
            raise InputError("FSPS stopped. Does SPS_HOME match the installed fsps?") from None
