"""Figures of a library of curves and the laws fitted to it, after Sommovigo et al. (2026)."""

from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import Table
from matplotlib.figure import Figure

from dustlaw.arrays import Array
from dustlaw.curves import CurveLibrary, correlations
from dustlaw.curves.fits import fitted_curves
from dustlaw.files import ecsv_text, safe_name, write_atomically
from dustlaw.laws import Law
from dustlaw.plots.corner_plot import overlaid_corner
from dustlaw.plots.style import (
    CURVE_LABEL,
    colour,
    literal,
    new_figure,
    save,
    spread_band,
    wavelength_axis,
)
from dustlaw.tables import Columns

A_V_EDGES = (0, 0.1, 0.3, 1, np.inf)
MAX_GROUPS, MAX_PROPERTIES = 8, 20
MEASURES = {"spearman": "Spearman's r", "mutual_information": "mutual information (nats)"}


def _a_v_bins(a_v: Array) -> list[tuple[str, str, Array]]:
    """Return the colour, name and rows of each bin that has any curves."""
    bins = []
    for i, (low, high) in enumerate(pairwise(A_V_EDGES)):
        if (rows := (a_v >= low) & (a_v < high)).any():
            name = f"{low:g} ≤ $A_V$ < {high:g}" if high < np.inf else f"$A_V$ ≥ {low:g}"
            bins.append((colour(i), f"{name} ({rows.sum()})", rows))
    return bins


def residuals_figure(library: CurveLibrary, laws: Mapping[str, Law], fits: Table) -> Figure:
    """Draw each law's errors in the curve and in flux, by A_V: median and 30-70% (Figs. 7-9)."""
    figure, micron = new_figure(max(3.6 * len(laws), 6), 7.5), library.wave_aa / 1e4
    panels = figure.subplots(3, len(laws), sharex=True, sharey="row", squeeze=False)
    for (label, law), (top, middle, bottom) in zip(laws.items(), panels.T, strict=True):
        own = fits[fits["law"] == label]
        curves, a_v = library.normalised(np.asarray(own["row"]), law.v_band_aa)
        residual = fitted_curves(law, library.wave_aa, own) - curves
        flux_error = 100 * (10 ** (-0.4 * a_v[:, None] * residual) - 1)
        for ink, name, rows in _a_v_bins(library.normalised(np.asarray(own["row"]))[1]):
            spread_band(top, micron, residual[rows], ink, name, (30, 70))
            spread_band(middle, micron, flux_error[rows], ink, name, (30, 70))
            spread_band(bottom, micron, abs(flux_error[rows]), ink, name, (50, 50))
        top.set_title(f"{literal(label)}: median RMSE {np.median(own['rmse']):.2g}", fontsize=10)
        for axes in (top, middle):
            axes.axhline(0, color="0.5", lw=0.6)
        bottom.set(xlim=micron[[0, -1]], yscale="log", ylim=(0.03, 100))
        wavelength_axis(bottom)
    for axes, name in zip(
        panels[:, 0], (f"fit − input, {CURVE_LABEL}", "ΔF / F (%)", "|ΔF / F| (%)"), strict=True
    ):
        axes.set_ylabel(name)
    panels[2, 0].legend(frameon=False, fontsize=8)
    return figure


def _groups(table: Table) -> dict[str, Array]:
    """Return the rows of each dust mixture, if a column names them."""
    column = Columns(table).find("mixture")
    names = np.asarray(table[column]).astype(str) if column else np.full(len(table), "all")
    return {str(name): names == name for name in np.unique(names)[:MAX_GROUPS]}


def parameters_figure(law: Law, fits: Table) -> Figure:
    """Draw the distribution of the best fits, by dust mixture (Fig. 10)."""
    points = np.transpose([fits[name] for name in law.param_names])
    return overlaid_corner({n: points[rows] for n, rows in _groups(fits).items()}, law.param_names)


def matrix_figure(matrix: Table, measure: str) -> Figure:
    """Draw a table of `correlations` (Figs. 11-13)."""
    names = matrix.colnames[1:]
    values = np.transpose([matrix[name] for name in names])
    figure = new_figure(2.8 + 0.6 * len(names), 1.6 + 0.5 * len(matrix))
    axes = figure.subplots()
    scale: Any = (
        {"cmap": "RdBu_r", "vmin": -1, "vmax": 1}
        if measure == "spearman"
        else {"cmap": "Purples", "vmin": 0}
    )
    image = axes.imshow(values, aspect="auto", **scale)
    for (row, column), value in np.ndenumerate(values):
        if np.isfinite(value):
            ink = "w" if abs(value) > 0.6 * image.get_clim()[1] else "k"
            axes.text(column, row, f"{value:.2f}", ha="center", va="center", color=ink, fontsize=8)
    axes.set_xticks(range(len(names)), map(literal, names), rotation=40, ha="right")
    axes.set_yticks(range(len(matrix)), matrix["parameter"])
    figure.colorbar(image, label=MEASURES[measure])
    return figure


def save_library_figures(
    library: CurveLibrary, laws: Mapping[str, Law], fits: Table, out: Path
) -> None:
    """Draw the fits that have no flag, and write their correlations as tables too."""
    if not len(fits := fits[fits["flags"] == ""]):
        return
    groups = _groups(fits)
    for name, rows in groups.items():
        ending = f"-{safe_name(name.lower())}" if len(groups) > 1 else ""
        save(residuals_figure(library, laws, fits[rows]), out / f"residuals{ending}.png")
    properties = [
        column.name
        for column in fits.columns[: len(library.table.colnames)].values()
        if column.ndim == 1 and column.dtype.kind == "f"
    ]
    for label, law in laws.items():
        own, names = fits[fits["law"] == label], ["a_v", *law.param_names]
        if law.param_names:
            save(parameters_figure(law, own), out / f"parameters-{safe_name(label)}.png")
        for measure in MEASURES:
            matrix = correlations(own, names, [*names, *properties[:MAX_PROPERTIES]], measure)
            stem = f"{measure}-{safe_name(label)}"
            write_atomically(out / f"{stem}.ecsv", ecsv_text(matrix))
            save(matrix_figure(matrix, measure), out / f"{stem}.png")


def libraries_figure(libraries: Mapping[str, CurveLibrary], columns: int = 2) -> Figure:
    """Draw each library's median and 68% range of curves, by A_V (Fig. 14)."""
    rows = -(-len(libraries) // columns)
    figure = new_figure(4.6 * columns, 3.2 * rows + 0.3)
    panels: Any = figure.subplots(rows, columns, sharex=True, sharey="row", squeeze=False)
    for axes, (title, library) in zip(panels.flat, libraries.items(), strict=False):
        curves, a_v = library.normalised(np.flatnonzero(~library.flags["bad_a_v"]))
        for ink, name, chosen in _a_v_bins(a_v):
            spread_band(axes, library.wave_aa / 1e4, curves[chosen], ink, name)
        axes.set(title=literal(title), xlim=(0.1, 1), yscale="log")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.legend(frameon=False, fontsize=8)
        wavelength_axis(axes, None)
    figure.supxlabel("rest wavelength (µm)")
    figure.supylabel(CURVE_LABEL)
    return figure
