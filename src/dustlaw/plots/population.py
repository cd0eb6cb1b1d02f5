"""Figures of a simulated population and its dust, after Hahn et al. (2022)."""

from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import Table
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.stats import binned_statistic_2d

from dustlaw.arrays import Array
from dustlaw.plots.corner_plot import contours, overlaid_corner
from dustlaw.plots.style import colour, new_figure, save, spread_band, wavelength_axis
from dustlaw.population import Population, Posterior, Survey
from dustlaw.priors import DustModel, prescription
from dustlaw.priors.eda import EDA, PRIORS

QUIESCENT_LOG_SSFR = -11.0
MAX_POINTS = 20_000
NO_DUST = EDA(**dict.fromkeys(PRIORS, 0.0))
MASS_LABEL, SSFR_LABEL = r"log $M_*$ (M$_\odot$)", "log sSFR (1/yr)"


def _log_ssfr(galaxies: Table) -> Array:
    return np.maximum(
        np.log10(np.maximum(galaxies["sfr"].value, 1e-30)) - galaxies["log_mstar"], -14
    )


def _kinds(galaxies: Table) -> list[tuple[str, str, Array]]:
    forming = _log_ssfr(galaxies) > QUIESCENT_LOG_SSFR
    kinds = ("star-forming", colour(0), forming), ("quiescent", colour(2), ~forming)
    return [(f"{name} ({rows.sum()})", ink, rows) for name, ink, rows in kinds if rows.any()]


def colours_figure(population: Population, survey: Survey, dust: Any) -> Figure:
    """Draw the colour-magnitude relations with dust, without, and observed (Figs. 3 and 6)."""
    figure = new_figure(9.5, 4)
    samples = {
        "no dust": (survey.observe(population, NO_DUST), "0.65"),
        "with dust": (survey.observe(population, dust), colour(0)),
        "observed": (survey.real, "k"),
    }
    panels = zip(
        figure.subplots(1, 2), ("$g - r$", "FUV − NUV"), ((0, 1.3), (-0.6, 3)), strict=True
    )
    for i, (axes, label, span) in enumerate(panels, 1):
        for observed, ink in samples.values():
            points = observed.observables[:, observed.selected]
            contours(axes, points[0], points[i], [(-24, -19.5), span], ink)
        axes.set(xlim=(-19.5, -24), ylim=span, xticks=range(-24, -19), xlabel="$M_r$", ylabel=label)
    handles = [Line2D([], [], color=ink, label=name) for name, (_, ink) in samples.items()]
    figure.axes[1].legend(handles=handles, frameon=False, title="68% and 95%")
    return figure


def _scatter_by_kind(galaxies: Table, x: Array, y: Array, **axis_settings: Any) -> Figure:
    figure = new_figure(5.5, 4)
    axes = figure.subplots()
    for name, ink, rows in _kinds(galaxies):
        axes.plot(x[rows], y[rows], ".", c=ink, ms=2, alpha=0.4, label=name)
    axes.set(**axis_settings)
    axes.legend(frameon=False, markerscale=5)
    return figure


def slope_figure(galaxies: Table) -> Figure:
    """Draw the attenuation-slope relation (Fig. 8)."""
    dusty = galaxies[galaxies["a_v"] > 0]
    axis = {"xlabel": "$A_V$ (mag)", "ylabel": "$A_{1500} / A_V$", "ylim": (0, None)}
    return _scatter_by_kind(dusty, dusty["a_v"], dusty["a_1500"] / dusty["a_v"], **axis)


def curves_figure(galaxies: Table, dust: DustModel) -> Figure:
    """Draw the median and 68% range of the curves of each kind of galaxy (Figs. 9 and 10)."""
    figure, wave_aa = new_figure(5.5, 4), np.geomspace(1200, 1e4, 120)
    axes = figure.subplots()
    curves = galaxies["a_v"].value[:, None] * dust.curve(wave_aa, galaxies)
    for name, ink, rows in _kinds(galaxies):
        spread_band(axes, wave_aa / 1e4, curves[rows], ink, name)
    axes.set(ylabel=r"$A_\lambda$ (mag)", xlim=(0.12, 1), ylim=(0, None))
    wavelength_axis(axes)
    axes.legend(frameon=False)
    return figure


def plane_figure(galaxies: Table) -> Figure:
    """Draw the median A_V and A_1500 over mass and sSFR (Fig. 11)."""
    figure = new_figure(10, 4)
    for axes, name, label in zip(
        figure.subplots(1, 2, sharey=True), ("a_v", "a_1500"), ("$A_V$", "$A_{1500}$"), strict=True
    ):
        if len(galaxies):
            place = galaxies["log_mstar"], _log_ssfr(galaxies)
            spans = [(values.min() - 0.05, values.max() + 0.05) for values in place]
            cells = binned_statistic_2d(*place, galaxies[name], "median", 20, spans)
            mesh = axes.pcolormesh(cells.x_edge, cells.y_edge, cells.statistic.T)
            figure.colorbar(mesh, label=f"median {label} (mag)")
        axes.set_xlabel(MASS_LABEL)
    figure.axes[0].set_ylabel(SSFR_LABEL)
    return figure


def infrared_figure(galaxies: Table) -> Figure:
    """Draw the infrared luminosity against stellar mass (Fig. 12)."""
    dusty = galaxies[galaxies["l_ir"] > 0]
    axis = {"xlabel": MASS_LABEL, "ylabel": r"log $L_{\rm IR}$ (L$_\odot$)"}
    return _scatter_by_kind(dusty, dusty["log_mstar"], np.log10(dusty["l_ir"]), **axis)


def save_abc_figures(
    population: Population, survey: Survey, posterior: Posterior, out: Path
) -> None:
    """Draw the posterior, and the selected galaxies at its median."""
    dust, samples = prescription(posterior.median), posterior.samples
    galaxies = population.attenuate(dust)[survey.observe(population, dust).selected]
    galaxies = galaxies[:: 1 + len(galaxies) // MAX_POINTS]
    points = {"posterior": np.transpose([samples[name] for name in PRIORS])}
    figures = {
        "posterior": overlaid_corner(points, list(PRIORS), np.asarray(samples["weight"])),
        "colours": colours_figure(population, survey, dust),
        "slope": slope_figure(galaxies),
        "curves": curves_figure(galaxies, dust),
        "plane": plane_figure(galaxies),
        "infrared": infrared_figure(galaxies),
    }
    for name, figure in figures.items():
        save(figure, out / "figures" / f"{name}.png")
