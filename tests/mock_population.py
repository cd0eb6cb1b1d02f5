"""A made-up population, and the plain calculation of its magnitudes."""

import astropy.units as u
import numpy as np
from astropy.constants import c
from astropy.table import Table
from sedpy.observate import load_filters

from dustlaw.population import EDA, Population
from dustlaw.population.survey import PAPER_BANDS
from dustlaw.starlight import bundled_grid

TRUTH = EDA(
    m_tau_mass=0.9, m_tau_ssfr=0.5, c_tau=1.4, m_delta_mass=-0.15, m_delta_ssfr=-0.2, c_delta=-0.1
)
WAVE_AA = np.geomspace(912, 1e4, 4482)


def properties(size, seed=0):
    rng = np.random.default_rng(seed)
    log_mstar = 9.6 + rng.exponential(0.5, size).clip(0, 2.2)
    log_ssfr = np.where(
        rng.random(size) < 0.3, rng.normal(-11.5, 0.5, size), rng.normal(-10, 0.3, size)
    )
    return {"log_mstar": log_mstar, "sfr": 10 ** (log_mstar + log_ssfr) * u.Msun / u.yr}


def population(size, seed=0):
    return Population.from_histories(**properties(size, seed), metallicity=0.015)


def catalogue_of(simulated, dust=TRUTH, error=0.03, seed=99):
    """Return the magnitudes that a survey would list."""
    true, rng, table = simulated.attenuate(dust, seed=seed), np.random.default_rng(seed), Table()
    for band in PAPER_BANDS:
        table[band], table[f"{band}_err"] = rng.normal(true[band], error), np.full(len(true), error)
    return table[table["galex_FUV"] < 0]


def spectra(size, seed=0):
    """Return L_λ in Lsun/Å: mixtures of populations of all ages, some of them purely old."""
    grid, rng = bundled_grid(), np.random.default_rng(seed)
    wide = np.ptp(grid.window, axis=0) > 1e-5
    per_aa = (grid.light[4] / (np.ptp(grid.window, axis=0) * grid.wave_aa))[:, wide]
    table = np.array([np.interp(WAVE_AA, grid.wave_aa[wide], row) for row in per_aa])
    youngest = rng.choice([1e6, 1e8, 3e9], (size, 1))
    return rng.exponential(1, (size, len(table))) * grid.ages_yr * (grid.ages_yr > youngest) @ table


def band_weights():
    """Return the matrix from L_λ to maggies at 10 pc, by the trapezoid rule."""
    unit = (u.Lsun / u.AA * u.AA**2 / c / (4 * np.pi * (10 * u.pc) ** 2) / (3631 * u.Jy)).to_value(
        ""
    )
    rows = [
        np.interp(WAVE_AA, f.wavelength, f.transmission, 0, 0) for f in load_filters(PAPER_BANDS)
    ]
    return np.transpose([unit * row * WAVE_AA**2 / row.sum() for row in rows])


def plain_magnitudes(l_lambda, a_v, delta, weights):
    """Apply Eqs. 1, 2, 5 and 7 of Hahn et al. (2022) at every wavelength."""
    x = 1e4 / WAVE_AA
    blue, red = -2.156 + 1.509 * x - 0.198 * x**2 + 0.011 * x**3, -1.857 + 1.040 * x
    drude = (WAVE_AA * 350) ** 2 / ((WAVE_AA**2 - 2175**2) ** 2 + (WAVE_AA * 350) ** 2)
    k = 2.659 * np.where(WAVE_AA < 6300, blue, red) + 4.05 + (0.85 - 1.9 * delta[:, None]) * drude
    attenuation = a_v[:, None] * k * (WAVE_AA / 5500) ** delta[:, None] / 4.05
    return -2.5 * np.log10((l_lambda * 10 ** (-0.4 * attenuation)) @ weights)
