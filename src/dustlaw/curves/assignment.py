"""Giving each galaxy of a simulated catalogue its dust."""

from collections.abc import Iterator, Mapping
from os import PathLike
from typing import Any

import astropy.units as u
import numpy as np
from astropy.table import Column, Table

from dustlaw.arrays import Array, angstroms
from dustlaw.curves.library import CURVE_COLUMN
from dustlaw.errors import InputError
from dustlaw.flags import flag_column
from dustlaw.laws import Sommovigo26
from dustlaw.laws.extension import TAU_PER_MAG
from dustlaw.priors import MIXTURES, prescription
from dustlaw.priors.drawing import draw_dust, properties_needed
from dustlaw.priors.eda import EDAShape, smallest_sfr
from dustlaw.priors.host import cos_inclination
from dustlaw.priors.shape import TNGShape
from dustlaw.priors.tng import outside_calibration
from dustlaw.progress import progress_bar
from dustlaw.seeds import seeded
from dustlaw.tables import read_table
from dustlaw.tables.galaxies import GalaxyColumns
from dustlaw.tables.write import beside
from dustlaw.workers import threads

BATCH = 2**14  # galaxies that share a generator; changing it changes every seeded draw
TILE = 10  # wavelengths at a time, which keeps the work in the processor's cache
PART_CELLS = 2**24
MAX_WAVELENGTHS = 900  # a FITS table holds 999 columns
SYNTHESIZER_NAMES = {"B_0": "b0", "B_1s": "b1s", "B_2s": "b2s", "B_3": "b3"}


