"""Stock Prospector models and data, written once for both of Prospector's interfaces."""

from functools import cache
from importlib.util import find_spec

import fsps
import numpy as np
from prospect.fitting import lnprobfn
from prospect.models import priors, transforms
from prospect.models.templates import TemplateLibrary
from prospect.sources import CSPSpecBasis, FastStepBasis
from sedpy.observate import load_filters

MAIN = find_spec("prospect.observation") is not None
BANDS = [
    "galex_FUV", "galex_NUV", "sdss_u0", "sdss_g0", "sdss_r0", "sdss_i0", "sdss_z0", "twomass_J",
    "twomass_Ks", "wise_w1", "spitzer_irac_ch4", "spitzer_mips_24", "herschel_pacs_100",
    "herschel_spire_500",
]  # fmt: skip


@cache
def _population():
    population = fsps.StellarPopulation(zcontinuous=1)
    return population, dict(population.params.iteritems())


def source_for(params):
    """Return a fresh stock source. All share one population, whose stars take seconds to make."""
    sps = FastStepBasis() if "agebins" in params else CSPSpecBasis()
    sps.ssp, defaults = _population()
    for name, value in defaults.items():
        sps.ssp.params[name] = value
    return sps


def fixed(value):
    return {"N": 1, "isfree": False, "init": value}


def free(low, high):
    prior = priors.TopHat(mini=low, maxi=high)
    return {"N": 1, "isfree": True, "init": (low + high) / 2, "prior": prior}


def template(*names, **changes):
    """Merge stock templates. A change is a fixed value, a (low, high) prior or a whole entry."""
    params = {}
    for name in names:
        params.update(TemplateLibrary[name])
    for name, change in changes.items():
        is_range = isinstance(change, tuple)
        params[name] = (
            change if isinstance(change, dict) else free(*change) if is_range else fixed(change)
        )
    return params


def birth_clouds():
    tie = fixed(0.0) | {"depends_on": transforms.dustratio_to_dust1}
    return {"dust_ratio": (0.0, 2.0), "dust1": tie}


def photometry(bands=BANDS, maggies=None, errors=None):
    maggies = np.ones(len(bands)) if maggies is None else np.asarray(maggies)
    errors = 0.05 * maggies if errors is None else np.asarray(errors)
    if MAIN:
        from prospect.observation import Photometry

        obs = Photometry(filters=list(bands), flux=maggies, uncertainty=errors, name="photometry")
        obs.rectify()
        return [obs]
    from prospect.utils.obsutils import fix_obs

    obs = {"filters": load_filters(bands), "maggies": maggies, "maggies_unc": errors}
    return fix_obs(obs | {"wavelength": None})


def with_spectrum(obs, wave_aa, flux, polynomial=0):
    if MAIN:
        from prospect.observation import PolyOptCal, Spectrum

        kind = type("Calibrated", (PolyOptCal, Spectrum), {}) if polynomial else Spectrum
        order = {"polynomial_order": polynomial} if polynomial else {}
        spectrum = kind(wavelength=wave_aa, flux=flux, uncertainty=flux / 20, name="s", **order)
        spectrum.rectify()
        return [*obs, spectrum]
    from prospect.utils.obsutils import fix_obs

    return fix_obs(obs | {"wavelength": wave_aa, "spectrum": flux, "unc": flux / 20})


def predict(model, theta, obs, sps):
    """Return the photometry and the spectrum."""
    model.set_parameters(theta)  # Prospector 1's beta template needs two passes
    if MAIN:
        predictions, _ = model.predict(theta, obs, sps=sps)
        return predictions[0], predictions[-1]
    spectrum, maggies, _ = model.predict(theta, obs, sps=sps)
    return maggies, spectrum


def ln_probability(model, theta, obs, sps, **options):
    return np.asarray(lnprobfn(theta, model, obs, sps, **options)).item()


def draws(model, count, seed=0):
    cube = np.random.default_rng(seed).random((count, model.ndim))
    return [model.prior_transform(point) for point in cube]


def matching_theta(model, stock_model):
    """Return the point of a swapped model at which a stock one now stands."""
    names = ("dust_index" if name == "dust_delta" else name for name in model.theta_index)
    return np.concatenate([stock_model.params[name] for name in names])
