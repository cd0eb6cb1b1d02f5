"""Absolute magnitudes of the SDSS and GALEX galaxies in kcorrect's test sample, for `dustlaw abc`.

pip install kcorrect
mkdir run && cp examples/abc.toml run/ && cp FOLDER/tng100.csv run/
python examples/sdss_colours.py run/sdss_colours.ecsv
dustlaw abc run/abc.toml --out results/abc
"""

import sys
from importlib.metadata import distribution

import numpy as np
from astropy.table import Table
from kcorrect.kcorrect import Kcorrect

BANDS = ["galex_FUV", "galex_NUV", *(f"sdss_{band}0" for band in "ugriz")]
GALEX_ZERO_POINTS = np.array([18.82, 20.08])  # AB magnitude of 1 count/s (Morrissey et al. 2007)
GALEX_PER_A_R = np.array([8.24, 8.20]) / 2.751  # Galactic extinction (Wyder et al. 2007)
MAX_REDSHIFT = 0.1  # to which the sample is roughly complete within the limits of abc.toml
CALIBRATION_MAG = np.array([0.05, 0.03, 0.05, 0.02, 0.02, 0.02, 0.03])


def absolute_magnitudes():
    path = distribution("kcorrect").locate_file("kcorrect/data/test/gst_tests_small.fits")
    sample = np.asarray(Table.read(path, mask_invalid=False))
    flux, error = (
        np.c_[sample[f"FUV_{name}_AUTO"], sample[f"NUV_{name}_AUTO"]]
        * 10 ** (-0.4 * GALEX_ZERO_POINTS)
        for name in ("FLUX", "FLUXERR")
    )
    kept = (
        np.all((error > 0) & (flux > 2 * error), axis=1)
        & (sample["Z"] > 0.02)
        & (sample["Z"] < MAX_REDSHIFT)
    )
    sample = sample[kept]
    extinction = np.c_[sample["EXTINCTION"][:, [2]] * GALEX_PER_A_R, sample["EXTINCTION"]]
    flux = np.c_[flux[kept], 1e-9 * sample["MODELFLUX"]]
    relative = np.c_[error[kept], 1e-9 * sample["MODELFLUX_IVAR"] ** -0.5] / abs(flux)
    error_mag, maggies = (
        np.hypot(1.0857 * relative, CALIBRATION_MAG),
        flux * 10 ** (0.4 * extinction),
    )

    data = {
        "redshift": sample["Z"],
        "maggies": maggies,
        "ivar": (maggies * error_mag / 1.0857) ** -2,
    }
    kcorrect = Kcorrect(responses=BANDS, redshift_range=[0.0, 0.3], nredshift=300)
    absolute = kcorrect.absmag(coeffs=kcorrect.fit_coeffs(**data), **data)
    table = Table()
    for i in (0, 1, 3, 4):
        table[BANDS[i]], table[f"{BANDS[i]}_err"] = absolute[:, i], error_mag[:, i]
    return table


if __name__ == "__main__":
    absolute_magnitudes().write(sys.argv[1], overwrite=True)
