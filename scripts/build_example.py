"""Build the example photometry from the sample in the kcorrect 5.1.9 wheel.

pip install kcorrect==5.1.9 && python scripts/build_example.py
"""

from importlib.metadata import distribution
from pathlib import Path

import astropy.units as u
import numpy as np
from astropy.coordinates import SkyCoord
from astropy.table import Table

from dustlaw.catalogue.foreground import Foreground
from dustlaw.sed import load_filter

ROOT = Path(__file__).parents[1]
GALEX_ZERO_POINTS = {"FUV": 18.82, "NUV": 20.08}  # AB magnitude of 1 count/s, Morrissey et al. 2007
SDSS_TO_AB = [-0.04, 0.0, 0.0, 0.0, 0.02]  # from the SDSS flux calibration notes
EBV_PER_A_R = 0.86 / 2.751  # Schlegel et al. (1998), rescaled by Schlafly & Finkbeiner (2011)
COMMENTS = [
    "GALEX, SDSS (model fluxes) and 2MASS photometry from data/test/gst_tests_small.fits in the",
    "kcorrect 5.1.9 wheel (Blanton & Roweis 2007; BSD-3-Clause, copyright Michael R. Blanton).",
    "Corrected for Galactic extinction with Gordon et al. (2023). Apertures are not matched.",
]


def bands(sample):
    """Yield each filter's name, with its fluxes and errors in maggies."""
    for band, zero_point in GALEX_ZERO_POINTS.items():
        scale = 10 ** (-0.4 * zero_point)
        yield (
            f"galex_{band}",
            sample[f"{band}_FLUX_AUTO"] * scale,
            sample[f"{band}_FLUXERR_AUTO"] * scale,
        )
    for i, band in enumerate("ugriz"):
        scale = 1e-9 * 10 ** (-0.4 * SDSS_TO_AB[i])
        yield (
            f"sdss_{band}0",
            sample["MODELFLUX"][:, i] * scale,
            sample["MODELFLUX_IVAR"][:, i] ** -0.5 * scale,
        )
    for band, name in zip("JHK", ["twomass_J", "twomass_H", "twomass_Ks"], strict=True):
        flux = 10 ** (-0.4 * (sample[f"{band}_M_EXT"] - load_filter(name).ab_to_vega))
        yield name, flux, flux * sample[f"{band}_MSIG_EXT"] * 0.4 * np.log(10)


def main():
    path = distribution("kcorrect").locate_file("kcorrect/data/test/gst_tests_small.fits")
    sample = np.asarray(Table.read(path, mask_invalid=False))
    error = sample["FUV_FLUXERR_AUTO"]
    good = (error > 0) & (sample["FUV_FLUX_AUTO"] > 10 * error) & (sample["NUV_FLUX_AUTO"] > 0)
    good &= (sample["Z"] > 0.02) & (sample["K_MSIG_EXT"] > 0) & (sample["H_MSIG_EXT"] > 0)
    good &= abs(sample["MODELFLUX"][:, 2] / sample["PETROFLUX"][:, 2] - 1) < 0.1  # a sound aperture
    sample = sample[good][np.argsort(sample["K_MSIG_EXT"][good], kind="stable")[:20]]

    places = SkyCoord(sample["RA"] * u.deg, sample["DEC"] * u.deg)
    names = places.to_string("hmsdms", sep="", precision=0)
    table = Table(
        {"id": [f"J{name.replace(' ', '')}" for name in names]}, meta={"comments": COMMENTS}
    )
    table["redshift"] = np.round(sample["Z"].astype(float), 5)
    columns = list(bands(sample))
    foreground = Foreground([name for name, *_ in columns])
    through = np.array(
        [foreground.transmission(a * EBV_PER_A_R) for a in sample["EXTINCTION"][:, 2]]
    )
    for (name, flux, error), transmission in zip(columns, through.T, strict=True):
        for column, maggies in ((name, flux), (f"{name}_err", error)):
            table[column] = np.round(3631e6 * maggies / transmission, 2) * u.uJy
    table.write(ROOT / "examples" / "sdss_galaxies.ecsv", overwrite=True)
    table[:1].write(ROOT / "src/dustlaw/catalogue/data/example.ecsv", overwrite=True)


if __name__ == "__main__":
    main()
