"""A Prospector source in which FSPS makes the light and dustlaw attenuates it."""

import copy
from typing import Any

import numpy as np
from prospect.sources import CSPSpecBasis, FastStepBasis

from dustlaw.arrays import Array
from dustlaw.errors import InputError
from dustlaw.laws import Calzetti00, KriekConroy13, Law, PowerLaw
from dustlaw.priors import DustModel, Known
from dustlaw.prospector import emission, fortran
from dustlaw.prospector.home import libraries
from dustlaw.sed import Screen, reemitted
from dustlaw.sed.igm import igm_transmission
from dustlaw.starlight.grid import Corners, bracket

FSPS_DUST_TYPES: dict[Law, int] = {PowerLaw: 0, Calzetti00: 2, KriekConroy13: 4}
FSPS_NEGLECT_LSUN = 0.01
SCREEN = ("dust2", "dust1", "dust1_index", "dust3", "frac_obrun", "frac_nodust")
DUST_EMISSION = ("duste_qpah", "duste_umin", "duste_gamma")
DONE_HERE = {"dust_type": 0, "dust2": 0.0, "dust3": 0.0, "fagn": 0.0, "add_igm_absorption": False}


def dust_type_marker(dust: DustModel) -> str:
    """Return the dust_type of a swapped model, which stops a stock source with this message."""
    return f"{dust.label} (dustlaw): use the sps that use_law returned; to FSPS this is"


def _mix(table: Array, corners: Corners) -> Array:
    return corners[1][0] @ table[corners[0][0]]


