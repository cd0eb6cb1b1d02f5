"""Each whole command on a small input, a usual one, and one ten times as large.

python benchmarks/commands.py [COMMAND ...]
"""

import common

# isort: split
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import h5py
import mock_population as mock
import numpy as np
from astropy.table import Table
from families import WAVE_AA, family

import dustlaw
from dustlaw.curves import assign
from dustlaw.evidence.folder import Folder

CURVES = (3000, 237_588, 2_375_880)


def photometry(folder, size):
    table = Table.read(common.ROOT / "examples" / "sdss_galaxies.ecsv")
    table[np.arange(size) % len(table)].write(path := folder / "photometry.fits")
    return [path]


def study(folder, size):
    options = {"sampler": dustlaw.Sampler(50), "out": folder, "progress": False}
    result = dustlaw.compare(dustlaw.example_galaxy(), "calzetti00,noll09", **options)
    for fit in result.fits.values():
        few = {name: values[:50] for name, values in fit.samples.items()}  # spares the disk
        fit = replace(fit, samples=few, model_maggies=fit.model_maggies[:50])
        for id in range(size - 1):
            Folder(folder).add(replace(fit, id=str(id)))
    return [folder]


def curves(folder, size):
    with h5py.File(path := folder / "curves.h5", "w") as file:
        file.update(wavelength=WAVE_AA, attenuation=family("4, Eq. 7", size).normalised()[0])
    return [path, "--wavelength-unit", "AA"]


def galaxies(folder, size):
    table, rng = Table(mock.properties(size)), np.random.default_rng(1)
    table["z_gas"], table["r_star_kpc"] = rng.uniform([0.01, 1], [0.03, 6], (size, 2)).T
    table.write(path := folder / "galaxies.fits")
    return [path]


def fits(folder, size):
    assign(*galaxies(folder, size)).write(path := folder / "fits.fits")
    return [path]


def abc_config(folder, size):
    galaxies(folder, size)
    mock.catalogue_of(mock.population(20_000, seed=1)).write(folder / "survey.fits")
    (path := folder / "abc.toml").write_text(
        '[simulation]\nfile = "galaxies.fits"\nredshift = 0\n'
        '[survey]\nfile = "survey.fits"\n[abc]\ngenerations = 3\n'
    )
    return [path]


CASES = {  # what makes the input, its sizes, the output's name, and further options
    "init": (photometry, (100, 100_000, 1_000_000), "out.toml", ""),
    "report": (study, (10, 300, 3000), None, ""),
    "fit-curves": (curves, CURVES, "out.fits", ""),
    "assign": (galaxies, (1000, 10**6, 10**7), "out.fits", "--angstrom-grid 1000 10000 50"),
    "abc": (abc_config, (2000, 20_000, 200_000), "out", ""),
    "dimension": (curves, CURVES, None, ""),
    "derive-law": (curves, CURVES, "out.toml", "--rounds 1"),
    "derive-relations": (fits, CURVES, "out.toml", "--rounds 1"),
}

common.header("command", "sizes", "seconds", "memory (MB)")
for name in sys.argv[1:] or CASES:
    (make, sizes, out, options), results = CASES[name], []
    for size in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            words = [*make(Path(scratch), size), *options.split()]
            words += ["--out", Path(scratch) / out] if out else []
            results.append(common.command(name, *words))
    columns = [sizes, *np.transpose(results)]
    common.row(f"`{name}`", *(" / ".join(f"{v:,.0f}" for v in column) for column in columns))
