"""Libraries of attenuation curves: fit laws to them, or assign them to simulated galaxies."""

from dustlaw.curves.assignment import assign
from dustlaw.curves.correlation import correlations
from dustlaw.curves.fits import convert_law, fit_curves
from dustlaw.curves.library import CurveLibrary, read_curves
from dustlaw.curves.posterior import sample_posterior

__all__ = [
    "CurveLibrary",
    "assign",
    "convert_law",
    "correlations",
    "fit_curves",
    "read_curves",
    "sample_posterior",
]
