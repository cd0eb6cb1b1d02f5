"""dustlaw's own galaxy model: everything in a fit but the dust law."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dustlaw.arrays import Array
from dustlaw.errors import InputError, unknown
from dustlaw.evidence.galaxy import Galaxy
from dustlaw.evidence.likelihood import Photometry
from dustlaw.evidence.problem import law_parameters
from dustlaw.laws import Conventions
from dustlaw.laws.extension import NIR_INDEX
from dustlaw.priors import (
    Distribution,
    DustModel,
    Fixed,
    Host,
    LogUniform,
    TruncatedNormal,
    Uniform,
    dust_model,
)
from dustlaw.priors.distributions import UnitCube, as_distribution
from dustlaw.sed import TAU_PER_MAG, Bands, Screen, SedModel, Sources
from dustlaw.sed.bands import spectrum_bands
from dustlaw.sed.distance import Cosmos
from dustlaw.sed.model import maggies_per_luminosity
from dustlaw.starlight import Grid, bundled_grid
from dustlaw.starlight.ages import SFR_WINDOW_YR
from dustlaw.starlight.bundled import DEFAULT_GAS_LOGU
from dustlaw.starlight.histories import HISTORIES

PRIORS: dict[str, Distribution] = {
    "log_mformed": Uniform(5.0, 13.0),
    "logzsol": Uniform(-2.0, 0.4),
    "a_v": Uniform(0.0, 4.0),
    "birth_ratio": TruncatedNormal(1.0, 0.3, 0.0, 2.0),
    "qpah": Uniform(0.47, 4.58),
    "umin": LogUniform(0.1, 25.0),
    "gamma": LogUniform(1e-3, 0.3),
}
WITHOUT_INFRARED = {"qpah": Fixed(2.5), "umin": Fixed(1.0), "gamma": Fixed(0.01)}
INFRARED_AA = 3e4
LIMITS = {
    "log_mformed": (0, 15),
    "logzsol": (-2.31, 0.7),
    "a_v": (0, 20),
    "birth_ratio": (0, 100),
    "qpah": (0.47, 4.58),
    "umin": (0.1, 25),
    "gamma": (0, 1),
    "age_fraction": (1e-5, 1),
    "tau_gyr": (1e-3, 1e3),
}


@dataclass(frozen=True)
class Model:
    """Settings of the galaxy model, shared by every law in a comparison.

    Parameters
    ----------
    sfh
        ``"continuity"`` or ``"delayed-tau"``.
    priors
        Priors that replace the defaults: a number, ``(low, high)`` or a distribution each.
    error_floor
        Fraction of each flux added in quadrature to its error.
    gas_logu
        Ionisation parameter of the gas.
    nir_index
        Slope of the laws' near-infrared extension.
    cosmology
        The name of one of astropy's cosmologies.
    grid
        A function from ``gas_logu`` to the stellar grid, such as `dustlaw.prospector.fsps_grid`.
    """

    sfh: str = "continuity"
    priors: Mapping[str, Any] = field(default_factory=dict)
    error_floor: float = 0.05
    gas_logu: float = DEFAULT_GAS_LOGU
    nir_index: float = NIR_INDEX
    cosmology: str = "Planck18"
    grid: Callable[[float], Grid] = bundled_grid

    def __post_init__(self) -> None:
        from astropy.cosmology.realizations import available

        if self.sfh not in HISTORIES:
            raise unknown("star formation history", self.sfh, HISTORIES)
        if self.cosmology not in available:
            raise unknown("cosmology", self.cosmology, available)
        if not 0 <= self.error_floor < 1:
            raise InputError(f"error_floor is a fraction, such as 0.05; got {self.error_floor}.")
        self.chosen_priors(infrared=True)

    @property
    def conventions(self) -> Conventions:
        """How the laws are extended."""
        return Conventions(self.nir_index)

    def chosen_priors(self, infrared: bool) -> dict[str, Distribution]:
        """Return every prior. Dust emission is fixed by default where no band could see it."""
        priors = PRIORS | HISTORIES[self.sfh].priors() | ({} if infrared else WITHOUT_INFRARED)
        for name, spec in self.priors.items():
            if name not in priors:
                raise unknown(f"parameter of the {self.sfh} model", name, priors)
            priors[name] = as_distribution(spec, name)
            low, high = LIMITS.get(name, (-np.inf, np.inf))
            if not (low <= priors[name].support[0] and priors[name].support[1] <= high):
                raise InputError(f"The prior on {name} must stay between {low} and {high}.")
        return priors

    def describe(self) -> dict[str, Any]:
        """Return what results record."""
        return vars(self) | {
            "priors": {name: repr(prior) for name, prior in self.chosen_priors(True).items()},
            "set_priors": sorted(self.priors),
            "grid": self.grid(self.gas_logu).name,
        }


class GalaxyModel:
    """A `Model` made ready for one galaxy's bands and redshift."""

    def __init__(self, model: Model, galaxy: Galaxy) -> None:
        from astropy.cosmology import realizations

        self.model, self.galaxy = model, galaxy
        self.history = HISTORIES[model.sfh]
        redshifts = galaxy.redshift.support
        self.cosmos = Cosmos(getattr(realizations, model.cosmology), redshifts)
        self.grid = model.grid(model.gas_logu)
        self._basis = None
        if isinstance(galaxy.redshift, Fixed):
            (universe_yr,) = self.cosmos.age_yr(np.array(redshifts[:1]))
            self._basis = self.history.basis(self.grid.ages_yr, universe_yr)
        self.sed = self.sed_for(Bands(galaxy.filters), redshifts)

        floor = model.error_floor * np.where(galaxy.upper_limit, 0, galaxy.maggies)
        self.photometry = Photometry(
            tuple(f.name for f in galaxy.filters),
            np.array([f.wave_effective for f in galaxy.filters]),
            galaxy.maggies,
            np.hypot(galaxy.errors, floor),
            galaxy.upper_limit,
        )
        infrared = self.photometry.wave_aa.max() / (1 + redshifts[0]) > INFRARED_AA
        self.priors = model.chosen_priors(infrared) | {"redshift": galaxy.redshift}

    def sed_for(self, bands: Bands, redshifts: tuple[float, float]) -> SedModel:
        """Return this model's SED through any bands."""
        return SedModel(self.grid, bands, redshifts, self._basis)

    def star_formation(self, values: Mapping[str, Array]) -> tuple[Array, Array]:
        """Return the weights that `sed` takes, and the fraction formed in the last 100 Myr."""
        ages_yr = self.grid.ages_yr if self._basis is None else None
        return self.history.weights(values, ages_yr, self.cosmos.age_yr(values["redshift"]))

    def with_dust(self, dust: DustModel) -> "GalaxyProblem":
        """Return the problem of fitting this galaxy with one law."""
        return GalaxyProblem(self, dust)

    def check_plausible(self) -> None:
        """Refuse fluxes that need an impossible stellar mass, as a wrong unit or distance gives."""
        data = self.photometry
        detected = ~data.upper_limit & (data.maggies > 3 * data.errors)
        if not detected.any():
            return
        problem = self.with_dust(dust_model("calzetti00"))
        cube = np.random.default_rng(0).random((500, len(problem.names)))
        model = np.maximum(problem.maggies(cube)[:, detected], 1e-300)
        shortfall = np.median(np.log10(data.maggies[detected]) - np.log10(model), axis=1)
        least, most = np.percentile(problem.parameters(cube)["log_mformed"] + shortfall, [5, 95])
        low, high = self.priors["log_mformed"].support
        if least > high or most < low:
            raise InputError(
                f"At this distance the fluxes need a stellar mass of 10^{least:.0f} to "
                f"10^{most:.0f} Msun, outside the prior of 10^{low:g} to 10^{high:g}. "
                "Check the flux unit and the redshift."
            )