class ScreenedSource:
    """What `use_law` returns in place of the user's source, whose other attributes it keeps.

    Attributes
    ----------
    absorbed_luminosity
        What dust took from stars and gas in the last prediction, in Lsun per Msun formed.
    """

    def __init__(self, source: Any, dust: DustModel) -> None:
        stock = (CSPSpecBasis.get_galaxy_spectrum, FastStepBasis.get_galaxy_spectrum)
        if getattr(type(source), "get_galaxy_spectrum", None) not in stock:
            raise InputError(
                f"{type(source).__name__} is not supported: sps must be a CSPSpecBasis or a "
                "FastStepBasis, and keep its get_galaxy_spectrum."
            )
        self.stock, self.dust = source, dust
        self.params = dict(source.params)
        self.tabular = isinstance(source, FastStepBasis)
        self.absorbed_luminosity = np.nan
        self.known = Known()
        self.added: dict[str, Any] = {}  # entries of model_params, to undo a swap
        self.removed: dict[str, Any] = {}
        self._inner = copy.copy(source)  # shares the population, and so its computed stars
        self._inner.params = {}
        self._lines = np.zeros(len(emission.line_wavelengths()))
        self._unpickled = False

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._inner, name)

    def __getstate__(self) -> tuple[dict[str, Any], list[int]]:
        return vars(self), fortran.setup_flags()

    def __setstate__(self, state: tuple[dict[str, Any], list[int]]) -> None:
        vars(self).update(state[0], _unpickled=True)
        if fortran.start(state[1]):
            self.ssp.params.dirtiness = fortran.STALE_STARS

    def setting(self, name: str) -> Any:
        """Return the value that FSPS would be given for a parameter."""
        reserved = name in self._inner.reserved_params
        value = None if reserved else self.params.get(name)
        value = self._inner.ssp.params[name] if value is None else value
        return value.item(0) if isinstance(value, np.ndarray) else value

    def update(self, **params: Any) -> None:
        """Set parameters for later predictions."""
        self.params.update(params)

    def get_spectrum(self, *arguments: Any, **keywords: Any) -> Any:
        """Return what the stock method does, for Prospector 1's SedModel."""
        return type(self._inner).get_spectrum(self, *arguments, **keywords)

    def get_galaxy_elines(self) -> tuple[Array, Array]:
        """Return the lines' wavelengths, and their attenuated Lsun per Msun formed."""
        return emission.line_wavelengths().copy(), self._lines.copy()

    def get_galaxy_spectrum(self, **params: Any) -> tuple[Array, Array, float]:
        """Return wavelengths (Å), Lsun/Hz per Msun formed, and the surviving mass fraction."""
        self.params.update(params)
        self._check()
        setting, wave_aa, hz = self.setting, emission.wavelengths(), emission.pixel_hz()
        screen = Screen(*map(setting, SCREEN))
        young, old, lines, lines_absorbed, log_lbol, surviving = self._light(screen)
        shape = {name: self.params[f"dust_{name}"].item() for name in self.dust.law.param_names}
        through_young, through_old, diffuse = screen.transmissions(
            wave_aa, self.dust.curve(wave_aa, shape)
        )
        light = (young * through_young + old * through_old) * hz
        absorbed = (young + old) @ hz - light.sum()
        if setting("add_neb_emission"):
            through = screen.covering(np.interp(emission.line_wavelengths(), wave_aa, diffuse))
            if not setting("nebemlineinspec"):
                absorbed += lines_absorbed + lines @ (1 - through)
            lines = lines * through
        if setting("add_dust_emission"):
            light += self._dust_emission(absorbed, diffuse)

        spectrum = light / hz
        if (sigma := setting("sigma_smooth")) > 0:
            span = setting("min_wave_smooth"), setting("max_wave_smooth")
            spectrum = self.ssp.smoothspec(wave_aa, spectrum, sigma, *span)
        if setting("add_igm_absorption"):
            spectrum *= igm_transmission("madau95", wave_aa, setting("zred"), setting("igm_factor"))
        if (fagn := setting("fagn")) > 0:
            tau, templates = emission.torus_templates()
            torus = _mix(templates, bracket(tau, setting("agn_tau")))
            spectrum += (fagn * 10**log_lbol) * torus * diffuse / hz

        mass = np.sum(self.params["mass"]) if self.tabular else 1.0
        self._lines, self.absorbed_luminosity = lines / mass, absorbed / mass
        return wave_aa.copy(), spectrum / mass, surviving

    def _check(self) -> None:
        """Refuse with a RuntimeError: Prospector would turn a ValueError into a zero likelihood."""
        marker = dust_type_marker(self.dust)
        if np.ravel(self.params.get("dust_type", marker))[0] != marker:
            raise RuntimeError(
                f"This sps has the law {self.dust.label}, and the model does not. Build the "
                "model from the model_params that use_law returned with it."
            )
        for name in self.dust.law.param_names:
            if f"dust_{name}" not in self.params:
                raise RuntimeError(f"{self.dust.label} needs the parameter dust_{name}.")
            self.params[f"dust_{name}"] = np.asarray(self.params[f"dust_{name}"])
        if reason := unsupported(self):
            raise NotImplementedError(reason)

    def _light(self, screen: Screen) -> tuple[Array, Array, Array, float, float, float]:
        """Run FSPS with no diffuse dust.

        It cannot split lines by age, so it applies the birth clouds to them itself. What those
        absorb is then the excess of its re-emission over the absorbed continuum.
        """
        population, nebular = self.ssp, self.setting("add_neb_emission")
        separate_lines = nebular and screen.dust1 > 0 and not self.setting("nebemlineinspec")
        overrides: dict[str, Any] = DONE_HERE | {
            "dust1": screen.dust1 if nebular else 0.0,
            "add_dust_emission": bool(separate_lines),
            "sigma_smooth": 0.0,
        }
        if self._unpickled:
            for name in self.params.keys() & set(population.params.ssp_params):
                population.params[name] = self.setting(name)
        fortran.take_over(population, self._unpickled)
        self._unpickled = False
        with fortran.restoring(population, overrides):
            population.params["sigma_smooth"] = 0.0
            given = {n: v for n, v in self.params.items() if n not in self.added}
            _, spectrum, surviving = self._inner.get_galaxy_spectrum(**given | overrides)
            young, old = population._csp_young_old
            lines, log_lbol = population.emline_luminosity, population.log_lbol
        lines_absorbed = 0.0
        if separate_lines:
            spectrum = spectrum * (np.sum(self.params["mass"]) if self.tabular else 1.0)
            lines_absorbed = (spectrum - young - old) @ emission.pixel_hz()
        return young, old, lines, lines_absorbed, log_lbol, surviving

    @property
    def neglect_lsun(self) -> float:
        """Self-absorption to drop: FSPS's, under the laws that it has; otherwise none."""
        return FSPS_NEGLECT_LSUN if self.dust.law in FSPS_DUST_TYPES else 0.0

    def _dust_emission(self, absorbed: float, diffuse: Array) -> Array:
        templates = emission.dust_emission()
        template = _mix(templates.light, templates.corners(*map(self.setting, DUST_EMISSION)))
        escaping = template * diffuse
        return escaping * reemitted(absorbed, template.sum(), escaping.sum(), self.neglect_lsun)


def unsupported(source: ScreenedSource) -> str | None:
    """Return what in the source's parameters the plugin cannot do right, if anything."""
    if not source.tabular and np.size(source.params.get("mass", 1)) > 1:
        return "A CSPSpecBasis with several components (a mass with N > 1) is not supported."
    if "agn_elum" in source.params:
        return "AGNSpecModel (agn_elum) is not supported: its lines would bypass the dust law."
    if source.setting("compute_light_ages"):
        return "compute_light_ages is not supported: use the stock sps for light-weighted ages."
    if source.setting("add_dust_emission") and libraries()[2] != "DL07":
        return f"FSPS's {libraries()[2]} dust emission is not supported; DL07 is."
    return None
