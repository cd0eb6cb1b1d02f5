"""From starlight to fluxes: the dust screen, energy balance, the IGM and filters."""

from dustlaw.laws.extension import TAU_PER_MAG
from dustlaw.sed.bands import Bands, filter_names, load_filter
from dustlaw.sed.model import SedModel, Sources
from dustlaw.sed.screen import Screen, reemitted

__all__ = [
    "TAU_PER_MAG",
    "Bands",
    "Screen",
    "SedModel",
    "Sources",
    "filter_names",
    "load_filter",
    "reemitted",
]
