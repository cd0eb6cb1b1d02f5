"""FSPS's tables of dust, torus and nebular emission, as luminosity per pixel of its spectra."""

from functools import cache

import numpy as np
from fsps.fsps import driver
from scipy.interpolate import make_interp_spline

from dustlaw.arrays import Array
from dustlaw.prospector.fortran import setup_flags
from dustlaw.prospector.home import libraries, sps_home
from dustlaw.starlight import DustEmission, Nebula
from dustlaw.starlight.grid import bracket

C_AA_PER_S, L_SUN_ERG_S, PLANCK = 2.9979e18, 3.839e33, 6.6261e-27  # as FSPS rounds them
QPAH = np.array([0.47, 1.12, 1.77, 2.5, 3.19, 3.9, 4.58])
UMIN = np.array(
    [0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 0.8, 1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 7, 8, 12, 15, 20, 25]
)
PHOTON_UNIT = 1e46  # per second and solar mass; keeps the tables within single precision


@cache
def wavelengths() -> Array:
    """Return the wavelengths of FSPS's spectra, in Å."""
    return driver.get_lambda(driver.get_nspec())


def _trapezoid_weights(x: Array) -> Array:
    step = abs(np.diff(x))
    return (np.r_[step, 0] + np.r_[0, step]) / 2


@cache
def pixel_hz() -> Array:
    """Return the width of each pixel, with which a sum is FSPS's integral over frequency."""
    return _trapezoid_weights(C_AA_PER_S / wavelengths())


def _last_below(wave_aa: float) -> int:
    return max(int(np.searchsorted(wavelengths(), wave_aa, side="right")) - 1, 0)


def _linear(x: Array, table: Array, at: Array) -> Array:
    """Interpolate along the last axis and, as FSPS does, extrapolate."""
    return make_interp_spline(x, table, k=1, axis=-1)(at)


@cache
def dust_emission() -> DustEmission:
    """Return the Draine & Li (2007) templates."""
    first = _last_below(1e4)
    light = np.zeros((len(QPAH), 2 * len(UMIN), len(wavelengths())))
    for i, templates in enumerate(light):
        path = sps_home() / "dust" / "dustem" / f"DL07_MW3.1_{i}0.dat"
        table = np.loadtxt(path, skiprows=2).T
        templates[:, first:] = _linear(1e4 * table[0], table[1:], wavelengths()[first:])
    light = np.maximum(light, 0).reshape(-1, light.shape[-1]) * pixel_hz()
    return DustEmission(QPAH, UMIN, light / light.sum(axis=1).mean())


@cache
def torus_templates() -> tuple[Array, Array]:
    """Return the optical depths and spectra of Nenkova et al. (2008)."""
    rows = (sps_home() / "dust" / "Nenkova08_y010_torusg_n10_q2.0.dat").read_text().splitlines()
    tau, table = np.loadtxt(rows[3:4]), np.loadtxt(rows[4:]).T
    span = slice(_last_below(table[0, 0]), _last_below(table[0, -1]) + 1)
    light = np.zeros((len(tau), len(wavelengths())))
    log_light = _linear(np.log(table[0]), np.log(table[1:] + 1e-30), np.log(wavelengths()[span]))
    light[:, span] = np.maximum(np.exp(log_light) - 1e-30, 0)
    return tau, light * pixel_hz()


@cache
def _cloudy_table(kind: str) -> tuple[list[Array], Array, Array]:
    """Return the axes (log Z, age, log U), the wavelengths, and the log of the light."""
    grains = "WD" if setup_flags()[2] else "ND"
    path = sps_home() / "nebular" / f"ZAU_{grains}_{libraries()[0]}.{kind}"
    rows = [row for row in path.read_text().splitlines() if row.strip()]
    axes = [np.unique(column) for column in np.loadtxt(rows[2::2]).T]
    light = np.loadtxt(rows[3::2]).reshape(*map(len, axes), -1)
    return axes, np.loadtxt(rows[1:2]), np.log((light + 1e-95) * PHOTON_UNIT)


@cache
def line_wavelengths() -> Array:
    """Return the wavelengths of the emission lines, in Å."""
    return driver.get_emlambda(driver.get_nemline())


def line_profiles() -> Array:
    """Return the (lines, pixels) Gaussians with which FSPS adds lines to a spectrum."""
    wave_aa, line_aa = wavelengths(), line_wavelengths()[:, None]
    pixel = np.clip(np.searchsorted(wave_aa, line_aa, side="right") - 1, 0, len(wave_aa) - 2)
    resolution = line_aa * abs(driver.get_res(len(wave_aa)))[pixel] * 1e13 / C_AA_PER_S
    sigma = np.maximum(np.diff(wave_aa)[pixel] * 2 / 2.355, resolution)
    per_aa = np.exp(-0.5 * ((wave_aa - line_aa) / sigma) ** 2) / (np.sqrt(2 * np.pi) * sigma)
    return per_aa * line_aa**2 / C_AA_PER_S * pixel_hz()


def ionised(light: Array, ages_yr: Array, frac_obrun: float, continuum: bool) -> Nebula:
    """Return the gas around stars, whose Lyman continuum it takes out of ``light``."""
    (gas_logz, gas_ages, gas_logu), cloudy_aa, log_continuum = _cloudy_table("cont")
    n_ages = int(np.searchsorted(np.log10(ages_yr), np.log10(gas_ages[-1]), side="right"))
    index, weight = bracket(np.log10(gas_ages), np.log10(ages_yr[:n_ages]))
    log_continuum, log_lines = (
        np.einsum("ak,zakup->zuap", weight, table[:, index])
        for table in (log_continuum, _cloudy_table("lines")[2])
    )
    log_continuum = _linear(cloudy_aa, log_continuum, wavelengths()) + np.log(pixel_hz())

    lyman = slice(_last_below(912.0) + 1)
    hz = C_AA_PER_S / wavelengths()[lyman]
    photons_per_light = _trapezoid_weights(hz) / pixel_hz()[lyman] / (PLANCK * hz) * L_SUN_ERG_S
    photons = light[:, :n_ages, lyman] @ photons_per_light * (1 - frac_obrun) / PHOTON_UNIT
    light[:, :n_ages, lyman] *= frac_obrun
    if not continuum:
        log_continuum = np.full_like(log_continuum, -200.0)
    return Nebula(gas_logz, gas_logu, log_continuum, log_lines, line_profiles(), photons)
