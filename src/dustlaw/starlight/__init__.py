"""Grids of simple stellar populations, and the star formation histories that weight them."""

from dustlaw.starlight.bundled import bundled_grid
from dustlaw.starlight.grid import DustEmission, Grid, Nebula, Torus

__all__ = ["DustEmission", "Grid", "Nebula", "Torus", "bundled_grid"]
