"""fit-curves beside a curve_fit loop, and assign beside cosmos-synthesizer.

python benchmarks/curves.py FOLDER_WITH_SKIRT_AND_TNG
"""

import common

# isort: split
import contextlib
import sys
import tempfile
import warnings
from pathlib import Path

import astropy.units as u
import h5py
import numpy as np
from astropy.table import Table
from scipy.optimize import curve_fit

from dustlaw import read_table
from dustlaw.curves import assign, read_curves
from dustlaw.laws import LAWS

SIZE, GALAXIES = 237_588, 1_000_000


def library(data, size):
    """Return mixtures of pairs of real curves, with 1% noise."""
    real = [read_curves(data / "skirt" / name) for name in ("mw.csv", "smc.csv")]
    curves, rng = np.vstack([one.normalised()[0] for one in real]), np.random.default_rng(0)
    share, (first, second) = rng.random((size, 1)), rng.integers(len(curves), size=(2, size))
    mixed = curves[first] * share + curves[second] * (1 - share)
    return real[0].wave_aa, mixed * rng.normal(1, 0.01, mixed.shape)


def curve_fit_seconds(law, wave_aa, curves):
    bounds = np.transpose(list(law.limits().values()))

    def fit(curve):
        with contextlib.suppress(RuntimeError):
            curve_fit(law.formula, wave_aa, curve, law().parameters, bounds=bounds)

    with warnings.catch_warnings(action="ignore"):
        return common.seconds_each(fit, curves[:200], rounds=2)


def fitting(data, folder):
    wave_aa, curves = library(data, SIZE)
    with h5py.File(folder / "curves.h5", "w") as file:
        file.update(wavelength=wave_aa, attenuation=curves, galaxy_id=np.arange(len(curves)) // 51)
        file["wavelength"].attrs["unit"] = "Angstrom"
    Table(curves.round(6), names=[f"A_{w:.0f}" for w in wave_aa]).write(folder / "curves.csv")
    cases = [("sommovigo26", "csv", "ecsv")]
    cases += [(name, "h5", "fits") for name, law in LAWS.items() if law.param_names]
    common.header("law", "files", "curve_fit (ms)", "command (s)", "speed-up", "memory (MB)")
    for name, source, target in cases:
        theirs = curve_fit_seconds(LAWS[name], wave_aa, curves)
        ours, memory = common.command(
            "fit-curves",
            folder / f"curves.{source}",
            "--laws",
            name,
            "--out",
            folder / f"f.{target}",
        )
        ratio = f"{theirs * len(curves) / ours:.0f}x"
        common.row(
            name, f"{source} to {target}", f"{1e3 * theirs:.1f}", f"{ours:.1f}", ratio, memory
        )


def synthesizer_curves(table, wave_aa):
    import unyt
    from synthesizer.emission_models.attenuation import SommovigoBartlett2026 as Law

    sfr, log_mstar = np.array(table["sfr"]), np.array(table["log_mstar"])
    p = Law.predict(
        sfr / (np.pi * np.array(table["r_star_kpc"]) ** 2) * unyt.Msun / unyt.yr / unyt.kpc**2,
        np.degrees(np.arccos(np.random.default_rng(0).random(len(sfr)))) * unyt.degree,
        np.array(table["z_gas"]), log_mstar, sfr / 10 ** (log_mstar - 9) / unyt.Gyr, add_noise=True,
    )  # fmt: skip
    shape = (p[name][:, None] for name in ("B_0", "B_1s", "B_2s", "B_3"))
    return p["A_V"][:, None] * Law(*shape).get_tau(wave_aa * unyt.angstrom)


def assigning(data):
    table = read_table(data / "tng" / "tng100.csv")["mstar", "sfr", "gas_Z", "rstar"]
    table.rename_columns(table.colnames, ["log_mstar", "sfr", "z_gas", "r_star_kpc"])
    table = table[np.random.default_rng(0).integers(len(table), size=GALAXIES)]
    wave_aa = np.geomspace(1000, 1e4, 50)
    theirs = common.seconds_each(lambda _: synthesizer_curves(table, wave_aa), [0])
    for jobs in (1, 2):
        ours = common.seconds_each(
            lambda j: assign(table, wavelength=wave_aa * u.AA, jobs=j), [jobs]
        )
        print(f"assign on {jobs} cores: {ours:.2f} s, {theirs / ours:.1f}x ({theirs:.2f} s).")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        fitting(Path(sys.argv[1]), Path(scratch))
    assigning(Path(sys.argv[1]))
