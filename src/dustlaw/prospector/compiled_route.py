"""Evidence for a Prospector model on the compiled path, checked against Prospector's own."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from prospect.models import sedmodel
from prospect.sources.constants import cosmo

from dustlaw.arrays import Array
from dustlaw.evidence.problem import law_parameters
from dustlaw.prospector.batched import BatchedModel, Values
from dustlaw.prospector.direct import PROSPECTOR_L_SUN, DirectProblem
from dustlaw.prospector.grid import tabulated_grid
from dustlaw.prospector.history import DELAYED_TAU, PARAMETRIC, SSP, TAU, History
from dustlaw.prospector.resampling import filter_set_resampling
from dustlaw.prospector.source import DUST_EMISSION, SCREEN
from dustlaw.sed import TAU_PER_MAG, Bands, Screen, SedModel, Sources
from dustlaw.sed.distance import Cosmos
from dustlaw.sed.model import TEN_PARSECS_MPC, Span, maggies_per_luminosity

PER_SAMPLE = ("logzsol", "zred", "gas_logz", "gas_logu", "fagn", "agn_tau", *DUST_EMISSION)
MAY_VARY = {"mass", "agebins", "lumdist", *PARAMETRIC[1:], *SCREEN, *PER_SAMPLE}
SHORTEST_BIN_YR = 1e6  # FastStepBasis rejects a sample with a shorter one
FLUX_TOLERANCE = 0.005
FAINT = 1e-4  # of a draw's brightest band, below which the tolerance stops shrinking
PRIOR_TOLERANCE = 0.005  # of each parameter's spread
PRIOR_DRAWS, FLUX_DRAWS = 100, 20


class NotCompilable(Exception):
    """The model must run through Prospector; the message says why."""


def _why_not(direct: DirectProblem) -> str | None:
    source, observations = direct.source, direct.observations
    if not observations.only_photometry:
        return "the data are not only photometry"
    if type(direct.model) not in (sedmodel.SpecModel, getattr(sedmodel, "SedModel", None)):
        return f"the model is a {type(direct.model).__name__}"
    if any(getattr(noise, "kernels", None) for noise in observations.noise_models()):
        return "there is a noise model"
    if source.ssp._zcontinuous != 1:
        return "zcontinuous is not 1"
    if not source.tabular and source.setting("sfh") not in (SSP, TAU, DELAYED_TAU):
        return f"sfh is {source.setting('sfh')}"
    if "mass" not in direct.model.params:
        return "the model has no mass"
    settings = [name for name in ("smooth_lsf", "afe") if source.setting(name)]
    # These act on few draws or few bands, so the check on fluxes could miss them.
    settings += [n for n in ("igm_damping", "dla_logNh") if np.any(direct.model.params.get(n))]
    return f"{settings[0]} is set" if settings else None


class Tables:
    """What the laws of one comparison share: the grid, made ready for the bands."""

    def __init__(self, direct: DirectProblem, draws: Values, progress: bool) -> None:
        source, observations = direct.source, direct.observations

        def span(name: str) -> Span:
            return float(np.min(draws[name])), float(np.max(draws[name]))

        self.redshifts: Span = (max(span("zred")[0], 0.0), max(span("zred")[1], 0.0))
        self.cosmos = Cosmos(cosmo, self.redshifts)
        self.has_torus = span("fagn")[1] > 0
        self.grid = tabulated_grid(source.ssp, source.setting, True, progress)
        if observations.interpolates:
            self.grid = replace(
                self.grid, resampling=filter_set_resampling(self.grid, direct.model)
            )
        fixed_bins = source.tabular and not np.ptp(draws["agebins"], axis=-1).any()
        self.basis = History(draws, True).basis(self.grid.ages_yr) if fixed_bins else None
        bands, gas_spans = Bands(observations.filters), (span("gas_logz"), span("gas_logu"))
        igm_factor = source.setting("igm_factor")
        self.sed = SedModel(self.grid, bands, self.redshifts, self.basis, gas_spans, igm_factor)


class CompiledProblem:
    """The twin of a `DirectProblem`. Raises `NotCompilable` unless it matches."""

    def __init__(self, direct: DirectProblem, tables: Tables | None, progress: bool) -> None:
        self._direct, source, model = direct, direct.source, direct.model
        self.dust, self.photometry = direct.dust, direct.photometry
        self.names, self.shape_dimensions = direct.names, direct.shape_dimensions
        direct.ln_likelihood(np.full((1, model.ndim), 0.5))  # gives FSPS the fixed parameters
        if reason := _why_not(direct):
            raise NotCompilable(reason)
        fsps_names = source.ssp.params.all_params
        try:
            self._batched = BatchedModel(model, {n: source.setting(n) for n in fsps_names})
            self._check_prior()
        except (ValueError, TypeError, IndexError, KeyError, AttributeError) as error:
            raise NotCompilable(
                f"a prior or a depends_on function does not work on arrays: {error}"
            ) from error
        allowed = MAY_VARY - ({"frac_obrun"} if source.setting("add_neb_emission") else set())
        varying = self._batched.varying.intersection(fsps_names) | self._batched.unused
        if others := sorted(varying - allowed - set(source.added)):
            raise NotCompilable(f"{', '.join(others)} may vary")
        self._has_dust_emission = bool(source.setting("add_dust_emission"))
        self.tables = tables or Tables(direct, self._batched(self._draws), progress)
        self.flux_error = self._check_fluxes()

    @cached_property
    def _draws(self) -> Array:
        """Draws from the prior, and lastly its two far corners."""
        cube = np.random.default_rng(0).random((2000, len(self.names)))
        cube[-2], cube[-1] = 1e-12, 1 - 1e-12
        return cube

    def _check_prior(self) -> None:
        model, cube = self._direct.model, self._draws[:PRIOR_DRAWS]
        ours, theirs = self._batched(cube), []
        for point in cube:
            model.set_parameters(model.prior_transform(point))
            theirs.append({name: np.array(value) for name, value in model.params.items()})
        for name, first in theirs[0].items():
            if first.dtype.kind not in "fiu":
                continue
            expected = np.stack([draw[name] for draw in theirs], axis=-1)
            tolerance = PRIOR_TOLERANCE * (np.std(expected, axis=-1)[..., None] + 1e-9)
            if name == "mass":  # it spans decades
                tolerance = PRIOR_TOLERANCE * expected.sum(axis=0)
            if not np.all(abs(ours[name] - expected) <= tolerance):
                raise NotCompilable(f"the compiled prior of {name} differs from Prospector's")

    def _check_fluxes(self) -> float:
        """Return the largest error. The draws share two metallicities: FSPS takes seconds each."""
        cube = self._draws[:-2]
        values = self._batched(cube)
        logzsol = np.broadcast_to(values["logzsol"], len(cube))
        cell = np.searchsorted(self.tables.grid.logzsol, [self._direct.source.setting("logzsol")])
        cells = np.searchsorted(self.tables.grid.logzsol, logzsol)
        cube = cube[np.argsort(abs(cells - cell), kind="stable")[:FLUX_DRAWS]]
        cube = cube[np.isfinite(self.ln_likelihood(cube))]
        theirs = self._direct.maggies(cube)
        scale = np.maximum(theirs, FAINT * theirs.max(axis=1, keepdims=True))
        errors = np.max(abs(self.maggies(cube) - theirs) / scale, axis=0)
        if not errors.max() <= FLUX_TOLERANCE:
            band = self.photometry.filters[np.argmax(errors)]
            raise NotCompilable(f"compiled fluxes are off by {errors.max():.1%} in {band}")
        plain = self.photometry.ln_likelihood(theirs)
        if not np.allclose(self._direct.ln_likelihood(cube), plain, rtol=1e-6):
            raise NotCompilable("the likelihood is not a plain Gaussian")
        return float(errors.max())

    def _evaluate(self, cube: Array) -> tuple[Values, History, Array]:
        values = self._batched(cube)
        for name in PER_SAMPLE:
            if len(values[name]) < len(cube):
                values[name] = values[name].repeat(len(cube))
        history, tables = History(values, self._direct.source.tabular), self.tables
        weights = history.weights(tables.grid.ages_yr) if tables.basis is None else history.shares
        weights = np.ascontiguousarray(np.broadcast_to(weights, (len(cube), weights.shape[1])))
        return values, history, weights

    def _fluxes(self, cube: Array) -> tuple[Array, History]:
        values, history, weights = self._evaluate(cube)
        source, tables = self._direct.source, self.tables
        redshift = np.clip(values["zred"], *tables.redshifts)

        def picked(*names: str) -> Any:
            return tuple(values[name] for name in names)

        def shared(value: Array) -> Any:
            return value if len(value) == len(cube) else float(value[0])

        screen = {name: shared(values[name]) for name in SCREEN}
        screen["dust2"] = np.zeros(len(cube)) + screen["dust2"]
        sources = Sources(
            weights,
            values["logzsol"],
            redshift,
            Screen(**screen),
            {name: shared(value) for name, value in law_parameters(self.dust, values).items()},
            dust_emission=picked(*DUST_EMISSION) if self._has_dust_emission else None,
            neglect=source.neglect_lsun / (shared(history.mass) if source.tabular else 1.0),
            gas=picked("gas_logz", "gas_logu"),
            torus=picked("fagn", "agn_tau") if tables.has_torus else None,
        )
        distance_mpc = values.get("lumdist")
        if distance_mpc is None:
            distance_mpc = np.where(redshift, tables.cosmos.distance_mpc(redshift), TEN_PARSECS_MPC)
        scale = history.mass * PROSPECTOR_L_SUN * maggies_per_luminosity(redshift, distance_mpc)
        return tables.sed.luminosities(sources, self.dust) * scale[:, None], history

    def maggies(self, cube: Array) -> Array:
        return self._fluxes(cube)[0]

    def ln_likelihood(self, cube: Array) -> Array:
        maggies, history = self._fluxes(cube)
        ln_likelihood = self.photometry.ln_likelihood(maggies)
        if not self._direct.source.tabular:
            return ln_likelihood
        return np.where(history.shortest_bin_yr < SHORTEST_BIN_YR, -np.inf, ln_likelihood)

    def parameters(self, cube: Array) -> dict[str, Array]:
        values, history, weights = self._evaluate(cube)
        theta = np.vstack([values[name] for name in self._direct.model.theta_index])
        surviving = self.tables.sed.surviving_fraction(weights, values["logzsol"])
        found = dict(zip(self.names, theta, strict=True))
        found |= {name: values[name] for name in self._direct.reported}
        found |= {"a_v": values["dust2"] / TAU_PER_MAG, "redshift": values["zred"]}
        found |= {"log_mstar": np.log10(history.mass * surviving), "sfr": history.sfr}
        return {name: np.zeros(len(cube)) + value for name, value in found.items()}

    def spectrum(self, point: Array) -> Array:
        return self._direct.spectrum(point)