class GalaxyProblem:
    """A `GalaxyModel` with one dust law; see `~dustlaw.evidence.problem.Problem`."""

    def __init__(self, base: GalaxyModel, dust: DustModel) -> None:
        self._base, self.dust, self.photometry = base, dust, base.photometry
        self._shape = dust.prior.sampled(base.galaxy.known)
        priors = base.priors | {f"dust_{name}": prior for name, prior in self._shape.items()}
        if dust.prior.sets_a_v:
            del priors["a_v"]
        self._cube = UnitCube(priors)
        self.names = list(self._cube.free)
        self.shape_dimensions = [i for i, n in enumerate(self.names) if n.startswith("dust_")]

    def _evaluate(self, cube: Array) -> tuple[dict[str, Array], Array]:
        values = self._cube(cube)
        weights, recent = self._base.star_formation(values)
        surviving = self._base.sed.surviving_fraction(weights, values["logzsol"])
        values["log_mstar"] = values["log_mformed"] + np.log10(surviving)
        values["sfr"] = 10 ** values["log_mformed"] * (recent / SFR_WINDOW_YR)
        host = Host(values["log_mstar"], values["sfr"], values["redshift"], values.get("a_v"))
        shape = self.dust.prior.derive({name: values[f"dust_{name}"] for name in self._shape}, host)
        for name, value in shape.items():
            values[name if name == "a_v" else f"dust_{name}"] = value
        return values, weights

    def _fluxes(self, cube: Array, sed: SedModel) -> Array:
        values, weights = self._evaluate(cube)
        dust2, redshift = TAU_PER_MAG * values["a_v"], values["redshift"]
        sources = Sources(
            weights,
            values["logzsol"],
            redshift,
            Screen(dust2, dust2 * values["birth_ratio"]),
            law_parameters(self.dust, values),
            dust_emission=(values["qpah"], values["umin"], values["gamma"]),
        )
        distance_mpc = self._base.galaxy.distance_mpc or self._base.cosmos.distance_mpc(redshift)
        scale = 10 ** values["log_mformed"] * maggies_per_luminosity(redshift, distance_mpc)
        return sed.luminosities(sources, self.dust) * scale[:, None]

    def parameters(self, cube: Array) -> dict[str, Array]:
        return self._evaluate(cube)[0]

    def maggies(self, cube: Array) -> Array:
        return self._fluxes(cube, self._base.sed)

    def ln_likelihood(self, cube: Array) -> Array:
        return self.photometry.ln_likelihood(self.maggies(cube))

    def spectrum(self, point: Array) -> Array:
        (redshift,) = self.parameters(point[None])["redshift"]
        wave_aa, bands = spectrum_bands(self.photometry.wave_aa)
        sed = self._base.sed_for(bands, (redshift, redshift))
        return np.array([wave_aa, self._fluxes(point[None], sed)[0]])
