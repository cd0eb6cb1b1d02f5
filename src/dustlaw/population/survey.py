"""Observing a population as a survey would: noise, selection, and counts in bins."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import TYPE_CHECKING, Any

import astropy.units as u
import numpy as np
from astropy.table import Table

from dustlaw.arrays import Array, value_in
from dustlaw.compiled import kernel
from dustlaw.errors import InputError
from dustlaw.priors import DustModel, prescription
from dustlaw.seeds import seeded
from dustlaw.tables import Columns, read_table

if TYPE_CHECKING:
    from dustlaw.population.population import Population

PAPER_BANDS = ("galex_FUV", "galex_NUV", "sdss_g0", "sdss_r0")
PAPER_LIMITS = {"sdss_r0": -20.0, "galex_FUV": -13.5, "galex_NUV": -14.0}
# The first edge, width (the paper's) and number of the bins of M_r, g - r and FUV - NUV.
BINS = np.array([[-24.0, 0.5, 8], [-0.25, 0.0625, 32], [-1.0, 0.25, 20]])
NEEDED = "The survey's table needs absolute magnitudes, as <band> and <band>_err."
NEIGHBOURS = 16  # the observed galaxies, nearest in M_r, whose errors a simulated one may take
LOOKUP = (-30.0, 0.02, 1500)  # first M_r, step and size of the table that finds them


@kernel
def _add_noise(
    magnitudes: Array, r_band: int, errors: Array, first: Array, pick: Array, normal: Array
) -> None:
    for i in range(magnitudes.shape[1]):
        cell = int(min(max((magnitudes[r_band, i] - LOOKUP[0]) / LOOKUP[1], 0.0), len(first) - 1.0))
        observed = min(first[cell] + pick[i], len(errors) - 1)
        for band in range(len(magnitudes)):
            magnitudes[band, i] += errors[observed, band] * normal[band, i]


@kernel
def _count(observables: Array, selected: Array, bins: Array) -> Array:
    counts = np.zeros((int(bins[0, 2]), int(bins[1, 2]), int(bins[2, 2])))
    for i in range(len(selected)):
        a = (observables[0, i] - bins[0, 0]) / bins[0, 1]
        b = (observables[1, i] - bins[1, 0]) / bins[1, 1]
        c = (observables[2, i] - bins[2, 0]) / bins[2, 1]
        if selected[i] and 0 <= a < bins[0, 2] and 0 <= b < bins[1, 2] and 0 <= c < bins[2, 2]:
            counts[int(a), int(b), int(c)] += 1
    return counts


def volume_mpc3(volume: u.Quantity | None) -> float | None:
    """Return a comoving volume as a number, if there is one."""
    if volume is None:
        return None
    if not 0 < (value := float(value_in(volume, u.Mpc**3, "volume"))) < np.inf:
        raise InputError(f"The volume must be positive, not {volume}.")
    return value


@dataclass(frozen=True, eq=False)
class Observed:
    """Absolute magnitudes as a survey has them, real or simulated.

    Attributes
    ----------
    observables
        M_r, g - r and FUV - NUV, as (3, galaxies).
    """

    magnitudes: dict[str, Array]
    selected: Array
    observables: Array

    def density(self, volume: u.Quantity | None = None) -> Array:
        """Return the selected galaxies in each bin of `observables`: per Mpc³, or as a fraction."""
        total = volume_mpc3(volume) or max(np.count_nonzero(self.selected), 1)
        return _count(self.observables, self.selected, BINS) / total


@dataclass(frozen=True, eq=False)
class Survey:
    """A survey's selection, and its catalogue, from whose errors noise is drawn.

    Parameters
    ----------
    catalogue
        A table or file of absolute AB magnitudes: ``<band>`` and ``<band>_err`` for each band.
        Without one, there is no noise.
    limits
        For some bands, the magnitude that a galaxy must be brighter than. The default is the
        paper's: M_r < -20, M_FUV < -13.5 and M_NUV < -14.
    bands
        The filters that stand for FUV, NUV, g and r, then any others that have limits.
    """

    catalogue: Table | str | PathLike[str] | None = None
    limits: Mapping[str, float] = field(default_factory=PAPER_LIMITS.copy)
    bands: Sequence[str] = PAPER_BANDS
    _data: dict[str, Any] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        if len(self.bands) < 4 or not set(self.limits) <= set(self.bands):
            raise InputError("bands must be FUV, NUV, g and r, then any others that have limits.")
        if not all(isinstance(v, int | float) and v < np.inf for v in self.limits.values()):
            raise InputError(f"The limits must be numbers, not {self.limits}.")
        if self.catalogue is not None:
            self._read(
                self.catalogue if isinstance(self.catalogue, Table) else read_table(self.catalogue)
            )

    def _read(self, table: Table) -> None:
        columns, values = Columns(table), []
        for name in (f"{band}{end}" for end in ("", "_err") for band in self.bands):
            unit, numbers = table[columns.require(name, NEEDED)].unit, columns.numbers(name)
            if unit not in (None, u.mag, u.ABmag):
                raise InputError(f"{name} is in {unit}; it must be in absolute AB magnitudes.")
            low, high = (0, 10) if name.endswith("_err") else (-30, 5)
            if not np.all(good := (numbers >= low) & (numbers <= high)):
                row = np.argmin(good)
                raise InputError(
                    f"{name} is {numbers[row]:g} in row {row + 1}. Every galaxy needs absolute "
                    "magnitudes and their errors; remove those that lack any."
                )
            values.append(numbers)
        magnitudes, errors = np.split(np.array(values, dtype=np.float32), 2)
        order = np.argsort(magnitudes[3], kind="stable")
        rank = np.searchsorted(magnitudes[3, order], LOOKUP[0] + LOOKUP[1] * np.arange(LOOKUP[2]))
        first = np.clip(rank - NEIGHBOURS // 2, 0, max(len(order) - NEIGHBOURS, 0))
        self._data.update(real=self._select(magnitudes), errors=errors.T[order].copy(), first=first)

    @property
    def real(self) -> Observed:
        """The catalogue's own galaxies."""
        if not self._data:
            raise InputError("This survey has no catalogue.")
        return self._data["real"]

    @property
    def errors(self) -> Array:
        """The catalogue's (galaxies, bands) errors, in order of M_r."""
        return self._data["errors"]

    def _select(self, magnitudes: Array) -> Observed:
        named, selected = dict(zip(self.bands, magnitudes, strict=True)), np.isfinite(magnitudes[0])
        for band, limit in self.limits.items():
            selected &= named[band] < limit
        fuv, nuv, g, r = magnitudes[:4]
        return Observed(named, selected, np.array([r, g - r, fuv - nuv]))

    def _rows_of_bands(self, population: "Population") -> list[int]:
        for band in set(self.bands) - set(population.bands):
            raise InputError(f"The population lacks the band {band}; build it with bands=.")
        return [population.bands.index(band) for band in self.bands]

    def within_reach(self, population: "Population") -> Array:
        """Return which galaxies could be selected with no dust, and six sigma of luck."""
        intrinsic = population.light.intrinsic[self._rows_of_bands(population)]
        return self._select(intrinsic - 6 * self.errors.max(axis=0)[:, None]).selected

    def observe(self, population: "Population", dust: Any, *, seed: int = 0) -> Observed:
        """Put dust on a population as `Population.attenuate` does, add noise, and select."""
        model = dust if isinstance(dust, DustModel) and dust.prior.sets_a_v else prescription(dust)
        rng = seeded(seed, "dust")
        magnitudes = population.light.magnitudes(model, population.draw(model, rng))
        magnitudes = magnitudes[self._rows_of_bands(population)]
        if self._data:
            pick = rng.integers(NEIGHBOURS, size=len(population), dtype=np.uint8)
            normal = rng.standard_normal(magnitudes.shape, dtype=np.float32)
            _add_noise(magnitudes, 3, self._data["errors"], self._data["first"], pick, normal)
        return self._select(magnitudes)
