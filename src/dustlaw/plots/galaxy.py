"""One galaxy's figures: its SED, its attenuation curves and its posteriors."""

import numpy as np
from matplotlib.figure import Figure

from dustlaw.evidence import Comparison
from dustlaw.evidence.folder import Folder
from dustlaw.plots.corner_plot import overlaid_corner
from dustlaw.plots.style import CURVE_LABEL, colour, literal, new_figure, save, wavelength_axis

MJY_PER_MAGGY = 3631e3


def sed_figure(comparison: Comparison) -> Figure:
    """Draw the photometry, each law's best spectrum, and the residuals of its posterior median."""
    figure = new_figure(8, 5.5)
    top, bottom = figure.subplots(2, sharex=True, height_ratios=[3, 1])
    data = comparison.best.photometry
    micron, flux, error = (
        data.wave_aa / 1e4,
        *(MJY_PER_MAGGY * v for v in (data.maggies, data.errors)),
    )
    limit = data.upper_limit | (flux < error)
    for i, fit in enumerate(comparison.fits.values()):
        label = (
            f"{literal(fit.law)}: ln B = {fit.ln_z - comparison.best.ln_z:.1f}, χ² = {fit.chi2:.1f}"
        )
        top.plot(
            fit.spectrum[0] / 1e4, MJY_PER_MAGGY * fit.spectrum[1], c=colour(i), lw=0.8, label=label
        )
        residual = (data.maggies - np.median(fit.model_maggies, axis=0)) / data.errors
        shown = ~data.upper_limit | (
            residual < 0
        )  # a limit that the model respects has no residual
        bottom.plot(micron[shown], residual[shown], "o", c=colour(i), ms=4)
    top.errorbar(
        micron[~limit], flux[~limit], error[~limit], fmt="ko", ms=4, label="data", zorder=5
    )
    ceiling = np.where(data.upper_limit, flux, np.maximum(flux, 0) + 2 * error)
    if limit.any():
        top.plot(micron[limit], ceiling[limit], "kv", mfc="w", label="limit, or 2σ bound", zorder=5)
    if len(micron):
        drawn = np.maximum(np.where(limit, ceiling, flux), error / 10)
        top.set(ylim=(drawn.min() / 3, drawn.max() * 4))
    top.set(yscale="log", ylabel="flux density (mJy)", title=literal(comparison.id))
    top.legend(frameon=False, fontsize=9)
    bottom.axhspan(-1, 1, color="0.92", zorder=0)
    bottom.axhline(0, color="0.5", lw=0.6)
    reach = max(2.0, *np.abs(bottom.get_ylim()))
    bottom.set(ylabel="(data − model) / σ", ylim=(-reach, reach))
    bottom.margins(x=0)
    top.margins(x=0)
    wavelength_axis(bottom, "observed wavelength (µm)")
    return figure


def curves_figure(comparison: Comparison) -> Figure:
    """Draw each law's prior and posterior attenuation curve."""
    fits = list(comparison.fits.values())
    columns = min(len(fits), 4)
    rows = -(-len(fits) // columns)
    figure = new_figure(max(2.9 * columns, 5), 3.2 * rows + 0.3)
    panels = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).ravel()
    for i, (axes, fit) in enumerate(zip(panels, fits, strict=False)):
        micron, prior, posterior = (
            fit.curves["wave_aa"] / 1e4,
            fit.curves["prior"],
            fit.curves["posterior"],
        )
        axes.fill_between(micron, prior[0], prior[4], color="0.9", lw=0, label="prior, 95%")
        axes.fill_between(micron, prior[1], prior[3], color="0.78", lw=0, label="prior, 68%")
        band = {"color": colour(i), "alpha": 0.4, "lw": 0}
        axes.fill_between(micron, posterior[1], posterior[3], label="posterior, 68%", **band)
        axes.plot(micron, posterior[2], color=colour(i))
        axes.set(title=literal(fit.law), xlim=(0.1, 2.2))
        wavelength_axis(axes)
    for axes in panels[len(fits) :]:
        axes.set_visible(False)
    panels[0].set_ylim(0, 1.25 * max(fit.curves["posterior"][3, 10:].max() for fit in fits))
    panels[0].legend(frameon=False, fontsize=9)
    figure.supylabel(CURVE_LABEL)
    return figure


def corner_figure(comparison: Comparison) -> Figure:
    """Draw the posterior of the quantities that all laws share."""
    labels = {
        "a_v": "$A_V$ (mag)",
        "uv_slope": "$A_{1500} / A_V$",
        "bump": "bump",
        "log_mstar": r"log $M_*$ (M$_\odot$)",
        "log_sfr": r"log SFR (M$_\odot$/yr)",
    }
    if np.ptp(comparison.best.samples["redshift"]):
        labels["redshift"] = "redshift"
    if np.isnan(comparison.best.samples["sfr"]).any():
        del labels["log_sfr"]
    points = {}
    for law, fit in comparison.fits.items():
        samples = fit.samples | {"log_sfr": np.log10(np.maximum(fit.samples["sfr"], 1e-6))}
        points[law] = np.transpose([samples[name] for name in labels])
    return overlaid_corner(points, list(labels.values()))


FIGURES = {"sed": sed_figure, "curves": curves_figure, "corner": corner_figure}


def save_galaxy_figures(comparison: Comparison, folder: Folder) -> None:
    """Write a galaxy's figures into an output folder."""
    for name, draw in FIGURES.items():
        save(draw(comparison), folder.figure_path(comparison.id, name))