class Assignment:
    """A catalogue, checked and ready for dust. See `assign`."""

    def __init__(
        self, table: Any, dust: Any, wavelength: Any, columns: Mapping[str, str] | None, seed: int
    ) -> None:
        self.table = table if isinstance(table, Table) else read_table(table)
        self._dust, self._seed, galaxies = (
            prescription(dust),
            seed,
            GalaxyColumns(self.table, columns),
        )
        self._wave_aa = np.empty(0) if wavelength is None else np.ravel(angstroms(wavelength))
        self._curve_names = [f"A_{wave:.2f}".rstrip("0").rstrip(".") for wave in self._wave_aa]
        if not len(set(self._curve_names)) == len(self._wave_aa) <= MAX_WAVELENGTHS:
            raise InputError(f"Give at most {MAX_WAVELENGTHS} wavelengths, all different.")
        if len(self._wave_aa) and not (self._wave_aa.min() >= 50 and self._wave_aa.max() <= 1e8):
            raise InputError("The wavelengths must be from 50 Å to 1 cm. Is their unit right?")
        self._given = {name: galaxies[name] for name in properties_needed(self._dust)}
        self._bad = np.isnan(sum(self._given.values()))
        for values in self._given.values():  # any usable galaxy will do; its dust is discarded
            values[self._bad] = values[np.argmin(self._bad)]
        if self._bad.all():
            raise InputError(f"No galaxy has all of {', '.join(self._given)}.")
        if isinstance(prior := self._dust.prior, EDAShape) and prior.eda.sfr_min is None:
            self._given["sfr"] = np.maximum(self._given["sfr"], smallest_sfr(self._given["sfr"]))
        if (inclination := galaxies.find("inclination")) is not None:
            self._given["cos_i"] = cos_inclination({"inclination": inclination})
        self._has_inclinations = inclination is not None and not np.isnan(inclination).any()

    def _fill(self, start: int, out: dict[str, Array], curves: Array) -> None:
        rows = slice(start, start + BATCH)
        given = {name: values[rows] for name, values in self._given.items()}
        drawn = draw_dust(self._dust, given, seeded(self._seed, "assign", str(start)))
        drawn["inclination_deg"] = np.degrees(np.arccos(drawn["cos_i"]))
        for name, column in out.items():
            column[:] = drawn[name]
        if len(self._wave_aa):  # in single precision, with the galaxies along the fast axis
            law, wave_aa = self._dust.law, self._wave_aa.astype(np.float32)[:, None]
            a_v, *shape = (drawn[name].astype(np.float32) for name in ("a_v", *law.param_names))
            for first in range(0, len(wave_aa), TILE):
                some = slice(first, first + TILE)
                curve = law.extended_formula(
                    wave_aa[some], *shape, conventions=self._dust.conventions
                )
                np.multiply(curve, a_v, out=curves[some])

    def part(self, rows: slice, pool: Any) -> Table:
        """Return the result for some rows, which start at a multiple of `BATCH`."""
        bad, prior = self._bad[rows], self._dust.prior
        names = ["inclination_deg"] * (not self._has_inclinations) + ["a_v"]
        names += [*self._dust.law.param_names, *prior.extra_outputs]
        added = {name: np.empty(len(bad)) for name in names}
        curves = np.empty((len(self._wave_aa), len(bad)), dtype=np.float32)

        def fill(first: int) -> None:
            own = slice(first, first + BATCH)
            self._fill(rows.start + first, {n: c[own] for n, c in added.items()}, curves[:, own])

        list(pool.map(fill, range(0, len(bad), BATCH)))
        raised = {"bad_input": bad}
        if isinstance(prior, TNGShape):
            log_mstar, sfr = (self._given[name][rows] for name in ("log_mstar", "sfr"))
            outside = outside_calibration(log_mstar, sfr, added["a_v"])
            raised["outside_tng"] = ~bad & (outside["mass"] | outside["sfr"] | outside["a_v"])
        mixture = added.pop("mixture", None)
        if bad.any():
            curves[:, bad] = np.nan
            for values in added.values():
                values[bad] = np.nan
        if isinstance(prior, TNGShape) and prior.mixture is None and mixture is not None:
            added["mixture"] = np.array(list(MIXTURES))[mixture.astype(int)]
        added["tau_v"] = TAU_PER_MAG * added["a_v"]
        if self._dust.law is Sommovigo26:
            added |= {theirs: added[ours] for theirs, ours in SYNTHESIZER_NAMES.items()}
        added["flags"] = flag_column(raised, dtype="S11")
        added |= dict(zip(self._curve_names, curves, strict=True))
        in_magnitudes = {"a_v", *self._curve_names}
        columns = [
            Column(v, n, unit=u.mag if n in in_magnitudes else None, copy=False)
            for n, v in added.items()
        ]
        given = self.table[rows]
        for name in filter(CURVE_COLUMN.fullmatch, given.colnames):  # or they would join our curve
            given.rename_column(name, f"input_{name}")
        return beside(given, Table(columns, copy=False))

    def parts(self, jobs: int | None, progress: bool) -> Iterator[Table]:
        """Yield the result a part at a time."""
        size = BATCH * max(PART_CELLS // (BATCH * (30 + len(self._wave_aa))), 1)
        bar = progress_bar("Assigning", len(self.table), "galaxies", progress, unit_scale=True)
        with bar, threads(jobs) as pool:
            for start in range(0, len(self.table), size):
                yield (part := self.part(slice(start, start + size), pool))
                bar.update(len(part))


def assign(
    table: Table | str | PathLike[str],
    dust: Any = "tng-mw",
    *,
    wavelength: u.Quantity | None = None,
    columns: Mapping[str, str] | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> Table:
    """Return a catalogue with each galaxy's A_V and curve parameters added.

    Parameters
    ----------
    dust
        A `TNGPrior`, an `EDA`, a file of relations, or a key such as ``"tng-smc"``.
    wavelength
        Where to evaluate the curves, which are added in magnitudes as ``A_<Å>``.
    columns
        For properties under other names, ``{"radius": "COLUMN:UNIT"}`` or ``{"sfr": "COLUMN"}``.
    """
    assignment = Assignment(table, dust, wavelength, columns, seed)
    with threads(jobs) as pool:
        return assignment.part(slice(0, len(assignment.table)), pool)
