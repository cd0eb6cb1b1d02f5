"""Figures, and the HTML report of a study. Nothing here touches pyplot or its global state."""

from dustlaw.plots.galaxy import corner_figure, curves_figure, save_galaxy_figures, sed_figure
from dustlaw.plots.report import write_report

__all__ = ["corner_figure", "curves_figure", "save_galaxy_figures", "sed_figure", "write_report"]
