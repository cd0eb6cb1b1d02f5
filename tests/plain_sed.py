"""An SED calculation with no compression, written apart from the package's own."""

import astropy.units as u
import numpy as np
from astropy.constants import L_sun, c
from astropy.cosmology import Planck18

from dustlaw.sed.igm import igm_transmission


def dust_template(emission, qpah, umin, gamma):
    table = emission.light.reshape(len(emission.qpah), len(emission.umin), 2, -1).astype(float)
    for nodes, value in ((emission.qpah, qpah), (emission.umin, umin), ([0, 1], gamma)):
        weights = [np.interp(value, nodes, row) for row in np.eye(len(nodes))]
        table = np.tensordot(weights, table, 1)
    return table / table.sum()


def luminosity_per_pixel(grid, age_weights, p, curve):
    """Return the light that leaves a galaxy of unit mass, and its light without dust."""
    z_weights = [np.interp(10 ** p["logzsol"], 10**grid.logzsol, row) for row in np.eye(7)]
    by_age = age_weights[:, None] * np.tensordot(z_weights, grid.light, 1)
    young, old = by_age[grid.ages_yr < 1e7].sum(axis=0), by_age[grid.ages_yr > 1e7].sum(axis=0)
    screen = 10 ** (-0.4 * p["a_v"] * curve)
    cloud = 10 ** (-0.4 * p["a_v"] * p["birth_ratio"] * 5500 / grid.wave_aa)
    light = (young * cloud + old) * screen
    template = dust_template(grid.dust_emission, p["qpah"], p["umin"], p["gamma"])
    absorbed = (young + old - light).sum()
    for _ in range(30):
        light = light + absorbed * template * screen
        absorbed *= (template * (1 - screen)).sum()
    return light, young + old


def filter_weights(grid, filters, redshift):
    """Return the matrix from luminosity per pixel to maggies, sampling each pixel 16 times."""
    fraction = (np.arange(16) + 0.5) / 16
    observed = (1 + redshift) * np.exp(
        grid.window[0] + np.outer(fraction, np.diff(grid.window, axis=0))
    )
    distance = Planck18.luminosity_distance(redshift)
    unit = (L_sun / (c / u.AA) / (4 * np.pi * distance**2) / (3631 * u.Jy)).to_value("")
    rows = []
    for f in filters:
        response = np.interp(observed, f.wavelength, f.transmission, left=0, right=0).mean(axis=0)
        fine = np.geomspace(f.wavelength[0], f.wavelength[-1], 20_000)
        rows.append(
            response / np.trapezoid(np.interp(fine, f.wavelength, f.transmission), np.log(fine))
        )
    igm = igm_transmission("inoue14", grid.wave_aa, redshift)
    return np.array(rows) * igm * grid.wave_aa * (1 + redshift) * unit


def plain_maggies(prepared, dust, values):
    """Return the photometry of each sample in ``values``, and the same without dust."""
    grid, filters = prepared.grid, prepared.galaxy.filters
    universe_yr = Planck18.age(values["redshift"]).to_value("yr")
    weights, _ = prepared.history.weights(values, grid.ages_yr, universe_yr)
    fluxes, matrices = [], {}
    for i, age_weights in enumerate(weights):
        p = {name: column[i] for name, column in values.items()}
        curve = dust.curve(grid.wave_aa, {name: p[f"dust_{name}"] for name in dust.law.param_names})
        if p["redshift"] not in matrices:
            matrices[p["redshift"]] = filter_weights(grid, filters, p["redshift"])
        light = np.array(luminosity_per_pixel(grid, age_weights, p, curve))
        fluxes.append(10 ** p["log_mformed"] * light @ matrices[p["redshift"]].T)
    return np.transpose(fluxes, (1, 0, 2))
