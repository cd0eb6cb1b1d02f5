"""Bagpipes, set up to describe the same galaxies as dustlaw's own model."""

import astropy.units as u
import numpy as np
from astropy.cosmology import Planck18

from dustlaw import Galaxy, Model, dust_model
from dustlaw.evidence import GalaxyModel
from dustlaw.sed import load_filter

BANDS = [
    "galex_FUV", "galex_NUV", "sdss_u0", "sdss_g0", "sdss_r0", "sdss_i0", "sdss_z0", "twomass_J",
    "twomass_Ks", "spitzer_irac_ch1", "spitzer_irac_ch4", "spitzer_mips_24", "herschel_pacs_100",
    "herschel_spire_350",
]  # fmt: skip


def write_filters(names, folder):
    """Write sedpy's filters as the text files that Bagpipes reads."""
    for name in names:
        np.savetxt(
            folder / name, np.c_[load_filter(name).wavelength, load_filter(name).transmission]
        )
    return [str(folder / name) for name in names]


def bagpipes_components(p):
    age_gyr = p["age_fraction"] * Planck18.age(p["redshift"]).to_value("Gyr")
    history = {"age": age_gyr, "tau": p["tau_gyr"], "massformed": p["log_mformed"]}
    dust = {"type": "CF00", "n": -p["dust_delta"], "Av": p["a_v"], "eta": 1 + p["birth_ratio"]}
    return {
        "redshift": p["redshift"],
        "t_bc": 0.01,
        "delayed": history | {"metallicity": 10 ** p["logzsol"]},
        "nebular": {"logU": -2.5},
        "dust": dust | {name: p[name] for name in ("qpah", "umin", "gamma")},
    }


def ratios_to_bagpipes(folder, redshifts, draws):
    """Return dustlaw's photometry over Bagpipes', and the rest wavelengths, as (galaxies, bands).

    The law is λ^-1, the one curve for which both codes' birth clouds are the same. Bagpipes labels
    its dust templates one step too low above U_min = 8, so the draws stay below that.
    """
    import bagpipes

    filters, rng = write_filters(BANDS, folder), np.random.default_rng(0)
    priors = {"a_v": (0, 2), "age_fraction": (0.05, 0.95), "tau_gyr": (0.5, 10), "umin": (0.2, 8)}
    priors |= {"logzsol": (-1.5, 0.4), "qpah": (2.5, 4.5), "gamma": (0, 0.1)}
    model, peer, ratios, rest_aa = Model("delayed-tau", priors), None, [], []
    for redshift in redshifts:
        distance = np.interp(redshift, bagpipes.utils.z_array, bagpipes.utils.ldist_at_z) * u.Mpc
        ones = np.ones(len(BANDS)) * u.uJy
        prepared = GalaxyModel(model, Galaxy(BANDS, ones, ones, redshift, distance=distance))
        problem = prepared.with_dust(dust_model("powerlaw", {"delta": -1.0}))
        cube = rng.random((draws, len(problem.names)))
        values = problem.parameters(cube)
        for i, maggies in enumerate(problem.maggies(cube)):
            components = bagpipes_components({name: column[i] for name, column in values.items()})
            if peer is None:
                # Asking for a spectrum raises its sampling from R = 100, too coarse for lines.
                wave = np.geomspace(1000, 3e4, 50)
                peer = bagpipes.model_galaxy(components, filters, wave, phot_units="ergscma")
            peer.update(components)
            pivot = np.array([load_filter(name).wave_pivot for name in BANDS])
            theirs = peer.photometry * pivot**2 / 2.99792458e18 / 3631e-23
            ratios.append(maggies / np.maximum(theirs, 1e-300))
            rest_aa.append(prepared.photometry.wave_aa / (1 + redshift))
    return np.array(ratios), np.array(rest_aa)
