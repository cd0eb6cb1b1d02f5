"""A simulated population, ready for dust."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import astropy.units as u
import numpy as np
from astropy.table import Table

from dustlaw.arrays import Array, angstroms, non_negative, value_in
from dustlaw.errors import InputError
from dustlaw.population.light import CompressedLight, Compressor
from dustlaw.population.matching import delayed_weights, matching_histories
from dustlaw.population.survey import PAPER_BANDS
from dustlaw.priors import DustModel, prescription
from dustlaw.priors.drawing import draw_dust, properties_needed
from dustlaw.priors.relations import check_log_mstar, check_z_gas
from dustlaw.progress import progress_bar
from dustlaw.sed import Bands
from dustlaw.sed.bands import C_AA_PER_S
from dustlaw.seeds import seeded
from dustlaw.starlight import Grid, bundled_grid
from dustlaw.starlight.ages import SFR_WINDOW_YR, burst_weights, recent_fraction
from dustlaw.starlight.grid import pixel_windows
from dustlaw.tables.galaxies import UNITS

CELLS = 2**22  # read and compressed at a time
PROPERTIES = ("log_mstar", "sfr", "z_gas", "sigma_sfr", "radius", "inclination")
FIRST_STARS_YR = 5e8  # after the Big Bang


def _properties(given: Mapping[str, Any], size: int) -> dict[str, Array]:
    """Return checked, plain arrays with a value for each galaxy."""
    plain = {}
    for name, value in given.items():
        if name not in PROPERTIES:
            raise InputError(f"Unknown property {name}; choose from {', '.join(PROPERTIES)}.")
        unit = UNITS[name]
        values = np.asarray(value, float) if unit is None else value_in(value, unit, name)
        if values.shape not in ((), (size,)):
            raise InputError(f"There are {size} galaxies, but {name} has shape {values.shape}.")
        plain[name] = np.zeros(size) + values
    check_z_gas(non_negative(plain).get("z_gas", 0.0))
    check_log_mstar(plain.get("log_mstar", 0.0))
    return plain


def _logzsol(metallicity: Any, grid: Grid) -> Array:
    (values,) = non_negative({"metallicity": np.asarray(metallicity, dtype=float)}).values()
    check_z_gas(values, "metallicity")
    return np.clip(np.log10(np.maximum(values, 1e-10) / grid.solar_z), *grid.logzsol[[0, -1]])


def _batches(size: int, cells_each: int) -> Iterator[slice]:
    step = max(CELLS // cells_each, 1)
    with progress_bar("Preparing", size, "galaxies", unit_scale=True, delay=3) as bar:
        for start in range(0, size, step):
            yield slice(start, stop := min(start + step, size))
            bar.update(stop - start)


def _rows(array: Any, rows: slice, name: str) -> Array:
    values = np.asarray(array[rows], dtype=float)
    return non_negative({name: values.reshape(len(values), -1)})[name]


def _unit_of(array: Any, unit: Any, name: str) -> u.UnitBase:
    own = getattr(array, "unit", None)
    if (own is None) == (unit is None):
        raise InputError(f"Give {name} a unit once: as a Quantity, or with unit=.")
    return own or u.Unit(unit)


class Population:
    """Simulated galaxies, built by `from_masses`, `from_spectra` or `from_histories`.

    Each of those takes ``bands``, the sedpy filters for absolute magnitudes (by default the
    paper's), and these properties, a value for each galaxy.

    Parameters
    ----------
    log_mstar
        log10 of the surviving stellar mass in Msun.
    sfr
        A Quantity: the mean over 100 Myr.
    z_gas, sigma_sfr, radius
        For the TNG relations: a mass fraction, and one of the two Quantities.
    inclination
        Optional, an angle. By default each draw of the dust turns the galaxies at random.
    """

    def __init__(
        self, bands: Bands, light: CompressedLight, properties: Mapping[str, Array]
    ) -> None:
        self.bands: list[str] = [f.name for f in bands.filters]
        self.light, self.properties = light, dict(properties)
        for name in {"log_mstar", "sfr"} - self.properties.keys():
            raise InputError(f"The population needs {name}.")
        if (radius := self.properties.pop("radius", None)) is not None:
            if not radius.all():
                raise InputError("radius must be positive.")
            self.properties.setdefault("sigma_sfr", self.properties["sfr"] / (np.pi * radius**2))
        if (inclination := self.properties.pop("inclination", None)) is not None:
            self.properties["cos_i"] = abs(np.cos(np.radians(inclination)))

    def __len__(self) -> int:
        return len(self.properties["sfr"])

    def __getitem__(self, rows: Array) -> "Population":
        """Return some of the galaxies."""
        part, rows = copy.copy(self), np.atleast_1d(np.arange(len(self))[rows])
        part.light, part.properties = (
            self.light[rows],
            {n: v[rows] for n, v in self.properties.items()},
        )
        return part

    def __repr__(self) -> str:
        return f"<Population of {len(self)} galaxies in {', '.join(self.bands)}>"

    @classmethod
    def from_masses(
        cls,
        mass_formed: Any,
        ages: u.Quantity,
        metallicities: Any,
        *,
        unit: Any = None,
        grid: Grid | None = None,
        bands: Sequence[Any] = PAPER_BANDS,
        **properties: Any,
    ) -> "Population":
        """Build from the mass formed in bins of shape (galaxies, metallicities, ages).

        Each bin is one stellar population, of the age and metal mass fraction given for it.
        ``mass_formed`` is a Quantity, or with ``unit`` any array, such as an h5py dataset.
        ``log_mstar`` and ``sfr`` follow from the bins unless they are given.
        """
        grid, chosen = grid or bundled_grid(), Bands(bands)
        to_msun = value_in(1 * _unit_of(mass_formed, unit, "mass_formed"), u.Msun, "mass_formed")
        (ages_yr,) = non_negative({"ages": np.ravel(value_in(ages, u.yr, "ages"))}).values()
        logzsol, shape = np.ravel(_logzsol(metallicities, grid)), np.shape(mass_formed)
        if shape[1:] != (len(logzsol), len(ages_yr)) or not shape[0]:
            raise InputError(
                f"mass_formed has shape {shape}, not (galaxies, {len(logzsol)} metallicities, "
                f"{len(ages_yr)} ages)."
            )
        if ages_yr.min() > SFR_WINDOW_YR and "sfr" not in properties:
            raise InputError("No age bin is younger than 100 Myr, so give the sfr.")
        if ages_yr.max() > 2e10:
            raise InputError(f"The ages reach {ages_yr.max():.3g} yr. Is their unit right?")
        given, compressor = (
            _properties(properties, shape[0]),
            Compressor(grid.wave_aa, grid.window, chosen),
        )
        index, weight = grid.metallicity_corners(logzsol)
        by_age = burst_weights(grid.ages_yr, ages_yr)

        def per_bin(table: Array) -> Array:
            binned = np.einsum("zk,zkac->zac", weight, (by_age @ table)[index])
            return to_msun * binned.reshape(-1, binned.shape[-1])

        matrix, surviving = (
            per_bin(grid.light @ compressor.matrix),
            per_bin(grid.surviving[..., None]),
        )
        recent = to_msun * np.tile(ages_yr <= SFR_WINDOW_YR, len(logzsol)) / SFR_WINDOW_YR
        light, mstar, sfr = CompressedLight(compressor, shape[0]), *np.empty((2, shape[0]))
        for rows in _batches(shape[0], sum(matrix.shape)):
            mass = _rows(mass_formed, rows, "mass_formed")
            light.store(rows, mass @ matrix)
            mstar[rows], sfr[rows] = mass @ surviving[:, 0], mass @ recent
        if not mstar.all():
            raise InputError(f"Galaxy {np.argmin(mstar)} has formed no stars.")
        return cls(chosen, light, {"log_mstar": np.log10(mstar), "sfr": sfr} | given)

    @classmethod
    def from_spectra(
        cls,
        wavelength: u.Quantity,
        luminosity: Any,
        *,
        unit: Any = None,
        bands: Sequence[Any] = PAPER_BANDS,
        **properties: Any,
    ) -> "Population":
        """Build from dust-free, rest-frame spectra of shape (galaxies, wavelengths).

        ``luminosity`` is per wavelength or per frequency: a Quantity, or any array with ``unit``.
        """
        wave_aa, chosen, shape = np.ravel(angstroms(wavelength)), Bands(bands), np.shape(luminosity)
        if shape[1:] != wave_aa.shape or not shape[0]:
            raise InputError(f"luminosity has shape {shape}, not (galaxies, {wave_aa.size}).")
        ln_wave = np.log(wave_aa)
        if not (len(wave_aa) > 1 and np.all(np.diff(ln_wave) > 0)):
            raise InputError("The wavelengths must be finite and ascending.")
        window = pixel_windows(ln_wave)
        widths = window[1] - window[0]
        covered = chosen.weights(wave_aa, window, 0.0) @ (widths * C_AA_PER_S / wave_aa)
        if covered.min() < 0.999:
            raise InputError(
                f"The spectra span {wave_aa[0]:g} to {wave_aa[-1]:g} Å, which does not cover "
                f"{chosen.filters[np.argmin(covered)].name}."
            )
        density = np.ones(len(wave_aa)) * _unit_of(luminosity, unit, "luminosity")
        per_aa = value_in(density, u.Lsun / u.AA, "luminosity", u.spectral_density(wave_aa * u.AA))
        given, compressor = _properties(properties, shape[0]), Compressor(wave_aa, window, chosen)
        matrix = (per_aa * wave_aa * widths)[:, None] * compressor.matrix
        light = CompressedLight(compressor, shape[0])
        for rows in _batches(shape[0], sum(matrix.shape)):
            light.store(rows, _rows(luminosity, rows, "luminosity") @ matrix)
        return cls(chosen, light, given)

    @classmethod
    def from_histories(
        cls,
        *,
        log_mstar: Any,
        metallicity: Any,
        redshift: float = 0.0,
        age: u.Quantity | None = None,
        tau: u.Quantity | None = None,
        grid: Grid | None = None,
        bands: Sequence[Any] = PAPER_BANDS,
        **properties: Any,
    ) -> "Population":
        """Build from delayed-τ histories, with stars of one metal mass fraction in each galaxy.

        Give ``age`` and ``tau``; or ``sfr``, to have them chosen to match it, for galaxies that
        began 0.5 Gyr after the Big Bang and are seen at ``redshift``.
        """
        from astropy.cosmology import Planck18

        grid, chosen, size = grid or bundled_grid(), Bands(bands), np.size(log_mstar)
        given = _properties(properties | {"log_mstar": np.ravel(log_mstar)}, size)
        if np.shape(metallicity) not in ((), (size,)):
            raise InputError(f"metallicity must be one number, or one for each of {size} galaxies.")
        logzsol = np.zeros(size) + _logzsol(metallicity, grid)
        if not np.all(metallicity):
            raise InputError(
                f"Galaxy {np.argmin(metallicity)} has a metallicity of 0, as one with no gas may. "
                "Give the stars' own (in a table, z_star)."
            )
        mstar = 10 ** given["log_mstar"]
        if not (age is None) == (tau is None) == ("sfr" in given):
            raise InputError("Give either sfr, or both age and tau.")
        if not (0 <= redshift <= 7 and size):
            raise InputError("There must be some galaxies, at a redshift from 0 to 7.")
        if age is None:
            oldest_yr = Planck18.age(redshift).to_value("yr") - FIRST_STARS_YR
            age_yr, tau_yr = matching_histories(grid, given["sfr"] / mstar, logzsol, oldest_yr)
        else:
            times = value_in(age, u.yr, "age"), value_in(tau, u.yr, "tau")
            if not all(t.shape in ((), (size,)) and np.all((t > 0) & (t < 1e14)) for t in times):
                raise InputError(f"age and tau must be positive, for each of {size} galaxies.")
            age_yr, tau_yr = (np.zeros(size) + time for time in times)
        compressor = Compressor(grid.wave_aa, grid.window, chosen)
        table = np.concatenate([grid.light @ compressor.matrix, grid.surviving[..., None]], axis=-1)
        light, formed = CompressedLight(compressor, size), np.empty(size)
        for rows in _batches(size, table.shape[-1]):
            weights = delayed_weights(grid, age_yr[rows], tau_yr[rows])
            index, share = grid.metallicity_corners(logzsol[rows])
            columns = np.zeros((len(weights), table.shape[-1]))
            for point in np.unique(index):
                some, corner = np.nonzero(index == point)
                columns[some] += (share[some, corner, None] * weights[some]) @ table[point]
            formed[rows] = mstar[rows] / columns[:, -1]
            light.store(rows, columns[:, :-1] * formed[rows, None])
        sfr = formed * recent_fraction(0.0, age_yr, tau_yr, delayed=True) / SFR_WINDOW_YR
        return cls(chosen, light, {"sfr": sfr} | given)

    def draw(self, dust: DustModel, rng: np.random.Generator) -> dict[str, Array]:
        """Return each galaxy's A_V, curve parameters and cos i under a `prescription`."""
        for name in properties_needed(dust):
            if name not in self.properties:
                either = "radius or " * (name == "sigma_sfr")
                raise InputError(f"{dust.label} needs the population to have {either}{name}.")
        return draw_dust(dust, self.properties, rng)

    def attenuate(self, dust: Any, *, seed: int = 0) -> Table:
        """Return each galaxy's dust, absolute AB magnitudes and infrared luminosity.

        ``dust`` is an `EDA`, a `TNGPrior`, a file of relations, or a key such as ``"eda-tng"``.
        ``l_ir`` is all the light that dust absorbs; ``<band>_intrinsic`` is without dust.
        """
        model = prescription(dust)
        drawn = self.draw(model, seeded(seed, "dust"))
        table = Table({"log_mstar": self.properties["log_mstar"]})
        table["sfr"] = self.properties["sfr"] * UNITS["sfr"]
        table["inclination_deg"] = np.degrees(np.arccos(drawn["cos_i"]))
        table["a_v"] = drawn["a_v"] * u.mag
        for name in model.law.param_names:
            table[name] = drawn[name]
        far_uv = model.curve(np.array([1500.0]), drawn)[..., 0]
        table["a_1500"] = drawn["a_v"] * far_uv * u.mag
        table["l_ir"] = self.light.absorbed(model, drawn) * u.Lsun
        for band, dimmed, intrinsic in zip(
            self.bands, self.light.magnitudes(model, drawn), self.light.intrinsic, strict=True
        ):
            table[band], table[f"{band}_intrinsic"] = dimmed * u.mag, intrinsic * u.mag
        return table
