"""The Prospector-β priors (Wang et al. 2023, ApJL 944, L58), tabulated to transform a batch."""

from typing import Any

import numpy as np
from prospect.models import priors_beta as beta
from prospect.sources.constants import cosmo
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from dustlaw.arrays import Array
from dustlaw.sed.distance import Cosmos
from dustlaw.starlight.grid import bracket

# The priors on redshift and on mass of each class of Prospector 1; Prospector 2's say their own.
KINDS = {
    "PhiMet": ("uniform", "mass_function"),
    "ZredMassMet": ("dynamic", "mass_function"),
    "DymSFH": ("uniform", "uniform"),
    "DymSFHfixZred": ("fixed", "uniform"),
    "PhiSFH": ("uniform", "mass_function"),
    "PhiSFHfixZred": ("fixed", "mass_function"),
    "NzSFH": ("dynamic", "mass_function"),
}
UNSHIFTED_LOG_MASS = 9.6  # its expected history is the cosmic one
MASS_FUNCTION_JOINS = (0.2, 3.0, 4.0, 12.0)  # redshifts at which it may step


def is_beta(prior: Any) -> bool:
    """Return whether ``prior`` is one of these."""
    return type(prior).__module__ == beta.__name__ and type(prior).__name__ in KINDS


class BetaTransform:
    """The unit transform of one β prior, for points of shape (dimensions, samples)."""

    def __init__(self, prior: Any) -> None:
        self._prior, params = prior, prior.params
        redshift_kind, mass_kind = KINDS[type(prior).__name__]
        self._redshift_kind = getattr(prior, "z_prior_type", redshift_kind)
        self._mass_kind = getattr(prior, "mass_prior_type", mass_kind)
        fixed = self._redshift_kind == "fixed"
        self._has_redshift = not (fixed and hasattr(prior, "z_prior_type"))
        span = (prior.zred,) * 2 if fixed else (params["zred_mini"], params["zred_maxi"])
        self._cosmos = Cosmos(cosmo, span)
        if self._mass_kind == "mass_function":
            self._tabulate_masses(span)
        if "nbins_sfh" in params and len(prior) > 3:
            self._tabulate_histories()

    def _tabulate_masses(self, span: tuple[float, float]) -> None:
        prior, params = self._prior, self._prior.params
        joins = [z + side for z in MASS_FUNCTION_JOINS for side in (-1e-9, 1e-9)]
        nodes = np.r_[
            np.expm1(np.linspace(np.log1p(span[0]), np.log1p(span[1]), 1000)), joins, span[1] + 1e-6
        ]
        self._redshifts = np.unique(np.clip(nodes, span[0], span[1] + 1e-6))
        grids, cdfs = [], []
        for redshift in self._redshifts:
            if hasattr(prior, "mass_min_func"):
                low, size = prior.mass_min_func(redshift), prior.MASS_SUBGRID_LEN
            else:
                low, size = params["mass_mini"], len(prior.mgrid)
            grids.append(np.linspace(low, params["mass_maxi"], size))
            bounds = [low, params["mass_maxi"]]
            cdfs.append(beta.cdf_mass_func_at_z(redshift, grids[-1], params["const_phi"], bounds))
        self._lowest_mass, self._cdfs = np.array(grids)[:, 0], np.array(cdfs)

    def _tabulate_histories(self) -> None:
        """Tabulate the expected SFR ratios, which depend only on the universe's shifted age."""
        params = self._prior.params
        self._masses = np.linspace(0, 15, 16)
        self._shifts = np.array([beta.delta_t_dex(mass) for mass in self._masses])
        redshift_at = getattr(beta, "f_age_z", None) or beta.F_AGE_Z
        step = brentq(lambda z: redshift_at(cosmo.age(z).value) - 3, 2, 4)  # the bins change here
        nodes = np.r_[np.geomspace(0.13, 11, 250), 0.15, 10, step - 1e-7, step + 1e-7]
        redshifts = np.sort(nodes)[::-1]
        self._log_ages = np.log10(cosmo.age(redshifts).to_value("yr"))
        limits = params["logsfr_ratio_mini"], params["logsfr_ratio_maxi"]
        self._ratios = np.transpose(
            [
                beta.expe_logsfr_ratios(z, UNSHIFTED_LOG_MASS, *limits, params["nbins_sfh"])
                for z in redshifts
            ]
        )

    def _log_mass(self, fraction: Array, redshift: Array) -> Array:
        if self._mass_kind == "uniform":
            return self._prior.mass_dist.unit_transform(fraction)
        index, weight = bracket(self._redshifts, redshift)
        cdf = np.einsum("ik,ikj->ij", weight, self._cdfs[index])
        upper = np.clip(np.count_nonzero(cdf < fraction[:, None], axis=1), 1, cdf.shape[1] - 1)
        below, above = (cdf[np.arange(len(cdf)), upper + side] for side in (-1, 0))
        position = upper - 1 + (fraction - below) / np.maximum(above - below, 1e-300)
        low = np.interp(redshift, self._redshifts, self._lowest_mass)
        return low + (self._prior.params["mass_maxi"] - low) * position / (cdf.shape[1] - 1)

    def __call__(self, cube: Array) -> Array:
        prior, params = self._prior, self._prior.params
        if self._redshift_kind == "fixed":
            redshift = np.full(cube.shape[1], float(prior.zred))
        elif self._redshift_kind == "dynamic":
            redshift = prior.finterp_cdf_z(cube[0])
        else:
            redshift = prior.zred_dist.unit_transform(cube[0])
        cube = cube[int(self._has_redshift) :]
        log_mass = self._log_mass(cube[0], redshift)
        mean, sigma = beta.loc_massmet(log_mass), beta.scale_massmet(log_mass)
        below, upto = (ndtr((params[edge] - mean) / sigma) for edge in ("z_mini", "z_maxi"))
        logzsol = mean + sigma * ndtri(below + (upto - below) * cube[1])
        rows = [*[redshift] * self._has_redshift, log_mass, logzsol]
        if len(cube) > 2:
            log_age = np.log10(self._cosmos.age_yr(redshift))
            log_age += np.interp(log_mass, self._masses, self._shifts)
            expected = [np.interp(log_age, self._log_ages, ratio) for ratio in self._ratios]
            ratios = prior.logsfr_ratios_dist.unit_transform(cube[2:]) + expected
            rows.extend(np.clip(ratios, params["logsfr_ratio_mini"], params["logsfr_ratio_maxi"]))
        return np.array(rows)
