"""Each interface at small, usual and large sizes."""

import common

# isort: split
import subprocess
import sys

import astropy.units as u
import numpy as np
from dust_extinction.parameter_averages import CCM89

import dustlaw
from dustlaw.evidence import GalaxyModel
from dustlaw.laws import LAWS
from dustlaw.sed import filter_names

BROAD = ["galex_FUV", "galex_NUV", *(f"sdss_{b}0" for b in "ugriz"), "twomass_J", "twomass_Ks"]
MANY = BROAD + [n for n in filter_names() if n.startswith(("subaru_suprimecam_ia", "spitzer_i"))]
MANY += [n for n in filter_names() if n.startswith(("herschel", "wise"))]
JWST = [f"jwst_f{n}w" for n in ("090", 115, 150, 200, 277, 356, 444)]


def start_up():
    common.header("start-up", "seconds")
    for words in (
        ["-c", "import dustlaw"],
        ["-m", "dustlaw", "--help"],
        ["-c", "from dust_extinction.parameter_averages import CCM89"],
        ["-c", "from dustlaw import Sommovigo26"],
        ["-m", "dustlaw", "filters", "galex"],
        ["-m", "dustlaw", "convert-law", "calzetti00"],
    ):
        line = [sys.executable, *words]
        seconds = common.seconds_each(lambda c: subprocess.run(c, capture_output=True), [line])
        common.row(f"`{' '.join(words[1:])}`", f"{seconds:.2f}")


def law_calls():
    sizes = (10, 1000, 100_000)
    common.header("time over CCM89's", *(f"{size} wavelengths" for size in sizes))
    grids = [np.geomspace(1300, 9000, size) * u.AA for size in sizes]
    peer = [common.seconds_each(CCM89(), [grid] * 20, 5) for grid in grids]
    for name, law in LAWS.items():
        ours = [common.seconds_each(law(), [grid] * 20, 5) for grid in grids]
        common.row(name, *(f"{ratio:.2f}" for ratio in np.divide(ours, peer)))


def mock(bands, redshift, prior):
    ones = np.ones(len(bands)) * u.uJy
    problem = GalaxyModel(dustlaw.Model(), dustlaw.Galaxy(bands, ones, ones, redshift))
    problem = problem.with_dust(dustlaw.dust_model("noll09"))
    point = np.where(np.array(problem.names) == "a_v", 0.15, 0.6)
    flux = problem.maggies(point[None])[0] * 3631 * u.Jy
    error = np.hypot(0.03 * flux, 0.003 * np.median(flux))
    noise = np.random.default_rng(0).standard_normal(len(bands))
    return dustlaw.Galaxy(bands, flux + error * noise, error, prior or redshift)


def fits():
    cases = [(bands, 0.1, None, "sommovigo26") for bands in (BROAD[2:7], MANY[:40])]
    cases += [(JWST, 7.0, prior, "sommovigo26") for prior in (None, (0.5, 12))]
    cases += [(BROAD, 0.1, None, law) for law in LAWS]
    common.header("bands", "redshift", "law", "seconds", "µs a call", "error of ln Z")
    for bands, redshift, prior, law in cases:
        seconds, result = common.timed(
            dustlaw.compare, mock(bands, redshift, prior), law, progress=False
        )
        each = 1e6 * seconds / result.best.n_calls
        common.row(
            len(bands),
            prior or redshift,
            law,
            f"{seconds:.1f}",
            f"{each:.1f}",
            f"{result.best.ln_z_err:.2f}",
        )


if __name__ == "__main__":
    start_up()
    law_calls()
    fits()
