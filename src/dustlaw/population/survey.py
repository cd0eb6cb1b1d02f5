"""Observing a population as a survey would: noise, selection, and counts in bins."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import TYPE_CHECKING, Any

import astropy.units as u
import numpy as np
from astropy.table import Table
from scipy.special import ndtri

from dustlaw.arrays import Array, value_in
from dustlaw.compiled import kernel
from dustlaw.errors import InputError
from dustlaw.priors import DustModel, prescription
from dustlaw.seeds import seeded
from dustlaw.tables import Columns, read_table

if TYPE_CHECKING:
    from dustlaw.population.population import Population

PAPER_BANDS = ("galex_FUV", "galex_NUV", "sdss_g0", "sdss_r0")
R_BAND = PAPER_BANDS.index("sdss_r0")
PAPER_LIMITS = {"sdss_r0": -20.0, "galex_FUV": -13.5, "galex_NUV": -14.0}
# The first edge, width (the paper's) and number of the bins of M_r, g - r and FUV - NUV. The outer
# ones are open, or dust could match a survey by driving galaxies out of range.
BINS = np.array([[-24.0, 0.5, 8], [-0.25, 0.0625, 32], [-1.0, 0.25, 20]])
NEEDED = "The survey's table needs absolute magnitudes, as <band> and <band>_err."
NEIGHBOURS = 16  # the observed galaxies, nearest in M_r, whose errors a simulated one may take
LOOKUP = (-30.0, 0.02, 1500)  # first M_r, step and size of the table that finds them
# Looking a deviate up is several times faster than drawing one. These reach 4.3 sigma.
DEVIATES = ndtri((np.arange(2**16) + 0.5) / 2**16).astype(np.float32)


@kernel
def _add_noise(
    magnitudes: Array, errors: Array, first: Array, random: Array, deviates: Array
) -> None:
    """Perturb (bands, galaxies) magnitudes. ``random`` is 16-bit, with one row more."""
    observed = np.empty(magnitudes.shape[1], dtype=np.uint32)
    for i in range(len(observed)):
        cell = min(max((magnitudes[R_BAND, i] - LOOKUP[0]) / LOOKUP[1], 0.0), len(first) - 1.0)
        observed[i] = min(first[np.uint32(cell)] + random[-1, i] % NEIGHBOURS, len(errors) - 1)
    for band in range(len(magnitudes)):
        for i in range(len(observed)):
            magnitudes[band, i] += errors[observed[i], band] * deviates[random[band, i]]


@kernel
def _count(observables: Array, selected: Array, bins: Array) -> Array:
    cells = np.zeros(len(selected), dtype=np.uint32)
    for axis in range(len(bins)):
        low, width, number = bins[axis]
        for i in range(len(cells)):
            place = min(max((observables[axis, i] - low) / width, 0.0), number - 1)
            cells[i] = cells[i] * np.uint32(number) + np.uint32(place)
    counts = np.zeros(int(np.prod(bins[:, 2])))
    for cell in cells[selected]:
        counts[cell] += 1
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
        return _count(self.observables, self.selected, BINS).reshape(BINS[:, 2].astype(int)) / total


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
        if len(self.bands) < 4:
            raise InputError("bands must be FUV, NUV, g and r, then any others that have limits.")
        for band in sorted(set(self.limits) - set(self.bands)):
            raise InputError(f"There is a limit on {band}, which is not in bands; set both.")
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
        order = np.argsort(m_r := magnitudes[R_BAND], kind="stable")
        rank = np.searchsorted(m_r[order], LOOKUP[0] + LOOKUP[1] * np.arange(LOOKUP[2]))
        first = np.clip(rank - NEIGHBOURS // 2, 0, max(len(order) - NEIGHBOURS, 0))
        self._data.update(real=self._select(magnitudes), errors=errors.T[order].copy(), first=first)
        self._data["most_noise"] = DEVIATES[-1] * errors.max(axis=1)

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

    def _faintest(self, population: "Population") -> Array:
        """Return, in the population's bands, the faintest that the luckiest noise selects."""
        faintest = np.full(len(population.bands), np.inf, dtype=np.float32)
        limits = [self.limits.get(band, np.inf) for band in self.bands]
        faintest[self._rows_of_bands(population)] = np.add(limits, self._data.get("most_noise", 0))
        return faintest

    def within_reach(self, population: "Population") -> Array:
        """Return which galaxies could be selected if they had no dust."""
        return np.all(population.light.intrinsic < self._faintest(population)[:, None], axis=0)

    def observe(
        self, population: "Population", dust: Any, *, seed: int = 0, selected_only: bool = False
    ) -> Observed:
        """Put dust on a population as `Population.attenuate` does, add noise, and select.

        With ``selected_only``, the other galaxies' magnitudes may be approximate. That is several
        times faster for extreme curves.
        """
        model = dust if isinstance(dust, DustModel) and dust.prior.sets_a_v else prescription(dust)
        rng, faintest = seeded(seed, "dust"), self._faintest(population) if selected_only else None
        magnitudes = population.light.magnitudes(model, population.draw(model, rng), faintest)
        magnitudes = magnitudes[self._rows_of_bands(population)]
        if self._data:
            random = rng.integers(2**16, size=(len(magnitudes) + 1, len(population)), dtype="u2")
            _add_noise(magnitudes, self.errors, self._data["first"], random, DEVIATES)
        return self._select(magnitudes)
