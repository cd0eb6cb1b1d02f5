"""Users' photometry in, many fits over an executor, and a summary out."""

from dustlaw.catalogue.catalogue import Catalogue, example_catalogue, example_galaxy, read_catalogue
from dustlaw.catalogue.run import run_fits
from dustlaw.catalogue.settings import Settings, read_settings
from dustlaw.catalogue.study import Study

__all__ = [
    "Catalogue",
    "Settings",
    "Study",
    "example_catalogue",
    "example_galaxy",
    "read_catalogue",
    "read_settings",
    "run_fits",
]
