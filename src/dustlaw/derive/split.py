"""Holding galaxies out for validation, with all their lines of sight."""

import numpy as np
from astropy.table import Table

from dustlaw.arrays import Array
from dustlaw.seeds import seeded
from dustlaw.tables import Columns
from dustlaw.tables.arrays_file import base_name

GALAXY_COLUMNS = ("galaxy_id", "galaxy", "subhalo_id", "id", "ids")
HELD_OUT = 0.25


def split_by_galaxy(
    table: Table, rows: Array, column: str | None, seed: int
) -> tuple[Array, Array, int]:
    """Return shuffled training and validation rows, and the number of galaxies among ``rows``.

    With no column that names the galaxies, each row is a galaxy of its own.
    """
    columns, rng = Columns(table), seeded(seed, "split")
    in_groups = [n for wanted in GALAXY_COLUMNS for n in table.colnames if base_name(n) == wanted]
    name = columns.require(column) if column else columns.find(*GALAXY_COLUMNS, *in_groups)
    rows = rng.permutation(rows)
    names, galaxy = np.unique(np.asarray(table[name])[rows] if name else rows, return_inverse=True)
    held_out = (rng.permutation(len(names)) < HELD_OUT * len(names))[galaxy]
    return rows[~held_out], rows[held_out], len(names)
